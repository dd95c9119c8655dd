"""A journal on disk: JSON lines, plain or compressed, with each long text stored once."""

import os
import re
from collections.abc import Iterable, Iterator
from compression import zstd
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from agirace.errors import BadInput
from agirace.game.entries import FORMAT, Answered, Call, Change, Entry, Header, Played
from agirace.rules.records import Answer, Proposal, answers_in

JOURNAL = "journal.jsonl"
COMPRESSED = f"{JOURNAL}.zst"
JOURNALS = (JOURNAL, COMPRESSED)  # a kill can leave both, and then the plain one counts
ANSWER_TEXT = b'text","of":"answer'  # for `lines_of`
_SHORTEST_SHARED = 200  # characters
_TEXT = b'{"type":"text","of":"%b","id":"%b","value":%b}\n'
_TEXT_START = re.compile(rb'\{"type":"text","of":"\w+","id":"(\w+)","value":')
_REFERENCE = re.compile(rb'\{"\$text":"(\w+)"\}')
_REQUEST = re.compile(rb'"system":%b,"prompt":%b,"schema":%b' % ((_REFERENCE.pattern,) * 3))
_DECODER = msgspec.json.Decoder(Entry)
_encode = msgspec.json.Encoder().encode


class _Format(msgspec.Struct):
    format: int


def refuse_later_format(stored: bytes, path: Path, newest: int) -> int:
    if (found := msgspec.json.decode(stored, type=_Format).format) > newest:
        raise BadInput(f"{path}: has format {found}, and this agirace reads up to {newest}. Upgrade agirace.")
    return found


def journal_stamp(folder: str | Path) -> tuple[int, int]:
    """Its size and time of last write, or zeros. A compressed size is negative, so that it equals no earlier one."""
    for name, sign in zip(JOURNALS, (1, -1), strict=True):
        with suppress(FileNotFoundError, NotADirectoryError):
            stat = os.stat(f"{folder}/{name}")  # noqa: PTH116  (a Path for each of thousands would double the time)
            return sign * stat.st_size, stat.st_mtime_ns
    return 0, 0


def journal_size(folder: Path) -> int:
    return journal_stamp(folder)[0]


def has_journal(folder: Path) -> bool:
    return any((folder / name).is_file() for name in JOURNALS)


def read_journal(folder: Path) -> bytes:
    try:
        try:
            return (folder / JOURNAL).read_bytes()
        except FileNotFoundError:
            return zstd.decompress((folder / COMPRESSED).read_bytes())
    except OSError as error:
        raise BadInput(f"{folder}: holds no run ({JOURNAL}: {error.strerror}). Give a run's folder.") from None
    except zstd.ZstdError as error:
        raise BadInput(f"{folder / COMPRESSED}: is damaged ({error}). Restore the file from a copy.") from None


def lines_of(content: bytes, kind: bytes) -> Iterator[bytes]:
    """The whole lines of one type, found without decoding the others."""
    opening, end = b'\n{"type":"%b"' % kind, 0
    while (start := content.find(opening, end)) >= 0 and (end := content.find(b"\n", start + 1)) >= 0:
        yield content[start + 1 : end]


def referred_bytes(content: bytes) -> int:
    """How much longer a journal is with every text in its place."""
    sizes = dict[bytes, int]()
    for line in BytesIO(content) if b'"$text"' in content else ():
        if text := _TEXT_START.match(line):
            sizes[text[1]] = max(len(line), sizes.get(text[1], 0))
    return sum(sizes.get(found[1], 0) for found in _REFERENCE.finditer(content)) if sizes else 0


def read_entries(folder: Path, content: bytes | None = None, *, skip: Iterable[bytes] = ()) -> Iterator[Entry]:
    """Every whole line but the types to `skip`. A last line that was torn off is not yet part of the run."""
    path, lines = folder / JOURNAL, BytesIO(content or read_journal(folder)).readlines() or [b""]
    skipped = tuple(b'{"type":"%b"' % kind for kind in skip)
    number, texts, first_setup = 1, dict[bytes, bytes](), dict[str, Any]()
    request_part = cache(lambda name: msgspec.json.decode(texts[name]))
    try:
        old = refuse_later_format(lines[0], path, FORMAT) == 1
        for number, line in enumerate(lines, 1):  # noqa: B007
            if line.startswith(skipped) or not line.strip():
                continue
            if text := _TEXT_START.match(line):
                texts[text[1]] = line[text.end() :].rstrip()[:-1]
                continue
            # Requests are most of a journal, so each is decoded once and shared, not pasted into every call.
            if request := line.startswith(b'{"type":"call"') and _REQUEST.search(line):
                line = line.replace(request[0], b'"system":"","prompt":"","schema":{}')
            elif texts:
                line = _REFERENCE.sub(lambda found: texts.get(found[1], found[0]), line)
            elif old and line.startswith(b'{"type":"sitting"'):
                line = line.replace(b"sitting", b"started", 1)
            entry = _DECODER.decode(line)
            if request and type(entry) is Call:
                entry.system, entry.prompt, entry.schema = map(request_part, request.groups())
            elif type(entry) is Header:
                first_setup = entry.setup
            elif type(entry) is Change:
                entry.setup = first_setup | entry.setup
            yield entry
    except (msgspec.DecodeError, UnicodeError, KeyError) as error:
        if lines[number - 1].endswith(b"\n") or number == 1:
            raise BadInput(f"{path}: line {number} is damaged ({error}). Restore the file from a copy.") from None


class Encoder:
    """Turns one journal's entries into lines. Give it the `content` and `setup` that the journal already has."""

    def __init__(self, content: bytes = b"", setup: dict[str, Any] | None = None) -> None:
        self._stored = set(_TEXT_START.findall(content))
        self._first_setup = setup or {}

    def __call__(self, entry: Entry) -> bytes:
        shared: list[tuple[str, Any]] = []
        if type(entry) is Answered:
            shared = _long_texts(entry.answer)
            if entry.memory:  # all of it is written whenever a part changes
                shared += [(k, v) for k, v in entry.memory.items() if type(v) is str and len(v) >= _SHORTEST_SHARED]
        elif type(entry) is Played and self._stored:
            shared = [text for answer in answers_in(entry.record) for text in _long_texts(answer)]
        elif type(entry) is Call:
            shared = [("system", entry.system), ("prompt", entry.prompt), ("schema", entry.schema)]
        elif type(entry) is Header:
            entry, self._first_setup = replace(entry, format=FORMAT), entry.setup
        elif type(entry) is Change:
            # Compared as JSON, because the order of labs and axes matters and dicts compare without it.
            changed = {k: v for k, v in entry.setup.items() if _encode(v) != _encode(self._first_setup.get(k))}
            entry = replace(entry, setup=changed)
        before, line = b"", _encode(entry)
        for field, value in shared:
            key, literal = _encode(field), _encode(value)
            name = blake2b(literal, digest_size=8).hexdigest().encode()
            if name not in self._stored:
                self._stored.add(name)
                before += _TEXT % (b"request" if type(entry) is Call else b"answer", name, literal)
            line = line.replace(b"%b:%b" % (key, literal), b'%b:{"$text":"%b"}' % (key, name))
        return before + line + b"\n"


def _long_texts(answer: Answer) -> list[tuple[str, Any]]:
    texts = [("reasoning", answer.reasoning)] if len(answer.reasoning) >= _SHORTEST_SHARED else []
    if type(answer) is Proposal:
        texts += [("content", each.content) for each in answer.messages if len(each.content) >= _SHORTEST_SHARED]
    return texts
