"""Names for generated blocks."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain, count


class Labels:
    """Hands out names that no other block of the same type has."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)

    def claim(self, block_type: str, name: str, *, qualifier: str = "", noun: str = "") -> str:
        """The name in snake case, or failing that with the qualifier or a number. It never starts with a digit."""
        plain = _identifier(name, noun)
        qualified = [_identifier(f"{qualifier}_{name}", noun)] if qualifier else []
        candidates = chain([plain], qualified, (f"{plain}_{number}" for number in count(2)))
        label = next(each for each in candidates if f"{block_type}.{each}" not in self._taken)
        self._taken.add(f"{block_type}.{label}")
        return label


def _identifier(text: str, noun: str) -> str:
    words = "_".join(re.findall("[a-z0-9]+", text.lower()))
    return words if words[:1].isalpha() else _identifier(f"{noun if noun[:1].isalpha() else 'object'} {words}", "")
