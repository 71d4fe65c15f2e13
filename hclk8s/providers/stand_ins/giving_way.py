"""A stand-in gives way to the object itself, once a block or a chart declares that."""

from functools import partial

from hclk8s.cluster import kinds as built_in
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, NAMESPACE, kind_of
from hclk8s.providers.stand_ins.expecting import definitions_in, until
from hclk8s.providers.stand_ins.kinds import defines
from hclk8s.providers.stand_ins.marks import MANAGER, MARK, is_stand_in


async def give_way(
    kind: Kind, identity: Identity, manifest: ApiObject, reader: ClusterReader, metadata: ApiObject
) -> ApiObject | None:
    """Delete the object's stand-in, if it has one.

    One that holds other objects or a patch's keys stays, and is returned, with the given metadata in place of its mark.
    """
    live = await _stand_in_for(kind, identity, manifest, reader)
    if live is None:
        return None
    name = live["metadata"]["name"]
    is_definition = kind_of(identity) == DEFINITION
    if (
        kind_of(identity) == NAMESPACE
        or _is_patched_map(live)
        or (is_definition and _can_become(live, identity, manifest))
    ):
        annotations = {MARK: None, **metadata.get("annotations", {})}
        patch = {"metadata": metadata | {"annotations": annotations}}
        if is_definition:
            patch["spec"] = manifest["spec"]
        return await reader.request(
            lambda cluster: cluster.merge_patch(kind, identity.namespace, name, patch, manager=MANAGER)
        )
    where = kind, identity.namespace, name
    if await reader.request(lambda cluster: cluster.delete(*where, uid=live["metadata"]["uid"], grace_period=0)):
        # A claim that a pod uses is protected, and its successor is about to take its place.
        if not is_definition:
            await reader.request(lambda cluster: cluster.merge_patch(*where, {"metadata": {"finalizers": None}}))
        await until(partial(reader.request, lambda cluster: cluster.get(*where) is None), reader)
    return None


async def _stand_in_for(kind: Kind, identity: Identity, manifest: ApiObject, reader: ClusterReader) -> ApiObject | None:
    live = await reader.fetch(kind, identity.namespace, identity.name)
    if live is None and kind == built_in.DEFINITION:
        # A stand-in's name rests on a guess at the plural.
        names = dig(manifest, "spec", "group"), dig(manifest, "spec", "names", "kind")
        listed = await reader.request(lambda cluster: cluster.list(kind, metadata_only=True))
        if any(is_stand_in(each) and each["metadata"]["name"].endswith(f".{names[0]}") for each in listed):
            live = next((each for each in await definitions_in(reader, fresh=True) if defines(each, *names)), None)
    return live if is_stand_in(live) else None


def _is_patched_map(live: ApiObject) -> bool:
    managers = (each["manager"] for each in live["metadata"].get("managedFields", ()))
    return live["kind"] == "ConfigMap" and any(each != MANAGER for each in managers)


def _can_become(live: ApiObject, identity: Identity, definition: ApiObject) -> bool:
    spec = definition.get("spec")
    if not (isinstance(spec, dict) and is_known(spec)):
        return False
    versions = {dig(each, "name") for each in spec.get("versions") or ()}
    is_alike = (live["metadata"]["name"], live["spec"]["scope"]) == (identity.name, spec.get("scope"))
    return is_alike and versions.issuperset(dig(live, "status", "storedVersions") or ())
