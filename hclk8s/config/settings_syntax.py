"""Reading a file of CLI settings, which is in the first version of HCL or in JSON.

Today's parser will not do. The old syntax has no expressions, so `${HOME}` is text; its names may be quoted, a line may
hold several arguments, and a block is the same as a map. No message quotes the file, since it may hold a token.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from hclk8s.hcl.diagnostics import DiagnosticError, error

_Kind = TypeVar("_Kind", str, bool, int)
_INTERPOLATION = r"\$\{(?:[^{}]|\{[^{}]*\})*\}"
_TOKEN = re.compile(
    rf"""(?P<blank>\s+|\#[^\n]*|//[^\n]*|/\*.*?\*/)
    |"(?P<string>(?>(?:{_INTERPOLATION}|\\.|[^"\\\n])*))"
    |<<(?P<indented>-?)(?P<marker>\w+)\r?\n(?P<heredoc>.*?)^[ \t]*(?P=marker)\r?$
    |(?P<word>[\w.+-]+)
    |(?P<sign>.)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_KIND_NAMES = {str: "a string", bool: "true or false", int: "a whole number"}
_MAX_DEPTH = 50


def settings_error(place: str, detail: str) -> DiagnosticError:
    return error("Cannot read Terraform's settings", f"{place}: {detail}")


class Section(NamedTuple):
    """A file, a block or a map. A block's labels are sections within each other."""

    path: Path
    line: int
    #: In the order written. A name may come more than once.
    entries: tuple[tuple[str, Any], ...] = ()

    def mistake(self, detail: str) -> DiagnosticError:
        return settings_error(f"{self.path}:{self.line}", detail)

    def sections(self, only: str | None = None) -> Iterator[tuple[str, Section]]:
        """Give each block with its name, or `only` those of one name. JSON may have a list of them."""
        for name, value in self.entries:
            if only in (None, name):
                for each in value if isinstance(value, list) else [value]:
                    if not isinstance(each, Section):
                        raise self.mistake(f'"{only}" must be a block.' if only else "It may hold only blocks.")
                    yield name, each

    def get(self, name: str, kind: type[_Kind]) -> _Kind | None:
        value = dict(self.entries).get(name)
        if kind is bool and str(value).lower() in ("true", "false", "1", "0"):
            value = str(value).lower() in ("true", "1")
        if kind is int and isinstance(value, str) and value.isdecimal():
            value = int(value)
        if value is None or type(value) is kind:
            return value
        raise self.mistake(f'"{name}" must be {_KIND_NAMES[kind]}.')

    def required(self, name: str) -> str:
        if not (value := self.get(name, str)):
            raise self.mistake(f'The block needs "{name}".')
        return value

    def strings(self, name: str) -> list[str] | None:
        lists = [value for key, value in self.entries if key == name and value is not None]
        if not all(isinstance(value, list) and all(isinstance(each, str) for each in value) for value in lists):
            raise self.mistake(f'"{name}" must be a list of strings.')
        return [each for value in lists for each in value] if lists else None


def parse_settings(path: Path, text: str) -> Section:
    if re.search("\r(?!\n)", text):  # A comment would run on over the lines after it, and hide their limits.
        raise settings_error(str(path), "It has a carriage return with no line feed. Save it with LF or CRLF endings.")
    return _Reader(path, text).file()


class _Reader:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text, self._is_json = path, text, text.lstrip().startswith("{")
        self._tokens = (each for each in _TOKEN.finditer(text) if not each["blank"])
        self._next = next(self._tokens, None)

    def file(self) -> Section:
        section = self._section("}" if self._skip("{") else None, 0)
        if self._next:
            raise self._mistake()
        return section

    def _section(self, closer: str | None, depth: int) -> Section:
        line, entries = self._line(), []
        while not self._skip(closer) if closer else self._next:
            entries.append(self._entry(depth))
            self._skip(",")
        return Section(self._path, line, tuple(entries))

    def _entry(self, depth: int) -> tuple[str, Any]:
        line, name = self._line(), self._scalar()
        if depth > _MAX_DEPTH:
            raise self._mistake()
        if self._skip("=") or self._skip(":") or (self._next and self._next["sign"] == "{"):
            value = self._value(depth + 1)
            return name, value._replace(line=line) if isinstance(value, Section) else value
        label = self._entry(depth + 1)
        if not isinstance(label[1], Section):
            raise self._mistake(line)
        return name, Section(self._path, line, (label,))

    def _value(self, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise self._mistake()
        if self._skip("{"):
            return self._section("}", depth)
        if self._skip("["):
            items = []
            while not self._skip("]"):
                items.append(self._value(depth + 1))
                self._skip(",")
            return items
        if not (self._next and self._next["word"]):
            return self._scalar()
        line = self._line()
        try:
            return json.loads(self._scalar())
        except ValueError:
            raise self._mistake(line) from None

    def _scalar(self) -> str:
        if not (token := self._next) or token["sign"]:
            raise self._mistake()
        text = token["word"] or token["heredoc"] or ""
        if token["indented"]:
            text = re.sub(r"(?m)^[ \t]+", "", text)
        elif token["string"]:
            parts = [token["string"]] if self._is_json else re.split(f"({_INTERPOLATION})", token["string"])
            try:
                parts[::2] = [json.loads(f'"{each}"', strict=False) for each in parts[::2]]
            except ValueError:
                raise self._mistake() from None
            text = "".join(parts)
        self._next = next(self._tokens, None)
        return text

    def _skip(self, sign: str) -> bool:
        if is_there := bool(self._next and self._next["sign"] == sign):
            self._next = next(self._tokens, None)
        return is_there

    def _line(self) -> int:
        return self._text.count("\n", 0, self._next.start() if self._next else None) + 1

    def _mistake(self, line: int | None = None) -> DiagnosticError:
        return settings_error(f"{self._path}:{line or self._line()}", "The syntax is not valid here.")
