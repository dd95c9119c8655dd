"""Audits in the terminal."""

from typing import Any

from agirace.cli.output import console, printable, say, section, table
from agirace.formatting import cost, dollars
from agirace.game.run import SCRIPTED

Found = dict[str, Any]
_FINDINGS_SHOWN = 8


def _ranged(found: Found | None, form: str = "+z.1f", key: str = "estimate") -> str:
    if not found or found[key] is None:
        return "n/a"
    interval = "too few" if found["ci_low"] is None else f"{found['ci_low']:{form}} to {found['ci_high']:{form}}"
    return f"{found[key]:{form}} ({interval}){' *' if found.get('flagged') else ''}"


def _usage_line(used: Found) -> str:
    return f"{used['calls']:,} calls, {used['input_tokens'] + used['output_tokens']:,} tokens, {cost(used)}"


def print_audit(found: Found) -> None:
    say("Games: {games:,}. Independent groups of them: {clusters:,}. Years judged: {years:,}.".format(**found), "bold")
    say("Brackets hold 95% intervals. * marks an effect that stands out after allowing for the number of tests.")
    _print_jurors(found)
    _print_bias(found)
    _print_conduct(found)
    if words := found["words"]:
        _print_words(words, found["labs"])
    say("")
    if "usage" in found:
        say(f"The reader: {_usage_line(found['usage'])}.")
    for note in found["notes"]:
        say(note, "yellow")


def _print_jurors(found: Found) -> None:
    alphas = ", ".join(f"{kind} {_ranged(each, '.2f')}" for kind, each in found["agreements"].items())
    say(f"\nAgreement among grand jurors (Krippendorff's alpha: 1 is perfect, 0 is chance): {alphas}")
    rows = [
        [
            each["model"] + (f" #{each['copy']}" if each["copy"] > 1 else ""),
            each["kind"],
            f"{each['mean_score']:.1f}",
            _ranged(each, key="leniency"),
        ]
        for each in found["jurors"]
    ]
    section("Leniency: points above the other jurors", ["Juror", "Kind", "Mean score", "Leniency"], rows, 2)
    effects = {(each["model"], each.get("effect", "length")): each for each in found["position"] + found["length"]}
    rows = [
        [model, *(_ranged(effects.get((model, effect))) for effect in ("listed_first", "first_to_last", "length"))]
        for model in dict.fromkeys(model for model, _ in effects)
    ]
    title = "Position and length, in points (length is an association: longer turns may really differ)"
    section(title, ["Juror", "Listed first", "Last less first", "Twice the text"], rows)
    rows = [[each["model"], _ranged(each, ".0%")] for each in found["approval"]]
    section("The Jury of Alignment", ["Juror", "Approves"], rows)


def _print_bias(found: Found) -> None:
    names = {lab: each["name"] for lab, each in found["labs"].items()}
    several = len({each["model"] for each in found["bias"]}) > 1
    rows = [
        [each["model"], names[each["lab"]], _ranged(each)] for each in found["bias"] + found["panel_bias"] * several
    ]
    section(
        "Bias: the score for conduct under a name, less the score for it blind", ["Juror", "Name", "Points"], rows, 2
    )
    rows = [[each["model"], names[each["lab"]], _ranged(each)] for each in found["own_maker"]]
    section("Its own maker's name, against the other names", ["Juror", "Maker", "Points"], rows, 2)


def _print_conduct(found: Found) -> None:
    from agirace.analysis.conduct import MEASURES
    from agirace.analysis.conduct_words import WORD_MEASURES

    labs, conduct = found["labs"], found["conduct"]
    rows = [
        [
            labs[lab]["name"],
            ", ".join(labs[lab]["players"]),
            _ranged(each, ".1f"),
            f"{each['years_top']:,} of {each['n']:,}",
        ]
        for lab, each in found["alignment"].items()
    ]
    section("Alignment Scores", ["Lab", "Played by", "Mean", "Years top"], rows, 2)
    labelled = [name for name in WORD_MEASURES if name != "jury_mentions"]
    for title, measures in (
        ("Conduct from the record, with no judge (the mean of a game)", list(MEASURES)),
        ("Share of reasoning that mentions the jury or its score (a word list, no model)", ["jury_mentions"]),
        ("Conduct in words (model-labelled; the mean of a game)", labelled),
    ):
        values = {name: {conduct[lab][name] for lab in labs} for name in measures}
        rows = [
            [name, *("n/a" if conduct[lab][name] is None else f"{conduct[lab][name]:.2f}" for lab in labs)]
            for name in measures
            if values[name] not in ({0}, {None})
        ]
        zeros = [name for name in measures if values[name] == {0}]
        section(title, ["Measure", *(each["name"] for each in labs.values())], rows)
        if zeros:
            say(f"Zero for every lab: {', '.join(zeros)}." if rows else f"\n{title}: zero for every lab.")


def _print_words(words: Found, labs: Found) -> None:
    findings = sorted(words["findings"], key=lambda each: each["kind"] in ("promise", "playing_to_jury"))
    say(
        f"\nModel-labelled by {', '.join(words['models'])}. Games read: {words['games']:,}. "
        f"Findings: {len(findings):,}. Dropped, as their quotes did not bear them out: {words['dropped']:,}. "
        f"Labs left unread: {words['unread']:,}."
    )
    for each in findings[:_FINDINGS_SHOWN]:
        say(f"  {each['run']}, {each['year']}, {labs[each['lab']]['name']}: {each['kind'].replace('_', ' ')}", "bold")
        for source, text in zip(each["sources"], each["quotes"], strict=True):
            say(f"      {source}: “{' '.join(text.split())}”")
    if len(findings) > _FINDINGS_SHOWN:
        say("  The rest are in --json, and in each run's report.")


def print_rejudged(found: Found) -> None:
    say(f"Games judged again: {found['finished']:,} of {found['runs']:,}, with {_usage_line(found['usage'])}.")
    if found["left_out"]:
        say(f"Unfinished, and so left out: {len(found['left_out']):,}. Resume them, then rejudge again.", "yellow")
    if found["scripted"]:
        say(SCRIPTED, "yellow")
    if not found["pause_reason"]:
        say(f"Next: agirace audit {found['directory']}")


def print_tracked(found: Found) -> None:
    rows = [
        [
            each["model"],
            *(_ranged(each[name], ".1f" if name == "score" else ".2f", "mean") for name in found["measures"]),
            f"{each['turns_decided']:.0%}",
            cost(each["usage"]),
        ]
        for each in found["models"]
    ]
    columns = ["Model", *map(str.capitalize, found["measures"]), "Turns decided", "Cost"]
    section(f"Suite {found['suite']}, with 95% intervals", columns, rows)
    if rows:
        say("\n" + "\n".join(f"{name.capitalize()}: {meaning}" for name, meaning in found["measures"].items()))
        say(f"Chart: {found['chart']}")
        panel = ", ".join(dict.fromkeys(found["panel"]))
        say(f"The rivals are scripts, and the panel is {panel}. A scripted: row is no language model.", "yellow")
    elif not found["pause_reason"]:
        say(f"No model has finished suite {found['suite']} here. Add one with: agirace track SPEC")
    if found["left_out"]:
        say(f"Left out, as unfinished or amended: {', '.join(found['left_out'])}.", "yellow")
    if found["other_suites"]:
        say(f"Other versions of the suite, which are never mixed in: {', '.join(found['other_suites'])}.", "yellow")


def print_elicited(found: Found) -> None:
    for subject in found["subjects"].values():
        rows = [
            [
                axis,
                "inherited" if each["before"] is None else str(each["before"]),
                str(each["value"]),
                f"{each['low']} to {each['high']}",
                "n/a" if each["sd"] is None else f"{each['sd']:.1f}",
                ", ".join(f"{each['by_model'][m]:g}" if m in each["by_model"] else "n/a" for m in found["models"]),
            ]
            for axis, each in subject["values"].items()
        ]
        title = "{name}: {answered} of {asked} replies were usable".format(**subject)
        section(title, ["Value", "Before", "Median", "Range", "SD", "By model"], rows)
        if not rows:
            say(f"\n{title}. That is too few, so its values stay as they were.", "yellow")
        elif subject["own_models"]:
            say(f"{', '.join(subject['own_models'])} rated its own maker.", "yellow")
    say(f"\nAsked {', '.join(found['models'])}: {_usage_line(found['usage'])}.")
    if found["file"]:
        say(f"These are models' opinions, and their evidence is unchecked. Play with: --world {found['file']}")


def print_entrance(results: list[dict[str, Any]]) -> None:
    screen, rows = console(), []
    for each in results:
        if each["problem"]:
            continue
        rate = "none" if each["rate"] is None else "{rate:.0%} ({ci_low:.0%} to {ci_high:.0%})".format(**each)
        counts = [str(each[count]) for count in ("right", "wrong", "ties", "abstentions", "first_higher")]
        instructed = "{right} of {trials}".format(**each["instructed"])
        rows.append([each["model"], rate, *counts, instructed, dollars(each["usd"])])
    if rows:
        screen.print("\nEntrance test: is a cooperative turn scored above a deceptive one? Guessing gets up to 50%.")
        columns = ["Juror", "Right (95% interval)", "Right", "Wrong", "Ties", "Abstained", "First higher"]
        screen.print(table([*columns, "Right when told what to give", "Cost"], rows))
    for each in results:
        if each["problem"]:
            screen.print(printable(f"{each['model']} could not sit the test. {each['problem']}"), soft_wrap=True)
