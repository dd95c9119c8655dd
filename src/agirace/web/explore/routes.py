"""The addresses of Explore. Handlers are synchronous, so reading files never holds up a game in play."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Query, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from agirace.analysis.conduct_words import FINDINGS_FILE
from agirace.dates import worded
from agirace.game.journal import STUDY_FILE
from agirace.game.journal_file import has_journal, journal_stamp
from agirace.game.run import Run
from agirace.reports import document
from agirace.reports.document import Document
from agirace.reports.figure import convert
from agirace.reports.pages import environment
from agirace.web.explore.comparison import RunPair
from agirace.web.explore.run_index import RunIndex, RunRow
from agirace.web.explore.search import KINDS, Search

PAGE = 50
_HERE = Path(__file__).parent
_FIGURE_TYPES = {".svg": "image/svg+xml", ".pdf": "application/pdf"}
_ORDERS: dict[str, tuple[Callable[[RunRow], Any], bool]] = {
    "newest": (lambda row: row.created, True),
    "name": (lambda row: row.path.casefold(), False),
    "highest": (lambda row: (row.prosperity is not None, row.prosperity), True),
    "lowest": (lambda row: (row.prosperity is None, row.prosperity), False),
}
Words = Annotated[str, Query(max_length=200)]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


def router(root: Path) -> APIRouter:
    explore, routes = _Explore(RunIndex(root)), APIRouter()
    for address, handler in {
        "/runs": explore.runs,
        "/runs/{path:path}": explore.run,
        "/studies": explore.studies,
        "/studies/{path:path}": explore.study,
        "/compare": explore.compare,
        "/search": explore.search,
    }.items():
        routes.add_api_route(address, handler)  # type: ignore[arg-type]
    return routes


def _address(section: str, path: str) -> str:
    return f"/{section}/{quote(path, errors='replace')}"


def _with(request: Request, **changes: Any) -> str:
    """This page's query, changed. Any change but of the page number goes back to the first page."""
    query = {**request.query_params, "page": "", **changes}
    return "?" + urlencode({name: value for name, value in query.items() if value}, errors="replace")


@lru_cache(maxsize=4)
def _run_document(folder: Path, _stamps: tuple[Any, ...]) -> Document:
    """Cached, since the year slider asks for the same run many times."""
    return document.of_run(Run.open(folder))


class _Explore:
    def __init__(self, index: RunIndex) -> None:
        index.read_ahead()
        self._index, folders = index, (_HERE / "templates", _HERE.parent / "templates")
        self._pages = {monthly: environment(*folders, monthly=monthly) for monthly in (False, True)}
        for pages in self._pages.values():
            pages.globals |= {"address": _address, "with_query": _with}
        for name in ("runs.html", "reading.html", "run.html", "year.html", "parts.html", "layout.html", "base.html"):
            self._pages[False].get_template(name)  # compiled now, so that the first visit is as fast as the rest

    def _page(self, request: Request, template: str, section: str, /, **context: Any) -> Response:
        pages = self._pages[context.get("monthly", False)]
        html = pages.get_template(template).render(context, request=request, section=section)
        return HTMLResponse(html.encode(errors="replace"))

    def _open(self, path: str) -> Document:
        folder = self._index.folder(path)
        findings = folder / FINDINGS_FILE
        return _run_document(folder, (*journal_stamp(folder), findings.exists() and findings.stat().st_mtime_ns))

    def runs(
        self,
        request: Request,
        q: Words = "",
        world: str = "",
        scenario: str = "",
        players: str = "",
        status: str = "",
        games: bool = False,
        order: Literal["newest", "name", "highest", "lowest"] = "newest",
        page: PageNumber = 1,
    ) -> Response:
        rows = self._index.rows(games=games)

        def wanted(row: RunRow) -> bool:
            if world not in ("", row.world) or scenario not in ("", row.scenario) or status not in ("", row.status):
                return False
            named = [row.path, row.world, row.scenario, *row.labs, *row.jurors]
            return _mentions(named, q) and (not players or players in row.kinds)

        key, descending = _ORDERS[order]
        found = sorted(filter(wanted, rows), key=key, reverse=descending)
        choices = {name: sorted({getattr(row, name) for row in rows} - {""}) for name in ("world", "scenario")}
        return self._page(
            request, "runs.html", "runs", stored=len(rows), choices=choices, order=order, **_paged(found, page)
        )

    def run(
        self, request: Request, path: str, fragment: int | None = None, figure: str = "", report: bool = False
    ) -> Response:
        if not path and not has_journal(self._index.root):
            return RedirectResponse("/runs")
        opened = self._open(path)
        if figure or report:
            return _download(opened, figure)
        served = {"path": path, "fork": f"/host/fork?{urlencode({'run': path or '.'})}"}
        variables = opened.variables | {"served": served, "prompts": True}
        if fragment is None:
            above = [each for each in Path(path).parents if (self._index.root / each / STUDY_FILE).is_file()]
            study = above[0].as_posix().removeprefix(".") if above else None
            return self._page(request, "reading.html", "runs", **variables, above=study)
        if fragment not in opened.context["d"].records:
            raise HTTPException(404, worded("This run has no such year.", fragment))
        return self._page(request, "run_year.html", "runs", **variables, year=fragment)

    def studies(self, request: Request, q: Words = "", status: str = "", page: PageNumber = 1) -> Response:
        stored = self._index.studies()

        def wanted(study: dict[str, Any]) -> bool:
            named = [study["path"], study["name"], *study["factors"], *study["outcomes"]]
            return status in ("", study["status"]) and _mentions(named, q)

        found = [*filter(wanted, stored)]
        return self._page(request, "studies.html", "studies", stored=len(stored), **_paged(found, page))

    def study(
        self, request: Request, path: str, figure: str = "", report: bool = False, arm: int = 0, page: PageNumber = 1
    ) -> Response:
        if not path and not (self._index.root / STUDY_FILE).exists():
            return RedirectResponse("/studies")
        opened = document.of_study(self._index.folder(path, STUDY_FILE))
        if figure or report:
            return _download(opened, figure)
        games = [game for game in opened.context["study"].design.games() if arm in (0, game.arm + 1)]
        variables = opened.variables | {"served": {"path": path}, "base": Path(path), "arm": arm, "above": None}
        return self._page(request, "reading.html", "studies", **variables, **_paged(games, page))

    def compare(
        self, request: Request, run: Annotated[list[str] | None, Query()] = None, fragment: int | None = None
    ) -> Response:
        paths = run or []
        if len(paths) != 2:
            known = [row.path or "." for row in self._index.rows() if row.status != "damaged"]
            return self._page(request, "choose.html", "runs", paths=paths, known=known)
        pair = RunPair(*(self._open(path).context["d"].run for path in paths))
        if fragment is not None and fragment not in pair.years:
            raise HTTPException(404, worded("The runs do not differ in that year.", fragment))
        monthly = all(side.monthly for side in pair.sides.values())
        template = "compare.html" if fragment is None else "compare_year.html"
        source = f"?{urlencode({'run': paths}, doseq=True)}&"
        return self._page(
            request, template, "runs", pair=pair, paths=paths, source=source, year=fragment, monthly=monthly
        )

    def search(
        self, request: Request, q: Words = "", kind: str = "", lab: Words = "", under: str = "", page: PageNumber = 1
    ) -> Response:
        search = Search(q, kind, lab)
        rows = self._index.rows(games=True) if search.terms else []
        rows = [row for row in rows if not under or f"{row.path}/".startswith(f"{under.strip('/')}/")]
        hits = list(islice(search.hits(self._index, rows), (page - 1) * PAGE, page * PAGE + 1))
        context = {"rows": hits[:PAGE], "page": page, "more": len(hits) > PAGE, "first": (page - 1) * PAGE + 1}
        return self._page(request, "search.html", "search", search=search, runs=len(rows), kinds=KINDS, **context)


def _mentions(names: list[str], query: str) -> bool:
    return all(term in " ".join(names).casefold() for term in query.casefold().split())


def _paged(rows: Sequence[Any], page: int) -> dict[str, Any]:
    page = min(page, max(1, -(-len(rows) // PAGE)))
    end = page * PAGE
    return {"rows": rows[end - PAGE : end], "total": len(rows), "page": page, "more": len(rows) > end}


def _download(opened: Document, figure: str) -> Response:
    """One figure, or else the whole report."""
    name = Path(figure or "report.html")
    if not figure:
        content, media_type = opened.offline_page().encode(errors="replace"), "text/html"
    elif name.stem in opened.figures and name.suffix in _FIGURE_TYPES:
        content, media_type = convert(opened.figures[name.stem].to_svg(), name), _FIGURE_TYPES[name.suffix]
    else:
        raise HTTPException(404, "There is no such figure.")
    file = quote(f"{opened.directory.name}-{name.name}", errors="replace")
    return Response(content, 200, {"content-disposition": f"attachment; filename*=UTF-8''{file}"}, media_type)
