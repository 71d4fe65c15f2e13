"""Telling a slip of the keyboard from a name that is merely like another, as `app-1` is like `app-2`."""

import re
from collections.abc import Iterable

_SEPARATORS = re.compile(r"[-_.]")
#: Short words are often one letter apart on purpose, as `ro` and `rw` or `ebs` and `efs` are.
_SHORTEST_WITH_EXTRA_LETTER, _SHORTEST_WITH_WRONG_LETTER = 4, 5
_COUNTING_LETTERS = frozenset("abcd")


def near_name(name: str, defined: Iterable[str]) -> str | None:
    """The defined name of which this one is a likely misspelling. A name that is defined itself is none."""
    names = set(defined)
    return None if name in names else next((each for each in sorted(names) if _is_slip(name, each)), None)


def _is_slip(name: str, other: str) -> bool:
    words, others = _SEPARATORS.split(name.lower()), _SEPARATORS.split(other.lower())
    if re.findall(r"\d+", name) != re.findall(r"\d+", other):
        return False
    if "".join(words) == "".join(others):
        return True
    if len(words) != len(others):
        return False
    differing = [pair for pair in zip(words, others, strict=True) if pair[0] != pair[1]]
    return len(differing) == 1 and _is_one_stroke_apart(*sorted(differing[0], key=len))


def _is_one_stroke_apart(shorter: str, longer: str) -> bool:
    start = next((at for at, letter in enumerate(shorter) if letter != longer[at]), len(shorter))
    ours, theirs = shorter[start:], longer[start:]
    if len(shorter) != len(longer):
        return ours == theirs[1:] and len(longer) >= _SHORTEST_WITH_EXTRA_LETTER
    if ours[1:] == theirs[1:]:
        return len(longer) >= _SHORTEST_WITH_WRONG_LETTER and not {ours, theirs} <= _COUNTING_LETTERS
    return ours[:2] == theirs[1::-1] and ours[2:] == theirs[2:] and len(longer) > 2
