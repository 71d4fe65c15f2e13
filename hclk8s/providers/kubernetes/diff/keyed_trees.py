"""API objects as deepdiff compares them: list items lie under their keys, and operators know quantities."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from deepdiff import DeepDiff
from deepdiff.helper import notpresent
from deepdiff.model import DiffLevel

from hclk8s.hcl.values import Unknown
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import MISSING, Difference, children, same, shape_at, shape_below
from hclk8s.providers.kubernetes.diff.presence import is_present
from hclk8s.state.records import FieldPath

_RESPELT = "quantity_respelt"


class _Keyed(Mapping[str, Any]):
    """An object or a list, as a mapping from the steps of field paths. A branch is keyed when it is first entered."""

    def __init__(self, tree: Any, shape: Shape) -> None:
        self.tree, self._shape = tree, shape

    @cached_property
    def _children(self) -> dict[str, Any]:
        return {
            step: _Keyed(child, shape_below(self._shape, step)) if isinstance(child, dict | list) else child
            for step, child in children(self.tree, self._shape).items()
        }

    def __getitem__(self, step: str) -> Any:
        return self._children[step]

    def __iter__(self) -> Iterator[str]:
        return iter(self._children)

    def __len__(self) -> int:
        return len(self._children)


def _plain(node: Any) -> Any:
    return node.tree if type(node) is _Keyed else MISSING if node is notpresent else node


def _path(level: DiffLevel) -> FieldPath:
    return tuple(level.path(output_format="list"))


class _EqualBranches:
    """Keeps deepdiff out of a branch in which it would find nothing, so that the cost follows the change."""

    def match(self, level: DiffLevel) -> bool:
        return same(_plain(level.t1), _plain(level.t2))

    def give_up_diffing(self, level: DiffLevel, diff_instance: DeepDiff) -> bool:
        return True


class _Quantities:
    """Reports `1Gi` and `1024Mi` as one amount, where the schema has a quantity."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape

    def match(self, level: DiffLevel) -> bool:
        return isinstance(level.t1, str | int | float) and isinstance(level.t2, str | int | float)

    def give_up_diffing(self, level: DiffLevel, diff_instance: DeepDiff) -> bool:
        is_respelt = is_present(level.t2, level.t1, shape_at(self._shape, _path(level)))
        if is_respelt:
            diff_instance.custom_report_result(_RESPELT, level)  # type: ignore[no-untyped-call]
        return is_respelt


class _WholeValues:
    """Keeps deepdiff from looking inside an unknown value, or comparing texts line by line, which is quadratic."""

    def match(self, level: DiffLevel) -> bool:
        return isinstance(level.t1, Unknown) or any(isinstance(each, str) and "\n" in each for each in level)

    def give_up_diffing(self, level: DiffLevel, diff_instance: DeepDiff) -> bool:
        diff_instance.custom_report_result("values_changed", level)  # type: ignore[no-untyped-call]
        return True


def compared(before: Any, after: Any, shape: Shape) -> Iterator[Difference]:
    report = DeepDiff(
        _Keyed(before, shape),
        _Keyed(after, shape),
        view="tree",
        custom_operators=[_EqualBranches(), _Quantities(shape), _WholeValues()],
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
    )
    for report_type, levels in report.items():
        for level in levels:
            yield Difference(_path(level), _plain(level.t1), _plain(level.t2), report_type == _RESPELT)
