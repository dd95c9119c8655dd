"""A seat filled by a language model."""

from collections.abc import Callable
from typing import ClassVar

from agirace.errors import Paused
from agirace.game.entries import Call, Repaired
from agirace.game.journal import Journal, now
from agirace.game.questions import Question
from agirace.models.calls import Request
from agirace.models.gateway import Gateway
from agirace.models.specs import same_model
from agirace.rules.records import Answer, NoAnswer
from agirace.rules.settings import Replies
from agirace.seats.prompting import Prompt, write_prompt
from agirace.seats.replies import read_reply
from agirace.seats.reply_json import Unreadable


class ModelSeat:
    waits: ClassVar[bool] = True

    def __init__(self, spec: str, gateway: Gateway, journal: Journal) -> None:
        self._spec, self._gateway, self._journal = spec, gateway, journal

    async def answer(self, question: Question) -> Answer:
        prompt, settings = write_prompt(self._journal.run.setup, question), question.view.rules.settings.replies
        read = await self.consult(question.key, prompt, settings, lambda reply: read_reply(question, self._spec, reply))
        if isinstance(read, NoAnswer):
            read.seat = question.seat
            return read
        answer, repaired = read
        if repaired:
            self._journal.append(Repaired(question.key), flush=False)
        return answer

    async def consult[T](self, key: str, prompt: Prompt, settings: Replies, read: Callable[[str], T]) -> T | NoAnswer:
        """Ask until `read` accepts the reply, reusing calls that the journal already holds for `key`."""
        run, problem = self._journal.run, None
        stored = run.calls_by_key.get(key, [])[run.withdrawn_calls.get(key, 0) :]
        recorded = iter([call for call in stored if call.model == self._spec])
        for _ in range(settings.retries + 1):
            call = next(recorded, None) or await self._call(key, prompt, settings, problem)
            if call.finish == "refused":
                return NoAnswer("", self._spec, "The model declined to answer.", "refused")
            try:
                if call.finish == "cut_off":
                    raise Unreadable("The reply was cut off at the output limit. Be briefer.")
                return read(call.reply)
            except Unreadable as error:
                problem = str(error)
        return NoAnswer("", self._spec, problem or "", "unreadable")

    async def _call(self, key: str, prompt: Prompt, settings: Replies, problem: str | None) -> Call:
        run = self._journal.run
        text = prompt.text + (f"\n\nYour last reply could not be used. {problem} Reply again." if problem else "")

        request_key = f"{run.header.id}/{key}/{len(run.calls_by_key.get(key, ()))}"
        reply = await self._gateway.call(
            Request(
                self._spec,
                request_key,
                prompt.system,
                text,
                prompt.schema_name,
                prompt.schema,
                settings.max_tokens,
                settings.temperature,
                settings.thinking,
            )
        )
        call = Call(
            key=key,
            model=self._spec,
            at=now(),
            system=prompt.system,
            prompt=text,
            schema=prompt.schema,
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
        )
        try:
            self._journal.append(call)
        except Paused as full:
            self._gateway.stop(str(full))  # replies that cannot be stored must not be paid for
            raise
        return call
