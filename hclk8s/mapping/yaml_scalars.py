"""What an unquoted YAML scalar means to kubectl, whose dialect is neither quite YAML 1.1 nor 1.2."""

from __future__ import annotations

import math
import re
import struct
from typing import TypeAlias

Scalar: TypeAlias = str | bool | int | float | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in (
        (True, ("y", "yes", "on", "true")),
        (False, ("n", "no", "off", "false")),
        (None, ("", "~", "null")),
        (math.inf, (".inf", "+.inf")),
        (-math.inf, ("-.inf",)),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_WORDS.update(dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan))
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_INT64 = range(-(2**63), 2**63)


def resolve(text: str) -> Scalar:
    """Timestamps, `=` and numbers with colons are strings; `y`, `no` and `off` are not; `0644` is octal."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if (match := _INTEGER.fullmatch(digits)) and (integer := int(digits, 8 if match["octal"] else 0)) in _INT64:
        return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def key_text(key: str | bool | int | float) -> str:
    """A mapping's key as JSON has it."""
    if isinstance(key, bool):
        return "true" if key else "false"
    if isinstance(key, float) and abs(key) < 1e38:
        # kubectl prints a fractional key with single precision.
        single = struct.pack("f", key)
        spellings = (f"{struct.unpack('f', single)[0]:.{digits}g}" for digits in range(1, 10))
        return next(text for text in spellings if struct.pack("f", float(text)) == single)
    return str(key)
