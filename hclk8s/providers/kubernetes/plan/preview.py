"""Asking the server what a write would do, with dry runs."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError, Cause
from hclk8s.cluster.refusals import Refusal, classify, field_path, immutable_fields
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.trees import leaves, with_value
from hclk8s.hcl.values import Unknown, is_known
from hclk8s.mapping.objects import ApiObject, ApiPath, Kind, dig, identity_of
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.generated_names import generated_name
from hclk8s.providers.kubernetes.blocks.kinds import RUNS_ONCE, SERVICE, kind_of
from hclk8s.providers.kubernetes.blocks.refusals import explained
from hclk8s.providers.kubernetes.blocks.sending import (
    conceding_stale_versions,
    conceding_unconvertible,
    forces,
    send_creation,
    send_result,
    send_update,
)
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.differences import rewritten_fields, without_respellings
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, lookup
from hclk8s.providers.kubernetes.diff.hand_over import HandOver
from hclk8s.providers.kubernetes.diff.presence import not_in_force
from hclk8s.state.records import FieldPath

#: What stands in for a value that only apply can tell. Anything else that is unknown is left out.
_STAND_INS = {"string": "unknown", "bytes": "eA==", "quantity": "1", "integer": 1, "int-or-string": 1, "boolean": False}
#: The object that is to be replaced holds these, and will have let go of them.
_HELD_BY_OLD = "is already allocated"
_MOST_CONCESSIONS = 5
#: How the server says that a Pod or a Job is past changing.
_FIXED_AT_START = re.compile(
    "pod updates may not|existing toleration can not be modified|less than or equal to previous value$"
    "|from a positive integer to nil value$|field is immutable$"
)
#: The server names this field as its Go type does.
_MISSPELT = {"spec.LoadBalancerSourceRanges": "spec.loadBalancerSourceRanges"}
_CLUSTER_IP: FieldPath = ("f:spec", "f:clusterIP")


class UnverifiedWrite(Struct, frozen=True):
    """The server has not vouched for a write."""

    #: None if it could not be asked about values that are not known yet.
    refusal: Refusal | None
    #: What to report, unless the plan cures it.
    failure: DiagnosticError | None = None


class Preview(Struct, frozen=True):
    comparison: Comparison
    after: ApiObject
    immutable: tuple[str, ...] = ()
    unverified: UnverifiedWrite | None = None
    #: Whether `after` is the server's own answer, and not a guess.
    is_checked: bool = False


def with_stand_ins(tree: Any, shape: Shape) -> Any:
    if is_known(tree):
        return tree
    if isinstance(tree, Unknown):
        return _STAND_INS.get(shape.type, MISSING)
    if isinstance(tree, dict):
        fields = ((name, with_stand_ins(child, shape.child(name))) for name, child in tree.items())
        return {name: child for name, child in fields if child is not MISSING}
    if isinstance(tree, list):
        return [item for each in tree if (item := with_stand_ins(each, shape.child(0))) is not MISSING]
    return tree


def _unverified(refusal: ApiError, declaration: Declaration, comparison: Comparison | None = None) -> UnverifiedWrite:
    """With stand-ins in the object, only what the server says of a known value counts against it."""
    live, record = (comparison.live, comparison.record) if comparison else (None, None)
    category, api_object = classify(refusal), declaration.desired.object
    if is_known(api_object) or category not in (Refusal.INVALID, Refusal.OTHER, Refusal.ROLE, Refusal.QUOTA):
        return UnverifiedWrite(category, explained(refusal, declaration, live, record))
    known = {path: value for path, value in leaves(api_object) if not isinstance(value, Unknown)}
    causes = [cause for cause in refusal.causes if _is_about(cause, known)]
    if causes and category is Refusal.INVALID:
        return UnverifiedWrite(category, explained(refusal, declaration, live, record, causes))
    return UnverifiedWrite(None)


def _is_about(cause: Cause, known: dict[ApiPath, Any]) -> bool:
    """A value can be wrong by itself, or only beside another: one that is too small, say, or not found."""
    by_itself = cause.reason in ("FieldValueNotSupported", "FieldValueTooLong") or "regex used" in cause.message
    return field_path(cause.field) in known and (by_itself or "must be between" in cause.message)


async def preview_creation(
    declaration: Declaration, reader: ClusterReader, *, replacing: bool, warnings: list[Diagnostic] | None = None
) -> UnverifiedWrite | None:
    """None if the server would take the object. When `replacing`, its name is still taken.

    `warnings` gains those about the fields that the server would not honour.
    """
    kind, body = declaration.kind, with_stand_ins(declaration.desired.object, declaration.shape)
    assert kind
    if declaration.name_prefix is not None:
        body = with_value(body, ("metadata", "name"), generated_name(declaration.name_prefix))
    try:
        if replacing:
            # The server validates and admits a POST before it finds the name taken.
            namespace = body["metadata"].get("namespace", "")
            await reader.request(partial(Cluster.create, kind=kind, body=body, namespace=namespace, dry_run=True))
        else:
            made = await reader.request(partial(send_creation, declaration, kind, body, dry_run=True))
            if warnings is not None and is_known(declaration.desired.object):
                warnings += declaration.not_in_force(not_in_force(declaration.desired.object, made, declaration.shape))
    except ApiError as refusal:
        if not replacing:
            return _unverified(refusal, declaration)
        is_held = refusal.causes and all(_HELD_BY_OLD in cause.message for cause in refusal.causes)
        return None if is_held or classify(refusal) is Refusal.ALREADY_EXISTS else _unverified(refusal, declaration)
    return None


def guessed(comparison: Comparison, unverified: UnverifiedWrite | None) -> Preview:
    return Preview(comparison, without_respellings(comparison, comparison.predicted()), unverified=unverified)


async def preview_update(declaration: Declaration, comparison: Comparison, reader: ClusterReader) -> Preview:
    kind = declaration.kind
    assert kind
    if _stops_being_headless(comparison):
        return replace(guessed(comparison, None), immutable=("spec.clusterIP",))
    comparison = await conceding_stale_versions(comparison, reader)
    for _ in range(_MOST_CONCESSIONS):
        try:
            after = await reader.request(partial(_dry_run, declaration, kind, comparison))
        except ApiError as refusal:
            conceded, unverified = comparison.concessions, _unverified(refusal, declaration, comparison)
            immutable = immutable_fields(refusal, has_stand_ins=not is_known(comparison.body))
            immutable = immutable or _fixed_at_start(refusal, comparison)
            if immutable and not conceded.rewritten and (rewritten := rewritten_fields(comparison)):
                comparison = comparison.conceding(conceded._replace(rewritten=rewritten))
            elif immutable:
                return replace(guessed(comparison, None), immutable=immutable)
            elif relabelling := conceding_unconvertible(comparison, refusal):
                comparison = relabelling
            elif clashes := tuple(_clashes(refusal, comparison)):
                comparison = comparison.conceding(conceded._replace(clashes=conceded.clashes + clashes))
            else:
                break
        else:
            return (
                Preview(comparison, after, is_checked=True) if is_known(comparison.body) else guessed(comparison, None)
            )
    return guessed(comparison, unverified)


def _stops_being_headless(comparison: Comparison) -> bool:
    """The server takes such an update without a word, and keeps the Service as it is."""
    live, body = comparison.live, comparison.body
    is_headless = kind_of(identity_of(live)) == SERVICE and dig(live, "spec", "clusterIP") == "None"
    was_declared = dig(comparison.record.sent, "spec", "clusterIP") == "None"
    asks_for_address = _CLUSTER_IP in comparison.removals or (was_declared and dig(body, "spec", "clusterIP") == "")
    return is_headless and asks_for_address and dig(body, "spec", "type") != "ExternalName"


def _fixed_at_start(refusal: ApiError, comparison: Comparison) -> tuple[str, ...]:
    """Its other complaints may be about what it once filled in itself, so the new object's own dry run decides."""
    if kind_of(identity_of(comparison.live)) not in RUNS_ONCE or classify(refusal) is not Refusal.INVALID:
        return ()
    causes = (cause for cause in refusal.causes if cause.field.startswith("spec"))
    return tuple(dict.fromkeys(cause.field for cause in causes if _FIXED_AT_START.search(cause.message)))


def _dry_run(declaration: Declaration, kind: Kind, comparison: Comparison, cluster: Cluster) -> ApiObject:
    manager, shape = comparison.wanted.manager, comparison.shape
    body = with_stand_ins(comparison.body, shape)
    is_plain = comparison.can_be_applied and HandOver(comparison).is_needless
    if is_plain or (comparison.can_be_applied and not forces(declaration)):
        try:
            after = send_update(kind, body, comparison.live, cluster, manager, forces(declaration), dry_run=True)
        except ApiError as refusal:
            is_conflict = classify(refusal) is Refusal.FIELD_CONFLICT
            if _has_rival(refusal, comparison) if is_conflict else is_plain:
                raise
        else:
            if is_plain:
                return after
    # A dry run cannot hand fields over first, so the server is shown the result of that instead.
    return send_result(kind, comparison, with_stand_ins(comparison.predicted(), shape), cluster, dry_run=True)


def _has_rival(conflict: ApiError, comparison: Comparison) -> bool:
    """Whether any of its fields stays with its manager. Those of a predecessor pass to ours before the real write."""
    giving_way = {f'conflict with "{each.name}"' for each in comparison.owners if comparison.is_predecessor(each)}
    return not all(cause.message.startswith(tuple(giving_way)) for cause in conflict.causes)


def _clashes(refusal: ApiError, comparison: Comparison) -> Iterator[FieldPath]:
    """Undeclared fields that cannot stand beside declared ones, such as the `rollingUpdate` of a `Recreate`.

    They go whoever set them, since the server takes no update while they are there.
    """
    if classify(refusal) is not Refusal.INVALID or comparison.wanted.partial:
        return
    predicted, shape = comparison.predicted(), comparison.shape
    index = Index(predicted, shape)
    for cause in refusal.causes:
        rules_out = cause.reason == "FieldValueForbidden" or "only allowed for" in cause.message
        where = _culprit(cause, comparison.declared)
        path = index.field_path(where) if rules_out and dig(predicted, *where) is not None else None
        if not path or path in comparison.concessions.clashes or path in comparison.ignored:
            continue
        if lookup(comparison.declared, path, shape) is MISSING:
            yield path


def _culprit(cause: Cause, declared: ApiObject) -> ApiPath:
    """The field whose removal would answer a cause, which is not always the one that the server names."""
    where = field_path(_MISSPELT.get(cause.field, cause.field))
    if "more than 1 volume type" in cause.message:
        return (*where[:-1], "emptyDir")  # A volume that named no source was given this one.
    if where[-1:] == ("rollingUpdate",) and dig(declared, *where) is not None:
        return (*where[:-1], "type")
    return where
