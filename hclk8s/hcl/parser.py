"""From files and text to trees. The parsers are imported only when the cache cannot answer."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from hclk8s.hcl.diagnostics import DiagnosticError, Source, error
from hclk8s.hcl.expression_parser import parse_expression, parse_template
from hclk8s.hcl.json_syntax import is_json
from hclk8s.hcl.limits import MAX_FILE_BYTES, file_too_large
from hclk8s.hcl.parse_cache import cached_tree, is_cached
from hclk8s.hcl.syntax import Body, Expression

__all__ = ["parse_expression", "parse_file", "parse_template", "parse_template_file", "read_source", "read_stream"]


def read_source(path: Path, name: str) -> Source:
    """The file's text under the name that messages use. A byte order mark goes; line endings stay as they are."""
    try:
        with path.open("rb") as stream:
            return read_stream(stream, name)
    except OSError as problem:
        raise error("Cannot read file", f"{name}: {problem.strerror}.") from None


def read_stream(stream: BinaryIO, name: str) -> Source:
    content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise file_too_large(name)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content[:4]:
        raise _not_utf8(f"{name} seems to be saved as UTF-16.")
    try:
        return Source(name, content.decode("utf-8-sig"))
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        raise _not_utf8(f"Line {line} of {name} is not UTF-8; it may be in Latin-1 or Windows-1252.") from None


def _not_utf8(cause: str) -> DiagnosticError:
    return error("Invalid character encoding", f"{cause} Save the file as UTF-8.")


def parse_file(source: Source, *, as_json: bool = False, has_secrets: bool = False) -> Body:
    """Return the body of a file. It is in JSON syntax if its name ends in `.json`, or with `as_json`.

    The tree of a file that `has_secrets` stays out of the cache, which outlives the file and is copied between CI jobs.
    """
    parse = _parser_for(source, as_json)
    return parse(source) if has_secrets else cached_tree(source, parse)


def is_parsed(source: Source) -> bool:
    """Whether the cache has an entry for the file."""
    return is_cached(source, _parser_for(source, as_json=False))


def _parser_for(source: Source, as_json: bool) -> Callable[[Source], Body]:
    return _parse_json if as_json or is_json(source) else _parse_native


def _parse_json(source: Source) -> Body:
    from hclk8s.hcl.json_parser import parse_json_body

    return parse_json_body(source)


def _parse_native(source: Source) -> Body:
    from hclk8s.hcl.native.grammar import parse_body

    return parse_body(source)


@lru_cache(maxsize=128)
def parse_template_file(source: Source) -> Expression:
    """As `parse_template`, and cached on disk, which a template that may derive from a secret must not be."""
    return cached_tree(source, parse_template)
