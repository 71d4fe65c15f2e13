"""A rehearsal's made-up values, which bend to what an expression asks of them.

They are ordinary strings, known by a word in their text, so they pass through state, plugins and templates as any
other. They bend only inside `improvising`, and only where a true value of their own type would be an error.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct, field

from hclk8s.hcl.diagnostics import DiagnosticError, Span
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, MapType, ObjectType, TupleType, Type, type_of
from hclk8s.hcl.values import ListValue, MapValue, ObjectValue, Value, kind_of, mark, unmark, with_items

_WORD = re.compile(r"mock-(?:any-)?[0-9a-f]{8}", re.IGNORECASE)
_OPEN = re.compile(r"mock-any-[0-9a-f]{8}")
_DOCUMENT = re.compile(rf"(?:# )?{_WORD.pattern}\s*")
#: An object that declares this attribute has any that it is asked for.
_ANY_OTHER = "(made up)"


class Improviser(Struct, frozen=True):
    #: Given what holds it, its name and its type, makes up a value that suits the name.
    named: Callable[[Value, str, Type], Value]
    #: Gives the made-up content of a file that does not exist, or None if it has none.
    content_of: Callable[[str], Value]
    #: Told of a file for want of which an expression has failed. Says whether `content_of` has come to have it.
    supply: Callable[[str], bool]
    #: Each text that was made up to pass for something, such as a region, and whether it is open. Some lack the word.
    lookalikes: dict[str, bool] = field(default_factory=dict)
    #: By the place of its argument, the path that each call which failed was to read.
    unread: dict[Span, str] = field(default_factory=dict)


_IMPROVISER: ContextVar[Improviser | None] = ContextVar("improviser", default=None)
current_improviser = _IMPROVISER.get


@contextmanager
def improvising(improviser: Improviser | None) -> Iterator[None]:
    token = _IMPROVISER.set(improviser)
    try:
        yield
    finally:
        _IMPROVISER.reset(token)


def made_up_text(*seed: object) -> str:
    """A string that is the same for the same seed, and is a valid name for nearly anything."""
    return f"mock-{hashlib.sha256(repr(seed).encode()).hexdigest()[:8]}"


def open_value(*seed: object) -> str:
    """A value of no known type. It serves as a string, and any attribute or element can be taken from it."""
    return made_up_text(*seed).replace("-", "-any-")


def open_map(*seed: object) -> MapValue:
    """A map of strings from which any key can be taken."""
    return MapValue({made_up_text(*seed): made_up_text(*seed, "value")}, STRING)


def left_open(value: Value) -> Value:
    """The value, of whose objects any further attribute can be taken. A loop sees only those that they have."""
    if isinstance(value, dict):
        return ObjectValue({name: left_open(each) for name, each in value.items()}, {_ANY_OTHER: ANY})
    return with_items(value, list(map(left_open, value))) if kind_of(value) is list else value


def made_up_document(*seed: object) -> str:
    """Text that Helm and kubectl take for empty YAML, and that an expression decodes to an open value."""
    return f"# {made_up_text(*seed)}\n"


def has_made_up_word(text: str) -> bool:
    return bool(_WORD.search(text))


def with_words_as(text: str, other: str) -> str:
    return _WORD.sub(other, text)


def is_made_up(value: Value) -> bool:
    """Whether this is a string that is, or was put together from, a made-up one. Outside a rehearsal none is."""
    improviser = current_improviser()
    return improviser is not None and type(value) is str and (value in improviser.lookalikes or has_made_up_word(value))


def holds_made_up(value: Value) -> bool:
    return current_improviser() is not None and any(map(is_made_up, texts_in(value)))


def is_open(value: Value) -> bool:
    """Whether it has no known type. Text that a template has put around one is a string."""
    improviser = current_improviser()
    if improviser is None or type(value) is not str:
        return False
    return improviser.lookalikes.get(value) or bool(_OPEN.fullmatch(value))


def is_wholly_made_up(value: Value) -> bool:
    """Whether it is a made-up string with nothing of the user's around it."""
    improviser = current_improviser()
    return is_whole_document(value) or (
        improviser is not None and type(value) is str and value in improviser.lookalikes
    )


def is_whole_document(value: Value) -> bool:
    """Whether it is a made-up word and no more, and so may stand for a text of any form."""
    return is_made_up(value) and bool(_DOCUMENT.fullmatch(value))


def is_made_up_list(value: Value) -> bool:
    """Whether its length is made up too. A tuple's is the configuration's own."""
    return type(value) is ListValue and bool(value) and holds_made_up(value[-1])


def as_collection(value: Value, *, keyed: bool) -> Value:
    """An open value as something to loop over. Any other value stays as it is."""
    if not is_open(value):
        return value
    element = open_value(value, 0)
    return {made_up_text(value): element} if keyed else [element]


def as_type(text: str, target: Type) -> Value:
    """What to convert in place of a string. Any made-up one may spell a number or a bool; an open one, anything."""
    if target is NUMBER or target is BOOL:
        if not (is_made_up(text) and has_made_up_word(text)):
            return text
        return (1 if target is NUMBER else False) if is_wholly_made_up(text) else with_words_as(text, "1")
    if not is_open(text):
        return text
    if isinstance(target, ObjectType):
        return {name: open_value(text, name) for name in target.attributes if name not in target.optional}
    if isinstance(target, TupleType):
        return [open_value(text, index) for index in range(len(target.elements))]
    return as_collection(text, keyed=isinstance(target, MapType))


def element_of(target: Value, key: Value) -> Value:
    """What stands in for `target[key]`, which does not exist. None if nothing made up is to blame."""
    improviser = current_improviser()
    if improviser is None or type(key) not in (str, int):
        return None
    if is_made_up_list(target) and type(key) is int:
        return _another(target[-1], key) if key >= 0 else None
    if is_open(target) or (is_made_up_list(target) and is_open(target[-1])):
        return improviser.named(target, str(key), ANY)
    if type(target) is ObjectValue and _ANY_OTHER in target.declared:
        return improviser.named(_ANY_OTHER, str(key), ANY)
    if not isinstance(target, dict) or not target:
        return None
    if is_made_up(key):
        return target[min(target)]
    if (spare := next(filter(is_whole_document, target), None)) is None:
        return None
    model, marks = unmark(target[spare])
    return mark(improviser.named(spare, str(key), ANY if is_open(model) else type_of(model)), marks)


def mends(problem: DiagnosticError) -> bool:
    """Whether the problem is a missing file that now has a stand-in.

    That waits until an expression has failed as a whole, since one under `try` does without the file.
    """
    improviser, span = current_improviser(), problem.diagnostics[0].span
    return improviser is not None and span in improviser.unread and improviser.supply(improviser.unread[span])


def _another(model: Value, key: Value) -> Value:
    """An element of the same type and form, which differs from the others if it can."""
    if type(model) is not str:
        return model
    return _WORD.sub(lambda word: word[0][:-8] + made_up_text(model, key)[-8:], model)
