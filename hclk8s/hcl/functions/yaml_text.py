"""Reading and writing YAML, to the byte as Terraform does. Its rules are neither YAML 1.1's nor 1.2's."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from io import StringIO
from typing import Any

import yaml

from hclk8s.base.definition_cache import parsed_once
from hclk8s.hcl.calls import CallError, Parameter
from hclk8s.hcl.conversion import convert
from hclk8s.hcl.functions.encodings import from_base64
from hclk8s.hcl.functions.family import Family
from hclk8s.hcl.limits import check_string_length
from hclk8s.hcl.numbers import parse_number
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import Value, nfc
from hclk8s.hcl.yaml_limits import STANDARD_TAG, limited_events

FAMILY = Family()

_WORDS: dict[str, bool | None] = {
    spelling: meaning
    for meaning, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', '0abtnvfre"\\N_LP', strict=True))
_NOT_FINITE = re.compile(r"[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_PREFIXED_INTEGER = re.compile(r"0o[0-7]+|0x[0-9a-fA-F]+")
_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII
)


@FAMILY.define(STRING)
def yamldecode(src: str) -> Value:
    try:
        return parsed_once(src, lambda: _Reader(limited_events(src)).document(), lambda value: [value], __name__)
    except yaml.MarkedYAMLError as failure:
        raise _invalid(failure.problem_mark, failure.problem or "invalid YAML") from None
    except yaml.YAMLError:
        raise CallError("control characters are not allowed in YAML", 0) from None


def _invalid(place: Any, problem: str, quoting: str = "") -> CallError:
    return CallError(f"on line {place.line + 1}, column {place.column + 1}: {problem}", 0, quoting=quoting)


class _Reader:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, Value] = {}

    def document(self) -> Value:
        next(self._events)
        if not isinstance(next(self._events), yaml.DocumentStartEvent):
            raise CallError("the text holds no YAML document", 0)
        value = self._node(next(self._events))
        next(self._events)
        if not isinstance(after := next(self._events), yaml.StreamEndEvent):
            raise _invalid(after.start_mark, "a second document starts, but only one can be decoded")
        return value

    def _node(self, event: Any) -> Value:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _invalid(event.start_mark, "reference to an undefined anchor", event.anchor or "")
            return self._anchors[event.anchor]
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif event.tag not in (None, STANDARD_TAG + ("seq" if isinstance(event, yaml.SequenceStartEvent) else "map")):
            raise _invalid(event.start_mark, "unsupported tag", event.tag)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(each) for each in self._members()]
        else:
            value = self._mapping()
        self._anchors[event.anchor] = value
        return value

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self) -> Value:
        entries: dict[str, Value] = {}
        for event in self._members():
            key, value = self._node(event), self._node(next(self._events))
            if key is None or isinstance(key, list | dict):
                raise _invalid(event.start_mark, "a mapping's key must be a string, number or bool")
            if key != "<<":
                entries[convert(key, STRING)] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise _invalid(event.start_mark, "only mappings can be merged with <<")
                entries.update(merged)  # Unlike in YAML 1.1, this overrides the keys before it.
        return entries


def _scalar(event: yaml.ScalarEvent) -> Value:
    text = nfc(event.value)
    if event.tag is None:
        if event.style in ("|", ">"):
            return _block(text)
        return text if event.style else _plain(text)
    tag = event.tag.removeprefix(STANDARD_TAG)
    if tag not in _TAGGED:
        raise _invalid(event.start_mark, "unsupported tag", event.tag)
    if event.style in ("'", '"') and tag != "binary":
        return text
    try:
        return _TAGGED[tag](text)
    except (ValueError, CallError):
        raise _invalid(event.start_mark, f"the value cannot be read as !!{tag}") from None


def _block(text: str) -> Value:
    """A block scalar is read as a plain one and turned back into a string, so an empty one is null."""
    try:
        return convert(_plain(text), STRING)
    except CallError:
        return text


def _plain(text: str) -> Value:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-.":
        for read in (_number, _timestamp):
            try:
                return read(text)
            except ValueError:
                continue
    return text


def _number(text: str) -> Value:
    if _NOT_FINITE.fullmatch(text):
        raise CallError("infinity and NaN are not supported as numbers", 0)
    if not _PREFIXED_INTEGER.fullmatch(text):
        return parse_number(text)
    if int(text, 0) >= 2**64:
        raise CallError("a hexadecimal or octal number must fit in 64 bits", 0)
    return int(text, 0)


def _timestamp(text: str) -> str:
    match = _TIMESTAMP.fullmatch(text)
    # A zone is required after "T" and refused after a space.
    if not match or (match[4] in ("T", "t")) != bool(match[8]):
        raise ValueError
    year, month, day, hour, minute, second = (int(each or 0) for each in match.group(1, 2, 3, 5, 6, 7))
    zone = "Z" if match[8] in (None, "+00:00", "-00:00") else match[8]
    return datetime(year, month, day, hour, minute, second).isoformat() + zone


def _bool(text: str) -> Value:
    if _WORDS.get(text) is None:
        raise ValueError
    return _WORDS[text]


def _binary(text: str) -> str:
    from_base64(text)
    return text


_TAGGED: dict[str, Callable[[str], Value]] = {
    "str": str,
    "int": lambda text: _number(text.replace("_", "")),
    "float": lambda text: _number(text.replace("_", "")),
    "bool": _bool,
    "null": lambda _: None,
    "timestamp": _timestamp,
    "binary": _binary,
}


class _LimitedText(StringIO):
    def write(self, text: str, /) -> int:
        check_string_length(self.tell() + len(text))
        return super().write(text)


@FAMILY.define(Parameter(nullable=True), returns=STRING)
def yamlencode(value: Value) -> str:
    return _Writer().document(value)


class _Writer:
    """Terraform's emitter is a port of libyaml's, so the two fold, quote and escape alike. PyYAML's own does not."""

    def __init__(self) -> None:
        self._output = _LimitedText()
        dumper: Any = yaml.CSafeDumper(self._output, allow_unicode=True)
        self._emit: Callable[[yaml.Event], None] = dumper.emit
        self._stand_ins: dict[str, str] = {}

    def document(self, value: Value) -> str:
        self._emit(yaml.StreamStartEvent())
        self._emit(yaml.DocumentStartEvent())
        self._node(value)
        self._emit(yaml.DocumentEndEvent())
        self._emit(yaml.StreamEndEvent())
        # The end marker differs: Terraform writes it after a bare null, bool or number, and never after a block.
        text = self._output.getvalue()
        text = text.removesuffix("...\n") if text.endswith(("\n...\n", "\u2028...\n", "\u2029...\n")) else text
        for stand_in, original in self._stand_ins.items():
            check_string_length(len(text) + 4 * len(original) * text.count(stand_in))
            text = text.replace(stand_in, "".join(map(_escaped, original)))
        return text if isinstance(value, str | list | dict) else f"{text}...\n"

    def _node(self, value: Value) -> None:
        if isinstance(value, str):
            self._string(value)
        elif isinstance(value, dict):
            self._emit(yaml.MappingStartEvent(None, None, True))
            for key in sorted(value):
                self._string(key)
                self._node(value[key])
            self._emit(yaml.MappingEndEvent())
        elif isinstance(value, list):
            self._emit(yaml.SequenceStartEvent(None, None, True))
            for each in value:
                self._node(each)
            self._emit(yaml.SequenceEndEvent())
        else:
            self._emit(yaml.ScalarEvent(None, None, (True, True), "null" if value is None else convert(value, STRING)))

    def _string(self, text: str) -> None:
        if text.startswith("\ufeff"):
            # Terraform escapes every character of a string that starts with a byte order mark, as `file()` may give.
            stand_in = os.urandom(16).hex()
            self._stand_ins[stand_in], text = text, stand_in
        self._emit(yaml.ScalarEvent(None, None, (True, True), text, style="|" if "\n" in text else '"'))


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return "\\" + _ESCAPES[character]
    code = ord(character)
    return f"\\x{code:02X}" if code < 0x100 else f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"
