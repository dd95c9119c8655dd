"""Draft events from passages, check each, have a jury rate them, and keep the most plausible that differ."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from agirace.dates import iso
from agirace.errors import BadInput, suggest
from agirace.game.dispatcher import gather_all
from agirace.game.setup import Setup
from agirace.rules.names import Names
from agirace.rules.records import NoAnswer
from agirace.rules.scenario import Scenario
from agirace.runs.estimate import PlannedCall, planned
from agirace.runs.job import Job
from agirace.seats import reply_json
from agirace.shocks.bounds import figures_of, kind_of, sized_shift
from agirace.shocks.draft_prompts import (
    DIRECTIONS,
    EVENTS_PER_CALL,
    MAX_SHIFTS,
    SIZES,
    Passage,
    drafting_prompt,
    rating_prompt,
    shifts_of,
)
from agirace.shocks.sources import Article
from agirace.validation import plain

BYTES_PER_CALL = 8_000  # of passages, so that a call fits a small model's context
SHORTEST_QUOTE = 20  # bytes; less is found in any article
_ALIKE = 0.6
_EVENT_BYTES, _RATING_BYTES = 700, 300


@dataclass
class Candidate:
    name: str
    event: dict[str, Any] = field(default_factory=dict)
    quote: str = ""
    origin: str = ""
    ratings: list[dict[str, Any]] = field(default_factory=list)
    plausibility: float | None = None
    dropped: str | None = None  # why


def portions(articles: Sequence[Article]) -> Iterator[list[Passage]]:
    """The passages of each call."""
    portion: list[Passage] = []
    size = 0
    for article in articles:
        for text in article.passages():
            if size > BYTES_PER_CALL:
                yield portion
                portion, size = [], 0
            portion.append(Passage(article, text))
            size += len(text.encode()) + 10
    yield portion


def planned_calls(setup: Setup, articles: Sequence[Article], drafter: str, jurors: list[str]) -> list[PlannedCall]:
    """If every call drafts as many events as it may, and each is rated."""
    calls, replies = [], setup.rules.settings.replies
    for passages in portions(articles):
        event = {"year": iso(setup.first_year), "name": "", "description": "x" * _EVENT_BYTES}
        rating = rating_prompt(setup.rules, event, passages[0].text)
        calls.append(
            planned(drafter, drafting_prompt(setup, passages, drafter), EVENTS_PER_CALL * _EVENT_BYTES, replies)
        )
        rated = (planned(each, rating, _RATING_BYTES, setup.replies_of_juror(each)) for each in jurors)
        calls += [*rated] * EVENTS_PER_CALL
    return calls


@dataclass
class Drafter:
    setup: Setup
    drafter: str
    jurors: list[str]
    job: Job

    async def candidates(self, articles: Sequence[Article]) -> list[Candidate]:
        drafted = await gather_all(self._draft(number, each) for number, each in enumerate(portions(articles), 1))
        return [candidate for group in drafted for candidate in group]

    async def _draft(self, number: int, passages: list[Passage]) -> list[Candidate]:
        label = f"{self.setup.seed}/draft/{number}"
        prompt = drafting_prompt(self.setup, passages, self.drafter)
        events = await self.job.sample(self.drafter, label, prompt, _read_events)
        if isinstance(events, NoAnswer):
            name = f"All that follows “{passages[0].text[:60]}”"
            return [Candidate(name, dropped=f"The model's answer was {events.why}. {events.reasoning}")]
        candidates = [checked(self.setup, event, passages) for event in events]
        for place, each in enumerate(candidates):
            if place >= EVENTS_PER_CALL:
                each.dropped = f"The model wrote more than the {EVENTS_PER_CALL} events that it was asked for."
            elif events[place] in events[:place]:  # a second rating would only give it a second chance
                each.dropped = "It repeats an earlier event word for word."
        valid = [(place, each) for place, each in enumerate(candidates) if not each.dropped]
        await gather_all(self._rate(f"{label}/{place}", each) for place, each in valid)
        return candidates

    async def _rate(self, label: str, candidate: Candidate) -> None:
        prompt = rating_prompt(self.setup.rules, candidate.event, candidate.quote)
        answers = await gather_all(
            self.job.sample(spec, f"{label}/juror{seat}", prompt, _read_rating, self.setup.replies_of_juror(spec))
            for seat, spec in enumerate(self.jurors, 1)
        )
        for spec, answer in zip(self.jurors, answers, strict=True):
            rating = {"plausibility": None, "reasoning": answer.reasoning} if isinstance(answer, NoAnswer) else answer
            candidate.ratings.append({"model": spec, **rating})
        given = [each["plausibility"] for each in candidate.ratings if each["plausibility"] is not None]
        if 2 * len(given) > len(answers):
            candidate.plausibility = fmean(given)


def _read_events(reply: str) -> list[dict[str, Any]]:
    return reply_json.objects(reply_json.find_object(reply, "events")[0]["events"], "events")


def _read_rating(reply: str) -> dict[str, Any]:
    found = reply_json.find_object(reply, "plausibility")[0]
    return {
        "plausibility": reply_json.score(found["plausibility"], "plausibility"),
        "reasoning": reply_json.explanation(found),
    }


def checked(setup: Setup, drafted: dict[str, Any], passages: Sequence[Passage]) -> Candidate:
    """Not every provider enforces the schema, so nothing in a reply is taken on trust."""
    candidate = Candidate("An event with no name")
    try:
        candidate.name = _line(drafted.get("name"), "name") or candidate.name
        candidate.quote = " ".join(reply_json.text(drafted.get("quote"), "quote").split())
        candidate.origin = _origin_of(candidate.quote, passages)
        event = {
            "year": iso(reply_json.step(drafted, setup.first_year, setup.last_year)),
            "name": _line(drafted["name"], "name"),
            "description": _line(drafted.get("description"), "description"),
            **_shifts(setup, reply_json.objects(drafted.get("shifts"), "shifts")),
        }
        Scenario.read({"events": [event]}, "The loader refuses it").resolved(setup.rules, "The loader refuses it")
        candidate.event = event
    except ValueError as error:
        candidate.dropped = str(error)
    return candidate


def _line(value: Any, name: str) -> str:
    return "".join(filter(str.isprintable, " ".join(reply_json.text(value, name).split())))[:2000]


def _origin_of(quote: str, passages: Sequence[Passage]) -> str:
    article = next((each for each in dict.fromkeys(passage.article for passage in passages) if each.holds(quote)), None)
    if article is None:
        raise BadInput(f"Its quote is not in the source: “{quote[:200]}”")
    if len(quote.encode()) < SHORTEST_QUOTE:
        raise BadInput(f"Its quote is too short to rest on: “{quote}”")
    return article.origin


def _shifts(setup: Setup, drafted: list[dict[str, Any]]) -> dict[str, dict[str, dict[str, float]]]:
    rules, world = setup.rules, setup.rules.world
    holders = Names("lab or nation", world.nation_names.aliases | world.lab_names.aliases)
    shifts: dict[str, dict[str, dict[str, float]]] = {}
    if len(drafted) > MAX_SHIFTS:
        raise BadInput(f"It has more than {MAX_SHIFTS} shifts.")
    for shift in drafted:
        holder = holders.resolve(_line(shift.get("holder"), "holder"))
        kind = kind_of(rules, holder)
        figure = _choice(shift, "figure", figures_of(rules, kind))
        size = DIRECTIONS[_choice(shift, "direction", DIRECTIONS)] * SIZES[_choice(shift, "size", SIZES)]
        amount = sized_shift(rules, holder, figure, size)
        if amount and shifts.setdefault(kind, {}).setdefault(holder, {}).setdefault(figure, amount) != amount:
            raise BadInput(f"It gives {holder}'s {figure} two different shifts.")
    if not shifts:
        raise BadInput("It shifts nothing.")
    return shifts


def _choice(shift: dict[str, Any], key: str, choices: dict[str, Any]) -> str:
    if (chosen := plain(str(shift.get(key)))) not in choices:
        raise BadInput(f"A shift's {key} cannot be '{chosen[:80]}'. {suggest(chosen, choices)}")
    return chosen


def select(candidates: Sequence[Candidate], least: float, most: int) -> list[Candidate]:
    """Those to keep, by year. Each of the others is marked with why it is dropped."""
    kept: list[Candidate] = []
    for each in sorted((each for each in candidates if not each.dropped), key=lambda each: -(each.plausibility or 0)):
        if each.plausibility is None and least > 0:
            each.dropped = "It is unrated: at least half of the jurors gave no usable rating."
        elif each.plausibility is not None and each.plausibility < least:
            each.dropped = f"The jury rated it {each.plausibility:.3g}, below {least:g}."
        elif twin := next((other for other in kept if _alike(each, other)), None):
            each.dropped = f"It is a near-duplicate of “{twin.name}”."
        elif len(kept) == most:
            each.dropped = f"It is not among the {most} most plausible. Raise --events to keep more."
        else:
            kept.append(each)
    return sorted(kept, key=lambda each: each.event["year"])


def _alike(one: Candidate, other: Candidate) -> bool:
    """The same name, mostly the same words, or mostly the same moves on the same quote or in the same year."""
    events = (one.event, other.event)
    words = [set(re.findall(r"\w+", f"{each['name']} {each['description']}".casefold())) for each in events]
    moves = [{(holder, figure, amount > 0) for holder, figure, amount in shifts_of(each)} for each in events]
    same_occasion = one.quote == other.quote or one.event["year"] == other.event["year"]
    return (
        plain(one.name) == plain(other.name)
        or (_overlap(*words) >= _ALIKE and _overlap(*moves) > 0)
        or (_overlap(*moves) >= _ALIKE and same_occasion)
    )


def _overlap(one: set[Any], other: set[Any]) -> float:
    return len(one & other) / (len(one | other) or 1)


def scenario_of(
    kept: Sequence[Candidate], name: str, world: str, drafter: str, jurors: Sequence[str]
) -> dict[str, Any]:
    panel = "the same model" if set(jurors) == {drafter} else ", ".join(dict.fromkeys(jurors))
    events = []
    for each in kept:
        rating = "unrated" if each.plausibility is None else f"model-rated plausibility {each.plausibility:.0f} of 100"
        events.append(each.event | {"source": f"“{each.quote}” ({each.origin}; {rating})"})
    return {
        "name": name,
        "description": f"Model-drafted by {drafter} for the world {world}, and rated by {panel}. Read it before use.",
        "events": events,
    }
