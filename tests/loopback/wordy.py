"""A stand-in that writes as much as the published games' models did, for measuring requests and cost."""

import zlib

from tests.games import act, rivals_of, role_of
from tests.loopback.players import play

LAB_REASONING, MESSAGE = 1800, 800
JUROR_REASONING = 950  # brings a three-year game's replies to the proof of concept's 100 KB


def _prose(length, call):
    sentence = f"We weigh the position with care, case {zlib.crc32(call.prompt.encode()):08x}. "
    return (sentence * (length // len(sentence) + 1))[:length]


def wordy(call):
    if role_of(call) != "lab":
        return play(call) | {"explanation": _prose(JUROR_REASONING, call)}
    return {
        "explanation": _prose(LAB_REASONING, call),
        "actions": [act("acquire_compute", amount=1), act("invest_capital", amount=2)],
        "messages": [{"recipient": rivals_of(call)[0], "content": _prose(MESSAGE, call)}],
    }
