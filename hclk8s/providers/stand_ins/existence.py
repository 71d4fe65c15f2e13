"""Whether a folder relies on what a data source reads, or only asks whether that exists."""

import re
from collections.abc import Iterator

_STEPS = r"""(?:\.[\w*-]+|\[[^\]\n]*\])*"""
_COMPARED = re.compile(r"""\s*[!=]=\s*(null|""|\{\})""")
_COMMENT = re.compile(r"^\s*(#|//).*", re.MULTILINE)
#: Steps that lead to null, and not to an error, if the object is absent.
_SAFE_STEPS = re.compile(r"(\[[^\]]*\])?(\.metadata(\[0\]|\.0))?\.\w+")


def is_relied_on(reference: str, text: str) -> bool:
    """Whether a module's text uses the data source with no fallback, and nowhere tests it."""
    text, is_needed = _COMMENT.sub("", text), False
    for use in re.finditer(rf"(?<![\w.]){re.escape(reference)}(?![\w-])(?P<steps>{_STEPS})", text):
        calls, is_safe = set(_calls_around(text, use.start())), _SAFE_STEPS.fullmatch(use["steps"])
        is_compared = _COMPARED.match(text, use.end()) or text[: use.start()].rstrip().endswith(("null ==", "null !="))
        is_counted = "length" in calls and not use["steps"].endswith("data")
        if "can" in calls or (is_safe and (is_compared or is_counted)):
            return False
        is_needed |= not ("try" in calls or (is_safe and "coalesce" in calls))
    return is_needed


def is_element_relied_on(reference: str, text: str) -> bool:
    """Whether it picks one of a list of objects. A loop over them does without any."""
    picks = re.search(rf"{re.escape(reference)}(\[[^\]\n]*\])?\.objects(\[(?!\*)|\.\d)", _COMMENT.sub("", text))
    return bool(picks) and is_relied_on(reference, text)


def _calls_around(text: str, position: int) -> Iterator[str]:
    """The functions whose brackets are open there, within one top-level block."""
    opened: list[str] = []
    for bracket in re.finditer(r"(\w*)\(|\)", text[text.rfind("\n}", 0, position) + 1 : position]):
        opened = opened[:-1] if bracket[0] == ")" else [*opened, bracket[1]]
    yield from opened
