"""A seat filled by a language model."""

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from agirace.errors import Paused
from agirace.game.entries import Call, Repaired, Withdrawn
from agirace.game.journal import now
from agirace.game.questions import Question
from agirace.models.calls import Reply, Request
from agirace.models.options import not_applied
from agirace.models.specs import same_model
from agirace.rules.records import Answer, NoAnswer
from agirace.rules.settings import Replies
from agirace.seats.prompting import Prompt, write_prompt
from agirace.seats.replies import read_reply
from agirace.seats.reply_json import Unreadable

if TYPE_CHECKING:
    from agirace.runs.job import Job

_MOST_MISSED = 3  # decisions in a row


class ModelSeat:
    waits: ClassVar[bool] = True

    def __init__(self, spec: str, job: Job) -> None:
        self._spec, self._gateway, self._journal = spec, job.gateway, job.journal

    async def answer(self, question: Question) -> Answer:
        prompt, settings = write_prompt(self._journal.run.setup, question), question.view.rules.settings.replies
        calls = self._journal.run.calls_by_key
        stored = len(calls.get(question.key, ()))
        read = await self.consult(question.key, prompt, settings, lambda reply: read_reply(question, self._spec, reply))
        if isinstance(read, NoAnswer):
            if not settings.allow_missing and (cause := self._keeps_missing(question)):
                fresh = len(calls[question.key]) > stored
                if not (fresh and self._is_last_chance(question)):  # a study may yet accept that miss
                    self._journal.append(Withdrawn([question.key]))
                if fresh:
                    raise Paused(cause)
                return await self.answer(question)  # it paused here before, so ask afresh
            read.seat = question.seat
            return read
        answer, repaired = read
        if repaired:
            self._journal.append(Repaired(question.key), flush=False)
        return answer

    def _keeps_missing(self, question: Question) -> str | None:
        """Why to pause, if the question just lost is one too many of this seat's that were cut off or refused."""
        run, seat = self._journal.run, question.seat
        earlier = (key for key, answer in reversed(run.answers.items()) if answer.seat == seat)
        missed = [self._miss(key) for key in (question.key, *islice(earlier, _MOST_MISSED - 1))]
        if not all(missed) or not (len(missed) == _MOST_MISSED or self._is_last_chance(question)):
            return None
        calls = [call for call in missed if call]
        causes = dict.fromkeys(
            f"refused ({call.refusal_category or 'no category given'})"
            if call.finish == "refused"
            else f"was cut off after {call.output_tokens:,} tokens"
            for call in calls
        )
        decisions = f"{len(calls)} decisions in a row" if calls[1:] else "its only decision"
        cap = "--set replies.max_tokens=N to raise the output cap, with " * any(c.finish == "cut_off" for c in calls)
        return (
            f"{self._spec} {' or '.join(causes)} in {decisions} as {seat}. "
            f"Resume to ask again, with {cap}--cast to replace it, "
            "or with --set replies.allow_missing=true to play on with such turns missing."
        )

    def _is_last_chance(self, question: Question) -> bool:
        last = question.phase == "propose" and question.year == self._journal.run.setup.last_year
        return last and self._journal.must_answer(question.seat)

    def _miss(self, key: str) -> Call | None:
        """The cut-off or the refusal that left a question to this model with no answer."""
        run = self._journal.run
        if key in run.answers and not isinstance(run.answers[key], NoAnswer):
            return None
        return next((call for call in reversed(self._stored(key)) if call.finish != "complete"), None)

    def _stored(self, key: str) -> list[Call]:
        run = self._journal.run
        calls = run.calls_by_key.get(key, [])[run.withdrawn_calls.get(key, 0) :]
        return [call for call in calls if call.model == self._spec]

    async def consult[T](self, key: str, prompt: Prompt, settings: Replies, read: Callable[[str], T]) -> T | NoAnswer:
        """Ask until `read` accepts the reply, reusing calls that the journal already holds for `key`."""
        recorded, problem, cut_offs = iter(self._stored(key)), None, 0
        for _ in range(settings.retries + 1):
            call = next(recorded, None) or await self._call(
                key, self._request(key, prompt, settings, problem, cut_offs), problem
            )
            cut_offs += call.finish == "cut_off"
            if call.finish == "refused":
                return NoAnswer("", self._spec, "The model declined to answer.", "refused")
            try:
                if call.finish == "cut_off":
                    raise Unreadable("The reply was cut off at the output limit. Be briefer.")
                return read(call.reply)
            except Unreadable as error:
                problem = str(error)
        return NoAnswer("", self._spec, problem or "", "unreadable")

    def _request(self, key: str, prompt: Prompt, settings: Replies, problem: str | None, cut_offs: int) -> Request:
        run = self._journal.run
        return Request(
            self._spec,
            f"{run.header.id}/{key}/{len(run.calls_by_key.get(key, ()))}",
            prompt.system,
            prompt.text + (f"\n\nYour last reply could not be used. {problem} Reply again." if problem else ""),
            prompt.schema_name,
            prompt.schema,
            settings.output_cap(cut_offs),
            settings.temperature,
            settings.thinking,
        )

    async def _call(self, key: str, request: Request, problem: str | None) -> Call:
        await self._gateway.call(request, lambda reply: self._journal.append(self._entry(key, request, problem, reply)))
        return self._stored(key)[-1]

    def _entry(self, key: str, request: Request, problem: str | None, reply: Reply) -> Call:
        return Call(
            key=key,
            model=self._spec,
            at=now(),
            system=request.system,
            prompt=request.prompt,
            schema=request.schema,
            asked_again=problem,
            reply=reply.text,
            thinking=reply.thinking,
            finish=reply.finish,
            reported_model=reply.reported_model,
            renamed=not same_model(self._spec, reply.reported_model),
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cached_tokens=reply.cached_tokens,
            usd=reply.usd,
            usd_saved=reply.usd_saved,
            seconds=reply.seconds,
            usage_reported=reply.usage_reported,
            raw_finish=reply.raw_finish,
            refusal_category=reply.refusal_category,
            host=reply.host,
            applied=reply.applied,
            not_applied=not_applied(request, reply.applied),
        )
