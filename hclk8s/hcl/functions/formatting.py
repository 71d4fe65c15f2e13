"""`format` and `formatlist`: printf-style verbs."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from hclk8s.hcl.calls import CallError, Needs, Parameter, stable_prefix
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.functions.family import Family
from hclk8s.hcl.functions.graphemes import graphemes
from hclk8s.hcl.functions.json_text import jsonencode
from hclk8s.hcl.functions.sequences import has_unknown_length
from hclk8s.hcl.limits import MAX_EXPONENT, check_string_length, number_out_of_range
from hclk8s.hcl.numbers import NEGATIVE_ZERO, format_number
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType
from hclk8s.hcl.values import ListValue, Unknown, Value, is_known, nfc

FAMILY = Family()

_VERB = re.compile(r"%(?:%|([0#+ -]*)([1-9][0-9]*)?(?:\.([0-9]*))?(?:\[([1-9][0-9]{0,8})\])?([A-Za-z]))?")
_BASE_PREFIXES = {"b": "0b", "d": "", "o": "0", "x": "0x", "X": "0X"}


class _Verb(NamedTuple):
    letter: str
    flags: str
    width: int
    precision: int | None
    argument: int  # From 1, which is also its index in the call.


@lru_cache(maxsize=256)
def _parse(template: str) -> tuple[str | _Verb, ...]:
    parts: list[str | _Verb] = []
    copied = argument = 0
    for match in _VERB.finditer(template):
        parts.append(template[copied : match.start()])
        copied = match.end()
        flags, width, precision, position, letter = match.groups()
        if match[0] == "%%":
            parts.append("%")
        elif letter in _RENDERERS:
            argument = int(position) if position else argument + 1
            parts.append(_Verb(letter, flags, _size(width), None if precision is None else _size(precision), argument))
        else:
            raise CallError(f"unsupported format verb at offset {match.start()}; write %% for a percent sign", 0)
    return (*parts, template[copied:])


def _size(digits: str | None) -> int:
    size = int((digits or "").lstrip("0")[:18] or 0)
    check_string_length(size)
    return size


def _before_first_verb(spec: Value, *_: Value) -> str:
    return stable_prefix(spec.partition("%")[0]) if isinstance(spec, str) else ""


@FAMILY.define(STRING, Parameter(nullable=True), returns=STRING, begins=_before_first_verb)
def format_(spec: str, *args: Value) -> str:
    pieces, length, highest = [], 0, 0
    for part in _parse(spec):
        if isinstance(part, _Verb):
            highest = max(highest, part.argument)
            part = _render(part, args)
            length += len(part)
            check_string_length(length)
        pieces.append(part)
    if highest < len(args):
        raise CallError(f"too many arguments; only {highest} used by the format string", highest + 1)
    return "".join(pieces)


@FAMILY.define(STRING, Parameter(nullable=True, needs=Needs.NOTHING), returns=ListType(STRING))
def formatlist(spec: str, *args: Value) -> Value:
    if any(has_unknown_length(each) or _may_be_sequence(each) for each in args):
        return Unknown(ListType(STRING))
    lengths = {len(each) for each in args if isinstance(each, list)} or {1}
    if len(lengths) > 1:
        raise CallError("all lists among the arguments must have the same length")
    results, length = ListValue([], STRING), 0
    for position in range(lengths.pop()):
        row = [each[position] if isinstance(each, list) else each for each in args]
        if is_known(row):
            results.append(nfc(format_(spec, *row)))
            length += len(results[-1])
            check_string_length(length)
        else:
            results.append(Unknown(STRING))
    return results


def _may_be_sequence(value: Value) -> bool:
    return isinstance(value, Unknown) and value.type not in (STRING, NUMBER, BOOL)


def _render(verb: _Verb, arguments: Sequence[Value]) -> str:
    if verb.argument > len(arguments):
        raise CallError(f"not enough arguments: the format needs {verb.argument} but has {len(arguments)}")
    value = arguments[verb.argument - 1]
    if value is None and verb.letter != "v":
        raise CallError("a null value cannot be formatted, except with %v", verb.argument)
    try:
        return _RENDERERS[verb.letter](verb, value)
    except ConversionError as failure:
        raise CallError(f"unsupported value for its format verb: {failure.message}", verb.argument) from None


def _padded(verb: _Verb, text: str) -> str:
    if not verb.width:
        return text
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(graphemes(text)))
    return text + padding if "-" in verb.flags else padding + text


def _natural(verb: _Verb, value: Value) -> str:
    if "#" not in verb.flags and isinstance(value, str):
        return _padded(verb, value)
    if "#" not in verb.flags and type(value) in (int, Fraction):
        return _padded(verb, ("-" if value < 0 or value is NEGATIVE_ZERO else "") + _general(abs(value), None))
    return _padded(verb, jsonencode(value))


def _boolean(verb: _Verb, value: Value) -> str:
    return "true" if convert(value, BOOL) else "false"


def _string(verb: _Verb, value: Value) -> str:
    text = convert(value, STRING)
    if verb.precision:
        text = "".join(graphemes(text)[: verb.precision])
    return _padded(verb, jsonencode(text) if verb.letter == "q" else text)


def _sign(verb: _Verb, number: Value) -> str:
    return "-" if number < 0 else "+" if "+" in verb.flags else " " if " " in verb.flags else ""


def _integer(verb: _Verb, value: Value) -> str:
    number = convert(value, NUMBER)
    if not isinstance(number, int):
        raise CallError("unsupported value for its format verb: an integer is required", verb.argument)
    if number == 0 and verb.precision == 0:
        return ""
    lead = _sign(verb, number) + (_BASE_PREFIXES[verb.letter] if "#" in verb.flags else "")
    digits = format(Decimal(abs(number)), "f") if verb.letter == "d" else format(abs(number), verb.letter)
    digits = digits.zfill(verb.precision or 0)
    if "-" in verb.flags:
        return (lead + digits).ljust(verb.width)
    if "0" in verb.flags and verb.precision is None:
        return lead + digits.zfill(verb.width - len(lead))
    return (lead + digits).rjust(verb.width)


def _fractional(verb: _Verb, value: Value) -> str:
    number = convert(value, NUMBER)
    precision = 6 if verb.precision is None else verb.precision
    if precision > MAX_EXPONENT:
        raise number_out_of_range()
    if verb.letter == "f":
        digits = format(Decimal(round(abs(number) * 10**precision)), "f").zfill(precision + 1)
        text = f"{digits[:-precision]}.{digits[-precision:]}" if precision else digits
    elif verb.letter in "eE":
        digits, exponent = _significant(abs(number), precision + 1)
        text = _scientific(digits.ljust(precision + 1, "0"), exponent)
    else:
        text = _general(abs(number), verb.precision)
    sign, text = _sign(verb, number), text.upper() if verb.letter.isupper() else text
    if "0" in verb.flags:
        return sign + text.zfill(verb.width - len(sign))
    return (sign + text).ljust(verb.width) if "-" in verb.flags else (sign + text).rjust(verb.width)


def _significant(number: Value, count: int | None) -> tuple[str, int]:
    """The leading digits, without trailing zeros, and the first one's power of ten. No count means the shortest."""
    if count is None:
        decimal = Decimal(format_number(number))
    else:
        decimal = Context(count, ROUND_HALF_EVEN).divide(Decimal(number.numerator), Decimal(number.denominator))
    return "".join(map(str, decimal.as_tuple().digits)).rstrip("0") or "0", decimal.adjusted()


def _scientific(digits: str, exponent: int) -> str:
    return f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent:+03d}"


def _general(number: Value, precision: int | None) -> str:
    count = None if precision is None else max(precision, 1)
    digits, exponent = _significant(number, count)
    if not -4 <= exponent < (count or 6):
        return _scientific(digits, exponent)
    return format(Decimal(_scientific(digits, exponent)), "f")


_RENDERERS: dict[str, Callable[[_Verb, Value], str]] = {
    "v": _natural,
    "t": _boolean,
    **dict.fromkeys("sq", _string),
    **dict.fromkeys(_BASE_PREFIXES, _integer),
    **dict.fromkeys("eEfgG", _fractional),
}
