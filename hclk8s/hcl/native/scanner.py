"""Cutting native syntax into tokens, for the parser and the formatter alike.

Token types are the names of terminals in python-hcl2's grammar and our overlay. The grammar's own patterns are not
used: strings and heredocs nest to any depth, which no regular expression can follow.
"""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from typing import NamedTuple

from msgspec import Struct

from hclk8s.hcl.diagnostics import DiagnosticError, Source, Span, error
from hclk8s.hcl.syntax import IDENTIFIER


class Token(Struct, frozen=True):
    type: str
    text: str
    start: int
    source: Source

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def span(self) -> Span:
        return Span(self.source, self.start, self.start + len(self.text))


PUNCTUATION = {
    "==": "DOUBLE_EQ",
    "!=": "NEQ",
    "<=": "LEQ",
    ">=": "GEQ",
    "&&": "DOUBLE_AMP",
    "||": "DOUBLE_PIPE",
    "=>": "FOR_OBJECT_ARROW",
    "::": "COLONS",
    "...": "ELLIPSIS",
    "<": "LT",
    ">": "GT",
    "-": "MINUS",
    "+": "PLUS",
    "*": "ASTERISK",
    "/": "SLASH",
    "%": "PERCENT",
    "!": "NOT",
    "?": "QMARK",
    ":": "COLON",
    "=": "EQ",
    ".": "DOT",
    ",": "COMMA",
    "(": "LPAR",
    ")": "RPAR",
    "[": "LSQB",
    "]": "RSQB",
    "{": "LBRACE",
    "}": "RBRACE",
}

# A comment stops at a lone carriage return, which is then refused. Else it would hide a whole file saved that way.
_CODE = re.compile(
    rf"""[ \t]*+(?:
      (?P<NAME>{IDENTIFIER})
    | (?P<NEWLINE>\r?\n)
    | (?P<PLAIN_STRING>"[^"\\$%\r\n]*+")
    | (?P<COMMENT>(?:\#|//)[^\r\n]*+(?:\r++(?=\n|\Z))?|/\*(?s:.*?)\*/)
    | (?P<HEREDOC_START><<-?{IDENTIFIER}\r?\n)
    | (?P<punctuation>(?!/\*|<<)(?:{"|".join(map(re.escape, PUNCTUATION))}))
    | (?P<FLOAT_LITERAL>[0-9]++(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?|\.?[eE][+-]?[0-9]+))
    | (?P<INT_LITERAL>[0-9]+)
    | (?P<OPEN_QUOTE>")
    | (?P<STRIP_MARKER>~(?=\}}))
    | (?P<end>\Z)
    | (?P<invalid>/\*|<<|(?s:.))
    )""",
    re.VERBOSE,
)
_ESCAPED_TAG_OR_SIGN = r"\$\$\{|%%\{|[$%](?!\{)"
# Atomic groups: before Python 3.11.5, a possessive quantifier on a group keeps part of a failed repetition.
_QUOTED_TEXT = re.compile(rf'(?>(?:[^"\\$%\r\n]++|\\[^\r\n]|{_ESCAPED_TAG_OR_SIGN})*)')
# A strip marker reaches no further than the token beside it, so each line must be one.
_LINE_OF_TEXT = re.compile(rf"(?>(?:[^$%\n]++|{_ESCAPED_TAG_OR_SIGN})*)\n?")
_TAGS = {"${": "INTERP_START", "%{": "DIRECTIVE_START"}

# What the scanner is inside of. Any other mode is the end marker of a heredoc.
_IN_CODE, _IN_QUOTES, _IN_TEMPLATE_FILE = "{", '"', ""
# What Go counts as white space. Python's own idea of it takes in four control characters too.
WHITE_SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

_STRAY_ADVICE = {
    "/*": 'This comment is never closed with "*/".',
    "<<": "A heredoc starts with <<NAME or <<-NAME, and nothing may follow that on the line.",
    "'": "Single quotes are not valid. Use double quotes to enclose a string.",
    "`": "Backticks are not valid. For a string of several lines, use a heredoc: <<-EOT.",
    ";": "Semicolons are not valid. Separate arguments and blocks with newlines, and items with commas.",
    "&": 'There are no bitwise operators. Did you mean "&&"?',
    "|": 'There are no bitwise operators. Did you mean "||"? To start a string of several lines, use <<-EOT.',
    "$": 'Interpolation with "${" works only inside a string. Outside one, write the expression alone.',
    "\\": 'A backslash has a meaning only inside a string. Quotes inside "${ }" need none.',
    "\r": "This is a carriage return with no line feed after it. Save the file with LF or CRLF line endings.",
    "\ufeff": "This is a byte order mark in the middle of the file, as left by joining two files. Delete it.",
    "\xa0": "This is a no-break space, as left by copying from a web page. Replace it with an ordinary space.",
    **dict.fromkeys("\u201c\u201d\u2018\u2019", 'Curly quotes are not valid. Use straight quotes (") instead.'),
}


class _Mode(NamedTuple):
    inside: str
    opener: Token | None


def scan(source: Source, *, template: bool = False) -> Iterator[Token]:
    """All the tokens, comments and newlines included. With `template`, the source starts as text, not as code."""
    modes = [_Mode(_IN_TEMPLATE_FILE if template else _IN_CODE, None)]
    position = 0
    while position >= 0:
        inside = modes[-1].inside
        scan_run = _scan_code if inside == _IN_CODE else _scan_quoted if inside == _IN_QUOTES else _scan_lines
        position = yield from scan_run(source, position, modes)


# Each of these scans until the mode changes, and returns where to go on from, or -1 at the end of the source.


def _scan_code(source: Source, position: int, modes: list[_Mode]) -> Generator[Token, None, int]:
    for match in _CODE.finditer(source.text, position):
        kind = match.lastgroup or ""
        text = match[kind]
        token = Token(PUNCTUATION[text] if kind == "punctuation" else kind, text, match.start(kind), source)
        if kind == "end":
            break
        if kind == "invalid":
            advice = _STRAY_ADVICE.get(text, f"The character U+{ord(text[0]):04X} is not used in the language.")
            raise error("Invalid character", advice, token.span)
        yield token
        if text == "{":
            modes.append(_Mode(_IN_CODE, token))
        elif text == "}" and len(modes) > 1:
            modes.pop()
            if modes[-1].inside != _IN_CODE:
                return match.end()
        elif kind == "OPEN_QUOTE" or kind == "HEREDOC_START":
            modes.append(_Mode(text.lstrip("<-").rstrip("\r\n"), token))
            return match.end()
    return -1


def _scan_quoted(source: Source, position: int, modes: list[_Mode]) -> Generator[Token, None, int]:
    position = yield from _scan_text(_QUOTED_TEXT, source, position)
    if source.text.startswith('"', position):
        modes.pop()
        yield Token("CLOSE_QUOTE", '"', position, source)
        return position + 1
    if source.text[position : position + 2] in _TAGS:
        return (yield from _open_tag(source, position, modes))
    advice = 'A quoted string must end on the line where it starts. For several lines, use "\\n" or a heredoc.'
    raise _unterminated(modes[-1], "Unterminated string", advice)


def _scan_lines(source: Source, position: int, modes: list[_Mode]) -> Generator[Token, None, int]:
    text, marker = source.text, modes[-1].inside
    while position < len(text):
        if marker and text[position - 1] == "\n":
            line_end = text.find("\n", position)
            line = text[position : line_end if line_end >= 0 else None].removesuffix("\r")
            if line.strip(WHITE_SPACE) == marker:
                modes.pop()
                yield Token("HEREDOC_END", line, position, source)
                return position + len(line)
        if text[position : position + 2] in _TAGS:
            return (yield from _open_tag(source, position, modes))
        position = yield from _scan_text(_LINE_OF_TEXT, source, position)
    if marker:
        raise _unterminated(modes[-1], "Unterminated heredoc", f'No later line holds "{marker}" and nothing else.')
    return -1


def _scan_text(pattern: re.Pattern[str], source: Source, position: int) -> Generator[Token, None, int]:
    match = pattern.match(source.text, position)
    if not match or not match[0]:
        return position
    yield Token("STRING_CHARS", match[0], position, source)
    return match.end()


def _open_tag(source: Source, position: int, modes: list[_Mode]) -> Generator[Token, None, int]:
    opener = source.text[position : position + 2]
    token = Token(_TAGS[opener], opener, position, source)
    modes.append(_Mode(_IN_CODE, token))
    yield token
    if not source.text.startswith("~", token.end):
        return token.end
    yield Token("STRIP_MARKER", "~", token.end, source)
    return token.end + 1


def _unterminated(mode: _Mode, summary: str, advice: str) -> DiagnosticError:
    return error(summary, advice, mode.opener.span if mode.opener else None)
