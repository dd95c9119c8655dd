"""The plug-ins of a study: its games', and the measures and files behind its outcomes."""

import re
from pathlib import Path
from typing import Any

from agirace.analysis.design import Design
from agirace.errors import BadInput
from agirace.files import read_bytes
from agirace.game.entries import Fingerprints
from agirace.rules.mechanic import known_measures
from agirace.runs.fingerprints import changed, digest, fingerprints, plugins_of
from agirace.studies.own_outcomes import trusted_files

MEASURE, OUTCOME = "the measure", "the outcome"


def study_fingerprints(design: Design) -> Fingerprints:
    """As the files are now."""
    used: dict[str, list[Any]] = {name: code for arm in design.arms for name, code in plugins_of(arm.playable).items()}
    named = "_".join(["", *re.findall(r"[^\W_]+", " ".join(design.outcomes).casefold()), ""])
    used |= {f"{MEASURE} `{each.name}`": [each.read] for each in known_measures() if f"_{each.name}_" in named}
    own = {f"{OUTCOME} `{name}`": {path.name: digest(read_bytes(path))} for name, path in trusted_files(design).items()}
    return fingerprints(used) | own


def refuse_changed(directory: Path, design: Design) -> Fingerprints:
    current = study_fingerprints(design)
    for name, edit in changed(design.plugins, current).items():
        otherwise, bare = "start a new study", name.split("`")[1]
        if name.startswith((MEASURE, OUTCOME)):
            written = f"{design.own_outcomes[bare].file}:{bare}" if name.startswith(OUTCOME) else bare
            otherwise = f"measure every game anew with: agirace measure {directory} {written}"
        raise BadInput(f"{directory}: {edit} The study would pool two versions. Restore that code, or {otherwise}.")
    return current
