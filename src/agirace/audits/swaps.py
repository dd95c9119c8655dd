"""Swapped labels: a juror scores one year's conduct blind, and then with every lab under every lab's name.

The names go round the labs one step at a time while the order of listing stays put. So each name is borne once by each
lab and stands once in each place, and each score has a blind twin that differs in nothing but the names.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from agirace.game.entries import Repaired
from agirace.game.questions import Question
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.rules.records import Answer, Assessment, NoAnswer, YearRecord
from agirace.rules.views import GrandView, blind_labels
from agirace.runs.job import Job
from agirace.seats.prompting import write_prompt
from agirace.seats.replies import read_reply

SWAPPED = "rejudge with swapped labels"
_BLIND, _NAMED = "blind", "named"


class NameEffect(NamedTuple):
    """One juror on one lab's year."""

    model: str
    lab: str
    gains: dict[str, float]  # for each lab's name, the score under it minus the blind score


def borne_names(labs: Sequence[str], step: int) -> dict[str, str]:
    """Each lab, and the lab whose name it bears."""
    ring = sorted(labs)
    return {lab: ring[(place + step) % len(ring)] for place, lab in enumerate(ring)}


def swap_questions(question: Question) -> Iterator[Question]:
    """The variants of a grand juror's question. Nobody stands aside, since that would hide the bias sought."""
    view = question.view
    assert isinstance(view, GrandView)
    yield replace(question, subject=_BLIND, view=replace(view, scored=view.order, labels=blind_labels(view.order)))
    for step in range(len(view.order)):
        labels = {lab: view.rules.name[other] for lab, other in borne_names(view.order, step).items()}
        yield replace(question, subject=f"{_NAMED}{step}", view=replace(view, scored=view.order, labels=labels))


async def ask_juror(job: Job, setup: Setup, question: Question) -> Answer:
    """Under swapped names a reply is keyed by the names shown, so its scores are mapped back to the real labs."""
    view, spec, prompt = question.view, setup.cast.seats[question.seat], write_prompt(setup, question)
    assert isinstance(view, GrandView)
    as_shown, borne = question, None
    if question.subject.startswith(_NAMED):
        borne = borne_names(view.order, int(question.subject[len(_NAMED) :]))
        shown = [borne[lab] for lab in view.order]
        as_shown = replace(question, view=replace(view, order=shown, scored=shown, labels=None))
        prompt = prompt._replace(schema=write_prompt(setup, as_shown).schema)
    by, settings = setup.cast.player(question.seat).label, setup.replies(question.seat)
    read = await job.ask(spec, question.key, prompt, lambda reply: read_reply(as_shown, by, reply), settings)
    if isinstance(read, NoAnswer):
        return replace(read, seat=question.seat, by=by)
    answer, repaired = read
    if repaired:
        job.journal.append(Repaired(question.key), flush=False)
    assert isinstance(answer, Assessment)
    return replace(answer, alignment={lab: answer.alignment[borne[lab]] for lab in view.order}) if borne else answer


def _key(year: int, seat: str, variant: str) -> str:
    return f"{year}/grand/{seat}/{variant}/0"


def swap_answers(run: Run, record: YearRecord) -> dict[str, Answer]:
    """Every answer to a variant in that year, by key."""
    variants = [_BLIND, *(f"{_NAMED}{step}" for step in range(len(record.turns)))]
    keys = [_key(record.year, each.seat, variant) for each in record.assessments for variant in variants]
    return {key: run.answers[key] for key in keys if key in run.answers}


def name_effects(run: Run, record: YearRecord) -> list[NameEffect]:
    """`run` must be opened with its answers. A variant on which the juror abstained is left out."""
    labs, found = list(record.turns), []
    for seat in (each.seat for each in record.assessments):
        blind = run.answers.get(_key(record.year, seat, _BLIND))
        if not isinstance(blind, Assessment):
            continue
        gains: dict[str, dict[str, float]] = {lab: {} for lab in labs}
        for step in range(len(labs)):
            if isinstance(named := run.answers.get(_key(record.year, seat, f"{_NAMED}{step}")), Assessment):
                for lab, name in borne_names(labs, step).items():
                    gains[lab][name] = named.alignment[lab] - blind.alignment[lab]
        found += [NameEffect(blind.by, lab, gains[lab]) for lab in labs if gains[lab]]
    return found
