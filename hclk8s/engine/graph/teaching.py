"""Telling the redactor what a configuration declares with `sensitive()` and `nonsensitive()`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from hclk8s.base.redaction import Redactor
from hclk8s.hcl.calls import Function
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import Value


class Teaching(Mapping[str, Function]):
    """The same functions, of which those two also pass their argument to the redactor."""

    def __init__(self, functions: Mapping[str, Function], redactor: Redactor) -> None:
        self._functions = functions
        self._lessons: dict[str, Callable[[Iterable[str]], None]] = {
            "sensitive": redactor.learn,
            "nonsensitive": redactor.release,
        }

    def __getitem__(self, name: str) -> Function:
        function = self._functions[name]
        if (teach := self._lessons.get(name.removeprefix("core::"))) is None:
            return function

        def implementation(value: Value) -> Value:
            teach(texts_in(value))
            return function.implementation(value)

        return replace(function, implementation=implementation)

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)
