"""Whether declared values are in force in a live object."""

from collections.abc import Iterator
from typing import Any

from hclk8s.hcl.values import Unknown
from hclk8s.mapping.quantity import same_quantity
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import MISSING, children, is_granular, same, shape_below
from hclk8s.state.records import FieldPath


def is_present(part: Any, whole: Any, shape: Shape) -> bool:
    """Whether the whole has every value in the part, in one spelling or another."""
    if isinstance(part, dict | list):
        if whole is MISSING:
            return not part and shape.type in ("map", "array")
        if type(part) is not type(whole):
            return False
        wanted, held = children(part, shape), children(whole, shape)
        in_order = isinstance(part, dict) or [step for step in held if step in wanted] == list(wanted)
        return in_order and all(
            is_present(child, held.get(step, MISSING), shape_below(shape, step)) for step, child in wanted.items()
        )
    if shape.holds_amount and whole is not MISSING:
        return same_quantity(part, whole)
    if shape.type == "int-or-string" and not shape.built_in and whole is not MISSING:
        # The schema does not say, so only a unit shows that it is a quantity. "1.1" and "1.10" may be versions.
        has_unit = any(str(each)[-1:].isalpha() for each in (part, whole))
        return same_quantity(part, whole) if has_unit else str(part) == str(whole)
    return same(part, whole)


def not_in_force(sent: Any, returned: Any, shape: Shape, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The outermost fields that were sent, and that the server's answer lacks or gives another value."""
    if sent == returned or _says_nothing(sent):
        return
    if not isinstance(sent, dict | list) or type(sent) is not type(returned):
        if not is_present(sent, returned, shape):
            yield path
    elif isinstance(sent, list) and not is_granular(sent, shape) and len(sent) != len(returned):
        # A webhook may have put items of its own among ours.
        if not all(any(not any(not_in_force(item, each, shape.child(0), path)) for each in returned) for item in sent):
            yield path
    else:
        held = children(returned, shape)
        for step, child in children(sent, shape).items():
            if child != (answer := held.get(step, MISSING)):
                yield from not_in_force(child, answer, shape_below(shape, step), (*path, step))


def _says_nothing(value: Any) -> bool:
    """The server leaves an empty value out, or takes it as a request for its default."""
    if isinstance(value, dict):
        return all(map(_says_nothing, value.values()))
    return not value or isinstance(value, Unknown)
