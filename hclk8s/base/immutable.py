"""Immutable dataclasses that are quick to define and to construct.

`dataclass(frozen=True)` compiles six methods for each class, which adds up to a tenth of a small plan's time. Here
only `__init__` is compiled, and it is the type checker that refuses an assignment. Public classes stay frozen.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(*, slots: bool = True, kw_only: bool = False) -> Callable[[type[Class]], type[Class]]:
    def define(plain: type[Class]) -> type[Class]:
        # For a class with no docstring, `dataclass` would work one out from its signature.
        plain.__doc__ = plain.__doc__ or plain.__name__
        made: Any = dataclass(plain, repr=False, eq=False, slots=slots, kw_only=kw_only)
        compared = attrgetter("__class__", *(each.name for each in fields(made) if each.compare))

        def equals(self: object, other: object) -> object:
            return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

        methods: dict[str, Callable[..., object]] = {
            "__eq__": equals,
            "__hash__": lambda self: hash(compared(self)),
            "__repr__": _described,
        }
        for name, method in methods.items():
            if vars(made).get(name) is None:
                setattr(made, name, method)
        return made  # type: ignore[no-any-return]

    return define


def _described(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
