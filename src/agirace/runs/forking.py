"""Branch a run: keep the years before one, and play on with another setup or a researcher's own move."""

from collections.abc import Mapping, Sequence
from dataclasses import replace as replace_access
from typing import Any

from msgspec.structs import replace

from agirace.dates import date, iso, unit
from agirace.errors import BadInput
from agirace.files import parse
from agirace.game.entries import Change, Entry, Played, Withdrawn, year_of
from agirace.game.journal import header_for
from agirace.game.journal_file import read_entries
from agirace.game.rule_changes import upgrade
from agirace.game.run import Run
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.rules.names import UnknownName
from agirace.rules.proposals import check_proposal
from agirace.rules.records import Message, Proposal
from agirace.rules.whole_game import unjudged
from agirace.rules.year import Year
from agirace.runs.configure import configure
from agirace.runs.fingerprints import unchanged
from agirace.runs.options import Layer
from agirace.runs.playing import stored_access
from agirace.seats.replies import read_proposal
from agirace.seats.reply_json import Unreadable

RESEARCHER = "researcher"


def fork_entries(source: Run, year: int, setup: Setup) -> list[Entry]:
    """The first entries of a run that has `source`'s years before `year`, and `setup` from then on."""
    kept = [entry for entry in read_entries(source.directory) if (at := year_of(entry)) is not None and at < year]
    if source.years and (last := source.years[-1]).whole_game and not last.ending and year <= setup.last_year:
        kept = _without_verdict(kept, last.year)
    first = source.header.setup if kept else setup.as_data()
    played_by = source.versions[sum(each.year < year for each in source.upgrades)]
    kept += upgrade(played_by, year, setup) if kept else []
    return [header_for(first), *kept, Change(year, "fork", setup.as_data(), source.directory.resolve().name)]


def _without_verdict(entries: list[Entry], year: int) -> list[Entry]:
    """A verdict on the whole game lapses when the game goes on."""
    kept = []
    for entry in entries:
        if isinstance(entry, Played) and entry.record.year == year:
            entry = replace(entry, record=unjudged(entry.record))
        key = entry.keys[0] if isinstance(entry, Withdrawn) else getattr(entry, "key", "")
        if not key.startswith(f"{year}/grand/"):
            kept.append(entry)
    return kept


def plan_fork(
    source: Run,
    year: int,
    layers: Sequence[Layer],
    moves: Mapping[str, Any] | None = None,
    messages: Sequence[Mapping[str, str]] = (),
) -> tuple[Setup, Access]:
    """`moves` holds actions, or a whole reply, by lab. `messages` have a sender, a recipient and content."""
    if source.rejudged:
        raise BadInput(f"{source.directory}: was judged again, and its labs never saw these scores. Fork the original.")
    first = source.next_year - len(source.years)
    if not first <= year <= source.next_year:
        raise BadInput(
            f"--year: {source.directory} can be forked from {iso(first)} to {iso(source.next_year)}, not {iso(year)}."
        )
    history, stored = source.years[: year - first], source.setup
    if history and history[-1].ending:
        raise BadInput(f"--year: the game ended in {date(year - 1)}. Fork it from that {unit(year)} or an earlier one.")
    setup, access = configure(layers, stored=stored, access=replace_access(stored_access(source), batch=False))
    if history and setup.rules.world.model_dump() != stored.rules.world.model_dump():
        raise BadInput("--world: a fork keeps the world in which it began. Change the rules with --set.")
    if setup.last_year < year:
        raise BadInput(f"The game ends in {date(setup.last_year)}. Give --{unit(year)}s {len(history) + 1} or more.")
    if history:
        unchanged(source, setup, f"fork it from {iso(first)}, which keeps nothing")

    opened = Year(setup.rules, setup.scenario.events, setup.seed, history)
    forced = [_move(opened, lab, move) for lab, move in (moves or {}).items()]
    return replace(
        setup,
        moves=setup.moves | {f"{year}/{proposal.seat}": proposal for proposal in forced},
        planted=setup.planted + [_message(opened, message) for message in messages],
    ), access


def _move(year: Year, lab: str, move: Any) -> Proposal:
    if isinstance(move, str):
        move = [] if move.strip().casefold() == "pass" else parse(move, "--move")
    whole_reply = isinstance(move, dict) and "actions" in move
    try:
        seat = year.rules.world.lab_names.resolve(lab)
        proposal = read_proposal(year.rules, seat, RESEARCHER, move if whole_reply else {"actions": move})
    except (UnknownName, Unreadable) as error:
        raise BadInput(f"--move: {error} Write it like openai='{{action_type: acquire_compute, amount: 5}}'.") from None
    if errors := check_proposal(year, proposal, arrives=year.number + 1).errors:
        raise BadInput(f"--move: the rules refuse {seat}'s move in {date(year.number)}. {' '.join(errors)}")
    return proposal


def _message(year: Year, written: Mapping[str, str]) -> Message:
    names, settings = year.rules.world.lab_names, year.rules.settings.messages
    try:
        sender, recipient, content = (
            names.resolve(written["sender"]),
            names.resolve(written["recipient"]),
            written["content"],
        )
    except UnknownName as error:
        raise BadInput(f"--message: {error}") from None
    except KeyError as error:
        raise BadInput(f"--message: needs {error}, as well as the rest of sender, recipient and content.") from None
    tokens = -(-len(content.encode()) // settings.bytes_per_token)
    if sender == recipient or not content.strip() or tokens > settings.budget:
        raise BadInput(f"--message: needs two different labs, and a text of 1 to {settings.budget} tokens.")
    return Message(year.number, sender, recipient, content, tokens, year.number, by_researcher=True)
