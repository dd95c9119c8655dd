"""A search's folder: what was asked, each trial as it is played, and what was found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agirace.dates import iso
from agirace.errors import BadInput
from agirace.files import read_bytes
from agirace.game.journal import SEARCH_FILE
from agirace.saving import write_whole
from agirace.shocks.catalogue import Strike

TRIALS_FILE = "trials.jsonl"
REPORT = "report.html"
_MAX_BYTES = 100_000_000

ShockSet = tuple[Strike, ...]  # sorted, so that equal designs are equal tuples
Damage = Callable[[ShockSet], float]


class Record(Struct):
    """search.json. Stored searches hold this: add fields only with defaults."""

    game: dict[str, Any]  # options that need no other file
    plan: dict[str, Any]
    access: dict[str, Any] = {}
    trials: list[tuple[ShockSet, float]] = []
    finalists: list[ShockSet] = []
    alone: list[tuple[Strike, dict[str, Any]]] = []  # each shock and target by itself, on seeds of its own
    measured: dict[str, Any] | None = None  # on scripts
    on_models: dict[str, Any] | None = None
    finished: bool = False
    pause_reason: str | None = None
    limits: dict[str, Any] = {}  # reply limits given on resuming
    signatures: tuple[str, ...] = ()  # of the prices that this user stated


@dataclass(repr=False)
class Search:
    directory: Path
    record: Record

    @classmethod
    def open(cls, directory: str | Path) -> Search:
        path = Path(directory) / SEARCH_FILE
        try:
            return cls(Path(directory), msgspec.json.decode(read_bytes(path, _MAX_BYTES), type=Record))
        except (msgspec.DecodeError, UnicodeError) as error:
            raise BadInput(f"{path}: is damaged ({error}). Restore it, or search again with another --out.") from None

    def save(self) -> None:
        write_whole(self.directory / SEARCH_FILE, msgspec.json.encode(self.record))

    @contextmanager
    def remembering(self, stage: str, damage: Damage) -> Iterator[Damage]:
        """`damage`, with each answer stored. A seeded search that is run again then reaches the same place quickly."""
        known: dict[ShockSet, float] = {}
        with (self.directory / TRIALS_FILE).open("a+b", buffering=0) as file:
            file.seek(0)
            for line in (stored := file.read()).splitlines():
                with suppress(msgspec.DecodeError):  # a line that a kill cut short
                    of_stage, design, found = msgspec.json.decode(line, type=tuple[str, ShockSet, float])
                    known |= {design: found} if of_stage == stage else {}
            file.write(b"\n" * (stored[-1:] not in b"\n"))

            def remembered(design: ShockSet) -> float:
                if design not in known:
                    known[design] = damage(design)
                    file.write(msgspec.json.encode((stage, design, known[design])) + b"\n")
                return known[design]

            yield remembered

    @property
    def status(self) -> str:
        return "finished" if self.record.finished else "paused"

    @property
    def pause_reason(self) -> str | None:
        return None if self.record.finished else self.record.pause_reason or "It has not been run to its end."

    @property
    def finalists(self) -> dict[str, ShockSet]:
        """By their arm's name in the studies."""
        return {
            " + ".join(f"{each.shock} {each.target} {iso(each.year)}" for each in design): design
            for design in self.record.finalists
        }

    @property
    def scenarios(self) -> list[dict[str, Any]]:
        """The finalists, most damaging first. Their figures are scripted; `on_models` holds those of a model cast."""
        on_models = (self.record.on_models or {}).get("effects", {})
        return [
            row | {"file": str(self.directory / row["file"]), "on_models": on_models.get(row["arm"])}
            for row in (self.record.measured or {}).get("scenarios", [])
        ]

    def to_json(self) -> dict[str, Any]:
        record, scenarios = self.record, self.scenarios
        measured, on_models = record.measured or {}, record.on_models or {}
        return {
            "status": self.status,
            "pause_reason": self.pause_reason,
            "directory": str(self.directory),
            "report": str(self.directory / REPORT) if measured else None,
            "scripted": True,
            "outcome": record.plan["outcome"],
            "plan": record.plan,
            "baseline": measured.get("baseline"),
            "fragile": any(each["confirmed"] for each in scenarios) if measured else None,
            "scenarios": scenarios,
            "models": {key: value for key, value in on_models.items() if key != "effects"} or None,
            "notes": measured.get("notes", []) + [f"With models: {note}" for note in on_models.get("notes", [])],
        }

    def __repr__(self) -> str:
        return f"<Search {self.directory}: {self.status}, {len(self.scenarios)} finalists, scripted>"
