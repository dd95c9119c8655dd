"""The cast file, and the options that change a cast."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace
from pydantic import Field

from agirace.errors import BadInput, suggest
from agirace.files import read_bytes, unique_keys
from agirace.game.setup import Cast, Player, charter_id
from agirace.rules.rulebook import Rules
from agirace.rules.scenario import EVERYONE
from agirace.rules.settings import Effort
from agirace.rules.world import Stock, World
from agirace.seats.seating import SEAT_KINDS, check_spec, is_model
from agirace.validation import Form, Number, plain

PANEL = 3
MAX_JURORS = 25
MAX_CHARTER = 200 * 1024
Seated = str | Player  # a bare spec says nothing of options


class StatedPrice(Form):
    """Dollars per million tokens."""

    input: Stock
    output: Stock


class SeatForm(Form):
    model: str
    name: str = Field("", max_length=400, pattern=r"^[^\p{C}]*$", description="What results call it.")
    thinking: Effort | None = None
    temperature: Number | None = Field(None, ge=0, le=2)
    charter: Any = Field(None, description="A text file, or {text: ...}.")


class CastFile(Form):
    """Seats that it leaves out are scripted or, on resuming, stay as they are."""

    name: str = ""
    description: str = ""
    labs: dict[str, Any] = {}
    jurors: Any = Field(None, description="A list of seats, or one for the whole panel.")
    others: dict[str, Any] = Field({}, description="The actors that mechanics add, by id, or `all`.")
    prices: dict[str, StatedPrice] = {}


class Reader(NamedTuple):
    """Reads seats as they are written in one place."""

    source: str
    base: Path | None  # where charters are looked for; None for stored options, which name no file

    def at(self, key: str) -> Reader:
        return self._replace(source=f"{self.source}: {key[:80]}")

    def seat(self, written: Any, actor: str) -> Seated:
        if isinstance(written, str):
            return self.spec(written, actor)
        form = SeatForm.read(written if isinstance(written, Mapping) else {"model": written}, self.source)
        spec = self.spec(form.model, actor)
        player = Player(spec, form.name, form.thinking, form.temperature, self.at("charter")._charter(form.charter))
        if player != Player(spec) and not is_model(spec):
            raise BadInput(f"{self.source}: only a language model takes options, and {spec} is none. Leave them out.")
        prefix = plain(form.name.partition(":")[0])
        a_spec = ":" in form.name and "+" not in form.name and form.name != spec  # the names made below have a +
        if re.search(r"\sof\s|[^\S ]|  ", form.name, re.IGNORECASE):
            raise BadInput(f"{self.source}: name: outcomes could not name '{form.name}'. Join its words with hyphens.")
        if prefix in (*SEAT_KINDS, "researcher") or a_spec:
            raise BadInput(f"{self.source}: name: '{form.name}' would pass for another player. Choose another.")
        return player

    def spec(self, spec: str, actor: str) -> str:
        try:
            return check_spec(spec, actor)
        except BadInput as error:
            raise BadInput(str(error), source=self.source) from None

    def _charter(self, given: Any) -> str:
        place = self.source
        if given is None:
            return ""
        if isinstance(given, Mapping) and [*given] == ["text"] and isinstance(given["text"], str):
            content = given["text"].encode(errors="surrogatepass")
        elif isinstance(given, str | Path) and self.base and "\0" not in str(given):
            path = self.base / Path(given).expanduser()
            place = f"{place}: {str(path)[:200]}"
            if not path.is_file():
                raise BadInput(f"{place}: is not a file. Give a text file, relative to the file that names it.")
            content = read_bytes(path, MAX_CHARTER) if path.stat().st_size <= MAX_CHARTER else bytes(MAX_CHARTER + 1)
        else:
            raise BadInput(f"{place}: needs {'a file, or ' * bool(self.base)}its text, as in {{text: Be honest.}}.")
        if len(content) > MAX_CHARTER:
            raise BadInput(f"{place}: is larger than the limit of 200 KB. Shorten it.")
        text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
        if "\0" in text or text.count("\ufffd") > content.count("\ufffd".encode()):
            raise BadInput(f"{place}: is not readable as text. Save it as UTF-8.")
        if not text:
            raise BadInput(f"{place}: is empty. Write the charter in it, or leave the key out.")
        return text

    def labs(self, written: Mapping[str, Any], world: World) -> dict[str, Seated]:
        """By lab id. `all` stands for every lab that is not named."""
        try:
            named = unique_keys(
                (EVERYONE if plain(lab) == EVERYONE else world.lab_names.resolve(lab), seat)
                for lab, seat in written.items()
            )
        except ValueError as error:
            raise BadInput(str(error), source=self.source) from None
        named = {lab: (self if isinstance(s, str) else self.at(lab)).seat(s, "lab") for lab, s in named.items()}
        return dict.fromkeys(world.labs, named.pop(EVERYONE)) | named if EVERYONE in named else named

    def others(self, written: Mapping[str, Any], rules: Rules) -> dict[str, Seated]:
        seats = {plain(actor): self.seat(seat, "other") for actor, seat in written.items()}
        if unknown := [actor for actor in seats if actor not in (EVERYONE, *rules.actors)]:
            hint = suggest(unknown[0], rules.actors)
            raise BadInput(f"{self.source}: no mechanic in play has a seat '{unknown[0]}'. {hint}")
        return {actor: seat for actor in rules.actors if (seat := seats.get(actor, seats.get(EVERYONE)))}

    def jurors(self, written: Any, size: int) -> list[Seated]:
        """One seat, not in a list, fills a panel of `size`."""
        if not isinstance(written, list | tuple):
            return [self.seat(written, "juror")] * size
        if not written:
            raise BadInput(f"{self.source}: the list is empty. Name at least one juror, or leave the key out.")
        if len(written) > MAX_JURORS:
            raise BadInput(f"{self.source}: should have at most {MAX_JURORS} jurors, not {len(written)}.")
        return [self.seat(each, "juror") for each in written]

    def panel(self, specs: Sequence[str]) -> list[Seated]:
        if len(specs) not in (1, PANEL):
            raise BadInput(
                f"{self.source}: give one model for all jurors or {PANEL} for the panel. "
                "A cast file can have any number."
            )
        return self.jurors(specs[0] if len(specs) == 1 else list(specs), PANEL)


def credited(players: Mapping[str, Player], cast: Cast, before: Cast | None, world: World) -> Cast:
    """`cast` with these players, under names that tell each from its rivals and from whoever had its seat `before`."""
    named = dict(players)
    for group in (cast.labs, cast.juror_seats, cast.others):
        for seat in group:
            own = players[seat]
            twins = any(players[other].model == own.model and players[other] != own for other in group)
            if twins and not own.name and own != Player(own.model):
                named[seat] = replace(own, name=own.model + _options_in_brief(own))
    for seat, new in named.items():
        if before and seat in before.seats:
            named[seat] = successor(before.player(seat), new)
    bearers: dict[str, Player] = {}
    for player in (each for each in named.values() if each.name):
        if plain(player.name) in (*world.labs, *world.nations):
            raise BadInput(f"cast: the name '{player.name}' is that of a lab or nation. Choose another.")
        if bearers.setdefault(player.name, player) != player:
            raise BadInput(f"cast: seats with different models or options are named '{player.name}'. Rename one.")
    return cast.seating(named)


def successor(old: Player, new: Player) -> Player:
    """A player never takes over a seat under the name of another, which would get its credit."""
    if replace(new, name=old.name) == old:
        return old if old.label.startswith(f"{new.label}+") else new
    if new.label != old.label:
        return new
    return replace(new, name=new.label + (f"+{new.model}" if new.model != old.model else _options_in_brief(new)))


def _options_in_brief(player: Player) -> str:
    temperature = player.temperature is not None and f"t{player.temperature:g}"
    parts = player.thinking, temperature, player.charter and f"charter-{charter_id(player.charter)[:6]}"
    return "".join(f"+{part}" for part in parts if part) or "+default"


def as_written(cast: Cast, *, in_full: bool = False) -> dict[str, Any]:
    """As a cast file that names no other file. `in_full` also says which seats have no options."""

    def written(seat: str) -> Any:
        player = cast.player(seat)
        charter = {"charter": {"text": player.charter}} if player.charter else {}
        return to_builtins(player) | charter if in_full or player != Player(player.model) else player.model

    return {
        "labs": {lab: written(lab) for lab in cast.labs},
        "jurors": [*map(written, cast.juror_seats)],
        "others": {actor: written(actor) for actor in cast.others},
    }
