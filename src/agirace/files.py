"""Read the YAML and JSON files that people write, within limits."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from agirace.errors import BadInput, suggest

MAX_BYTES = 2_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000
DATA = Path(__file__).parent / "data"

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep. Flatten it."
_YAML_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_YAML_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_SPLIT_NUMBER = re.compile(r"[-+]?\d{1,3},(\d{1,3}|\d{3}\.\d+)")


class Spelt:
    """A number that remembers how it was typed, so that `3.10` and `007` can still be names."""

    text: str

    def __str__(self) -> str:
        return self.text


class _SpeltFloat(Spelt, float): ...


class _SpeltInt(Spelt, int): ...


def unspelt(data: Any) -> Any:
    """With plain numbers, for values that are stored without passing through a typed field."""
    if isinstance(data, dict):
        return {key: unspelt(value) for key, value in data.items()}
    if isinstance(data, list):
        return [*map(unspelt, data)]
    return data + 0 if isinstance(data, _SpeltFloat | _SpeltInt) else data


def built_in(kind: str) -> dict[str, Path]:
    """The worlds, scenarios, casts or studies that ship with agirace, by name."""
    return {path.stem: path for path in sorted((DATA / kind).glob("*.yaml"))}


def locate(name_or_file: str | Path, kind: str, base: Path = Path()) -> Path:
    """A built-in's file, or the user's file relative to `base`."""
    known, name = built_in(kind), str(name_or_file).strip()
    if path := known.get(name.casefold().replace("-", "_")):
        return path
    path = base / Path(name).expanduser()
    if path.suffix or path.parent != base or name in (entry.name for entry in base.iterdir()):
        return path
    raise BadInput(f"'{name[:80]}' is neither a file nor one of the built-in {kind}. {suggest(name, known)}")


def read_bytes(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(content) > max_bytes:
        raise BadInput(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB. Is it the right file?")
    return content


def read_mapping(path: Path, max_bytes: int = MAX_BYTES) -> dict[str, Any]:
    data = parse(read_bytes(path, max_bytes), str(path), is_json=path.suffix.casefold() == ".json")
    if not isinstance(data, dict):
        found = "is empty" if data is None else "does not hold keys and values"
        raise BadInput(f"{path}: {found}. Write it as `key: value` lines, or as one JSON object.")
    return data


def parse(content: bytes | str, source: str, *, is_json: bool = False) -> Any:
    """Plain data from JSON or YAML. Duplicate keys and runaway nesting are refused."""
    try:
        data = (
            json.loads(content, object_pairs_hook=unique_keys, parse_float=_scalar) if is_json else _from_yaml(content)
        )
        _check_size(data)
    except json.JSONDecodeError as error:
        fix = _stray_text(content, error.lineno, tabs=False) or "Use straight quotes, and no comments or last commas."
        place = f"line {error.lineno}, column {error.colno}"
        raise BadInput(f"{source}: {place}: not valid JSON ({error.msg}). {fix}") from None
    except yaml.MarkedYAMLError as error:
        if "nesting" in str(error.problem):  # libyaml reads ahead, and can meet its own limit first
            raise BadInput(f"{source}: {_TOO_DEEP}") from None
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = _stray_text(content, line) or "Check the indentation, and quote text that holds a colon."
        raise BadInput(f"{source}: line {line}: not valid YAML ({error.problem}). {fix}") from None
    except UnicodeError, yaml.YAMLError:
        raise BadInput(f"{source}: not readable as text. Save it as UTF-8.") from None
    except RecursionError:
        raise BadInput(f"{source}: {_TOO_DEEP}") from None
    except ValueError as error:
        raise BadInput(f"{source}: {error}") from None
    return data


def _stray_text(content: bytes | str, line: int, *, tabs: bool = True) -> str | None:
    """The likely cause of a syntax error, where it is one that editors do not show or that pasting brings."""
    lines = (content.encode() if isinstance(content, str) else content).splitlines()[max(line - 2, 0) : line]
    causes = {b"```": "Remove the ``` lines.", b"\xc2\xa0": "Retype the no-break spaces there as plain ones."}
    causes |= {b"\t": "Indent with spaces, not tabs."} if tabs else {}
    return next((fix for stray, fix in causes.items() if stray in b"".join(lines)), None if lines else "It ends early.")


def unique_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key '{key[:80]}' is given twice. Keep one.")
        mapping[key] = value
    return mapping


def _check_size(data: Any) -> None:
    """Count values as if every YAML alias were written out, without writing them out."""
    level, count = [data], 0
    for _ in range(MAX_DEPTH):
        containers = [each.values() if isinstance(each, dict) else each for each in level if type(each) in (dict, list)]
        count += sum(map(len, containers))
        if count > MAX_VALUES:
            raise ValueError(f"holds more than {MAX_VALUES:,} values, counting aliases. Shorten it.")
        level = [value for container in containers for value in container]
    if level:
        raise RecursionError


def _from_yaml(content: bytes | str) -> Any:
    # Built from events, so that depth is refused as it is met, and `no`, `010` and dates stay what was typed.
    events = yaml.parse(content, Loader=yaml.CSafeLoader)
    builder = _YamlBuilder(events)
    documents = [builder.value(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    documents = [document for document in documents if document is not None]
    if len(documents) > 1:
        raise ValueError("holds several YAML documents. Remove the extra `---` lines.")
    return documents[0] if documents else None


@dataclass
class _YamlBuilder:
    events: Iterator[Any]
    anchors: dict[str, Any] = field(default_factory=dict)
    merged_values: int = 0

    def value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise ValueError(f"the alias *{event.anchor} has no finished anchor above it.")
            return self.anchors[event.anchor]
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event.value) if event.implicit[0] else event.value
        else:
            items, children = [], []
            while not isinstance(child := next(self.events), yaml.CollectionEndEvent):
                items.append(self.value(child, depth + 1))
                children.append(child)
            _refuse_split_numbers(children if event.flow_style else [])
            value = items if isinstance(event, yaml.SequenceStartEvent) else self._mapping(items)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _mapping(self, items: list[Any]) -> dict[str, Any]:
        if any(isinstance(key, dict | list) for key in items[::2]):
            raise ValueError("a list or a mapping is used as a key. Look for a stray bracket or question mark.")
        own = unique_keys(zip(map(str, items[::2]), items[1::2], strict=True))
        merged = own.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise ValueError("`<<` must be followed by the alias of a mapping.")
            self.merged_values += len(inherited) + len(own)
            if self.merged_values > MAX_VALUES:
                raise ValueError(f"merges more than {MAX_VALUES:,} values. Shorten it.")
            own = inherited | own
        return own


def _scalar(text: str) -> Any:
    if not _YAML_NUMBER.fullmatch(text):
        return _YAML_WORDS.get(text.casefold(), text)
    number = _SpeltInt(text) if text.lstrip("+-").isdigit() else _SpeltFloat(text)
    number.text = text
    return number + 0 if repr(number) == text else number


def _refuse_split_numbers(events: list[Any]) -> None:
    """`[500, 1,000]` is three items to YAML. `[100,200]`, with no space anywhere, is taken as two."""
    pairs = [(one, other, other.start_mark.index - one.end_mark.index) for one, other in pairwise(events)]
    for one, other, gap in pairs:
        written = f"{getattr(one, 'value', '')},{getattr(other, 'value', '')}"
        split = gap == 1 and not getattr(one, "style", "") and _SPLIT_NUMBER.fullmatch(written)
        if split and (re.match(r"0\d", other.value) or any(gap > 1 for _, _, gap in pairs)):
            raise ValueError(
                f"line {one.start_mark.line + 1}: the comma in {written} splits it into two items. Write a number "
                "with no comma, as in 1000 or 0.5, and put a space after each comma between items."
            )
