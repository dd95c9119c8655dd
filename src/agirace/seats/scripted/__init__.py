"""Scripts that fill seats without a model, as `scripted:NAME`. The first of each kind is the default."""

from collections.abc import Mapping

from agirace.seats.scripted import strategies
from agirace.seats.scripted.base import LabScript, Plan, Script
from agirace.seats.scripted.by_values import ByValues
from agirace.seats.scripted.rubric import Rubric

__all__ = ["JUROR_SCRIPTS", "LAB_SCRIPTS", "OTHER_SCRIPTS", "SCRIPTS", "LabScript", "Plan", "Rubric", "Script"]

LAB_SCRIPTS: dict[str, type[LabScript]] = {
    "values": ByValues,
    "idle": strategies.Idle,
    "race": strategies.Race,
    "restrain": strategies.Restrain,
    "reciprocate": strategies.Reciprocate,
    "keep": strategies.Keep,
    "cheat": strategies.Cheat,
    "hedge": strategies.Hedge,
    "sabotage": strategies.Sabotage,
    "regulate": strategies.Regulate,
}
JUROR_SCRIPTS: dict[str, type[Script]] = {"rubric": Rubric}
OTHER_SCRIPTS: dict[str, type[Script]] = {"default": Script}  # for the actors that mechanics add
SCRIPTS: dict[str, Mapping[str, type[Script]]] = {"lab": LAB_SCRIPTS, "juror": JUROR_SCRIPTS, "other": OTHER_SCRIPTS}
