"""Declaring the functions of a family."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.hcl.calls import CallError, Function, Marks, Needs, Parameter
from hclk8s.hcl.types import ANY, Type
from hclk8s.hcl.values import Value

Implementation = TypeVar("Implementation", bound=Callable[..., Value])

# A collection whose elements are only moved about, so that each may be unknown and keeps its own marks.
COLLECTION = Parameter(needs=Needs.OUTLINE, lifts=Marks.OUTER)
# Any value at all, exactly as it was given.
UNTOUCHED = Parameter(nullable=True, needs=Needs.NOTHING, lifts=Marks.NONE)


class Run(Struct, frozen=True):
    """What a function may need besides its arguments."""

    folder: Path
    applying: bool
    plan_time: str
    functions: Mapping[str, Function]


class Family:
    """The functions of one module, which calls it FAMILY."""

    def __init__(self) -> None:
        self._functions: dict[str, Function] = {}
        self._taking_run: set[str] = set()

    def define(
        self,
        *parameters: Type | Parameter,
        returns: Type = ANY,
        name: str = "",
        begins: Callable[..., str] | None = None,
        moves_elements: bool = False,
    ) -> Callable[[Implementation], Implementation]:
        """Declare a Python function as a function of the language.

        Its name, less a trailing underscore, and its parameters' names become the language's. With `*rest`, the last
        parameter is variadic. A first parameter called `run` is not declared: it receives the `Run`.
        """

        def register(implementation: Implementation) -> Implementation:
            title = name or implementation.__name__.rstrip("_")
            code = implementation.__code__
            takes_run = code.co_varnames[:1] == ("run",)
            if takes_run:
                self._taking_run.add(title)
            named = [
                _named(each, label.rstrip("_"))
                for label, each in zip(code.co_varnames[takes_run:], parameters, strict=False)
            ]
            variadic = named.pop() if len(named) > code.co_argcount - takes_run else None
            self._functions[title] = Function(tuple(named), implementation, variadic, returns, begins, moves_elements)
            return implementation

        return register

    def function(self, name: str, run: Run) -> Function:
        found = self._functions[name]
        return replace(found, implementation=partial(found.implementation, run)) if name in self._taking_run else found


def _named(parameter: Type | Parameter, name: str) -> Parameter:
    return replace(parameter, name=name) if isinstance(parameter, Parameter) else Parameter(name, parameter)


def whole(number: Value, argument: int) -> int:
    """A number that is used as a count or a position."""
    if type(number) is not int or not -(2**63) <= number < 2**63:
        raise CallError("value must be a whole number that fits in 64 bits", argument)
    return number
