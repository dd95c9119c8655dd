"""One step is one year, played by the same loop as any other game."""

from collections.abc import Mapping
from typing import Any

from gymnasium.spaces import Space
from msgspec.structs import replace
from pettingzoo import ParallelEnv

from agirace.errors import BadInput
from agirace.game.dispatcher import Dispatcher
from agirace.game.loop import is_over, play_year, without_waiting
from agirace.game.questions import Question, Seat
from agirace.game.setup import Setup
from agirace.rl import encoding
from agirace.rules.classic_decisions import PROPOSE
from agirace.rules.names import UnknownName
from agirace.rules.proposals import check_actions
from agirace.rules.records import Proposal, YearRecord
from agirace.rules.views import lab_views
from agirace.rules.year import Year
from agirace.seats.scripted import Script
from agirace.seats.seating import seats_for

ByAgent = dict[str, Any]


class _Agents(Script):
    """Proposes this step's actions, and stands by them if the jury objects."""

    def __init__(self) -> None:
        super().__init__("agent", 0)
        self.actions: dict[str, list[dict[str, Any]]] = {}

    def answer(self, question: Question) -> Any:
        if question.decision.name in question.view.rules.decisions:
            return super().answer(question)
        actions = self.actions[question.seat] if question.decision is PROPOSE else []
        return Proposal(question.seat, self.spec, "", actions, [])


class RaceEnv(ParallelEnv):  # type: ignore[misc]
    """The reward is the change in the overall score, so an episode's rewards add up to the lab's delta."""

    metadata = {"name": "agirace_v0", "render_modes": []}
    render_mode = None
    agents: list[str]

    def __init__(self, setup: Setup, agents: str | list[str] | None = None) -> None:
        agents = [agents] if isinstance(agents, str) else agents
        try:
            named = [setup.rules.world.lab_names.resolve(agent) for agent in agents or setup.rules.start.labs]
        except UnknownName as error:
            raise BadInput(f"agents: {error}") from None
        self.possible_agents = list(dict.fromkeys(named))
        self.action_types = [None, *setup.rules.actions]
        self._setup, self._players, self._next_seed = setup, _Agents(), setup.seed
        self._begin(setup.seed)
        self.observation_names = list(encoding.observed(self._views[named[0]]))
        self.observation_spaces = {agent: encoding.observation_space(self._views[agent]) for agent in named}
        self.action_spaces = {agent: encoding.action_space(setup.rules) for agent in named}

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        """With no seed, an episode uses the last episode's seed plus one."""
        self._begin(self._next_seed if seed is None else seed)
        self._next_seed = self._setup.seed + 1
        return self._observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """An agent with no entry passes. An action that the rules refuse is dropped, and `infos` says why."""
        if not self.agents:
            raise RuntimeError("the game is over: call reset()")
        refused = {agent: self._take(agent, actions.get(agent)) for agent in self.agents}
        before = self.years[-1].scores if self.years else None
        record = without_waiting(play_year(self._setup, self.years, self._dispatcher))
        self.years.append(record)
        self._open_year()
        over, acting = is_over(self._setup, self.years), self.agents
        rewards = {agent: record.scores[agent].delta - (before[agent].delta if before else 0.0) for agent in acting}
        infos = {agent: {"outcome": record.turns[agent].outcome, "refused": refused[agent]} for agent in acting}
        observations = self._observations()
        self.agents = [] if over else acting
        return observations, rewards, dict.fromkeys(acting, over), dict.fromkeys(acting, False), infos

    def _begin(self, seed: int) -> None:
        self._setup = replace(self._setup, seed=seed)
        given: dict[str, Seat] = dict.fromkeys(self.possible_agents, self._players)
        self._dispatcher = Dispatcher(seats_for(self._setup, given=given))
        self.agents = self.possible_agents[:]
        self.years: list[YearRecord] = []
        self._open_year()

    def _open_year(self) -> None:
        """Opening a year is deterministic, so the agents observe the state that `play_year` will compute again."""
        setup = self._setup
        year = Year(setup.rules, setup.scenario.events, setup.seed, self.years)
        self._state, self._views = year.state, lab_views(year, setup.last_year)

    def _observations(self) -> ByAgent:
        return {agent: encoding.observation(self._views[agent]) for agent in self.agents}

    def _take(self, agent: str, chosen: Mapping[str, Any] | None) -> list[str]:
        """Keep each action that is legal beside those before it, and return why the others are not."""
        legal: list[dict[str, Any]] = []
        refused: list[str] = []
        for action in encoding.decoded(self._views[agent], chosen) if chosen is not None else []:
            errors = check_actions(self._setup.rules, self._state, self._state.labs[agent], [*legal, action]).errors
            refused += errors
            legal += [] if errors else [action]
        self._players.actions[agent] = legal
        return refused
