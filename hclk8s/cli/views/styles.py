"""Styles as marks inside plain strings, and the escaping that keeps other people's text from acting on a terminal.

A mark is a lone surrogate, which no valid text holds. So a line can be put together from our words and anyone
else's, and be made safe in one place, just before it is written.
"""

import re

RESET, BOLD, DIM, RED, GREEN, YELLOW, CYAN = map(chr, range(0xD800, 0xD807))

_ANSI_CODES = {RESET: 0, BOLD: 1, DIM: 2, RED: 31, GREEN: 32, YELLOW: 33, CYAN: 36}
#: Controls other than tab and newline, whatever reorders or breaks a line, and the surrogates that are not marks.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud807-\udfff]")


def styled(style: str, text: str) -> str:
    return f"{style}{text}{RESET}"


def escaped(text: str) -> str:
    """The escapes are JSON's too, so a JSON document keeps its meaning."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    """For a name or a message inside a line of ours, where a newline could pass for a line of ours."""
    return text.replace("\n", "\\n")


def rendered(text: str, *, colour: bool) -> str:
    """Safe text, with each mark turned into its ANSI code or dropped."""
    text = escaped(text)
    for mark, code in _ANSI_CODES.items():
        text = text.replace(mark, f"\x1b[{code}m" if colour else "")
    return text
