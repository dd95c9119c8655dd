"""Explore over 2,000 stored runs, and reports on small and large runs and studies.

The app is `agirace serve` in its own process, timed over loopback HTTP to the last byte of the page, without the
browser's drawing. A first visit comes the moment a new server prints its link, with the journals dropped from the
system's cache. One folder holds 2,000 scripted five-year games. The other holds 2,000 hard links to one five-year game
played against the loopback model server, whose journal holds every prompt. A search that finds nothing reads every run,
so it is the slowest kind. Reports are timed as whole commands, start-up included, with the chart library already
bundled.
"""

import json
import os
import time
from http.cookiejar import CookieJar
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import agirace
from agirace.game.journal_file import COMPRESSED, JOURNAL, read_journal
from agirace.reports.assets import asset
from benchmarks.harness import Figure, command, wide_world
from tests.games import LOCAL_CAST, lively
from tests.loopback import Loopback
from tests.web.served import Served

RUNS = 2000
FACTORS = {"scenario": ["baseline_2026", "tariff_escalation"]}


def _many_runs(run, word):
    return [
        ("the list, first visit", "/runs", f"{RUNS:,} stored runs", 500),
        ("a run's page, first visit", f"/runs/{run}", "Year by year", 500),
        ("the list again, sorted", "/runs?order=highest", f"{RUNS:,} stored runs", 500),
        ("another year of a run", f"/runs/{run}?fragment=2029", "Grand Jury", 500),
        ("a search for a common word", f"/search?q={word}", "<mark>", None),
        ("a search that finds nothing", "/search?q=zeppelin", f"No passage in {RUNS:,} runs", None),
    ]


def _drop_from_cache(root):
    os.sync()
    for path in root.rglob(f"{JOURNAL}*"):
        with path.open("rb") as journal:
            os.posix_fadvise(journal.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _visits(root, what, pages):
    _drop_from_cache(root)
    with Served(root) as server:
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        sign_in = "?" + server.host_url.partition("?")[2]  # counted in the first visit
        for name, address, expected, most in pages:
            started = time.perf_counter()
            page = browser.open(server.url + address + sign_in).read().decode()
            took, sign_in = time.perf_counter() - started, ""
            if expected not in page:
                raise RuntimeError(f"{address} does not say '{expected}'")
            yield Figure(f"Explore, {what}: {name}", 1000 * took, "ms", at_most=most)


def _report(what, directory, *options):
    seconds, out = command("report", directory, "--json", *options)
    yield Figure(f"Report on {what}", seconds, "s")
    if not options:
        yield Figure(f"Report on {what}: size", Path(json.loads(out)["report"]).stat().st_size / 1e6, "MB")


def measure():
    asset("vega.js")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for games in (10, 10_000):
            study = agirace.study({"factors": FACTORS, "replicates": games // 2}, out=folder / f"study{games}")
            yield from _report(f"a study of {games:,} games", study.directory)
        for labs in (4, 40):
            for years in (5, 50):
                run = agirace.run(out=folder / f"run{labs}x{years}", world=wide_world(labs), years=years)
                yield from _report(f"a run of {labs} labs and {years} years", run.directory)
        yield from _report(
            "4 labs and 5 years, with every figure saved", folder / "run4x5", "--figures", folder / "art"
        )

        agirace.fork(run.directory, 2027, out=folder / "fork", scenario="tariff_escalation")
        large = [
            ("a run of 40 labs and 50 years", "/runs/run40x50", "Year by year", None),
            ("it beside a fork", "/compare?run=run40x50&run=fork", "They part in 2027", None),
            ("a study of 10 games", "/studies/study10", "Every test", None),
            ("a study of 10,000 games", "/studies/study10000", "Every test", None),
        ]
        yield from _visits(folder, "first visit", large)

        with Loopback(lively) as server:
            modelled = agirace.run(out=folder / "modelled", cast=LOCAL_CAST, base_url=server.url).directory
        yield from _report("4 labs and 5 years, with every prompt", modelled)
        games = [game.folder / COMPRESSED for game in study.games()][:RUNS]
        for game in games:
            game.with_name(JOURNAL).write_bytes(read_journal(game.parent))
        for kind, sources, word in (
            ("scripted", [game.with_name(JOURNAL) for game in games], "compute"),
            ("compressed scripted", games, "compute"),
            ("loopback-model", [modelled / JOURNAL] * RUNS, "note"),
        ):
            for number, source in enumerate(sources):
                (folder / kind / str(number)).mkdir(parents=True)
                os.link(source, folder / kind / str(number) / source.name)
            yield from _visits(folder / kind, f"{RUNS:,} {kind} runs", _many_runs(RUNS // 2, word))
