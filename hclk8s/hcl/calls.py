"""Calling a function. Null, unknown, marked and mistyped arguments are dealt with here, once for all functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto

from msgspec import Struct

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.types import ANY, STRING, Type
from hclk8s.hcl.values import Marked, Unknown, Value, is_known, mark, nfc, unmark, unmark_deep


class CallError(DiagnosticError):
    """A call that cannot succeed, and the index of the argument to blame, if one is.

    The message never quotes a value. Text that derives from one goes in `quoting`, which is
    added to the message only if no argument is sensitive or ephemeral.
    """

    def __init__(self, message: str, argument: int | None = None, *, quoting: str = "") -> None:
        super().__init__(Diagnostic("Error in function call", message))
        self.message = message
        self.argument = argument
        self.quoting = quoting


class Needs(Enum):
    """How much of an argument must be known for the implementation to run. With less, the result is unknown."""

    EVERYTHING = auto()
    OUTLINE = auto()  # The value itself, though its elements may be unknown.
    NOTHING = auto()


class Marks(Enum):
    """Which of an argument's marks are taken off it and put on the result."""

    ALL = auto()
    OUTER = auto()  # Elements keep theirs.
    NONE = auto()


class Parameter(Struct, frozen=True):
    name: str = ""
    type: Type = ANY
    nullable: bool = False
    needs: Needs = Needs.EVERYTHING
    lifts: Marks = Marks.ALL
    # A variadic parameter with this may get a `TypedNull` for a null.
    typed_nulls: bool = False


class Function(Struct, frozen=True):
    """`implementation` gets the arguments by position, converted.

    `returns` is the type of an unknown result. A function that declares one promises not to return null for unknowns.
    """

    parameters: tuple[Parameter, ...]
    implementation: Callable[..., Value]
    variadic: Parameter | None = None
    returns: Type = ANY
    #: Given the arguments, says how a string result begins if they are not known enough to run.
    begins: Callable[..., str] | None = None
    #: It only picks or rearranges elements, so it can be given each null as a `TypedNull`.
    moves_elements: bool = False

    def parameter(self, index: int) -> Parameter | None:
        """The parameter that receives the argument at this index."""
        return self.parameters[index] if index < len(self.parameters) else self.variadic

    def call(self, arguments: Sequence[Value]) -> Value:
        if len(arguments) < len(self.parameters):
            raise CallError(f'not enough arguments: a value for "{self.parameters[len(arguments)].name}" is missing')
        prepared = []
        marks: frozenset[str] = frozenset()
        runnable = True
        for index, argument in enumerate(arguments):
            parameter = self.parameter(index)
            if parameter is None:
                raise CallError(f"too many arguments: this function takes {len(self.parameters)}", index)
            if type(argument) is not str or parameter.type is not STRING:
                argument, lifted = _prepare(argument, parameter, index)
                marks |= lifted
                runnable = runnable and _is_known_enough(argument, parameter.needs)
            prepared.append(argument)
        result = self._run(prepared, arguments) if runnable else self._unknown(prepared)
        return mark(result, marks) if marks else result

    def _unknown(self, prepared: list[Value]) -> Unknown:
        return Unknown(self.returns, self.returns is not ANY, self.begins(*prepared) if self.begins else "")

    def _run(self, prepared: list[Value], given: Sequence[Value]) -> Value:
        try:
            result = self.implementation(*prepared)
        except CallError as failure:
            if failure.quoting and not unmark_deep(list(given))[1]:
                raise CallError(f"{failure.message}: {failure.quoting}", failure.argument) from None
            raise CallError(failure.message, failure.argument) from None
        except ConversionError as failure:
            raise CallError(failure.message) from None
        return nfc(result) if type(result) is str else result


def stable_prefix(text: str) -> str:
    """The part of the text that stays as it is whatever follows: an accent could still join its last letter."""
    return text if text[-1:] in "-_./:@, " else text[:-1] if text.isascii() else ""


def _prepare(argument: Value, parameter: Parameter, index: int) -> tuple[Value, frozenset[str]]:
    """The argument as the implementation wants it, and the marks that were taken off."""
    if not parameter.nullable and unmark(argument)[0] is None:
        raise CallError("argument must not be null", index)
    if parameter.type is not ANY:
        try:
            argument = convert(argument, parameter.type)
        except ConversionError as failure:
            raise CallError(str(failure), index) from None
    if parameter.lifts is Marks.NONE:
        return argument, frozenset()
    return unmark(argument) if parameter.lifts is Marks.OUTER else unmark_deep(argument)


def _is_known_enough(argument: Value, needs: Needs) -> bool:
    if needs is Needs.EVERYTHING:
        return is_known(argument)
    return needs is Needs.NOTHING or type(argument.value if type(argument) is Marked else argument) is not Unknown
