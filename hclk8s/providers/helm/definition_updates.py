"""Putting a chart's CustomResourceDefinition in the place of the live one."""

import asyncio
from contextlib import closing
from functools import partial
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import DEFINITION
from hclk8s.cluster.waiting import Waiter
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.trees import with_value
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import FIELD_MANAGER, ApiObject, Identity, dig, identity_of
from hclk8s.mapping.shape import ANY_SHAPE
from hclk8s.providers.helm.changes import ReleaseChange, ShippedDefinition
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.sending import patch_between
from hclk8s.providers.kubernetes.diff.presence import not_in_force

_BUNDLE = ("spec", "conversion", "webhook", "clientConfig", "caBundle")
_TAGS = ("labels", "annotations")
_SECONDS_TO_BE_SERVED = 60


def updated(live: ApiObject, shipped: ApiObject) -> ApiObject:
    """Each part of `spec` that the chart gives is replaced whole. Others' labels and an injected CA bundle stay."""
    spec = live["spec"] | {name: each for name, each in (shipped.get("spec") or {}).items() if each is not None}
    spec["names"] = {name: live["spec"]["names"][name] for name in ("singular", "listKind")} | spec["names"]
    tags = {name: (live["metadata"].get(name) or {}) | (shipped["metadata"].get(name) or {}) for name in _TAGS}
    result = live | {"metadata": live["metadata"] | {name: each for name, each in tags.items() if each}, "spec": spec}
    if dig(live, *_BUNDLE) and dig(result, *_BUNDLE[:-1]):
        result = with_value(result, _BUNDLE, dig(live, *_BUNDLE))
    return result


def essentials(definition: ApiObject) -> ApiObject:
    """The definition without its status, and without what the server or kubectl keeps in its metadata."""
    metadata = {name: each for name in ("name", *_TAGS) if (each := definition["metadata"].get(name))}
    if annotations := metadata.get("annotations"):
        metadata["annotations"] = {name: each for name, each in annotations.items() if name != LAST_APPLIED}
    return {name: definition.get(name) for name in ("apiVersion", "kind", "spec")} | {"metadata": metadata}


def certainly_differs(live: ApiObject, result: ApiObject) -> bool:
    """Whether the two differ in something that the server keeps as it is given."""
    return essentials(live)["metadata"] != essentials(result)["metadata"] or _outline(live) != _outline(result)


def _outline(definition: ApiObject) -> dict[str, Any]:
    """By version, the names and descriptions of its fields."""

    def fields(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return None
        named = {name: fields(each) for name, each in (schema.get("properties") or {}).items() if each}
        return schema.get("description") or "", named, fields(schema.get("items"))

    versions = definition["spec"]["versions"]
    return {each["name"]: fields(dig(each, "schema", "openAPIV3Schema") or {}) for each in versions}


def looks_the_same(live: ApiObject, result: ApiObject) -> bool:
    """For when the server cannot be asked. It leaves out empty values, and fills in a webhook's port."""
    was, now = (_without_empty(essentials(each)) for each in (live, result))
    return dig(was, "spec", "versions") == dig(now, "spec", "versions") and not any(not_in_force(now, was, ANY_SHAPE))


def _without_empty(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {name: _without_empty(each) for name, each in tree.items() if each or each == {}}
    return list(map(_without_empty, tree)) if isinstance(tree, list) else tree


def definition_identity(definition: ApiObject) -> Identity:
    return identity_of(definition)._replace(namespace="")


def edition_of(live: ApiObject | None) -> str:
    """It changes with the definition's `spec`, and not with its status."""
    return f"{live['metadata']['uid']}/{live['metadata']['generation']}" if live else ""


async def upgrade_definitions(change: ReleaseChange, reader: ClusterReader, run: RunContext) -> None:
    """Apply the change's definitions, and wait until they are served. None is written if any has moved."""
    # Two releases may ship one definition.
    async with await reader.once("upgrading definitions", _new_lock):
        found = await all_of(
            [reader.fetch(DEFINITION, "", each.object["metadata"]["name"]) for each in change.definitions]
        )
        due = [(each.object, live) for each, live in zip(change.definitions, found, strict=True) if _is_due(each, live)]
        await run.workers.run(run.journal.confirm)
        written = [await reader.request(partial(_write, *each)) for each in due]
        with closing(Waiter(await reader.cluster())) as waiter:
            ready = Wait(ready=True)
            goals = (
                waiter.until_ready(DEFINITION, each, ready, _SECONDS_TO_BE_SERVED, lambda _: None) for each in written
            )
            await all_of([run.workers.outcome(each) for each in goals])
    for each in change.definitions:
        reader.forget(definition_identity(each.object))


async def _new_lock() -> asyncio.Lock:
    return asyncio.Lock()


def _is_due(planned: ShippedDefinition, live: ApiObject | None) -> bool:
    if edition_of(live) == planned.edition:
        return True
    if live and looks_the_same(live, updated(live, planned.object)):
        return False
    raise error(
        "The plan is stale", f"{definition_identity(planned.object)} has changed since it was planned. Plan again."
    )


def _write(shipped: ApiObject, live: ApiObject | None, cluster: Cluster) -> ApiObject:
    try:
        if live is None:
            return cluster.create(DEFINITION, essentials(shipped), namespace="")
        return send_update(live, updated(live, shipped), cluster, dry_run=False)
    except ApiError as refusal:
        raise error(f"Cannot upgrade {definition_identity(shipped)}", refusal.message) from None


def send_update(live: ApiObject, result: ApiObject, cluster: Cluster, *, dry_run: bool) -> ApiObject:
    metadata = live["metadata"]
    guards = [{"op": "test", "path": f"/metadata/{name}", "value": metadata[name]} for name in ("uid", "generation")]
    operations = [*guards, *patch_between(live, result)]
    return cluster.json_patch(DEFINITION, "", metadata["name"], operations, manager=FIELD_MANAGER, dry_run=dry_run)
