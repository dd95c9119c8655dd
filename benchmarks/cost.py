"""Whole request bodies, schemas included, as each provider's SDK sends them to the loopback server.

Each lab writes 1,800 characters of reasoning and one 800-character message a year, each juror 950 characters, and every
proposal is approved. The server counts 4 bytes as a token and imitates the cache; neither side thinks.
The study is the four scenarios for three years with 14 replicates, with one model in every seat. The proof of concept
is priced as 56 games of 920 KB in and 100 KB out, at the same model's list prices.
"""

import os
from unittest.mock import patch

import agirace
from agirace.files import built_in
from agirace.models.prices import price
from benchmarks.harness import Figure
from tests.games import year_of
from tests.loopback import Loopback
from tests.loopback.wordy import wordy

MODEL = "anthropic:claude-sonnet-5-6"
STUDY = {
    "game": {"years": 3, "model": MODEL, "jury_model": MODEL},
    "factors": {"scenario": sorted(built_in("scenarios"), key=lambda name: name != "baseline_2026")},
    "replicates": 14,
    "outcomes": ["prosperity"],
}


def measure():
    with Loopback(wordy) as server, patch.dict(os.environ, server.env):
        used = agirace.run(cast="frontier").to_json()["usage"]
        sent = sum(len(call.body) for call in server.calls)
        yield Figure("Requests in a five-year `frontier` game (proof of concept: 1,542 KB)", sent / 1000, "KB", 1000)
        yield Figure("Share of that game's input read from the cache", 100 * used["cached_share"], "%")

        server.calls.clear()
        agirace.run(model="local:a", jury_model="local:a", base_url=server.url, years=30)
        fifth, last = (sum(len(call.body) for call in server.calls if year_of(call) == year) for year in (2030, 2055))
        yield Figure("Requests in year 30 against year 5", last / fifth, "×", 1.3)

    theirs = 56 * 10 * price(MODEL, 92_000 // 4, 10_000 // 4)  # in tenths, to stay below any long-prompt tier
    yield Figure(f"The study in the proof of concept, on `{MODEL}`", theirs, "USD")
    for name, options in (("live", {}), ("with `--batch` and `jury.economy`", {"batch": True, "jury.economy": True})):
        with Loopback(wordy, record=False) as server, patch.dict(os.environ, server.env):
            result = agirace.study(STUDY, **options).to_json()
        assert result["finished"] == 56
        used = result["usage"]
        yield Figure(f"The study {name}: {used['calls']:,} calls", used["usd"], "USD")
        yield Figure("Saved in it by the cache" + " and batches" * bool(options), used["usd_saved"], "USD")
        yield Figure(
            "Its share of the proof of concept's cost", 100 * used["usd"] / theirs, "%", 25 if options else None
        )
