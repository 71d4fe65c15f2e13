"""What the project's value classes need besides `msgspec.Struct`.

They are structs because Python compiles a dataclass's methods at every start, and builds a frozen one field by field.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    # mypy checks the names and types of the changes only under this name.
    from dataclasses import replace  # noqa: TID251
else:
    from msgspec.structs import replace

__all__ = ["Opaque", "replace", "showing"]


class Opaque(Struct, eq=False):
    """An object that is equal only to itself, and whose `repr` gives away nothing that it holds."""

    __repr__ = object.__repr__


def showing(*names: str) -> Callable[[Any], str]:
    """A `__repr__` with only these fields, for a struct whose others may hold secrets or are large."""

    def represent(struct: Struct) -> str:
        return f"{type(struct).__name__}({', '.join(f'{name}={getattr(struct, name)!r}' for name in names)})"

    return represent
