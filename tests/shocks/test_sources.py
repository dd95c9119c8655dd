import gzip
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from agirace import BadInput
from agirace.shocks import fetching, sources
from agirace.shocks.sources import Article, read_source

FIRST = "A flood has shut the café and the largest chip plant in the U.S. for nine months."
SECOND = "Prices are rising, and deliveries to data centres will fall by about a third this year."
STORY = f"{FIRST} {SECOND}"
PAGE = f"""<!DOCTYPE html><html><head><title>News</title><script>track()</script></head><body>
<nav><a href="/">Home</a> <a href="/sport">Sport</a></nav><article><p>{STORY}</p></article>
<footer>Subscribe</footer></body></html>"""


def rss(entries=1, link="", doctype=""):
    item = f"<item><title>Flood</title><link>{link}</link><description><![CDATA[<p>{STORY}</p>]]></description></item>"
    return f'<?xml version="1.0"?>{doctype}<rss version="2.0"><channel>{item * entries}</channel></rss>'


ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Flood</title><summary>Short.</summary>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>{STORY}</p></div></content></entry></feed>"""


def passages(source):
    return [passage for article in read_source(source)[0] for passage in article.passages()]


@pytest.mark.parametrize(
    ("name", "content", "title"),
    [
        ("a.txt", STORY.replace("plant ", "plant\r\n").encode("utf-8-sig"), []),
        ("a.txt", STORY.encode("utf-16"), []),
        ("a.md", f"# Flood\n\n{STORY}".encode(), ["Flood"]),
        ("saved", PAGE.encode(), []),
        ("a.xml", rss().encode(), ["Flood"]),
        ("a.atom", ATOM.encode(), ["Flood"]),
    ],
)
def test_every_kind_of_source_gives_the_same_sentences(name, content, title):
    Path(name).write_bytes(content)
    assert passages(name) == [*title, FIRST, SECOND]


def test_every_passage_is_in_its_article_and_only_spacing_and_quotation_marks_may_differ():
    article = Article("a", "It said “no more chips”. 芯片短缺。价格上涨。\n\n- " + "long-winded " * 100 + "x" * 1200)
    assert len(found := list(article.passages())) > 5
    assert all(map(article.holds, found))
    assert article.holds('It  said\n"no more chips"')
    assert not article.holds("it said “no more chips”")
    assert not article.holds("It said “more chips”")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"<html><body><script>x()</script></body></html>", "empty of article text"),
        (rss(0).encode(), "feed is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is binary"),
        (b"%PDF-1.7\n1 0 obj", "is binary"),
        (b"PK\x03\x04" + bytes(range(256)) * 40, "is binary"),
        (b"word " * 1_100_000, "limit of 5 MB"),
        (b"word " * 50_000, "too large"),
        (b"<html>" + b"<br>" * 100_000, "100,000 tags"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_source_is_refused_before_any_call(cli, content, message):
    Path("news.txt").write_bytes(content)
    ran = cli("shocks", "draft", "news.txt", "--model", "local:any")
    assert ran.status == 2
    assert "news.txt" in ran.err and message in ran.err
    assert os.listdir() == ["news.txt"]  # noqa: PTH208


def test_a_long_feed_says_what_was_left_unread():
    Path("a.rss").write_text(rss(23))
    articles, notes = read_source("a.rss")
    assert len(articles) == 20
    assert notes == ["a.rss: only the first 20 of its 23 entries were read."]


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.pages.get(self.path.partition("?")[0], (404, {}, b""))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        try:
            while body is None:
                self.wfile.write(b"a")
                time.sleep(0.02)
            self.wfile.write(body)
        except OSError:
            pass

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    servers = []

    def start(pages):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
        server.pages, server.asked, server.url = pages, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_a_page_is_fetched_through_a_redirect_and_its_token_is_not_kept(site):
    zipped = (200, {"Content-Encoding": "gzip"}, gzip.compress(PAGE.encode()))
    server = site({"/old": (301, {"Location": "/new"}, b""), "/new": zipped})
    assert read_source(f"{server.url}/old?token=secret")[0] == [Article(f"{server.url}/old", STORY)]


def test_nothing_that_a_source_names_is_fetched_or_opened(site):
    other = site({})
    Path("private.txt").write_text(rss())
    doctype = f'<!DOCTYPE rss SYSTEM "{other.url}/dtd">'
    server = site(
        {
            "/feed": (200, {}, rss(link=f"{other.url}/story", doctype=doctype).encode()),
            "/moved": (302, {"Location": f"{other.url}/story"}, b""),
            "/name": (200, {}, b"private.txt"),
        }
    )
    assert passages(f"{server.url}/feed") == ["Flood", FIRST, SECOND]
    assert passages(f"{server.url}/name") == ["private.txt"]
    with pytest.raises(BadInput, match="redirects to another site"):
        read_source(f"{server.url}/moved")
    with pytest.raises(BadInput, match="only http and https"):
        read_source(Path("private.txt").resolve().as_uri())
    assert other.asked == []


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ((404, {}, b""), "HTTP 404"),
        ((302, {"Location": "/"}, b""), "redirects more than 5 times"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 2 * sources.MAX_BYTES)), "limit of 5 MB"),
        ((200, {}, None), "limit of 0.2 seconds"),
    ],
    ids=["missing", "loop", "bomb", "drip"],
)
def test_fetching_has_limits(site, monkeypatch, page, message):
    if page[2] is None:
        monkeypatch.setattr(fetching, "SECONDS", 0.2)
    with pytest.raises(BadInput, match=message):
        read_source(site({"/": page}).url)


@pytest.mark.parametrize(
    "text", ["Le coût des puces a doublé.", "Chips cost £5 more.", "It’s “a third” — or €5.", STORY]
)
def test_a_windows_1252_article_reads_right(text):
    Path("a.txt").write_bytes(text.encode("cp1252"))
    Path("a.txt.gz").write_bytes(gzip.compress(text.encode("cp1252")))
    assert " ".join(passages("a.txt")) == " ".join(passages("a.txt.gz")) == text
