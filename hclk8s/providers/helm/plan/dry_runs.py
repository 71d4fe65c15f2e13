"""Asking the server what it would make of Helm's writes. What it dislikes is no reason to refuse what Helm would do."""

import re
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.refusals import Refusal, classify, field_path
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.mapping.objects import ApiObject, dig, identity_of
from hclk8s.mapping.shape import Shape
from hclk8s.providers.helm.installed.objects import Manifest
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.sending import patch_between
from hclk8s.providers.kubernetes.diff.fields import (
    children,
    is_granular,
    merge,
    shape_below,
    without,
)
from hclk8s.state.records import FieldPath

#: A server that cannot read a patch's result quotes all of it before it says why.
_QUOTED_OBJECT = re.compile(r'Invalid value: "(?:\{|map\[)(?:[^"\\]|\\.)*": ')


async def objection_to(
    manifest: Manifest, earlier: ApiObject, live: ApiObject | None, reader: ClusterReader, is_replaced: bool
) -> Diagnostic | None:
    """A warning if the server finds the write invalid. A hook or an earlier step may yet clear the way."""
    if manifest.kind is None:
        return None
    try:
        await reader.request(partial(dry_run, manifest, earlier, live))
    except ApiError as refusal:
        # An object that is to be replaced still holds its ports and addresses, so only how it reads can be judged.
        if is_replaced and refusal.status != HTTPStatus.BAD_REQUEST:
            return None
        # Helm's own patch also clears an undeclared default that a new field rules out.
        is_clash = refusal.causes and all(
            cause.reason == "FieldValueForbidden" and dig(manifest.object, *field_path(cause.field)) is None
            for cause in refusal.causes
        )
        if classify(refusal) in (Refusal.INVALID, Refusal.OTHER) and not is_clash:
            return warning(
                f"The server objects to {identity_of(manifest.object)}", _QUOTED_OBJECT.sub("", refusal.message)
            )
    return None


def dry_run(manifest: Manifest, earlier: ApiObject, live: ApiObject | None, cluster: Cluster) -> ApiObject:
    """What the server would make of Helm's write: the live object without the dropped fields, with the new ones."""
    declared, kind, shape = manifest.object, manifest.kind, manifest.shape
    assert kind
    namespace, name = identity_of(declared)[2:]
    if live is None:
        return cluster.create(kind, declared, namespace=namespace, dry_run=True)
    result = merge(without(live, _dropped(earlier, declared, shape), shape), declared, shape)
    return cluster.json_patch(kind, namespace, name, patch_between(live, result), manager="helm", dry_run=True)


def _dropped(earlier: Any, declared: Any, shape: Shape, path: FieldPath = ()) -> Iterator[FieldPath]:
    if is_granular(earlier, shape) and type(earlier) is type(declared):
        kept = children(declared, shape)
        for step, child in children(earlier, shape).items():
            yield from (
                _dropped(child, kept[step], shape_below(shape, step), (*path, step))
                if step in kept
                else [(*path, step)]
            )
