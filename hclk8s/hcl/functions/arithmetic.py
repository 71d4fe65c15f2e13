"""Functions on numbers."""

from __future__ import annotations

import math
import string
from collections.abc import Callable

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.conversion import convert
from hclk8s.hcl.functions import doubles
from hclk8s.hcl.functions.family import Family, whole
from hclk8s.hcl.limits import MAX_EXPONENT, number_out_of_range
from hclk8s.hcl.numbers import normalise, parse_number
from hclk8s.hcl.types import ANY, NUMBER, ListType
from hclk8s.hcl.values import ListValue, Value

FAMILY = Family()

_DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase
_LONGEST_RANGE = 1024


@FAMILY.define(NUMBER, returns=NUMBER)
def abs_(num: Value) -> Value:
    return abs(num)


@FAMILY.define(NUMBER, returns=NUMBER)
def ceil(num: Value) -> Value:
    return math.ceil(num)


@FAMILY.define(NUMBER, returns=NUMBER)
def floor(num: Value) -> Value:
    return math.floor(num)


@FAMILY.define(NUMBER, returns=NUMBER)
def signum(num: Value) -> int:
    return (whole(num, 0) > 0) - (whole(num, 0) < 0)


@FAMILY.define(NUMBER, returns=NUMBER)
def max_(*numbers: Value) -> Value:
    return max(_at_least_one(numbers))


@FAMILY.define(NUMBER, returns=NUMBER)
def min_(*numbers: Value) -> Value:
    return min(_at_least_one(numbers))


def _at_least_one(numbers: tuple[Value, ...]) -> tuple[Value, ...]:
    if not numbers:
        raise CallError("must pass at least one number")
    return numbers


@FAMILY.define(NUMBER, NUMBER, returns=NUMBER)
def log(num: Value, base: Value) -> Value:
    return _in_double_precision(lambda: doubles.logarithm(float(num)) / doubles.logarithm(float(base)))


@FAMILY.define(NUMBER, NUMBER, returns=NUMBER)
def pow_(num: Value, power: Value) -> Value:
    return _in_double_precision(lambda: doubles.power(float(num), float(power)))


def _in_double_precision(compute: Callable[[], float]) -> Value:
    try:
        return parse_number(doubles.as_printed(compute()))
    except (ValueError, ArithmeticError):
        raise CallError("the result is not a finite number") from None


@FAMILY.define(ANY, NUMBER, returns=NUMBER)
def parseint(number: Value, base: Value) -> Value:
    if not isinstance(number, str):
        raise CallError("first argument must be a string", 0)
    if not 2 <= whole(base, 1) <= len(_DIGITS):
        raise CallError("base must be a whole number between 2 and 62 inclusive", 1)
    if len(number) > MAX_EXPONENT:
        raise number_out_of_range()
    digits = number[1:] if number.startswith(("+", "-")) else number
    values = [_DIGITS.find(digit) for digit in (digits.lower() if base <= 36 and digits.isascii() else digits)]
    if not values or not all(0 <= each < base for each in values):
        raise CallError("cannot parse the string as an integer in this base", 0, quoting=repr(number))
    result = 0
    for each in values:
        result = result * base + each
    return normalise(-result if number.startswith("-") else result)


@FAMILY.define(NUMBER, returns=ListType(NUMBER))
def range_(*params: Value) -> Value:
    if not 1 <= len(params) <= 3:
        raise CallError("must have one, two, or three arguments")
    current, end = (0, params[0]) if len(params) == 1 else params[:2]
    step = params[2] if len(params) == 3 else -1 if end < current else 1
    falling = step < 0
    if end > current if falling else end < current:
        raise CallError("the step leads away from the end", 1)
    numbers: list[Value] = []
    while current > end if falling else current < end:
        if len(numbers) == _LONGEST_RANGE:
            raise CallError(f"more than {_LONGEST_RANGE} values were generated, which is the limit for a range")
        numbers.append(current)
        current = normalise(current + step)
    return ListValue(numbers, NUMBER)


@FAMILY.define(ANY)
def sum_(list_: Value) -> Value:
    if not isinstance(list_, list):
        raise CallError("argument must be a list, set, or tuple", 0)
    if not list_:
        raise CallError("cannot sum an empty list", 0)
    total: Value = 0
    for each in list_:
        if each is None:
            raise CallError("argument must hold only numbers, and has a null", 0)
        total = normalise(total + convert(each, NUMBER))
    return total
