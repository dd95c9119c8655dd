"""Write a bundle: a run's or a study's record without what belongs to its author's machine, its tables and its page."""

import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace as replace_access
from functools import partial
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from shutil import copyfile
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from msgspec.structs import replace

from agirace import __version__
from agirace.analysis import script_effects
from agirace.analysis.conduct_words import FINDINGS_FILE
from agirace.analysis.design import Design
from agirace.analysis.study import Study
from agirace.analysis.summaries import SUMMARIES, keep
from agirace.formatting import unplaced
from agirace.game.bundles import FORMAT
from agirace.game.entries import Call, Change, Entry, Header, Started, Stopped
from agirace.game.journal import STUDY_FILE, now
from agirace.game.journal_file import JOURNAL, Encoder, journal_size, read_entries
from agirace.game.run import Run
from agirace.ledger import LEDGER, LOST_CALLS
from agirace.models.calls import Access
from agirace.runs.fingerprints import stored_fingerprints
from agirace.runs.workers import on_all_cores
from agirace.saving import inside, refuse_links_out

_PAUSED = "It was paused."  # the true reason may quote an address or a path
_LIBRARIES = ("msgspec", "pydantic", "numpy", "scipy", "polars")
_GAMES_AT_ONCE = 100


def copy_record(source: Path, target: Path) -> dict[str, Any]:
    """Copy all that results are read from, and return the manifest."""
    refuse_links_out(source)
    if is_study := (source / STUDY_FILE).is_file():
        study = _copy_study(Study(source), target)
        played = [each for summary in study.summaries.values() for each in summary.versions]
        plugins, status, scripted = study.design.plugins, study.status, study.scripted
    else:
        _copy_games([(source, target)])
        run = Run.open(target)
        played, plugins, status, scripted = run.versions, stored_fingerprints(run), run.status, run.scripted
    return {
        "format": FORMAT,
        "name": target.name,
        "kind": "study" if is_study else "run",
        "created": now(),
        "status": status,
        "scripted": scripted,
        "played_by": list(dict.fromkeys(played)),
        "versions": {"agirace": __version__, "python": platform.python_version()} | {x: version(x) for x in _LIBRARIES},
        "plugins": plugins,
    }


def pack(folder: Path, path: Path) -> None:
    with ZipFile(path, "x", ZIP_DEFLATED, strict_timestamps=False) as packed:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            packed.write(file, file.relative_to(folder))


def _copy_study(study: Study, target: Path) -> Study:
    (target / SUMMARIES).mkdir(parents=True)
    folders = [(game.folder(study.directory), game.folder(target)) for game in study.summaries]
    list(on_all_cores([partial(_copy_games, part) for part in batched(folders, _GAMES_AT_ONCE, strict=False)]))
    _copy_notes(study.directory, target)
    for game, summary in study.summaries.items():
        summary.size, summary.pause_reason = journal_size(game.folder(target)), summary.pause_reason and _PAUSED
        summary.reported = {model: sorted(set(map(unplaced, names))) for model, names in summary.reported.items()}
    keep(target, "study", study.summaries.values())
    labels = {factor: _public_labels(levels) for factor, levels in study.design.factors.items()}
    _public_design(study.design, labels).save(target)
    if (study.directory / script_effects.FILE).is_file():
        _copy_script_effects(inside(study.directory, script_effects.FILE), target, labels)
    return study


def _copy_script_effects(path: Path, target: Path, labels: dict[str, dict[str, str]]) -> None:
    with suppress(msgspec.DecodeError):  # `show` passes over a damaged one too
        stored = msgspec.json.decode(path.read_bytes(), type=script_effects.Stored)
        for each in stored.effects:
            for field in ("level", "reference", "other_level", "other_reference"):
                factor, level = each.other_factor if field.startswith("other") else each.factor, getattr(each, field)
                setattr(each, field, labels.get(factor or "", {}).get(level, level))
        (target / path.name).write_bytes(msgspec.json.encode(stored))


def _copy_games(folders: Sequence[tuple[Path, Path]]) -> None:
    for source, target in folders:
        target.mkdir(parents=True)
        (target / JOURNAL).write_bytes(b"".join(map(Encoder(), map(_public, read_entries(source)))))
        _copy_notes(source, target)


def _copy_notes(source: Path, target: Path) -> None:
    for name in (FINDINGS_FILE, LEDGER, LOST_CALLS):
        if (source / name).is_file():
            copyfile(inside(source, name), target / name)


def _public(entry: Entry) -> Entry:
    match entry:
        case Header() | Change():
            return replace(entry, setup=_public_setup(entry.setup))
        case Started():
            return replace(entry, access=asdict(_public_access(msgspec.convert(entry.access, Access))))
        case Stopped():
            return Stopped(_PAUSED)
        case Call():
            return replace(entry, reported_model=unplaced(entry.reported_model))  # a local server may give its file
    return entry


def _public_access(access: Access) -> Access:
    return replace_access(access, base_url=None, address_given=False, signatures=())


def _public_setup(setup: dict[str, Any]) -> dict[str, Any]:
    """Only labels change, which no rule reads."""

    def labelled(part: dict[str, Any], *keys: str) -> dict[str, Any]:
        return part | {key: unplaced(part[key]) for key in keys if part.get(key)}

    scenario = labelled(setup["scenario"], "name", "description")
    scenario["events"] = [labelled(event, "source") for event in scenario["events"]]
    return setup | {"scenario": scenario, "world": labelled(setup["world"], "name")}


def _public_design(design: Design, labels: dict[str, dict[str, str]]) -> Design:
    arms = [
        replace(arm, levels={key: labels[key][x] for key, x in arm.levels.items()}, setup=_public_setup(arm.setup))
        for arm in design.arms
    ]
    return replace(
        design,
        name=unplaced(design.name),
        description=unplaced(design.description),
        factors={factor: [*levels.values()] for factor, levels in labels.items()},
        own_outcomes={
            name: replace(each, file=each.file and Path(each.file).name, signature="")
            for name, each in design.own_outcomes.items()
        },
        notes=[*map(unplaced, design.notes)],
        access=_public_access(design.access),
        pause_reason=design.pause_reason and _PAUSED,
        arms=arms,
    )


def _public_labels(levels: Iterable[str]) -> dict[str, str]:
    """Levels that differed only in their folders get numbers."""
    short = {level: unplaced(level) for level in levels}
    is_distinct = len(set(short.values())) == len(short)
    return short if is_distinct else {level: f"{short[level]} ({n})" for n, level in enumerate(short, 1)}
