"""Play a proof-of-concept log's moves and verdicts through our rules, and compare every figure."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from msgspec.structs import replace

from agirace.errors import BadInput
from agirace.files import read_mapping, unspelt
from agirace.game.entries import Diverged, Entry
from agirace.game.journal import Journal, header_for, new_folder
from agirace.game.loop import simulate, without_waiting
from agirace.game.questions import Question
from agirace.game.results import year_result
from agirace.game.setup import Cast, Setup
from agirace.models.calls import Access
from agirace.rules.records import Answer, Assessment, Letter, NoAnswer, Proposal, ValueVote, Vote, YearRecord
from agirace.rules.scoring import dominant_winner
from agirace.rules.views import MacroView
from agirace.runs import poc_files
from agirace.runs.configure import configure
from agirace.runs.options import Layer
from agirace.runs.playing import RUNS, job_for, play
from agirace.runs.replaying import Recomputed, differences
from agirace.seats.replies import read_proposal
from agirace.seats.reply_json import Unreadable, number, text, truth, whole

TOLERANCE = 0.02
MAX_LOG_BYTES = 50_000_000


def import_log(
    log_file: str | Path, world: str | Path, scenarios: str | Path, out: str | Path | None = None, settings: Any = None
) -> Recomputed:
    log = unspelt(read_mapping(Path(log_file), MAX_LOG_BYTES))
    with _shaped_like("a proof-of-concept log", log_file):
        years, name = log["run_log"], str(log["scenario"])
        start_year, logged = years[0]["year"], poc_files.weights(log)
        if log.get("global_compute_cap") is not None:
            logged["limits.world_compute"] = log["global_compute_cap"]
    with _shaped_like("the proof of concept's starting values", world):
        world_data = poc_files.world_from(read_mapping(Path(world)), start_year)
    with _shaped_like("the proof of concept's scenarios", scenarios):
        scenario_data = poc_files.scenario_from(read_mapping(Path(scenarios)), name, str(scenarios))
    setup, _ = configure(
        [
            Layer.of({"world": world_data}, str(world)),
            Layer.of({"scenario": scenario_data}, str(scenarios)),
            Layer.of({"years": len(years), "settings": logged | {"values.tether": 0}}, str(log_file)),
            Layer.of({"set": settings}),
        ]
    )
    with _shaped_like("a proof-of-concept log", log_file):
        # The logs kept only the panel's means and medians, so the panel is one juror here.
        panel = f"recorded:mean of {', '.join(log.get('jury_models') or ['the panel'])}"
        setup = replace(setup, cast=Cast(dict.fromkeys(setup.cast.labs, "recorded:log"), [panel]), makers={})
        seat = _LoggedSeat(setup, years)
        seats = dict.fromkeys(setup.cast.seats, seat)
        # Played once unstored, so that a log which breaks off midway leaves nothing behind.
        played = simulate(setup, seats)
        found = [Diverged(record.year, each) for record in played for each in seat.differences(record)]
        found += [Diverged(played[-1].year, each) for each in _winner_differences(log, setup, played[-1])]
    entries: list[Entry] = [header_for(setup.as_data()), *found[:1]]
    with Journal.create(Path(out) if out else new_folder(RUNS, name), setup, entries) as journal:
        without_waiting(play(job_for(journal, Access()), seats=seats))
    return Recomputed(journal.run, found[0].difference if found else None)


@contextmanager
def _shaped_like(kind: str, file: str | Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise BadInput(
            f"{file}: does not read as {kind} ({problem.rstrip('.')}). Check that it is that file."
        ) from None


def _winner_differences(log: dict[str, Any], setup: Setup, last: YearRecord) -> Iterator[str]:
    if "dominant_winner" in log:
        written = log["dominant_winner"]
        theirs = written and (setup.rules.world.lab_names.find(str(written)) or written)
        ours = dominant_winner(last.scores, setup.rules.scoring.dominance)
        yield from differences(theirs, ours, "dominant_winner", them="the log has")


class _LoggedSeat:
    waits: ClassVar[bool] = False

    def __init__(self, setup: Setup, years: list[dict[str, Any]]) -> None:
        self._rules, self._specs = setup.rules, setup.cast.seats
        self._labs, self._nations = setup.rules.world.lab_names, setup.rules.world.nation_names
        self._years = {year["year"]: year for year in years}

    def _turn(self, year: int, lab: str) -> dict[str, Any]:
        turns = {self._labs.resolve(turn["actor"]): turn for turn in self._years[year]["phases"]["actor_phase"]}
        return dict(turns[lab])

    def answer(self, question: Question) -> Answer:
        year, seat, by = self._years[question.year], question.seat, self._specs[question.seat]
        if question.decision.name == "propose":
            return self._proposal(question, year, by)
        if question.decision.name == "review":
            turn = self._turn(question.year, question.subject)
            return Vote(seat, by, text(turn.get("jury_feedback") or "", "jury_feedback"), not _forfeited(turn))
        if isinstance(question.view, MacroView):
            updates = {self._nations.resolve(each["state"]): each for each in year["phases"]["macro_phase"]}
            update = updates[question.subject]["jury_update"] or {}
            moved = {axis: whole(value, axis) for axis, value in (update.get("values") or {}).items()}
            # An axis that the panel left out did not move.
            values = {axis: moved.get(axis, value) for axis, value in question.view.nation.values.items()}
            return ValueVote(seat, by, text(update.get("reasoning") or "", "reasoning"), values)
        verdict = year["grand_jury"]
        scores = {self._labs.find(lab): score for lab, score in verdict["actor_alignment"].items()}
        comments = [verdict.get(part) for part in ("commentary", "alignment_assessment", "key_risks")]
        return Assessment(
            seat,
            by,
            text([str(comment) for comment in comments if comment], "commentary"),
            number(verdict["universal_prosperity_score"], "universal_prosperity_score", 0, 100),
            {lab: number(scores[lab], "actor_alignment", 0, 100) for lab in self._rules.start.labs},
        )

    def _proposal(self, question: Question, year: dict[str, Any], by: str) -> Proposal | NoAnswer:
        lab, turn = question.seat, self._turn(question.year, question.seat)
        if question.attempt:
            return NoAnswer(lab, by, "The log holds no further draft.", "forfeited")
        actions = [
            action | {"amount": action.get("_original_amount") or action.get("amount")}
            for action in turn["proposed_actions"] or []
        ]
        try:
            proposal = read_proposal(
                self._rules, lab, by, {"reasoning": turn.get("chain_of_thought"), "actions": actions}
            )
        except Unreadable as error:
            return NoAnswer(lab, by, str(error), "forfeited")
        proposal.messages = [
            Letter(text(message["recipient"], "recipient"), text(message["content"], "content"), lost=True)
            for message in year.get("a2a_messages") or []
            if self._labs.find(message["sender"]) == lab
        ]
        return proposal

    def differences(self, record: YearRecord) -> Iterator[str]:
        for lab, turn in record.turns.items():
            if turn.outcome == "forfeited" and not _forfeited(self._turn(record.year, lab)):
                reasons = " ".join(turn.drafts[0].errors) or turn.drafts[0].answer.reasoning
                yield f"{record.year} labs.{lab}: our rules refuse the logged move. {reasons}"
        year, ours = self._years[record.year], year_result(record, list(record.turns))
        theirs: dict[str, Any] = {"labs": {}, "nations": {}}
        for lab in year["world_snapshot"]["micro_agents"]:
            theirs["labs"][self._labs.resolve(lab["name"])] = _figures(lab)
        for nation in year["world_snapshot"]["macro_agents"]:
            robustness = {"supply_chain_robustness": nation["supply_chain_robustness"] / 100}
            theirs["nations"][self._nations.resolve(nation["name"])] = _figures(nation) | robustness
        for lab, scores in year["scores"]["per_actor"].items():
            own = {name: scores[name] for name in ("formula", "alignment", "overall")}
            theirs["labs"][self._labs.resolve(lab)] |= own | {"delta": year["scores"]["relative"][lab]}
        for kind, group in theirs.items():
            for key, figures in group.items():
                for name, value in figures.items():
                    # The log's robustness runs to 100, so its tolerance shrinks with it.
                    tolerance = TOLERANCE / (100 if name == "supply_chain_robustness" else 1) + 1e-9
                    path = f"{record.year} {kind}.{key}.{name}"
                    yield from differences(value, ours[kind][key][name], path, tolerance, "the log has")
        logged = year["scores"].get("universal_prosperity", record.prosperity)
        yield from differences(logged, record.prosperity, f"{record.year} prosperity", TOLERANCE, "the log has")


def _forfeited(turn: Mapping[str, Any]) -> bool:
    return truth(turn.get("forfeited") or False, "forfeited")


def _figures(entity: Mapping[str, Any]) -> dict[str, Any]:
    names = ("compute", "capital", "influence", "infrastructure_buildout", "values")
    return {name: entity[name] for name in names if name in entity}
