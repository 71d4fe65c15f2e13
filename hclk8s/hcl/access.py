"""Taking a value apart: one attribute or element, or all of them in order."""

from __future__ import annotations

from collections.abc import Iterable

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Span, did_you_mean, error, quoted_key
from hclk8s.hcl.made_up import element_of
from hclk8s.hcl.types import ANY, NUMBER, STRING, ListType, MapType, ObjectType, SetType, TupleType, Type, type_of
from hclk8s.hcl.values import UNKNOWN, ObjectValue, SetValue, TupleValue, Unknown, Value, kind_of, mark, unmark


class NoSuchNameError(DiagnosticError):
    """A name that is not among the choices. Finding the nearest is slow and `try` discards it, so that waits."""

    def __init__(self, summary: str, detail: str, span: Span, name: str, choices: Iterable[str]) -> None:
        super().__init__(Diagnostic(summary, detail, span))
        self._name = name
        self._choices = choices

    def with_suggestion(self) -> DiagnosticError:
        (problem,) = self.diagnostics
        return error(problem.summary, problem.detail + did_you_mean(self._name, self._choices), problem.span)


def access(target: Value, key: Value, span: Span) -> Value:
    """`target[key]`, which is also what `target.key` means."""
    target, target_marks = unmark(target)
    key, key_marks = unmark(key)
    try:
        found = _look_up(target, key, span)
    except DiagnosticError as problem:
        if (found := element_of(target, key)) is not None:
            return mark(found, target_marks | key_marks)
        if isinstance(problem, NoSuchNameError) and (target_marks or key_marks):
            summary = problem.diagnostics[0].summary
            raise error(summary, "The given key does not identify an element of this value.", span) from None
        raise
    # As in OpenTofu, a sensitive key taints the element of a map or a list, but not the attribute of an object.
    return mark(found, target_marks if kind_of(target) is dict else target_marks | key_marks)


def type_of_null(target: Value, key: Value) -> Type:
    """The type of the null that `target[key]` gave, as far as the target knows it."""
    target = unmark(target)[0]
    if type(target) is ObjectValue:
        return target.type_of_null(convert(unmark(key)[0], STRING))
    if type(target) is TupleValue:
        return target.type_of_null(convert(unmark(key)[0], NUMBER))
    return getattr(target, "element_type", ANY)


def _look_up(target: Value, key: Value, span: Span) -> Value:
    if target is None:
        raise error("Attempt to access a null value", "This value is null, so it has no attributes or elements.", span)
    if key is None:
        raise error("Invalid index", "A null value cannot be used as a key.", span)
    if type(target) is Unknown:
        return _look_up_unknown(target.type, key, span)
    if isinstance(target, dict):
        name = _as_key(key, STRING, span)
        if type(name) is Unknown:
            return Unknown(getattr(target, "element_type", ANY))
        if name not in target:
            raise _no_such_key(name, target, span, is_object=kind_of(target) is dict)
        return target[name]
    if isinstance(target, list) and type(target) is not SetValue:
        index = _as_key(key, NUMBER, span)
        if type(index) is Unknown:
            return Unknown(getattr(target, "element_type", ANY))
        return target[_checked_index(index, len(target), span)]
    raise _has_no_elements(type_of(target), span)


def _look_up_unknown(target: Type, key: Value, span: Span) -> Value:
    if isinstance(target, ListType | MapType):
        _as_key(key, NUMBER if isinstance(target, ListType) else STRING, span)
        return Unknown(target.element)
    if target is ANY or (type(key) is Unknown and isinstance(target, ObjectType | TupleType)):
        return UNKNOWN
    if isinstance(target, TupleType):
        return Unknown(target.elements[_checked_index(_as_key(key, NUMBER, span), len(target.elements), span)])
    if not isinstance(target, ObjectType):
        raise _has_no_elements(target, span)
    name = _as_key(key, STRING, span)
    if name not in target.attributes:
        raise _no_such_key(name, target.attributes, span, is_object=True)
    return Unknown(target.attributes[name])


def _as_key(key: Value, wanted: Type, span: Span) -> Value:
    try:
        return convert(key, wanted)
    except ConversionError as problem:
        if type(key) is str:
            detail = "This value is a list, which has no attributes. Choose an element with [0], or all with [*]."
            raise error("Unsupported attribute", detail, span) from None
        raise error("Invalid index", f"This key cannot identify an element: {problem}.", span) from None


def _checked_index(index: Value, length: int, span: Span) -> int:
    if type(index) is not int or index < 0:
        raise error("Invalid index", "An index must be a whole number, and not negative.", span)
    if index >= length:
        reason = "the index is past the last one" if length else "the collection is empty"
        raise error("Invalid index", f"The given key does not identify an element: {reason}.", span)
    return index


def _no_such_key(name: str, names: Iterable[str], span: Span, *, is_object: bool) -> DiagnosticError:
    if is_object:
        return NoSuchNameError(
            "Unsupported attribute", f"This object has no attribute {quoted_key(name)}.", span, name, names
        )
    return NoSuchNameError(
        "Invalid index", f"This map has no element with the key {quoted_key(name)}.", span, name, names
    )


def _has_no_elements(target: Type, span: Span) -> DiagnosticError:
    if isinstance(target, SetType):
        detail = "The elements of a set have no index or key. Use a for expression, one() or tolist()."
        return error("Invalid index", detail, span)
    return error("Unsupported attribute", f"This value is a {target}, so it has no attributes or elements.", span)


def entries(collection: Value) -> Iterable[tuple[Value, Value]]:
    """The keys and elements of a known collection that is not `Marked`, as a `for` visits them."""
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    return zip(collection, collection, strict=True) if type(collection) is SetValue else enumerate(collection)
