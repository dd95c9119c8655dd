"""A seat filled by a language model."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from agirace.errors import Paused
from agirace.game.entries import Call, Repaired, Withdrawn
from agirace.game.questions import Question, split_key
from agirace.rules.records import Answer, NoAnswer
from agirace.seats.prompting import write_prompt
from agirace.seats.replies import read_reply

if TYPE_CHECKING:
    from agirace.runs.job import Job

_MOST_MISSED = 3  # decisions in a row


class ModelSeat:
    waits: ClassVar[bool] = True

    def __init__(self, spec: str, job: Job) -> None:
        self._spec, self._job, self._journal = spec, job, job.journal

    async def answer(self, question: Question) -> Answer:
        setup = self._journal.run.setup
        prompt, settings = write_prompt(setup, question), setup.replies(question.seat)
        by = setup.cast.player(question.seat).label
        stored = len(self._job.calls(self._spec, question.key))
        read = await self._job.ask(self._spec, question.key, prompt, partial(read_reply, question, by), settings)
        if isinstance(read, NoAnswer):
            if not settings.allow_missing and (paused := self._keeps_missing(question)):
                fresh = len(self._job.calls(self._spec, question.key)) > stored
                if not (fresh and self._is_last_chance(question)):  # a study may yet accept that miss
                    self._journal.append(Withdrawn([question.key]))
                if fresh:
                    raise paused
                return await self.answer(question)  # it paused here before, so ask afresh
            read.seat, read.by = question.seat, by
            return read
        answer, repaired = read
        if repaired:
            self._journal.append(Repaired(question.key), flush=False)
        return answer

    def _keeps_missing(self, question: Question) -> Paused | None:
        """The pause, if the question just lost is one too many of this seat's that were left with no answer."""
        answers, seat = self._journal.run.answers, question.seat
        if question.decision.outside:
            return None
        rules = question.view.rules
        own = (key for key, answer in reversed(answers.items()) if answer.seat == seat)
        earlier = islice((key for key in own if not rules.is_outside(split_key(key)[1])), _MOST_MISSED - 1)
        missed = [self._job.calls(self._spec, question.key)]
        missed += [self._job.calls(self._spec, key) if isinstance(answers[key], NoAnswer) else [] for key in earlier]
        if not all(missed) or not (len(missed) == _MOST_MISSED or self._is_last_chance(question)):
            return None
        decisions = f"{len(missed)} decisions in a row" if missed[1:] else "its only decision"
        return unanswered(self._spec, missed, f"{decisions} as {seat}", recast=True)

    def _is_last_chance(self, question: Question) -> bool:
        last = question.decision.name == "propose" and question.year == self._journal.run.setup.last_year
        return last and self._journal.must_answer(question.seat)


def unanswered(model: str, missed: Sequence[Sequence[Call]], where: str, *, recast: bool = False) -> Paused:
    """The pause for a model that gave no answer. `missed` holds the calls of each question."""
    calls = [next((call for call in reversed(each) if call.finish != "complete"), each[-1]) for each in missed]
    causes = {
        call.finish: {
            "refused": f"refused ({call.refusal_category or 'no category given'})",
            "cut_off": f"was cut off after {call.output_tokens:,} tokens",
        }.get(call.finish, f"gave replies that could not be read, such as {call.reply[:80]!r},")
        for call in calls
    }
    cap = "with --set replies.max_tokens=N to raise the output cap, " * ("cut_off" in causes)
    return Paused(
        f"{model} {' or '.join(causes.values()) or 'gave no answer'} in {where}.",
        f"Resume to ask again, {cap}{'with --cast to replace it, ' * recast}"
        "or with --set replies.allow_missing=true to go on with such answers missing.",
    )
