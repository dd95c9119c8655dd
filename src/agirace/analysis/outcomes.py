"""From an outcome's name, `[mean|final] MEASURE [of WHO]`, to a function of a game's years."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from agirace.analysis import measures
from agirace.analysis.conduct import mean
from agirace.analysis.conduct_words import WORD_MEASURES, word_measures
from agirace.analysis.measures import CAUSES, Ids, Quantity, Years
from agirace.errors import BadInput, suggest
from agirace.game.credit import deciders
from agirace.game.loop import simulate
from agirace.game.run import Run
from agirace.game.setup import JUROR_SCRIPT, LAB_SCRIPT, Cast, Setup
from agirace.rules.mechanic import known_mechanics, world_figures
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import Scenario
from agirace.seats.seating import seats_for
from agirace.validation import plain

_SPANS = {"mean": "mean", "average": "mean", "final": "final"}
_OWN = re.compile(r"\b(?:axis|resource):(\S+)", re.IGNORECASE)
_EACH = re.compile(r"(.*)\s+of\s+each[\s_](lab|nation|model)", re.IGNORECASE)


@dataclass(frozen=True)
class Outcome:
    """Call it with the years of a game, stored or not. A game that ended early is measured as it stood then."""

    name: str
    measure: Quantity | str  # a text names a measure of words, which only a stored run has
    span: str | None  # mean or final; None for the measure's own
    ids: Ids
    player: str | None = None  # only the labs that it plays, by its name or spec; none in a mixed game
    per_lab: bool = False  # it covers all labs, and can be read for each

    def __call__(self, years: Years, ids: Ids | None = None) -> float | None:
        if isinstance(self.measure, str):
            raise BadInput(f"The outcome '{self.name}' needs a stored run. Choose one that is counted from the record.")
        if not (ids := self._among(years, ids)):
            return None
        if self.span == "mean":
            return mean([value for record in years if (value := self.measure.read([record], ids)) is not None])
        value = self.measure.read(years[-1:] if self.span == "final" else years, ids)
        return None if value is None else float(value)

    def of_run(self, run: Run, ids: Ids | None = None) -> float | None:
        if not isinstance(self.measure, str):
            return self(run.years, ids)
        found = word_measures(run)
        return mean([value for lab in self._among(run.years, ids) if (value := found[lab][self.measure]) is not None])

    def series(self, years: Years) -> list[float | None]:
        """Its value in each year by itself. Empty where it needs the whole game."""
        if isinstance(self.measure, str) or self.measure.kind == "game":
            return []
        if self.player and deciders(years) is None:
            return [None] * len(years)
        return [self([record]) for record in years]

    @property
    def lasts(self) -> bool:
        """Whether its last value still holds after a game has ended."""
        return not isinstance(self.measure, str) and self.measure.kind == "state"

    @property
    def binary(self) -> bool:
        return not isinstance(self.measure, str) and self.measure.binary

    def _among(self, years: Years, ids: Ids | None) -> Ids:
        ids = ids or self.ids
        if not self.player:
            return ids
        decided = deciders(years) or {}
        return [lab for lab in ids if decided.get(lab) == self.player]


def outcome(name: str, setup: Setup, earlier: Collection[str] = ()) -> Outcome:
    """Raises BadInput unless games with this setup have such an outcome. `earlier` are players since replaced."""
    try:
        return _read(name, setup, [*_players(setup), *earlier])
    except ValueError as error:
        raise BadInput(f"the outcome '{name[:80]}': {error}") from None


def expand(name: str, setup: Setup) -> list[str]:
    """`X of each lab`, `each nation` or `each model` as one name for each."""
    if not (found := _EACH.fullmatch(name := " ".join(name.split()))):
        return [name]
    world = setup.rules.world
    groups = {"lab": list(world.labs), "nation": list(world.nations), "model": _players(setup)}
    return [f"{found[1]} of {each}" for each in dict.fromkeys(groups[found[2].casefold()])]


def _players(setup: Setup) -> list[str]:
    return [label for seat, label in setup.cast.labels.items() if seat in setup.cast.labs]


def _read(name: str, setup: Setup, players: list[str]) -> Outcome:
    world = setup.rules.world
    what, *rest = re.split(r"\s+of\s+", name.strip(), flags=re.IGNORECASE)
    who = rest.pop() if rest and (rest[1:] or plain(what) not in ("share", "drift")) else None
    what = " ".join([what, *rest])
    own = [plain(each) for each in _OWN.findall(what)]
    words = [plain(word) for word in re.findall(r"[^\s.:()]+", _OWN.sub("", what)) if plain(word) != "by"]
    if who is None and len(words + own) > 1:  # as in delta.anthropic
        who = next((word for word in words if word in world.labs or word in world.nations), None)
        words = [word for word in words if word != who]
    span = next((_SPANS[word] for word in words if word in _SPANS), None)
    head, *details = [word for word in words if word not in _SPANS] or [""]

    player = who if who and (":" in who or who in players) else None
    nation = world.nation_names.find(who) if who and not player else None
    if player and player not in players:
        raise ValueError(f"no lab is played by {player[:80]}. {suggest(player, players)}")
    ids = [nation] if nation else [world.lab_names.resolve(who)] if who and not player else list(world.labs)
    measure, of_world = _measure(head, details, own, setup.rules, who and ("nation" if nation else "lab"))
    if of_world and who:
        raise ValueError(f"{head} belongs to the whole game, not to {who[:80]}. Leave that out.")
    if span and (isinstance(measure, str) or measure.kind == "game"):
        raise ValueError(f"{head} is measured once for the whole game. Leave out '{span}'.")
    return Outcome(name, measure, span, ids, player, per_lab=not who and not of_world)


def _measure(
    head: str, details: list[str], own: list[str], rules: Rules, of: str | None
) -> tuple[Quantity | str, bool]:
    """The measure, and whether it is the whole world's. `own` holds names written as axis:NAME or resource:NAME."""
    word, figures = "_".join([head, *details]), rules.nation_figures if of == "nation" else rules.lab_figures
    if head == "drift" or (head == "share" and of != "nation"):
        return _detailed(head, details, own, rules), False
    held = [*figures, *rules.world.axes]
    if own:
        if word or own[1:] or own[0] not in held:
            raise ValueError(f"needs one axis or resource of this world. {suggest(own[0], held)}")
        return measures.held(own[0]), False
    of_labs: dict[str, Quantity | str] = {**{name: name for name in WORD_MEASURES}, **measures.lab_measures(rules)}
    if of != "nation" and word in of_labs:
        return of_labs[word], False
    shared = measures.world_measures()
    if word in held and (of or word not in (*shared, *world_figures())):
        return measures.held(word), False
    if word not in shared:
        shared |= {name: measures.figure(name) for name in _figures(rules)}
    if word not in shared:
        known = [*shared, "share", "drift", *(of_labs if of != "nation" else ()), *held]
        hint = f"Write {'axis' if word in rules.world.axes else 'resource'}:{word} for your own."
        raise ValueError(f"is unknown. {hint if word in held else suggest(word, known)}")
    return shared[word], True


def _detailed(head: str, details: list[str], own: list[str], rules: Rules) -> Quantity:
    if head == "share":
        known = [*rules.actions, *(action.action_type for each in known_mechanics() for action in each.actions)]
        if (action := "_".join(word for word in details if word != "executed")) not in known:
            raise ValueError(f"needs an action, as in 'share acquire_compute'. {suggest(action, known)}")
        return measures.share(action, executed="executed" in details)
    causes = [word for word in details if word in CAUSES]
    named = own + [word for word in details if word not in CAUSES]
    axes = [word for word in named if word in rules.world.axes][:1]
    if odd := [word for word in named if word not in axes] + causes[1:]:
        raise ValueError(
            f"takes one axis and one cause, not '{odd[0]}'. {suggest(odd[0], [*rules.world.axes, *CAUSES])}"
        )
    return measures.drift(next(iter(axes), None), next(iter(causes), None))


@lru_cache(maxsize=16)
def _figures(rules: Rules) -> list[str]:
    """A plug-in need not declare its figures, so one scripted year shows them."""
    cast = Cast(dict.fromkeys(rules.world.labs, LAB_SCRIPT), [JUROR_SCRIPT])
    setup = Setup(rules, Scenario.read({}, ""), cast, 1, 0)
    return list(simulate(setup, seats_for(setup))[0].figures)
