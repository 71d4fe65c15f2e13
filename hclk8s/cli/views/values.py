"""Values on their own, as `output`, `console` and `state show` print them."""

from collections.abc import Mapping

from hclk8s.cli.views.changes import block_header, has_blocks
from hclk8s.cli.views.listing import STEP, Listing, scalar_text
from hclk8s.cli.views.terminal import Terminal
from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.values import SECRET, ListValue, MapValue, Marked, SetValue, Value
from hclk8s.hcl.writer import quote

_CONVERSIONS: Mapping[type, str] = {ListValue: "tolist", SetValue: "toset", MapValue: "tomap"}


def show_value(value: Value) -> str:
    """As Terraform spells it, since scripts read this: `tolist([...])` for a list, and every key quoted."""
    return _spelled(value, "")


def _spelled(value: Value, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, str):
        return _heredoc(value, indent) if "\n" in value else quote(value).replace("$${", "${").replace("%%{", "%{")
    if isinstance(value, dict):
        rows = "".join(f"\n{inner}{quote(key)} = {_spelled(value[key], inner)}" for key in sorted(value))
        text = f"{{{rows}\n{indent}}}" if value else "{}"
    elif isinstance(value, list):
        rows = "".join(f"\n{inner}{_spelled(each, inner)}," for each in value)
        text = f"[{rows}\n{indent}]" if value else "[]"
    else:
        return scalar_text(value) or ""
    return f"{_CONVERSIONS[type(value)]}({text})" if type(value) in _CONVERSIONS else text


def _heredoc(text: str, indent: str) -> str:
    lines, marker = text.split("\n"), "EOT"
    while marker in map(str.strip, lines):
        marker += "_"
    return f"<<{'-' if indent else ''}{marker}" + "".join(f"\n{indent}{line}" for line in (*lines, marker))


def show_instance(address: InstanceAddress, value: Value) -> str:
    lines: list[str] = []
    if isinstance(value, dict):
        Listing(lines, "  ").entries(value, STEP[2:], in_block=has_blocks(address))
    return "\n".join([f"# {address}:", f"{block_header(address)} {{", *lines, "}"])


def show_outputs(terminal: Terminal, outputs: Mapping[str, Value]) -> None:
    def shown(value: Value) -> str:
        return "<sensitive>" if type(value) is Marked and value.marks & SECRET else show_value(value)

    terminal.out([f"{name} = {shown(outputs[name])}" for name in sorted(outputs)])
