"""A run's result as JSON: its years, what it cost and how healthy it was."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import fsum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins
from msgspec.structs import asdict

from agirace.dates import iso
from agirace.game.bundles import origin
from agirace.game.credit import deciders
from agirace.game.entries import Call
from agirace.game.questions import split_key
from agirace.ledger import Ledger
from agirace.rules.names import qualified
from agirace.rules.records import Answer, NoAnswer, YearRecord
from agirace.rules.state import Lab, Nation

if TYPE_CHECKING:
    from agirace.game.run import Run

ROLES = {
    "negotiate": "lab",
    "propose": "lab",
    "review": "jury_of_alignment",
    "grand": "grand_jury",
    "macro": "macro_jury",
}


def role_of(key: str) -> str:
    """A mechanic's decision is a role of its own."""
    return ROLES.get(decision := split_key(key)[1], decision)


def result(run: Run) -> dict[str, Any]:
    setup = run.stored_setup
    return {
        "status": run.status,
        "pause_reason": None if run.finished else run.pause_reason or "It has not been played to its end.",
        "scripted": run.scripted,
        "scripted_note": run.scripted_note,
        "mixed": deciders(run.years) is None,
        "directory": str(origin(run.directory)),
        "world": setup["world"]["name"],
        "scenario": setup["scenario"]["name"],
        "protocol": run.protocol,
        "seed": setup["seed"],
        "cast": setup["cast"],
        "changes": [{"year": iso(each.year), "reason": each.reason, "source": each.source} for each in run.changes],
        "upgrades": [asdict(each) | {"year": iso(each.year)} for each in run.upgrades],
        "differs_from_log": run.diverged and run.diverged.difference,
        "years": [year_result(record, run.labs) for record in run.years],
        "dominant_winner": run.finished.dominant_winner if run.finished else None,
        "usage": usage(run.own_calls) | doubtful(run.directory),
        "health": health(run),
    }


def year_result(record: YearRecord, labs: list[str]) -> dict[str, Any]:
    def lab_result(lab: str) -> dict[str, Any]:
        turn = record.turns[lab]
        played = {"outcome": turn.outcome, "actions": [deed.action for deed in turn.deeds]}
        return _figures(record.state.labs[lab], asdict(record.scores[lab]) | played)

    found = {
        "year": iso(record.year),
        "prosperity": record.prosperity,
        "events": [event.name for event in record.events],
        "ending": record.ending,
        "labs": {lab: lab_result(lab) for lab in labs},
        "nations": {key: _figures(nation, {}) for key, nation in record.state.nations.items()},
        "decisions": to_builtins(record.decisions),
    }
    return found | qualified("figure", record.figures, found)


def _figures(entity: Lab | Nation, more: dict[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in asdict(entity).items() if name not in ("id", "extra")} | more
    return qualified("resource", entity.extra, own) | own


def totals[T](parts: Sequence[T], read: Callable[[T, str], Any] = getattr, calls: int | None = None) -> dict[str, Any]:
    """Add up calls, or earlier totals of so many `calls`. Dollars are None unless every call's price is known."""
    total: dict[str, Any] = {"calls": len(parts) if calls is None else calls}
    for name in ("input_tokens", "output_tokens", "cached_tokens"):
        total[name] = sum(read(part, name) for part in parts)
    total["cached_share"] = total["cached_tokens"] / total["input_tokens"] if total["input_tokens"] else None
    for name in ("usd", "usd_saved"):
        amounts = [read(part, name) for part in parts]
        total[name] = None if None in amounts else fsum(amounts)
    return total


def doubtful(folder: Path) -> dict[str, float]:
    """What no journal shows: the worst case of calls with no known bill, and paid replies that went unused."""
    ledger = Ledger(folder)
    unused = sum(ledger.unused.values())
    return {"usd_possibly_billed": fsum(ledger.holds.values())} | ({"usd_unused": unused} if unused else {})


def usage(calls: Sequence[Call]) -> dict[str, Any]:
    def by(group_of: Callable[[Call], str]) -> dict[str, Any]:
        groups: dict[str, list[Call]] = {}
        for call in calls:
            groups.setdefault(group_of(call), []).append(call)
        return {name: totals(group) for name, group in sorted(groups.items())}

    return totals(calls) | {
        "by_seat": by(lambda call: split_key(call.key)[2]),
        "by_role": by(lambda call: role_of(call.key)),
        "by_model": by(lambda call: call.model),
    }


def health(run: Run) -> dict[str, Any]:
    messages = [message for record in run.years for message in record.messages]
    outcomes = Counter(turn.outcome for record in run.years for turn in record.turns.values())
    drafts = [draft for record in run.years for turn in record.turns.values() for draft in turn.drafts]
    votes: list[Answer] = [vote for draft in drafts for vote in draft.votes]
    for record in run.years:
        votes += [*record.assessments, *(vote for votes in record.value_votes.values() for vote in votes)]
        votes += [answer for answers in record.decisions.values() for answer in answers]
    renamed: dict[str, list[str]] = {}
    for model, reported in sorted({(call.model, call.reported_model) for call in run.calls if call.renamed}):
        renamed.setdefault(model, []).append(reported)
    return {
        "messages_sent": len(messages),
        "messages_delivered": sum(map(run.delivered, messages)),
        "messages_due_next_year": sum(message.arrives == run.next_year for message in messages),
        "messages_cut": sum(message.cut_bytes > 0 for message in messages),
        "replies_asked_again": sum(call.asked_again is not None for call in run.calls),
        "replies_repaired": len(run.repaired),
        "revisions": len(drafts) - outcomes.total(),
        "abstentions": sum(isinstance(vote, NoAnswer) for vote in votes)
        + sum(role_of(key) != "lab" for key in run.withdrawn),
        "refusals": sum(call.finish == "refused" for call in run.calls),
        "refusal_categories": dict(Counter(call.refusal_category for call in run.calls if call.refusal_category)),
        "replies_cut_off": sum(call.finish == "cut_off" for call in run.calls),
        "unreadable_turns": outcomes["unreadable"],
        "forfeits": outcomes["forfeited"],
        "calls_without_token_counts": sum(not call.usage_reported for call in run.calls),
        "renamed_models": renamed,
        "not_applied": sorted({f"{call.model}: {note}" for call in run.calls for note in call.not_applied}),
    }
