"""Functions on plain text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hclk8s.hcl.calls import CallError, Needs, Parameter
from hclk8s.hcl.functions.family import Family, whole
from hclk8s.hcl.functions.graphemes import graphemes
from hclk8s.hcl.limits import check_elements, check_string_length
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType
from hclk8s.hcl.values import ListValue, Unknown, Value

FAMILY = Family()

# Unicode's White_Space. Python's own notion adds the separators U+001C to U+001F.
_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# Spaces and ASCII punctuation end a word, except for the underscore.
_WORD = re.compile(rf"[^\x00-/:-@\[-^`{{-\x7f{_SPACES}]+")


@FAMILY.define(STRING, returns=STRING)
def chomp(text: str) -> str:
    return text.rstrip("\r\n")


@FAMILY.define(Parameter(type=STRING, needs=Needs.NOTHING), STRING, returns=BOOL)
def startswith(text: str | Unknown, prefix: str) -> Value:
    if isinstance(text, str):
        return text.startswith(prefix)
    return text.prefix.startswith(prefix) if len(text.prefix) >= len(prefix) else Unknown(BOOL, not_null=True)


@FAMILY.define(STRING, STRING, returns=BOOL)
def endswith(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


@FAMILY.define(STRING, STRING, returns=BOOL)
def strcontains(text: str, substr: str) -> bool:
    return substr in text


@FAMILY.define(NUMBER, STRING, returns=STRING)
def indent(spaces: Value, text: str) -> str:
    if whole(spaces, 0) < 0:
        raise CallError("the number of spaces must not be negative", 0)
    check_string_length(len(text) + spaces * max(1, text.count("\n")))
    return text.replace("\n", "\n" + " " * spaces)


@FAMILY.define(STRING, ListType(STRING), returns=STRING)
def join(separator: str, *lists: list[Value]) -> str:
    if not lists:
        raise CallError("at least one list is required")
    for argument, items in enumerate(lists, 1):
        if None in items:
            raise CallError(f"element {items.index(None)} is null; cannot concatenate null values", argument)
    parts = [item for items in lists for item in items]
    check_string_length(sum(map(len, parts)) + len(separator) * (len(parts) - 1))
    return separator.join(parts)


@FAMILY.define(STRING, STRING, returns=ListType(STRING))
def split(separator: str, text: str) -> Value:
    check_elements(text.count(separator))
    return ListValue(text.split(separator) if separator else list(text), STRING)


# Case changes one code point for one, whatever its neighbours: "ß" stays, and sigma has no final form.
@FAMILY.define(STRING, returns=STRING)
def lower(text: str) -> str:
    return text.lower() if text.isascii() else text.translate({ord(each): each.lower()[0] for each in set(text)})


@FAMILY.define(STRING, returns=STRING)
def upper(text: str) -> str:
    if text.isascii():
        return text.upper()
    return text.translate({ord(each): _single(each.upper(), each.title(), each) for each in set(text)})


@FAMILY.define(STRING, returns=STRING)
def title(text: str) -> str:
    return _WORD.sub(lambda word: _single(word[0][0].title(), word[0][0]) + word[0][1:], text)


def _text(clusters: Sequence[str]) -> str:
    return clusters if isinstance(clusters, str) else "".join(clusters)


def _single(*spellings: str) -> str:
    return next(each for each in spellings if len(each) == 1)


@FAMILY.define(STRING, returns=STRING)
def strrev(text: str) -> str:
    return _text(graphemes(text)[::-1])


@FAMILY.define(STRING, NUMBER, NUMBER, returns=STRING)
def substr(text: str, offset: Value, length: Value) -> str:
    rest = graphemes(text)[whole(offset, 1) :]
    # Counted from the end, a length of zero also means the rest.
    takes_rest = whole(length, 2) < 0 or (length == 0 and offset < 0)
    return _text(rest if takes_rest else rest[:length])


@FAMILY.define(STRING, STRING, returns=STRING)
def trim(text: str, cutset: str) -> str:
    return text.strip(cutset)


@FAMILY.define(STRING, STRING, returns=STRING)
def trimprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


@FAMILY.define(STRING, STRING, returns=STRING)
def trimsuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


@FAMILY.define(STRING, returns=STRING)
def trimspace(text: str) -> str:
    return text.strip(_SPACES)
