"""Manifests in YAML or JSON, read as kubectl reads them and written as it writes them.

An error names a place and never quotes the text, which may be a Secret.
"""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import yaml
from msgspec import Struct

from hclk8s.base.definition_cache import parsed_once
from hclk8s.hcl import limits
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.yaml_limits import STANDARD_TAG, limited_events
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.yaml_scalars import key_text, resolve

_TAG_TYPES: dict[str, tuple[type, ...]] = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}
_MERGE = object()
_NO_KEY = object()
_DOCUMENT_MARKER = re.compile(r"\A---[ \t]*(?:#.*)?\n")
#: Strings to kubectl that other readers take for a date or a number in base 60.
_AMBIGUOUS = re.compile(r"\d{4}-\d\d?-\d\d?(?:[Tt ]\d.*)?|[-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?|<<")


class YamlError(DiagnosticError):
    def __init__(self, problem: str, name: str = "", line: int | None = None) -> None:
        place = ", ".join(part for part in (name, f"line {line}" if line else "") if part)
        self.message = f"{place}: {problem}" if place else problem
        super().__init__(Diagnostic("Invalid YAML", f"{self.message}."))


class Document(NamedTuple):
    data: Any
    text: str
    line: int


def read_documents(text: str, name: str = "") -> list[Document]:
    """The documents that are not empty, as JSON data. An alias shares its anchor's value."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if text.lstrip().startswith("{") and (documents := _json_documents(text)):
        return documents
    # Files joined end to end bring their byte order marks along.
    text = text.replace("\n\ufeff", "\n")
    try:
        return parsed_once(text, lambda: list(_Builder(name).documents(text)), _data_of, __name__)
    except yaml.MarkedYAMLError as failure:
        line = failure.problem_mark.line + 1 if failure.problem_mark else None
        raise YamlError(_explain(failure, text, line), name, line) from None
    except (yaml.YAMLError, UnicodeError):
        raise YamlError("the text holds a control character or is not UTF-8", name) from None


def _data_of(documents: list[Document]) -> list[Any]:
    return [each.data for each in documents]


def read_objects(text: str, name: str = "") -> list[ApiObject]:
    """The API objects in the text, with lists such as `kubectl get` prints unpacked."""
    return [each for document in read_documents(text, name) for each in unpack(document, name)]


def unpack(document: Document, name: str = "") -> list[ApiObject]:
    """The document's object, or its items if it is a list."""
    return list(_objects(document.data, name, document.line))


def write_document(data: Any, *, ascii_only: bool = False) -> str:
    text: str = yaml.serialize(_node(data), Dumper=yaml.CBaseDumper, allow_unicode=not ascii_only)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def _objects(data: Any, name: str, line: int) -> Iterator[ApiObject]:
    if not isinstance(data, dict):
        raise YamlError("the document is not a Kubernetes object", name, line)
    for field in ("apiVersion", "kind"):
        if not isinstance(data.get(field), str) or not data[field]:
            raise YamlError(f'the object has no "{field}"', name, line)
    if not (data["kind"].endswith("List") and "items" in data and isinstance(data["items"], list | None)):
        yield data
        return
    # The API server leaves the kind out of a typed list's items.
    implied = {"apiVersion": data["apiVersion"], "kind": data["kind"].removesuffix("List")}
    for item in data["items"] or ():
        yield from _objects(implied | item if isinstance(item, dict) and "kind" not in item else item, name, line)


def _explain(failure: yaml.MarkedYAMLError, text: str, line: int | None) -> str:
    # The C parser's messages are fixed sentences, with nothing of the text in them.
    problem = " ".join(part for part in (failure.problem, failure.context) if part)
    lines = text.split("\n")
    if line and line <= len(lines) and lines[line - 1].lstrip(" ").startswith("\t"):
        return f"{problem}; YAML is indented with spaces, not tabs"
    if line and "\xa0" in "".join(lines[max(line - 2, 0) : line]):
        return f"{problem}; YAML takes a no-break space for a letter, and there is one here or just above"
    return problem


def _json_documents(text: str) -> list[Document]:
    """One JSON value after another; none if the text is something else, such as YAML's flow style."""
    decoder = json.JSONDecoder(parse_float=_json_number, parse_constant=_json_number)
    documents = []
    end = 0
    line = 1
    try:
        while start := re.compile(r"\S").search(text, end):
            line += text.count("\n", end, start.start())
            data, end = decoder.raw_decode(text, start.start())
            _check_json(data)
            documents.append(Document(data, text[start.start() : end], line))
            line += documents[-1].text.count("\n")
    except ValueError:
        return []
    except RecursionError:
        raise limits.nested_too_deeply() from None
    return documents


def _json_number(text: str) -> int | float:
    number = resolve(text)
    if not isinstance(number, int | float):
        raise ValueError("not a finite number")
    return number


def _check_json(data: Any) -> None:
    level, elements = [data], 0
    for _ in range(limits.MAX_NESTING + 1):
        "".join(each for each in level if type(each) is str).encode()  # refuses half a surrogate pair
        containers = [each.values() if type(each) is dict else each for each in level if type(each) in (dict, list)]
        level = [child for container in containers for child in container]
        elements += len(level)
        limits.check_elements(elements)
        if not level:
            return
    raise limits.nested_too_deeply()


class _Open(Struct):
    """A mapping or sequence whose end has not come yet."""

    value: Any
    anchor: str | None
    key: Any = _NO_KEY


class _Builder:
    """Builds values from the parser's events, as PyYAML's own loaders differ from kubectl on anchors and merges."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.line = 0
        self.anchors: dict[str, Any] = {}
        self.stack: list[_Open] = []

    def documents(self, text: str) -> Iterator[Document]:
        start = first_line = 0
        event: Any
        for event in limited_events(text):
            begins, ends = event.start_mark, event.end_mark
            self.line = begins.line + 1
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors.clear()
                self.stack = [_Open([], None)]
                first_line = self.line
            elif isinstance(event, yaml.DocumentEndEvent):
                if (data := self.stack[0].value[0]) is not None:
                    source = _DOCUMENT_MARKER.sub("", text[start : begins.index].lstrip("\n"))
                    yield Document(data, source.strip("\n").rstrip(), first_line)
                start = ends.index
            elif isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
                self._take(event)

    def _take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self._add(self._scalar(event), event.anchor)
        elif isinstance(event, yaml.CollectionStartEvent):
            self.stack.append(_Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor))
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = self.stack.pop()
            self._add(closed.value, closed.anchor)
        elif event.anchor in self.anchors:
            self._add(self.anchors[event.anchor], None)
        else:
            raise self._error('an alias has no anchor; a string that starts with "*" needs quotes')

    def _add(self, value: Any, anchor: str | None) -> None:
        if anchor:
            self.anchors[anchor] = value
        parent = self.stack[-1]
        if type(parent.value) is dict and parent.key is _NO_KEY:
            if value is None or isinstance(value, dict | list):
                raise self._error("a key must be a string, number or boolean; is a {{ template }} left in?")
            parent.key = value if value is _MERGE else key_text(value)
            return
        value = "<<" if value is _MERGE else value
        if type(parent.value) is list:
            parent.value.append(value)
        elif parent.key is _MERGE:
            self._merge(parent.value, value)
        else:
            parent.value[parent.key] = value
        parent.key = _NO_KEY

    def _merge(self, mapping: dict[str, Any], merged: Any) -> None:
        # Against the standard, kubectl lets a merge override the keys written above it.
        for source in reversed(merged) if isinstance(merged, list) else (merged,):
            if not isinstance(source, dict):
                raise self._error('"<<" merges a mapping or a list of mappings')
            mapping.update(source)

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        tag = event.tag.removeprefix(STANDARD_TAG) if event.tag else None
        if tag == "binary":
            try:
                return base64.b64decode(event.value).decode(errors="replace")
            except ValueError:
                raise self._error("a !!binary value is not base64") from None
        if tag not in _TAG_TYPES and (tag or event.style):
            return event.value
        value = _MERGE if event.value == "<<" else resolve(event.value)
        if tag and type(value) not in _TAG_TYPES[tag]:
            raise self._error(f"the value does not fit its tag, !!{tag}")
        if isinstance(value, float) and not math.isfinite(value):
            raise self._error("Kubernetes has no infinity or NaN; a string needs quotes")
        return value

    def _error(self, problem: str) -> YamlError:
        return YamlError(problem, self.name, self.line)


def _node(data: Any) -> yaml.Node:
    """Every scalar is tagged as a string, which makes the emitter write it bare unless it has a style."""
    if isinstance(data, dict):
        pairs = [(_node(key), _node(data[key])) for key in sorted(data, key=_natural_order)]
        return yaml.MappingNode(f"{STANDARD_TAG}map", pairs, flow_style=False)
    if isinstance(data, list):
        return yaml.SequenceNode(f"{STANDARD_TAG}seq", [_node(each) for each in data], flow_style=False)
    if not isinstance(data, str):
        return yaml.ScalarNode(f"{STANDARD_TAG}str", json.dumps(data))
    quoted = resolve(data) != data or _AMBIGUOUS.fullmatch(data)
    return yaml.ScalarNode(f"{STANDARD_TAG}str", data, style="|" if "\n" in data else '"' if quoted else None)


@lru_cache(maxsize=4096)
def _natural_order(key: str) -> list[tuple[int, int, str]]:
    """kubectl's order of keys: punctuation, then numbers by value, then letters."""
    return [
        (1, len(part.lstrip("0")), part.lstrip("0")) if "0" <= part[0] <= "9" else (2 * part.isalpha(), 0, part)
        for part in re.findall(r"[0-9]+|.", key, re.DOTALL)
    ]
