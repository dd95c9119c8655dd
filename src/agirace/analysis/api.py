"""A run or a study as tidy tables."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from agirace.errors import BadInput, require_extra, suggest
from agirace.game.bundles import opened
from agirace.verbs import Option, Place, Readable, verb

if TYPE_CHECKING:
    from polars import DataFrame

FORMATS = ("csv", "parquet")


@verb
def tables(directory: Readable) -> dict[str, DataFrame]:
    """Polars frames by name: games, years, changes, conduct, calls and the others that `export` writes."""
    require_extra("analysis")
    from agirace.analysis import frames

    found: dict[str, list[DataFrame]] = {}
    for name, part in frames.parts(opened(directory)):
        found.setdefault(name, []).append(part)
    return {name: frames.joined(parts) for name, parts in found.items()}


@verb
def export(
    directory: Readable,
    *,
    format: Annotated[str, Option("csv|parquet", "The kind of file.")] = "csv",
    out: Annotated[Place | None, Option("DIR2", "Where to write them. Default: NAME-tables.")] = None,
) -> dict[str, Path]:
    """Write each table to a file, by default in NAME-tables here, and return the files. None is ever overwritten."""
    require_extra("analysis")
    import polars as pl

    from agirace.analysis import frames

    if (suffix := format.strip().casefold()) not in FORMATS:
        raise BadInput(f"--format: '{format[:80]}' is unknown. {suggest(format, FORMATS)}")
    source = opened(directory)
    folder = Path(out or f"{source.resolve().name}-tables")
    files = {name: folder / f"{name}.{suffix}" for name in (*frames.schemas(), "contrasts")}
    if taken := next((file for file in files.values() if file.exists()), None):
        raise BadInput(f"{taken}: already exists. Move it, or choose another --out.")
    try:
        # Parts wait on disk, so that memory does not grow with the study.
        with TemporaryDirectory() as scratch:
            found: dict[str, list[pl.LazyFrame]] = {}
            for number, (name, part) in enumerate(frames.parts(source)):
                part.write_ipc(path := Path(scratch, str(number)), compression="lz4")
                found.setdefault(name, []).append(pl.scan_ipc(path))
            folder.mkdir(parents=True, exist_ok=True)
            for name, parts in found.items():
                frames.write(frames.joined(parts), files[name])
    except OSError as error:
        raise BadInput(f"{folder}: cannot be written ({error.strerror or error}). Choose another --out.") from None
    return {name: files[name] for name in found}
