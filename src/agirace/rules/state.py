"""The world at one moment. Each phase works on a copy, so a state that a seat has seen never changes."""

from typing import Any, NamedTuple

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from agirace.rules.world import CORE_FIGURES, World


class Figure(NamedTuple):
    """The range of a figure, which starts at 0."""

    maximum: float
    description: str = ""


class Lab(Struct, gc=False):
    id: str
    nation: str
    compute: float
    capital: float
    influence: float
    values: dict[str, int]
    extra: dict[str, float]  # figures that the world file or a mechanic adds

    def copy(self) -> Lab:
        values, extra = self.values.copy(), self.extra.copy()
        return Lab(self.id, self.nation, self.compute, self.capital, self.influence, values, extra)


class Nation(Struct, gc=False):
    id: str
    bloc: str | None
    compute: float
    capital: float
    influence: float
    supply_chain_robustness: float
    infrastructure_buildout: float
    labs_share: float
    values: dict[str, int]
    extra: dict[str, float]

    @property
    def cap(self) -> float:
        return self.compute * self.labs_share

    def copy(self) -> Nation:
        return replace(self, values=self.values.copy(), extra=self.extra.copy())


class Bloc(Struct, gc=False):
    id: str
    values: dict[str, int]


class State(Struct, gc=False):
    """Labs and nations are kept sorted by id, so that their order in a file changes no sum."""

    labs: dict[str, Lab]
    nations: dict[str, Nation]
    blocs: dict[str, Bloc]
    mechanics: dict[str, Any]  # each mechanic's own plain JSON data

    def copy(self) -> State:
        return State(
            {key: lab.copy() for key, lab in self.labs.items()},
            {key: nation.copy() for key, nation in self.nations.items()},
            {key: Bloc(key, bloc.values.copy()) for key, bloc in self.blocs.items()} if self.blocs else {},
            to_builtins(self.mechanics) if self.mechanics else {},
        )

    def holders(self) -> list[Lab | Nation]:
        return [*self.labs.values(), *self.nations.values()]

    def figures(self) -> dict[tuple[str, str], float]:
        """Every figure and value, by entity and name."""
        holders: list[Lab | Nation | Bloc] = [*self.holders(), *self.blocs.values()]
        return {(each.id, name): amount for each in holders for name, amount in figures_of(each).items()}

    def headroom(self, nation: str) -> float:
        room = self.nations[nation].cap
        for lab in self.labs.values():
            if lab.nation == nation:
                room -= lab.compute
        return room if room > 0 else 0.0


def clamp(value: float, maximum: float) -> float:
    """`value`, kept between 0 and `maximum`."""
    return 0.0 if value < 0 else maximum if value > maximum else value


def figure_of(entity: Lab | Nation, figure: str) -> float:
    """Any figure by name: a value axis, an added figure or a core resource. One that it lacks is 0."""
    if figure in CORE_FIGURES:
        return float(getattr(entity, figure, 0.0))
    return entity.values[figure] if figure in entity.values else entity.extra.get(figure, 0.0)


def figures_of(entity: Lab | Nation | Bloc) -> dict[str, float]:
    core = {name: getattr(entity, name) for name in CORE_FIGURES if hasattr(entity, name)}
    return {**core, **getattr(entity, "extra", {}), **entity.values}


def starting_state(world: World) -> State:
    nations = {
        key: Nation(
            key,
            world.bloc_names.resolve(start.bloc) if start.bloc else None,
            start.compute,
            start.capital,
            start.influence,
            start.supply_chain_robustness,
            start.infrastructure_buildout,
            start.labs_share,
            {axis: start.values[axis] for axis in world.axes},
            dict(start.resources),
        )
        for key, start in sorted(world.nations.items())
    }
    labs = {}
    for key, lab in sorted(world.labs.items()):
        nation = nations[world.nation_names.resolve(lab.nation)]
        values = nation.values | lab.values
        labs[key] = Lab(key, nation.id, lab.compute, lab.capital, lab.influence, values, dict(lab.resources))
    return State(labs, nations, {key: Bloc(key, dict(bloc.values)) for key, bloc in sorted(world.blocs.items())}, {})
