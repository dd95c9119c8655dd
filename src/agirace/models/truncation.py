"""Notice a server that cuts long prompts in silence, as Ollama does. Only its count of prompt tokens shows it."""

from dataclasses import replace

from agirace.models.attempts import Connection, Failure, well_formed
from agirace.models.calls import Reply, Request

_USUAL_BYTES = 4.0  # in a token
_MARGIN = 1.02
_LEAST_CONTEXT = 500
_LEAST_OUTPUT = 16  # that every provider accepts
_SPECIAL_TOKENS = 4  # how far a truncated prompt's count may be from a round one

_PADDING = "\n" + " ".join(map(str, range(100, 130)))


class Truncation:
    """A low count may also come from a cache or an efficient tokenizer, so it is only a reason to test."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._held: dict[tuple[str, str], Reply] = {}  # until their prompts are known to have been read whole
        self._least = self._most = _USUAL_BYTES  # bytes in a token, of the prompts known to be whole
        self._sizes: dict[int, int] = {}  # their sizes, by their counts

    async def send(self, request: Request) -> Reply:
        """A suspect reply is held back. The next attempt pads its prompt: if the count does not rise, it was cut."""
        size, key = len(well_formed(request.system + request.prompt).encode()), (request.key, request.prompt)
        if key in self._held:
            test = replace(request, prompt=request.prompt + _PADDING, max_output_tokens=_LEAST_OUTPUT, thinking=None)
            padded, held = await self._connection.send(test), self._held.pop(key)
            if abs(padded.input_tokens - held.input_tokens) <= _SPECIAL_TOKENS:
                raise Failure("truncated", f"it counts {held.input_tokens:,} tokens in {size:,} bytes, and in more")
            self._most = max(self._most, size / held.input_tokens)
            return held
        answer = await self._connection.send(request)
        if self._suspects(size, answer.input_tokens):
            self._held[key] = answer
            raise Failure("adapted", "the prompt may have been cut")  # lost, which covers the test that follows
        return answer

    def _suspects(self, size: int, tokens: int) -> bool:
        if tokens < _LEAST_CONTEXT:
            return False
        at_a_limit = (tokens + _SPECIAL_TOKENS) % 1024 <= 2 * _SPECIAL_TOKENS
        repeated = size > _MARGIN * self._sizes.get(tokens, size)
        if size / tokens > _MARGIN * (self._least if at_a_limit or repeated else self._most):
            return True
        self._least = min(self._least, size / tokens)
        self._sizes.setdefault(tokens, size)
        return False
