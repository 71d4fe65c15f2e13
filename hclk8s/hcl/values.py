"""The values of the language, as plain Python wherever that is exact.

A value is a `str` in NFC, a `bool`, `None`, an `int`, a `Fraction` that is not whole, a `list` (the language's
tuple), a `dict` (its object), or one of the classes here. Values are shared, so nothing may change one in place.
The keys of a `dict` are in no particular order: sort them wherever the order shows.

`None` has no type. Where a null's type matters, as in `var.port == null ? 80 : var.port`, its container tells it.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias
from unicodedata import normalize

from msgspec import Struct

from hclk8s.base.structs import showing
from hclk8s.hcl.limits import MAX_NESTING, check_elements, nested_too_deeply
from hclk8s.hcl.numbers import NEGATIVE_ZERO, format_significant
from hclk8s.hcl.types import ANY, ListType, MapType, ObjectType, SetType, TupleType, Type, type_of, without_optional

Value: TypeAlias = Any
ValuePath: TypeAlias = tuple[str | int, ...]
Marks: TypeAlias = frozenset[str]

SENSITIVE = "sensitive"
EPHEMERAL = "ephemeral"
#: A secret that Terraform takes for a plain value, such as another state's sensitive output. It is hidden as a
#: sensitive value is, but forbids nothing, and Terraform's state must not call it sensitive.
CONCEALED = "concealed"
#: Beside one of those, on a map: its keys are secret too, so not even they are shown.
SECRET_KEYS = "secret keys"
#: The marks that keep a value out of sight.
SECRET: Marks = frozenset({SENSITIVE, CONCEALED})
NO_MARKS: Marks = frozenset()
SCALARS = frozenset({str, bool, int, Fraction, type(None)})


class ListValue(list[Value]):
    __slots__ = ("element_type",)

    def __init__(self, items: Iterable[Value] = (), element_type: Type = ANY) -> None:
        list.__init__(self, items)
        self.element_type = element_type

    @property
    def type(self) -> Type:
        return ListType(self.element_type)


class SetValue(list[Value]):
    """Unique, unmarked elements in Terraform's order. `make_set` builds one from any elements."""

    __slots__ = ("element_type",)

    def __init__(self, items: Iterable[Value] = (), element_type: Type = ANY) -> None:
        list.__init__(self, items)
        self.element_type = element_type

    @property
    def type(self) -> Type:
        return SetType(self.element_type)


class MapValue(dict[str, Value]):
    __slots__ = ("element_type",)

    def __init__(self, items: Mapping[str, Value] | Iterable[tuple[str, Value]] = (), element_type: Type = ANY) -> None:
        dict.__init__(self, items)
        self.element_type = element_type

    @property
    def type(self) -> Type:
        return MapType(self.element_type)


class ObjectValue(dict[str, Value]):
    """An object that knows the types of its null attributes, and is in every other way a plain `dict`."""

    __slots__ = ("declared",)

    def __init__(self, items: Mapping[str, Value], declared: Mapping[str, Type]) -> None:
        dict.__init__(self, items)
        self.declared = declared

    def type_of_null(self, name: str) -> Type:
        return without_optional(self.declared.get(name, ANY))

    @property
    def type(self) -> Type:
        return ObjectType(
            {name: self.type_of_null(name) if is_null(each) else type_of(each) for name, each in self.items()}
        )


class TupleValue(list[Value]):
    """A tuple that knows the types of its null elements, and is in every other way a plain `list`."""

    __slots__ = ("declared",)

    def __init__(self, items: Iterable[Value], declared: Mapping[int, Type]) -> None:
        list.__init__(self, items)
        self.declared = declared

    def type_of_null(self, index: int) -> Type:
        return without_optional(self.declared.get(index, ANY))

    @property
    def type(self) -> Type:
        return TupleType(
            tuple(self.type_of_null(at) if is_null(each) else type_of(each) for at, each in enumerate(self))
        )


class TypedNull(Struct, frozen=True):
    """A null on its way to where types are unified. No expression has one as its value."""

    type: Type


class Unknown(Struct, frozen=True):
    """A value that only apply can tell. What is certain already lets `x != null` and `x != ""` decide a `count`."""

    type: Type = ANY
    not_null: bool = False
    prefix: str = ""

    __repr__ = showing("type", "not_null")

    def __eq__(self, other: object) -> bool:
        return type(other) is Unknown and self.type == other.type

    __ne__ = object.__ne__  # A struct's own would compare every field.

    def __hash__(self) -> int:
        return hash(self.type)


UNKNOWN = Unknown()


class Marked(Struct, frozen=True):
    """A sensitive, concealed or ephemeral value. It never holds another `Marked` directly."""

    value: Value
    marks: Marks

    @property
    def type(self) -> Type:
        return type_of(self.value)

    def __repr__(self) -> str:
        return f"({', '.join(sorted(self.marks))} value)"


def is_null(value: Value) -> bool:
    return value is None or (type(value) is Marked and value.value is None)


def kind_of(value: Value) -> type:
    """The value's class, but one class for all objects, one for all tuples and one for both zeros."""
    kind: type = type(value)
    return dict if kind is ObjectValue else list if kind is TupleValue else int if value is NEGATIVE_ZERO else kind


def with_entries(original: Value, entries: dict[str, Value]) -> Value:
    """A map or object of the original's type."""
    if type(original) is MapValue:
        return MapValue(entries, original.element_type)
    return ObjectValue(entries, original.declared) if type(original) is ObjectValue else entries


def with_items(original: Value, items: list[Value]) -> Value:
    """A list or tuple of the original's type."""
    if type(original) is ListValue:
        return ListValue(items, original.element_type)
    return TupleValue(items, original.declared) if type(original) is TupleValue else items


def nfc(text: str) -> str:
    """The text as a string of the language."""
    return text if text.isascii() else normalize("NFC", text)


def mark(value: Value, marks: Iterable[str]) -> Value:
    if not marks:
        return value
    if type(value) is Marked:
        return Marked(value.value, value.marks.union(marks))
    return Marked(value, frozenset(marks))


def sensitive(value: Value) -> Value:
    return mark(value, (SENSITIVE,))


def concealed(value: Value) -> Value:
    return mark(value, (CONCEALED,))


def revealed(value: Value) -> Value:
    """The value as Terraform has it: with no part concealed, and with all its other marks."""
    return _without_marks(value, frozenset({CONCEALED})) if CONCEALED in marks_within(value) else value


def unmark(value: Value) -> tuple[Value, Marks]:
    """The value without its outermost marks, and those marks."""
    return (value.value, value.marks) if type(value) is Marked else (value, NO_MARKS)


def unmark_deep(value: Value) -> tuple[Value, Marks]:
    """The value with no mark at any depth, and all the marks that it had."""
    if type(value) in SCALARS:
        return value, NO_MARKS
    marks = marks_within(value)
    return (_without_marks(value, marks) if marks else value), marks


def marks_within(value: Value) -> Marks:
    """All the marks at any depth."""
    marks, pending = NO_MARKS, [value]
    for each in pending:
        if (kind := type(each)) in SCALARS:
            continue
        if kind is Marked:
            marks |= each.marks
            pending.append(each.value)
        elif isinstance(each, dict):
            pending += each.values()
        elif isinstance(each, list):
            pending += each
    return marks


def _children(value: Value) -> Collection[Value]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def _without_marks(value: Value, marks: Marks) -> Value:
    if type(value) is Marked:
        return mark(_without_marks(value.value, marks), value.marks - marks)
    if isinstance(value, dict):
        return with_entries(value, {key: _without_marks(each, marks) for key, each in value.items()})
    if isinstance(value, list) and not isinstance(value, SetValue):
        return with_items(value, [_without_marks(each, marks) for each in value])
    return value


def marked_paths(value: Value, mark: str | None = None) -> list[ValuePath]:
    """The outermost places that carry the mark or, given none, that are secret."""
    if type(value) is Marked:
        return [()] if value.marks & ({mark} if mark else SECRET) else marked_paths(value.value, mark)
    entries = value.items() if isinstance(value, dict) else enumerate(_children(value))
    return [(step, *path) for step, each in entries if type(each) not in SCALARS for path in marked_paths(each, mark)]


def marked_at(value: Value, paths: Collection[ValuePath], name: str) -> Value:
    """The value with the mark at those of the paths that it has. A path into a set or an unknown value ends there."""
    if not paths:
        return value
    if type(value) is Marked:
        return mark(marked_at(value.value, paths, name), value.marks)
    if type(value) is SetValue or type(value) is Unknown:
        return mark(value, (name,))
    if () in paths:
        return mark(marked_at(value, list(filter(None, paths)), name), (name,))
    below: dict[str | int, list[ValuePath]] = {}
    for path in paths:
        below.setdefault(path[0], []).append(path[1:])
    if isinstance(value, dict):
        return with_entries(value, {key: marked_at(each, below.get(key, ()), name) for key, each in value.items()})
    if isinstance(value, list):
        return with_items(value, [marked_at(each, below.get(index, ()), name) for index, each in enumerate(value)])
    return value


def concealed_like(value: Value, model: Value) -> Value:
    """The value, concealed in the same places as the model is."""
    return marked_at(value, marked_paths(model, CONCEALED), CONCEALED)


def every_marked_path(value: Value) -> list[ValuePath]:
    """The sensitive places, including those inside another, as Terraform's state lists them."""
    plain, marks = unmark(value)
    entries = plain.items() if isinstance(plain, dict) else enumerate(_children(plain))
    inner = [(step, *path) for step, each in entries if type(each) not in SCALARS for path in every_marked_path(each)]
    return [(), *inner] if SENSITIVE in marks else inner


def is_known(value: Value) -> bool:
    """Whether nothing in the value, at any depth, is unknown."""
    pending = [value]
    for each in pending:
        if (kind := type(each)) in SCALARS:
            continue
        if kind is Unknown:
            return False
        pending += each.values() if kind is dict else [each.value] if kind is Marked else _children(each)
    return True


def check_size(value: Value) -> int:
    """How many elements the value has at all depths. Refuses one that is past the limits, however much is shared."""
    level, total = [value], 0
    for _ in range(MAX_NESTING + 1):
        groups = [_children(unmark(each)[0]) for each in level if type(each) not in SCALARS]
        if not groups:
            return total
        total += sum(map(len, groups))
        check_elements(total)
        level = [each for group in groups for each in group]
    raise nested_too_deeply()


def equal(left: Value, right: Value) -> bool:
    """Equality as `==` sees it: `true` is not 1 and a list is no tuple. Marks are ignored; two unknowns are equal."""
    if type(left) is Marked:
        left = left.value
    if type(right) is Marked:
        right = right.value
    kind = type(left)
    if kind is not type(right) and kind_of(left) is not kind_of(right):
        return False
    if kind in SCALARS:
        return bool(left == right)
    if kind is Unknown:
        return True
    if len(left) != len(right):
        return False
    if not left:
        return type_of(left) == type_of(right)
    if isinstance(left, dict):
        return all(key in right and equal(each, right[key]) for key, each in left.items())
    return all(map(equal, left, right))


def equality_key(value: Value) -> Hashable:
    """A key for Python's sets and dicts that is the same for equal values. No two unknowns share one."""
    kind = kind_of(value)
    if kind is Marked:
        return equality_key(value.value)
    if kind is Unknown:
        return object()
    if isinstance(value, dict):
        return kind, frozenset((key, equality_key(each)) for key, each in value.items())
    if isinstance(value, list):
        return kind, tuple(map(equality_key, value))
    return (kind, value) if kind is bool else value


def make_set(items: Iterable[Value], element_type: Type) -> Value:
    """A `SetValue` of elements that already have the type. If any of them is marked, the whole set is."""
    elements, marks = unmark_deep(list(items))
    unique = {equality_key(each): each for each in elements}
    return mark(SetValue(sorted(unique.values(), key=_set_order), element_type), marks)


def _set_order(value: Value) -> tuple[int, Any]:
    if value is None:
        return 5, 0
    if type(value) is Unknown:
        return 4, 0
    if type(value) is str:
        return 1, value
    return (2, value) if type(value) in SCALARS else (3, _fingerprint(value))


def _fingerprint(value: Value) -> str:
    """The text by which Terraform orders the elements of a set that are not primitive."""
    kind = type(value)
    if kind is str:
        return '"' + "".join(map(_go_quoted, value)) + '"'
    if kind is MapValue:
        return "{" + "".join(f"{_fingerprint(key)}:{_fingerprint(value[key])};" for key in sorted(value)) + "}"
    if isinstance(value, dict):
        return "<" + "".join(f"{_fingerprint(value[key])};" for key in sorted(value)) + ">"
    if isinstance(value, list):
        items = "".join(f"{_fingerprint(each)};" for each in value)
        return f"<{items}>" if kind_of(value) is list else f"[{items}]"
    if kind is bool:
        return "T" if value else "F"
    if kind is Unknown:
        return "?"
    return "~" if value is None else format_significant(value, 10)


_GO_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))


def _go_quoted(character: str) -> str:
    if character in _GO_ESCAPES:
        return "\\" + _GO_ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\x{code:02x}" if code < 0x80 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
