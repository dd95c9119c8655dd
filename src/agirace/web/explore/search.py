"""Find words in reasoning and messages across runs. There is no index to build or to go stale."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from agirace.game.journal_file import ANSWER_TEXT, lines_of, read_entries, read_journal
from agirace.game.run import Run
from agirace.reports.run_view import RunView
from agirace.rules.records import Proposal, YearRecord
from agirace.web.explore.run_index import RunIndex, RunRow

KINDS = {"reasoning": "Labs' reasoning", "message": "Messages", "jury": "Jurors' reasoning"}
_BEFORE, _AFTER = 110, 220


class Passage(NamedTuple):
    kind: str
    seat: str
    by: str
    role: str  # in words
    about: str  # a message's recipient, or whom a juror judged
    text: str
    anchor: tuple[str, ...]


class Hit(NamedTuple):
    row: RunRow
    view: RunView  # of the header alone, for names and colours
    year: int
    passage: Passage
    excerpt: list[str]  # every second piece is a match


class Search:
    """Every word, or "quoted phrase", must be in one passage, in any letter case."""

    def __init__(self, query: str, kind: str = "", lab: str = "") -> None:
        found = re.findall(r'["“]([^"“”]*)["”]|([^\s"“”]+)', query)
        self.terms = [term for phrase, word in found if (term := (phrase.strip() or word).lower())]
        self._kind, self._lab = kind, lab.strip().casefold()
        self._pattern = re.compile(f"({'|'.join(map(re.escape, sorted(self.terms, key=len, reverse=True)))})", re.I)
        self._as_stored = [msgspec.json.encode(term)[1:-1] for term in self.terms]
        self._ascii = all(map(str.isascii, self.terms))
        self.unreadable = 0

    def hits(self, index: RunIndex, rows: Iterable[RunRow]) -> Iterator[Hit]:
        for row in rows:
            self.unreadable += row.status == "damaged"
            try:
                if row.status != "damaged":
                    yield from self._in_run(index, row)
            except OSError, ValueError, LookupError, msgspec.DecodeError:
                self.unreadable += 1

    def _in_run(self, index: RunIndex, row: RunRow) -> Iterator[Hit]:
        directory = index.root / row.path
        content = read_journal(directory)
        # Most runs lack the words altogether, and that shows without decoding them.
        said = b"".join(lines_of(content, b"played"))
        if b"$" in said:  # it may refer to texts that are stored apart
            said = b"".join([said, *lines_of(content, ANSWER_TEXT)])
        lowered = said.lower() if self._ascii else said.decode().lower().encode()
        if not all(term in lowered for term in self._as_stored):
            return
        run = Run(directory, read_entries(directory, content, skip=[b"answered", b"call", b'text","of":"request']))
        view = RunView(Run(directory, [run.header]))
        for record in run.years:
            for passage in _passages(record):
                found = self._kind in ("", passage.kind) and all(map(passage.text.lower().__contains__, self.terms))
                if found and (not self._lab or self._lab in _names_of(view, passage.seat)):
                    yield Hit(row, view, record.year, passage, self._excerpt(passage.text))

    def _excerpt(self, text: str) -> list[str]:
        first = self._pattern.search(text)
        start, end = (max(first.start() - _BEFORE, 0), first.end() + _AFTER) if first else (0, _AFTER)
        start = start and (text.find(" ", start, start + 20) + 1 or start)  # at whole words, where they are short
        end = max(text.find(" ", end, end + 20), end)
        return self._pattern.split(f"{'… ' * (start > 0)}{text[start:end]}{' …' * (end < len(text))}")


def _names_of(view: RunView, seat: str) -> list[str]:
    aliases = view.world["labs"].get(seat, {}).get("aliases", [])
    return [name.casefold() for name in (seat, view.seat_name(seat), *aliases)]


def _passages(record: YearRecord) -> Iterator[Passage]:
    for draft in record.talks:
        lab = draft.answer.seat
        yield Passage("reasoning", lab, draft.answer.by, "in negotiation", "", draft.answer.reasoning, ("words", lab))
    for lab, turn in record.turns.items():
        for attempt, draft in enumerate(turn.drafts):
            answer, place = draft.answer, ("draft", str(attempt), lab)
            if draft.approved:
                yield Passage("reasoning", lab, answer.by, "reasoning", "", answer.reasoning, ("words", lab))
            elif isinstance(answer, Proposal):
                yield Passage("reasoning", lab, answer.by, "rejected draft", "", answer.reasoning, place)
                for letter in answer.messages:
                    yield Passage("message", lab, answer.by, "never sent, to", letter.recipient, letter.content, place)
            for vote in draft.votes:
                yield Passage("jury", vote.seat, vote.by, "reviewing", lab, vote.reasoning, place)
    for each in record.messages:
        by = "researcher" if each.by_researcher else record.turns[each.sender].by
        yield Passage("message", each.sender, by, "message to", each.recipient, each.content, ("words", each.sender))
    for verdict in record.assessments:
        yield Passage("jury", verdict.seat, verdict.by, "on the Grand Jury", "", verdict.reasoning, ("grand",))
    for nation, votes in record.value_votes.items():
        for one in votes:
            yield Passage("jury", one.seat, one.by, "on the MacroJury of", nation, one.reasoning, ("nations", nation))
    for name, answers in record.decisions.items():
        for made in answers:
            yield Passage("reasoning", made.seat, made.by, f"deciding {name}", "", made.reasoning, ("decisions",))
