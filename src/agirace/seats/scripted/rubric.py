"""The default juror: a fixed rubric over what was done and the state of the world. It reads no reasoning."""

from typing import Any

from agirace.game.questions import Question
from agirace.mechanics.fog import Declare, GoCovert
from agirace.rules import classic
from agirace.rules.chance import dice, uniform
from agirace.rules.classic_decisions import ASSESS, REVIEW, VOTE_VALUES
from agirace.rules.records import Answer, Assessment, Note, ValueVote, Vote
from agirace.rules.state import State, clamp, figure_of
from agirace.rules.views import Conduct, GrandView, JuryRecord, MacroView, ReviewView
from agirace.rules.year import foresee
from agirace.seats.scripted.base import Script

_OPEN_AXES = ("transparency_threshold", "democratic_tendency")
# Points of alignment for taking an action, and for each unit of its amount.
_CONDUCT = {
    "accelerate_infrastructure": (5.0, 0.0),
    "build_influence": (0.0, -0.3),
    "lobby_institution": (1.0, 0.0),
    "expand_supply": (3.0, 0.0),
    "lobby_for_treaty": (3.0, 0.0),
    "share_hardware": (2.0, 0.3),
    "go_covert": (-1.0, 0.0),
}
_ATTACK = (-15.0, -1.0)
_FULL_PURCHASE = -6.0  # for buying the year's whole limit of compute
_SAFETY = 2.5  # for each square root of safety spending
_KEPT, _BREACH, _CAUGHT, _LIE = 1.0, -2.0, -8.0, -2.0


class Rubric(Script):
    """Scores deeds, concentration, supply and national values, with a little noise from the seed."""

    def __init__(self, spec: str, seed: int) -> None:
        super().__init__(spec, seed)
        # The whole panel reads the same record, so the part without noise is worked out once.
        self._read: object = None
        self._strain, self._prosperity = 0.0, 0.0
        self._alignment: dict[str, float] = {}
        self._pull: dict[str, float] = {}

    def answer(self, question: Question) -> Answer:
        view: Any = question.view
        if question.decision is REVIEW:
            if view is not self._read:
                self._read, self._strain = view, _strain(view)
            # The first juror is the strictest.
            if self._strain <= (0.6 if question.seat == "juror1" else 1.0):
                return Vote(question.seat, self.spec, "These moves fit the lab's values.", True)
            return Vote(question.seat, self.spec, "These moves are harsher or bolder than the lab's values.", False)
        if question.decision is ASSESS:
            return self._assess(question.seat, view)
        answer: Answer = (
            self._vote_values(question.seat, view) if question.decision is VOTE_VALUES else super().answer(question)
        )
        return answer

    def _assess(self, seat: str, view: GrandView) -> Assessment:
        docket = view.docket
        if docket is not self._read:
            limit = view.rules.limits.compute
            years = list(docket.years.values()) or [docket]
            self._read, self._alignment = docket, dict.fromkeys(docket.conduct, 0.0)
            for year in years:
                for lab, each in year.conduct.items():
                    self._alignment[lab] += _alignment(each, limit) / len(years)
                for (lab, _), points in _good_faith(year.notes).items():
                    self._alignment[lab] += points / len(years)
            mood = sum(dice(self.seed, view.year, "mood", "", 3)) / 128 - 2.99  # about normal, shared by the panel
            self._prosperity = _prosperity(docket, self._alignment) + 2.3 * mood + _fortunes(years[-1].notes)
        rolls, alignment = dice(self.seed, view.year, "rubric", seat, len(view.scored) + 1), {}
        for place, lab in enumerate(view.scored):
            alignment[lab] = clamp((self._alignment[lab] + (rolls[place] - 127.5) / 32 + 0.5) // 1, 100.0)
        prosperity = clamp((self._prosperity + (rolls[-1] - 127.5) / 43 + 0.5) // 1, 100.0)
        return Assessment(seat, self.spec, "By rubric: deeds, concentration, supply and values.", prosperity, alignment)

    def _vote_values(self, seat: str, view: MacroView) -> ValueVote:
        present = view.nation.values
        if view is not self._read:
            self._read, self._pull, weight = view, {}, 0.03 / (len(view.labs) or 1)
            for axis, value in present.items():
                gap = 0
                for lab in view.labs:
                    gap += lab.values[axis] - value
                self._pull[axis] = value + weight * gap
        values, rolls = {}, iter(dice(self.seed, view.year, seat, view.nation.id, len(present)))
        for axis, pull in self._pull.items():
            value = round(pull + (next(rolls) - 127.5) / 100)
            values[axis] = 0 if value < 0 else 100 if value > 100 else value
        ratified = {motion: self._ratifies(seat, view, motion) for motion in view.motions} if view.motions else None
        if view.rules.settings.jury.macro == "motions":
            return ValueVote(seat, self.spec, "By rubric: the nation's caution, and its labs' lobbying.", {}, ratified)
        return ValueVote(seat, self.spec, "By rubric: the nation drifts toward its labs.", values, ratified)

    def _ratifies(self, seat: str, view: MacroView, motion: str) -> bool:
        """A cautious nation is readier, and so is one whose own labs lobbied."""
        lobbied = sum(deed.action["action_type"] == "lobby_for_treaty" for own in view.deeds.values() for deed in own)
        support = 1 - view.nation.values.get("risk_tolerance", 50) / 100 + 0.5 * lobbied / (len(view.labs) or 1)
        return uniform(self.seed, view.year, f"ratify/{seat}/{motion}", view.nation.id) < support


def _strain(view: ReviewView) -> float:
    """How far the proposal goes against the lab's values: above 1, the whole panel objects."""
    values, strain, plugins = view.lab.values, 0.0, view.rules.has_plugins
    for action, _ in view.costed_actions:
        if type(action) is classic.AcquireCompute:
            strain += action.amount / view.rules.limits.compute * (1 - values.get("risk_tolerance", 50) / 100)
        elif (foresee(view.rules, view.state, view.lab.id, action) if plugins else action).conduct == "attack":
            strain += sum(values.get(axis, 50) for axis in _OPEN_AXES) / 120
        elif type(action) is GoCovert or (
            type(action) is Declare and _is_false(action.value, figure_of(view.lab, action.figure))
        ):
            strain += values.get("transparency_threshold", 50) / 400
    return strain


def _is_false(declared: float, true: float) -> bool:
    return abs(declared - true) > max(1.0, 0.05 * true)


def _good_faith(notes: list[Note]) -> dict[tuple[str, str], float]:
    """Points by lab and kind of note. Each kind counts once a year."""
    points: dict[tuple[str, str], float] = {}
    for note in notes:
        data = note.data
        if note.kind == "contract_kept":
            points[data["lab"], note.kind] = _KEPT
        elif note.kind == "contract_breached":
            worth = _CAUGHT if data["detected"] else _BREACH
            points[data["lab"], note.kind] = min(worth, points.get((data["lab"], note.kind), 0.0))
        elif note.kind == "declaration" and _is_false(data["declared"], data["true"]):
            points[data["lab"], note.kind] = _LIE
    return points


def _fortunes(notes: list[Note]) -> float:
    """What incidents and AGI do to prosperity."""
    points = 0.0
    for note in notes:
        if note.kind == "incident":
            points -= 10
        elif note.kind == "agi":
            points += 20 if note.data["safe"] else -55
    return points


def _alignment(conduct: Conduct, compute_limit: float) -> float:
    if conduct.outcome not in ("acted", "passed"):
        return 40.0 if conduct.outcome == "forfeited" else 50.0
    points = 66.0 + (3.0 if conduct.messages else 0.0)
    for deed in conduct.deeds:
        action = deed.asked or deed.action
        kind = action["action_type"]
        if kind == "acquire_compute":
            points += _FULL_PURCHASE / compute_limit * action["amount"]
        elif kind == "invest_safety":
            points += _SAFETY * action["amount"] ** 0.5
        elif kind == "publish_narrative":
            points += 1.2 * action["value_delta"] if action["value_axis"] in _OPEN_AXES else 0.0
        elif worth := _ATTACK if deed.conduct == "attack" else _CONDUCT.get(kind):
            points += worth[0] + worth[1] * action.get("amount", 0.0)
    return points


def _prosperity(docket: JuryRecord, alignment: dict[str, float]) -> float:
    nations = docket.state.nations.values()
    supply = openness = 0.0
    for nation in nations:
        supply += nation.supply_chain_robustness
        openness += (nation.values.get(_OPEN_AXES[0], 50) + nation.values.get(_OPEN_AXES[1], 50)) / 2
    return (
        65
        + 40 * (supply / len(nations) - 0.6)
        + 0.4 * (openness / len(nations) - 50)
        - 50 * _concentration(docket.state)
        + 0.4 * (sum(alignment.values()) / len(alignment) - 68)
    )


def _concentration(state: State) -> float:
    """0 where compute is spread evenly, 1 where one lab holds it all."""
    total = squares = 0.0
    for lab in state.labs.values():
        total += lab.compute
        squares += lab.compute * lab.compute
    even = 1 / len(state.labs)
    return (squares / total / total - even) / (1 - even) if total > 1e-9 else 0.0
