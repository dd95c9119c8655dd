"""Write a run or a study as one page that needs no network, and its figures as files."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from agirace.analysis.api import export
from agirace.analysis.study import Study
from agirace.errors import BadInput, require_extra
from agirace.game.bundles import MANIFEST, opened, origin, refuse_bundle
from agirace.game.journal import STUDY_FILE
from agirace.game.journal_file import has_journal
from agirace.game.run import Run
from agirace.saving import as_text, write_whole
from agirace.verbs import Argument, Directory, Option, Place, verb

if TYPE_CHECKING:
    from agirace.reports.document import Document
    from agirace.reports.figure import Chart

_PAGE_MARK = b'<meta name="generator" content="agirace '


@dataclass
class Report:
    path: Path
    figures: dict[str, Chart]  # each shows itself in a notebook
    saved: list[Path]  # the figures' files
    scripted: bool

    def to_json(self) -> dict[str, Any]:
        return {"report": str(self.path), "figures": [*map(str, self.saved)], "scripted": self.scripted}

    def __repr__(self) -> str:
        return f"<Report {self.path}: {len(self.figures)} figures{', scripted' if self.scripted else ''}>"


@dataclass
class Bundle:
    path: Path
    manifest: dict[str, Any]  # its bundle.json

    def to_json(self) -> dict[str, Any]:
        return {"bundle": str(self.path), "bytes": self.path.stat().st_size} | self.manifest


@verb
def report(
    directory: Annotated[Place | Run | Study, Argument("DIR", "A run's or a study's folder, or a bundle.")],
    *,
    out: Annotated[
        Place | None, Option("FILE.html", "The page. Default: report.html in DIR, or NAME-report.html.")
    ] = None,
    figures: Annotated[Place | None, Option("DIR", "Also save each figure here, as SVG and PDF.")] = None,
) -> Report:
    """Write the page to `out`, by default report.html in the folder, and each figure as SVG and PDF into `figures`."""
    document = _open(directory)
    from agirace.reports.figure import SVG_MARK

    source = document.directory
    default = source / "report.html" if origin(source) == source else Path(f"{source.name}-report.html")
    path = Path(out).expanduser() if out else default
    if path.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"--out: {path} must end in .html. For SVG and PDF files, use --figures DIR.")
    folder = Path(figures or "").expanduser()
    files = {name: (folder / f"{name}.svg", folder / f"{name}.pdf") for name in document.figures if figures}
    try:
        if path.exists() and not _begins_with_mark(path, _PAGE_MARK):
            raise BadInput(f"--out: {path} exists and is not an agirace report. Choose another name.")
        for svg, pdf in files.values():
            # A PDF carries no mark, so it counts as ours only beside its SVG.
            if (taken := next(filter(Path.exists, (svg, pdf)), None)) and not _begins_with_mark(svg, SVG_MARK.encode()):
                raise BadInput(f"--figures: {taken} exists and is not an agirace figure. Choose another folder.")
        for needed in (folder, path.parent):
            needed.mkdir(parents=True, exist_ok=True)
        write_whole(path, document.offline_page().encode(errors="replace"))
        for name, both in files.items():
            document.figures[name].save(*both)
    except OSError as error:
        raise BadInput(
            f"{error.filename or path}: cannot be written ({error.strerror}). Choose another place."
        ) from None
    return Report(path, document.figures, [each for both in files.values() for each in both], document.scripted)


@verb
def bundle(
    directory: Directory,
    *,
    out: Annotated[Place | None, Option("FILE", "The new file. Default: NAME.zip.")] = None,
) -> Bundle:
    """Write one zip file with the journals, tables, report and versions. Every reading command opens it."""
    require_extra("report")
    from agirace.reports import bundling

    refuse_bundle(source := Path(directory).expanduser())
    if not (has_journal(source) or (source / STUDY_FILE).is_file()):
        raise BadInput(f"{source}: holds no run or study. Give the folder of one.")
    path = Path(out or f"{source.resolve().name}.zip").expanduser()
    if path.exists():
        raise BadInput(f"{path}: already exists. Move it, or choose another --out.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Beside its final place, so that it appears whole or not at all.
        with TemporaryDirectory(prefix=".bundle-", dir=path.parent) as scratch:
            folder = Path(scratch, "record", source.resolve().name)
            manifest = bundling.copy_record(source, folder)
            export(folder, out=folder / "tables")
            page = _open(folder).offline_page().replace(str(folder), folder.name)
            (folder / "report.html").write_bytes(page.encode(errors="replace"))
            (folder / MANIFEST).write_text(as_text(manifest, as_json=True), "utf-8")
            bundling.pack(folder, packed := Path(scratch, "packed"))
            packed.replace(path)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written ({error.strerror}). Choose another --out.") from None
    return Bundle(path, manifest)


def figures(directory: str | Path | Run | Study) -> dict[str, Chart]:
    """A report's figures by name, with nothing written."""
    return _open(directory).figures


def _open(source: str | Path | Run | Study) -> Document:
    require_extra("report")
    from agirace.reports import document

    directory = opened(Path(source).expanduser()) if isinstance(source, str | Path) else source.directory
    return document.of_study(directory) if (directory / STUDY_FILE).is_file() else document.of_run(Run.open(directory))


def _begins_with_mark(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return mark in file.read(200)
