"""A loose reading of source text that finds its literals and the names around them.

The parser cannot serve here: the text that most needs masking is the text that it has just refused. So this reads
native syntax and JSON alike, never fails, and takes whatever it does not recognise for a literal.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Literal(NamedTuple):
    start: int
    end: int
    #: The blocks, keys and functions that it is inside of, outermost first.
    path: tuple[str, ...]


class Header(NamedTuple):
    """The first line of a top-level block in native syntax."""

    start: int


_NAME = r"[^\W\d][\w-]*+"
_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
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
    | (?P<call>(?:{_NAME}::)*+{_NAME})?\((?P<parenthesis>)
    | "(?P<string>(?:[^"\\\n$%]|\\.|[$%]\{{(?:[^"{{}}\n]|{_QUOTED})*+\}}|[$%])*+)"?
    | (?P<code>(?:(?:var|local|each|count|data|module|path|self|terraform|ephemeral|kube\w++)(?:\.[\w*-]++)++
        | true|false|null|for|in|if | [=?:!<>&|+*/.-]{{1,3}}(?=\s))(?![^\s,()\[\]{{}}]))
    | (?P<other>[^\s"(){{}}\[\],]++)
    """,
    re.VERBOSE | re.MULTILINE,
)
# Padding makes a line of base64 look like a key, but then nothing follows the sign.
_KEY = re.compile(
    rf"""[ \t]*+(?:
      (?P<quoted>{_QUOTED})\s*+[=:]
    | (?P<bare>{_NAME})(?:[ \t]*+=(?!=|\r?$) | [ \t]*+:(?=\s) | (?:[ \t]++{_QUOTED})*+[ \t]*+(?=\{{))
    )""",
    re.VERBOSE | re.MULTILINE,
)
_LITERALS = ("heredoc", "comment", "long_comment", "string", "other")


def scan(text: str) -> Iterator[Literal | Header]:
    # For each open bracket, the name that the value now being read there has.
    names = [""]
    position, expects_key = 0, True
    while found := _TOKEN.search(text, position):
        kind = found.lastgroup
        if expects_key and kind != "header" and (key := _KEY.match(text, found.start())):
            names[-1] = key["bare"] or key["quoted"][1:-1]
            position, expects_key = key.end(), False
            continue
        position, expects_key = found.end(), kind in ("header", "newline", "open", "comma")
        if kind == "header":
            names = [""]
            yield Header(found.start())
        elif kind in _LITERALS:
            yield Literal(*found.span(kind), tuple(filter(None, names)))
        elif kind in ("open", "parenthesis"):
            names.append(f"{found['call']}()" if found["call"] else "")
        elif kind == "close" and len(names) > 1:
            names.pop()
