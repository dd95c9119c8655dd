"""Write files: YAML and JSON for a person to edit, which are never replaced, and our own, which are replaced whole."""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from agirace.errors import BadInput

SUFFIXES = (".yaml", ".yml", ".json")
DRAFT = ".new"
_WRITTEN = re.compile(r".*\.(jsonl|zst|lock)|games|summaries|batches|scenarios|scripted|models|\.work")
_REPLACE_WAITS = (0.01, 0.1, 0.5, 1) if os.name == "nt" else ()  # Windows cannot replace a file that a reader has open


def write_whole(path: Path, content: bytes, *, durable: bool = False) -> None:
    """A reader, a kill or a full disk finds the old content or the new. `durable` holds that through a power cut too.

    A link at `path` is replaced, not followed.
    """
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}{DRAFT}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        for wait in _REPLACE_WAITS:
            with suppress(PermissionError):
                draft.replace(path)
                return
            time.sleep(wait)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def inside(folder: Path, name: str | Path) -> Path:
    """`folder / name`, unless a link or a stored name leads out of the folder, which may be someone else's work."""
    if not (path := folder / name).resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"{path}: leads out of its folder, to {path.resolve()}. Remove it, or put a copy in its place.")
    return path


def refuse_links_out(folder: Path, below: str = "") -> None:
    """Check all that a job writes to. Other names at the top may be the user's own, as with `--out .`."""
    with os.scandir(folder / below) as entries:
        for entry in entries if below else filter(lambda entry: _WRITTEN.fullmatch(entry.name), entries):
            if entry.is_symlink() or entry.is_junction():
                inside(folder, below + entry.name)
            elif entry.is_dir():
                refuse_links_out(folder, f"{below}{entry.name}/")


def unused_file(out: str | Path | None, stem: str) -> Path:
    """`out` is a file, or a folder for STEM.yaml."""
    path = Path(out or ".").expanduser()
    if path.suffix.casefold() not in SUFFIXES:
        path /= f"{stem}.yaml"
    if path.exists():
        raise BadInput(f"{path}: already exists, and may hold your edits. Delete it, or choose another --out.")
    return path


class _Tidy(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_text(data: dict[str, Any], *, as_json: bool = False) -> str:
    if as_json:
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    return yaml.dump(data, Dumper=_Tidy, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def write_new(path: Path, data: dict[str, Any]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(as_text(data, as_json=path.suffix.casefold() == ".json"))
    except OSError as error:
        raise BadInput(f"{path}: cannot be written ({error.strerror}). Choose another --out.") from None
