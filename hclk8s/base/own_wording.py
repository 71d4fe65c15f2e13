"""Telling our own fixed wording from what a message quotes. A mask in the first would garble it and hide nothing."""

import re
from functools import cache
from pathlib import Path

_PHRASE = re.compile(r"[A-Za-z][A-Za-z0-9 ,'-]*")
_WORD_BEFORE, _WORD_AFTER = re.compile(r"(?:[A-Za-z]+ )?[A-Za-z]*\Z"), re.compile(r"[A-Za-z]*(?: [A-Za-z]+)?")
_LONGEST_WORD = 30


def is_own_wording(message: str, start: int, end: int) -> bool:
    """Whether the place is part of a phrase that this program has. One word alone would prove nothing."""
    if not _PHRASE.fullmatch(message, start, end):
        return False
    before = _WORD_BEFORE.search(message, max(0, start - _LONGEST_WORD), start)
    after = _WORD_AFTER.match(message, end)
    assert before
    assert after
    phrases = message[start:end], message[before.start() : end], message[start : after.end()]
    return any(" " in each and _is_literal(each) for each in phrases)


def _is_literal(phrase: str) -> bool:
    return phrase in _literals() and bool(re.search(rf"\b{re.escape(phrase)}\b", _literals()))


@cache
def _literals() -> str:
    """A message is put together before it is searched, so only the source still says which parts are fixed."""
    sources = (path.read_text(encoding="utf-8") for path in Path(__file__).parents[1].rglob("*.py"))
    without_docstrings = (re.sub(r'""".*?"""', "", each, flags=re.DOTALL) for each in sources)
    return "\n".join(found for each in without_docstrings for found in re.findall(r'"[^"\n]*"', each))
