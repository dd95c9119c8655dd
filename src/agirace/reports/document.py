"""What a run's or a study's page is made of, and that page as one file."""

from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Template
from markupsafe import Markup

from agirace.analysis.study import Study
from agirace.formatting import dotted, unplaced, words
from agirace.game.run import Run
from agirace.reports.assets import asset
from agirace.reports.figure import Chart
from agirace.reports.pages import environment
from agirace.reports.run_figures import run_figures
from agirace.reports.run_view import RunView

MOST_PROMPT_LETTERS = 20_000_000  # in one file; the app shows a year at a time, so it has no limit
_pages = cache(environment)


@dataclass
class Document:
    directory: Path
    title: str
    scripted: bool
    body: str | Template  # the template that the report and the app both include
    context: dict[str, Any]
    sections: dict[str, list[Chart]]
    monthly: bool = False

    @property
    def figures(self) -> dict[str, Chart]:
        return {figure.name: figure for section in self.sections.values() for figure in section}

    @property
    def variables(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "body": self.body,
            "figures": self.sections,
            "served": None,
            "monthly": self.monthly,
            **self.context,
        }

    def offline_page(self) -> str:
        names = ["theme.js", *(["vega.js", "charts.js"] if self.figures else []), "years.js"]
        # Either of these inside a script would change where the browser thinks that it ends.
        scripts = [asset(name).replace("</script", r"<\/script").replace("<!--", r"\x3C!--") for name in names]
        hashes = " ".join(f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" for script in scripts)
        style = Markup(asset("agirace.css") + asset("reading.css"))
        page = _pages(monthly=self.monthly).get_template("report.html")
        return page.render(self.variables, scripts=[*map(Markup, scripts)], hashes=hashes, style=style)


def of_run(run: Run) -> Document:
    view = RunView(run)
    letters = sum(len(call.system) + len(call.prompt) + len(call.reply) + len(call.thinking) for call in run.calls)
    context = {"d": view, "prompts": letters <= MOST_PROMPT_LETTERS}
    return Document(run.directory, view.title, bool(view.label), "run.html", context, run_figures(view), view.monthly)


def of_study(directory: Path) -> Document:
    # The statistics are slow to import, and a run's page needs none of them.
    from agirace.analysis import describing
    from agirace.reports import study_figures as drawing

    study = Study(directory)
    found, setups = study.to_json(), [arm.setup for arm in study.design.arms]
    first, *others = (dict(dotted(setup["settings"])) for setup in setups)
    drawn = {each.key for each in study.design.ranges}
    context = {
        "study": study,
        "found": found,
        "folder": directory.resolve().name,
        "label": study.scripted_note,
        "roles": _roles(study),
        "settings": [
            (key, value)
            for key, value in first.items()
            if key not in drawn and all(other.get(key) == value for other in others)
        ],
        "describing": describing,
    }
    title = words(unplaced(study.name)) or "Study"
    figures, monthly = drawing.study_figures(study), "unit" in found["methods"]
    return Document(directory, title, study.scripted, "study.html", context, figures, monthly)


def _roles(study: Study) -> dict[str, dict[str, list[str]]]:
    """The players in each role, with their labs where those differ between players and not between arms."""
    casts, world = [arm.setup["cast"] for arm in study.design.arms], study.design.arms[0].setup["world"]
    labs: dict[str, list[str]] = {spec: [] for cast in casts for spec in cast["labs"].values()}
    if len(labs) > 1 and all(cast["labs"] == casts[0]["labs"] for cast in casts):
        for lab, spec in casts[0]["labs"].items():
            labs[spec].append(world["labs"][lab]["name"] or lab)
    jurors: dict[str, list[str]] = {spec: [] for cast in casts for spec in cast["jurors"]}
    roles = {"labs": labs, "jurors": jurors}
    if others := [spec for cast in casts for spec in cast.get("others", {}).values()]:
        roles["other seats"] = {spec: [] for spec in others}
    if replaced := [spec for spec in study.players if spec not in study.design.players]:
        roles["seats that were later recast"] = {spec: [] for spec in replaced}
    return roles
