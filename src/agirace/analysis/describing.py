"""A study's result as tables and sentences, for the terminal and for its page."""

from collections.abc import Callable
from typing import Any

from agirace.analysis.conduct_words import WORD_MEASURES
from agirace.analysis.script_effects import which_test
from agirace.analysis.study import COUNTED, tests_in
from agirace.description import Blocks, Cell, Data, Row, Stats, Table, Text, describe_usage
from agirace.formatting import cost, count, interval, interval_digits, number, p_value, signed, unplaced, words
from agirace.validation import plain

Link = Callable[[int], str]  # to the games of the arm with this number
_BY_LAB = ("model", "seat")


def name_of_test(row: Data) -> str:
    level, reference = (unplaced(row[key]) for key in ("level", "reference"))
    if row["kind"] == "assumption":
        return f"{row['factor']}: {reference} to {level}"
    if row["kind"] == "interaction":
        against = f" vs {unplaced(row['other_reference'])}" * (row["other_factor"] in _BY_LAB)
        return f"{row['factor']}: {level} × {row['other_factor']}: {unplaced(row['other_level'])}{against}"
    within = f", for {unplaced(row['other_level'])}" if "other_level" in row else ""
    return f"{row['factor']}: {level} vs {reference}{within}"


def outcome_title(name: str) -> str:
    labelled = (measure for measure, meaning in WORD_MEASURES.items() if "Model-labelled" in meaning)
    return words(unplaced(name)) + (" (model-labelled)" if any(each in plain(name) for each in labelled) else "")


def describe_study(found: Data) -> Blocks:
    yield Text(found["name"], "title")
    yield from summary(found)
    yield from tests_tables(found)
    if tests := found["methods"]["tests"]:
        yield f"* p < 0.05 after Holm's correction for {count(tests, 'test')}. The intervals are not corrected."
    yield from about_scripts(found)
    yield from (*means_tables(found), counts_table(found))
    yield from describe_usage(found["usage"])
    if shared := found["methods"]["years_shared"]:
        yield Text(
            f"{shared:,} {found['methods'].get('unit', 'year')}s were played once for several arms", label="Shared:"
        )
    yield Text(found["directory"], label="Stored:")


def summary(found: Data) -> Blocks:
    """What a reader must know first, and the headline figures."""
    methods, used, tests = found["methods"], found["usage"], tests_in(found)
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
    if echoed := _shown_by_scripts(found):
        yield Text(
            f"Fixed scripts show {echoed} of the differences found, in the same direction. Compare their columns.",
            "warn",
            "The rules may be the cause.",
        )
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


def _shown_by_scripts(found: Data) -> int:
    sure = {
        (which_test(row), row["estimate"] > 0) for row in found["script_effects"] if row["ci_low"] * row["ci_high"] > 0
    }
    return sum(row["significant"] and (which_test(row), row["estimate"] > 0) in sure for row in tests_in(found))


def about_scripts(found: Data) -> Blocks:
    if found["script_effects"]:
        yield (
            "A column headed Script is the same estimate with that fixed script in every model's lab, and scripted "
            "jurors, on the same seeds. It shows what the rules do by themselves, and says nothing of language models."
        )


def part_of(found: Data, test: Data) -> str:
    """model or seat for a test of how those respond to a factor, and otherwise nothing."""
    other: str = test.get("other_factor", "")
    return "" if other in found["factors"] else other


def tests_tables(found: Data) -> list[Table]:
    titles = {"": "Every test: each level minus its reference. A × marks an interaction"}
    titles |= {kind: f"Effects by {kind}: each one's own, then (×) how it differs from the first's" for kind in _BY_LAB}
    tests = tests_in(found)
    return [_tests(found, title, [t for t in tests if part_of(found, t) == part]) for part, title in titles.items()]


def _tests(found: Data, title: str, chosen: list[dict[str, Any]]) -> Table:
    rows, scripts = [], dict[str, dict[object, float]]()
    for row in found["script_effects"]:
        scripts.setdefault(row["script"], {})[which_test(row)] = row["estimate"]
    for outcome in found["outcomes"]:
        tests = [test for test in chosen if test["outcome"] == outcome]
        digits = interval_digits(tests)
        for test in tests:
            name = Cell(name_of_test(test), "no variation" * (test["status"] == "no variation"))
            figures: list[str | Cell] = [Cell(test["status"], muted=True), "", "", "", ""]
            if test["estimate"] is not None:
                estimate = Cell(signed(test["estimate"], digits), link="#arms")
                ps = p_value(test["p"]), p_value(test["p_adjusted"])
                figures = [estimate, interval(test, digits), number(test["effect_size"], 2), *ps]
            beside = [Cell(signed(own.get(which_test(test)), digits), muted=True) for own in scripts.values()]
            rows.append(Row([name, *figures, f"{test['n']:,}", *beside], outcome_title(outcome), test["significant"]))
    columns = ["Comparison", "Estimate", "95% interval", "Effect size", "p", "Corrected p", "Games"]
    return Table(title, columns + [f"Script {spec.partition(':')[2]}" for spec in scripts], rows)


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
