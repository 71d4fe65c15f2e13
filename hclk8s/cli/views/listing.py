"""A whole value as lines of a plan, each under one sign: what is created, what is destroyed, or what is there."""

import json
import re
from functools import lru_cache

from hclk8s.cli.views.folding import fold, shortened
from hclk8s.cli.views.styles import GREEN, RED, YELLOW, styled
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.values import Value, check_size
from hclk8s.hcl.writer import quote, write_scalar

# Signs are all two columns wide.
ADDED, REMOVED, CHANGED, SAME = f"{styled(GREEN, '+')} ", f"{styled(RED, '-')} ", f"{styled(YELLOW, '~')} ", "  "
STEP = "    "

_BARE_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")


def is_blocks(value: Value) -> bool:
    """Whether an entry of a block is nested blocks. A typed list, as an argument holds, is another class."""
    return type(value) is list and bool(value) and all(type(each) is dict for each in value)


@lru_cache(maxsize=4096)
def key_text(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else quote(key)


def scalar_text(value: Value) -> str | None:
    """None for a value that takes several lines."""
    if type(value) is str:
        if value.isalnum():
            return f'"{value}"'
        return None if is_multiline(value) or decoded_json(value) else quote(value)
    if isinstance(value, dict | list):
        return None if value else "{}" if isinstance(value, dict) else "[]"
    return write_scalar(value)


def is_multiline(text: str) -> bool:
    return "\n" in text[:-1]


def decoded_json(text: str) -> Value:
    """The object or array that a text spells, or None."""
    if not text.startswith(("{", "[")):
        return None
    try:
        value = from_plain(json.loads(text))
        check_size(value)
    except (ValueError, ArithmeticError, RecursionError, DiagnosticError):
        return None
    return value


class Listing:
    """Adds to `lines`. A `head` is what stands before a value, such as `name = `, and a `tail` what follows it."""

    def __init__(self, lines: list[str], sign: str) -> None:
        self._lines, self._add, self._sign = lines, lines.append, sign

    def entries(self, entries: dict[str, Value], indent: str, *, in_block: bool) -> None:
        """Arguments by name, then nested blocks by name."""
        blocks = [name for name, value in entries.items() if is_blocks(value)] if in_block else ()
        names = sorted([name for name in entries if name not in blocks and not (in_block and entries[name] is None)])
        if names:
            keys = list(map(key_text, names))
            width = max(map(len, keys))
            for name, key in zip(names, keys, strict=True):
                self.value(f"{key.ljust(width)} = ", entries[name], indent)
        for name in sorted(blocks):
            for block in entries[name]:
                self.block(name, block, indent)

    def block(self, name: str, block: dict[str, Value], indent: str, note: str = "") -> None:
        if not block:
            self._add(f"{indent}{self._sign}{key_text(name)} {{}}{note}")
            return
        self._add(f"{indent}{self._sign}{key_text(name)} {{{note}")
        first = len(self._lines)
        self.entries(block, indent + STEP, in_block=True)
        fold(self._lines, first, name, block, indent + STEP)
        self._add(f"{indent}  }}")

    def value(self, head: str, value: Value, indent: str, tail: str = "", note: str = "") -> None:
        start, inner, first = f"{indent}{self._sign}{head}", indent + STEP, len(self._lines) + 1
        if (text := scalar_text(value)) is not None:
            self._add(f"{start}{shortened(self._lines, text)}{tail}{note}")
        elif isinstance(value, dict):
            self._add(f"{start}{{{note}")
            self.entries(value, inner, in_block=False)
            fold(self._lines, first, head, value, inner)
            self._add(f"{indent}  }}{tail}")
        elif isinstance(value, list):
            self._add(f"{start}[{note}")
            for each in value:
                self.value("", each, inner, ",")
            fold(self._lines, first, head, value, inner)
            self._add(f"{indent}  ]{tail}")
        elif is_multiline(value):
            self._add(f"{start}<<-EOT{note}")
            for line in value.removesuffix("\n").split("\n"):
                self._add(f"{inner}{self._sign}{shortened(self._lines, line)}")
            fold(self._lines, first, head, value, inner)
            self._add(f"{indent}  EOT{tail}")
        else:
            self.value(f"{head}jsonencode(", decoded_json(value), indent, f"){tail}", note)
