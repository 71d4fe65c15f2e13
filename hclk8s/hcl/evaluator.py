"""Evaluating an expression. Unknown values and marks travel inside values, so this serves validate, plan and apply."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from hclk8s.base.structs import replace
from hclk8s.hcl import syntax
from hclk8s.hcl.access import NoSuchNameError, access, entries, type_of_null
from hclk8s.hcl.calls import CallError, Function, stable_prefix
from hclk8s.hcl.conversion import ConversionError, convert, unify_values
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error, quoted_key
from hclk8s.hcl.improvised_calls import improvised_call
from hclk8s.hcl.limits import LimitError, check_elements, check_string_length, nested_too_deeply
from hclk8s.hcl.made_up import as_collection, current_improviser, holds_made_up, mends
from hclk8s.hcl.operators import UNKNOWN_BOOL, apply_binary, apply_unary, choose, require, result_type
from hclk8s.hcl.syntax import SPLAT_ELEMENT, Binary, Call, Expression, For, Literal, Traversal
from hclk8s.hcl.type_constraints import parse_strict_type
from hclk8s.hcl.types import (
    ANY,
    BOOL,
    STRING,
    ListType,
    PrimitiveType,
    SetType,
    TupleType,
    Type,
    type_of,
    without_optional,
)
from hclk8s.hcl.values import (
    NO_MARKS,
    SCALARS,
    UNKNOWN,
    ListValue,
    MapValue,
    Marked,
    Marks,
    ObjectValue,
    SetValue,
    TupleValue,
    TypedNull,
    Unknown,
    Value,
    check_size,
    is_known,
    is_null,
    mark,
    nfc,
    unmark,
    unmark_deep,
)

# Towards the limit on a loop's result, a string counts as one element for each so many characters.
_CHARACTERS_PER_ELEMENT = 256
# Under this binding, which no identifier can spell, nested `for` directives count their rounds towards that limit.
_ROUNDS = "%"
# Before the name of a loop's variable that is null, this binds its type.
_NULL_TYPE_OF = "% the type of "
# A typed null is one of these.
_TYPED_NULLS = frozenset({TypedNull, Marked})
Key = TypeVar("Key")


class TemplateListener(Mapping[str, Function]):
    """A scope's functions, which also want to know how each template with a marked part was put together."""

    @abstractmethod
    def hear_template(self, text: str, parts: Sequence[str | None]) -> None:
        """`parts` has None in place of each marked one."""


class Scope:
    """The names that an expression may use. Both mappings may be lazy; `bindings` hide `variables`."""

    __slots__ = ("bindings", "functions", "variables")

    def __init__(self, variables: Mapping[str, Value], functions: Mapping[str, Function]) -> None:
        self.variables = variables
        self.functions = functions
        self.bindings: dict[str, Value] = {}

    def child(self, bindings: Mapping[str, Value]) -> Scope:
        child = Scope(self.variables, self.functions)
        child.bindings = {**self.bindings, **bindings}
        return child


class _UndefinedVariableError(NoSuchNameError):
    """A mistake whatever the values are, so nothing in the language catches it."""


_UNCATCHABLE = (LimitError, _UndefinedVariableError)


def evaluate(expression: Expression, scope: Scope) -> Value:
    if type(expression) is Literal:
        return expression.value
    try:
        if type(expression) is Traversal:
            return _traversal(expression, scope)
        value = _EVALUATORS[type(expression)](expression, scope)
        if type(value) not in SCALARS and (
            type(value) is not dict or not SCALARS.issuperset(map(type, value.values()))
        ):
            check_size(value)
    except NoSuchNameError as problem:
        raise problem.with_suggestion() from None
    except LimitError as problem:
        raise problem.at(expression.span) from None
    except RecursionError:
        raise nested_too_deeply(expression.span) from None
    except DiagnosticError as problem:
        if not mends(problem):
            raise
        return evaluate(expression, scope)
    return value


def evaluate_constant(expression: Expression) -> Value:
    """The value of an expression that may use neither names nor functions."""
    return evaluate(expression, Scope({}, {}))


def evaluate_with_type(expression: Expression, scope: Scope) -> tuple[Value, Type]:
    """The value, and its type if it is null. Any other value tells its own, and comes with `ANY`."""
    value = evaluate(expression, scope)
    return value, type_of(_typed(expression, scope)) if is_null(value) else ANY


def _value(node: Expression, scope: Scope) -> Value:
    return node.value if type(node) is Literal else _EVALUATORS[type(node)](node, scope)


def _typed(node: Expression, scope: Scope) -> Value:
    """As `_value`, but a null may come as a `TypedNull`."""
    return _TYPED_EVALUATORS[type(node)](node, scope)


def _untyped(value: Value) -> Value:
    if type(value) is Marked and type(value.value) is TypedNull:
        return Marked(None, value.marks)
    return None if type(value) is TypedNull else value


def _typed_null(null: Value, null_type: Type) -> Value:
    return null if null_type is ANY else mark(TypedNull(null_type), unmark(null)[1])


def _attempt(node: Expression, scope: Scope, *, typed: bool = False) -> tuple[Value, DiagnosticError | None]:
    """The value, or else the problem and an unknown value of the type that it would have had."""
    try:
        return (_TYPED_EVALUATORS if typed else _EVALUATORS)[type(node)](node, scope), None
    except _UNCATCHABLE:
        raise
    except DiagnosticError as problem:
        return Unknown(_evident_type(node)), problem


def _evident_type(node: Expression) -> Type:
    if isinstance(node, Binary | syntax.Unary):
        return result_type(node.operator)
    if isinstance(node, syntax.Group):
        return _evident_type(node.inner)
    return STRING if isinstance(node, syntax.Template) else ANY


def _traversal(node: Traversal, scope: Scope) -> Value:
    root, steps, span = node.root, node.steps, node.span
    try:
        value = scope.bindings[root] if root in scope.bindings else scope.variables[root]
    except KeyError:
        names = [*scope.bindings, *scope.variables]
        if not names:
            raise error("Variables not allowed", "Only a constant value may be used here.", span) from None
        raise _UndefinedVariableError("Unknown variable", f'Nothing is named "{root}".', span, root, names) from None
    for step in steps:
        kind = type(value)
        if type(step) is int:
            present = (kind is list or kind is ListValue) and 0 <= step < len(value)
        else:
            present = (kind is dict or kind is ObjectValue or kind is MapValue) and step in value
        value = value[step] if present else access(value, step, span)
    return value


def _access(node: syntax.Access, scope: Scope) -> Value:
    return access(_value(node.target, scope), _value(node.key, scope), node.span)


def _typed_traversal(node: Traversal, scope: Scope) -> Value:
    value = _traversal(node, scope)
    if not is_null(value):
        return value
    if not node.steps:
        return _typed_null(value, scope.bindings.get(_NULL_TYPE_OF + node.root, ANY))
    container = _traversal(Traversal(node.root, node.steps[:-1], node.span), scope)
    return _typed_null(value, type_of_null(container, node.steps[-1]))


def _typed_access(node: syntax.Access, scope: Scope) -> Value:
    target, key = _value(node.target, scope), _value(node.key, scope)
    value = access(target, key, node.span)
    return _typed_null(value, type_of_null(target, key)) if is_null(value) else value


def _splat(node: syntax.Splat, scope: Scope) -> Value:
    target, marks = unmark(_value(node.target, scope))
    inner = scope.child({})

    def each(element: Value) -> Value:
        inner.bindings[SPLAT_ELEMENT] = mark(element, marks)
        result = _typed(node.each, inner)
        return unmark(result)[0] if marks and unmark(result)[1] == marks else result

    if type(target) is Unknown:
        if isinstance(target.type, ListType | SetType):
            return mark(Unknown(ListType(type_of(each(Unknown(target.type.element))))), marks)
        return mark(UNKNOWN, marks)
    elements = target if isinstance(target, list) else [] if target is None else [target]
    results = list(map(each, elements))
    if isinstance(target, ListValue | SetValue):
        element_type = unify_values(results) if results else type_of(each(Unknown(target.element_type)))
        return mark(ListValue(map(_untyped, results), element_type or ANY), marks)
    return mark(_as_tuple(results), marks)


def _tuple(node: syntax.TupleExpression, scope: Scope) -> Value:
    return _as_tuple([_TYPED_EVALUATORS[type(item)](item, scope) for item in node.items])


def _as_tuple(items: list[Value]) -> list[Value]:
    """Any `TypedNull` among the items leaves its type with the tuple."""
    if _TYPED_NULLS.isdisjoint(map(type, items)):
        return items
    null_types = _null_types(enumerate(items))
    return TupleValue(map(_untyped, items), null_types) if null_types else items


def _as_object(attributes: dict[str, Value]) -> dict[str, Value]:
    null_types = None if _TYPED_NULLS.isdisjoint(map(type, attributes.values())) else _null_types(attributes.items())
    return (
        ObjectValue({name: _untyped(each) for name, each in attributes.items()}, null_types)
        if null_types
        else attributes
    )


def _null_types(members: Iterable[tuple[Key, Value]]) -> dict[Key, Type]:
    return {key: null.type for key, each in members if type(null := unmark(each)[0]) is TypedNull}


def _object(node: syntax.ObjectExpression, scope: Scope) -> Value:
    result = {}
    marks, known = NO_MARKS, True
    for key, item in node.items:
        name = key.value if type(key) is Literal else _computed_key(key, scope)
        if type(name) is not str:
            name, key_marks = require(name, STRING, "Invalid object key", key.span)
            marks |= key_marks
            known = known and type(name) is not Unknown
        result[name] = item.value if type(item) is Literal else _TYPED_EVALUATORS[type(item)](item, scope)
    return mark(_as_object(result) if known else UNKNOWN, marks)


def _computed_key(key: Expression, scope: Scope) -> Value:
    if type(key) is Traversal:
        detail = "If this key is a reference, put it in parentheses. If it is a name with dots, put it in quotes."
        raise error("Ambiguous attribute key", detail, key.span)
    return _value(key, scope)


def _unary(node: syntax.Unary, scope: Scope) -> Value:
    return apply_unary(node, _value(node.operand, scope))


def _binary(node: Binary, scope: Scope) -> Value:
    # A long chain leans to the left, so it is followed with a loop where recursion would overflow.
    chain = [node]
    while type(chain[-1].left) is Binary:
        chain.append(chain[-1].left)
    value, problem = _attempt(chain[-1].left, scope)
    for link in reversed(chain):
        try:
            if link.operator in ("&&", "||"):
                value, problem = _logical(link, value, problem, scope), None
            elif problem is None:
                value = apply_binary(link, value, _value(link.right, scope))
        except _UNCATCHABLE:
            raise
        except DiagnosticError as failure:
            value, problem = UNKNOWN, failure
    if problem:
        raise problem
    return value


def _logical(node: Binary, left: Value, left_problem: DiagnosticError | None, scope: Scope) -> Value:
    """`&&` or `||`. An operand that settles the result excuses a failure of the other."""
    right, right_problem = _attempt(node.right, scope)
    decisive = node.operator == "||"
    operands = [unmark(left), unmark(right)]
    marks = operands[0][1] | operands[1][1]
    truths = [
        value if value is None else require(value, BOOL, "Invalid operand", side.span)[0]
        for (value, _), side in zip(operands, (node.left, node.right), strict=True)
    ]
    # As in OpenTofu, null counts as false for `&&`.
    if any(truth is decisive or (truth is None and not decisive) for truth in truths):
        return mark(decisive, marks)
    if left_problem:
        raise left_problem
    if right_problem and type(truths[0]) is not Unknown:
        raise right_problem
    return apply_binary(node, left, right)


def _typed_conditional(node: syntax.Conditional, scope: Scope) -> Value:
    condition, marks = require(_value(node.condition, scope), BOOL, "Invalid condition", node.condition.span)
    # Both results are evaluated, because each has a say in the type. Only the chosen one may fail.
    if_true = _typed(node.if_true, scope) if condition is True else _attempt(node.if_true, scope, typed=True)[0]
    if_false = _typed(node.if_false, scope) if condition is False else _attempt(node.if_false, scope, typed=True)[0]
    if type(condition) is bool and type(if_true) is type(if_false) and type(if_true) in SCALARS:
        return mark(if_true if condition else if_false, marks)
    return mark(choose(node, condition, if_true, if_false), marks)


def _for(node: For, scope: Scope) -> Value:
    collection, marks = unmark(_value(node.collection, scope))
    collection = as_collection(collection, keyed=bool(node.key_name))
    if type(collection) is Unknown and (collection.type is ANY or type(collection.type) is not PrimitiveType):
        return mark(UNKNOWN, marks)
    if not isinstance(collection, list | dict):
        found = "null" if collection is None else f"a {type_of(collection)}"
        raise error("Invalid 'for' collection", f"This value is {found}, so it has no elements.", node.collection.span)
    try:
        return mark(_run_loop(node, collection, scope.child({})), marks)
    except DiagnosticError as problem:
        if not marks or isinstance(problem, _UNCATCHABLE):
            raise
        # The loop's variables carry no marks, so whatever failed did not know to keep them out of its message.
        detail = "The details are not shown, because the collection of this loop is sensitive or ephemeral."
        raise DiagnosticError(*(replace(each, detail=detail) for each in problem.diagnostics)) from None


def _run_loop(node: For, collection: Value, scope: Scope) -> Value:
    rows: list[tuple[Value, Value]] = []
    marks, known, size = NO_MARKS, True, 0
    for index, element in entries(collection):
        scope.bindings[node.key_name or node.value_name] = index
        scope.bindings[node.value_name] = element
        if is_null(element):
            scope.bindings[_NULL_TYPE_OF + node.value_name] = type_of_null(collection, index)
        wanted: Value = True
        key: Value = None
        if node.condition:
            wanted, more = require(_value(node.condition, scope), BOOL, "Invalid 'for' condition", node.condition.span)
            marks |= more
        if node.key and wanted is True:
            key, more = require(_value(node.key, scope), STRING, "Invalid object key", node.key.span)
            marks |= more
        if type(wanted) is Unknown or type(key) is Unknown:
            known = False
        elif wanted:
            value = _typed(node.value, scope)
            size += 1 + (len(value) // _CHARACTERS_PER_ELEMENT if type(value) is str else check_size(value))
            check_elements(size, node.span)
            rows.append((key, value))
    result = _keyed(node, rows, marks) if node.key else _as_tuple([value for _, value in rows])
    return mark(result if known else UNKNOWN, marks)


def _keyed(node: For, rows: list[tuple[str, Value]], marks: Marks) -> dict[str, Value]:
    result: dict[str, Value] = {}
    for key, value in rows:
        if node.groups:
            result.setdefault(key, []).append(value)
        elif key in result and not holds_made_up([key, value]):
            which = "the same key" if marks else f"the key {quoted_key(key)}"
            detail = f'Two items gave {which}. To group the values by key, put "..." after the value.'
            raise error("Duplicate object key", detail, (node.key or node).span)
        else:
            result[key] = value
    return {key: _as_tuple(group) for key, group in result.items()} if node.groups else _as_object(result)


def _template(node: syntax.Template, scope: Scope) -> Value:
    texts: list[str] = []
    hidden: list[int] = []
    marks, prefix, length = NO_MARKS, None, 0
    for part in node.parts:
        text = part.value if type(part) is Literal else _EVALUATORS[type(part)](part, scope)
        if type(text) is not str:
            text, more = require(text, STRING, "Invalid template interpolation value", part.span)
            marks |= more
            if more:
                hidden.append(len(texts))
            if type(text) is Unknown:
                prefix = "".join(texts) if prefix is None else prefix
                continue
        texts.append(text)
        length += len(text)
        check_string_length(length, node.span)
    if prefix is not None:
        return mark(Unknown(STRING, True, stable_prefix(prefix)), marks)
    result = nfc("".join(texts))
    if marks and isinstance(scope.functions, TemplateListener):
        scope.functions.hear_template(result, [None if at in hidden else each for at, each in enumerate(texts)])
    return mark(result, marks)


def _template_loop(node: syntax.TemplateLoop, scope: Scope) -> Value:
    if _ROUNDS not in scope.bindings:
        scope = scope.child({_ROUNDS: [0]})
    texts, marks = unmark(_for(node.loop, scope))
    if type(texts) is Unknown:
        return mark(Unknown(STRING, not_null=True), marks)
    rounds = scope.bindings[_ROUNDS]
    rounds[0] += len(texts)
    check_elements(rounds[0], node.span)
    return mark(_template(syntax.Template(tuple(Literal(text, node.span) for text in texts), node.span), scope), marks)


def _json_template(node: syntax.JsonTemplate, scope: Scope) -> Value:
    if node.template is None:
        raise DiagnosticError(*node.problems)
    return _value(node.template, scope)


def _json_repeats(node: syntax.JsonRepeats, scope: Scope) -> Value:
    raise error("Attribute redefined", f'"{node.name}" is set twice. Each argument may be set only once.', node.span)


def _typed_call(node: Call, scope: Scope) -> Value:
    if node.name in _SPECIAL_FORMS and scope.functions:
        return _SPECIAL_FORMS[node.name](_expanded(node, scope), scope)
    function = scope.functions.get(node.name)
    if function is None:
        raise _no_such_function(node, scope)
    evaluators = _TYPED_EVALUATORS if function.variadic and function.variadic.typed_nulls else _EVALUATORS
    arguments = [evaluators[type(each)](each, scope) for each in node.arguments]
    if node.expands_last:
        spread = _spread(arguments.pop(), node)
        if not isinstance(spread, list):
            return spread
        arguments += spread
    if function.moves_elements:
        arguments = list(map(_with_typed_nulls, arguments))
    try:
        improviser = current_improviser()
        result = improvised_call(node, function, arguments, improviser) if improviser else function.call(arguments)
    except CallError as problem:
        raise _failed_call(node, function, problem) from None
    except DiagnosticError as problem:
        raise problem.at(node.span) from None
    if function.moves_elements:
        return _without_typed_nulls(result, arguments[0])
    if result is not None:
        return result
    return _typed_null(None, type_of_null(*arguments[:2]) if node.name == "lookup" else function.returns)


def _with_typed_nulls(value: Value) -> Value:
    """A tuple or an object whose nulls carry their own types."""
    if type(value) is TupleValue:
        return [_typed_null(each, value.type_of_null(at)) if is_null(each) else each for at, each in enumerate(value)]
    if type(value) is ObjectValue:
        return {at: _typed_null(each, value.type_of_null(at)) if is_null(each) else each for at, each in value.items()}
    return value


def _without_typed_nulls(result: Value, source: Value) -> Value:
    bare, marks = unmark(result)
    if bare is None:
        return _typed_null(result, getattr(source, "element_type", ANY))
    return mark(_as_tuple(bare), marks) if type(bare) is list else result


def _spread(last: Value, node: Call) -> Value:
    """The arguments that `last...` stands for, or else the call's unknown result."""
    last, marks = unmark(last)
    last = as_collection(last, keyed=False)
    if type(last) is Unknown and (last.type is ANY or isinstance(last.type, ListType | SetType | TupleType)):
        return mark(UNKNOWN, marks)
    if not isinstance(last, list):
        detail = 'The argument before "..." must be a tuple, a list or a set, and not null.'
        raise error("Invalid expanding argument value", detail, node.arguments[-1].span)
    return [mark(each, marks) for each in last]


def _no_such_function(node: Call, scope: Scope) -> DiagnosticError:
    if not scope.functions:
        return error("Function calls not allowed", "Only a constant value may be used here.", node.span)
    detail = f'There is no function named "{node.name}".'
    return NoSuchNameError("Call to unknown function", detail, node.span, node.name, scope.functions)


def _failed_call(node: Call, function: Function, problem: CallError) -> DiagnosticError:
    message = problem.message.rstrip(".")
    if problem.argument is None or not node.arguments:
        return error("Error in function call", f'Call to function "{node.name}" failed: {message}.', node.span)
    parameter = function.parameter(problem.argument)
    which = f'the "{parameter.name}" parameter' if parameter and parameter.name else f"argument {problem.argument + 1}"
    span = node.arguments[min(problem.argument, len(node.arguments) - 1)].span
    return error("Invalid function argument", f'Invalid value for {which} of "{node.name}": {message}.', span)


def _expanded(node: Call, scope: Scope) -> Call:
    """The call of a special form, with `...` replaced by the arguments that it stands for."""
    if not node.expands_last:
        return node
    *arguments, last = node.arguments
    spread = _spread(_value(last, scope), node)
    arguments += [Literal(each, last.span) for each in (spread if isinstance(spread, list) else [spread])]
    return replace(node, arguments=tuple(arguments), expands_last=False)


def _try(node: Call, scope: Scope) -> Value:
    reasons: list[Diagnostic] = []
    for argument in node.arguments:
        value, problem = _attempt(argument, scope, typed=True)
        if problem is None:
            # Once it is known, this argument may yet fail.
            return value if is_known(value) else UNKNOWN
        reasons += problem.diagnostics
    lines = "".join(f"\n- {each}" for each in reasons)
    detail = f"no expression succeeded:{lines}" if reasons else "at least one argument is required."
    raise error("Error in function call", f'Call to function "try" failed: {detail}', node.span)


def _can(node: Call, scope: Scope) -> Value:
    if len(node.arguments) != 1:
        raise error("Error in function call", 'The function "can" takes exactly one argument.', node.span)
    value, problem = _attempt(node.arguments[0], scope)
    if problem:
        return False
    return True if is_known(value) else UNKNOWN_BOOL


def _convert(node: Call, scope: Scope) -> Value:
    if len(node.arguments) != 2:
        raise error("Error in function call", 'The function "convert" takes a value and a type.', node.span)
    wanted = parse_strict_type(node.arguments[1], evaluate_constant)
    value, marks = unmark_deep(_value(node.arguments[0], scope))
    try:
        result = convert(value, wanted)
    except ConversionError as problem:
        detail = f'Invalid value for the "value" parameter of "convert": {problem.message if marks else problem}.'
        raise error("Invalid function argument", detail, node.arguments[0].span) from None
    return mark(_typed_null(None, without_optional(wanted)) if result is None else result, marks)


_SPECIAL_FORMS: Mapping[str, Callable[[Call, Scope], Value]] = {
    "try": _try,
    "can": _can,
    "convert": _convert,
    "core::convert": _convert,
    "core::try": _try,
    "core::can": _can,
}
_EVALUATORS: Mapping[type, Callable[[Any, Scope], Value]] = {
    Literal: lambda node, _: node.value,
    Traversal: _traversal,
    Binary: _binary,
    Call: lambda node, scope: _untyped(_typed_call(node, scope)),
    For: _for,
    syntax.Access: _access,
    syntax.Splat: _splat,
    syntax.TupleExpression: _tuple,
    syntax.ObjectExpression: _object,
    syntax.Unary: _unary,
    syntax.Conditional: lambda node, scope: _untyped(_typed_conditional(node, scope)),
    syntax.Group: lambda node, scope: _value(node.inner, scope),
    syntax.Template: _template,
    syntax.TemplateLoop: _template_loop,
    syntax.JsonTemplate: _json_template,
    syntax.JsonRepeats: _json_repeats,
}
_TYPED_EVALUATORS: Mapping[type, Callable[[Any, Scope], Value]] = {
    **_EVALUATORS,
    Traversal: _typed_traversal,
    Call: _typed_call,
    syntax.Access: _typed_access,
    syntax.Conditional: _typed_conditional,
    syntax.Group: lambda node, scope: _typed(node.inner, scope),
}
