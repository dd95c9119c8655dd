"""Ready-made shocks for any world. A shock has a target, a size and a year; their weights are assumptions."""

import re
from itertools import chain, count
from typing import Any, Literal, NamedTuple

from agirace.dates import iso
from agirace.errors import BadInput, suggest
from agirace.files import DATA, read_mapping
from agirace.game.setup import Setup
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import ANY_LAB, ANY_NATION, EVERYONE, TRIGGER
from agirace.rules.settings import flatten
from agirace.shocks.bounds import figures_of, kind_of, sized_shift
from agirace.validation import plain

Scope = Literal["nation", "labs", "rivals"]  # the target's nation; the target or its labs; all other labs
_CONDITION = re.compile(r"\s*(?:([^<>]+)\.)?([^<>.]+?)\s*([<>])=\s*(\S+?)(%?)\s*")


class Shock(NamedTuple):
    title: str
    strikes: Literal["nations", "labs"]
    story: str
    weights: dict[Scope, dict[str, float]]


CATALOGUE = {name: Shock(**shock) for name, shock in read_mapping(DATA / "shocks.yaml").items()}


class Strike(NamedTuple):
    """One shock, made definite."""

    year: int
    shock: str
    target: str  # a lab, a nation or `all`
    size: float  # above 0, and at most 1

    def title(self, rules: Rules) -> str:
        return f"{CATALOGUE[self.shock].title} ({self._victim(rules)})"

    def _victim(self, rules: Rules) -> str:
        return rules.name.get(self.target) or f"every {CATALOGUE[self.shock].strikes.removesuffix('s')}"

    def event(self, rules: Rules) -> dict[str, Any]:
        shock, start = CATALOGUE[self.shock], rules.start
        labs = [key for key, lab in start.labs.items() if self.target in (EVERYONE, key, lab.nation)]
        nations = [key for key in start.nations if self.target in (EVERYONE, key)] or [start.labs[self.target].nation]
        rivals = [key for key in start.labs if key not in labs or self.target == EVERYONE]
        event: dict[str, Any] = {
            "year": iso(self.year),
            "name": self.title(rules),
            "description": shock.story.format(target=self._victim(rules)),
        }
        for scope, weights in shock.weights.items():
            for holder in {"nation": nations, "labs": labs, "rivals": rivals}[scope]:
                kind = kind_of(rules, holder)
                for figure, weight in in_play(rules, kind, weights).items():
                    if amount := sized_shift(rules, holder, figure, weight * self.size):
                        event.setdefault(kind, {}).setdefault(holder, {}).setdefault(figure, amount)
        return event | {"source": f"The catalogue's {self.shock} at size {self.size:g}."}


def in_play(rules: Rules, kind: str, weights: dict[str, float]) -> dict[str, float]:
    known = figures_of(rules, kind)
    found = ((next((name for name in names.split("|") if name in known), None), w) for names, w in weights.items())
    return {name: weight for name, weight in found if name}


def shock_named(written: str) -> str:
    if (name := plain(written)) not in CATALOGUE:
        raise BadInput(f"'{written[:80]}' is not a shock in the catalogue. {suggest(name, CATALOGUE)}")
    return name


def listing(rules: Rules) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": shock.story.format(target=f"a {shock.strikes.removesuffix('s')}"),
            "targets": list(getattr(rules.world, shock.strikes)),
            "weights": {
                scope: in_play(rules, "nations" if scope == "nation" else "labs", weights)
                for scope, weights in shock.weights.items()
            },
        }
        for name, shock in CATALOGUE.items()
    ]


def read_condition(written: str) -> dict[str, Any]:
    if not (parts := _CONDITION.fullmatch(written[:200])) or not re.fullmatch(r"-?\d*\.?\d+", parts[4]):
        raise BadInput(
            f"--when: cannot read '{written[:80]}'. Write FIGURE>=N or FIGURE<=N, in quotes, with whose figure before "
            "it unless any lab's will do, as in 'compute_share>=0.6' or 'any_nation.supply_chain_robustness<=0.4'."
        )
    bound = float(parts[4]) / (100 if parts[5] else 1)
    return {"figure": parts[2], "of": parts[1] or ANY_LAB, "at_least" if parts[3] == ">" else "at_most": bound}


def events_for(rules: Rules, strike: Strike, timing: dict[str, Any]) -> list[dict[str, Any]]:
    """`timing` holds an event's `chance`, `when`, `until` and `repeats`. The target is as a person wrote it."""
    world, strikes = rules.world, CATALOGUE[strike.shock].strikes
    if plain(strike.target) != TRIGGER:
        names = world.lab_names if strikes == "labs" else world.nation_names
        try:
            target = EVERYONE if plain(strike.target) == EVERYONE else names.resolve(strike.target)
        except ValueError as error:
            raise BadInput(f"--target: {strike.shock} strikes {strikes}, and {error}") from None
        return [_timed(strike._replace(target=target).event(rules), timing)]
    anyone = ANY_LAB if strikes == "labs" else ANY_NATION
    if plain(timing.get("when", {}).get("of", "")) != anyone:
        raise BadInput(
            f"--target trigger: {strike.shock} strikes {strikes}, so it needs a --when such as "
            f"'{anyone}.compute_share>=0.6'. Write one, or name the target."
        )
    # Shifts are sized for their holder and reach its neighbours, so each possible trigger gets an event of its own.
    return [
        _timed(strike._replace(target=target).event(rules), timing | {"when": timing["when"] | {"of": target}})
        for target in getattr(world, strikes)
    ]


def _timed(event: dict[str, Any], timing: dict[str, Any]) -> dict[str, Any]:
    return {key: event[key] for key in ("year", "name", "description")} | timing | event


def on_top_of(setup: Setup, events: list[dict[str, Any]], name: str, description: str) -> dict[str, Any]:
    """A scenario with the settings and events of `setup`, and then `events`."""
    earlier = [event.model_dump(exclude_defaults=True) for event in setup.scenario.events]
    taken = {event["name"] for event in earlier}
    added = []
    for event in events:
        # An event fires once under one name, so a second of the same name would never fire.
        names = chain([event["name"]], (f"{event['name']} {number}" for number in count(2)))
        added.append(event | {"name": next(each for each in names if each not in taken)})
        taken.add(added[-1]["name"])
    # The events may shift figures that only exist under the settings given, so these go with them.
    given = flatten(setup.scenario.settings, setup.scenario.name) | setup.overrides
    settings = {"settings": given} if given else {}
    return {"name": name[:200], "description": description, **settings, "events": earlier + added}
