"""The lines of a journal. Stored runs hold these: add fields only with defaults, or raise FORMAT and migrate."""

from typing import Any

from msgspec import Struct

from agirace.rules.records import Answer, YearRecord

FORMAT = 2
REJUDGE = "rejudge"  # starts the reason of a change that governs the Grand Jury alone
Fingerprints = dict[str, dict[str, str]]  # by plug-in, then by file: a digest of its source


class _Entry(Struct, tag_field="type", tag=str.lower, gc=False, omit_defaults=True):
    pass


class Header(_Entry):
    format: int
    id: str  # unique, wherever the folder is moved
    version: str
    created: str
    setup: dict[str, Any]


class Started(_Entry):
    """A process took up the run, with these means of reaching models."""

    at: str
    access: dict[str, Any]
    plugins: Fingerprints = {}


class Change(_Entry):
    """From `year` on, the game has another setup."""

    year: int
    reason: str  # fork, cast, or the caller's own word
    setup: dict[str, Any]
    source: str | None = None  # the run that a fork came from


class Call(_Entry):
    """One reply from a model, stored before it is read."""

    key: str
    model: str
    at: str
    system: str
    prompt: str
    schema: dict[str, Any]
    asked_again: str | None  # what was wrong with the reply before it
    reply: str
    thinking: str
    finish: str
    reported_model: str
    renamed: bool  # it answered under another name
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    usd: float | None
    usd_saved: float | None
    seconds: float
    usage_reported: bool = True
    raw_finish: str = ""  # in the provider's own word
    refusal_category: str = ""
    host: str = ""  # that a router chose
    applied: dict[str, Any] = {}  # the options as they were really sent
    not_applied: list[str] = []  # how those differ from the settings


class Repaired(_Entry):
    """This question's reply was not clean JSON, and was mended."""

    key: str


class Answered(_Entry):
    key: str
    answer: Answer
    memory: dict[str, Any] | None = None  # all of the seat's, where this answer changed it


class Withdrawn(_Entry):
    """These missing answers paused the run, so the questions are open again."""

    keys: list[str]


class Played(_Entry):
    record: YearRecord
    holds_answers: bool = False  # its answers have no lines of their own, as when only built-in scripts play


class Diverged(_Entry):
    """From `year` on, an imported game's figures are not those of its log."""

    year: int
    difference: str


class Upgraded(_Entry):
    """From `year` on, another version of agirace plays the game."""

    year: int
    since: str
    version: str
    rules: list[str]  # those that changed, and touch this game


class Stopped(_Entry):
    reason: str


class Finished(_Entry):
    dominant_winner: str | None
    # A summary, so that a list of runs need only read each one's first and last line.
    prosperity: float | None
    years: int
    changes: int
    scripted: bool


_OfAYear = Change | Call | Repaired | Answered | Withdrawn | Played | Diverged | Upgraded
Entry = Header | Started | _OfAYear | Stopped | Finished


def year_of(entry: Entry) -> int | None:
    """The year of play that an entry belongs to, if any."""
    if isinstance(entry, Call | Repaired | Answered | Withdrawn):
        return int((entry.keys[0] if isinstance(entry, Withdrawn) else entry.key).partition("/")[0])
    if isinstance(entry, Played):
        return entry.record.year
    return entry.year if isinstance(entry, Change | Diverged | Upgraded) else None
