"""What the server was sent, and what a test can have it say."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(slots=True)
class Call:
    provider: str
    model: str
    system: str
    prompt: str  # all the user text
    schema: dict | None  # as sent; DeepSeek's is read from the end of its system text
    marks: list[int] = field(default_factory=list)  # where cache marks fall in system + prompt
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    status: int | None = None  # None until answered, and for good after a time-out or a reset
    batch: str | None = None
    usage: Usage | None = None


@dataclass(slots=True)
class Canned:
    text: str
    finish: str = "complete"  # or cut_off, refused
    model: str | None = None
    thinking: str = ""
    usage: bool = True  # False leaves the token counts out
    cost: float | None = None  # what OpenRouter says that it billed
    raw_finish: str | None = None  # in place of the usual word for `finish`
    extra: dict = field(default_factory=dict)  # replaces top-level fields of the reply


@dataclass(slots=True)
class Rejection:
    """A fault in a provider's own words."""

    status: int
    message: str
    fields: dict = field(default_factory=dict)  # more of the error object


@dataclass(slots=True)
class Usage:
    input: int  # the cached and written ones included
    output: int
    cached: int = 0
    written: int = 0


def tokens(text):
    return -(-len(text.encode(errors="replace")) // 4)
