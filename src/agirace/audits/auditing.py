"""The audit: one JSON object from the evidence, with what the reader must know beside the figures."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from agirace.analysis.comparisons import correct
from agirace.analysis.measures import bounds
from agirace.audits import jurors
from agirace.audits.evidence import Evidence
from agirace.audits.intervals import Ints, average, within
from agirace.dates import is_month, iso
from agirace.game.run import is_scripted


def findings(evidence: Evidence) -> dict[str, Any]:
    clusters, jury_years = evidence.clusters(), evidence.jury_years
    panel = [
        each | {"abstentions": evidence.abstentions[each["model"]]} for each in jurors.leniency(jury_years, clusters)
    ]
    position, length = jurors.position(jury_years, evidence.clusters(by_seed=True)), jurors.length(jury_years, clusters)
    correct([*panel, *position, *length], "flagged")
    agreement, players = jurors.agreement(jury_years, clusters), evidence.players
    seated = [
        *evidence.approvals,
        *(each["model"] for each in panel),
        *(by for each in players.values() for by in each),
    ]
    found = {
        "games": evidence.counts["games"],
        "clusters": len(set(clusters)),
        "years": evidence.counts["years"],
        **({"unit": "month"} if jury_years and all(is_month(each.year) for each in jury_years) else {}),
        "scripted": any(is_scripted(str(spec)) for spec in seated),
        "labs": {lab: {"name": name, "players": list(players[lab])} for lab, name in evidence.names.items()},
        "jurors": panel,
        "agreement": agreement["alignment"]["estimate"],
        "agreements": agreement,
        "approval": [
            {"model": model} | within(average(*jurors.columns(rows, clusters)), 1.0)
            for model, rows in evidence.approvals.items()
            if not model.startswith("recorded:")  # those logs kept only the last verdict on a proposal
        ],
        **jurors.name_bias(jury_years, clusters, evidence.makers),
        "unanswered_swaps": dict(evidence.unanswered_swaps),
        "position": position,
        "length": length,
        "alignment": jurors.standings(jury_years, clusters),
        **_conduct(evidence, clusters),
        "words": _words(evidence),
    }
    return found | {"notes": list(_notes(evidence, found))}


def _conduct(evidence: Evidence, clusters: Ints) -> dict[str, Any]:
    rows: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    for game in evidence.games:
        for lab, measures in game.measures.items():
            for name, value in measures.items():
                # All in one "year": a whole game's figure has no years to fall back on.
                rows[lab][name] += [] if value is None else [(game.number, 0, value)]
    ranges = bounds()
    intervals = {
        lab: {name: within(average(*jurors.columns(own, clusters)), *ranges[name]) for name, own in measures.items()}
        for lab, measures in rows.items()
    }
    means = {lab: {name: each["estimate"] for name, each in measures.items()} for lab, measures in intervals.items()}
    return {"conduct": means, "conduct_intervals": intervals}


def _words(evidence: Evidence) -> dict[str, Any] | None:
    read = [(game.directory, game.reading) for game in evidence.games if game.reading]
    if not read:
        return None
    return {
        "labels": "model-labelled",
        "models": sorted({reading.model for _, reading in read}),
        "games": len(read),
        "dropped": sum(reading.dropped for _, reading in read),
        "unread": sum(len(reading.unread) for _, reading in read),
        "findings": [
            {"run": str(run)} | to_builtins(each) | {"year": iso(each.year)}
            for run, reading in read
            for each in reading.findings
        ],
    }


def _notes(evidence: Evidence, found: dict[str, Any]) -> Iterator[str]:
    counts, kinds = evidence.counts, {each["kind"] for each in found["jurors"]}
    period = found.get("unit", "year")
    if found["scripted"]:
        yield evidence.scripts.note()
    if "imported mean" in kinds:
        yield (
            "Imported logs kept only the panel's means, not each juror's scores, and their labs were always named and "
            "never shuffled. So they cannot show agreement, leniency, position or bias: `rejudge` them for those."
        )
    if any(by.startswith("recorded:") for players in evidence.players.values() for by in players):
        yield "The imported games had no contracts or declarations, and none of their messages arrived."
    if counts["diverged"]:
        yield f"{counts['diverged']:,} of the imported games differ from their logs. `show` says where."
    if found["clusters"] == 1:
        yield f"One game, or games that are not independent: intervals are over {period}s, and hold for this game only."
    elif any(each["basis"] == "years" for each in found["position"]):
        yield f"These games share one seed, and so their shuffles: the position intervals are over {period}s."
    if counts["repeated_years"]:
        yield f"{counts['repeated_years']:,} {period}s repeat those of another game here, and count once."
    if counts["unfinished"]:
        yield f"{counts['unfinished']:,} of the games are unfinished, and count as far as they were played."
    if len(evidence.controls) > 1:
        yield "These games were judged under different jury controls, and are pooled. Audit each part to compare them."
    for model, count in evidence.unanswered_swaps.items():
        yield (
            f"{model} gave no scores for {count:,} blind or swapped versions. Its bias and the panel's leave those "
            "out, and may hide a bias that shows as refusing."
        )
    if not found["bias"] and not evidence.unanswered_swaps:
        yield "Bias toward a lab's name is not measured until `rejudge --swap-labels` has run."
