"""`functools.cached_property` without the lock that it has in Python 3.11, which costs more than a cheap answer."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Answer = TypeVar("Answer")


class memoized(Generic[Answer]):
    """For objects that a run makes by the thousand. Two threads that ask at once may both work the answer out."""

    def __init__(self, work_out: Callable[[Any], Answer]) -> None:
        self._work_out, self._name, self.__doc__ = work_out, work_out.__name__, work_out.__doc__

    def __get__(self, instance: object, _: type | None = None) -> Answer:
        answer = instance.__dict__[self._name] = self._work_out(instance)
        return answer
