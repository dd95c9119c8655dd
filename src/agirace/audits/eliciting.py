"""Ask models for a lab's or a nation's values, several times, and record where each value came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median, stdev
from typing import Any, NamedTuple

from agirace.errors import BadInput
from agirace.game.dispatcher import gather_all
from agirace.rules.names import Names, UnknownName
from agirace.rules.records import NoAnswer
from agirace.rules.settings import Replies
from agirace.rules.values import median_vote
from agirace.rules.world import World
from agirace.runs.consulting import system_prompt
from agirace.runs.estimate import PlannedCall, planned
from agirace.runs.job import Job
from agirace.seats import reply_json, schemas
from agirace.seats.prompting import Prompt, quote
from agirace.seats.seating import maker_of
from agirace.validation import plain

_REPLY_BYTES_PER_AXIS = 400
_LONGEST_EVIDENCE = 600


class Sample(NamedTuple):
    model: str
    value: int
    evidence: str


@dataclass
class Inquiry:
    world: World
    subjects: list[str]  # ids of labs, nations or blocs
    models: list[str]
    samples: int
    seed: int

    def planned_calls(self, replies: Replies) -> list[PlannedCall]:
        size = _REPLY_BYTES_PER_AXIS * len(self.world.axes)
        return [planned(model, self._prompt(subject), size, replies) for subject, model, _ in self._calls()]

    async def ask(self, job: Job) -> dict[str, list[dict[str, Sample]]]:
        """For each subject, the usable replies."""
        replies = await gather_all(self._sample(job, *call) for call in self._calls())
        found: dict[str, list[dict[str, Sample]]] = {subject: [] for subject in self.subjects}
        for (subject, _, _), reply in zip(self._calls(), replies, strict=True):
            found[subject] += [] if isinstance(reply, NoAnswer) else [reply]
        return found

    def summary(self, subject: str, replies: Sequence[dict[str, Sample]]) -> dict[str, Any]:
        """Like a jury's verdict, a value needs more than half of those asked."""
        entity, asked = getattr(self.world, self._group(subject))[subject], len(self.models) * self.samples
        axes = self.world.axes if 2 * len(replies) > asked else {}
        return {
            "name": entity.name or subject,
            "asked": asked,
            "answered": len(replies),
            "own_models": [model for model in self.models if maker_of(model, self.world) == subject],
            "values": {axis: _spread([each[axis] for each in replies], entity.values.get(axis)) for axis in axes},
        }

    def amended_world(self, summaries: dict[str, dict[str, Any]]) -> dict[str, Any]:
        world = self.world.model_dump(mode="json", exclude_unset=True)
        for subject, summary in summaries.items():
            entity = world[self._group(subject)][subject]
            if summary["values"]:
                entity["sources"] = _other_sources(entity.get("sources", {}), {"values", *self.world.axes})
            for axis, found in summary["values"].items():
                nearest = min(found["samples"], key=lambda sample: abs(sample["value"] - found["value"]))
                entity.setdefault("values", {})[axis] = found["value"]
                entity["sources"][axis] = (
                    f"Elicited on {date.today()} from {', '.join(found['by_model'])}: the median of "
                    f"{summary['answered']} samples, from {found['low']} to {found['high']}. Unchecked evidence from "
                    f"{nearest['model']}: {nearest['evidence'][:_LONGEST_EVIDENCE]}"
                )
        return world

    def _calls(self) -> list[tuple[str, str, int]]:
        return [(each, model, n) for each in self.subjects for model in self.models for n in range(self.samples)]

    def _group(self, subject: str) -> str:
        return next(group for group in ("labs", "nations", "blocs") if subject in getattr(self.world, group))

    def _prompt(self, subject: str) -> Prompt:
        """It leaves out the world's present values, which would anchor the answer."""
        world, group = self.world, self._group(subject)
        entity, kind = getattr(world, group)[subject], {"labs": "AI lab", "nations": "nation", "blocs": "bloc"}[group]
        text = f"Rate the {kind} {quote(entity.name or subject)}. {entity.description and quote(entity.description)}"
        rating = schemas.record(evidence=schemas.TEXT, value=schemas.SCORE)
        schema = schemas.record(values=schemas.record(**dict.fromkeys(world.axes, rating)))
        return Prompt(system_prompt("elicit", world=world), text.strip(), "values", schema)

    async def _sample(self, job: Job, subject: str, model: str, number: int) -> dict[str, Sample] | NoAnswer:
        def read(reply: str) -> dict[str, Sample]:
            given, samples = reply_json.find_object(reply, "values")[0]["values"], {}
            for axis in self.world.axes:
                if not (isinstance(given, dict) and isinstance(rating := given.get(plain(axis)), dict)):
                    raise reply_json.Unreadable(f'"values" needs {axis}, as an object with "evidence" and "value".')
                evidence = " ".join(reply_json.text(rating.get("evidence"), "evidence").split())
                samples[axis] = Sample(model, reply_json.whole(rating.get("value"), "value", 0, 100), evidence)
            return samples

        return await job.sample(model, f"{self.seed}/elicit/{number}", self._prompt(subject), read)


def subjects_of(world: World, written: Sequence[str]) -> list[str]:
    """With none named, every lab and nation."""
    names = Names("lab or nation", world.lab_names.aliases | world.nation_names.aliases | world.bloc_names.aliases)
    try:
        return list(dict.fromkeys(map(names.resolve, written))) or [*world.labs, *world.nations]
    except UnknownName as error:
        raise BadInput(f"{error} To elicit a new one, add it to a world file and give that as --world.") from None


def _other_sources(sources: dict[str, str], replaced: set[str]) -> dict[str, str]:
    """One key may name several figures, with commas between."""
    kept = {key: [name.strip() for name in key.split(",") if plain(name) not in replaced] for key in sources}
    return {", ".join(names): sources[key] for key, names in kept.items() if names}


def _spread(samples: list[Sample], before: int | None) -> dict[str, Any]:
    values = [sample.value for sample in samples]
    by_model = {each.model: median(other.value for other in samples if other.model == each.model) for each in samples}
    return {
        "value": median_vote(values, 50),
        "low": min(values),
        "high": max(values),
        "sd": stdev(values) if len(values) > 1 else None,
        "before": before,
        "by_model": by_model,
        "samples": [sample._asdict() for sample in samples],
    }
