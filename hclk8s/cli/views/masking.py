"""Which parts of a source may be secret, so that a diagnostic can quote the rest."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from hclk8s.cli.views.literals import Header, Literal, scan
from hclk8s.hcl.diagnostics import Source, Span

Range = tuple[int, int]

_CONFIGURATION = re.compile(r"\.(tf|tofu)(\.json)?$|^<(console|stdin)|^the string at ")
_VALUES = re.compile(r"tfvars|^<value |^-backend-config")
#: In a block that matches, every literal is secret unless it is known not to be.
_GUARDED = re.compile(
    r"""\A\s*(provider|terraform)\b | ^[ \t]*\w+[ \t]+"?kubernetes_secret\w*["\s] | \bsensitive_fields\b
    | \A\s*variable\s+"?[\w-]*(passw(or)?d|secret|token|_key)["\s]
    | kind\\?["']?\s*[=:]\s*\\?["']?Secret\b | \b(sensitive|ephemeral)"?\s*[=:]?\s*(?!false)["\w]*true""",
    re.VERBOSE | re.MULTILINE,
)
_PUBLIC = re.compile(
    r"(manifest )?(metadata( (name|namespace|generate_name|labels .*))?|kind|api_?[vV]ersion|type( .*)?|immutable)"
    r"|description|validation error_message|count|provider|depends_on|alias|config_(paths?|context\w*)"
    r"|lifecycle .*|timeouts .*|\w+_wo_revision|required_version|required_providers .*"
)
#: Anywhere else, only a name can tell.
_SOUNDS_SECRET = re.compile(
    r"(^|[_.-])(passw(or)?d|secrets?|token|credentials?|(private|api|access|secret|client)_?key|secret_data)$"
    r"|^(stringData|sensitive\(\)|set_sensitive|set_wo|passphrase|conn_str)$",
    re.IGNORECASE,
)
#: A password, even with a slash in it; a token in place of the user; or a parameter that grants access.
_ADDRESS_WITH_SECRET = re.compile(
    r"://[^/\s@]*:[^/\s@]*@|://[^/\s@:]*:(?!\d*/)[^\s@]{1,200}@|https?://[^/\s@]+@"
    r"|[?&][\w-]*(sshkey|(api|access)_?key|token|secret|password|signature|\bsig)=",
    re.IGNORECASE,
)
#: The source of the built-in module for Secrets, or of one named like it, and the arguments that hold none.
_SECRET_MODULE = re.compile(r"/secrets?/?$")
_PUBLIC_IN_CALL = re.compile(r"source|version|name|namespace|labels .*|type|immutable|count|depends_on")
#: What stays of a masked text: its layout, and each interpolation that has no literal in it. Only in a template is a
#: lone name likelier to be a variable than a piece of a password.
_KEPT = re.compile(r'^[ \t]+|\r?\n|(?<![$%])[$%]\{(?=[^}\n]*\.)[^"{}\n]*\}', re.MULTILINE)
_KEPT_IN_TEMPLATE = re.compile(r'^[ \t]+|\r?\n|(?<![$%])[$%]\{[^"{}\n]*\}', re.MULTILINE)
_LABELS_IN_JSON = {"resource": 2, "data": 2, "ephemeral": 2, "variable": 1, "provider": 1, "module": 1, "output": 1}


class _Block(NamedTuple):
    text: str
    literals: list[Literal]


@lru_cache(maxsize=64)
def secret_ranges(source: Source) -> list[Range]:
    """In order, and none across lines."""
    text = source.text
    if not _CONFIGURATION.search(source.name) and not _VALUES.search(source.name) and re.search(r"[$%]\{", text):
        return list(_masked_parts(text, 0, len(text), _KEPT_IN_TEMPLATE))  # It may well be a Secret's template.
    return [part for start, end in _secret_literals(source) for part in _masked_parts(text, start, end, _KEPT)]


def holds_secret(span: Span) -> bool:
    secrets = secret_ranges(span.source)
    index = bisect_left(secrets, (span.start, 0))
    return index < len(secrets) and secrets[index][0] < span.end


def _secret_literals(source: Source) -> Iterator[Range]:
    text, is_json = source.text, source.name.endswith(".json")
    if not _CONFIGURATION.search(source.name) or (is_json and not _is_json(text)):
        yield from (each[:2] for each in scan(text) if isinstance(each, Literal))
        return
    for block in _json_blocks(text) if is_json else _native_blocks(text):
        public = _public_paths(block, text)
        for start, end, path in block.literals:
            if _is_secret(path, public) or _ADDRESS_WITH_SECRET.search(text, start, end):
                yield start, end


def _public_paths(block: _Block, text: str) -> re.Pattern[str] | None:
    """In a block that holds secrets, the paths that do not. None for any other block."""
    if _GUARDED.search(block.text):
        return _PUBLIC
    is_call = any(
        path == ("source",) and _SECRET_MODULE.search(text, start, end) for start, end, path in block.literals
    )
    return _PUBLIC_IN_CALL if is_call else None


def _is_secret(path: tuple[str, ...], public: re.Pattern[str] | None) -> bool:
    if any(map(_SOUNDS_SECRET.search, path)):
        return True
    return public is not None and not public.fullmatch(" ".join(path))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _native_blocks(text: str) -> Iterator[_Block]:
    """A block runs to the next header, so that a brace too many or too few changes nothing."""
    start = 0
    literals: list[Literal] = []
    for each in scan(text):
        if isinstance(each, Header):
            yield _Block(text[start : each.start], literals)
            start, literals = each.start, []
        else:
            literals.append(each)
    yield _Block(text[start:], literals)


def _json_blocks(text: str) -> Iterator[_Block]:
    def header(literal: Literal) -> tuple[str, ...]:
        return literal.path[: 1 + _LABELS_IN_JSON.get(literal.path[0], 0)] if literal.path else ()

    found = (each for each in scan(text) if isinstance(each, Literal))
    blocks = [(names, list(literals)) for names, literals in groupby(found, header)]
    for index, (names, literals) in enumerate(blocks):
        # `"sensitive": true` is no literal and may stand on either side, so the text reaches to both neighbours.
        start = blocks[index - 1][1][-1].end if index else 0
        end = blocks[index + 1][1][0].start if index + 1 < len(blocks) else len(text)
        inside = [each._replace(path=each.path[len(names) :]) for each in literals]
        yield _Block(f"{' '.join(names)} {{{text[start:end]}", inside)


def _masked_parts(text: str, start: int, end: int, keep: re.Pattern[str]) -> Iterator[Range]:
    for kept in keep.finditer(text, start, end):
        if start < kept.start():
            yield start, kept.start()
        start = kept.end()
    if start < end:
        yield start, end
