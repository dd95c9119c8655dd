"""Work out which lab, nation, axis or action a written name means."""

import re
from collections.abc import Collection, Container, Iterable, Mapping

from agirace.errors import suggest
from agirace.validation import plain

_WITH_BRACKETS = re.compile(r"([^()]*)\(([^()]*)\)")


def qualified[T](kind: str, added: Mapping[str, T], taken: Container[str]) -> dict[str, T]:
    """With `kind:` before each name that is taken. No id can hold a colon, so the new name is free."""
    return {f"{kind}:{name}" if name in taken else name: value for name, value in added.items()}


class UnknownName(ValueError):
    """A name fits nothing, or more than one thing."""


class Names:
    """Ids by id, name or alias, in any letter case, alone or as "Claude (Anthropic)"."""

    def __init__(self, kind: str, aliases: Mapping[str, Iterable[str]]) -> None:
        self.kind = kind
        self.aliases = {entity: (entity, *names) for entity, names in aliases.items()}
        self._index: dict[str, set[str]] = {}
        for entity, names in self.aliases.items():
            for name in names:
                self._index.setdefault(plain(name), set()).add(entity)

    def resolve(self, written: str) -> str:
        if written in self.aliases:
            return written
        fits = self._fits(written)
        if not fits and (parts := _WITH_BRACKETS.fullmatch(written.strip().replace("（", "(").replace("）", ")"))):
            outer, inner = self._fits(parts[1]), self._fits(parts[2])
            fits = outer & inner or outer | inner
        if len(fits) == 1:
            return next(iter(fits))
        if fits:
            raise UnknownName(
                f"{written[:80]!r} fits more than one {self.kind}: {', '.join(sorted(fits))}. Use one id."
            )
        raise UnknownName(f"{written[:80]!r} is not a known {self.kind}. {suggest(written, self.aliases)}")

    def find(self, written: str) -> str | None:
        try:
            return self.resolve(written)
        except UnknownName:
            return None

    def _fits(self, name: str) -> set[str]:
        return self._index.get(plain(name).strip("@_"), set())

    @classmethod
    def of_terms(cls, kind: str, terms: Collection[str]) -> Names:
        """Terms such as `lobby_institution`, which their first word alone may also name."""
        short = {term: term.partition("_")[0] for term in terms}
        return cls(kind, {term: [term.replace("_", "")] + [short[term]] * (short[term] not in terms) for term in terms})
