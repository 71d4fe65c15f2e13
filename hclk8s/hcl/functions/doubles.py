"""Double-precision arithmetic with Go's last digit, where the C library's differs. `ceil(log(243, 3))` shows it."""

from __future__ import annotations

import math
from fractions import Fraction

# The constants of fdlibm's logarithm: ln 2 in two parts, and the coefficients of its polynomial.
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ODD = (6.666666666666735130e-01, 2.857142874366239149e-01, 1.818357216161805012e-01, 1.479819860511658591e-01)
_EVEN = (3.999999999940941908e-01, 2.222219843214978396e-01, 1.531383769920937332e-01)


def logarithm(number: float) -> float:
    if number <= 0:
        raise ValueError
    mantissa, exponent = math.frexp(number)
    if mantissa < math.sqrt(2) / 2:
        mantissa, exponent = mantissa * 2, exponent - 1
    excess = mantissa - 1
    ratio = excess / (2 + excess)
    square = ratio * ratio
    fourth = square * square
    series = square * _polynomial(_ODD, fourth) + fourth * _polynomial(_EVEN, fourth)
    half_square = 0.5 * excess * excess
    return exponent * _LN2_HIGH - ((half_square - (ratio * (half_square + series) + exponent * _LN2_LOW)) - excess)


def _polynomial(coefficients: tuple[float, ...], at: float) -> float:
    total = 0.0
    for each in reversed(coefficients):
        total = each + at * total
    return total


def power(base: float, exponent: float) -> float:
    """By repeated squaring."""
    if base == 0 or abs(exponent) > 2**31:
        return math.pow(base, exponent)
    if abs(exponent) == 0.5:
        return math.sqrt(base) if exponent > 0 else 1 / math.sqrt(base)
    fraction, times = math.modf(abs(exponent))
    if fraction > 0.5:
        fraction, times = fraction - 1, times + 1
    result, scale = math.exp(fraction * logarithm(base)) if fraction else 1.0, 0
    square, square_scale = math.frexp(base)
    for bit in reversed(f"{int(times):b}"):
        if bit == "1":
            result, scale = result * square, scale + square_scale
        square, shift = math.frexp(square * square)
        square_scale = 2 * square_scale + shift
    return math.ldexp(result, scale) if exponent > 0 else math.ldexp(1 / result, -scale)


def as_printed(number: float) -> str:
    """The shortest decimal within half a last place. Unlike `repr`, it allows as much below a power of two as above."""
    if abs(math.frexp(number)[0]) != 0.5:
        return repr(number)
    spellings = (f"{number:.{places}e}" for places in range(17))
    return next(each for each in spellings if 2 * abs(Fraction(each) - Fraction(number)) <= math.ulp(number))
