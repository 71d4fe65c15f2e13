"""Our records, made from Terraform's state. Only names and UIDs are copied: the rest comes from the live objects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.model import Configuration
from hclk8s.engine.instances.declaring import known_type
from hclk8s.engine.instances.foreign import terraform_value
from hclk8s.engine.instances.keepsakes import ARGUMENTS, RESULT, keepsakes
from hclk8s.engine.instances.roles import SIGNING_TYPES, TOKEN_TYPES, TRIGGER_TYPES
from hclk8s.engine.instances.triggers import TRIGGERS
from hclk8s.engine.language.evaluation import Output
from hclk8s.engine.language.nodes import CLUSTER_PROVIDERS
from hclk8s.engine.records import (
    DELETE_TIMEOUT,
    FORMER_KEYS,
    FORMER_REVISIONS,
    IMPORTED,
    KEEP_ON_DESTROY,
    PARTIAL,
    PROPAGATION,
    SENSITIVE_ARGUMENTS,
    is_unadopted,
)
from hclk8s.engine.session import Session, built_in_kind, cluster_key
from hclk8s.engine.sessions import Sessions
from hclk8s.engine.walk import all_of
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.plain import dump_value, load_value, to_plain
from hclk8s.hcl.values import Marked, Value, is_known, sensitive, unmark, unmark_deep
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import Identity, dig, group_of
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.state.model import Record, State, Status, StoredOutput, TerraformOrigin
from hclk8s.state.terraform_format import TerraformInstance, TerraformState

_DELETE_SECONDS = 600
_DELETION_ARGUMENTS = {"apply_only": KEEP_ON_DESTROY, "delete_cascade": PROPAGATION}
#: The patch types that name their object's kind in no attribute.
_PATCHED_KINDS = {
    "kubernetes_config_map_v1_data": "ConfigMap",
    "kubernetes_secret_v1_data": "Secret",
    "kubernetes_node_taint": "Node",
}


def is_ours(instance: TerraformInstance) -> bool:
    address = instance.address
    return address.mode == "managed" and (instance.provider_type in CLUSTER_PROVIDERS or address.type in TRIGGER_TYPES)


def taken_over(terraform: TerraformState, configuration: Configuration, state: State) -> State:
    """A state that holds what Terraform's does. It continues the given one, which must be empty."""
    catalog = Catalog()
    records = [_record(each, configuration, catalog) for each in terraform.instances if is_ours(each)]
    outputs = {
        name: StoredOutput(dump_value(terraform_value({"value": each.value, "type": each.type})), each.sensitive)
        for name, each in terraform.outputs.items()
    }
    origin = TerraformOrigin(terraform.lineage, terraform.serial)
    return replace(state, records={record.key: record for record in records}, outputs=outputs, terraform=origin)


def _record(instance: TerraformInstance, configuration: Configuration, catalog: Catalog) -> Record:
    address = instance.address
    status = Status.AWAITING_DELETION if instance.deposed else Status.TAINTED if instance.tainted else Status.READY
    record = Record(address, dependencies=instance.dependencies, status=status)
    if address.type in TRIGGER_TYPES:
        return replace(record, attributes=_trigger(instance))
    record = replace(record, provider=_provider(instance, configuration))
    if address.type in TOKEN_TYPES | SIGNING_TYPES:
        answer = {name: instance.attributes[name] for name in ("token", "certificate") if name in instance.attributes}
        name = dig(instance.attributes, "metadata", 0, "name")
        return replace(record, attributes={RESULT: {"name": name, "attributes": answer}})
    api_version, identity, uid = _object(address, instance.attributes, catalog)
    settings: dict[str, Any] = {IMPORTED: True, FORMER_KEYS: sorted(set(_former_keys(instance)))}
    if former := [each or 0 for name, each in instance.attributes.items() if name.endswith("_wo_revision")]:
        settings[FORMER_REVISIONS] = former
    if instance.sensitive_paths:
        settings[SENSITIVE_ARGUMENTS] = [list(path) for path in instance.sensitive_paths]
    if address.type == "kubectl_manifest":
        # A destroy, or a block that has gone, never evaluates these.
        settings |= {key: each for name, key in _DELETION_ARGUMENTS.items() if (each := instance.attributes.get(name))}
    settings |= {PARTIAL: True} if address.type in PATCH_TYPES else {DELETE_TIMEOUT: _DELETE_SECONDS}
    return replace(record, identity=identity, api_version=api_version, uid=uid, settings=settings)


def _provider(instance: TerraformInstance, configuration: Configuration) -> str:
    """Terraform's state names a provider by its type, which a module may know by another name."""
    provider = instance.provider
    module = configuration.modules.get(provider.module)
    required = module.required_providers if module else {}
    names = [name for name, each in required.items() if each.type == provider.name]
    return str(provider._replace(name=names[0]) if len(names) == 1 else provider)


def _trigger(instance: TerraformInstance) -> dict[str, Any]:
    values = terraform_value(instance.attributes, instance.sensitive_paths)
    schema = TRIGGERS[instance.address.type].schema
    names = (name for name, attribute in schema.attributes.items() if attribute.optional)
    arguments = {name: values[name] for name in names if unmark(values.get(name))[0] is not None}
    return {ARGUMENTS: keepsakes(arguments, {}), RESULT: {"id": instance.attributes.get("id")}}


def _former_keys(instance: TerraformInstance) -> Iterator[str]:
    """What the block declared in collections that others may add to as well."""
    attributes = instance.attributes
    if instance.address.type == "kubectl_manifest":
        from hclk8s.mapping.yaml_documents import read_documents

        with suppress(DiagnosticError):
            yield from _metadata_keys([each.data for each in read_documents(attributes.get("yaml_body") or "")[:1]])
    elif instance.address.type in PATCH_TYPES:
        for name in ("labels", "annotations", "template_annotations", "data"):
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
    metadata = dig(attributes, "metadata", 0) or {}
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
    elif (resource_type := known_type(catalog, address)) and isinstance(attributes.get("id"), str):
        api_version, identity = resource_type.parse_id(attributes["id"])
        return api_version, identity, metadata.get("uid") or ""
    else:
        named = None, None, {}
    api_version, kind, metadata = named
    if not (api_version and kind and metadata.get("name")):
        raise error("Cannot take over from Terraform", f"Its state does not say which object {address} is.")
    known = catalog.kind(api_version, kind)
    namespace = metadata.get("namespace") or ""
    if known:
        namespace = (namespace or "default") if known.namespaced else ""
    return api_version, Identity(group_of(api_version), kind, namespace, metadata["name"]), metadata.get("uid") or ""


async def correctly_scoped(records: Iterable[Record], session: Session) -> dict[str, Record]:
    """By key, the records whose namespace needs correcting. Only the cluster knows whether a custom kind has one."""
    corrected = {}
    for record in records:
        identity = record.identity
        if identity is None or not is_unadopted(record) or built_in_kind(record.api_version, identity.kind):
            continue
        if kind := await session.kind_of(record):
            namespace = (identity.namespace or "default") if kind.namespaced else ""
            if namespace != identity.namespace:
                corrected[record.key] = replace(record, identity=identity._replace(namespace=namespace))
    return corrected


async def refuse_strange_cluster(records: Iterable[Record], state: State, sessions: Sessions) -> None:
    """Terraform's state names no cluster, so its objects have to vouch for each one that ours does not know yet."""
    clusters: dict[str, list[tuple[Record, Session]]] = {}
    for record in records:
        if state.terraform and is_unadopted(record) and record.provider not in state.clusters:
            session = await sessions.home_of(record)
            await session.cluster()
            clusters.setdefault(cluster_key(session.fingerprint), []).append((record, session))
    for held in clusters.values():
        telling = [each for each in held if each[0].uid] or held
        found = await all_of([session.live_for(record) for record, session in telling])
        pairs = zip(telling, found, strict=True)
        if not any(isinstance(live, dict) and each[0].uid in ("", live["metadata"]["uid"]) for each, live in pairs):
            raise error(
                "This is not the cluster that Terraform's state is about",
                f"None of the objects that it knows is in {(await held[0][1].cluster()).server}. Choose the right "
                "cluster with --context or --kubeconfig, or confirm this one with -accept-cluster.",
            )


def masked_as_before(shown: Value, record: Record) -> Value:
    """Marks what Terraform's state calls sensitive, which a block that has gone or changed no longer says."""
    for path in record.settings.get(SENSITIVE_ARGUMENTS, ()):
        shown = _masked(shown, path)
        if path[:1] == ["manifest"]:
            shown = _masked(shown, ["object", *path[1:]])
    return shown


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
    """The stored outputs. At a takeover, one that the provider only spelt otherwise than we do has not changed."""
    if not (state.terraform and any(map(is_unadopted, state.records.values()))):
        return state.outputs
    stored = dict(state.outputs)
    for name in stored.keys() & outputs.keys():
        value = unmark_deep(outputs[name].value)[0]
        if is_known(value) and _agrees(to_plain(load_value(stored[name].value)), to_plain(value)):
            stored[name] = stored[name]._replace(value=dump_value(value))
    return stored


def _agrees(theirs: Any, ours: Any, *, in_resource: bool = False) -> bool:
    """The provider has its own order for sets and its own ways to say nothing, and we have attributes that it lacks."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        in_resource = in_resource or "metadata" in theirs or "resource_version" in theirs
        names = theirs.keys() if in_resource else theirs.keys() | ours.keys()
        return all(_agrees(theirs.get(name), ours.get(name), in_resource=in_resource) for name in names)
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
