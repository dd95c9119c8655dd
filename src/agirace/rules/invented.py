"""Invented names for a world's labs, nations and blocs."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from math import lcm
from typing import Any

from agirace.rules.world import World

_STEMS = ("Vard", "Tesk", "Quil", "Brev", "Jolm", "Halv", "Dren", "Fenz", "Sulv", "Norv", "Pelk", "Yarv", "Ost", "Zem")
_ENDINGS = (("en", "ik", "or", "al", "ux"), ("avia", "onia", "esia"), ("amark", "emark"))


def _series(endings: tuple[str, ...], first: int) -> Iterator[str]:
    """Neighbours share neither stem nor ending. A world that uses up the pairs gets longer names."""
    for number in count():
        stem, rounds = _STEMS[(first + number) % len(_STEMS)], number // lcm(len(_STEMS), len(endings))
        yield stem + "el" * rounds + endings[number % len(endings)]


class InventedNames:
    """They depend on the world alone, so that a system text is the same in every replicate."""

    def __init__(self, world: World) -> None:
        groups: tuple[Mapping[str, Any], ...] = (world.labs, world.nations, world.blocs)
        real = {key: each.name or key for group in groups for key, each in group.items()}
        taken = {word.lower() for word in (*real, *real.values())}
        self.name: dict[str, str] = {}
        for group, endings, first in zip(groups, _ENDINGS, (0, 10, 13), strict=True):
            free = (name for name in _series(endings, first) if name.lower() not in taken)
            self.name |= zip(sorted(group), free, strict=False)
        self.id = {key: name.lower() for key, name in self.name.items()}
        self._owner = {invented: key for key, invented in self.id.items()}
        # In prose only a lab goes by its id, since a nation's may be a word, such as "us".
        self._real = {self.name[key]: real[key] for key in real} | {self.id[key]: key for key in world.labs}
        self._written = {name: invented for invented, name in self._real.items()}
        self._invented_words = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(self._owner)})(?![a-z])", re.IGNORECASE)
        longest_first = map(re.escape, sorted(self._written, key=len, reverse=True))
        self._real_words = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(longest_first)})(?![A-Za-z])")

    def revealed(self, data: Any) -> Any:
        """A reply, or any part of it, with the real names."""
        if isinstance(data, dict):
            return {self.revealed(key): self.revealed(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.revealed(each) for each in data]
        if type(data) is not str:
            return data
        return self._owner.get(data.lower()) or self._invented_words.sub(self._real_name, data)

    def _real_name(self, found: re.Match[str]) -> str:
        return self._real.get(found[0]) or self._real.get(found[0].capitalize(), found[0])

    def as_written(self, text: str) -> str:
        """Undoes `revealed`, so that a message costs what its sender wrote, whatever the real names' lengths."""
        return self._real_words.sub(lambda found: self._written[found[0]], text)
