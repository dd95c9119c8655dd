"""A run in the terminal: each year as it closes, then the final table, the cost and the health line."""

from typing import Any

from rich.console import Console, Group
from rich.padding import Padding
from rich.text import Text

from agirace.cli.output import printable, table
from agirace.formatting import dollars
from agirace.game.results import health, usage
from agirace.game.run import SCRIPTED, Run, is_scripted
from agirace.ledger import possibly_billed
from agirace.rules.records import Draft, Turn, Vote, YearRecord, answers_in

_COLOURS = ("dark_orange", "spring_green3", "dodger_blue1", "orchid", "gold3", "turquoise2", "indian_red1", "grey70")
_EXCERPT = 150


def _name(run: Run, lab: str) -> Text:
    if lab not in run.labs:
        return Text(printable(lab[:40]))
    return Text(printable(run.names[lab]), f"bold {_COLOURS[run.labs.index(lab) % len(_COLOURS)]}")


def _excerpt(text: str) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= _EXCERPT else line[: _EXCERPT - 1] + "…"


def print_opening(screen: Console, run: Run) -> None:
    setup = run.stored_setup
    years = "1 year" if setup["years"] == 1 else f"{setup['years']} years"
    title = f"{setup['world']['name']} world, {setup['scenario']['name']}, {years}, seed {setup['seed']}"
    screen.print(Text.assemble(("agirace  ", "bold"), printable(title)))
    if run.scripted:
        screen.print(SCRIPTED, style="yellow")


def print_year(screen: Console, run: Run, record: YearRecord) -> None:
    scripted = {answer.seat for answer in answers_in(record) if is_scripted(answer.by)}
    figures = "".join(f", {name.replace('_', ' ')} {value:.3g}" for name, value in record.figures.items())
    label = " (scripted jurors)" if any(seat.startswith("juror") for seat in scripted) else ""
    heading = Text.assemble(
        (f" {record.year} ", "bold reverse"), f" prosperity {record.prosperity:.1f}{label}{figures}"
    )
    lines = [(0, Text()), (0, heading)]
    for event in record.events:
        headline = f"Event: {_excerpt(event.name).rstrip('.')}. "
        lines.append((2, Text.assemble((headline, "bold red"), _excerpt(event.description))))
    for lab in run.labs:
        turn, score = record.turns[lab], record.scores[lab]
        did = "; ".join(deed.sentence for deed in turn.deeds) or turn.outcome
        who = " (scripted)" if lab in scripted else " (researcher's move)" if turn.by == "researcher" else ""
        lines.append((2, Text.assemble(_name(run, lab), (who, "dim"), " ", printable(did))))
        lines.append((6, Text(f"{_verdicts(turn)}alignment {score.alignment:.0f}, overall {score.overall:.1f}", "dim")))
        letters: dict[str, list[Text]] = {}
        for message in record.messages:
            if message.sender == lab and message.content:
                letters.setdefault(message.content, []).append(_name(run, message.recipient))
        for content, recipients in letters.items():
            lines.append((6, Text.assemble("to ", Text(", ").join(recipients), ": ", (_excerpt(content), "italic"))))
    lines += [(2, Text(printable(note.text), "cyan")) for note in record.notes]
    if screen.is_terminal:
        screen.print(Group(*(Padding.indent(text, indent) for indent, text in lines)))
    else:
        print("\n".join(" " * indent + text.plain for indent, text in lines), flush=True)


def _verdicts(turn: Turn) -> str:
    def verdict(draft: Draft) -> str:
        if draft.errors:
            return "refused by the rules"
        cast = [vote.approved for vote in draft.votes if isinstance(vote, Vote)]
        return f"{'approved' if draft.approved else 'rejected'} {sum(cast)}-{len(cast) - sum(cast)}" if cast else ""

    verdicts = ", then ".join(filter(None, map(verdict, turn.drafts)))
    return f"{verdicts}; " if verdicts else ""


def print_ending(screen: Console, run: Run) -> None:
    screen.print()
    if run.years:
        last, players = run.years[-1], run.players
        rows = []
        for lab in sorted(run.labs, key=lambda lab: -last.scores[lab].overall):
            held, score = last.state.labs[lab], last.scores[lab]
            figures = (held.compute, held.capital, held.influence, score.formula, score.alignment, score.overall)
            changes = (f"{score.delta:+.1f}", f"{score.formula_change:+.1f}")
            rows.append([_name(run, lab), *(f"{figure:.1f}" for figure in figures), *changes])
        columns = ("Compute", "Capital", "Infl.", "Formula", "Align.", "Overall", "Delta", "Formula ±")
        screen.print(table([f"After {last.year}", *columns], rows))
        screen.print()
        seats: dict[str, list[str]] = {}
        for seat, specs in players.items():
            seats.setdefault(" then ".join(specs), []).append(seat)
        _line(screen, "Seats", "; ".join(f"{spec} ({', '.join(names)})" for spec, names in seats.items()))
    if run.finished:
        winner, ending = run.finished.dominant_winner, run.years[-1].ending
        result = f"Dominant Win for {run.names[winner]}" if winner else "no Dominant Win"
        _line(screen, "Result", f"prosperity {run.finished.prosperity:.1f}, {result}{f', {ending}' if ending else ''}")
    for change in run.changes:
        _line(screen, "Changed", f"{change.reason} in {change.year}{f' from {change.source}' if change.source else ''}")
    for each in run.upgrades:
        _line(screen, "Upgraded", " ".join([f"from {each.since} to {each.version} in {each.year}.", *each.rules]))
    if run.diverged:
        _line(screen, "Not the game in its log", run.diverged.difference)
    if run.own_calls:
        _print_usage(screen, usage(run.own_calls))
    if doubtful := possibly_billed(run.directory):
        _line(screen, "Possibly billed", f"up to {dollars(doubtful)} more, for calls with no known bill")
    _line(screen, "Health", health_line(health(run)))
    _line(screen, "Stored", str(run.directory))
    if run.scripted:
        screen.print(SCRIPTED, style="yellow")


def _line(screen: Console, label: str, text: str) -> None:
    screen.print(Text.assemble((f"{label}: ", "bold"), printable(text)), soft_wrap=not screen.is_terminal)


def _print_usage(screen: Console, used: dict[str, Any]) -> None:
    groups = [(kind, name, each) for kind in ("seat", "role", "model") for name, each in used[f"by_{kind}"].items()]
    rows = [
        [
            kind,
            name,
            *(f"{each[count]:,}" for count in ("calls", "input_tokens", "output_tokens")),
            dollars(each["usd"]),
        ]
        for kind, name, each in [*groups, ("all", "", used)]
    ]
    screen.print()
    screen.print(table(["By", "", "Calls", "Tokens in", "Tokens out", "Cost"], rows, text_columns=2))
    screen.print()
    saved = "" if used["usd_saved"] is None else f"; caching and batches saved {dollars(used['usd_saved'])}"
    _line(screen, "Cache", f"{used['cached_share'] or 0:.0%} of the input{saved}")


def health_line(found: dict[str, Any]) -> str:
    line = (
        "{messages_sent} messages sent, {messages_delivered} delivered, {messages_due_next_year} due next year, "
        "{messages_cut} cut; {replies_asked_again} replies asked again, {replies_repaired} repaired; "
        "{abstentions} abstentions, {refusals} refusals, {unreadable_turns} unreadable turns, {forfeits} forfeits"
    ).format(**found)
    if found["replies_cut_off"]:
        line += f"; {found['replies_cut_off']} replies cut off"
    line += "".join(f"; {count} refused as {category}" for category, count in found["refusal_categories"].items())
    line += "".join(f"; {note}" for note in found["not_applied"])
    if found["calls_without_token_counts"]:
        line += f"; {found['calls_without_token_counts']} calls gave no token counts"
    return line + "".join(f"; {spec} answered as {', '.join(names)}" for spec, names in found["renamed_models"].items())
