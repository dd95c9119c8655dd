"""The verbs for shocks. Keyword options are those of the command line."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Unpack, overload

from agirace.dates import iso, unit
from agirace.errors import BadInput, require_extra, suggest
from agirace.models.calls import ACCESS_OPTIONS
from agirace.rules.scenario import Scenario
from agirace.rules.settings import REPLY_LIMITS
from agirace.runs.casts import PANEL
from agirace.runs.configure import configure
from agirace.runs.consulting import consult
from agirace.runs.estimate import estimate
from agirace.runs.options import COMMAND_LINE, Layer, WorldOption
from agirace.runs.playing import RUNS
from agirace.saving import as_text, unused_file, write_new
from agirace.seats.seating import is_model
from agirace.shocks import catalogue, drafting, sources
from agirace.shocks.options import DraftForm, DraftOptions, MakeOptions, SearchForm, SearchOptions, ShockForm
from agirace.shocks.stored_search import Search
from agirace.validation import plain
from agirace.verbs import Argument, Option, Place, Plan, verb

ScenarioOut = Annotated[
    Place | None, Option("FILE_OR_DIR", "A new .yaml or .json file, or a folder for it. Default: here.")
]
_Announce = Callable[[dict[str, Any]], None]


@verb
def list_shocks(**options: Unpack[WorldOption]) -> list[dict[str, Any]]:
    """The catalogue, with the targets and figures that it has in the world chosen."""
    return catalogue.listing(configure([Layer.of(options)])[0].rules)


@verb
def make_shocks(
    *shocks: Annotated[str, Argument("SHOCK...", "Names from `agirace shocks list`.")],
    out: ScenarioOut = None,
    **given: Unpack[MakeOptions],
) -> dict[str, Any]:
    """Write a scenario of shocks from the catalogue, after the events of `scenario` if one is given."""
    own = ShockForm.take(options := dict(given))
    setup = configure([Layer.of(options)])[0]
    names = list(dict.fromkeys(map(catalogue.shock_named, shocks)))
    if not names:
        raise BadInput(f"Name a shock. {suggest('', catalogue.CATALOGUE)}")
    year = setup.first_year + 1 if own.year is None else own.year
    if year < setup.first_year:
        raise BadInput(
            f"--year: the world starts in {iso(setup.first_year)}. Give that {unit(setup.first_year)} or a later one."
        )
    timing = own.model_dump(include={"chance", "until", "repeats"}, exclude_defaults=True)
    timing |= {"when": catalogue.read_condition(own.when)} if own.when else {}
    strikes = [catalogue.Strike(year, name, own.target, own.size) for name in names]
    events = [event for strike in strikes for event in catalogue.events_for(setup.rules, strike, timing)]
    path = unused_file(out, names[0])
    scenario = catalogue.on_top_of(setup, events, path.stem, f"Made from the catalogue for {setup.rules.world.name}.")
    Scenario.read(scenario, COMMAND_LINE).resolved(setup.rules, COMMAND_LINE)
    write_new(path, scenario)
    return {"file": str(path), "scenario": scenario}


@verb
def draft_shocks(
    *files_or_urls: Annotated[
        str | Path | Sequence[Place], Argument("FILE_OR_URL...", "Text, Markdown, HTML, RSS or Atom.")
    ],
    out: ScenarioOut = None,
    plan: Plan = False,
    announce: _Announce | None = None,
    **options: Unpack[DraftOptions],
) -> dict[str, Any]:
    """Draft a scenario file from articles. Its `file` is None where no event survived the checks.

    With `plan`, return the estimate and do nothing else. `announce` is given it before anything is spent.
    """
    require_extra("shocks")
    named = [each for given in files_or_urls for each in ([given] if isinstance(given, str | Path) else given)]
    if not named:
        raise BadInput("Name at least one file or URL to draft from.")
    path = unused_file(out, "news_shocks" if sources.is_url(named[0]) else f"{plain(Path(named[0]).stem)[:80]}_shocks")
    articles: list[sources.Article] = []
    notes: list[str] = []
    for source in dict.fromkeys(named):
        found, unread = sources.read_source(source)
        articles, notes = articles + found, notes + unread
        sources.check_length(sum(len(each.text) for each in articles), f"the sources up to {source}")
    drafted = _draft(articles, path, path.stem, dict(options), plan, announce)
    if plan:
        return drafted
    if drafted["events"]:
        write_new(path, drafted["scenario"])
    return drafted | {"file": str(path) if drafted["events"] else None, "notes": notes}


def draft_from_text(
    text: str,
    *,
    calls_under: Place = RUNS / "drafts",
    plan: bool = False,
    announce: _Announce | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Draft from pasted text, which is never taken for a path or a URL. Only the paid calls are stored."""
    article = sources.article_of(text, "the text", "pasted text")
    stem = Path(calls_under) / sha256(article.text.encode()).hexdigest()[:16]
    return _draft([article], stem, "drafted", options, plan, announce)


def _draft(
    articles: list[sources.Article],
    stem: Path,
    name: str,
    options: dict[str, Any],
    plan: bool,
    announce: _Announce | None,
) -> dict[str, Any]:
    own = DraftForm.take(options)
    setup, access = configure([Layer.of(options)])
    drafters = set(filter(is_model, setup.cast.labs.values()))
    if len(drafters) != 1:
        raise BadInput(
            "Drafting needs one language model: name it with --model, as in --model local:NAME --base-url URL. "
            "Without a model, `agirace shocks list` shows the ready-made shocks."
        )
    drafter = drafters.pop()
    jurors = list(filter(is_model, setup.cast.jurors)) or [drafter] * PANEL
    planned = drafting.planned_calls(setup, articles, drafter, jurors)
    if plan:
        return estimate(planned, access)
    candidates, usage = consult(
        stem,
        setup,
        access,
        planned,
        lambda job: drafting.Drafter(setup, drafter, jurors, job).candidates(articles),
        announce,
    )
    kept = drafting.select(candidates, own.min_plausibility, own.events)
    scenario = drafting.scenario_of(kept, name[:200], setup.rules.world.name, drafter, jurors)
    Scenario.read(scenario, "the draft").resolved(setup.rules, "the draft")
    return {
        "scenario": scenario,
        "yaml": as_text(scenario),
        "drafted_by": drafter,
        "rated_by": jurors,
        "events": [_account(each) for each in kept],
        "dropped": [_account(each) | {"why": each.dropped} for each in candidates if each.dropped],
        "usage": usage,
    }


def _account(candidate: drafting.Candidate) -> dict[str, Any]:
    return {key: getattr(candidate, key) for key in ("name", "quote", "origin", "plausibility", "ratings")}


@overload
def search_shocks(*, plan: Literal[False] = False, **given: Unpack[SearchOptions]) -> Search: ...
@overload
def search_shocks(*, plan: Literal[True], **given: Unpack[SearchOptions]) -> dict[str, Any]: ...
@verb
def search_shocks(*, plan: Plan = False, **given: Unpack[SearchOptions]) -> Search | dict[str, Any]:
    """Hunt for the shocks that most damage `outcome`, and return the Search, finished or paused.

    The same call again takes up where it stopped. With `plan`, return the most that its models could cost, as a dict.
    """
    require_extra("shocks")
    from agirace.shocks import searching

    out, progress = given.pop("out", None), given.pop("progress", lambda _: None)
    record = searching.prepare(SearchForm.take(options := dict(given)), options)
    return searching.most_cost(record) if plan else searching.begin(record, out, progress)


def open_search(directory: Place) -> Search:
    return Search.open(directory)


def resume_search(directory: Place, *, progress: Callable[[str], None] = lambda _: None, **options: Any) -> Search:
    """Go on with a stored search. Only the means of access, such as `budget`, and the reply limits may change."""
    require_extra("shocks")
    from agirace.shocks import searching

    layer = Layer.of(options)
    given = [*layer.options.model_dump(exclude_none=True, exclude={"settings"}), *layer.options.settings]
    if fixed := [key for key in given if key not in (*ACCESS_OPTIONS, *REPLY_LIMITS)]:
        raise BadInput(f"resume keeps a search's {fixed[0]}. To change that, start another search.")
    search = Search.open(directory)
    search.record.access = searching.access_in(layer) | {"settings": layer.options.settings}
    return searching.carry_on(search, progress)
