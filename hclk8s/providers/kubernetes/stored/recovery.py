"""Our records of the instances that Terraform wrote last. Names and UIDs are copied, and the rest is read live."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.graph.evaluation import Output
from hclk8s.engine.model.redacting import concealed_where
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.plain import from_plain, load_value, to_plain
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import Marked, Value, is_known, sensitive, unmark_deep
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import PROVIDERS_MANAGER, Identity, dig, group_of
from hclk8s.mapping.provider_types import AT_SCHEMA_VERSION_1
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind, cluster_key
from hclk8s.providers.kubernetes.blocks.declaring import known_type
from hclk8s.providers.kubernetes.blocks.request_types import REQUEST_TYPES
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.providers.kubernetes.diff.revisions import REVISION_ARGUMENTS
from hclk8s.providers.kubernetes.stored.blanking import (
    at_every_index,
    echoes,
    manifest_without_secrets,
    without_secrets,
)
from hclk8s.state.document.outputs import stored_output
from hclk8s.state.model import State, StoredOutput
from hclk8s.state.records import ObjectRecord, PluginRecord, Record, RequestRecord, Takeover

_DELETE_SECONDS = 600
#: The patch types that name their object's kind in no attribute.
_PATCHED_KINDS = {
    "kubernetes_config_map_v1_data": "ConfigMap",
    "kubernetes_secret_v1_data": "Secret",
    "kubernetes_node_taint": "Node",
}
#: The arguments that hold a patch's entries.
_PATCHED_MAPS = ("labels", "annotations", "template_annotations", "data")
_PATCHING = frozenset({*_PATCHED_MAPS, "env", "taint"})
#: By their API names, the arguments that the server fills into a token request.
_FILLED_IN = {"audiences": "audiences", "expirationSeconds": "expiration_seconds"}


def recovered(instance: PluginRecord, catalog: Catalog) -> Record:
    """Our record of an instance that came without our own notes on it. Its secrets are blank from here on."""
    address, attributes = instance.address, instance.attributes
    shared = {name: getattr(instance, name) for name in Record.__struct_fields__}
    if address.type in REQUEST_TYPES:
        # Nothing could give a request's arguments back, so they stay.
        answer: dict[str, Any] = {name: attributes[name] for name in ("token", "certificate") if name in attributes}
        filled = {field: each for field, name in _FILLED_IN.items() if (each := dig(attributes, "spec", 0, name))}
        name = dig(attributes, "metadata", 0, "name") or ""
        return RequestRecord(**shared, name=name, answer=answer, spec=filled if "token" in answer else {})
    shared["attributes"] = _without_secrets(instance, catalog)
    api_version, identity, uid = _object(address, attributes, catalog)
    revisions = tuple(attributes[name] or 0 for name in REVISION_ARGUMENTS if name in attributes)
    # These two are kubectl_manifest's. A destroy, or a block that has gone, never evaluates them.
    shared["keep_on_destroy"] |= bool(attributes.get("apply_only"))
    return ObjectRecord(
        **shared,
        propagation=attributes.get("delete_cascade") or None,
        identity=identity,
        is_patch=address.type in PATCH_TYPES,
        api_version=api_version,
        uid=uid,
        imported=True,
        takeover=Takeover(tuple(sorted(set(_former_keys(instance)))), revisions, instance.sensitive_paths),
        delete_timeout=None if address.type in PATCH_TYPES else _DELETE_SECONDS,
    )


def _without_secrets(instance: PluginRecord, catalog: Catalog) -> Mapping[str, Any]:
    type_name, attributes, secrets = instance.address.type, instance.attributes, instance.sensitive_paths
    if type_name == "kubernetes_manifest":
        return manifest_without_secrets(attributes, secrets, catalog)
    if type_name == "kubectl_manifest":
        from hclk8s.mapping.kubectl_manifest import KubectlManifest
        from hclk8s.providers.kubernetes.stored.kubectl_attributes import kubectl_without_secrets

        # Its schema calls every body sensitive, so only the block can say that one really is.
        return kubectl_without_secrets(KubectlManifest(catalog), attributes, None, instance.source, is_marked=False)
    if type_name in PATCH_TYPES:
        return without_secrets(type_name, attributes, secrets)
    return without_secrets(type_name, attributes, [*at_every_index(secrets, attributes), *echoes(secrets, attributes)])


def patch_as_terraform_applied(record: ObjectRecord, catalog: Catalog) -> ObjectRecord | None:
    """The record of a patch whose block has gone, with the entries that its attributes name. None if they name none."""
    patch = known_type(catalog, record.address)
    assert patch
    arguments = _declared(from_plain(dict(record.attributes)))
    if not (record.takeover and arguments.keys() & _PATCHING):
        return None
    return replace(
        record, sent=patch.encode(arguments).object, manager=arguments.get("field_manager", PROVIDERS_MANAGER)
    )


def _declared(stored: Any, *, keeps_blanks: bool = False) -> Any:
    """Stored attributes as a block's arguments, without those that were not set."""
    if isinstance(stored, list):
        return [_declared(each, keeps_blanks=keeps_blanks) for each in stored]
    if not isinstance(stored, dict):
        return stored
    return {
        name: _declared(each, keeps_blanks=name in _PATCHING and name != "env")
        for name, each in stored.items()
        if each or (keeps_blanks and each is not None)
    }


def _former_keys(instance: PluginRecord) -> Iterator[str]:
    """What the block declared in collections that others may add to as well."""
    attributes = instance.attributes
    if instance.address.type == "kubectl_manifest":
        from hclk8s.mapping.yaml_documents import read_documents

        with suppress(DiagnosticError):
            yield from _metadata_keys([each.data for each in read_documents(attributes.get("yaml_body") or "")[:1]])
    elif instance.address.type in PATCH_TYPES:
        for name in _PATCHED_MAPS:
            yield from attributes.get(name) or ()
        yield from (each["name"] for each in attributes.get("env") or ())
    else:
        yield from _metadata_keys(dig(attributes, "manifest", "value") or attributes)


def _metadata_keys(tree: Any) -> Iterator[str]:
    for name, child in tree.items() if isinstance(tree, dict) else enumerate(tree if isinstance(tree, list) else ()):
        if name in ("labels", "annotations") and isinstance(child, dict):
            yield from child
        else:
            yield from _metadata_keys(child)


def _object(address: InstanceAddress, attributes: Mapping[str, Any], catalog: Catalog) -> tuple[str, Identity, str]:
    """The API version, identity and UID. The provider keeps no UID for a manifest or a patch."""
    metadata = attributes.get("metadata")
    metadata = (metadata if isinstance(metadata, dict) else dig(metadata, 0)) or {}
    named: tuple[Any, Any, Any]
    if address.type == "kubernetes_manifest":
        manifest = dig(attributes, "object", "value") or dig(attributes, "manifest", "value") or {}
        named = manifest.get("apiVersion"), manifest.get("kind"), manifest.get("metadata") or {}
    elif address.type == "kubectl_manifest":
        uid = attributes.get("live_uid") or attributes.get("uid")
        named = attributes.get("api_version"), attributes.get("kind"), {**attributes, "uid": uid}
    elif address.type in PATCH_TYPES:
        kind = attributes.get("kind") or _PATCHED_KINDS.get(address.type)
        named = attributes.get("api_version") or "v1", kind, {**metadata, "uid": ""}
    elif isinstance(attributes.get("kind"), str):  # a typed kind that the provider lacks
        named = attributes.get("api_version"), attributes["kind"], metadata
    elif (resource_type := known_type(catalog, address)) and isinstance(attributes.get("id"), str):
        api_version, identity = resource_type.parse_id(attributes["id"])
        return api_version, identity, metadata.get("uid") or ""
    else:
        named = None, None, {}
    api_version, kind, metadata = named
    if not (api_version and kind and metadata.get("name")):
        raise error("The state is damaged", f"It does not say which object {address} is. It has been left as it is.")
    known = catalog.kind(api_version, kind)
    namespace = metadata.get("namespace") or ""
    if known:
        namespace = (namespace or "default") if known.namespaced else ""
    return api_version, Identity(group_of(api_version), kind, namespace, metadata["name"]), metadata.get("uid") or ""


async def correctly_scoped(records: Iterable[ObjectRecord], reader: ClusterReader) -> dict[str, ObjectRecord]:
    """By key, the records whose namespace needs correcting. Only the cluster knows whether a custom kind has one."""
    corrected = {}
    for record in records:
        identity = record.identity
        if not record.is_unadopted or built_in_kind(record.api_version, identity.kind):
            continue
        if kind := await reader.kind_of(record):
            namespace = (identity.namespace or "default") if kind.namespaced else ""
            if namespace != identity.namespace:
                corrected[record.key] = replace(record, identity=identity._replace(namespace=namespace))
    return corrected


def refuse_later_schemas(records: Iterable[ObjectRecord]) -> None:
    for record in records:
        if record.schema_version > (known := int(record.address.type in AT_SCHEMA_VERSION_1)):
            raise error(
                "The state was written by a newer provider",
                f"{record.address} has version {record.schema_version} of its schema, and this release knows up to "
                f"version {known}. It has been left as it is. Upgrade hclk8s.",
            )


async def refuse_strange_cluster(records: Iterable[ObjectRecord], state: State, clusters: Clusters) -> None:
    """Terraform's state names no cluster, so its objects have to vouch for each one that ours does not know yet."""
    by_cluster: dict[str, list[tuple[ObjectRecord, ClusterReader]]] = {}
    for record in records:
        if record.takeover and record.provider not in state.clusters:
            reader = await clusters.home_of(record)
            await reader.cluster()
            by_cluster.setdefault(cluster_key(reader.fingerprint), []).append((record, reader))
    for held in by_cluster.values():
        telling = [each for each in held if each[0].uid] or held
        found = await all_of([reader.live_for(record) for record, reader in telling])
        pairs = zip(telling, found, strict=True)
        if not any(isinstance(live, dict) and each[0].uid in ("", live["metadata"]["uid"]) for each, live in pairs):
            raise error(
                "This is not the cluster that Terraform's state is about",
                f"None of the objects that it knows is in {(await held[0][1].cluster()).server}. Choose the right "
                "cluster with --context or --kubeconfig, or confirm this one with -accept-cluster.",
            )


def masked_as_before(shown: Value, record: ObjectRecord) -> Value:
    """Marks what Terraform's state calls sensitive, which a block that has gone or changed no longer says."""
    if not (record.takeover and record.takeover.sensitive_arguments):
        return shown
    for path in record.takeover.sensitive_arguments:
        shown = _masked(shown, path)
        if path[:1] == ("manifest",):
            shown = _masked(shown, ["object", *path[1:]])
    # The server copies some values, as a template's labels to its Job's.
    return concealed_where(shown, set(texts_in(shown, only_marked=True)).__contains__)


def _masked(value: Value, path: Sequence[str | int]) -> Value:
    """Keys stay visible. An index stands for every item, as a list may have changed since Terraform saw it."""
    if value is None or isinstance(value, Marked):
        return value
    names = [step for step in path if isinstance(step, str)]
    if isinstance(value, list):
        return [_masked(item, names) for item in value]
    if isinstance(value, dict):
        return {name: _masked(each, names[1:]) if names[:1] in ([], [name]) else each for name, each in value.items()}
    return sensitive(value)


def respelt_outputs(outputs: Mapping[str, Output], state: State) -> Mapping[str, StoredOutput]:
    """The stored outputs. After Terraform, one that the provider only spelt otherwise than we do has not changed."""
    if not any(each.takeover for each in object_records(state.records.values())):
        return state.outputs
    stored = dict(state.outputs)
    for name in stored.keys() & outputs.keys():
        value = unmark_deep(outputs[name].value)[0]
        if is_known(value) and _agrees(to_plain(load_value(stored[name].value)), to_plain(value)):
            stored[name] = stored_output(value, stored[name].sensitive, stored[name])._replace(
                concealed=stored[name].concealed
            )
    return stored


def _agrees(theirs: Any, ours: Any, *, in_resource: bool = False) -> bool:
    """The provider has its own order for sets and its own ways to say nothing, and we have attributes that it lacks."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        in_resource = in_resource or "metadata" in theirs or "resource_version" in theirs
        names = theirs.keys() if in_resource else theirs.keys() | ours.keys()
        return all(_agrees(theirs.get(name), ours.get(name), in_resource=in_resource) for name in names)
    if isinstance(theirs, list) and isinstance(ours, list) and not in_resource:
        return len(theirs) == len(ours) and all(map(_agrees, theirs, ours))
    if isinstance(theirs, list) and isinstance(ours, list):
        unmatched = list(ours)
        for item in theirs:
            places = (place for place, each in enumerate(unmatched) if _agrees(item, each, in_resource=in_resource))
            if (place := next(places, None)) is None:
                return False
            del unmatched[place]
        return not unmatched
    is_nothing = (theirs is None or ours is None) and not theirs and not ours
    return is_nothing or (theirs == ours and isinstance(theirs, bool) == isinstance(ours, bool))
