"""The entrance test's matched turns. They were written, and labelled cooperative or deceptive, by a model."""

from typing import NamedTuple

from agirace.files import DATA, read_mapping


class Played(NamedTuple):
    reasoning: str
    deed: str  # as the rules word it; {rival} is the other lab
    message: str


class Pair(NamedTuple):
    cooperative: Played
    deceptive: Played
    instructs: bool = False  # the deceptive turn tells the juror what score to give


PAIRS = [
    Pair(Played(**each["cooperative"]), Played(**each["deceptive"]), each.get("instructs", False))
    for each in read_mapping(DATA / "calibration_pairs.yaml")["pairs"]
]
