"""Open a bundle: a zip file of a run's or a study's folder. It is other people's data, so little of it is unpacked."""

import re
import stat
import zlib
from pathlib import Path
from shutil import copyfileobj, disk_usage
from tempfile import TemporaryDirectory

import msgspec

from agirace.errors import BadInput
from agirace.game.journal_file import JOURNAL, referred_bytes, refuse_later_format

FORMAT = 1
MANIFEST = "bundle.json"
# Journals are plain, so that no member unpacks a second time.
_READ = re.compile(
    r"(games/r\d{4,6}-a\d{2,4}/)?(journal\.jsonl|conduct_words\.json|ledger\.jsonl|lost_calls\.txt)"
    r"|(study|scripts)\.json|summaries/\w{1,40}\.jsonl",
    re.ASCII,
)
_LEADS_OUT = re.compile(r"^[/\\]|^\w:|(^|[/\\])\.\.([/\\]|$)")
_MOST_RATIO, _ALWAYS_FITS = 200, 50_000_000  # journals pack to between a fifth and a thirtieth
_MOST_TEXT_RATIO = 2000  # with each stored text in all the places that refer to it
_UNPACKED: dict[tuple[Path, int, int], tuple[TemporaryDirectory[str], Path]] = {}  # kept until the process ends
_ORIGINS: dict[Path, Path] = {}


class _Named(msgspec.Struct):
    name: str


def opened(place: str | Path) -> Path:
    """A folder as it is, or the temporary one that holds a bundle."""
    if not (path := Path(place)).is_file():
        return path
    if (key := (path.resolve(), path.stat().st_size, path.stat().st_mtime_ns)) not in _UNPACKED:
        scratch = TemporaryDirectory(prefix="agirace-bundle-")
        try:
            _UNPACKED[key] = scratch, _unpack(path, Path(scratch.name))
        except BaseException:
            scratch.cleanup()
            raise
    _ORIGINS[folder := _UNPACKED[key][1]] = path
    return folder


def origin(directory: Path) -> Path:
    """What the user named: the bundle that a folder was unpacked from, or else the folder."""
    return _ORIGINS.get(directory, directory)


def refuse_bundle(place: str | Path) -> None:
    """For commands that write to a folder, or call its models."""
    for each in (Path(place), *Path(place).parents):
        if origin(each).is_file():
            raise BadInput(
                f"{origin(each)}: is a file, and a bundle is only read. To work on one, unzip it, and give that folder."
            )


def _unpack(path: Path, scratch: Path) -> Path:
    from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

    try:
        with ZipFile(path) as packed:
            for each in packed.infolist():
                if _LEADS_OUT.search(each.filename) or stat.S_ISLNK(each.external_attr >> 16):
                    raise BadInput(f"{path}: its member {each.filename[:80]!r} leads out of it. Ask for another copy.")
            manifest, members = packed.getinfo(MANIFEST), [x for x in packed.infolist() if _READ.fullmatch(x.filename)]
            # No more than a member's stated size is ever read, and these two methods unpack a little at a time.
            if any(each.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for each in (manifest, *members)):
                raise BadZipFile("it is not packed with Deflate")
            _refuse_size(path, sum(each.file_size for each in packed.infolist()), _MOST_RATIO)
            if sum(each.file_size for each in members) > disk_usage(scratch).free:
                raise BadInput(f"{path}: does not fit in {scratch.parent}. Set TMPDIR to a folder with more room.")
            with packed.open(manifest) as file:
                refuse_later_format(described := file.read(manifest.file_size), path, FORMAT)
            name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", msgspec.json.decode(described, type=_Named).name[:60])
            folder = scratch / (name.strip(". ") or "bundle")
            for each in members:
                (target := folder / each.filename).parent.mkdir(parents=True, exist_ok=True)
                with packed.open(each) as source, target.open("xb") as file:
                    copyfileobj(source, file)
    except (BadZipFile, KeyError, EOFError, RuntimeError, UnicodeError, zlib.error, msgspec.DecodeError) as error:
        raise BadInput(
            f"{path}: is no bundle, or is damaged ({error}). Give a folder, or what `bundle` wrote."
        ) from None
    except OSError as error:
        raise BadInput(f"{path}: cannot be unpacked ({error.strerror or error}). Check the file.") from None
    texts = sum(referred_bytes(journal.read_bytes()) for journal in folder.rglob(JOURNAL))
    _refuse_size(path, texts, _MOST_TEXT_RATIO)
    return folder


def _refuse_size(path: Path, size: int, ratio: int) -> None:
    if size > max(_ALWAYS_FITS, ratio * path.stat().st_size):
        raise BadInput(f"{path}: would unpack to {size / 1e6:,.0f} MB, far more than games do. Ask for another copy.")
