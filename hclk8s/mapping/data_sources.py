"""The data sources that stand for no single typed object: queries of the cluster, and of YAML files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.config.schema import AttributeSchema, BlockSchema
from hclk8s.hcl.conversion import convert
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, MapType, ObjectType, Type
from hclk8s.hcl.values import ListValue, MapValue, Unknown, Value
from hclk8s.mapping import file_sources
from hclk8s.mapping.attributes import zero_of
from hclk8s.mapping.manifest_readback import read_back
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.shape import Shape
from hclk8s.mapping.untyped_arguments import (
    FLAG,
    OBJECT_NAME,
    REQUIRED_TEXT,
    REQUIRED_TEXT_MAP,
    TEXT,
    TEXT_MAP,
    at_most_one,
    dense,
    result,
    settings,
)


class Reader(Protocol):
    """The cluster, as a query sees it. A cluster-scoped kind ignores the namespace."""

    def get(self, api_version: str, kind: str, namespace: str, name: str, /) -> ApiObject | None: ...

    def list(self, api_version: str, kind: str, namespace: str, labels: str, fields: str, /) -> list[ApiObject]: ...

    def shape(self, api_version: str, kind: str, /) -> Shape: ...

    def version(self) -> Mapping[str, Any]:
        """The server's answer to `/version`."""


class QuerySource(Struct, frozen=True):
    schema: BlockSchema
    needs_cluster: bool
    results: Callable[[Arguments, Reader, Path], dict[str, Value]]

    def read(self, arguments: Arguments, reader: Reader, folder: Path) -> dict[str, Value]:
        """Every attribute. The arguments must be wholly known; `reader` is used only if it `needs_cluster`."""
        return dense(arguments, self.schema) | self.results(arguments, reader, folder)

    def unread(self, arguments: Arguments) -> dict[str, Value]:
        """Every attribute, while the query has to wait for apply."""
        results = {name: Unknown(each.type) for name, each in self.schema.attributes.items() if each.computed}
        return dense(arguments, self.schema) | results


def _resource(arguments: Arguments, reader: Reader, folder: Path) -> dict[str, Value]:
    given = settings(arguments)
    api_version, kind, metadata = given["api_version"], given["kind"], given["metadata"][0]
    found = reader.get(api_version, kind, metadata.get("namespace") or "default", metadata["name"])
    return {"object": found and read_back(None, found, reader.shape(api_version, kind))}


def _resources(arguments: Arguments, reader: Reader, folder: Path) -> dict[str, Value]:
    given = settings(arguments)
    limit = given.get("limit", 0)
    if not isinstance(limit, int) or limit < 0:
        raise ArgumentError((("limit",), "Invalid value", "The limit must be a whole number, or 0 for none."))
    api_version, kind, namespace = given["api_version"], given["kind"], given.get("namespace") or "default"
    found = reader.list(api_version, kind, namespace, given.get("label_selector", ""), given.get("field_selector", ""))
    shape = reader.shape(api_version, kind)
    return {"objects": [read_back(None, each, shape) for each in found[: limit or None]]}


def _all_namespaces(arguments: Arguments, reader: Reader, folder: Path) -> dict[str, Value]:
    names = [each["metadata"]["name"] for each in reader.list("v1", "Namespace", "", "", "")]
    return {"id": file_sources.id_of(names), "namespaces": ListValue(names, STRING)}


def _blocks(*texts: str, **others: Type) -> Type:
    return ListType(ObjectType({**dict.fromkeys(texts, STRING), **others}))


_TEXT_MAP = MapType(STRING)
_NODES = _blocks(
    metadata=_blocks("name", "resource_version", "uid", annotations=_TEXT_MAP, labels=_TEXT_MAP, generation=NUMBER),
    spec=_blocks(
        "pod_cidr",
        "provider_id",
        pod_cidrs=ListType(STRING),
        taints=_blocks("effect", "key", "value"),
        unschedulable=BOOL,
    ),
    status=_blocks(
        addresses=_blocks("address", "type"),
        allocatable=_TEXT_MAP,
        capacity=_TEXT_MAP,
        conditions=_blocks("last_heartbeat_time", "last_transition_time", "message", "reason", "status", "type"),
        node_info=_blocks(
            *("architecture", "boot_id", "container_runtime_version", "kernel_version", "kube_proxy_version"),
            *("kubelet_version", "machine_id", "operating_system", "os_image", "system_uuid"),
        ),
    ),
)


def _flattened(data: Any, wanted: Type) -> Value:
    """API data in the provider's shape: snake case, each object in a list, and zero values for what is absent."""
    if isinstance(wanted, ListType):
        items = [data] if isinstance(data, dict) else data or ()
        return ListValue((_flattened(item, wanted.element) for item in items), wanted.element)
    if isinstance(wanted, ObjectType):
        fields = {name.lower(): value for name, value in data.items()}
        return {name: _flattened(fields.get(name.replace("_", "")), each) for name, each in wanted.attributes.items()}
    if isinstance(wanted, MapType):
        return MapValue(data or {}, wanted.element)
    return zero_of(wanted) if data is None else convert(data, wanted)


def _nodes(arguments: Arguments, reader: Reader, folder: Path) -> dict[str, Value]:
    labels = dig(settings(arguments), "metadata", 0, "labels") or {}
    selector = ",".join(f"{key}={value}" for key, value in sorted(labels.items()) if value is not None)
    if selector.count(",") >= max(len(labels), 1):
        raise ArgumentError((("metadata", 0, "labels"), "Invalid label", "No label has a comma in its key or value."))
    nodes = reader.list("v1", "Node", "", selector, "")
    return {"id": file_sources.id_of(node["metadata"]["name"] for node in nodes), "nodes": _flattened(nodes, _NODES)}


_VERSION_FIELDS = ("build_date", "git_commit", "git_version", "major", "minor", "platform")
_PROVIDER_VERSION_FIELDS = (*_VERSION_FIELDS, "compiler", "git_tree_state", "go_version")


def _version_fields(reader: Reader, names: Iterable[str]) -> dict[str, Value]:
    fields: dict[str, Value] = _flattened(reader.version(), ObjectType(dict.fromkeys(names, STRING)))
    return fields


def _server_version(arguments: Arguments, reader: Reader, folder: Path) -> dict[str, Value]:
    fields = _version_fields(reader, _PROVIDER_VERSION_FIELDS)
    return fields | dict.fromkeys(("id", "version"), fields["git_version"].removeprefix("v"))


def _kubectl_server_version(arguments: Arguments, reader: Reader, folder: Path) -> dict[str, Value]:
    fields = _version_fields(reader, _VERSION_FIELDS)
    release = fields["git_version"].partition("-")[0]
    numbers = dict(zip(("major", "minor", "patch"), release.removeprefix("v").split("."), strict=False))
    return fields | {"id": file_sources.id_of(fields["git_version"]), "version": release, "patch": ""} | numbers


def _manifest(arguments: Arguments, reader: Reader, folder: Path) -> dict[str, Value]:
    from hclk8s.mapping.manifest_source import manifest_results

    given = settings(arguments)
    return manifest_results(
        reader.get(given["api_version"], given["kind"], given.get("namespace") or "default", given["name"]), given
    )


def _from_files(results: Callable[[Arguments, Path], dict[str, Value]], **attributes: AttributeSchema) -> QuerySource:
    schema = BlockSchema({"id": result(), **attributes})
    return QuerySource(schema, False, lambda arguments, reader, folder: results(arguments, folder))


_KIND = {"api_version": REQUIRED_TEXT, "kind": REQUIRED_TEXT}
_TEXT_LIST = result(ListType(STRING))

QUERY_SOURCES: Mapping[str, QuerySource] = {
    "kubernetes_resource": QuerySource(
        BlockSchema({**_KIND, "object": result(ANY)}, {"metadata": OBJECT_NAME}), True, _resource
    ),
    "kubernetes_resources": QuerySource(
        BlockSchema(
            {
                **_KIND,
                **dict.fromkeys(("namespace", "label_selector", "field_selector"), TEXT),
                "limit": AttributeSchema(NUMBER),
                "objects": result(ANY),
            }
        ),
        True,
        _resources,
    ),
    "kubernetes_all_namespaces": QuerySource(
        BlockSchema({"id": result(), "namespaces": _TEXT_LIST}), True, _all_namespaces
    ),
    "kubernetes_nodes": QuerySource(
        BlockSchema(
            {"id": result(), "nodes": result(_NODES)}, {"metadata": at_most_one({"labels": REQUIRED_TEXT_MAP})}
        ),
        True,
        _nodes,
    ),
    "kubernetes_server_version": QuerySource(
        BlockSchema(dict.fromkeys(("id", "version", *_PROVIDER_VERSION_FIELDS), result())), True, _server_version
    ),
    "kubectl_server_version": QuerySource(
        BlockSchema(dict.fromkeys(("id", "version", "patch", *_VERSION_FIELDS), result()) | {"triggers": TEXT_MAP}),
        True,
        _kubectl_server_version,
    ),
    "kubectl_manifest": QuerySource(
        BlockSchema(
            {**_KIND, "name": REQUIRED_TEXT, "namespace": TEXT, "fields": TEXT_MAP, "results": result(_TEXT_MAP)}
            | dict.fromkeys(("id", "uid", "yaml", "json"), result())
        ),
        True,
        _manifest,
    ),
    "kubectl_kustomize_documents": _from_files(
        file_sources.kustomize_documents,
        target=REQUIRED_TEXT,
        load_restrictor=TEXT,
        add_managed_by_label=FLAG,
        documents=_TEXT_LIST,
    ),
    "kubectl_file_documents": _from_files(
        file_sources.file_documents, content=REQUIRED_TEXT, documents=_TEXT_LIST, manifests=result(_TEXT_MAP)
    ),
    "kubectl_path_documents": _from_files(
        file_sources.path_documents,
        pattern=REQUIRED_TEXT,
        vars=TEXT_MAP,
        sensitive_vars=AttributeSchema(_TEXT_MAP, sensitive=True),
        disable_template=FLAG,
        documents=_TEXT_LIST,
        manifests=result(_TEXT_MAP),
    ),
    "kubectl_filename_list": _from_files(
        file_sources.filename_list, pattern=REQUIRED_TEXT, matches=_TEXT_LIST, basenames=_TEXT_LIST
    ),
}
