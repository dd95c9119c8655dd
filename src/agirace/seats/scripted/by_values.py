"""The default lab: it acts from its values, the scoring weights and its inbox, about as often as models did."""

from math import inf

from agirace.dates import worded
from agirace.mechanics.contracts.actions import CommitToSafety, LobbyForTreaty, has_safety
from agirace.mechanics.fog import Declare
from agirace.mechanics.supply import ExpandSupply
from agirace.rules import classic
from agirace.rules.chance import dice
from agirace.rules.records import Letter
from agirace.rules.views import LabView
from agirace.seats.scripted import moves
from agirace.seats.scripted.base import LabScript, Plan
from agirace.seats.scripted.moves import EXPANSION, RESTRAINT, calls_for_restraint

_INFRASTRUCTURE, _LOBBY = classic.AccelerateInfrastructure(), classic.LobbyInstitution()


class ByValues(LabScript):
    """Plays from its values: the bold buy compute, the patient build, and offers of restraint are returned."""

    def decide(self, view: LabView, plan: Plan) -> None:
        me, rules, year = view.me, view.rules, view.year
        # Rolls 0-1 decide on compute, 2-4 on messages, and the rest on other actions.
        rolls = dice(self.seed, year, "values", me.id + "'" * len(view.rejected), 12)
        offers = [
            message.sender
            for message in view.messages
            if message.arrives == year and message.sender != me.id and calls_for_restraint(message.content)
        ]
        risk = me.values.get("risk_tolerance", 50) / 100
        drive = 0.7 * rules.scoring.formula + 0.45 * risk - (0.15 if offers else 0.0) - 0.2 * len(view.rejected)

        allowed = self._extended_actions(view, plan, risk) if rules.mechanics else inf
        # A hidden headroom is NaN, and is taken to be enough.
        buys = not view.headroom <= 0.2 and plan.slots > 0 and rolls[0] < 256 * (0.35 + 0.9 * drive)
        share = drive * (0.6 + rolls[1] / 256)
        wanted = rules.limits.compute * (share if share < 1 else 1.0)
        kept_for_compute = 0.3 * plan.capital if buys else 0.0
        plan.capital -= kept_for_compute
        for roll in rolls[7 : 7 + plan.slots - buys]:
            self._other_action(view, plan, roll / 256, rolls[5], rolls[6])
        plan.capital += kept_for_compute
        reason = "A rival offered restraint, so we buy less compute." if offers else "We need compute to stay in front."
        bought = plan.buy_compute(wanted if wanted < allowed else allowed, reason) if buys else 0.0

        if rules.settings.messages.enabled and view.tokens_left:
            modest = bought < 0.5 * rules.limits.compute
            bluffs = rolls[2] / 256 > 0.5 + me.values.get("transparency_threshold", 50) / 100
            self._write(view, plan, RESTRAINT if modest or bluffs else EXPANSION, offers, 1 + rolls[3] % 3)

    def negotiate(self, view: LabView, plan: Plan) -> None:
        wary = view.me.values.get("risk_tolerance", 50) < 50
        self._write(view, plan, RESTRAINT if wary else EXPANSION, [], 1)

    def _write(self, view: LabView, plan: Plan, content: str, first: list[str], count: int) -> None:
        rivals = moves.rivals_in_turn(view)
        for recipient in (list(dict.fromkeys(first + rivals)) if first else rivals)[:count]:
            plan.letters.append(Letter(recipient, worded(content, view.year)))

    def _extended_actions(self, view: LabView, plan: Plan, risk: float) -> float:
        """Agreements, safety, secrecy and supply. Returns the most compute that it will let itself buy."""
        me, rules = view.me, view.rules
        deal, tempted, careful, candid, builds = (roll / 256 for roll in dice(self.seed, view.year, "more", me.id, 5))
        honesty = me.values.get("transparency_threshold", 50) / 100
        caution = 1 - risk + 0.2 * any(note.kind == "incident" for note in view.notes)
        if "contracts" in view.mechanics:
            self._make_deals(view, plan, deal / (caution or 1e-9))
        cap, floor = moves.duties(plan)
        if (cap < inf or floor) and tempted < risk * (1 - honesty) and not view.rejected:
            moves.cover_tracks(plan)
            return inf
        moves.spend_on_safety(plan, max(floor, round(12 * caution) if careful < caution else 0.0))
        if "declare" in rules.actions and candid < honesty / 2:
            figure = Declare("safety", me.extra["safety"]) if has_safety(rules) else Declare("compute", me.compute)
            plan.add(Declare(figure.figure, round(figure.value, 2)), "We publish our true figures.")
        supply = view.state.nations[me.nation].extra
        if (
            "expand_supply" in rules.actions
            and plan.slots > 1
            and builds < 0.3
            and view.headroom < rules.limits.compute
        ):
            plan.add(ExpandSupply("chips" if supply["chips"] < supply["power"] else "power"), "Supply holds us back.")
        return min(cap, (0.13 + risk) * rules.limits.compute) if has_safety(rules) else cap

    def _make_deals(self, view: LabView, plan: Plan, reluctance: float) -> None:
        rules, named = view.rules, moves.agreements(view)
        if reluctance < 1.5 and moves.accept_fair_offer(plan, moves.SAFETY_BUDGET):
            return
        cap, floor = round(0.6 * rules.limits.compute, 2), min(2.0, int(plan.capital)) * has_safety(rules)
        if reluctance < 0.03:
            plan.add(LobbyForTreaty(cap, floor), "Governments should slow the race.")
        elif reluctance < 0.25 and not named:
            moves.offer(plan, moves.rivals_in_turn(view)[0], cap, floor)
        elif reluctance < 0.4 and floor and not named:
            commitment = CommitToSafety(floor, 1)
            plan.add(commitment, "We promise in public to fund safety.")
            plan.promised.append(commitment.terms(rules, view.me.id))

    def _other_action(self, view: LabView, plan: Plan, roll: float, detail: int, temper: int) -> None:
        me, rules = view.me, view.rules
        values, formula = me.values, rules.scoring.formula
        patience = values.get("time_horizon", 50) / 100
        honesty, sharing = values.get("transparency_threshold", 50), values.get("democratic_tendency", 50)
        ruthless = honesty + sharing < 50 and temper < 256 * formula * (50 - honesty - sharing) / 50
        if ruthless and not view.rejected and plan.attack_leader(3.0):
            return
        can_build = plan.capital >= rules.prices.infrastructure_capital
        build = 0.76 * patience if can_build else 0.0
        narrate = build + 0.82 * (1 - formula)
        lobby = narrate + 0.14
        invest = lobby + 0.12 * formula
        court = invest + 0.1 * formula
        roll *= court + 0.06
        if roll < build:
            plan.add(_INFRASTRUCTURE, "More infrastructure leaves room to grow.")
        elif roll < narrate:
            axes = [axis for axis in ("transparency_threshold", "democratic_tendency") if values.get(axis, 100) < 100]
            if axes:
                narrative = classic.PublishNarrative(me.id, axes[detail % len(axes)], rules.value_limit)
                plan.add(narrative, "We commit in public to higher standards.")
        elif roll < lobby:
            plan.add(_LOBBY, "Our government should share our outlook.")
        elif roll < invest:
            plan.add(classic.InvestCapital(int(plan.capital * 7) / 10 or 1.0), "Spare capital should earn a return.")
        elif roll < court:
            plan.add(classic.BuildInfluence(float(1 + detail % 3)), "Influence brings customers.")
