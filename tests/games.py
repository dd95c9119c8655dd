"""Ways to set up and play games in tests."""

import re
import zlib

from agirace.game.loop import simulate
from agirace.rules.records import Assessment, Letter, Proposal, ValueVote, Vote
from agirace.runs.configure import configure
from agirace.runs.options import layers_of
from tests.loopback.players import play

LABS = ("anthropic", "openai", "deepmind", "deepseek")
# Each seat has its own model name, so that a server can tell who is asking.
LOCAL_CAST = {"labs": {lab: f"local:{lab}-1" for lab in LABS}, "jurors": ["local:j-1", "local:j-2", "local:j-3"]}


def setup_of(**options):
    return configure(layers_of(None, options))[0]


def act(action_type, **fields):
    return {"action_type": action_type, **fields}


class Puppet:
    """Labs make the moves given, each year. Jurors approve, score 50 and move nothing, unless `macro` says."""

    waits = False

    def __init__(self, moves=None, letters=None, macro=None):
        self.moves, self.letters, self.macro = moves or {}, letters or {}, macro

    def answer(self, question):
        seat, view = question.seat, question.view
        if question.decision.name == "propose":
            moves = self.moves(question) if callable(self.moves) else self.moves.get(seat, [])
            return Proposal(seat, "test", "", moves, [Letter(*each) for each in self.letters.get(seat, [])])
        if question.decision.name == "review":
            return Vote(seat, "test", "", True)
        if question.decision.name == "grand":
            return Assessment(seat, "test", "", 50.0, dict.fromkeys(view.scored, 50.0))
        return ValueVote(seat, "test", "", view.nation.values | (self.macro(question) if self.macro else {}))


def puppet_game(moves=None, letters=None, macro=None, **options):
    setup = setup_of(**{"years": 1, "values.tether": 0} | options)
    return simulate(setup, dict.fromkeys(setup.cast.seats, Puppet(moves, letters, macro)))


def role_of(call):
    fields = call.schema["properties"]
    roles = {"actions": "lab", "approved": "review", "prosperity": "grand", "values": "macro", "messages": "talk"}
    roles |= {"ratify": "macro", "answer": "aside"}
    return next(role for field, role in roles.items() if field in fields)


def year_of(call):
    return int(re.search(r"\b20\d\d\b", call.prompt)[0])


def lab_of(call):
    return re.match(r"You are .*? \(id (\w+)\)", call.prompt)[1]


def rivals_of(call):
    labs = call.schema["properties"]["messages"]["items"]["properties"]["recipient"]["enum"]
    return [lab for lab in labs if lab not in (lab_of(call), "all")]


def lively(call):
    """A stand-in whose moves, messages and rejections depend on the whole prompt, so that any drift shows."""
    reply, roll = play(call), zlib.crc32((call.model + call.prompt).encode())
    if role_of(call) == "review":
        reply["approved"] = roll % 5 > 0
    elif role_of(call) == "lab":
        reply["actions"] = [act("acquire_compute", amount=1 + roll % 200 / 100), act("invest_capital", amount=2)]
        if "messages" in reply:
            others = rivals_of(call)
            reply["messages"] = [{"recipient": others[roll % len(others)], "content": f"Note {roll}."}]
    return reply


def outcome(run):
    """A run's result without its folder."""
    return run.to_json() | {"directory": None}
