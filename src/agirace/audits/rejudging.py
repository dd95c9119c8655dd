"""Judge stored games again, into a folder that mirrors theirs. Everything is checked before anything is written."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace as replace_access
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from agirace.analysis.conduct_words import Reading, current_reading, store_reading
from agirace.analysis.design import Design
from agirace.audits import CONTROLS, Announce
from agirace.audits.folders import Manifest, read_manifest, study_of
from agirace.audits.rescoring import CacheKey, Rescoring, opening_entries
from agirace.errors import BadInput, Paused
from agirace.game.credit import Scripts
from agirace.game.dispatcher import gather_all
from agirace.game.entries import Entry
from agirace.game.journal import REJUDGE_FILE, STUDY_FILE, Journal
from agirace.game.journal_file import has_journal
from agirace.game.results import doubtful, totals
from agirace.game.run import Run, find_runs, is_scripted
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.models.keys import check_ready
from agirace.rules.records import Answer, NoAnswer
from agirace.rules.settings import REPLY_LIMITS, SAMPLING, flatten
from agirace.runs.configure import access_from, configure
from agirace.runs.estimate import estimate
from agirace.runs.job import Job
from agirace.runs.options import Layer
from agirace.runs.playing import record_access, stored_access
from agirace.saving import inside, write_whole
from agirace.seats.seating import is_model

_OPEN_JOURNALS = 100


@dataclass
class Rejudging:
    out: Path
    manifest: Manifest
    rescorings: list[Rescoring] = field(default_factory=list)
    to_create: dict[Path, list[Entry]] = field(default_factory=dict)
    readings: dict[Path, Reading] = field(default_factory=dict)  # paid labels of the labs' words, which still hold
    design: Design | None = None  # where the source is a study

    @classmethod
    def plan(cls, source: Path, folders: list[Path], out: Path, layer: Layer, swap_labels: bool) -> Rejudging:
        _check_options(layer)
        work = cls(out, Manifest(str(source.resolve()), [], [], {}, Access()))
        earlier, studies = _check_place(source, out), dict[Path, str | None]()
        panels, cap = dict[bytes, Setup](), earlier.access.budget if earlier else None
        for folder in folders:
            run, place = Run.open(folder, answers=True), folder.relative_to(source).as_posix()
            if not run.finished:
                work.manifest.unfinished.append(place)
                continue
            if not panels:
                work.manifest.access = replace_access(stored_access(run), budget=cap, batch=False)
            # Replicates differ only in their seeds, and working out a panel costs as much as replaying a game.
            if (kind := msgspec.json.encode(run.stored_setup | {"seed": 0})) not in panels:
                panels[kind], work.manifest.access = _panel(run.setup, layer, work.manifest.access, folder)
            work._add(run, inside(out, place), replace(panels[kind], seed=run.stored_setup["seed"]), swap_labels)
            work.manifest.games.append(place)
            if study := study_of(folder.resolve(), studies):
                work.manifest.studies[place] = study
        if not work.rescorings:
            raise BadInput(f"{source}: holds no finished game. Resume it first.")
        if earlier and not set(earlier.games) <= set(work.manifest.games):
            raise BadInput(f"{out}: holds other games, judged again from {earlier.source}. Choose another --out.")
        if (source / STUDY_FILE).is_file():
            work.design = _design_under(Design.load(source), layer)
        return work

    def _add(self, source: Run, folder: Path, panel: Setup, swap_labels: bool) -> None:
        entries = opening_entries(source, panel, swap_labels)
        run = Run(folder, entries)
        if has_journal(folder):
            wanted, run = run, Run.open(folder, answers=True)
            if _judging(run) != _judging(wanted) or any(run.answers.get(k) != v for k, v in wanted.answers.items()):
                raise BadInput(f"{folder}: holds another game, panel or settings. Resume it, or choose another --out.")
        else:
            self.to_create[folder] = entries
            if reading := current_reading(source):
                self.readings[folder] = replace(reading, run=run.header.id)
        run.remember_setup(panel)
        self.rescorings.append(Rescoring.prepare(run, source))

    @classmethod
    def take_up(cls, out: Path, layer: Layer) -> Rejudging:
        options = layer.options
        if options.cast or options.model or options.jury_model or options.settings.keys() - REPLY_LIMITS:
            raise BadInput(
                f"{out}: keeps its panel, so that all its games are judged alike. For another, rejudge anew."
            )
        manifest = read_manifest(out)
        manifest.access = access_from([layer], manifest.access)
        if not all(has_journal(inside(out, place)) for place in manifest.games):
            raise BadInput(f"{out}: some of its games are missing. Give the `rejudge` command again.")
        work = cls(out, manifest, design=Design.load(out) if (out / STUDY_FILE).is_file() else None)
        for place in manifest.games:
            run = Run.open(out / place, answers=True)
            if options.settings:
                run.remember_setup(_panel(run.setup, layer, Access(), out)[0])
            work.rescorings.append(Rescoring.prepare(run, None))
        if work.design and options.settings:
            work.design = _design_under(work.design, layer)
        return work

    def estimate(self) -> dict[str, Any]:
        calls = {key: call for rescoring in self.rescorings for key, call in rescoring.planned_calls().items()}
        return estimate((calls[key] for key in calls.keys() - self._settled().keys()), self.manifest.access)

    def _settled(self) -> dict[CacheKey, Answer]:
        """An abstention is left out, since its game may have been told to ask again."""
        found = (each for rescoring in self.rescorings for each in rescoring.settled.items())
        return {cache_key: answer for cache_key, answer in found if not isinstance(answer, NoAnswer)}

    def carry_out(self, announce: Announce | None) -> dict[str, Any]:
        access, bills = self.manifest.access, [bill for each in self.rescorings for bill in each.bills]
        asked = {each.panel.cast.juror_seats[question.seat] for each in self.rescorings for question in each.questions}
        check_ready(models := sorted(filter(is_model, asked)), access)
        expected = self.estimate()
        if announce and models:
            announce(expected)
        with Job.hold(self.out) as job:
            job.connect(access, bills, expected["usd_high"])
            self._lay_out()
            with suppress(Paused):
                job.wait(self._judge_all(job))
            found = self._result(job.pause_reason)
            if self.design:
                replace(self.design, finished=found["finished"], pause_reason=job.pause_reason).save(self.out)
        return found

    def _lay_out(self) -> None:
        write_whole(self.out / REJUDGE_FILE, msgspec.json.encode(self.manifest))
        if self.design:
            self.design.save(self.out)
        for rescoring in self.rescorings:
            if entries := self.to_create.pop(rescoring.folder, None):
                Journal.create(rescoring.folder, rescoring.panel, entries, locked=True).close()
        for folder, reading in self.readings.items():
            store_reading(folder, reading)

    async def _judge_all(self, job: Job) -> None:
        places = asyncio.Semaphore(_OPEN_JOURNALS)
        job.shared.update(self._settled().items())
        job.answered.update(answer.by for answer in job.shared.values())

        async def judge(rescoring: Rescoring) -> None:
            async with places:
                with Journal.reopen(rescoring.folder, locked=True) as journal:
                    run, panel = journal.run, rescoring.panel
                    if not run.finished:
                        if run.setup.rules.settings.replies != panel.rules.settings.replies:
                            journal.append(replace(run.changes[-1], setup=panel.as_data()))
                        run.remember_setup(panel)
                        record_access(journal, job.access)
                        await rescoring.judge(job.within(journal))

        await gather_all(map(judge, self.rescorings))

    def _result(self, pause_reason: str | None) -> dict[str, Any]:
        finished, calls, scripts = 0, [], Scripts()
        for rescoring in self.rescorings:
            run = Run.open(rescoring.folder)
            finished += bool(run.finished)
            scripts.add(run.players, run.lab_names)
            calls += [replace(call, system="", prompt="") for call in run.calls]
        found = {
            "status": "paused" if pause_reason else "finished",
            "pause_reason": pause_reason,
            "scripted": bool(scripts.note()),
            "scripted_note": scripts.note(),
            "directory": str(self.out),
            "runs": len(self.rescorings),
            "finished": finished,
            "left_out": self.manifest.unfinished,
        }
        return (
            run.to_json() if self.manifest.games == ["."] else {"usage": totals(calls) | doubtful(self.out)}
        ) | found


def _judging(run: Run) -> object:
    """All that must be alike for a game's new scores to be continued: everything but the reply limits."""
    if not run.changes:
        return None
    change, setup = run.changes[-1], run.setup.as_data()  # with the defaults of what an earlier version did not store
    settings = {key: value for key, value in flatten(setup["settings"], "").items() if key not in REPLY_LIMITS}
    return replace(change, setup=setup | {"settings": settings, "overrides": None})


def _check_options(layer: Layer) -> None:
    given: Mapping[str, Any] = layer.options.model_dump()
    allowed = [f"jury.{name}" for name in (*CONTROLS, *SAMPLING)]
    refused = [name for name in ("world", "protocol", "scenario", "model", "years", "seed") if given[name] is not None]
    refused += [key for key in layer.options.settings if key not in allowed and not key.startswith("replies.")]
    if refused:
        raise BadInput(
            f"rejudge seats only the Grand Jury again, so it cannot change {refused[0]}. It takes a panel, "
            f"{', '.join(allowed)} and replies.*. To change anything else, fork the run."
        )


def _check_place(source: Path, out: Path) -> Manifest | None:
    if out.resolve().is_relative_to(source.resolve()):
        raise BadInput(f"--out: {out} is within {source}, which must stay as it is. Choose a folder outside it.")
    if (out / REJUDGE_FILE).exists():
        return read_manifest(out)
    if (out / STUDY_FILE).exists() or next(find_runs(out), None):
        raise BadInput(f"{out}: already holds a run or a study. Choose another --out.")
    return None


def _panel(stored: Setup, layer: Layer, access: Access, folder: Path) -> tuple[Setup, Access]:
    """A cast gives only its jurors: the labs have played."""
    own = {f"replies.{name}": f"jury.{name}" for name in SAMPLING}  # only jurors are asked, so these are meant for them
    settings = {own.get(key, key): value for key, value in layer.options.settings.items()}
    layer = layer._replace(options=layer.options.model_copy(update={"settings": settings}))
    setup, access = configure([layer], stored=stored, access=access)
    if absent := [spec for spec in setup.cast.jurors if not (is_model(spec) or is_scripted(spec))]:
        raise BadInput(f"{folder}: '{absent[0]}' cannot be asked. Name a panel with --jury-model or --cast.")
    jurors = {seat: setup.cast.player(seat) for seat in setup.cast.juror_seats}
    return replace(setup, cast=replace(stored.cast, jurors=setup.cast.jurors).seating(jurors)), access


def _varied(setups: list[Setup]) -> set[str]:
    """What differs between them, of all that decides how the Grand Jury is asked."""

    def asking(setup: Setup) -> dict[str, Any]:
        settings = setup.rules.as_data["settings"]
        return {
            "their jurors": [*map(setup.cast.player, setup.cast.juror_seats)],
            "the Grand Jury's prompts": [setup.prompts.get(name) for name in ("grand", "grand.system", "axes")],
            **{f"jury.{name}": settings["jury"][name] for name in (*CONTROLS, *SAMPLING)},
            **{f"replies.{name}": value for name, value in settings["replies"].items() if name not in SAMPLING},
        }

    first, *others = map(asking, setups)
    return {name for name, value in first.items() if any(other[name] != value for other in others)}


def _design_under(design: Design, layer: Layer) -> Design:
    """The study as it reads with the new scores. Outcomes that were a researcher's own functions are left behind."""
    panels = [_panel(arm.playable, layer, Access(), Path())[0] for arm in design.arms]
    if lost := _varied([arm.playable for arm in design.arms]) - _varied(panels):
        raise BadInput(
            f"The study's arms differ in {min(lost)}, and judging them alike would leave that contrast empty. "
            "Leave out that option, or rejudge the study's `games` folder as plain runs."
        )
    arms = [replace(arm, setup=panel.as_data()) for arm, panel in zip(design.arms, panels, strict=True)]
    outcomes = [name for name in design.outcomes if name not in design.own_outcomes] or ["prosperity"]
    note = "Judged again: the jurors and controls shown gave these scores only. The labs played under the first ones."
    notes = list(dict.fromkeys([*design.notes, note]))
    return replace(design, arms=arms, outcomes=outcomes, own_outcomes={}, notes=notes, finished=0)
