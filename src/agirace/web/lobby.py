"""All of a server's games: start them within limits, load them on demand, and let idle ones go."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from fastapi import HTTPException
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from agirace.game.entries import Entry
from agirace.game.journal import Journal, new_folder
from agirace.game.journal_file import has_journal
from agirace.game.setup import Setup
from agirace.models.calls import Access
from agirace.runs.fingerprints import unchanged
from agirace.runs.playing import check_playable, record_access
from agirace.seats.seating import HUMAN, models_in
from agirace.web.guard import same_secret
from agirace.web.room import Room
from agirace.web.tokens import SCREEN, RoomState, TokenStore, new_token

MAX_SOLO_GAMES = 2000  # in the folder
MAX_STARTS, STARTS_SECONDS = 60, 600  # by one address, which a whole class may share
MAX_LOADED = 150  # solo games in memory
MAX_STREAMS, MAX_SEAT_STREAMS = 500, 8
IDLE_SECONDS = 600
_HEARTBEAT_SECONDS = 20
_BURST_SECONDS = 0.05


class Lobby:
    def __init__(self, root: Path) -> None:
        self.root, self.tokens = root, TokenStore(root)
        self.rooms: dict[str, Room] = {}
        self._starts: deque[tuple[float, str]] = deque()
        self._solo_games = len(self.tokens.ids("solo"))
        self._leaving: dict[str, asyncio.Task[None]] = {}
        self._closed = False

    async def start_solo(self, setup: Setup, address: str) -> Room:
        while self._starts and self._starts[0][0] < time.monotonic() - STARTS_SECONDS:
            self._starts.popleft()
        if sum(address == starter for _, starter in self._starts) >= MAX_STARTS:
            raise HTTPException(429, "You have started many games. Finish one, or try again in a few minutes.")
        if self._solo_games >= MAX_SOLO_GAMES:
            raise HTTPException(429, "This server holds as many visitors' games as it takes. Tell its host.")
        self._make_space()
        self._starts.append((time.monotonic(), address))
        self._solo_games += 1
        return self._start("solo", setup, Access(), (), title="Solo game")

    def start_hosted(
        self, setup: Setup, access: Access, entries: Sequence[Entry], title: str, seconds: int | None, hold: bool
    ) -> Room:
        """With people or models it waits for the host, who first hands out the links or reads the cost."""
        waits = HUMAN in setup.cast.seats.values() or models_in(setup.cast) or hold
        paused_at = time.time() if waits else None
        return self._start(
            "hosted", setup, access, entries, title=title, seconds=seconds, hold=hold, paused_at=paused_at
        )

    def _start(self, kind: str, setup: Setup, access: Access, entries: Sequence[Entry], **state: object) -> Room:
        check_playable(setup, access, people=True)
        folder = new_folder(self.root, "solo" if kind == "solo" else str(state["title"]))
        journal = Journal.create(folder, setup, entries)
        record_access(journal, access, unchanged(journal.run, setup))
        journal.flush()
        seats = [seat for seat, spec in setup.cast.seats.items() if spec == HUMAN]
        game = f"{kind}{time.time_ns() // 1000:x}{secrets.token_hex(2)}"
        kept = RoomState(game, folder.name, tokens={seat: new_token() for seat in [*seats, SCREEN]}, **state)  # type: ignore[arg-type]
        self.tokens.write(kept)
        self.rooms[game] = Room(kept, journal, self.tokens, access)
        return self.rooms[game]

    async def seat(self, game: str, token: str) -> tuple[Room, str]:
        """The token is checked before the game is loaded."""
        tokens = self.state(game).tokens
        seats = [seat for seat, secret in tokens.items() if same_secret(token, secret)]
        if not seats:
            raise _no_game()
        return await self.room(game), seats[0]

    def state(self, game: str) -> RoomState:
        state = self.rooms[game].state if game in self.rooms else self.tokens.read(game)
        if state is None:
            raise _no_game()
        return state

    async def room(self, game: str) -> Room:
        if leaving := self._leaving.get(game):
            await asyncio.wait([leaving])
        if self._closed:
            raise HTTPException(503, "The server is stopping.")
        if game not in self.rooms:
            state = self.state(game)
            if not has_journal(self.root / state.run):
                raise _no_game()
            if state.is_solo:
                self._make_space()
            self.rooms[game] = Room(state, Journal.reopen(self.root / state.run), self.tokens)
        room = self.rooms[game]
        room.used_at = time.monotonic()
        await room.caught_up()
        return room

    def stream(self, room: Room, seat: str) -> StreamingResponse:
        """Events that say only that a page is out of date. It then asks for its own view."""
        streams = sum(each.viewers.total() for each in self.rooms.values() if each.state.is_solo == room.state.is_solo)
        if room.viewers[seat] >= MAX_SEAT_STREAMS or streams >= MAX_STREAMS:
            raise HTTPException(429, "Too many pages are open on this server.")
        room.viewers[seat] += 1  # at once, or requests that arrive together would all pass the limit
        if room.viewers[seat] == 1 and not room.state.is_solo:
            room.announce()  # the host sees who is here

        async def events() -> AsyncIterator[str]:
            sent = ""
            while not room.closed:
                news = room.news
                if sent != (sent := room.edition(seat)):
                    yield f"data: {sent}\n\n"
                while not news.is_set():
                    try:
                        await asyncio.wait_for(news.wait(), _HEARTBEAT_SECONDS)
                    except TimeoutError:
                        yield ":\n\n"
                await asyncio.sleep(_BURST_SECONDS)

        class Counted(StreamingResponse):
            async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
                try:
                    await super().__call__(scope, receive, send)
                finally:
                    room.viewers[seat] -= 1
                    room.used_at = time.monotonic()
                    if not room.viewers[seat]:
                        room.announce()

        return Counted(events(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})

    def unload_idle(self) -> None:
        for room in self._idle():
            if room.used_at < time.monotonic() - IDLE_SECONDS:
                self._unload(room)

    async def close(self) -> None:
        self._closed = True
        for room in list(self.rooms.values()):
            self._unload(room)
        await asyncio.gather(*self._leaving.values())

    def _idle(self) -> list[Room]:
        """Games that nobody watches and that cannot move by themselves, longest unused first."""
        rooms = [
            room
            for room in self.rooms.values()
            if not room.viewers.total() and not (room.is_running and (room.is_paid or room.state.seconds))
        ]
        return sorted(rooms, key=lambda room: room.used_at)

    def _make_space(self) -> None:
        if sum(room.state.is_solo for room in self.rooms.values()) >= MAX_LOADED:
            idle = next((room for room in self._idle() if room.state.is_solo), None)
            if idle is None:
                raise HTTPException(503, "This server is full. Try again in a few minutes.")
            self._unload(idle)

    def _unload(self, room: Room) -> None:
        game = room.state.id
        self._leaving[game] = asyncio.create_task(self.rooms.pop(game).close())
        self._leaving[game].add_done_callback(lambda _: self._leaving.pop(game))


def _no_game() -> HTTPException:
    return HTTPException(404, "This link leads to no game here. Check that you copied all of it.")
