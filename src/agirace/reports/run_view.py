"""A run arranged for reading. It uses only what the journal stored, so old runs open under any rules."""

from functools import cached_property
from typing import Any

from agirace.analysis.conduct import Measures, conduct
from agirace.analysis.conduct_words import WORD_MEASURES, Reading, current_reading, word_measures
from agirace.analysis.measures import meanings
from agirace.dates import date, first_step, is_month, unit
from agirace.formatting import dotted, listed, plain, unplaced, words
from agirace.game import results
from agirace.game.entries import Call, Change, year_of
from agirace.game.questions import split_key
from agirace.game.run import Run, is_scripted
from agirace.rules.changes import Movement, account
from agirace.rules.mechanic import known_measures, known_mechanics
from agirace.rules.records import Draft, Message, Note, YearRecord
from agirace.rules.state import Lab, Nation
from agirace.rules.world import CORE_FIGURES

_DOING = {
    "negotiate": "negotiating, round {}",
    "propose": "proposing",
    "review": "reviewing {}",
    "grand": "on the Grand Jury",
    "macro": "on the MacroJury of {}",
}


class RunView:
    def __init__(self, run: Run, side: str = "") -> None:
        """`side` keeps the anchors of two runs on one page apart."""
        self.run, self.names, self._side = run, run.names, side
        self.setup, self.world = run.stored_setup, run.header.setup["world"]
        self.places = {lab: place for place, lab in enumerate(run.labs)}
        self.monthly = is_month(run.next_year)
        self.records = {record.year: record for record in run.years}
        self.folder = run.directory.resolve().name
        self.players = run.players

    def anchor(self, year: int, *parts: str) -> str:
        return "-".join(filter(None, [f"y{year}", self._side, *parts]))

    @property
    def title(self) -> str:
        return words(unplaced(self.setup["scenario"]["name"]))

    @property
    def status(self) -> str:
        return "finished" if self.run.finished else "paused" if self.run.pause_reason else "unfinished"

    @cached_property
    def scripted_seats(self) -> str:
        """Those that a script filled, in words. Empty if none."""
        seats = [seat for seat, specs in self.players.items() if any(map(is_scripted, specs))]
        return self.seats_in_words(seats)

    @property
    def label(self) -> str:
        """For figures that leave the page."""
        return self.run.scripted_note

    @property
    def what_is_scripted(self) -> str:
        """The label, less its list of seats."""
        return (
            self.label.partition(". ")[2]
            or "What they did, wrote and scored describes the scripts, not language models."
        )

    @property
    def imported(self) -> bool:
        return any(spec.startswith("recorded:") for specs in self.players.values() for spec in specs)

    def seat_name(self, seat: str) -> str:
        if seat in self.players and seat not in self.places:
            return "The panel" if self.players[seat][0].startswith("recorded:mean") else seat.replace("juror", "Juror ")
        return self.names.get(seat, seat)

    def seats_in_words(self, seats: list[str]) -> str:
        jurors = [seat for seat in self.players if seat not in self.places]
        parts = []
        for everyone, group in (("every lab", list(self.places)), ("every juror", jurors)):
            these = [self.seat_name(seat) for seat in group if seat in seats]
            parts += [everyone] if len(these) == len(group) else these
        return listed(parts)

    @property
    def cast(self) -> list[tuple[str, str, list[str]]]:
        """Each player, its seats, and the names under which its provider reported it."""
        seats: dict[str, list[str]] = {}
        for seat, specs in self.players.items():
            for spec in specs:
                seats.setdefault(spec, []).append(seat)
        reported = sorted({(call.model, call.reported_model) for call in self.run.calls if call.reported_model})
        return [
            (
                label + "".join(f" ({spec})" for spec in specs if spec != label),
                self.seats_in_words(filled),
                [name for model, name in reported if model in specs],
            )
            for label, filled in seats.items()
            for specs in [self.run.specs.get(label, [label])]
        ]

    @property
    def dates(self) -> list[str]:
        """The first and the last day of play."""
        days = [at[:10] for at in (self.run.header.created, *(each.at for each in self.run.calls))]
        return sorted({min(days), max(days)})

    @cached_property
    def health(self) -> dict[str, Any]:
        return results.health(self.run)

    @property
    def usage(self) -> dict[str, Any]:
        return results.usage(self.run.own_calls) | results.doubtful(self.run.directory)

    def changes(self) -> list[tuple[Change, list[tuple[str, str, str]]]]:
        """Each change of setup, with what it changed."""
        earlier = [self.run.header.setup, *(change.setup for change in self.run.changes)]
        return [(new, differences(old, new.setup)) for old, new in zip(earlier, self.run.changes, strict=False)]

    def start(self, kind: str, key: str, figure: str) -> float | None:
        """From the world file. None for a figure that a mechanic brings."""
        entity = self.world[kind][key]
        home = self.world["nations"][self.run.years[0].state.labs[key].nation] if kind == "labs" else entity
        given = entity if figure in CORE_FIGURES else entity.get("resources", {}) | home["values"] | entity["values"]
        found: float | None = given.get(figure)
        return found

    @cached_property
    def _calls(self) -> dict[tuple[int, str, str, str], list[Call]]:
        grouped: dict[tuple[int, str, str, str], list[Call]] = {}
        for call in self.run.calls:
            year, decision, seat, subject, attempt = split_key(call.key)
            topic = "" if decision == "negotiate" else f"{subject}/{attempt}"
            grouped.setdefault((year, decision, seat, topic), []).append(call)
        return grouped

    def calls(self, year: int, decision: str, seat: str, subject: str = "", attempt: int = 0) -> list[Call]:
        """The exchanges behind one answer, or behind all of a lab's negotiation in a year."""
        return self._calls.get((year, decision, seat, "" if decision == "negotiate" else f"{subject}/{attempt}"), [])

    @property
    def pending_calls(self) -> list[Call]:
        """Those of the year that is not finished."""
        return [call for call in self.run.calls if year_of(call) == self.run.next_year]

    def describe(self, call: Call) -> str:
        _, decision, seat, subject, attempt = split_key(call.key)
        doing = _DOING.get(decision, f"deciding {decision}").format(self.seat_name(subject))
        return f"{self.seat_name(seat)} {doing}{f', draft {attempt + 1}' if attempt else ''}"

    def letters(self, record: YearRecord, lab: str) -> list[list[Message]]:
        """What a lab sent, with one text to several labs kept together."""
        alike: dict[Any, list[Message]] = {}
        for each in record.messages:
            if each.sender == lab:
                alike.setdefault((each.content, each.arrives, each.cut_bytes, each.by_researcher), []).append(each)
        return list(alike.values())

    def talks(self, record: YearRecord, lab: str) -> list[Draft]:
        return [draft for draft in record.talks if draft.answer.seat == lab]

    def account(self, record: YearRecord, entity: Lab | Nation) -> list[Movement]:
        return account(entity, record.changes, self.names, step=record.year)

    def note_style(self, note: Note) -> str:
        return next((each.note_styles[note.kind] for each in known_mechanics() if note.kind in each.note_styles), "")

    @cached_property
    def reading(self) -> Reading | None:
        return current_reading(self.run)

    def conduct(self) -> list[tuple[str, str, str, Measures]]:
        """Name, meaning, mechanic and each lab's figure, for every measure."""
        counted, worded = conduct(self.run.years), word_measures(self.run)
        owners = {each.name: each.mechanic for each in known_measures()}
        return [
            (name, meaning, owners.get(name, ""), {lab: (counted[lab] | worded[lab])[name] for lab in self.places})
            for name, meaning in (meanings() | WORD_MEASURES).items()
        ]


def differences(first: dict[str, Any], second: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Key and both values, wherever two stored setups differ."""

    def flat(setup: dict[str, Any]) -> dict[str, str]:
        found = {"scenario": unplaced(setup["scenario"]["name"])}
        found |= dotted(
            {f"{unit(first_step(setup['world']))}s": setup["years"], "seed": setup["seed"], "cast": setup["cast"]}
        )
        found |= dotted(setup["settings"])
        for event in setup["scenario"]["events"]:
            told = plain({key: part for key, part in event.items() if part and key not in ("name", "year")})
            found[f"event, {event['year'] or 'any year'}: {event['name']}"] = told[1:-1]
        for key, move in setup["moves"].items():
            found[f"researcher's move, {key}"] = plain(move["actions"] or "pass")
        for number, each in enumerate(setup["planted"], 1):
            letter = "{sender} to {recipient}: {content}".format(**each)
            found[f"planted message {number}"] = f"{date(each['year'])}, {letter}"
        found |= {f"prompt, {name}": text for name, text in setup["prompts"].items()}
        return found | dict(dotted(setup["world"], "world."))

    a, b = flat(first), flat(second)
    return [(key, a.get(key, ""), b.get(key, "")) for key in a | b if a.get(key) != b.get(key)]
