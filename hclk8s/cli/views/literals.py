"""A loose reading of source text that finds its literals and the names around them.

The parser cannot serve here: the text that most needs masking is the text that it has just refused. So this reads
native syntax and JSON alike, never fails, and takes whatever it does not recognise for a literal.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct


class Literal(NamedTuple):
    start: int
    end: int
    #: The blocks, keys and functions that it is inside of, outermost first.
    path: tuple[str, ...]


class Header(NamedTuple):
    """The first line of a top-level block in native syntax."""

    start: int


_NAME = r"[^\W\d][\w-]*+"
_QUOTED = r'"(?>(?:[^"\\\n]|\\.)*)"'
_TOKEN = re.compile(
    rf"""
      (?P<header>^[ \t]*+(?:
          (?:resource|data|ephemeral|variable|provider|module|output|check)(?:[ \t]++(?:{_QUOTED}|{_NAME})){{1,2}}
        | ^(?:locals|terraform|moved|removed|import)
        )[ \t]*+(?:\{{|(?=\r?$)))
    | <<-?(?P<marker>{_NAME})\r?\n(?P<heredoc>(?s:.*?))(?:^[ \t]*+(?P=marker)[ \t\r]*$|\Z)
    | (?:\#|//)(?P<comment>[^\r\n]*) | /\*(?P<long_comment>(?s:.*?))(?:\*/|\Z)
    | (?P<newline>\n)
    | (?P<open>[{{\[]) | (?P<close>[}}\])]) | (?P<comma>,)
    | (?P<call>(?>(?:{_NAME}::)*){_NAME})?\((?P<parenthesis>)
    | "(?P<string>(?>(?:[^"\\\n$%]|\\.|[$%]\{{(?>(?:[^"{{}}\n]|{_QUOTED})*)\}}|[$%])*))"?
    | (?P<code>(?:(?:var|local|each|count|data|module|path|self|terraform|ephemeral|kube\w++)(?>(?:\.[\w*-]++)+)
        | true|false|null|for|in|if | [=?:!<>&|+*/.-]{{1,3}}(?=\s))(?![^\s,()\[\]{{}}]))
    | (?P<other>[^\s"(){{}}\[\],]++)
    """,
    re.VERBOSE | re.MULTILINE,
)
# Padding makes a line of base64 look like a key, but then nothing follows the sign.
_KEY = re.compile(
    rf"""[ \t]*+(?:
      (?P<quoted>{_QUOTED})\s*+[=:]
    | (?P<bare>{_NAME})(?:[ \t]*+=(?!=|\r?$) | [ \t]*+:(?=\s) | (?>(?:[ \t]++{_QUOTED})*)[ \t]*+(?=\{{))
    )""",
    re.VERBOSE | re.MULTILINE,
)
_LITERALS = ("heredoc", "comment", "long_comment", "string", "other")


class _Bracket(Struct):
    has_keys: bool
    #: What the value now being read inside it is called.
    name: str = ""


def scan(text: str) -> Iterator[Literal | Header]:
    brackets = [_Bracket(has_keys=True)]
    position, expects_key, is_unfinished = 0, True, False
    while found := _TOKEN.search(text, position):
        kind = found.lastgroup
        if expects_key and kind != "header" and (key := _KEY.match(text, found.start())):
            brackets[-1].name = key["bare"] or key["quoted"][1:-1]
            position, expects_key, is_unfinished = key.end(), False, True
            continue
        position = found.end()
        if kind == "newline" and is_unfinished:
            continue
        if kind == "header":
            brackets = [_Bracket(has_keys=True)]
            yield Header(found.start())
        elif kind in _LITERALS:
            yield Literal(*found.span(kind), tuple(each.name for each in brackets if each.name))
        elif kind in ("open", "parenthesis"):
            brackets.append(_Bracket(found[0] == "{", f"{found['call']}()" if found["call"] else ""))
        elif kind == "close" and len(brackets) > 1:
            brackets.pop()
        expects_key = kind in ("header", "newline", "open", "comma") and brackets[-1].has_keys
        is_unfinished = found[0] == "?"
        if expects_key:
            brackets[-1].name = ""
