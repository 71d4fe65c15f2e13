"""Finding the values that a chart has never heard of. A false alarm is worse than silence, so any doubt is silence."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

from msgspec import Struct, field

from hclk8s.hcl.trees import texts_in
from hclk8s.mapping.objects import dig

_Path = tuple[str, ...]

_ACTION = re.compile(r"\{\{-?\s*(?:/\*.*?\*/\s*-?|((?:\"(?:\\.|[^\"\\\n])*\"|`[^`]*`|.)*?))\}\}", re.DOTALL)
_READ = re.compile(r"\.Values(?:\.AsMap)?((?:\.\w+)*)")
_INDEXED = re.compile(r'\b(?:index|get|hasKey) +[\w$.]*\.Values +"([^"]+)"')
_WORD = re.compile(r'"([^"\s]+)"|(\w+)')
_TEST = re.compile(r"(else )?if\b")
#: An action that goes through all values, or reads one whose name it works out.
_USES_ALL = re.compile(r"\b((must)?[tT]o\w*(Yaml|Json|Toml)|YAML|range|keys|index|get|hasKey)\b|\b(pluck|dig) [^\"]")
_SOURCE = re.compile(r"^# Source: [^/\n]+/charts/([^/\n]+)/", re.MULTILINE)
#: Helm's own, and the usual names of keys that only hold YAML anchors.
_NOT_THE_CHARTS = re.compile(r"global$|tags$|exports$|x-|[_.]")
_NEAR, _MISSPELT = 0.7, 0.87


class StrayValue(NamedTuple):
    path: _Path
    #: The known key beside it that is most like it, if any is.
    near: str


class _Reading(Struct):
    """What a chart's templates do with its values."""

    #: Each path that is spelt out after `.Values`, and each beginning of one.
    paths: set[_Path] = field(default_factory=set)
    #: The paths whose value is passed on whole, so that anything under them may be read.
    wholes: set[_Path] = field(default_factory=set)
    #: Every other name, since it may be that of a key.
    words: set[str] = field(default_factory=set)
    uses_all: bool = False

    def add(self, template: str) -> None:
        for written in _ACTION.findall(template):
            for key in _INDEXED.findall(written):
                self.add_path((key,))
                self.wholes.add((key,))
            action = _INDEXED.sub(" ", written)
            for steps in _READ.findall(action):
                path = tuple(steps.split(".")[1:])
                self.add_path(path)
                if not _TEST.match(action) or "include" in action or ":=" in action:
                    self.wholes.add(path)
                if path in ((), ("YAML",)) and _USES_ALL.search(action):
                    self.uses_all = True
            for quoted, bare in _WORD.findall(_READ.sub(" ", action)):
                self.words |= {quoted, *quoted.split("."), bare}

    def add_path(self, path: _Path) -> None:
        self.paths |= {path[:end] for end in range(1, len(path) + 1)}

    def may_read_all_of(self, path: _Path) -> bool:
        """`.Values` itself may go into a variable, through which a template names the path in other words."""
        return path in self.wholes or (() in self.wholes and path[-1] in self.words)


def stray_values(values: Mapping[str, Any], chart: Mapping[str, Any], manifest: str = "") -> list[StrayValue]:
    """`chart` is as Helm records it, which is without its subcharts. The rendered `manifest` names undeclared ones."""
    defaults, schema = chart.get("values") or {}, _schema_of(chart)
    dependencies = [each for part in ("metadata", "lock") for each in dig(chart, part, "dependencies") or ()]
    subcharts = {each.get(key) for each in dependencies for key in ("name", "alias")} | set(_SOURCE.findall(manifest))
    own = {key: each for key, each in values.items() if key not in subcharts and not _NOT_THE_CHARTS.match(key)}
    if not any(_undeclared(own, defaults)):
        return []
    reading = _Reading(words=set(_property_names(schema)))
    for text in (*_templates(chart), *texts_in([defaults, values])):
        reading.add(text)
    for each in dependencies:
        for condition in (each.get("condition") or "").split(","):
            reading.add_path(tuple(condition.strip().split(".")))
    if reading.uses_all:
        return []
    strays = _strays(own, defaults, schema, (), reading)
    # A subchart's helpers can read any value, and Helm records neither them nor a disabled subchart's alias.
    return [each for each in strays if not subcharts or _is_misspelling(each.path[-1], each.near)]


def _undeclared(values: Mapping[str, Any], defaults: Any) -> Iterator[bool]:
    for key, each in values.items():
        yield key not in defaults
        if isinstance(each, dict) and isinstance(defaults.get(key), dict):
            yield from _undeclared(each, defaults[key])


def _strays(
    values: Mapping[str, Any], defaults: Any, schema: Any, path: _Path, reading: _Reading
) -> Iterator[StrayValue]:
    if (path and dig(schema, "additionalProperties") not in (None, False)) or dig(schema, "patternProperties"):
        return
    read = (each[-1] for each in reading.paths if each[:-1] == path)
    known = {*defaults, *(dig(schema, "properties") or ()), *read}
    for key, each in values.items():
        below = (*path, key)
        if key not in known:
            if each is not None and key not in reading.words:
                yield StrayValue(below, _nearest(key, known))
        elif isinstance(each, dict) and _is_closed(defaults.get(key), below, reading):
            yield from _strays(each, defaults[key], dig(schema, "properties", key), below, reading)


def _is_closed(defaults: Any, path: _Path, reading: _Reading) -> bool:
    """Whether a map has keys of the chart's choosing, which its templates read one by one."""
    has_keys = isinstance(defaults, dict) and bool(defaults)
    return has_keys and path in reading.paths and not reading.may_read_all_of(path)


def _nearest(key: str, known: Iterable[str]) -> str:
    spellings = {each.lower(): each for each in sorted(known)}
    swapped = (each for each in spellings if sorted(each) == sorted(key.lower()))
    return spellings.get(next(swapped, "") or "".join(get_close_matches(key.lower(), spellings, 1, _NEAR)), "")


def _is_misspelling(key: str, near: str) -> bool:
    key, near = key.lower(), near.lower()
    return sorted(key) == sorted(near) or bool(get_close_matches(key, [near], 1, _MISSPELT))


def _templates(chart: Mapping[str, Any]) -> Iterator[str]:
    """`tpl` can make a template of any file."""
    files = (each for each in chart.get("files") or () if not each["name"].startswith(("crds/", "README")))
    for each in (*(chart.get("templates") or ()), *files):
        text = base64.b64decode(each.get("data") or "").decode(errors="replace")
        if each["name"].startswith("templates/") or ".Values" in text:
            yield text


def _schema_of(chart: Mapping[str, Any]) -> Any:
    with suppress(ValueError):
        return json.loads(base64.b64decode(chart.get("schema") or ""))
    return None


def _property_names(schema: Any) -> Iterator[str]:
    """At any depth, since a reference or an alternative may bring them anywhere."""
    if isinstance(schema, dict) and isinstance(schema.get("properties"), dict):
        yield from schema["properties"]
    for each in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _property_names(each)
