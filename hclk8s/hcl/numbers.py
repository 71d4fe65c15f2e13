"""Numbers as Terraform has them: binary floats of 512 bits, held here as `int` or `Fraction`."""

from __future__ import annotations

import re
from decimal import Context, Decimal
from fractions import Fraction
from typing import TypeAlias

from hclk8s.hcl.limits import MAX_EXPONENT, number_out_of_range

Number: TypeAlias = int | Fraction

# The one whole `Fraction`. It equals 0, and differs only in how it prints. Converting it to a number gives 0.
NEGATIVE_ZERO = Fraction(0)

_PRECISION = 512
_MAX_BINARY_EXPONENT = MAX_EXPONENT * 10 // 3
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?0*(?P<exponent>[0-9]+))?")


def parse_number(text: str) -> Number:
    """The number that a decimal text spells. Raises `ValueError` if it spells none."""
    if len(text) < 100 and text.isascii() and text.isdigit():
        return int(text)
    match = _DECIMAL.fullmatch(text)
    if not match:
        raise ValueError("not a decimal number")
    if len(match["exponent"] or "") > 6 or len(text) > 2 * MAX_EXPONENT:
        raise number_out_of_range()
    decimal = Decimal(text)
    if decimal and abs(decimal.adjusted()) > MAX_EXPONENT:
        raise number_out_of_range()
    return normalise(Fraction(decimal))


def normalise(number: Number | float) -> Number:
    """Round the result of an operation to 512 bits. A float counts as the decimal that it prints as."""
    if isinstance(number, float):
        return parse_number(repr(number))
    if number.denominator == 1 and number.numerator.bit_length() <= _PRECISION:
        return number.numerator
    unit = _last_place(number)
    rounded = round(number / unit) * unit
    return rounded.numerator if rounded.denominator == 1 else rounded


def _last_place(number: Number) -> Fraction:
    """What the last of the number's 512 bits is worth."""
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    if abs(exponent) > _MAX_BINARY_EXPONENT:
        raise number_out_of_range()
    if abs(Fraction(number)) >= Fraction(2) ** exponent:
        exponent += 1
    return Fraction(2) ** (exponent - _PRECISION)


def format_number(number: Number) -> str:
    """The shortest decimal, with no exponent, that reads back as the same number."""
    if number is NEGATIVE_ZERO:
        return "-0"
    if number.denominator == 1 and number.numerator.bit_length() <= _PRECISION:
        return str(number.numerator)
    return format(shortest_decimal(number), "f")


def shortest_decimal(number: Number) -> Decimal:
    """The digits that Go's `big.Float` prints: as few as tell the number from its two neighbours."""
    likely = _to_digits(number, 30)
    if normalise(Fraction(likely)) == number:
        return likely
    size, half = abs(Fraction(number)), _last_place(number) / 2
    # A bound reads back as this number only if ties round towards it, that is, if its last bit is even.
    inclusive = size / half % 4 == 0
    place = _to_digits(size, 200).adjusted() - 30
    while True:
        step = Fraction(10) ** place
        below = size // step
        gaps = (size - below * step, (below + 1) * step - size)
        down, up = (gap < half or (inclusive and gap == half) for gap in gaps)
        if down or up:
            digits = round(size / step) if down and up else below + up
            return Decimal(f"{'-' if number < 0 else ''}{digits}e{place}")
        place -= 1


def _to_digits(number: Number, digits: int) -> Decimal:
    context = Context(prec=digits)
    return context.divide(number.numerator, number.denominator).normalize(context)


def format_significant(number: Number, digits: int) -> str:
    """The number as `%g` prints it with that many significant digits."""
    decimal = _to_digits(number, digits)
    exponent = decimal.adjusted()
    if -4 <= exponent < digits:
        return format(decimal, "f")
    return f"{format(decimal, 'e').partition('e')[0]}e{exponent:+03d}"
