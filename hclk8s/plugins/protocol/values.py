"""Values as a plugin sends and receives them, in MessagePack."""

import codecs
import json
from fractions import Fraction
from typing import Any, cast

import msgpack

from hclk8s.hcl.numbers import format_number
from hclk8s.hcl.typed_data import Form, read_typed, write_typed
from hclk8s.hcl.types import Type, without_optional
from hclk8s.hcl.values import Unknown, Value

#: A plugin's string may hold any bytes. OpenTofu puts U+FFFD for each bad one, where "replace" puts one for a sequence.
_REPLACE_EACH_BYTE = "hclk8s.replace_each_byte"
codecs.register_error(_REPLACE_EACH_BYTE, lambda failure: ("\ufffd", cast(UnicodeDecodeError, failure).start + 1))


def pack(value: Value, of: Type) -> bytes:
    return bytes(msgpack.packb(write_typed(value, of, _PACKED)))


def unpack(content: bytes, of: Type) -> Value:
    """Raises `ValueError` if the content is no value of the type."""
    return read_typed(_unpacked(content), of, _PACKED)


def _unpacked(content: bytes) -> Any:
    return msgpack.unpackb(content, strict_map_key=False, unicode_errors=_REPLACE_EACH_BYTE)


def _packed_number(number: int | Fraction) -> int | float | str:
    is_small = -(2**63) <= number < 2**63
    if is_small and number.denominator == 1:
        return number.numerator
    return float(number) if is_small and float(number) == number else format_number(number)


def _read_unknown(data: Any, of: Type) -> Unknown | None:
    """Extension 12 holds what is certain of an unknown value. Its key 1 says whether the value is null."""
    if not isinstance(data, msgpack.ExtType):
        return None
    not_null = data.code == 12 and _unpacked(data.data).get(1) is False
    return Unknown(without_optional(of), not_null=not_null)


_PACKED = Form(
    _packed_number,
    lambda data, of: [json.dumps(of).encode(), data],
    lambda pair: (pair[1], json.loads(pair[0])),
    msgpack.ExtType(0, b"\0"),
    _read_unknown,
)
