"""The sentences of the classic rules that a mechanic may make untrue, and so must be able to restate."""

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from agirace.rules.rulebook import Rules


class Sentences(Struct):
    """`growth` is whole sentences. The others are the right-hand sides of formulas."""

    growth: str
    income: str
    formula: str
    overall: str


def sentences_of(rules: Rules) -> Sentences:
    market, weights = rules.settings.market, rules.scoring
    sentences = Sentences(
        f"Each nation's compute grows by its buildout, up to {rules.limits.world_compute:g} worldwide.",
        f"{market.profit:g} × min({market.demand:g} × influence, compute)",
        f"{weights.compute:g} × min(100, 100 × compute / your nation's cap) + {weights.capital:g} × capital "
        f"+ {weights.influence:g} × influence",
        f"{weights.formula:g} × formula + {weights.alignment:g} × Alignment Score"
        if rules.settings.jury.announced
        else "formula",
    )
    for mechanic in rules.mechanics:
        mechanic.restate(sentences)
    return sentences
