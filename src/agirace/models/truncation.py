"""Notice a server that cuts long prompts in silence, as Ollama does. Only its count of prompt tokens shows it."""

_USUAL_BYTES = 4.0  # in a token
_MARGIN = 1.02
_LEAST_CONTEXT = 500
_SPECIAL_TOKENS = 4  # how far a truncated prompt's count may be from a round one

PADDING = "\n" + " ".join(map(str, range(100, 130)))


class Truncation:
    """A low count may also come from a cache or an efficient tokenizer, so it is only a reason to `confirm`."""

    def __init__(self) -> None:
        self._least = self._most = _USUAL_BYTES  # bytes in a token, of the prompts known to be whole
        self._sizes: dict[int, int] = {}  # their sizes, by their counts

    def suspects(self, size: int, tokens: int) -> bool:
        if tokens < _LEAST_CONTEXT:
            return False
        at_a_limit = (tokens + _SPECIAL_TOKENS) % 1024 <= 2 * _SPECIAL_TOKENS
        repeated = size > _MARGIN * self._sizes.get(tokens, size)
        if size / tokens > _MARGIN * (self._least if at_a_limit or repeated else self._most):
            return True
        self._least = min(self._least, size / tokens)
        self._sizes.setdefault(tokens, size)
        return False

    def confirm(self, size: int, tokens: int, padded_tokens: int) -> bool:
        """Whether the prompt was cut, given the count of the same prompt with `PADDING` after it."""
        if abs(padded_tokens - tokens) <= _SPECIAL_TOKENS:
            return True
        self._most = max(self._most, size / tokens)
        return False
