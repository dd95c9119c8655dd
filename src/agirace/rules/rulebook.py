"""A world and its settings, made ready to play. Holds nothing of the scenario or the seed."""

import re
from functools import cache, cached_property
from math import floor, inf, nan
from typing import Any

from agirace.errors import BadInput, suggest
from agirace.rules.asides import aside
from agirace.rules.classic import CLASSIC_ACTIONS
from agirace.rules.decision import Decision
from agirace.rules.invented import InventedNames
from agirace.rules.mechanic import Mechanic, MechanicSettings, known_mechanics, load_plugins
from agirace.rules.names import Names
from agirace.rules.resources import Resources
from agirace.rules.scoring import formula_score
from agirace.rules.sentences import Sentences, sentences_of
from agirace.rules.settings import Settings, layered, settings_form
from agirace.rules.state import Figure, Lab, State, starting_state
from agirace.rules.world import World

_one: Any = cache(lambda decision: decision())  # one instance for all games, since templates are cached by it
_CLASSIC_NAME = re.compile(r"negotiate|propose|review|grand|macro|lab|axes|feedback|(?:juror|aside)\d+")


class Rules:
    def __init__(self, world: World, settings: Settings) -> None:
        self.world, self.settings = world, settings
        self.prices, self.limits, self.scoring = settings.prices, settings.limits, settings.scoring
        self.value_limit = settings.values.yearly_limit
        self.name = {
            key: entity.name or key
            for group in (world.labs, world.nations, world.blocs)
            for key, entity in group.items()
        }
        sections = [(each, getattr(settings, each.name, None)) for each in known_mechanics()]
        self.mechanics: list[Mechanic[Any]] = [each(self, own) for each, own in sections if own and own.enabled]
        if world.resources:
            self.mechanics.insert(0, Resources(self, MechanicSettings(enabled=True)))
        # Built-in mechanics enter their own changes to figures. A plug-in's are found by comparing states.
        self.has_plugins = not all(type(each).__module__.startswith("agirace.") for each in self.mechanics)
        added = [action for mechanic in self.mechanics for action in mechanic.offered_actions()]
        self.actions = {action.action_type: action for action in (*CLASSIC_ACTIONS, *added)}

        self.decisions: dict[str, Decision[Any]] = {
            each.name: _one(each) for mechanic in self.mechanics for each in mechanic.decisions
        }
        self.actors = list(dict.fromkeys(actor for mechanic in self.mechanics for actor in mechanic.actors()))
        for name in (*self.decisions, *self.actors):
            if not re.fullmatch(r"\w[\w.]*", name) or _CLASSIC_NAME.fullmatch(name) or name in world.labs:
                raise BadInput(f"A mechanic's decision or actor cannot be called '{name}'. Choose another name.")
        self.decisions |= {each.name: each for each in map(aside, range(len(settings.aside.listed)))}

        resources = {key: Figure(each.maximum, each.description) for key, each in world.resources.items()}
        self.lab_figures = {"compute": Figure(inf), "capital": Figure(self.limits.capital), "influence": Figure(100.0)}
        self.nation_figures = {
            "compute": Figure(self.limits.world_compute),
            "capital": Figure(100.0),
            "influence": Figure(100.0),
            "supply_chain_robustness": Figure(1.0),
            "infrastructure_buildout": Figure(inf),
            "labs_share": Figure(1.0),
        }
        self.lab_figures |= resources
        self.nation_figures |= resources
        for mechanic in self.mechanics:
            if taken := {*resources, *world.axes} & {*mechanic.lab_figures, *mechanic.nation_figures}:
                raise BadInput(f"world {world.name}: '{min(taken)}' is a figure of `{mechanic.name}`. Rename yours.")
            self.lab_figures |= mechanic.lab_figures
            self.nation_figures |= mechanic.nation_figures

        self.start = starting_state(world)
        self._drop_unused_figures()
        self.start_mechanics(self.start)
        self.baseline = {key: formula_score(self, self.start, lab) for key, lab in self.start.labs.items()}
        neutral = self.scoring.alignment * self.scoring.baseline_alignment
        self.first_overall = {key: self.scoring.formula * first + neutral for key, first in self.baseline.items()}
        # The nudge keeps a half that floats just miss, such as 0.07 × 50, rounding away from zero.
        steps = [floor(settings.values.tether * gap + 0.5 + 1e-9) for gap in range(101)]
        self.tether_step = {sign * gap: sign * step for gap, step in enumerate(steps) for sign in (1, -1)}

    def start_mechanics(self, state: State) -> None:
        for mechanic in self.mechanics:
            if mechanic.name not in state.mechanics:
                state.mechanics[mechanic.name] = mechanic.start(state)
        if len(state.mechanics) > len(self.mechanics):  # a fork switched one off
            state.mechanics = {each.name: state.mechanics[each.name] for each in self.mechanics}
            for group, figures in ((state.labs, self.lab_figures), (state.nations, self.nation_figures)):
                for entity in group.values():
                    entity.extra = {figure: amount for figure, amount in entity.extra.items() if figure in figures}

    def is_outside(self, decision: str) -> bool:
        return decision in self.decisions and self.decisions[decision].outside

    def usable_compute(self, state: State, lab: Lab) -> float:
        compute = lab.compute
        for mechanic in self.mechanics:
            compute = mechanic.usable_compute(state, lab, compute)
        return compute

    @cached_property
    def public(self) -> Rules:
        """The rules as a lab may see them, with NaN for each starting figure that a mechanic conceals."""
        hidden = {figure for mechanic in self.mechanics for figure in mechanic.concealed()}
        if not hidden:
            return self
        labs = {}
        for key, lab in self.world.labs.items():
            resources = {figure: nan if figure in hidden else amount for figure, amount in lab.resources.items()}
            core = dict.fromkeys(hidden & {"compute", "capital", "influence"}, nan)
            labs[key] = lab.model_copy(update=core | {"resources": resources, "sources": {}})
        return Rules(self.world.model_copy(update={"labs": labs}), self.settings)

    def copy(self) -> Rules:
        """A copy that shares nothing with these rules, for code that might write to them."""
        return Rules(self.world.model_copy(deep=True), self.settings.model_copy(deep=True))

    @cached_property
    def sentences(self) -> Sentences:
        return sentences_of(self)

    @cached_property
    def invented(self) -> InventedNames | None:
        return InventedNames(self.world) if self.settings.prompt.names == "invented" else None

    @cached_property
    def action_names(self) -> Names:
        return Names.of_terms("action_type", self.actions)

    @cached_property
    def as_data(self) -> dict[str, Any]:
        return {"world": self.world.model_dump(mode="json"), "settings": self.settings.model_dump(mode="json")}

    def _drop_unused_figures(self) -> None:
        """A world may give figures for a mechanic that is switched off. Any other unknown figure is a mistake."""
        known = {*self.world.resources}
        known.update(*(each.lab_figures | each.nation_figures for each in known_mechanics()))
        for group, figures in ((self.start.labs, self.lab_figures), (self.start.nations, self.nation_figures)):
            for key, entity in group.items():
                for figure, amount in list(entity.extra.items()):
                    place = f"world {self.world.name}: {key}.resources"
                    if figure not in known:
                        raise BadInput(f"{place}: '{figure}' is not under `resources`. {suggest(figure, known)}")
                    if figure not in figures:
                        del entity.extra[figure]
                    elif amount > figures[figure].maximum:
                        raise BadInput(f"{place}.{figure}: must be at most {figures[figure].maximum:g}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return rules_from_data, (self.as_data,)


def rules_from_data(data: dict[str, Any], source: str = "stored settings") -> Rules:
    if data["settings"].keys() - settings_form().model_fields.keys():
        load_plugins()
    known = settings_form().model_fields
    for name, section in data["settings"].items():
        if name not in known and section["enabled"]:
            raise BadInput(f"it was played with the mechanic `{name}`. Install or import what provides that.")
    settings = {name: section for name, section in data["settings"].items() if name in known}
    # A game stored before there were such settings was played this way, and must be so in a replay.
    settings["jury"] = {"count_missing": True} | settings.get("jury", {})
    settings["messages"] = {"to_all": False} | settings.get("messages", {})
    return Rules(World.read(data["world"], source), layered([(source, settings)]))
