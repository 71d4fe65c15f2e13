"""Making a record a true instance of Terraform's document, which its provider plans as unchanged."""

import base64
import json
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, TypeVar, cast

from hclk8s.base.structs import replace
from hclk8s.config.decode import Arguments
from hclk8s.config.model import Configuration
from hclk8s.engine.model.stored_arguments import stored_values
from hclk8s.hcl.values import ValuePath, is_known, unmark_deep
from hclk8s.mapping.catalog import Catalog, bundled_catalog
from hclk8s.mapping.durations import parse_duration
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.provider_types import AT_SCHEMA_VERSION_1
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.typed import TypedResource
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.declaring import known_type
from hclk8s.providers.kubernetes.diff.patch_managers import is_own_manager
from hclk8s.providers.kubernetes.diff.records import remembered_object
from hclk8s.providers.kubernetes.diff.secrecy import marked
from hclk8s.providers.kubernetes.stored.instances import Instance, instance_of
from hclk8s.providers.kubernetes.stored.secret_keys import without_secret_keys
from hclk8s.state.records import ObjectRecord, Record, RequestRecord

SomeRecord = TypeVar("SomeRecord", bound=Record)

#: The key under which the providers' SDK keeps an instance's timeouts in its private data.
_TIMEOUTS_KEY = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0"
_NOT_OF_THE_SDK = ("kubernetes_manifest", "kubernetes_validating_admission_policy_v1")
#: These move without the object changing, which alone is no reason to write the state.
_RESTLESS = ("resource_version", "generation")
#: What a `kubectl_manifest` has that follows from its body.
_OF_THE_BODY = ("yaml_body", "yaml_body_parsed", "yaml_incluster", "live_manifest_incluster")


class Describer(NamedTuple):
    """A block whose object is as it asks, and so can say what the object's record holds for Terraform."""

    declaration: Declaration
    configuration: Configuration
    create_before_destroy: bool

    def described(self, record: SomeRecord, with_secrets: bool = False, *, live: ApiObject) -> SomeRecord:
        declaration = self.declaration
        source = self.configuration.provider_source(declaration.address.resource)
        if not is_known(declaration.arguments):
            if record.attributes:
                return record
            return described_by_type(replace(record, source=source), declaration.type, declaration.arguments)

        if isinstance(record, ObjectRecord):
            live = _without_echoes(live, record, declaration.type)
        instance = instance_of(
            declaration.type,
            declaration.arguments,
            live,
            source,
            with_secrets=with_secrets,
            ignored=self._ignored,
            stored=record.attributes if record.source == source else None,
        )
        if declaration.address.type == "kubectl_manifest":
            from hclk8s.providers.kubernetes.stored.kubectl_attributes import later_defaults

            instance = instance._replace(
                attributes=later_defaults(self.configuration.folder, source) | instance.attributes
            )
        if self._keeps_its_body(record) and not with_secrets:
            instance.attributes.update((name, record.attributes.get(name)) for name in _OF_THE_BODY)
        record = _holding(record, instance, declaration.type, source, self.create_before_destroy)
        if isinstance(record, ObjectRecord) and not with_secrets:
            return cast(SomeRecord, without_secret_keys(record, declaration))
        return record

    @property
    def _ignored(self) -> Collection[ValuePath]:
        lifecycle = self.declaration.node.resource.lifecycle
        return [()] if lifecycle.ignore_all else lifecycle.ignore_changes

    def _keeps_its_body(self, record: Record) -> bool:
        """Nothing in the cluster could tell Terraform that an ignored edit to `yaml_body` was never applied."""
        is_ignored = not {(), ("yaml_body",)}.isdisjoint(self._ignored)
        return is_ignored and bool(record.attributes.get("yaml_incluster")) and not self.declaration.desired.sensitive


def _without_echoes(live: ApiObject, record: ObjectRecord, resource_type: ResourceType) -> ApiObject:
    """The server copies values within a spec, as from `port` to `targetPort`, and from a template to the labels."""
    paths = (*record.sensitive, *record.once_sensitive)
    if not isinstance(resource_type, TypedResource) or all(path[0] == "f:data" for path in paths):
        return live
    metadata = {name: each for name, each in live["metadata"].items() if name not in ("labels", "annotations")}
    kept = ("apiVersion", "kind", "status", *(("spec",) if all(path[0] == "f:metadata" for path in paths) else ()))
    return {name: live[name] for name in kept if name in live} | {"metadata": metadata}


def _holding(
    record: SomeRecord, instance: Instance, resource_type: ResourceType, source: str, create_before_destroy: bool
) -> SomeRecord:
    """The record with these attributes. What Terraform stored besides stays, while it is about the same thing."""
    attributes, earlier, type_name = instance.attributes, record.attributes, record.address.type
    version = int(type_name in AT_SCHEMA_VERSION_1)
    is_same = bool(earlier) and earlier.get("id") == attributes.get("id") and record.schema_version == version
    if is_same:
        schema = resource_type.schema
        known = {*schema.attributes, *schema.blocks}
        attributes = {name: each for name, each in earlier.items() if name not in known} | attributes
        if _at_rest(attributes) == _at_rest(earlier):
            attributes = dict(earlier)
    keeps_private = is_same and earlier.get("timeouts") == attributes.get("timeouts")
    keeps_identity = is_same and record.resource_identity.get("api_version") == getattr(record, "api_version", None)
    return replace(
        record,
        source=source,
        schema_version=version,
        attributes=attributes,
        sensitive_attributes=instance.sensitive_attributes,
        private=record.private if keeps_private else _private(type_name, attributes),
        resource_identity=record.resource_identity if keeps_identity else {},
        identity_version=record.identity_version if keeps_identity else 0,
        create_before_destroy=create_before_destroy,
    )


def _at_rest(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    metadata = dig(attributes, "metadata", 0)
    return {**attributes, "metadata": metadata | dict.fromkeys(_RESTLESS)} if metadata else attributes


def _private(type_name: str, attributes: Mapping[str, Any]) -> str:
    """A deletion has no block to take its timeout from, so the provider looks for that here."""
    timeouts = attributes.get("timeouts")
    if not timeouts or type_name in _NOT_OF_THE_SDK:
        return ""
    nanoseconds = {name: int(parse_duration(text, ()) * 10**9) for name, text in timeouts.items() if text}
    return base64.b64encode(json.dumps({_TIMEOUTS_KEY: nanoseconds}).encode()).decode()


def without_terraforms_body(record: Record, with_secrets: bool = False) -> Record:
    """Blank the `yaml_body` that Terraform stored, for when no block can say that it holds no secret."""
    if with_secrets or not (isinstance(record, ObjectRecord) and record.takeover and "yaml_body" in record.attributes):
        return record
    from hclk8s.mapping.kubectl_manifest import KubectlManifest
    from hclk8s.providers.kubernetes.stored.kubectl_attributes import kubectl_without_secrets

    kubectl = KubectlManifest(bundled_catalog())
    blanked = kubectl_without_secrets(kubectl, record.attributes, None, record.source, is_marked=True)
    return replace(record, attributes=blanked)


def described_by_itself(record: Record, catalog: Catalog) -> Record:
    """Give a record that has no attributes those that it can tell with no block and no cluster."""
    if record.attributes or not isinstance(record, ObjectRecord | RequestRecord):
        return record
    api_version = record.api_version if isinstance(record, ObjectRecord) else ""
    resource_type = known_type(catalog, record.address, api_version or None)
    if resource_type:
        return described_by_type(record, resource_type)
    # Only its cluster has the schema of a custom kind, and Terraform has no such type.
    assert isinstance(record, ObjectRecord)
    identity = record.identity
    metadata = {"name": identity.name, "namespace": identity.namespace, "uid": record.uid}
    named = {"id": record.id, "api_version": api_version, "kind": identity.kind, "metadata": [metadata]}
    return replace(record, attributes=named)


def described_by_type(record: SomeRecord, resource_type: ResourceType, declared: Arguments | None = None) -> SomeRecord:
    """The record with attributes that say what was last applied. Those that only steer a run have their defaults.

    `declared` are the arguments of its block, which the object need not match.
    """
    instance: Instance | None
    if isinstance(record, RequestRecord):
        instance = instance_of(resource_type, *_asked(record, resource_type), record.source, with_secrets=False)
        instance.attributes.update(record.answer)
    else:
        assert isinstance(record, ObjectRecord)
        instance = _applied(record, resource_type, declared or {})
    if instance is None:
        return record
    return _holding(record, instance, resource_type, record.source, record.create_before_destroy)


def _applied(record: ObjectRecord, resource_type: ResourceType, declared: Arguments) -> Instance | None:
    """The instance of a block that would have made the record."""
    live, sent = remembered_object(record), remembered_object(replace(record, returned={}))
    del sent["metadata"]["uid"]
    if record.address.type == "kubectl_manifest":
        from hclk8s.providers.kubernetes.stored.kubectl_attributes import arguments_of, as_stand_in

        if (arguments := arguments_of(record, sent, declared)) is None:
            return None
        instance = instance_of(resource_type, arguments, live, record.source, with_secrets=False)
        return instance._replace(attributes=as_stand_in(instance.attributes, record.source))
    shape = bundled_catalog().shape(record.api_version, record.identity.kind)
    arguments = resource_type.display(marked(sent, record.sensitive, shape))
    if record.is_patch and record.manager and not is_own_manager(record.manager):
        arguments["field_manager"] = record.manager
    return instance_of(resource_type, arguments, live, record.source, with_secrets=False)


def _asked(record: RequestRecord, resource_type: ResourceType) -> tuple[Arguments, ApiObject]:
    """The arguments and the request. One that had sensitive arguments has left only a hash."""
    assert isinstance(resource_type, TypedResource)
    asked = unmark_deep(stored_values({"request": record.request})["request"])[0] if record.request else None
    request = {"apiVersion": resource_type.api_version, "kind": resource_type.kind_name, **(asked or {})}
    request["metadata"] = request.get("metadata", {}) | {"name": record.name}
    request["spec"] = {**record.spec, **request.get("spec", {})}
    return resource_type.display(request), request
