"""Play a game with scripts that write as much as models do, to see what a real one would be asked."""

from collections.abc import Callable
from typing import ClassVar

from msgspec.structs import replace

from agirace.game.loop import simulate
from agirace.game.questions import Question
from agirace.game.setup import Setup
from agirace.rules.classic_decisions import PROPOSE
from agirace.rules.records import Answer, Letter, Proposal, YearRecord
from agirace.seats.seating import seats_for

# Typical lengths in the published games, in characters.
LAB_REASONING, MESSAGE, JUROR_REASONING = 1800, 800, 600


def dry_run(setup: Setup, watch: Callable[[Question, Answer], None], history: list[YearRecord] | None = None) -> None:
    scripts = seats_for(replace(setup, cast=setup.cast.scripted()))

    class Wordy:
        waits: ClassVar[bool] = False

        def answer(self, question: Question) -> Answer:
            answer = scripts[question.seat].answer(question)
            assert isinstance(answer, Answer)
            answer.reasoning = "x" * (LAB_REASONING if question.decision is PROPOSE else JUROR_REASONING)
            if isinstance(answer, Proposal):
                answer.messages = [Letter(letter.recipient, "x" * MESSAGE) for letter in answer.messages[:1]]
            watch(question, answer)
            return answer

    simulate(setup, dict.fromkeys(scripts, Wordy()), history)
