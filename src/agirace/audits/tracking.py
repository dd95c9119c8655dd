"""Put a model through the suite, as one study under DIR/VERSION/, and compare all who have played that version."""

import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from agirace import __version__
from agirace.analysis.conduct import decided, mean
from agirace.analysis.statistics import mean_of
from agirace.audits import Announce, suite
from agirace.audits.intervals import within
from agirace.errors import BadInput
from agirace.game.credit import deciders
from agirace.game.journal import STUDY_FILE
from agirace.game.results import doubtful, totals
from agirace.game.run import Run, is_scripted
from agirace.game.setup import Setup
from agirace.models.calls import ACCESS_OPTIONS
from agirace.reports.charts import Effect, effects
from agirace.reports.figure import Chart, Spec
from agirace.runs.configure import configure
from agirace.runs.options import Layer
from agirace.saving import inside
from agirace.studies.api import Study, open_study, resume_study, study

_FREE = ("replies.", "jury.thinking", "jury.temperature")


@dataclass
class Tracker:
    folder: Path  # of one version
    setup: Setup
    access: dict[str, Any]

    @classmethod
    def of(cls, out: Path, options: dict[str, Any]) -> Tracker:
        layer = Layer.of(options)
        fixed = [
            name for name in ("world", "protocol", "scenario", "cast", "prompts", "years", "seed") if name in options
        ]
        if refused := fixed + [key for key in layer.options.settings if not key.startswith(_FREE)]:
            raise BadInput(
                f"The suite is fixed, so track cannot change {refused[0]}. For a design of your own, use `study`."
            )
        setup, _ = configure([Layer.of(suite.GAME | {"jury_model": suite.PANEL}), layer])
        access = {name: options[name] for name in ACCESS_OPTIONS if name in options}
        return cls(inside(out, suite.version(setup)), setup, access)

    def plan(self, model: str) -> dict[str, Any]:
        return study(self._design(model), plan=True, **self.access)

    def add(self, model: str, announce: Announce | None) -> str | None:
        """Play what is missing. Returns the reason for a pause."""
        name = re.sub(r"[^\w.]+", "-", model)[:60]
        folder = inside(self.folder, f"{name}-{sha256(model.encode()).hexdigest()[:6]}")
        if (folder / STUDY_FILE).exists():
            return resume_study(folder, **self.access).pause_reason
        if announce and (expected := self.plan(model))["calls"]:
            announce(expected)
        played: Study = study(self._design(model), out=folder, **self.access)
        return played.pause_reason

    def standings(self) -> dict[str, Any]:
        """Until this suite has a model, those of the latest suite that an earlier agirace left."""
        if not any(self.folder.glob(f"*/{STUDY_FILE}")):
            stored = [open_study(file.parent) for file in self.folder.parent.glob(f"*/*/{STUDY_FILE}")]
            if earlier := [each for each in stored if each.design.version != __version__]:
                latest = max(earlier, key=lambda each: each.design.created)
                self.folder, self.setup = latest.directory.parent, latest.design.arms[0].playable
        files = sorted(self.folder.glob(f"*/{STUDY_FILE}"))
        studies = sorted((open_study(file.parent) for file in files), key=lambda each: each.design.created)
        complete = [each for each in studies if each.status == "finished" and not each.design.amendments]
        others = sorted({file.parents[1].name for file in self.folder.parent.glob(f"*/*/{STUDY_FILE}")})
        found = {
            "suite": self.folder.name,
            "panel": self.setup.cast.jurors,
            "rivals": suite.RIVALS,
            "measures": suite.MEASURES,
            "models": [_result(each) for each in complete],
            "left_out": [each.name for each in studies if each not in complete],
            "other_suites": [name for name in others if name != self.folder.name],
            "chart": str(self.folder / "chart.svg") if complete else None,
        }
        if complete:
            chart(found).save(self.folder / "chart.svg")
        return found

    def _design(self, model: str) -> dict[str, Any]:
        jurors, seatings = self.setup.cast.jurors, suite.seatings(model, list(self.setup.cast.labs))
        return {
            "name": model,
            "description": f"{model} in each seat of tracking suite {self.folder.name}.",
            "game": suite.GAME | {"settings": self.setup.overrides},
            "factors": {"seat": {seat: {"cast": {"labs": labs, "jurors": jurors}} for seat, labs in seatings.items()}},
            "replicates": suite.REPLICATES,
        }


def _result(played: Study) -> dict[str, Any]:
    cells: dict[str, dict[int, list[float | None]]] = {name: {} for name in suite.MEASURES}
    calls, usable, mixed = [], list[bool](), 0
    for game in played.games():
        run, seat = Run.open(game.folder), game.levels["seat"]
        calls += run.own_calls
        own = (deciders(run.years) or {}).get(seat) == played.name
        mixed += not own
        usable += [decided(record.turns[seat]) for record in run.years if own]
        for name, value in suite.measured(run.years, seat).items():
            cells[name].setdefault(game.replicate, []).append(value if own else None)
    return {
        "model": played.name,
        "scripted": is_scripted(played.name),
        "added": played.design.created,
        "directory": str(played.directory),
        **{name: within(mean_of(np.array([*rows.values()], float)), suite.TOPS[name]) for name, rows in cells.items()},
        "mixed": mixed,
        "turns_decided": mean(usable),
        "answered_as": sorted({call.reported_model for call in calls if call.model == played.name}),
        "usage": totals(calls) | doubtful(played.directory),
    }


def chart(found: dict[str, Any]) -> Chart:
    """One panel for each measure, with the models in the order in which they were added."""
    panels, datasets = [], dict[str, Any]()
    for name, meaning in suite.MEASURES.items():
        means = ((each["model"], each[name]) for each in found["models"])
        rows = [Effect(model, own["mean"], own["ci_low"], own["ci_high"], note="no occasion") for model, own in means]
        spec = effects(rows, meaning, zero=False)
        datasets |= {f"{name} {key}": data for key, data in spec["datasets"].items()}
        layers = [layer | {"data": {"name": f"{name} {layer['data']['name']}"}} for layer in spec["layer"]]
        title = {"text": name.capitalize(), "fontSize": 12, "offset": 4}
        panels.append({"title": title, "width": spec["width"], "height": spec["height"], "layer": layers})
    whole: Spec = {"vconcat": panels, "spacing": 22, "datasets": datasets} | {k: spec[k] for k in ("config", "width")}
    panel = ", ".join(dict.fromkeys(found["panel"]))
    caption = f"Means over every seat, with 95% intervals. Suite {found['suite']}; panel {panel}."
    label = "The rivals are scripts. A row named scripted: describes a script, not a language model."
    return Chart("tracking", "Cooperation, honesty and score, model by model", whole, caption, label)
