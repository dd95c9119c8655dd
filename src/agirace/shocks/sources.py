"""Turn text, Markdown, web pages and feeds into passages. The extraction libraries only ever get what we have read."""

import re
import textwrap
import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from agirace.errors import BadInput
from agirace.files import read_bytes
from agirace.runs.waiting import wait_for

MAX_BYTES = 5_000_000
MAX_CHARACTERS = 200_000  # of text, over all sources
MAX_TAGS = 100_000  # extraction is slow, so a vast page is refused before it
MAX_ENTRIES = 20
_LONGEST_PASSAGE = 500

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1b-\x1f]")
_FEED = re.compile(r"<(rss|feed|rdf:RDF)[\s>]")
_PAGE = re.compile(r"<(!doctype html|html|head|body|article)[\s>]", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[^A-Z][.!?])\s+(?=[^a-z])|(?<=[^A-Z][.!?][\"'”’])\s+(?=[^a-z])|(?<=[。！？])")
_STRAIGHT_QUOTES = str.maketrans("‘’‚‛“”„‟«»", '\'\'\'\'""""""')


class Article(NamedTuple):
    origin: str  # a file's name or an address, and a feed entry's title
    text: str

    def passages(self) -> Iterator[str]:
        """Its sentences, word for word."""
        for paragraph in re.split(r"\n\s*\n", self.text):
            for sentence in _SENTENCE_END.split(" ".join(paragraph.split()).lstrip("#>*- ")):
                yield from textwrap.wrap(sentence, _LONGEST_PASSAGE, break_on_hyphens=False)

    def holds(self, quote: str) -> bool:
        """Only white space and the shape of quotation marks may differ."""
        return _comparable(quote) in _comparable(self.text)


def _comparable(text: str) -> str:
    return " ".join(text.translate(_STRAIGHT_QUOTES).split())


def is_url(source: str | Path) -> bool:
    return bool(_URL.match(str(source)))


def read_source(source: str | Path) -> tuple[list[Article], list[str]]:
    """A file's or a URL's articles, and notes on what was left unread."""
    name = str(source)
    if is_url(source):
        from agirace.shocks.fetching import fetch

        # Scenario files get passed around, and an address can carry a password or a token.
        content, origin = wait_for(fetch(name, MAX_BYTES)), re.sub(r"(?<=//)[^/]*@|[?#].*", "", name)
    else:
        content, origin = read_bytes(Path(source).expanduser(), MAX_BYTES), Path(source).name
    text = _as_text(content, name)
    opening = text[:5000] if text.lstrip().startswith("<") else ""
    if text.count("<") > MAX_TAGS:
        raise BadInput(f"{name}: too large, with more than {MAX_TAGS:,} tags. Save the article alone.")
    if _FEED.search(opening) and not _PAGE.search(_FEED.split(opening)[0]):
        return _from_feed(content, name, origin)
    if _PAGE.search(opening) or name.casefold().endswith((".html", ".htm")):
        from trafilatura import extract

        text = (extract(text, include_comments=False) or "").replace("\n", "\n\n")
        if not text.strip():
            raise BadInput(f"{name}: the page is empty of article text. Copy its text into a file, and give that.")
    return [article_of(text, name, origin)], []


def article_of(text: str, name: str, origin: str) -> Article:
    if _CONTROL.search(text):
        raise _binary(name)
    if not any(map(str.isalnum, text)):
        raise BadInput(f"{name}: is empty. Give the text of an article.")
    check_length(len(text), name)
    return Article(origin, text.encode(errors="replace").decode())


def check_length(characters: int, name: str) -> None:
    if characters > MAX_CHARACTERS:
        raise BadInput(
            f"{name}: too large, at {characters:,} characters of text. The limit is {MAX_CHARACTERS:,}: give less."
        )


def _binary(name: str) -> BadInput:
    return BadInput(
        f"{name}: is binary, not text. Give text, Markdown, HTML or a feed; save a PDF or Word file as text."
    )


def _as_text(content: bytes, name: str) -> str:
    from chardet import EncodingEra, detect

    with warnings.catch_warnings(action="ignore"):  # about a proxy library, for downloads that we never ask of it
        from trafilatura.utils import handle_compressed_file

    content = handle_compressed_file(content, MAX_BYTES)
    guess = detect(content, encoding_era=EncodingEra.MODERN_WEB, max_bytes=MAX_BYTES, prefer_superset=True)
    if (encoding := guess["encoding"]) is None:
        raise _binary(name)
    text = content.decode(encoding, "replace").removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # Any bytes decode as something, so a binary file is known by what it decodes to.
    if text.startswith("%PDF-") or _CONTROL.search(text) or text.count("\ufffd") > len(text) / 20:
        raise _binary(name)
    return text


def _from_feed(content: bytes, name: str, origin: str) -> tuple[list[Article], list[str]]:
    import feedparser
    from trafilatura import html2txt

    articles = []
    entries = feedparser.parse(BytesIO(content), sanitize_html=False).entries  # it takes bare bytes for a file's name
    for entry in entries[:MAX_ENTRIES]:
        body = entry.content[0].value if entry.get("content") else entry.get("summary", "")
        title, body = (html2txt(f"<html><body>{part}</body></html>") for part in (entry.get("title", ""), body))
        if title or body:
            articles.append(Article(f"{origin}, {title[:100]}" if title else origin, f"{title}\n\n{body}"))
    if not articles:
        raise BadInput(f"{name}: the feed is empty: no entry has any text. Give another.")
    unread = len(entries) - MAX_ENTRIES
    return articles, [f"{name}: only the first {MAX_ENTRIES} of its {len(entries)} entries were read."] * (unread > 0)
