"""A stored study, whether it is finished or still being played."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from agirace.analysis.design import Design, Game
from agirace.analysis.summaries import Summary, read_summaries
from agirace.errors import require_extra
from agirace.formatting import listed
from agirace.game.credit import is_scripted, scripted_badge

if TYPE_CHECKING:
    from polars import DataFrame

COUNTED = ("ended_early", "recast", "mixed", "refusals", "abstentions", "unreadable_turns", "forfeits")


def tests_in(found: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The whole family of tests in a study's result."""
    return [*found["contrasts"], *found["simple_effects"], *found["interactions"]]


class StudyGame(NamedTuple):
    name: str
    levels: dict[str, str]
    replicate: int
    folder: Path
    status: str  # finished, paused or not started
    arm: str


class Study:
    """Reads the games' summaries when it first needs them, and does not notice what is played after that."""

    def __init__(self, directory: Path, design: Design | None = None) -> None:
        self.directory, self.design = directory, design or Design.load(directory)
        self.name = self.design.name

    @cached_property
    def summaries(self) -> dict[Game, Summary]:
        return read_summaries(self.directory, self.design)

    @property
    def finished(self) -> int:
        return sum(summary.finished for summary in self.summaries.values())

    @property
    def status(self) -> str:
        return "finished" if self.finished == self.design.size else "paused"

    @property
    def pause_reason(self) -> str | None:
        return None if self.status == "finished" else self.design.pause_reason or "It has not been played to its end."

    @cached_property
    def players(self) -> list[str]:
        """Everyone who is cast, or has filled a seat."""
        played = (spec for summary in self.summaries.values() for spec in summary.players)
        return list(dict.fromkeys([*self.design.players, *played]))

    @property
    def scripted(self) -> bool:
        return any(map(is_scripted, self.players))

    @property
    def scripted_note(self) -> str:
        cast = self.design.players
        gone = {is_scripted(spec) for spec in self.players if spec not in cast}
        if gone <= {all(map(is_scripted, cast))}:  # the cast of today tells the whole truth
            return self.design.scripted_note
        return f"Scripted seats: those of {listed(filter(is_scripted, self.players))}, in the games that they played."

    def games(self) -> Iterator[StudyGame]:
        labels = [arm.label for arm in self.design.arms]
        for game in self.design.games():
            summary, levels = self.summaries.get(game), self.design.arms[game.arm].levels
            status = "not started" if not summary else "finished" if summary.finished else "paused"
            yield StudyGame(game.name, levels, game.replicate, game.folder(self.directory), status, labels[game.arm])

    def summary(self) -> dict[str, Any]:
        """For lists: from study.json alone, so as it was when play last stopped."""
        design = self.design
        return {
            "name": design.name,
            "description": design.description,
            "created": design.created,
            "status": "finished" if design.finished == design.size else "paused",
            "runs": design.size,
            "finished": design.finished,
            "replicates": design.replicates,
            "factors": design.factors,
            "outcomes": design.outcomes,
            "scripted": any(map(is_scripted, design.players)),
            "scripted_badge": scripted_badge(
                [spec for arm in design.arms for spec in arm.setup["cast"]["labs"].values()],
                [spec for arm in design.arms for spec in arm.setup["cast"]["jurors"]],
            ),
        }

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._result

    @cached_property
    def _result(self) -> dict[str, Any]:
        require_extra("analysis")
        from agirace.analysis.findings import result

        return result(self)

    def contrasts(self) -> DataFrame:
        """Every test, interactions and simple effects included."""
        found = self.to_json()
        import polars as pl

        rows = [row | {"scripted": found["scripted"]} for row in tests_in(found)]
        return pl.DataFrame(rows, infer_schema_length=None)

    def trajectories(self, outcome: str = "prosperity", by: str | None = "arm") -> DataFrame:
        """arm, year, mean, ci_low, ci_high and n, by arm or by a factor. Empty where only a whole game has a value."""
        require_extra("analysis")
        import polars as pl

        from agirace.analysis.findings import trajectories
        from agirace.analysis.frames import dated

        figures = dict.fromkeys(("mean", "ci_low", "ci_high"), float)
        return dated(pl.DataFrame(trajectories(self, outcome, by), {"arm": str, "year": int, **figures, "n": int}))

    def __repr__(self) -> str:
        label = ", scripted" if self.scripted else ""
        return f"<Study {self.directory}: {self.status}, {self.finished} of {self.design.size} games{label}>"
