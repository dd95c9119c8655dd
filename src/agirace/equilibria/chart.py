"""Where cooperation holds, as the audit rate and the penalty vary."""

from typing import Any

from agirace.equilibria.stability import NO, UNCLEAR, YES
from agirace.formatting import signed
from agirace.reports.figure import Chart

HOLDS = {YES: "holds", NO: "fails", UNCLEAR: "unclear"}
_COLOURS = ["var(--good)", "var(--bad)", "var(--faint)"]


def cooperation_figure(result: dict[str, Any]) -> Chart:
    import altair as alt

    rows = [
        {"rate": cell["audit_rate"], "penalty": cell["penalty"], "verdict": HOLDS[cell["verdict"]]}
        | {"gain": signed(cell["best_departure"]["gain"])}
        for cell in result["cooperation"]
    ]
    cells = alt.Chart(alt.InlineData(rows)).encode(
        x=alt.X("rate:O", title="Audit rate", axis=alt.Axis(labelAngle=0)),
        y=alt.Y("penalty:O", title="Penalty", sort="descending"),
    )
    colour = alt.Color("verdict:N", scale=alt.Scale(domain=[*HOLDS.values()], range=_COLOURS), legend=None)
    chart = alt.layer(
        cells.mark_rect(opacity=0.25, stroke="white", strokeWidth=3).encode(color=colour),
        cells.mark_text(dy=-8, fontWeight="bold", fontSize=12).encode(text="verdict:N", color=colour),
        cells.mark_text(dy=9, color="var(--ink)").encode(text="gain:N"),
    ).properties(width=460, height=210)
    style = chart.configure_title(anchor="start", offset=12).configure_view(stroke=None)
    caption = (
        "Whether it is an equilibrium for every lab to keep a restraint agreement, and the most that one lab gains in "
        f"overall score by departing alone. World {result['world']}, {len(result['seeds'])} seeds."
    )
    return Chart("cooperation", "Where cooperation holds", style.to_dict(), caption, result["note"])
