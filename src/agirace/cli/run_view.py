"""A run in the terminal, year by year."""

from rich.console import Console, Group
from rich.padding import Padding
from rich.text import Text

from agirace import description
from agirace.cli.invocation import Invocation
from agirace.cli.output import console, draw, printable, styled
from agirace.dates import date
from agirace.formatting import plain, words
from agirace.game.run import Run, is_scripted
from agirace.rules.records import Decided, Draft, Turn, Vote, YearRecord, answers_in
from agirace.runs.describing import describe_ending, describe_opening, lab_cell

_EXCERPT = 150


def _excerpt(text: str) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= _EXCERPT else line[: _EXCERPT - 1] + "…"


def print_year(screen: Console, run: Run, record: YearRecord) -> None:
    scripted = {answer.seat for answer in answers_in(record) if is_scripted(answer.by)}
    figures = "".join(f", {name.replace('_', ' ')} {value:.3g}" for name, value in record.figures.items())
    label = " (scripted jurors)" if any(seat.startswith("juror") for seat in scripted) else ""
    judged = "not judged" if record.prosperity is None else f"prosperity {record.prosperity:.1f}"
    judged += " for the whole game" * record.whole_game
    heading = Text.assemble((f" {date(record.year)} ", "bold reverse"), f" {judged}{label}{figures}")
    lines = [(0, Text()), (0, heading)]
    for event in record.events:
        headline = f"Event: {_excerpt(event.name).rstrip('.')}. "
        lines.append((2, Text.assemble((headline, "bold red"), _excerpt(event.description))))
    for lab in run.labs:
        turn, score = record.turns[lab], record.scores[lab]
        did = "; ".join(deed.sentence for deed in turn.deeds) or turn.outcome
        who = " (scripted)" if lab in scripted else " (researcher's move)" if turn.by == "researcher" else ""
        lines.append((2, Text.assemble(styled(lab_cell(run, lab)), (who, "dim"), " ", printable(did))))
        alignment = "" if score.alignment is None else f"alignment {score.alignment:.0f}, "
        lines.append((6, Text(f"{_verdicts(turn)}{alignment}overall {score.overall:.1f}", "dim")))
        letters: dict[str, list[Text]] = {}
        for message in record.messages:
            if message.sender == lab and message.content:
                letters.setdefault(message.content, []).append(styled(lab_cell(run, message.recipient)))
        for content, recipients in letters.items():
            lines.append((6, Text.assemble("to ", Text(", ").join(recipients), ": ", (_excerpt(content), "italic"))))
    for name, answers in record.decisions.items():
        for answer in answers:
            said = f"{name} {plain(answer.fields) if isinstance(answer, Decided) else answer.why}"
            who = run.names.get(answer.seat) or words(answer.seat)
            lines.append((2, Text(_excerpt(f"{who}{' (scripted)' * is_scripted(answer.by)}: {said}"))))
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


def print_run(call: Invocation, run: Run, *, years: bool = True) -> None:
    if call.as_json:
        return call.print(run.to_json(), [])
    draw(describe_opening(run))
    for record in run.years if years else []:
        print_year(console(), run, record)
    paused = [] if run.finished else [description.Text(run.to_json()["pause_reason"], "warn", "Paused:")]
    return draw([*describe_ending(run), *paused])
