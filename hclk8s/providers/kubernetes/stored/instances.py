"""The attributes that Terraform's provider would store for a block and its object, for each sort of resource."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from hclk8s.config.decode import Arguments
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.types import ANY, type_of
from hclk8s.hcl.values import Value, ValuePath, every_marked_path, marked_paths, marks_within, unmark_deep
from hclk8s.mapping.attributes import zero_of
from hclk8s.mapping.manifest_type import ManifestType
from hclk8s.mapping.objects import PROVIDERS_MANAGER, ApiObject, identity_of
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.stored_blocks import stored_block
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped_arguments import dense
from hclk8s.providers.kubernetes.stored.blanking import manifest_without_secrets, named_as, without_secrets
from hclk8s.state.document.sensitive_paths import stored_paths
from hclk8s.state.records import StoredPath

#: The provider's refresh may leave these as they are stored, and references to ours give an empty value, not null.
_NOT_REFRESHED = {"Secret": ("binary_data", "data"), "ServiceAccount": ("default_secret_name",)}


class Instance(NamedTuple):
    attributes: dict[str, Any]
    sensitive_attributes: list[StoredPath]


def instance_of(
    resource_type: ResourceType,
    arguments: Arguments,
    live: ApiObject,
    source: str,
    *,
    with_secrets: bool,
    ignored: Collection[ValuePath] = (),
    stored: Mapping[str, Any] | None = None,
) -> Instance:
    """The arguments must be known. `source` is the provider's, and `ignored` are the paths in `ignore_changes`.

    `stored` are the attributes that the same provider's instance has had so far, which only save time.
    """
    if resource_type.name == "kubectl_manifest":
        return _kubectl(resource_type, arguments, live, source, with_secrets, stored or {})
    if isinstance(resource_type, ManifestType):
        return _manifest(resource_type, arguments, live, with_secrets, ignored)
    shaped: Callable[[Any, Arguments, ApiObject], tuple[dict[str, Value], list[ValuePath]]] = (
        _typed if isinstance(resource_type, TypedResource) else _patch
    )
    values, by_schema = shaped(resource_type, arguments, live)
    attributes, is_marked = to_plain(values), bool(marks_within(arguments))
    if not with_secrets:
        secrets = marked_paths(values) if is_marked else []
        secrets += (path for path in by_schema if path != ("token",))
        attributes = without_secrets(resource_type.name, attributes, secrets)
    return Instance(attributes, _sensitive_attributes(values if is_marked else {}, by_schema))


def _sensitive_attributes(values: dict[str, Value], by_schema: list[ValuePath]) -> list[StoredPath]:
    """Terraform plans an update unless these are exactly the block's sensitive places and the schema's."""
    paths = {*every_marked_path(values), *by_schema}
    return stored_paths(paths, {}, type_of(unmark_deep(values)[0])) if paths else []


def _typed(typed: TypedResource, arguments: Arguments, live: ApiObject) -> tuple[dict[str, Value], list[ValuePath]]:
    identity = identity_of(live)
    values = stored_block(typed.root, arguments, live, provider_only=typed.in_provider) | {"id": identity.id}
    if typed.in_provider:
        for name in _NOT_REFRESHED.get(typed.kind_name, ()):
            values.setdefault(name, zero_of(typed.root.fields[name].type))
    if not typed.in_provider:
        values |= {"api_version": typed.api_version, "kind": typed.kind_name}
    return values, [(name,) for name in typed.sensitive_names]


def _patch(patch: ResourceType, arguments: Arguments, live: ApiObject) -> tuple[dict[str, Value], list[ValuePath]]:
    values = {"field_manager": PROVIDERS_MANAGER} | {name: each for name, each in arguments.items() if each is not None}
    values["id"] = patch.attributes({"taint": []} | arguments, None)["id"]
    if patch.name.endswith("_data") and isinstance(metadata := values["metadata"], list):
        values["metadata"] = [metadata[0] | {"namespace": metadata[0].get("namespace") or "default"}]
    return values, []


def _manifest(
    manifest_type: ManifestType,
    arguments: Arguments,
    live: ApiObject,
    with_secrets: bool,
    ignored: Collection[ValuePath],
) -> Instance:
    """Its `object` is the manifest again. The provider gives that the cluster's types, and then refreshes it."""
    from hclk8s.hcl.typed_data import to_stored

    values = dense(arguments, manifest_type.schema)
    manifest = unmark_deep(values["manifest"])[0]
    attributes = to_plain(values | {"manifest": None})
    attributes |= {"manifest": to_stored(manifest, ANY), "object": to_stored(named_as(manifest, live), ANY)}
    if not with_secrets:
        attributes = manifest_without_secrets(attributes, marked_paths(values), manifest_type.catalog, ignored)
    return Instance(attributes, _sensitive_attributes(values, []))


def _kubectl(
    kubectl: Any, arguments: Arguments, live: ApiObject, source: str, with_secrets: bool, stored: Mapping[str, Any]
) -> Instance:
    from hclk8s.providers.kubernetes.stored.kubectl_attributes import (
        FINGERPRINTS,
        kubectl_attributes,
        kubectl_without_secrets,
    )

    attributes = kubectl_attributes(arguments, live, source, stored)
    if not with_secrets:
        is_marked = bool(marks_within(arguments["yaml_body"]))
        attributes = kubectl_without_secrets(kubectl, attributes, live, source, is_marked=is_marked)
    return Instance(attributes, _sensitive_attributes(arguments, [(name,) for name in (*FINGERPRINTS, "yaml_body")]))
