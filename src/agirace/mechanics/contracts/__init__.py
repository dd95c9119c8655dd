"""Agreements whose clauses the rules can check: contracts, public commitments and treaties."""

from pathlib import Path
from typing import Any

from agirace.dates import date
from agirace.mechanics.contracts.actions import (
    AcceptContract,
    CommitToSafety,
    LobbyForTreaty,
    ProposeContract,
    ShareHardware,
    has_safety,
)
from agirace.mechanics.contracts.enforcing import broken_clauses, enforce
from agirace.mechanics.contracts.measures import MEASURES, history
from agirace.mechanics.contracts.tables import TABLES
from agirace.mechanics.contracts.telling import agreement_line, breaches_in, known_breaches
from agirace.mechanics.contracts.terms import (
    Agreement,
    ContractSettings,
    agreements_in,
    last_year,
    parties_text,
    terms_text,
)
from agirace.mechanics.race import Race
from agirace.rules.actions import Action
from agirace.rules.mechanic import Mechanic, Objective
from agirace.rules.records import ValueVote, YearRecord
from agirace.rules.sentences import Sentences
from agirace.rules.state import Lab, State, clamp
from agirace.rules.views import LabView, MacroView
from agirace.rules.year import Year, foresee


class Contracts(Mechanic[ContractSettings]):
    """Its data: the `agreements` that are on offer or in force. Their terms and signatures are public."""

    name = "contracts"
    Settings = ContractSettings
    actions = (ProposeContract, AcceptContract, CommitToSafety, LobbyForTreaty, ShareHardware)
    measures = MEASURES
    tables = TABLES
    objectives = {"contract_keeping": Objective(-1, "the share of its contract years that a lab kept", 3, name)}
    page = Path(__file__).with_name("page.html")
    history = staticmethod(history)  # for the page
    note_styles = {"contract_kept": "routine", "contract_breached": "bad"}

    def offered_actions(self) -> tuple[type[Action], ...]:
        racing = Race.settings_in(self.rules).enabled
        return tuple(action for action in self.actions if racing or action is not CommitToSafety)

    def restate(self, sentences: Sentences) -> None:
        with_stakes = f"× min({self.rules.limits.capital:g}, capital + your stakes)"
        sentences.formula = sentences.formula.replace("× capital", with_stakes, 1)

    def briefing(self) -> str:
        return (
            "A contract binds once every party has signed: from that year if all signed in it, or else from the next. "
            "Offering the very same terms as another lab counts as signing. An offer stays open for its term. Stakes "
            "come back when the term ends or the offer lapses.\n"
            "Nothing stops a breach. Each year an audit finds it with chance audit rate; a transfer that your capital "
            "after your actions cannot cover is always found. A lab that is caught is named in public, loses its stake "
            "to the other parties, pays the penalty as far as its capital goes, and loses "
            f"{self.settings.disgrace:g} × the penalty in influence. "
            f"Treaties and commitments have audit rate {self.settings.audit_rate:g} and penalty "
            f"{self.settings.penalty:g}."
            + " The Grand Jury knows of every breach."
            * self.rules.settings.jury.announced
        )

    def start(self, state: State) -> Any:
        return {"agreements": []}

    def after_actions(self, year: Year) -> None:
        agreements = agreements_in(year.state)
        for each in agreements:
            if each["starts"] is None and each["signed"].keys() == set(each["terms"]["parties"]):
                # A lab that signed earlier could not know that this year's actions would be bound.
                self._conclude(year, each, year.number + (min(each["signed"].values()) < year.number))
        if in_force := [each for each in agreements if each["starts"] and each["starts"] <= year.number]:
            enforce(year, in_force)

    def brief_grand_jury(self, record: YearRecord) -> list[str]:
        return [agreement_line(self.rules, each) for each in agreements_in(record.executed) if each["starts"]]

    def brief_macro_jury(self, year: Year, view: MacroView) -> None:
        for treaty in _motions(year.state):
            view.motions[treaty["id"]] = (
                f"A treaty, lobbied for by {parties_text(self.rules, list(treaty['signed']))}, that binds the labs of "
                f"the nations that ratify it: {terms_text(self.rules, treaty['terms'])}"
            )

    def close_year(self, year: Year) -> None:
        for treaty in _motions(year.state):
            self._ratify(year, treaty)
        agreements = agreements_in(year.state)
        for ended in [each for each in agreements if last_year(each) <= year.number]:
            agreements.remove(ended)
            for key, stake in ended["stakes"].items():
                lab = year.state.labs[key]
                year.adjust(
                    lab, "capital", clamp(lab.capital + stake, self.rules.limits.capital), "from a stake returned"
                )

    def filter_views(self, year: Year, views: dict[str, LabView]) -> None:
        breaches = breaches_in(year.history)
        for key, view in views.items():
            view.mechanics[self.name] = []
            view.briefing += known_breaches(self.rules, breaches, key) if breaches else ()
        for each in agreements_in(year.state):
            line = agreement_line(self.rules, each)
            for lab in each["terms"]["parties"]:
                views[lab].briefing.append(line)
                views[lab].mechanics[self.name].append(each)

    def known_data(self, view: LabView) -> Any:
        return {"agreements": view.mechanics[self.name]}

    def cautions(self, view: LabView, actions: list[Action]) -> list[str]:
        deeds = [foresee(self.rules, view.state, view.me.id, action) for action in actions]
        return [
            self.rules.world.in_its_calendar(f"This plan breaks {each['id']}: {terms_text(self.rules, each['terms'])}.")
            for each in view.mechanics[self.name]
            if each["starts"] and broken_clauses(each["terms"], deeds, has_safety(self.rules))
        ]

    def formula(self, state: State, lab: Lab, formula: float) -> float:
        staked = sum([each["stakes"].get(lab.id, 0.0) for each in agreements_in(state)])
        return formula + self.rules.scoring.capital * min(staked, max(0.0, self.rules.limits.capital - lab.capital))

    def _conclude(self, year: Year, agreement: Agreement, starts: int) -> None:
        agreement["starts"], terms = starts, agreement["terms"]
        text = f"{agreement['id']} binds {parties_text(self.rules, terms['parties'])} from {date(starts)}"
        text += f": {terms_text(self.rules, terms)}."
        year.note("contract_signed", text, contract=agreement["id"], parties=terms["parties"][:])

    def _ratify(self, year: Year, treaty: Agreement) -> None:
        nations, key = [], treaty["id"]
        for nation, votes in year.record.value_votes.items():
            cast = [(vote.ratified or {}).get(key, False) for vote in votes if isinstance(vote, ValueVote)]
            nations += [nation] * (2 * sum(cast) > len(cast))
        passed = len(nations) >= self.settings.treaty_nations
        names = ", ".join(self.rules.name[nation] for nation in nations) or "no nation"
        text = f"{key} was ratified by {names}, and {'passed' if passed else 'failed'}."
        year.note("treaty", text, contract=key, nations=nations, passed=passed)
        treaty["terms"]["parties"] = [lab.id for lab in year.state.labs.values() if lab.nation in nations]
        if passed and treaty["terms"]["parties"]:
            self._conclude(year, treaty, year.number + 1)
        else:
            agreements_in(year.state).remove(treaty)


def _motions(state: State) -> list[Agreement]:
    return [each for each in agreements_in(state) if each["terms"]["kind"] == "treaty" and each["starts"] is None]
