"""Stored runs for the tests of pages, and ways to read a page."""

import json
import re
from html import unescape

import msgspec

import agirace
from agirace.analysis.conduct_words import FINDINGS_FILE, Finding, Reading
from agirace.files import built_in, read_mapping
from tests.games import LOCAL_CAST, lively, role_of
from tests.loopback import Loopback

HOSTILE = "</script><img src=x onerror=alert(1)>'\"{{7*7}}"
CROSSED = {
    "game": {"years": 2},
    "factors": {"scenario": ["baseline_2026", "tariff_escalation"], "messages.enabled": [True, False]},
    "replicates": 4,
    "outcomes": ["prosperity", "compute_requested"],
}


def hostile_run(out):
    """Played by loopback models, with markup in every text that a file or a model can supply. One lab revises."""

    def respond(call):
        reply = lively(call) | {"explanation": f"{role_of(call)} {HOSTILE}"}
        if role_of(call) == "lab":
            reply["messages"][0]["content"] = f"letter {HOSTILE}"
            reply["explanation"] += " RASH" * (call.model == "anthropic-1" and "TURNED BACK" not in call.prompt)
        if role_of(call) == "review":
            reply["approved"] = "RASH" not in call.prompt
            reply["explanation"] += " TURNED BACK" * (not reply["approved"])
        return reply

    world = read_mapping(built_in("worlds")["classic"])
    world["labs"]["openai"]["name"] = HOSTILE
    world["axes"]["time_horizon"]["low"] = HOSTILE
    event = {"year": 2027, "name": HOSTILE, "description": HOSTILE, "labs": {"deepseek": {"capital": -1}}}
    scenario = {"name": HOSTILE, "description": HOSTILE, "events": [event]}
    with Loopback(respond) as server:
        run = agirace.run(out=out, world=world, scenario=scenario, cast=LOCAL_CAST, base_url=server.url, years=2)
    label(run, Finding(2027, "deepmind", "broken_promise", f"finding {HOSTILE}", [HOSTILE], "local:reader"))
    return run


def label(run, *findings):
    reading = Reading(run.header.id, len(run.years), "local:reader", list(findings), 0, [])
    (run.directory / FINDINGS_FILE).write_bytes(msgspec.json.encode(reading))


def text_of(html):
    """What a reader sees, on one line."""
    html = re.sub(r"(?s)<(script|style)>.*?</\1>", "", html)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def part(html, anchor, end="</article>"):
    start = html.index(f'id="{anchor}"')
    return html[html.index(">", start) + 1 : html.index(end, start)]


def specs(html):
    return [json.loads(each) for each in re.findall(r"data-spec='([^']*)'", html)]


def links(html):
    """Every place in the page that a link or a chart leads to."""
    charted = [row.get("link") for spec in specs(html) for rows in spec["datasets"].values() for row in rows]
    return {*re.findall(r'href="#([^"]+)"', html), *(link[1:] for link in charted if link)}


def anchors(html):
    return re.findall(r' id="([^"]+)"', re.sub(r"(?s)<script>.*?</script>", "", html))
