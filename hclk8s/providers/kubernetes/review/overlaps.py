"""Patches on an object that another block of the same plan patches or describes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import Identity
from hclk8s.providers.kubernetes.access.reader import cluster_key
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.diff.fields import project
from hclk8s.providers.kubernetes.diff.presence import is_present
from hclk8s.providers.kubernetes.plan.context import Planned


def _pairs(objects: Sequence[Planned]) -> Iterator[tuple[Planned, Planned]]:
    """Each patch, with each other block that is about its object."""
    patched = {each.change.identity for each in objects if each.declaration.is_patch}
    by_object: dict[tuple[str, Identity], list[Planned]] = defaultdict(list)
    for each in objects:
        if each.change.identity and each.change.identity in patched:
            by_object[cluster_key(each.reader.fingerprint), each.change.identity].append(each)
    for blocks in by_object.values():
        blocks.sort(key=lambda each: (not each.declaration.is_patch, each.change.address.sort_key()))
        yield from (pair for pair in combinations(blocks, 2) if pair[0].declaration.is_patch)


def undone_patches(objects: Sequence[Planned]) -> dict[InstanceAddress, Reason]:
    """Those that must be made again, because the object that holds them is replaced."""
    return {
        patch.change.address: Reason(Why.CONTAINER_REPLACED, str(other.change.identity))
        for patch, other in _pairs(objects)
        if other.change.action is Action.REPLACE and not other.declaration.is_patch
        if patch.change.action not in (Action.CREATE, Action.REPLACE)
    }


def contradictions(objects: Sequence[Planned]) -> Iterator[Diagnostic]:
    for patch, other in _pairs(objects):
        if _disagree(patch.declaration, other.declaration):
            yield patch.declaration.warning(
                "Two blocks set one field",
                f"{other.change.address} gives a field of {patch.change.identity} another value than this block does, "
                "so each apply will undo the last. Set it in one of them, or put it in the other's ignore_changes.",
            )


def _disagree(patch: Declaration, other: Declaration) -> bool:
    if any(map(_leaves_some_alone, (patch, other))) or patch.kind != other.kind:
        return False
    wanted = patch.wanted()
    theirs = project(other.desired.object, wanted.object, wanted.shape)
    return is_known(theirs) and is_known(wanted.object) and not is_present(theirs, wanted.object, wanted.shape)


def _leaves_some_alone(declaration: Declaration) -> bool:
    lifecycle = declaration.node.resource.lifecycle
    return bool(lifecycle.ignore_all or lifecycle.ignore_changes or declaration.desired.computed)
