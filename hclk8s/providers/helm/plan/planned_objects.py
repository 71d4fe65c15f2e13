"""A release's objects and hooks as a plan will leave them, for the review of pods."""

from collections.abc import AsyncIterator
from functools import partial

from hclk8s.engine.model.changes import Action
from hclk8s.hcl.values import UNKNOWN, is_known, unmark_deep
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.shape import Shape
from hclk8s.mapping.validation import check_object
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.installed.drift import Installed
from hclk8s.providers.helm.installed.objects import live_object
from hclk8s.providers.kubernetes.review.pods.planned import KEYED_FIELDS, PlannedObject, at_block
from hclk8s.providers.kubernetes.review.pods.workloads import is_workload


async def objects_of_release(releases: Releases, change: ReleaseChange) -> AsyncIterator[PlannedObject]:
    if change.action is Action.FORGET or (reader := releases.clusters.by_provider.get(change.provider)) is None:
        return
    block = releases.run.configuration.block(change.address.resource)
    planned = partial(PlannedObject, change, reader, locate=partial(at_block, block.span if block else None))
    preview = releases.previews.get(change.key) if change.runs_helm else None
    installation = releases.installations.get(change.key)
    installed = installation.objects if installation else {}
    if change.runs_helm and preview is None:
        yield planned(None, None, {"kind": UNKNOWN})  # It may bring anything.
        return
    foreseen = {name: each.manifest.object for name, each in installed.items()}
    if preview:
        manifests = {**preview.hooks, **preview.objects}
        foreseen = {name: _readable(each, manifests[name].shape) for name, each in preview.foreseen.items()}
    for name, action, _, shown, restarts_pods, *_ in change.objects:
        old = installed.get(name)
        live = old.live if old else None
        if action is Action.DELETE:
            yield planned(name, live, None)
        elif action in (Action.CREATE, Action.UPDATE, Action.REPLACE):
            if not old and preview and name in preview.objects and action is Action.UPDATE:
                live = found if isinstance(found := await live_object(preview.objects[name], reader), dict) else None
            before = None if action is Action.CREATE else live
            after = _upgraded(foreseen.get(name) or unmark_deep(shown)[0], old, before)
            yield planned(name if _is_named(after) else None, before, after, restarts_pods=restarts_pods)
    written = {each.identity for each in change.objects}
    for name in installed.keys() - written:
        yield planned(name, installed[name].live, installed[name].manifest.object, is_written=False)
    for event, name, _ in reversed(change.hooks):
        if name in foreseen and not event.endswith("-delete"):
            yield planned(name if _is_named(foreseen[name]) else None, None, foreseen[name], hook_event=event)


def _readable(api_object: ApiObject, shape: Shape) -> ApiObject:
    """Nothing has held a chart to the schema. Of a built-in object that breaks it, only the name can be relied on."""
    is_reviewed = is_workload(api_object) or api_object["apiVersion"] == "v1"
    if not is_reviewed or all(each.unknown_field for each in check_object(api_object, shape)):
        return api_object
    metadata = {name: dig(api_object, "metadata", name) for name in ("name", "namespace")}
    return api_object | {"metadata": metadata, "spec": UNKNOWN, "data": UNKNOWN}


def _is_named(api_object: ApiObject) -> bool:
    return is_known([dig(api_object, "metadata", each) for each in ("name", "namespace")])


def _upgraded(manifest: ApiObject, old: Installed | None, live: ApiObject | None) -> ApiObject:
    """Helm leaves what no manifest has had: the keys and labels that others added, and an autoscaler's replicas."""
    if live is None:
        return manifest
    earlier = old.manifest.object if old else {}
    written_once = old.manifest.write_only if old else ()

    def joined(*path: str) -> object:
        given, dropped = dig(manifest, *path) or {}, dig(earlier, *path) or {}
        entries = (dig(live, *path) or {}).items()
        kept = {key: each for key, each in entries if key not in dropped or (*path, key) in written_once}
        return kept | given if isinstance(given, dict) else given

    after = manifest | {"metadata": manifest["metadata"] | {"labels": joined("metadata", "labels")}}
    after |= {name: joined(name) for name in KEYED_FIELDS if isinstance(live.get(name), dict)}
    replicas = dig(live, "spec", "replicas")
    if replicas is not None and isinstance(after.get("spec"), dict) and dig(earlier, "spec", "replicas") is None:
        after["spec"] = {"replicas": replicas} | after["spec"]
    return after
