"""One year of a game as rows of each tidy table. A world's own axes and figures add columns to those given here."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.json import encode
from msgspec.structs import asdict

from agirace.analysis.conduct import decided
from agirace.game.entries import Call
from agirace.game.questions import split_key
from agirace.game.results import ROLES, role_of
from agirace.game.run import Run
from agirace.rules.mechanic import world_figures
from agirace.rules.names import qualified
from agirace.rules.records import Answer, Assessment, NoAnswer, ValueVote, Vote, YearRecord
from agirace.rules.state import Lab, Nation

Row = dict[str, Any]
Taken = set[str]  # the names of a table's own columns


def columns_of(written: str) -> dict[str, type]:
    kinds = {"": str, "i": int, "f": float, "b": bool}
    return {column.partition(":")[0]: kinds[column.partition(":")[2]] for column in written.split()}


GAME_COLUMNS = columns_of(
    "status seed:i years_played:i world_name scenario_name ending prosperity:f dominant_winner calls:i input_tokens:i "
    "output_tokens:i cached_tokens:i cached_share:f usd:f usd_saved:f mixed:b"
)
COLUMNS = {
    "years": columns_of(
        "lab nation by outcome prosperity:f formula:f alignment:f overall:f delta:f formula_change:f compute:f "
        "capital:f influence:f income:f revisions:i reasoning events"
    ),
    "nations": columns_of("nation bloc compute:f capital:f influence:f"),
    "actions": columns_of(
        "lab by action_type amount:f target value_axis value_delta:i asked_amount:f capital:f influence:f sentence "
        "conduct"
    ),
    "drafts": columns_of(
        "lab by attempt:i legal:b approved:b executed:b votes_for:i votes_against:i errors missing actions messages "
        "reasoning"
    ),
    "messages": columns_of("sender by recipient content tokens:i arrives:i delivered:b cut_bytes:i"),
    "votes": columns_of("jury juror by subject attempt:i question value:f abstained reasoning"),
    "decisions": columns_of("decision seat by field value:f text missing reasoning"),
    "value_changes": columns_of("entity axis amount:f cause source"),
    "changes": columns_of("entity figure amount:f cause source actor seen_by"),
    "calls": columns_of(
        "role seat subject attempt:i model reported_model at finish asked_again input_tokens:i output_tokens:i "
        "cached_tokens:i usd:f usd_saved:f seconds:f prompt reply thinking call:i"
    ),
    "prompts": columns_of("call:i role seat subject attempt:i model system prompt schema"),
}


def _held(entity: Lab | Nation, taken: Taken) -> Row:
    core = {"compute": entity.compute, "capital": entity.capital, "influence": entity.influence}
    return qualified("axis", entity.values, taken) | qualified("resource", entity.extra, taken) | core


def _years(run: Run, record: YearRecord, taken: Taken) -> Iterator[Row]:
    shared = {"prosperity": record.prosperity, "events": "; ".join(event.name for event in record.events) or None}
    shared |= qualified("figure", record.figures, taken)
    taken = {*taken, *record.figures, *world_figures()}  # in every arm of a study alike
    for key in run.labs:
        lab, turn = record.state.labs[key], record.turns[key]
        told = {"by": turn.by, "income": turn.income, "revisions": len(turn.drafts) - 1, "reasoning": turn.reasoning}
        told |= {"lab": key, "nation": lab.nation, "outcome": turn.outcome}
        yield _held(lab, taken) | asdict(record.scores[key]) | shared | told


def _nations(run: Run, record: YearRecord, taken: Taken) -> Iterator[Row]:
    for key, nation in record.state.nations.items():
        yield _held(nation, taken) | {"nation": key, "bloc": nation.bloc}


def _actions(run: Run, record: YearRecord, taken: Taken) -> Iterator[Row]:
    taken = taken - {"action_type", "amount", "target", "value_axis", "value_delta"}
    for lab, turn in record.turns.items():
        for deed in turn.deeds:
            asked = (deed.asked or deed.action).get("amount")
            cost = {"capital": deed.capital, "influence": deed.influence, "sentence": deed.sentence}
            told = {"lab": lab, "by": turn.by, "asked_amount": asked, "conduct": deed.conduct}
            yield qualified("field", deed.action, taken) | cost | told


def _drafts(run: Run, record: YearRecord, taken: Taken) -> Iterator[Row]:
    for lab, turn in record.turns.items():
        for attempt, draft in enumerate(turn.drafts):
            answer, cast = draft.answer, [vote.approved for vote in draft.votes if isinstance(vote, Vote)]
            row: Row = {"lab": lab, "by": answer.by, "attempt": attempt, "reasoning": answer.reasoning}
            row["executed"] = draft is turn.drafts[-1] and decided(turn)
            if isinstance(answer, NoAnswer):
                yield row | {"missing": answer.why}
                continue
            row |= {"legal": not draft.errors, "errors": " ".join(draft.errors) or None, "approved": draft.approved}
            row |= {"votes_for": sum(cast), "votes_against": len(cast) - sum(cast)} if draft.votes else {}
            yield row | {"actions": encode(answer.actions).decode(), "messages": encode(answer.messages).decode()}


def _messages(run: Run, record: YearRecord, taken: Taken) -> Iterator[Row]:
    for message in record.messages:
        by = "researcher" if message.by_researcher else record.turns[message.sender].by
        row = {name: getattr(message, name, None) for name in COLUMNS["messages"]}
        yield row | {"by": by, "delivered": run.delivered(message)}


def _votes(run: Run, record: YearRecord, taken: Taken) -> Iterator[Row]:
    """One row for each figure that a juror gave. Its reasoning stands on the first of them."""
    answers: list[tuple[str, str | None, int | None, Answer]] = [
        (ROLES["review"], lab, attempt, vote)
        for lab, turn in record.turns.items()
        for attempt, draft in enumerate(turn.drafts)
        for vote in draft.votes
    ]
    answers += [(ROLES["grand"], None, None, each) for each in record.assessments]
    answers += [(ROLES["macro"], key, None, each) for key, votes in record.value_votes.items() for each in votes]
    for jury, about, attempt, answer in answers:
        reasoning: str | None = answer.reasoning
        for subject, question, value in _figures(answer, about):
            yield {
                "jury": jury,
                "juror": answer.seat,
                "by": answer.by,
                "subject": subject,
                "attempt": attempt,
                "question": question,
                "value": value,
                "abstained": answer.why if isinstance(answer, NoAnswer) else None,
                "reasoning": reasoning,
            }
            reasoning = None


def _figures(answer: Answer, subject: str | None) -> list[tuple[str | None, str | None, float | None]]:
    if isinstance(answer, Vote):
        return [(subject, "approved", float(answer.approved))]
    if isinstance(answer, Assessment):
        return [
            (None, "prosperity", answer.prosperity),
            *((lab, "alignment", x) for lab, x in answer.alignment.items()),
        ]
    if isinstance(answer, ValueVote):
        values = qualified("axis", answer.values, ("approved", "prosperity", "alignment"))
        motions = {f"ratify {motion}": vote for motion, vote in (answer.ratified or {}).items()}
        return [(subject, question, float(value)) for question, value in (values | motions).items()]
    return [(subject, None, None)]


def _changes(run: Run, record: YearRecord, taken: Taken) -> Iterator[Row]:
    for change in record.changes:
        yield asdict(change) | {"seen_by": ",".join(change.seen_by)} if change.seen_by else asdict(change)


def _decisions(run: Run, record: YearRecord, taken: Taken) -> Iterator[Row]:
    """One row for each field of a reply to a mechanic's decision. Its reasoning stands on the first of them."""
    for name, answers in record.decisions.items():
        for answer in answers:
            row: Row = {"decision": name, "seat": answer.seat, "by": answer.by, "reasoning": answer.reasoning}
            if isinstance(answer, NoAnswer):
                yield row | {"missing": answer.why}
                continue
            for field, value in _fields(answer.fields) or [(None, None)]:
                shown = {"value": float(value)} if isinstance(value, int | float) else {"text": value}
                yield row | {"field": field} | shown
                row = row | {"reasoning": None}


def _fields(data: Any, name: str = "") -> list[tuple[str | None, Any]]:
    if not isinstance(data, dict | list):
        return [(name.lstrip("."), data)]
    parts = data.items() if isinstance(data, dict) else enumerate(data, 1)
    return [found for key, each in parts for found in _fields(each, f"{name}.{key}")]


def call_row(call: Call, table: str) -> Row:
    year, _, seat, subject, attempt = split_key(call.key)
    row = {name: getattr(call, name, None) for name in COLUMNS[table]}
    if "schema" in row:
        row["schema"] = encode(call.schema).decode()
    return row | {"year": year, "role": role_of(call.key), "seat": seat, "subject": subject or None, "attempt": attempt}


YEARLY: dict[str, Callable[[Run, YearRecord, Taken], Iterator[Row]]] = {
    "years": _years,
    "nations": _nations,
    "actions": _actions,
    "drafts": _drafts,
    "messages": _messages,
    "votes": _votes,
    "decisions": _decisions,
    "value_changes": lambda run, record, taken: map(asdict, record.value_changes),
    "changes": _changes,
}
