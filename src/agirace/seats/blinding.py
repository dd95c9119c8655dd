"""Replace the names of labs and models in what a blind juror reads, and all real names by invented ones."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from agirace.game.setup import Cast
from agirace.rules.rulebook import Rules
from agirace.seats.seating import is_model

# After no letter, after the \n with which quoted text spells a line break, or at the capital in proOpenAI.
_START = r"(?:(?<![a-z])|(?<=\\[nrt])|(?-i:(?=[A-Z])))"
_VERSION = r"(?:(?:(?:-[a-z]+)*-|-?v)?\d(?:[.-]?[a-z\d])*)?"  # GPT-5.4, GPT4o, DeepSeek-V3, claude-sonnet-4-6
# As a model's name these point to nobody, and hiding them would garble the text.
_GENERIC = re.compile(r".{0,3}|model|test|stub|mock|fake|dummy|local|default|player|juror|judge|agent|tiny|small|large")
_TYPED = "\u2060"  # a word joiner, which nobody sees
_PART_OF_ANOTHER_WORD = 5  # names this short, such as Meta, also begin ordinary words


def model_names(cast: Cast) -> list[str]:
    """Those of the labs' models, and of their families: qwen2.5-7b and qwen."""
    names = [spec.partition(":")[2].rpartition("/")[2].casefold() for spec in cast.labs.values() if is_model(spec)]
    families = [re.split(r"[^a-z]", name)[0] for name in names]
    return [name for name in names + families if not (name.isalpha() and _GENERIC.fullmatch(name)) and name]


def mask(text: str, labels: Mapping[str, str], rules: Rules, models: Iterable[str] = ()) -> str:
    """Every id, name and alias of a lab becomes its label, all at once, so that labels may be other labs' names."""
    return _masked(text, tuple(labels.items()), rules, tuple(sorted(set(models))))


@lru_cache(maxsize=64)  # the jurors of one panel read the same texts
def _masked(text: str, labelled: tuple[tuple[str, str], ...], rules: Rules, models: tuple[str, ...]) -> str:
    (pattern, owners), labels = _names_pattern(rules, models), dict(labelled)

    def label(match: re.Match[str]) -> str:
        owner = owners[(match.lastindex or 1) - 1]
        return labels[owner] if owner else "a model"

    return pattern.sub(label, text)


@lru_cache(maxsize=64)
def _names_pattern(rules: Rules, models: tuple[str, ...]) -> tuple[re.Pattern[str], list[str | None]]:
    names: dict[str, str | None] = dict.fromkeys(models)
    for lab, aliases in rules.world.lab_names.aliases.items():
        names |= {name.lower(): lab for name in (*aliases, *rules.world.labs[lab].model_names)}
    longest_first = sorted(names, key=len, reverse=True)
    choices = [
        "(" + r"[\s_-]?".join("-?".join(map(re.escape, word)) for word in re.split(r"[\s_]+", name)) + ")"
        + (r"(?-i:(?=s?(?![a-z])))" if len(name) <= _PART_OF_ANOTHER_WORD and name.isascii() else "")
        for name in longest_first
    ]  # fmt: skip
    # Looking at the first letter first spares trying every name at every place.
    initials = re.escape("".join({name[0] for name in names}))
    pattern = re.compile(f"(?=[{initials}]){_START}(?:{'|'.join(choices)}){_VERSION}", re.IGNORECASE)
    return pattern, [names[name] for name in longest_first]


def disguise(text: str, rules: Rules, models: Iterable[str] = (), *, ids: bool = True) -> str:
    """With invented names, if the rules have them. `ids` is for the game's own text, in which "us" is a nation."""
    if not (invented := rules.invented):
        return text
    # A model called by a plain word, such as `local:safety`, must not take that word out of the rules.
    pattern, owners = _names_pattern(rules, tuple(sorted({name for name in models if not name.isalpha()})))

    def lab(match: re.Match[str]) -> str:
        owner, written = owners[(match.lastindex or 1) - 1], _letters(match[match.lastindex or 1])
        if (typed := _was_typed(match)) and match[0].islower():
            return match[0]  # an ordinary word, such as "moonshot"
        if owner is None:
            return "a model"
        if match[0] == owner:
            return invented.id[owner]
        # "I am Claude" is about the writer, and must not turn into the name of whoever sits in Anthropic's seat.
        name = _letters(rules.name[owner])
        if not (written in name or name in written or written == _letters(owner)):
            return "a model"
        return "a real lab" if typed else invented.name[owner]

    def place(match: re.Match[str]) -> str:
        if _was_typed(match):
            return match[0] if match[0].islower() else "a real country"
        return invented.name[nations[(match.lastindex or 1) - 1]]

    places, nations, bare_ids = _place_patterns(rules)
    if ids:
        text = bare_ids.sub(lambda match: invented.id[match[1]] if match[1] else match[0], text)
    return pattern.sub(lab, places.sub(place, text)).replace(_TYPED, "")


def mark_typed(text: str, rules: Rules) -> str:
    """Mark each real name that a model typed. Shown as an invented one, it would tell which lab is which."""
    text = _place_patterns(rules)[0].sub(_TYPED + r"\g<0>", text.replace(_TYPED, ""))
    return _names_pattern(rules, ())[0].sub(_TYPED + r"\g<0>", text)


def _was_typed(match: re.Match[str]) -> bool:
    return match.string[match.start() - 1 : match.start()] == _TYPED


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=64)
def _place_patterns(rules: Rules) -> tuple[re.Pattern[str], list[str], re.Pattern[str]]:
    """For the names of nations and blocs, with the owner of each group; and for their ids, but not in prose."""
    world = rules.world
    names = {name: key for key, bloc in world.blocs.items() for name in (rules.name[key], *bloc.aliases)}
    for key, nation in world.nations.items():
        names |= dict.fromkeys((rules.name[key], *nation.aliases, *nation.other_names), key)
    longest_first = sorted(names, key=len, reverse=True)
    choices = "|".join(f"((?{'i' * (len(name) > 3)}:{re.escape(name)}))" for name in longest_first)
    ids = "|".join(map(re.escape, [*world.nations, *world.blocs]))
    return (
        re.compile(rf"(?:(?<![A-Za-z])|(?<=\\[nrt]))(?:[Tt]he )?(?:{choices})(?=s?(?![A-Za-z]))"),
        [names[name] for name in longest_first],
        re.compile(rf"""(?<!\w)"(?!(?:{ids})")(?:[^"\\\n]|\\.)*"|(?:(?<![A-Za-z] )|(?<=\bid ))\b({ids})\b"""),
    )


def unmask(text: str, labels: Mapping[str, str] | None, rules: Rules) -> str:
    """A blind juror's reasons with real names, for the lab and the record. The journal keeps the reply as written."""
    if not labels:
        return text
    names = {label: rules.name[lab] for lab, label in labels.items()}
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"\b(?:{choices})\b", lambda match: names[match[0]], text)
