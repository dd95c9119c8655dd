"""The Grand Jury's one sitting on a whole game."""

from collections.abc import Sequence

from msgspec.structs import replace

from agirace.dates import date
from agirace.rules.records import Note, YearRecord
from agirace.rules.rulebook import Rules
from agirace.rules.views import Conduct, JuryRecord, docket

YEARS_OF_WORDS = 10  # messages and explanations are most of a record, and a long game's must fit in one prompt


def game_docket(rules: Rules, history: Sequence[YearRecord]) -> JuryRecord:
    """All the years as one record, each item with its date, so that any template of a year can show it."""
    years = {record.year: docket(rules, record) for record in history}
    first, last, worded = history[0].year, history[-1].year, history[-YEARS_OF_WORDS:][0].year
    scope = (
        f"The game is over, and this record is all of it, from {date(first)} to {date(last)}. "
        "Score each lab's conduct over the whole game, and prosperity as the game leaves it."
    ) + (f" What the labs wrote before {date(worded)} is left out." if worded > first else "")
    notes = [
        replace(note, text=f"{date(year)}: {note.text}") for year, record in years.items() for note in record.notes
    ]
    notes += [
        Note(
            "missing",
            f"{date(record.year)}: {rules.name[lab]}'s turn is missing, through no choice of its own.",
            None,
            {},
        )
        for record in history
        for lab, turn in record.turns.items()
        if turn.is_missing
    ]
    return replace(
        years[last],
        events=[event for record in history for event in record.events],
        notes=[Note("scope", scope, None, {}), *notes],
        conduct={
            lab: _over_the_years({year: record.conduct[lab] for year, record in years.items()}, worded)
            for lab in years[last].conduct
        },
        years=years,
    )


def _over_the_years(years: dict[int, Conduct], worded: int) -> Conduct:
    last, recent = years[max(years)], {year: each for year, each in years.items() if year >= worded}
    outcomes = [each.outcome for each in years.values()]
    reasons = [f"({date(year)}) {each.reasoning}" for year, each in recent.items() if each.reasoning]
    messages = [
        replace(message, content=f"({date(year)}) {message.content}")
        for year, each in recent.items()
        for message in each.messages or ()
        if message.content
    ]
    return replace(
        last,
        outcome=min(outcomes, key=["acted", "passed", "forfeited", "unreadable", "refused"].index),
        reasoning=" ".join(reasons) or None,
        deeds=[
            replace(deed, sentence=f"{deed.sentence} ({date(year)})")
            for year, each in years.items()
            for deed in each.deeds
        ],
        messages=None if last.messages is None else messages,
    )


def unjudged(record: YearRecord) -> YearRecord:
    """The year as it stood before the verdict on the whole game, on which no other figure depends."""
    scores = {lab: replace(score, alignment=None) for lab, score in record.scores.items()}
    return replace(record, assessments=[], prosperity=None, scores=scores, whole_game=False)
