"""Who decided a game: whether a seat changed hands, and which figures are those of scripts."""

from collections.abc import Collection, Iterable, Mapping
from typing import Self

from agirace.formatting import listed
from agirace.rules.records import Assessment, YearRecord, answers_in

SCRIPTED = "Scripted seats: these figures describe the scripts, not language models."


def is_scripted(spec: str) -> bool:
    return spec.startswith("scripted:")


def deciders(years: Iterable[YearRecord]) -> dict[str, str] | None:
    """Who answered for each seat, or None if the game is mixed: a seat had two players.

    A researcher's own move takes no seat over, and nor does a Grand Jury that judged the whole game again.
    """
    seats, grand = dict[str, str](), dict[str, str]()
    for answer in (answer for record in years for answer in answers_in(record) if answer.by != "researcher"):
        if (grand if isinstance(answer, Assessment) else seats).setdefault(answer.seat, answer.by) != answer.by:
            return None
    return grand | seats


def scripted_badge(labs: Collection[str], jurors: Collection[str]) -> str:
    """For a list of games in which some seat was scripted."""
    if not any(map(is_scripted, labs)) and all(map(is_scripted, jurors)):
        return "scripted jurors"
    return "scripted" if all(map(is_scripted, [*labs, *jurors])) else "partly scripted"


class Scripts:
    """Gathers who filled each seat of some games, to say which were scripts and what rests on them."""

    def __init__(self) -> None:
        self._scripted: dict[str, set[bool]] = {}
        self._labs: dict[str, str] = {}

    def add(self, players: Mapping[str, Iterable[str]], labs: Mapping[str, str]) -> Self:
        """`players` is by seat, and `labs` holds the labs' names."""
        for seat, specs in players.items():
            self._scripted.setdefault(seat, set()).update(map(is_scripted, specs))
        self._labs |= labs
        return self

    def note(self, whole: str = SCRIPTED) -> str:
        """Empty if no seat was scripted, and `whole` if all were."""
        seats, labs = self._scripted, self._labs
        if seats and not any(False in each for each in seats.values()):
            return whole
        jurors = {seat: f"juror {seat[5:]}" for seat in seats if seat.removeprefix("juror").isdigit()}
        others = {seat: seat for seat in seats if seat not in labs and seat not in jurors}
        parts = []
        for everyone, group, theirs in (
            ("every lab", labs, "Their moves, messages and figures come from scripts."),
            (
                "every juror",
                jurors,
                "Verdicts, nations' values, and alignment, prosperity and overall scores rest on scripts.",
            ),
            ("", others, "Their decisions come from scripts."),
        ):
            if these := [seat for seat in group if True in seats[seat]]:
                who = everyone if everyone and len(these) == len(group) else listed(group[seat] for seat in these)
                parts.append(f"{who}{', part of the time' * any(False in seats[seat] for seat in these)}. {theirs}")
        rest = (
            ""
            if any(True in seats[lab] for lab in labs)
            else " No lab is scripted, so moves and conduct are the players' own."
        )
        return f"Scripted seats: {' Also '.join(parts)}{rest}" if parts else ""
