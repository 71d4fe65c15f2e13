"""Passing fields to our manager before an update, so that server-side apply removes what it should."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from hclk8s.mapping.objects import FIELD_MANAGER
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    PathSet,
    field_set,
    json_pointer,
    project,
    shape_at,
)
from hclk8s.providers.kubernetes.diff.last_applied import LAST_APPLIED_FIELD
from hclk8s.providers.kubernetes.diff.ownership import (
    SHARED_STEPS,
    Owner,
    applier,
    including,
    reassigned,
    relabelled,
    union,
)
from hclk8s.providers.kubernetes.diff.removals import is_emptied
from hclk8s.state.records import FieldPath


class HandOver:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._removals = (*comparison.removals, *_outdated_copy(comparison))
        self._removed = PathSet((*self._removals, *comparison.kept_in_annotations.values()))

    @cached_property
    def emptyings(self) -> list[dict[str, Any]]:
        """A JSON patch for the collections that are declared empty and are not, which applying would make null."""
        comparison = self._comparison
        shape, removals = comparison.shape, set(comparison.removals)
        live, body = Index(comparison.live, shape), Index(comparison.body, shape)
        holders = () if comparison.wanted.partial else dict.fromkeys(path[:-1] for path in comparison.removals)
        return [
            {"op": "replace", "path": json_pointer(live.api_path(holder)), "value": empty}
            for holder in holders
            if (empty := body.at(holder)) in ({}, []) and is_emptied(holder, removals, live, shape)
        ]

    @cached_property
    def is_needless(self) -> bool:
        """Whether leaving the removals out of the body is enough for the server to drop them."""
        comparison = self._comparison
        has_namesake = applier(comparison.owners, comparison.wanted.manager) is not comparison.ours
        if self.emptyings or comparison.concessions.stale_versions or has_namesake:
            return False
        return bool(comparison.wanted.whole_lists) or all(
            [owner for owner in comparison.owners if owner.at(path) is not None] == [comparison.ours]
            for path in comparison.removals
        )

    def entries(self) -> list[dict[str, Any]] | None:
        """The `managedFields` under which applying the body removes what it should; None if they are so already.

        The previous tool's other fields, mostly defaults, become nobody's: were they ours, leaving them out
        of the body would delete them, and that would restart pods.
        """
        comparison = self._comparison
        if comparison.wanted.whole_lists:
            return None
        live, shape, api_version = comparison.live, comparison.shape, comparison.wanted.object["apiVersion"]
        index = Index(live, shape)
        removed = {path: field_set(index.at(path), shape_at(shape, path)) for path in self._removals}
        taken = including(field_set(project(live, comparison.body, shape), shape), removed)
        previous = comparison.ours.fields if comparison.ours and comparison.ours.api_version == api_version else {}
        ours = {"manager": comparison.wanted.manager, "operation": "Apply", "apiVersion": api_version}
        ours |= {"fieldsType": "FieldsV1", "fieldsV1": union(previous, _without_names(taken))}
        entries = reassigned(
            relabelled(comparison.owners, comparison.concessions.stale_versions, api_version), ours, self._keeps
        )
        others_stay = entries[1:] == [owner.entry for owner in comparison.owners if owner is not comparison.ours]
        return None if others_stay and self.is_needless else entries

    def _keeps(self, owner: Owner) -> Callable[[FieldPath], bool] | None:
        """The test for the fields that another manager goes on owning, or None if it keeps them all."""
        comparison = self._comparison
        body, ignored = Index(comparison.body, comparison.shape), PathSet(comparison.ignored)

        def is_not_removed(path: FieldPath) -> bool:
            return not self._removed.covers(path)

        def is_someone_elses(path: FieldPath) -> bool:
            is_open = comparison.wanted.partial or not SHARED_STEPS.isdisjoint(path)
            return is_not_removed(path) and (is_open or ignored.covers(path)) and body.at(path) is MISSING

        if comparison.is_predecessor(owner):
            return is_someone_elses
        return None if comparison.wanted.partial else is_not_removed


def _outdated_copy(comparison: Comparison) -> tuple[FieldPath, ...]:
    """The last-applied annotation, if we wrote it for a client-side `kubectl_manifest` that the block no longer is."""
    former = applier(filter(comparison.is_predecessor, comparison.owners), FIELD_MANAGER)
    is_outdated = former and former.at(LAST_APPLIED_FIELD) is not None and not comparison.wanted.last_applied
    return (LAST_APPLIED_FIELD,) if is_outdated and not comparison.wanted.partial else ()


def _without_names(fields: dict[str, Any]) -> dict[str, Any]:
    """Nobody owns the fields that say which object this is."""
    metadata = {step: below for step, below in fields["f:metadata"].items() if step not in ("f:name", "f:namespace")}
    rest = {step: below for step, below in fields.items() if step not in ("f:apiVersion", "f:kind", "f:metadata")}
    return rest | ({"f:metadata": metadata} if metadata else {})
