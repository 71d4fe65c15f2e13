"""The result of a call that a made-up argument would spoil."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product

from hclk8s.hcl.calls import CallError, Function
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.made_up import (
    Improviser,
    as_collection,
    element_of,
    holds_made_up,
    is_made_up,
    is_made_up_list,
    is_open,
    is_whole_document,
    is_wholly_made_up,
    made_up_text,
    open_value,
    with_words_as,
)
from hclk8s.hcl.syntax import Call
from hclk8s.hcl.values import Value, mark, unmark, unmark_deep, with_items

#: What functions parse: a network, a time, a duration and a number.
_WELL_FORMED = ("10.0.0.0/8", "2020-01-01T00:00:00Z", "1h", "1")
_LONGEST_LIST, _MOST_ATTEMPTS = 16, 500
_READS_A_FILE = re.compile(r"templatefile|file(?!set|exists).*")
_DECODERS = frozenset({"jsondecode", "yamldecode", "csvdecode"})
#: For calls that no well-formed argument mends. Each gives None if the failure is not a made-up value's doing.
_LAST_RESORTS: Mapping[str, Callable[..., Value]] = {
    "lookup": lambda mapping, key, *_: element_of(mapping, key),
    "index": lambda items, item: 0 if items and holds_made_up([items, item]) else None,
    "regex": lambda pattern, text: open_value(pattern, text) if is_made_up(text) else None,
    "base64gunzip": lambda text: made_up_text(text) if is_made_up(text) else None,
    "rsadecrypt": lambda text, key: made_up_text(text) if holds_made_up([text, key]) else None,
}


def improvised_call(node: Call, function: Function, arguments: Sequence[Value], improviser: Improviser) -> Value:
    """As `function.call`."""
    name, (plain, marks) = node.name.removeprefix("core::"), unmark_deep(list(arguments))
    if len(plain) == 1 and name in _DECODERS and is_whole_document(plain[0]):
        return mark(open_value(plain[0]), marks)
    if len(plain) == 1 and name == "length" and is_open(plain[0]):
        return mark(1, marks)
    try:
        return function.call(arguments)
    except CallError as failure:
        if _READS_A_FILE.fullmatch(name) and failure.argument == 0 and type(plain[0]) is str:
            improviser.unread[node.arguments[0].span] = plain[0]
            result = _read_from_stand_in(name, improviser.content_of(plain[0]))
        elif (result := _with_other_arguments(function, arguments)) is None and name in _LAST_RESORTS:
            is_pattern_at_fault = name == "regex" and failure.argument == 0
            is_well_called = len(plain) == len(function.parameters) and not is_pattern_at_fault
            result = _LAST_RESORTS[name](*plain) if is_well_called else None
        if result is None:
            raise
        return mark(result, marks)


def _read_from_stand_in(name: str, content: Value) -> Value:
    if type(content) is not str or name in ("file", "templatefile"):
        return content
    return _in_base64(content) if "base64" in name else made_up_text(name, content)


def _with_other_arguments(function: Function, arguments: Sequence[Value]) -> Value:
    """Call it again with other forms of the made-up arguments, so that a mistake in any other still fails."""
    choices = [[each, *(mark(form, unmark(each)[1]) for form in _other_forms(unmark(each)[0]))] for each in arguments]
    for attempt in islice(product(*choices), 1, _MOST_ATTEMPTS):
        with suppress(DiagnosticError):
            return function.call(attempt)
    return None


def _other_forms(value: Value) -> Iterator[Value]:
    if is_open(value):
        yield from (as_collection(value, keyed=keyed) for keyed in (False, True))
        yield [open_value(value, index) for index in range(_LONGEST_LIST)]
    if is_wholly_made_up(value):
        yield from (_in_base64(value), *_WELL_FORMED)
    elif is_made_up(value):  # What the user wrote around it must still parse.
        yield from (with_words_as(value, each) for each in (*_WELL_FORMED, "10.0.0.0", "10"))
    if is_made_up_list(value):
        longest = [*value, *(element_of(value, index) for index in range(len(value), _LONGEST_LIST))]
        yield from (with_items(value, longest[:length]) for length in range(1, _LONGEST_LIST + 1))


def _in_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
