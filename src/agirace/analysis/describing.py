"""A study's result as tables and sentences, for the terminal and for its page."""

from collections.abc import Callable

from agirace.analysis.conduct_words import WORD_MEASURES
from agirace.analysis.study import COUNTED
from agirace.description import Blocks, Cell, Data, Row, Stats, Table, Text, describe_usage
from agirace.formatting import cost, count, interval, interval_digits, number, p_value, signed, unplaced, words
from agirace.validation import plain

Link = Callable[[int], str]  # to the games of the arm with this number


def name_of_test(row: Data) -> str:
    level, reference = (unplaced(row[key]) for key in ("level", "reference"))
    if row["kind"] == "assumption":
        return f"{row['factor']}: {reference} to {level}"
    if row["kind"] == "interaction":
        return f"{row['factor']}: {level} × {row['other_factor']}: {unplaced(row['other_level'])}"
    return f"{row['factor']}: {level} vs {reference}"


def outcome_title(name: str) -> str:
    labelled = (measure for measure, meaning in WORD_MEASURES.items() if "Model-labelled" in meaning)
    return words(unplaced(name)) + (" (model-labelled)" if any(each in plain(name) for each in labelled) else "")


def describe_study(found: Data) -> Blocks:
    yield Text(found["name"], "title")
    yield from summary(found)
    yield from (counts_table(found), *means_tables(found), tests_table(found))
    if tests := found["methods"]["tests"]:
        yield f"* p < 0.05 after Holm's correction for {count(tests, 'test')}. The intervals are not corrected."
    yield from describe_usage(found["usage"])
    if shared := found["methods"]["years_shared"]:
        yield Text(
            f"{shared:,} {found['methods'].get('unit', 'year')}s were played once for several arms", label="Shared:"
        )
    yield Text(found["directory"], label="Stored:")


def summary(found: Data) -> Blocks:
    """What a reader must know first, and the headline figures."""
    methods, used, tests = found["methods"], found["usage"], found["contrasts"] + found["interactions"]
    if found["description"]:
        yield found["description"]
    if note := found["scripted_note"].removeprefix("Scripted seats: "):
        yield Text(note[0].upper() + note[1:], "scripted", "Scripted seats.")
    if found["pause_reason"]:
        paused = f"Paused, with {found['finished']:,} of {count(found['runs'], 'game')} finished."
        yield Text(found["pause_reason"], "warn", paused)
    yield from (Text(note, "note") for note in found["notes"])
    if lacking := [row for row in tests if row["estimate"] is None]:
        which = "any comparison" if lacking == tests else f"{len(lacking)} of the {len(tests)} comparisons"
        helps = not found["pause_reason"] and any(row["n"] for row in lacking)
        advice = " `agirace resume DIR --replicates N` plays more." * helps
        yield Text(f"for {which}, so no number is given there.{advice}", "warn", "Too few games")
    arms = len(found["arms"])
    figures = {
        "Games finished": Cell(f"{found['finished']:,}", f"of {found['runs']:,}"),
        "Arms": Cell(f"{arms:,}", count(found["replicates"], "replicate") + " each" * (arms > 1)),
    }
    if methods["tests"]:
        firm = sum(row["significant"] for row in tests)
        figures["Differences found"] = Cell(f"{firm:,}", f"in {count(methods['tests'], 'test')}, after correction")
    if used["calls"] or used["usd_possibly_billed"]:
        figures["Model calls"] = Cell(f"{used['calls']:,}", cost(used))
    yield Stats(figures)


def tests_table(found: Data) -> Table:
    rows = []
    for outcome in found["outcomes"]:
        tests = [test for test in found["contrasts"] + found["interactions"] if test["outcome"] == outcome]
        digits = interval_digits(tests)
        for test in tests:
            name = Cell(name_of_test(test), "no variation" * (test["status"] == "no variation"))
            figures: list[str | Cell] = [Cell(test["status"], muted=True), "", "", "", ""]
            if test["estimate"] is not None:
                estimate = Cell(signed(test["estimate"], digits), link="#arms")
                ps = p_value(test["p"]), p_value(test["p_adjusted"])
                figures = [estimate, interval(test, digits), number(test["effect_size"], 2), *ps]
            rows.append(Row([name, *figures, f"{test['n']:,}"], outcome_title(outcome), test["significant"]))
    columns = ["Comparison", "Estimate", "95% interval", "Effect size", "p", "Corrected p", "Games"]
    return Table("Every test: each level minus its reference. A × marks an interaction", columns, rows)


def means_tables(found: Data, link: Link = lambda _: "") -> list[Table]:
    """By arm and, where labs' outcomes were measured, by model and by seat."""
    tables = [_means("arm", [(_arm(arm, link(place)), arm["outcomes"]) for place, arm in enumerate(found["arms"], 1)])]
    for kind in ("model", "seat"):
        levels: dict[str, dict[str, Data]] = {}
        for row in found[f"by_{kind}"]:
            levels.setdefault(row[kind], {})[row["outcome"]] = row
        tables.append(_means(kind, [(Cell(level), own) for level, own in levels.items()]))
    return tables


def _means(kind: str, named: list[tuple[Cell, Data]]) -> Table:
    outcomes, rows = list(named[0][1]) if named else [], []
    digits = {name: interval_digits(own[name] for _, own in named) for name in outcomes}
    for place, (label, own) in enumerate(named, 1):
        games = sorted({each["n"] for each in own.values()})
        cells = [_mean(own[name], digits[name], label.link) for name in outcomes]
        rows.append(Row([label, *cells, " or ".join(f"{n:,}" for n in games)], anchor=f"{kind}-{place}"))
    return Table(f"Means by {kind}", ["Mean, with its 95% interval", *map(outcome_title, outcomes), "Games"], rows)


def counts_table(found: Data, link: Link = lambda _: "") -> Table:
    names = ("finished", "unfinished", *COUNTED)
    rows = [
        Row([_arm(arm, link(place)), *(Cell(f"{arm[name]:,}", muted=not arm[name]) for name in names)])
        for place, arm in enumerate(found["arms"], 1)
    ]
    return Table("Games and missing answers, by arm", ["Arm", *map(words, names)], rows)


def _arm(arm: Data, link: str) -> Cell:
    return Cell(unplaced(arm["arm"]).replace("=", " = ") if arm["levels"] else "All games", link=link)


def _mean(row: Data, digits: int, link: str) -> Cell:
    if row["ci_low"] is None:
        return Cell("too few", count(row["n"], "game"), muted=True)
    return Cell(number(row["mean"], digits), interval(row, digits), link)
