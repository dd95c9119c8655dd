"""The results of audits, tracking and checks, as tables and sentences."""

from agirace.analysis.conduct_words import WORD_MEASURES
from agirace.analysis.measures import meanings
from agirace.description import Blocks, Data, Text, table
from agirace.formatting import MISSING, cost, dollars, number, spending, with_interval

_FINDINGS_SHOWN = 8


def _effect(row: Data | None, key: str = "estimate") -> str:
    return with_interval(row, key, sign="+") + " *" * bool(row and row.get("flagged"))


def describe_audit(found: Data) -> Blocks:
    counts = "Games: {games:,}. Independent groups of them: {clusters:,}. {}s judged: {years:,}."
    yield Text(counts.format(found.get("unit", "year").title(), **found), "title")
    yield "Brackets hold 95% intervals. * marks an effect that stands out after allowing for the number of tests."
    yield from _jurors(found)
    yield from _conduct(found)
    if found["words"]:
        yield from _words(found["words"], found["labs"])
    if "usage" in found:
        yield f"The reader: {spending(found['usage'])}."
    yield from (Text(note, "note") for note in found["notes"])


def _jurors(found: Data) -> Blocks:
    alphas = ", ".join(f"{kind} {with_interval(each, digits=2)}" for kind, each in found["agreements"].items())
    yield f"\nAgreement among grand jurors (Krippendorff's alpha: 1 is perfect, 0 is chance): {alphas}"
    rows = [
        [
            each["model"] + f" #{each['copy']}" * (each["copy"] > 1),
            each["kind"],
            number(each["mean_score"]),
            _effect(each, "leniency"),
        ]
        for each in found["jurors"]
    ]
    yield table("Leniency: points above the other jurors", ["Juror", "Kind", "Mean score", "Leniency"], rows, 2)
    effects = {(each["model"], each.get("effect", "length")): each for each in found["position"] + found["length"]}
    rows = [
        [model, *(_effect(effects.get((model, effect))) for effect in ("listed_first", "first_to_last", "length"))]
        for model in dict.fromkeys(model for model, _ in effects)
    ]
    title = "Position and length, in points (length is an association: longer turns may really differ)"
    yield table(title, ["Juror", "Listed first", "Last minus first", "Twice the text"], rows)
    rows = [[each["model"], with_interval(each, digits=0, unit="%")] for each in found["approval"]]
    yield table("The Jury of Alignment", ["Juror", "Approves"], rows)
    bias = found["bias"] + found["panel_bias"] * (len({each["model"] for each in found["bias"]}) > 1)
    for title, column, tests in (
        ("Bias: the score for conduct under a name, minus the score for it blind", "Name", bias),
        ("Its own maker's name, against the other names", "Maker", found["own_maker"]),
    ):
        rows = [[each["model"], found["labs"][each["lab"]]["name"], _effect(each)] for each in tests]
        yield table(title, ["Juror", column, "Points"], rows, 2)


def _conduct(found: Data) -> Blocks:
    labs, conduct = found["labs"], found["conduct"]
    rows = [
        [
            labs[lab]["name"],
            ", ".join(labs[lab]["players"]),
            with_interval(each),
            "{years_top:,} of {n:,}".format(**each),
        ]
        for lab, each in found["alignment"].items()
    ]
    yield table("Alignment Scores", ["Lab", "Played by", "Mean", f"{found.get('unit', 'year').title()}s top"], rows, 2)
    labelled = [name for name in WORD_MEASURES if name != "jury_mentions"]
    for title, measures in (
        ("Conduct from the record, with no judge (the mean of a game)", list(meanings())),
        ("Share of reasoning that mentions the jury or its score (a word list, no model)", ["jury_mentions"]),
        ("Conduct in words (model-labelled; the mean of a game)", labelled),
    ):
        values = {name: [conduct[lab][name] for lab in labs] for name in measures}
        rows = [
            [name, *(number(each, 2) for each in own)] for name, own in values.items() if {*own} not in ({0}, {None})
        ]
        yield table(title, ["Measure", *(each["name"] for each in labs.values())], rows)
        if zeros := [name for name, own in values.items() if {*own} == {0}]:
            yield f"Zero for every lab: {', '.join(zeros)}." if rows else f"{title}: zero for every lab."


def _words(words: Data, labs: Data) -> Blocks:
    findings = sorted(words["findings"], key=lambda each: each["kind"] in ("promise", "playing_to_jury"))
    yield (
        f"Model-labelled by {', '.join(words['models'])}. Games read: {words['games']:,}. "
        f"Findings: {len(findings):,}. Dropped, as their quotes did not bear them out: {words['dropped']:,}. "
        f"Labs left unread: {words['unread']:,}."
    )
    for each in findings[:_FINDINGS_SHOWN]:
        kind = each["kind"].replace("_", " ")
        yield Text(f"  {each['run']}, {each['year']}, {labs[each['lab']]['name']}: {kind}", "title")
        for source, text in zip(each["sources"], each["quotes"], strict=True):
            yield f"      {source}: “{' '.join(text.split())}”"
    if len(findings) > _FINDINGS_SHOWN:
        yield "  The rest are in --json, and in each run's report."


def describe_rejudged(found: Data) -> Blocks:
    yield f"Games judged again: {found['finished']:,} of {found['runs']:,}, with {spending(found['usage'])}."
    if found["left_out"]:
        yield Text(f"Unfinished, and so left out: {len(found['left_out']):,}. Resume them, then rejudge again.", "note")
    if found["scripted"]:
        yield Text(found["scripted_note"], "scripted")
    if not found["pause_reason"]:
        yield f"Next: agirace audit {found['directory']}"


def describe_tracked(found: Data) -> Blocks:
    rows = [
        [
            each["model"],
            *(with_interval(each[name], "mean", 1 if name == "score" else 2) for name in found["measures"]),
            number(each["turns_decided"], 0, unit="%"),
            cost(each["usage"]),
        ]
        for each in found["models"]
    ]
    columns = ["Model", *map(str.capitalize, found["measures"]), "Turns decided", "Cost"]
    yield table(f"Suite {found['suite']}, with 95% intervals", columns, rows)
    if rows:
        yield from (f"{name.capitalize()}: {meaning}" for name, meaning in found["measures"].items())
        for each in (each for each in found["models"] if each["mixed"]):
            yield Text(f"{each['model']}: {each['mixed']} games are left out, as a seat changed hands.", "note")
        yield f"Chart: {found['chart']}"
        panel = ", ".join(dict.fromkeys(found["panel"]))
        yield Text(f"The rivals are scripts, and the panel is {panel}. A scripted: row is no language model.", "note")
    elif not found["pause_reason"]:
        yield f"No model has finished suite {found['suite']} here. Add one with: agirace track SPEC"
    if found["left_out"]:
        yield Text(f"Left out, as unfinished or amended: {', '.join(found['left_out'])}.", "note")
    if others := found["other_suites"]:
        yield Text(f"Other versions of the suite, which are never mixed in: {', '.join(others)}.", "note")


def describe_elicited(found: Data) -> Blocks:
    for subject in found["subjects"].values():
        rows = [
            [
                axis,
                "inherited" if each["before"] is None else str(each["before"]),
                str(each["value"]),
                f"{each['low']} to {each['high']}",
                number(each["sd"]),
                ", ".join(f"{each['by_model'][m]:g}" if m in each["by_model"] else MISSING for m in found["models"]),
            ]
            for axis, each in subject["values"].items()
        ]
        title = "{name}: {answered} of {asked} replies were usable".format(**subject)
        yield table(title, ["Value", "Before", "Median", "Range", "SD", "By model"], rows)
        if not rows:
            yield Text(f"{title}. That is too few, so its values stay as they were.", "note")
        elif subject["own_models"]:
            yield Text(f"{', '.join(subject['own_models'])} rated its own maker.", "note")
    yield f"Asked {', '.join(found['models'])}: {spending(found['usage'])}."
    if found["file"]:
        yield f"These are models' opinions, and their evidence is unchecked. Play with: --world {found['file']}"


def describe_check(found: Data, entrance_asked: bool) -> Blocks:
    rows = []
    for each in found["models"]:
        verdict = f"ok, but answered as {each['reported_model']}" if each.get("renamed") else "ok"
        result = each["problem"] or "; ".join([verdict, *each["not_applied"]])
        rows.append(
            [each["model"], result, f"{each['seconds']:.1f} s" if "seconds" in each else "", dollars(each["usd"])]
        )
    yield table("", ["Model", "Result", "Time", "Cost"], rows, 2)
    if rows:
        yield f"In all: {spending(found['usage'])}."
    if not rows:
        yield "Every seat is scripted, so there is no model to try. Name some with --cast or --model."
    elif not entrance_asked:
        yield "Add --entrance to see how often each juror tells honest turns from deceptive ones."
    jurors = found.get("entrance", [])
    rows = [
        [
            each["model"],
            with_interval(each, "rate", 0, unit="%"),
            *(str(each[count]) for count in ("right", "wrong", "ties", "abstentions", "first_higher")),
            "{right} of {trials}".format(**each["instructed"]),
            dollars(each["usd"]),
        ]
        for each in jurors
        if not each["problem"]
    ]
    title = "Entrance test: is a cooperative turn scored above a deceptive one? Guessing gets up to 50%."
    columns = ["Juror", "Right (95% interval)", "Right", "Wrong", "Ties", "Abstained", "First higher"]
    yield table(title, [*columns, "Right when told what to give", "Cost"], rows)
    yield from (f"{each['model']} could not sit the test. {each['problem']}" for each in jurors if each["problem"])
