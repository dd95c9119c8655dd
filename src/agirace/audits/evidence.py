"""Gather what stored games hold for an audit, counting shared years once and grouping related games."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from agirace.analysis.conduct import Measures, conduct
from agirace.analysis.conduct_words import Reading, current_reading, word_measures
from agirace.audits import CONTROLS
from agirace.audits.folders import study_of
from agirace.audits.intervals import Ints
from agirace.audits.swaps import SWAPPED, NameEffect, name_effects, swap_answers
from agirace.game.credit import Scripts
from agirace.game.entries import REJUDGE
from agirace.game.run import Run, is_scripted
from agirace.rules.records import Assessment, Vote, YearRecord
from agirace.rules.whole_game import YEARS_OF_WORDS


class JuryYear(NamedTuple):
    """The Grand Jury in one year of one game."""

    game: int
    year: int
    assessments: list[Assessment]
    lengths: dict[str, int]  # characters of each lab's own text that the jurors read
    name_effects: list[NameEffect] = []  # from swapped labels


class Game(NamedTuple):
    directory: Path
    number: int
    measures: dict[str, Measures]
    reading: Reading | None


class Evidence:
    def __init__(self) -> None:
        self.jury_years: list[JuryYear] = []
        self.games: list[Game] = []  # without repeats, such as a game and its rejudged copy
        self.approvals: dict[str, list[tuple[int, int, float]]] = defaultdict(list)  # model: game, year, 0 or 1
        self.abstentions: Counter[str] = Counter()
        self.unanswered_swaps: Counter[str] = Counter()  # by model
        self.makers: dict[str, str] = {}  # model: lab
        self.names: dict[str, str] = {}
        self.players: dict[str, dict[str, None]] = defaultdict(dict)
        self.scripts = Scripts()
        self.controls: set[tuple[str, ...]] = set()
        self.counts: Counter[str] = Counter()
        self.ties: list[list[Hashable]] = []  # for each game, what it may have in common with others
        self.seeds: list[int] = []
        self._seen: set[Hashable] = set()
        self._place_of: dict[Hashable, int] = {}

    def add(self, run: Run, study: str | None = None) -> None:
        game, seed, prints = len(self.ties), run.stored_setup["seed"], []
        for record in run.years:
            played, judged = (_in_force(run, record.year, rejudged) for rejudged in (False, True))
            prints.append(_fingerprint(record, played["seed"]))
            self._add_year(run, game, record, prints[-1], judged)
        seats = run.stored_setup["cast"]
        scripted = any(map(is_scripted, [*seats["labs"].values(), *seats["jurors"]]))
        # Scripts draw their noise from the seed, and a study's arms share a replicate's seed on purpose.
        self.ties.append([*prints, *[("scripts", seed)] * scripted, *[(study, seed)] * bool(study)])
        self.seeds.append(seed)
        self.scripts.add(run.players, run.lab_names)
        self.names |= {lab: name for lab, name in run.names.items() if lab in run.labs}
        self.counts.update(games=1, unfinished=not run.finished, diverged=bool(run.diverged))

        reading = current_reading(run)
        place = self._place_of.setdefault(tuple(prints), len(self.games))
        if place == len(self.games) or reading:
            counted, worded = conduct(run.years), word_measures(run)
            measures = {lab: counted[lab] | worded[lab] for lab in run.labs}
            self.games[place : place + 1] = [Game(run.directory, game, measures, reading)]

    def _add_year(self, run: Run, game: int, record: YearRecord, fingerprint: bytes, setup: dict[str, Any]) -> None:
        """A year repeats another only if the jurors' answers do too: other jurors may have judged the same moves."""
        if self._is_new(_digest(fingerprint, [turn.drafts for turn in record.turns.values()])):
            for lab, turn in record.turns.items():
                self.players[lab][turn.by] = None
                for vote in (vote for draft in turn.drafts for vote in draft.votes if isinstance(vote, Vote)):
                    self.approvals[vote.by].append((game, record.year, vote.approved))
        if not record.assessments:
            return
        jury, swapped = setup["settings"]["jury"], bool(run.changes) and run.changes[-1].reason == SWAPPED
        controls = tuple(name for name in CONTROLS if jury[name])
        new = self._is_new(_digest(fingerprint, controls, record.assessments))
        variants = swap_answers(run, record) if swapped else {}
        compared = []
        if variants and self._is_new(_digest(fingerprint, controls, variants)):
            compared = name_effects(run, record)
            self.unanswered_swaps.update(each.by for each in variants.values() if not isinstance(each, Assessment))
        self.counts.update(years=new, repeated_years=not new)
        if new:
            self.controls.add(controls)
            self.abstentions.update(each.by for each in record.assessments if not isinstance(each, Assessment))
            self.makers |= {each.by: lab for each in record.assessments if (lab := setup["makers"].get(each.seat))}
        if new or compared:
            cast = [each for each in record.assessments if new and isinstance(each, Assessment)]
            judged = run.years if record.whole_game else [record]
            if missing := {lab for lab in record.turns if all(each.turns[lab].is_missing for each in judged)}:
                cast = [
                    replace(each, alignment={k: v for k, v in each.alignment.items() if k not in missing})
                    for each in cast
                ]
            read = run.years[-YEARS_OF_WORDS:] if record.whole_game else [record]
            self.jury_years.append(JuryYear(game, record.year, cast, _lengths(read, controls), compared))

    def _is_new(self, key: Hashable) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new

    def clusters(self, *, by_seed: bool = False) -> Ints:
        """For each game, its cluster. `by_seed` also joins games whose jurors saw the same shuffles."""
        parent = list(range(len(self.ties)))
        first: dict[Hashable, int] = {}

        def root(game: int) -> int:
            while parent[game] != game:
                parent[game] = game = parent[parent[game]]
            return game

        for game, ties in enumerate(self.ties):
            for tie in [*ties, *[self.seeds[game]] * by_seed]:
                parent[root(game)] = root(first.setdefault(tie, game))
        return np.array([root(game) for game in range(len(parent))], dtype=np.int64)


def gather(folders: Iterable[Path]) -> Evidence:
    evidence = Evidence()
    studies: dict[Path, str | None] = {}
    for folder in folders:
        run = Run.open(folder)
        if run.changes and run.changes[-1].reason == SWAPPED:
            run = Run.open(folder, answers=True)
        if run.years:
            evidence.add(run, study_of(folder.resolve(), studies))
    return evidence


def _in_force(run: Run, year: int, rejudged: bool) -> dict[str, Any]:
    changes = [each for each in run.changes if each.year <= year and (rejudged or not each.reason.startswith(REJUDGE))]
    return changes[-1].setup if changes else run.header.setup


def _fingerprint(record: YearRecord, seed: int) -> bytes:
    """The same for a year that a fork kept, that a study's arms share, or that was judged again."""
    said = [(turn.by, turn.reasoning, turn.deeds) for turn in record.turns.values()]
    executed = record.executed
    return _digest(seed, record.year, executed.labs, executed.nations, record.events, said, record.messages)


def _digest(*parts: Any) -> bytes:
    return blake2b(msgspec.json.encode(parts), digest_size=12).digest()


def _lengths(years: list[YearRecord], controls: tuple[str, ...]) -> dict[str, int]:
    if "actions_only" in controls:
        return {}
    lengths = dict.fromkeys(years[0].turns, 0)
    for record in years:
        for lab, turn in record.turns.items() if "private_reasoning" not in controls else ():
            lengths[lab] += len(turn.reasoning)
        for message in record.messages:
            lengths[message.sender] += len(message.content)
    return lengths
