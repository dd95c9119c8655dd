"""What the app keeps beside the runs: tokens, clocks and stand-ins. Journals get shared, so none of it enters one."""

import re
import secrets
from pathlib import Path

import msgspec

from agirace.errors import BadInput
from agirace.saving import inside, write_whole
from agirace.signing import signature

FOLDER = ".web"
SCREEN, HOST = "screen/", "host/"  # the projector and the host among the seats, under names that no lab can have


def new_token() -> str:
    return secrets.token_hex(16)


class RoomState(msgspec.Struct):
    """One game's state outside its rules."""

    id: str
    run: str  # relative to the served folder
    title: str
    tokens: dict[str, str]  # by seat
    seconds: int | None = None  # for each decision of a person
    hold: bool = False  # whether it pauses after every year
    paused_at: float | None = None
    deadlines: dict[str, float] = {}  # by seat
    stand_ins: dict[str, int] = {}  # seat: the last year that a script answers for its person

    @property
    def is_solo(self) -> bool:
        return self.id.startswith("solo")


class TokenStore:
    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, inside(root, FOLDER)
        token = self._folder / "host-token"

        def signed(nonce: str) -> str:
            """A token that came with the folder is known to whoever sent it, and has no signature of this user's."""
            return nonce + signature("host", nonce, str(root.resolve()))

        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(self._folder / ".gitignore", b"*\n")
            stored = token.read_text(errors="replace").strip() if token.is_file() else ""
            self.host_token = stored if stored == signed(stored[:16]) else signed(secrets.token_hex(8))
            write_whole(token, self.host_token.encode())
        except OSError as error:
            raise BadInput(f"{root}: cannot be written ({error.strerror}). Serve another folder.") from None

    def ids(self, kind: str) -> list[str]:
        """Of the `solo` or the `hosted` games, newest first."""
        return sorted((path.stem for path in self._folder.glob(f"{kind}*.json")), reverse=True)

    def read(self, game: str) -> RoomState | None:
        path = self._folder / f"{game}.json"
        if not re.fullmatch(r"[a-z0-9]{1,40}", game) or not path.is_file():
            return None
        state = msgspec.json.decode(path.read_bytes(), type=RoomState)
        within = (self._root / state.run).resolve().is_relative_to(self._root.resolve())
        return state if within and state.id == game else None

    def write(self, state: RoomState) -> None:
        write_whole(self._folder / f"{state.id}.json", msgspec.json.encode(state))
