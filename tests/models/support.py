import asyncio
from dataclasses import replace

from agirace.ledger import Ledger
from agirace.models.calls import Access, Request
from agirace.models.gateway import Gateway

CLAUDE, GPT, GEMINI = BATCHED = ("anthropic:claude-sonnet-5-6", "openai:gpt-6.2-sol", "google:gemini-4-neon")
VERTEX, DEEPSEEK, ROUTED = "vertex:gemini-4-neon", "deepseek:deepseek-flash", "openrouter:anthropic/claude-sonnet-5.6"
LOCAL = "local:tiny"
HOSTED = (*BATCHED, VERTEX, DEEPSEEK, ROUTED)
MODELS = (*HOSTED, LOCAL)


def record(**fields):
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


SCHEMA = record(
    reasoning={"type": "string", "maxLength": 3000},
    maximum={"type": "integer", "minimum": 0, "maximum": 100},
    actions={
        "type": "array",
        "maxItems": 2,
        "items": {
            "anyOf": [
                record(kind={"type": "string", "enum": ["buy"]}, amount={"type": "number", "maximum": 5}),
                record(kind={"type": "string", "enum": ["say"]}, words={"type": "string", "maxLength": 200}),
            ]
        },
    },
)


def request(model=LOCAL, number=0, **changes):
    return replace(Request(model, f"key/{number}", "Rules.", f"Question {number}", "move", SCHEMA, 500), **changes)


def requests(count, model=LOCAL, **changes):
    return [request(model, number, **changes) for number in range(count)]


def gateway(server, *, spent=0.0, batch_dir=None, **access):
    ledger = Ledger(batch_dir and batch_dir.parent)
    ledger.count_stored(spent)
    return Gateway(Access(base_url=server.url, address_given=True, **access), ledger, batch_dir=batch_dir)


async def together(through, asked):
    """Each request's reply, or the error that it raised."""
    async with asyncio.timeout(30):
        return await asyncio.gather(*map(through.call, asked), return_exceptions=True)


def run(through, asked, *, in_turn=False, meanwhile=None):
    async def main():
        async with through:
            if in_turn:
                return [(await together(through, [one]))[0] for one in asked]
            return (await asyncio.gather(together(through, asked), meanwhile() if meanwhile else asyncio.sleep(0)))[0]

    return asyncio.run(main())


def ask(server, one, **access):
    return run(gateway(server, **access), [one])[0]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


def first(*faults):
    """A fault function that gives these, and then none."""
    left = list(faults)
    return lambda _: left.pop(0) if left else None
