"""Writing values and blocks as formatted native syntax, which reads back as exactly what was given."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct

from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.native.layout import INDENT, lay_out
from hclk8s.hcl.native.scanner import WHITE_SPACE, scan
from hclk8s.hcl.numbers import format_number, normalise
from hclk8s.hcl.values import SECRET, Marked, Unknown, Value

# A list of scalars that is no longer than this stays on one line.
_SHORT_LIST_WIDTH = 80
_BARE_KEY = re.compile(r"(?!(?:for|true|false|null)\Z)[A-Za-z_][A-Za-z0-9_-]*")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


class Raw(Struct, frozen=True):
    """Source text, such as a reference, that may stand wherever a value may. Never pass a user's text as one."""

    text: str


class Comment(Struct, frozen=True):
    text: str


class NewAttribute(Struct, frozen=True):
    name: str
    value: Value


class NewBlock(Struct, frozen=True):
    type: str
    labels: Sequence[str] = ()
    items: Sequence[Item] = ()


Item: TypeAlias = NewAttribute | NewBlock | Comment


def write_value(value: Value, indent: int = 0) -> str:
    """The value as it would follow `=` inside `indent` blocks. Marked and unknown parts are only described.

    The text may end in a heredoc's marker, so nothing may follow it on its last line.
    """
    return _formatted(_value(value, indent, heredoc=True), indent).lstrip(" ")


def write_blocks(blocks: Iterable[Item]) -> str:
    """A file of these items, with an empty line around each block."""
    return _formatted(_body(blocks, 0), 0)


def _formatted(text: str, depth: int) -> str:
    return lay_out(scan(Source("generated", text)), depth)


def _body(items: Iterable[Item], depth: int) -> str:
    texts = []
    previous: Item | None = None
    for item in items:
        if isinstance(previous, NewBlock) or (isinstance(previous, NewAttribute) and isinstance(item, NewBlock)):
            texts.append("\n")
        texts.append(_item(item, depth))
        previous = item
    return "".join(texts)


def _item(item: Item, depth: int) -> str:
    if isinstance(item, Comment):
        return "".join(f"# {_escape_unprintable(line)}".rstrip() + "\n" for line in item.text.split("\n"))
    if isinstance(item, NewAttribute):
        return f"{item.name} = {_value(item.value, depth, heredoc=True)}\n"
    header = " ".join((item.type, *map(quote, item.labels)))
    return f"{header} {{\n{_body(item.items, depth + 1)}}}\n" if item.items else f"{header} {{}}\n"


def _value(value: Value, depth: int, *, heredoc: bool) -> str:
    if isinstance(value, str):
        return _heredoc(value, depth) if heredoc and _suits_heredoc(value) else quote(value)
    if isinstance(value, dict):
        rows = (f"{_key(key)} = {_value(each, depth + 1, heredoc=True)}\n" for key, each in value.items())
        return "{\n" + "".join(rows) + "}" if value else "{}"
    if isinstance(value, list):
        items = [_value(each, depth + 1, heredoc=False) for each in value]
        line = ", ".join(items)
        fits = "\n" not in line and len(line) <= _SHORT_LIST_WIDTH
        return f"[{line}]" if fits else "[\n" + "".join(f"{each},\n" for each in items) + "]"
    return write_scalar(value)


def write_scalar(value: Value) -> str:
    """Anything but a string or a collection. What is secret or unknown is only described."""
    if isinstance(value, Raw):
        return value.text
    if isinstance(value, Marked):
        return "(sensitive value)" if value.marks & SECRET else "(ephemeral value)"
    if isinstance(value, Unknown):
        return "(known after apply)"
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else format_number(normalise(value))


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else quote(key)


def quote(text: str) -> str:
    """The text as a quoted string in which nothing is interpolated and every character is printable."""
    return f'"{_escape_tags(_escape_unprintable(text.translate(_ESCAPES)))}"'


def _escape_tags(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")


def _escape_unprintable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() else f"\\u{ord(each):04x}" if ord(each) < 0x10000 else f"\\U{ord(each):08x}"
        for each in text
    )


def _suits_heredoc(text: str) -> bool:
    """A heredoc always ends in a newline and has no escapes, and a mark that starts a line joins its indentation."""
    lines = text.split("\n")
    return (
        len(lines) > 2
        and not lines[-1]
        and all(line.replace("\t", "").isprintable() for line in lines)
        and all(line[:1].isascii() or unicodedata.category(line[0]) in ("Lu", "Ll") for line in lines)
    )


def _heredoc(text: str, depth: int) -> str:
    lines = _escape_tags(text).split("\n")[:-1]
    taken = {line.strip(WHITE_SPACE) for line in lines}
    marker = "EOT"
    while marker in taken:
        marker += "_"
    # `<<-` removes all the indentation that the lines share, so it suits only text that has none of its own.
    dedents = any(line[:1].strip(WHITE_SPACE) for line in lines)
    margin = INDENT * (depth + 1) if dedents else ""
    content = "".join(f"{margin if line.strip(WHITE_SPACE) else ''}{line}\n" for line in lines)
    return f"<<{'-' if dedents else ''}{marker}\n{content}{INDENT * depth}{marker}"
