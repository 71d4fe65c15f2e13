"""Kubernetes quantities, which the server respells: `0.5` comes back as `500m`."""

import math
import re
from fractions import Fraction
from functools import lru_cache

_QUANTITY = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]))?")
_MAX_LENGTH = 100  # Far beyond the 19 digits that the server keeps, and short enough to parse at once.
_FACTORS = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{suffix}i": Fraction(1024) ** power for power, suffix in enumerate("KMGTPE", start=1)},
}


def parse_quantity(quantity: object) -> Fraction | None:
    """The amount, or None if this is not a quantity."""
    if isinstance(quantity, bool) or not isinstance(quantity, str | int | float):
        return None
    text = str(quantity).strip()
    return _amount(text) if len(text) <= _MAX_LENGTH else None


@lru_cache
def _amount(text: str) -> Fraction | None:
    """A configuration repeats a few quantities many times, and fractions are slow."""
    if (match := _QUANTITY.fullmatch(text)) is None:
        return None
    number, exponent, suffix = match.groups()
    return Fraction(number) * (Fraction(10) ** int(exponent) if exponent else _FACTORS[suffix or ""])


def same_quantity(a: object, b: object) -> bool:
    """Whether the server would store the same amount for both. It rounds up to a whole number of nanos."""
    if a == b:
        return True
    first, second = parse_quantity(a), parse_quantity(b)
    return first is not None and second is not None and math.ceil(first * 10**9) == math.ceil(second * 10**9)
