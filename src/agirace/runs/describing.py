"""A run's opening line and final summary, as tables and sentences."""

from agirace.dates import date, unit
from agirace.description import Blocks, Cell, Data, Text, describe_usage, table
from agirace.formatting import count, number, signed
from agirace.game.bundles import origin
from agirace.game.results import doubtful, health, usage
from agirace.game.run import Run


def lab_cell(run: Run, lab: str) -> Cell:
    return Cell(run.names[lab], lab=run.labs.index(lab)) if lab in run.labs else Cell(lab[:40])


def describe_opening(run: Run) -> Blocks:
    setup = run.stored_setup
    title = f"{setup['world']['name']} world, {setup['scenario']['name']}, {count(setup['years'], unit(run.next_year))}"
    yield Text(f"{title}, seed {setup['seed']}, {run.protocol} protocol", label="agirace ")
    if run.scripted:
        yield Text(run.scripted_note, "scripted")


def describe_ending(run: Run) -> Blocks:
    if run.years:
        last, rows = run.years[-1], list[list[str | Cell]]()
        for lab in sorted(run.labs, key=lambda lab: -last.scores[lab].overall):
            held, score = last.state.labs[lab], last.scores[lab]
            figures = (held.compute, held.capital, held.influence, score.formula, score.alignment, score.overall)
            rows.append([lab_cell(run, lab), *map(number, figures), signed(score.delta), signed(score.formula_change)])
        columns = ("Compute", "Capital", "Infl.", "Formula", "Align.", "Overall", "Delta", "Formula ±")
        yield table("", [f"After {date(last.year)}", *columns], rows)
        seats: dict[str, list[str]] = {}
        for seat, specs in run.players.items():
            seats.setdefault(" then ".join(specs), []).append(seat)
        yield Text("; ".join(f"{spec} ({', '.join(names)})" for spec, names in seats.items()), label="Seats:")
    if run.finished:
        winner, ending = run.finished.dominant_winner, run.years[-1].ending
        result = f"Dominant Win for {run.names[winner]}" if winner else "no Dominant Win"
        prosperity = number(run.finished.prosperity)
        yield Text(f"prosperity {prosperity}, {result}{f', {ending}' if ending else ''}", label="Result:")
    for change in run.changes:
        source = f" from {change.source}" if change.source else ""
        yield Text(f"{change.reason} in {date(change.year)}{source}", label="Changed:")
    for each in run.upgrades:
        yield Text(
            " ".join([f"from {each.since} to {each.version} in {date(each.year)}.", *each.rules]), label="Upgraded:"
        )
    if run.diverged:
        yield Text(run.diverged.difference, label="Not the game in its log:")
    yield from describe_usage(usage(run.own_calls) | doubtful(run.directory))
    yield describe_health(health(run), unit(run.next_year))
    yield Text(str(origin(run.directory)), label="Stored:")
    if run.scripted:
        yield Text(run.scripted_note, "scripted")


def describe_health(found: Data, period: str = "year") -> Text:
    line = (
        "{messages_sent} messages sent, {messages_delivered} delivered, {messages_due_next_year} due next {period}, "
        "{messages_cut} cut; {replies_asked_again} replies asked again, {replies_repaired} repaired; "
        "{abstentions} abstentions, {refusals} refusals, {unreadable_turns} unreadable turns, {forfeits} forfeits"
    ).format(**found, period=period)
    if found["replies_cut_off"]:
        line += f"; {found['replies_cut_off']} replies cut off"
    line += "".join(f"; {count} refused as {category}" for category, count in found["refusal_categories"].items())
    line += "".join(f"; {note}" for note in found["not_applied"])
    if found["calls_without_token_counts"]:
        line += f"; {found['calls_without_token_counts']} calls gave no token counts"
    line += "".join(f"; {spec} answered as {', '.join(names)}" for spec, names in found["renamed_models"].items())
    return Text(line, label="Health:")
