"""Root outputs, as the document has them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.plain import dump_value, from_plain, load_value, to_exact
from hclk8s.hcl.types import type_from_json, type_of, type_to_json
from hclk8s.hcl.values import Value
from hclk8s.state.document.checks import expect, expect_fields
from hclk8s.state.document.values import says_the_same
from hclk8s.state.model import StoredOutput


def read_output(data: Any) -> StoredOutput:
    """Raises `Damage`."""
    expect_fields(data, {"value": object, "type": object})
    value = from_plain(data["value"])
    with suppress(ValueError, ConversionError):  # The next apply writes both anew, so a misfit is no reason to stop.
        value = convert(value, type_from_json(data["type"]))
    return StoredOutput(dump_value(value), expect(data.get("sensitive", False), bool, "sensitive"), data)


def output_to_json(output: StoredOutput) -> Mapping[str, Any]:
    return output.written or _spelt(load_value(output.value), output.sensitive, {})


def stored_output(value: Value, is_sensitive: bool, earlier: StoredOutput | None) -> StoredOutput:
    """The earlier one stays if it says the same. Terraform may know more of its type, and would plan a change."""
    if earlier and earlier.sensitive == is_sensitive and says_the_same(value, load_value(earlier.value)):
        return earlier
    written = _spelt(value, is_sensitive, (earlier and earlier.written) or {})
    return StoredOutput(dump_value(value), is_sensitive, written)


def _spelt(value: Value, is_sensitive: bool, earlier: Mapping[str, Any]) -> dict[str, Any]:
    written = {"value": to_exact(value), "type": type_to_json(type_of(value))}
    if is_sensitive:
        written["sensitive"] = True
    return written | {name: each for name, each in earlier.items() if name not in ("value", "type", "sensitive")}
