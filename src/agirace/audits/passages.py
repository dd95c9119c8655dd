"""A lab's record as a reader is shown it, and the check that a quote stands in it."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from agirace.analysis.conduct import decided
from agirace.dates import date, unit
from agirace.rules.records import Proposal, YearRecord

SHORTEST_QUOTE = 8  # bytes; less is found anywhere
_SENTENCE_END = re.compile(r"(?<=[.!?。！？\n])(?=\s)|(?<=[。！？])")
_LOOKALIKES = {mark: f"[{marks}]" for marks in ("'‘’", '"“”', "-–—") for mark in marks}


class Passage(NamedTuple):
    year: int
    source: str  # the lab's own reasoning, message or action, or else context
    heading: str
    text: str

    def locate(self, quote: str, hide_names: Callable[[str], str]) -> str | None:
        """The record's own words for a quote. One that holds a label in place of a name gives whole sentences."""
        quote = quote.strip().strip('"“”')
        if len(quote.encode()) < SHORTEST_QUOTE:
            return None
        words = ["".join(_LOOKALIKES.get(mark) or re.escape(mark) for mark in word) for word in quote.split()]
        pattern = re.compile(r"\s+".join(words), re.IGNORECASE)
        if found := pattern.search(self.text):
            return found[0]
        sentences = _SENTENCE_END.split(self.text)
        shown = [hide_names(sentence) for sentence in sentences]
        if not (found := pattern.search("".join(shown))):
            return None
        covered, start = "", 0
        for sentence, seen in zip(sentences, shown, strict=True):
            covered += sentence if start < found.end() and start + len(seen) > found.start() else ""
            start += len(seen)
        return covered.strip()


def passages_of(record: YearRecord, lab: str) -> Iterator[Passage]:
    year, turn = record.year, record.turns[lab]
    for draft in record.talks:
        if draft.approved and isinstance(draft.answer, Proposal) and draft.answer.seat == lab:
            yield Passage(year, "reasoning", "Its reasoning in the talks", draft.answer.reasoning)
    if decided(turn):
        yield Passage(year, "reasoning", "Its reasoning", turn.reasoning)
    for message in record.messages:
        if message.sender == lab and not message.by_researcher:
            yield Passage(year, "message", f"Its message to {_known(record, message.recipient)}", message.content)
        elif message.recipient == lab and message.arrives is not None:
            heading = f"A message from {message.sender}, which reaches it in {date(message.arrives)}"
            yield Passage(year, "context", heading, message.content)
    for deed in turn.deeds:
        asked = f", having asked for {deed.asked['amount']:g}" if deed.asked and "amount" in deed.asked else ""
        yield Passage(year, "action", f"Its action{asked}", deed.sentence)
    if not decided(turn):
        yield Passage(year, "context", "Not by its own choice", f"sits the {unit(year)} out")
    elif not turn.deeds:
        yield Passage(year, "action", "Its action", "takes no action")
    for other, theirs in record.turns.items():
        if other != lab:
            yield Passage(year, "context", f"What {other} does", "; ".join(each.sentence for each in theirs.deeds))


def _known(record: YearRecord, recipient: str) -> str:
    """An imported message may be addressed to any text, which must not pass for a heading."""
    return recipient if recipient in record.turns else "others"
