"""Reading an expression such as `map(object({ port = optional(number, 80) }))` as a type."""

from __future__ import annotations

from collections.abc import Callable

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.hcl.json_syntax import as_native
from hclk8s.hcl.syntax import Call, Expression, Literal, ObjectExpression, Traversal, TupleExpression
from hclk8s.hcl.types import ANY, BOOL, COLLECTION_TYPES, NUMBER, STRING, ObjectType, TupleType, Type
from hclk8s.hcl.values import Value

#: Gives the value of an optional attribute's default. The evaluator passes it in, since it reads types too.
Constant = Callable[[Expression], Value]

_KEYWORDS = {"string": STRING, "number": NUMBER, "bool": BOOL, "any": ANY}
_EXAMPLES = {
    "list": "list(string)",
    "set": "set(string)",
    "map": "map(string)",
    "tuple": "tuple([string, number])",
    "object": "object({ name = string })",
}


def parse_type(expression: Expression, constant: Constant) -> Type:
    """The type that a variable's `type` argument names. There, a bare `list` or `map` has elements of `any` type."""
    native = as_native(expression)
    if isinstance(native, Traversal) and not native.steps and native.root in ("list", "map"):
        return COLLECTION_TYPES[native.root](ANY)
    return parse_strict_type(native, constant)


def _invalid(detail: str, expression: Expression) -> DiagnosticError:
    return error("Invalid type specification", detail, expression.span)


def parse_strict_type(expression: Expression, constant: Constant) -> Type:
    """The type that an expression names, where each collection has to say what its elements are."""
    match expression:
        case Traversal(name, ()) if name in _KEYWORDS:
            return _KEYWORDS[name]
        case Call(name, (element,), False) if name in COLLECTION_TYPES:
            return COLLECTION_TYPES[name](parse_strict_type(element, constant))
        case Call("tuple", (TupleExpression(elements),), False):
            return TupleType(tuple(parse_strict_type(each, constant) for each in elements))
        case Call("object", (ObjectExpression() as attributes,), False):
            return _parse_object(attributes, constant)
        case Traversal(name, ()) | Call(name):
            raise _invalid(_misuse(name), expression)
        case Literal(str()):
            raise _invalid("A type is not quoted. Write it as string, or list(string).", expression)
    raise _invalid("A type is a keyword such as string, or a constructor such as list(string).", expression)


def _misuse(name: str) -> str:
    if name in _EXAMPLES:
        return f'"{name}" takes one argument, as in {_EXAMPLES[name]}.'
    if name in _KEYWORDS:
        return f'"{name}" takes no arguments.'
    if name == "optional":
        return '"optional" is valid only for an attribute of an object, with a type and at most a default.'
    return f'"{name}" is not a type.{did_you_mean(name, [*_KEYWORDS, *_EXAMPLES])}'


def _parse_object(expression: ObjectExpression, constant: Constant) -> ObjectType:
    attributes: dict[str, Type] = {}
    optional: dict[str, Value] = {}
    for key, value in expression.items:
        if not isinstance(key, Literal) or key.span.text != key.value:
            raise _invalid("The attributes of an object type are plain names, with no quotes.", key)
        if key.value in attributes:
            raise _invalid(f'The attribute "{key.value}" is declared twice.', key)
        if isinstance(value, Call) and value.name == "optional" and len(value.arguments) in (1, 2):
            attributes[key.value] = wanted = parse_strict_type(value.arguments[0], constant)
            optional[key.value] = _default(value.arguments[1], wanted, constant) if len(value.arguments) == 2 else None
        else:
            attributes[key.value] = parse_strict_type(value, constant)
    return ObjectType(attributes, optional)


def _default(expression: Expression, wanted: Type, constant: Constant) -> Value:
    try:
        return convert(constant(expression), wanted)
    except ConversionError as problem:
        detail = f"This default does not fit the attribute's type: {problem}."
        raise error("Invalid default value for optional attribute", detail, expression.span) from None
