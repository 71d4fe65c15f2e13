"""Arguments that state must remember, because no live object does. A sensitive one is kept as a salted slow hash."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from typing import Any

from hclk8s.hcl.plain import dump_value, from_plain, load_value, spelt_alike, to_plain
from hclk8s.hcl.values import SENSITIVE, Value, is_known, mark, marks_within

# Keys of `Record.attributes`. They are part of the state format.
ARGUMENTS = "arguments"
RESULT = "result"

Keepsake = dict[str, Any]

#: Stands for the value that a hash was made from.
WITHHELD = mark("", (SENSITIVE, "withheld"))


def _text(value: Value) -> bytes:
    return json.dumps(to_plain(value), sort_keys=True).encode()


def _hashed(value: Value, salt: str) -> str:
    return hashlib.scrypt(_text(value), salt=bytes.fromhex(salt), n=2**14, r=8, p=1, dklen=32).hex()


def keepsake(value: Value) -> Keepsake:
    if not marks_within(value):
        return {"value": dump_value(value)}
    salt = secrets.token_hex(16)
    return {"salt": salt, "scrypt": _hashed(value, salt)}


def is_of(kept: Keepsake | None, value: Value) -> bool:
    """Whether the keepsake was made from this value. There is none for null."""
    if kept is None or value is None or not is_known(value):
        return kept is None and value is None
    if "value" in kept:
        # A number that came from Terraform's state was read as a float.
        earlier = load_value(kept["value"])
        return spelt_alike(earlier, value) or spelt_alike(earlier, from_plain(to_plain(value)))
    return bool(value == WITHHELD or _hashed(value, kept["salt"]) == kept["scrypt"])


def keepsakes(values: Mapping[str, Value], unchanged: Mapping[str, Keepsake]) -> dict[str, Keepsake]:
    """An unchanged value keeps its salt, unless it has become sensitive or ceased to be."""
    return {
        name: unchanged[name]
        if name in unchanged and ("value" in unchanged[name]) != bool(marks_within(value))
        else keepsake(value)
        for name, value in values.items()
    }


def renewed(values: Mapping[str, Value], earlier: Mapping[str, Keepsake]) -> dict[str, Keepsake]:
    """The keepsakes of values that may have changed."""
    return keepsakes(values, {name: each for name, each in earlier.items() if values.get(name) == WITHHELD})


def recalled(kept: Mapping[str, Keepsake]) -> dict[str, Value]:
    """The values, for showing: a hashed one is `WITHHELD`."""
    return {name: load_value(each["value"]) if "value" in each else WITHHELD for name, each in kept.items()}
