"""How one value is written in a configuration, and how the API wants it."""

import base64
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from hclk8s.hcl.plain import from_plain, to_plain
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, Type
from hclk8s.hcl.values import Value
from hclk8s.mapping.quantity import parse_quantity
from hclk8s.mapping.shape import Shape

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_MODE = re.compile(r"0[0-7]{0,10}")


class SpellingError(ValueError):
    """Says what the value must be, to follow "must". Never quotes it."""


class Spelling(NamedTuple):
    type: Type
    to_api: Callable[[Value], Any]
    from_api: Callable[[Any], Value]


def _whole_number(number: int | Fraction) -> int:
    if isinstance(number, Fraction):
        raise SpellingError("be a whole number")
    return _fitting(number)


def _fitting(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise SpellingError("fit in 64 bits")
    return number


def _number(number: int | Fraction) -> int | float:
    if not -(2**1023) < number < 2**1023:
        raise SpellingError("fit in a 64-bit floating-point number")
    return number if isinstance(number, int) and abs(number) < 2**63 else float(number)


def _digits(text: str) -> int:
    if not _INTEGER.fullmatch(text):
        raise SpellingError("be a whole number")
    return _fitting(int(text))


def _mode(text: str) -> int:
    if not _MODE.fullmatch(text):
        raise SpellingError('be an octal number in quotes, starting with 0, such as "0644"')
    return int(text, 8)


def _int_or_string(text: str) -> int | str:
    return int(text) if _INTEGER.fullmatch(text) and abs(int(text)) < 2**63 else text


def _quantity(text: str) -> str:
    if parse_quantity(text) is None:
        raise SpellingError('be a quantity, such as "500m" or "1Gi"')
    return text


def _base64(text: str) -> str:
    """Without the line breaks that the server would drop."""
    try:
        return base64.b64encode(base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)).decode()
    except ValueError:
        raise SpellingError("be base64") from None


def _service_port(text: str) -> dict[str, int | str]:
    port = _int_or_string(text)
    return {"number" if isinstance(port, int) else "name": port}


TEXT = Spelling(STRING, str, from_plain)
FLAG = Spelling(BOOL, bool, from_plain)
WHOLE_NUMBER = Spelling(NUMBER, _whole_number, from_plain)
ANY_NUMBER = Spelling(NUMBER, _number, from_plain)
DIGITS = Spelling(STRING, _digits, str)
MODE = Spelling(STRING, _mode, lambda mode: f"0{mode:o}")
INT_OR_STRING = Spelling(STRING, _int_or_string, str)
QUANTITY = Spelling(STRING, _quantity, str)
BASE64 = Spelling(STRING, _base64, str)
#: Text in the configuration, base64 in the API.
ENCODED_TEXT = Spelling(
    STRING,
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda data: base64.b64decode(data, validate=True).decode(errors="replace"),
)
#: A beta Ingress's port, which today is an object with either a number or a name.
SERVICE_PORT = Spelling(STRING, _service_port, lambda port: str(port.get("number") or port.get("name", "")))
#: Anything, as it is written.
FREE = Spelling(ANY, to_plain, from_plain)

_BY_API_TYPE = {
    "string": TEXT,
    "boolean": FLAG,
    "integer": WHOLE_NUMBER,
    "number": ANY_NUMBER,
    "int-or-string": INT_OR_STRING,
    "quantity": QUANTITY,
    "bytes": BASE64,
}
_BY_PROVIDER_TYPES: dict[tuple[Type, str], Spelling] = {(STRING, "integer"): DIGITS, (STRING, "bytes"): ENCODED_TEXT}
_BY_ARGUMENT_TYPE: dict[Type, Spelling] = {STRING: TEXT, BOOL: FLAG, NUMBER: WHOLE_NUMBER}


def spelling_for(shape: Shape, api_name: str, provider_type: Type | None = None) -> Spelling:
    """The spelling of a single value. `provider_type` is its type in the provider, if the provider has it."""
    if shape.built_in and shape.type == "integer" and api_name in ("mode", "defaultMode"):
        return MODE
    if provider_type is None:
        return _BY_API_TYPE.get(shape.type, FREE)
    special = _BY_PROVIDER_TYPES.get((provider_type, shape.type))
    return special or _BY_API_TYPE.get(shape.type) or _BY_ARGUMENT_TYPE[provider_type]


def is_text(data: str) -> bool:
    """Whether base64 data reads back as text without loss."""
    try:
        return bool(ENCODED_TEXT.to_api(from_plain(ENCODED_TEXT.from_api(data))) == data)
    except ValueError:
        return False
