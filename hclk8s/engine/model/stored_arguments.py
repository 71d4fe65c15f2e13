"""Arguments that state must remember, because no live object does. A sensitive one is kept as a salted slow hash."""

import hashlib
import json
import secrets
from collections.abc import Mapping

from hclk8s.hcl.plain import dump_value, from_plain, load_value, spelt_alike, to_plain
from hclk8s.hcl.values import SENSITIVE, Value, is_known, mark, marks_within
from hclk8s.state.records import StoredArgument

#: A mark for a stand-in, which must not be taken for the secret that state does not hold.
NOT_STORED = "withheld"
#: Stands for the value that a hash was made from.
WITHHELD = mark("", (SENSITIVE, NOT_STORED))


def _text(value: Value) -> bytes:
    return json.dumps(to_plain(value), sort_keys=True).encode()


def _hashed(value: Value, salt: str) -> str:
    return hashlib.scrypt(_text(value), salt=bytes.fromhex(salt), n=2**14, r=8, p=1, dklen=32).hex()


def _is_hashed(value: Value, whole: bool) -> bool:
    marks = marks_within(value)
    return NOT_STORED in marks if whole else bool(marks)


def store_argument(value: Value, *, whole: bool = False) -> StoredArgument:
    if not _is_hashed(value, whole):
        return {"value": dump_value(value)}
    salt = secrets.token_hex(16)
    return {"salt": salt, "scrypt": _hashed(value, salt)}


def matches_stored(kept: StoredArgument | None, value: Value) -> bool:
    """Return whether the value matches the stored argument or its hash. Null arguments are not stored."""
    if kept is None or value is None or not is_known(value):
        return kept is None and value is None
    if "value" in kept:
        # A number that came from Terraform's state was read as a float.
        earlier = load_value(kept["value"])
        return spelt_alike(earlier, value) or spelt_alike(earlier, from_plain(to_plain(value)))
    return bool(value == WITHHELD or _hashed(value, kept["salt"]) == kept["scrypt"])


def store_arguments(
    values: Mapping[str, Value], unchanged: Mapping[str, StoredArgument], *, whole: bool = False
) -> dict[str, StoredArgument]:
    """An unchanged hash keeps its salt. With `whole`, sensitive values are stored too, for a destroy provisioner."""
    return {
        name: unchanged[name]
        if "salt" in unchanged.get(name, ()) and _is_hashed(value, whole)
        else store_argument(value, whole=whole)
        for name, value in values.items()
    }


def store_changed_arguments(
    values: Mapping[str, Value], earlier: Mapping[str, StoredArgument], *, whole: bool
) -> dict[str, StoredArgument]:
    """Store values that may have changed. One that stands for a hash keeps that hash."""
    return store_arguments(
        values, {name: each for name, each in earlier.items() if values.get(name) == WITHHELD}, whole=whole
    )


def stored_values(kept: Mapping[str, StoredArgument]) -> dict[str, Value]:
    """The values, for showing: a hashed one is `WITHHELD`."""
    return {name: load_value(each["value"]) if "value" in each else WITHHELD for name, each in kept.items()}
