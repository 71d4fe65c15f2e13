"""Telling the redactor what a configuration declares sensitive, and which parts of a document were so."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import replace
from hclk8s.hcl.calls import Function
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.evaluator import TemplateListener
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import Marked, SetValue, Value, with_entries, with_items

_WRITERS = frozenset({"yamlencode", "jsonencode", "templatefile", "templatestring"})
_STAND_IN = "withheld-0"


class Teaching(TemplateListener):
    """The same functions, of which `sensitive`, `nonsensitive` and those that write documents tell the redactor."""

    def __init__(self, functions: Mapping[str, Function], redactor: Redactor) -> None:
        self._functions, self._redactor = functions, redactor
        self._lessons: dict[str, Callable[[Iterable[str]], None]] = {
            "sensitive": redactor.learn,
            "nonsensitive": redactor.release,
        }

    def __getitem__(self, name: str) -> Function:
        function = self._functions[name]
        if name.removeprefix("core::") in _WRITERS:
            parts = function.parameters, function.implementation, function.variadic, function.returns
            return _Writer(*parts, redactor=self._redactor)
        if (teach := self._lessons.get(name.removeprefix("core::"))) is None:
            return function

        def implementation(value: Value) -> Value:
            teach(texts_in(value))
            return function.implementation(value)

        return replace(function, implementation=implementation)

    def hear_template(self, text: str, parts: Sequence[str | None]) -> None:
        self._redactor.learn_outline(text, lambda: "".join(_STAND_IN if each is None else each for each in parts))

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)


class _Writer(Function, frozen=True, kw_only=True):
    """One sensitive value makes a whole document sensitive. Writing it again without them shows what is public."""

    redactor: Redactor

    def call(self, arguments: Sequence[Value]) -> Value:
        result = Function.call(self, arguments)
        if type(result) is Marked and type(result.value) is str:
            self.redactor.learn_outline(result.value, partial(self._outline, list(arguments)))
        return result

    def _outline(self, arguments: list[Value]) -> str | None:
        try:
            outline = Function.call(self, _without_secrets(arguments))
        except DiagnosticError:
            return None
        return outline if type(outline) is str else None


def _without_secrets(value: Value) -> Value:
    if type(value) is Marked:
        return _STAND_IN
    if isinstance(value, dict):
        return with_entries(value, {key: _without_secrets(each) for key, each in value.items()})
    if isinstance(value, list) and type(value) is not SetValue:
        return with_items(value, [_without_secrets(each) for each in value])
    return value
