"""The objects of an instance that is made of many, as a Helm release is."""

from collections.abc import Sequence
from typing import Protocol

from hclk8s.engine.model.changes import WRITING, Action, Change
from hclk8s.hcl.values import Value, unmark_deep
from hclk8s.mapping.objects import Identity, dig
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, GroupKind, kind_of


class Part(Protocol):
    @property
    def identity(self) -> Identity: ...

    @property
    def action(self) -> Action: ...

    @property
    def after(self) -> Value: ...


def parts_written_by(change: Change) -> list[Part]:
    parts: Sequence[Part] = getattr(change, "objects", ())
    return [each for each in parts if each.action in WRITING]


def kinds_brought_by(change: Change) -> set[GroupKind]:
    """Those that the definitions among its parts define."""
    definitions = (each for each in parts_written_by(change) if kind_of(each.identity) == DEFINITION)
    specs = (dig(unmark_deep(each.after)[0], "spec") for each in definitions)
    names = ((dig(each, "group"), dig(each, "names", "kind")) for each in specs)
    return {(group, kind) for group, kind in names if isinstance(group, str) and isinstance(kind, str)}
