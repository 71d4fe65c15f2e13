"""The kinds that one cluster has, and the resource types and data sources that stand for them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import IntEnum, StrEnum
from functools import cache, cached_property
from typing import Any, NamedTuple

from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import is_known
from hclk8s.mapping.autoscalers import Autoscaler, UnversionedAutoscaler
from hclk8s.mapping.blocks import Block, Member, Setting, members_of
from hclk8s.mapping.budgets import DisruptionBudget
from hclk8s.mapping.bundle import api_bundle, provider_bundle
from hclk8s.mapping.desired import Timeouts, Wait
from hclk8s.mapping.names import type_name_of
from hclk8s.mapping.objects import ApiObject, Kind, dig
from hclk8s.mapping.provider_types import PROVIDER_TYPES, ProviderType, Waiting
from hclk8s.mapping.secrets import Secret, SecretDataSource
from hclk8s.mapping.shape import ANY_SHAPE, Shape, resource_shape
from hclk8s.mapping.typed import TypedDataSource, TypedResource

__all__ = ["Catalog", "bundled_catalog", "type_name_of"]


class _Mode(StrEnum):
    """The sections of the provider's bundle."""

    MANAGED = "resources"
    DATA = "data_sources"
    EPHEMERAL = "ephemeral_resources"


class _Authority(IntEnum):
    BUNDLE = 0
    CLUSTER = 1
    CONFIGURATION = 2


class _Entry(NamedTuple):
    kind: Kind
    shape: Shape
    authority: _Authority
    short_names: tuple[str, ...] = ()
    has_schema: bool = True


UNVERSIONED_AUTOSCALER = "kubernetes_horizontal_pod_autoscaler"
_TOKEN_REQUEST = Kind("authentication.k8s.io", "v1", "TokenRequest", "tokenrequests", namespaced=True)
_CLASSES: Mapping[tuple[_Mode, str], type[TypedResource]] = {
    (_Mode.MANAGED, "Secret"): Secret,
    (_Mode.DATA, "Secret"): SecretDataSource,
    (_Mode.MANAGED, "HorizontalPodAutoscaler"): Autoscaler,
    (_Mode.MANAGED, "PodDisruptionBudget"): DisruptionBudget,
}

_ID: Member = {"type": "string", "computed": True}
_API_VERSION: Member = {"type": "string", "optional": True, "computed": True, "added": True}
_TIMEOUTS: Member = {
    "block": {operation: {"type": "string", "optional": True} for operation in ("create", "update", "delete")},
    "nesting": "single",
    "optional": True,
    "added": True,
}
_WAIT_UNTIL_GONE = Waiting(timeouts=Timeouts(delete=600))
_WAITING: Mapping[str, Waiting] = {
    "apiextensions.k8s.io CustomResourceDefinition": _WAIT_UNTIL_GONE._replace(wait=Wait(ready=True), on_update=True),
}


class Catalog:
    """Starts from the bundle. A cluster's schema wins over that, and a definition in the configuration over both."""

    def __init__(self) -> None:
        self._types: dict[tuple[_Mode, str, str | None], TypedResource | None] = {}

    @cached_property
    def _entries(self) -> dict[tuple[str, str], _Entry]:
        return dict(_bundled_entries())

    def kind(self, api_version: str, kind_name: str) -> Kind | None:
        entry = self._entries.get((api_version, kind_name))
        return entry.kind if entry else None

    def kinds(self) -> list[Kind]:
        return [entry.kind for entry in self._entries.values()]

    def short_names(self, kind: Kind) -> tuple[str, ...]:
        entry = self._entries.get((kind.api_version, kind.name))
        return entry.short_names if entry else ()

    def shape(self, api_version: str, kind_name: str) -> Shape:
        entry = self._entries.get((api_version, kind_name))
        return entry.shape if entry else _bundled_shape(api_version, kind_name)

    def has_schema(self, kind: Kind) -> bool:
        entry = self._entries.get((kind.api_version, kind.name))
        return entry is not None and entry.has_schema

    def type_names(self) -> list[str]:
        """The names of all typed resources."""
        provider_names = PROVIDER_TYPES.keys() & provider_bundle()[_Mode.MANAGED].keys()
        return sorted(provider_names | {type_name_of(kind) for kind in self.kinds()})

    def resource_type(self, name: str, api_version: str | None = None) -> TypedResource | None:
        return self._type(_Mode.MANAGED, name, api_version)

    def data_source(self, name: str, api_version: str | None = None) -> TypedResource | None:
        return self._type(_Mode.DATA, name, api_version)

    def ephemeral_resource(self, name: str) -> TypedResource | None:
        return self._type(_Mode.EPHEMERAL, name, None)

    def type_for(self, api_version: str, kind_name: str, provider_only: bool) -> TypedResource | None:
        kind = self.kind(api_version, kind_name)
        found = self.resource_type(type_name_of(kind), api_version) if kind else None
        return found if found and (found.in_provider or not provider_only) else None

    def needs_api_version(self, resource_type: TypedResource) -> bool:
        """Whether a block of this type has to say `api_version`, because another group has the kind too."""
        rivals = [kind for kind in self.kinds() if type_name_of(kind) == resource_type.name]
        return not resource_type.in_provider and len(rivals) > 1

    def add_definition(self, definition: ApiObject, *, in_cluster: bool = False) -> None:
        """Learns the kinds of a CustomResourceDefinition, unless its names are unknown or malformed."""
        spec = definition.get("spec")
        group, scope = dig(spec, "group"), dig(spec, "scope")
        name, plural = dig(spec, "names", "kind"), dig(spec, "names", "plural")
        versions, short_names = dig(spec, "versions"), dig(spec, "names", "shortNames")
        if not isinstance(versions, list) or not all(isinstance(each, str) for each in (group, scope, name, plural)):
            return
        authority = _Authority.CLUSTER if in_cluster else _Authority.CONFIGURATION
        for version in versions:
            if isinstance(dig(version, "name"), str) and version.get("served") is not False:
                kind = Kind(group, version["name"], name, plural, scope == "Namespaced")
                shape = _custom_shape(dig(version, "schema", "openAPIV3Schema"), {})
                shorts = tuple(short_names) if isinstance(short_names, list) and is_known(short_names) else ()
                self._add(_Entry(kind, shape, authority, shorts))

    def add_openapi(self, kinds: Iterable[Kind], document: Mapping[str, Any] | None) -> None:
        """Learns kinds that the cluster serves. One that the document leaves out has no schema to check."""
        definitions = dig(document, "components", "schemas") or {}
        roots = {
            (each["group"], each["version"], each["kind"]): name
            for name, schema in definitions.items()
            for each in schema.get("x-kubernetes-group-version-kind", ())
        }
        for kind in kinds:
            known = self._entries.get((kind.api_version, kind.name))
            root = roots.get((kind.group, kind.version, kind.name))
            if root is not None or known is None:
                shape = _custom_shape(None, {})
                if root is not None:
                    shape = Shape({"$ref": root}, definitions)
                    shape = shape if shape.built_in else _custom_shape(definitions[root], definitions)
                self._add(_Entry(kind, shape, _Authority.CLUSTER, known.short_names if known else (), root is not None))

    def _add(self, entry: _Entry) -> None:
        key = (entry.kind.api_version, entry.kind.name)
        if key not in self._entries or self._entries[key].authority <= entry.authority:
            self._entries[key] = entry
            name = type_name_of(entry.kind)
            # A new kind may also make a name known, or ambiguous.
            self._types = {
                asked: found
                for asked, found in self._types.items()
                if asked[1] != name and not (found and found.kind_name == entry.kind.name)
            }

    def _type(self, mode: _Mode, name: str, api_version: str | None) -> TypedResource | None:
        key = (mode, name, api_version)
        if key not in self._types:
            self._types[key] = self._find(mode, name, api_version)
        return self._types[key]

    def _find(self, mode: _Mode, name: str, api_version: str | None) -> TypedResource | None:
        row = PROVIDER_TYPES.get(name) if _provider_has(mode, name) else None
        if row is not None and (api_version in (None, row.api_version) or not name.endswith("_v1")):
            if mode is _Mode.MANAGED and name == UNVERSIONED_AUTOSCALER:
                v1, v2 = (self._provider_type(mode, name, PROVIDER_TYPES[f"{name}_{each}"]) for each in ("v1", "v2"))
                assert isinstance(v1, Autoscaler) and isinstance(v2, Autoscaler)
                return UnversionedAutoscaler(v1, v2)
            return self._provider_type(mode, name, row)
        if mode is _Mode.EPHEMERAL:
            return None
        entries = [entry for entry in self._entries.values() if type_name_of(entry.kind) == name]
        chosen = [entry for entry in entries if api_version in (None, entry.kind.api_version)]
        if len(chosen) > 1:
            choices = " or ".join(
                f'api_version = "{each}"' for each in sorted(each.kind.api_version for each in chosen)
            )
            raise error(f"Several API groups have the kind {chosen[0].kind.name}", f"Choose one with {choices}.")
        return _generic_type(mode, name, chosen[0]) if chosen else None

    def _provider_type(self, mode: _Mode, name: str, row: ProviderType) -> TypedResource:
        kind = self.kind(row.api_version, row.kind) or _TOKEN_REQUEST
        in_provider = name in provider_bundle()[mode]
        members = dict(members_of(provider_bundle()[mode if in_provider else _Mode.MANAGED][name]))
        if not in_provider:
            members = _as_data_source(members)
        if mode is _Mode.MANAGED:
            members.setdefault("timeouts", _TIMEOUTS)
            for path, change in row.amendments.items():
                members = _amended(members, path.split("."), change)
        if mode is not _Mode.EPHEMERAL:
            members |= {"id": _ID, "api_version": _API_VERSION}
        setting = Setting(kind.name, kind.namespaced, data_source=mode is _Mode.DATA)
        root = Block(members, _bundled_shape(row.api_version, row.kind), self.shape(row.api_version, row.kind), setting)
        make = _CLASSES.get((mode, kind.name), TypedDataSource if mode is _Mode.DATA else TypedResource)
        waiting = Waiting() if mode is _Mode.DATA else row.waiting
        return make(
            name, kind, root, waiting, warning=row.warning, in_provider=in_provider, ephemeral=mode is _Mode.EPHEMERAL
        )


@cache
def bundled_catalog() -> Catalog:
    """One for all callers that have no cluster. None of them may add to it."""
    return Catalog()


def _provider_has(mode: _Mode, name: str) -> bool:
    """Each of the provider's resource types is a data source here too, unless there is nothing stored to read."""
    if name in provider_bundle()[mode]:
        return True
    return mode is _Mode.DATA and name in provider_bundle()[_Mode.MANAGED] and "token_request" not in name


def _generic_type(mode: _Mode, name: str, entry: _Entry) -> TypedResource:
    """A kind that the provider lacks. It has the same `metadata` block as those that it has."""
    kind = entry.kind
    model = "kubernetes_config_map_v1" if kind.namespaced else "kubernetes_namespace_v1"
    members = {
        "metadata": members_of(provider_bundle()[mode][model])["metadata"],
        "id": _ID,
        "api_version": _API_VERSION,
    }
    if mode is _Mode.DATA:
        root = Block(members, entry.shape, entry.shape, Setting("", kind.namespaced, data_source=True))
        return TypedDataSource(name, kind, root, Waiting())
    root = Block({**members, "timeouts": _TIMEOUTS}, entry.shape, entry.shape, Setting("", kind.namespaced))
    return TypedResource(name, kind, root, _WAITING.get(f"{kind.group} {kind.name}", _WAIT_UNTIL_GONE))


def _as_data_source(members: Mapping[str, Member]) -> dict[str, Member]:
    """A resource's members, to be read and not declared. Those that only steer a run go."""
    return {
        name: member if name == "metadata" else {**member, "required": False, "optional": False, "computed": True}
        for name, member in members.items()
        if not name.startswith("wait_") and name not in ("timeouts", "target_state", "auto_approve")
    }


def _amended(members: Mapping[str, Member], path: list[str], change: Member) -> dict[str, Member]:
    member = members.get(path[0], {})
    if path[1:]:
        change = {"block": _amended(members_of(member["block"]), path[1:], change)}
    return {**members, path[0]: {**member, **change}}


def _custom_shape(schema: Any, definitions: Mapping[str, Any]) -> Shape:
    """With no schema, or one that is not known yet, anything goes; `spec` and `status` are the usual places for it."""
    if not isinstance(schema, dict) or not is_known(schema):
        schema = {}
    shape = resource_shape(schema or {"x-kubernetes-preserve-unknown-fields": True}, definitions)
    if not shape.preserves_unknown:
        return shape
    properties = {"spec": {}, "status": {}, **{name: each.schema for name, each in shape.fields.items()}}
    return resource_shape({**shape.schema, "properties": properties}, definitions)


@cache
def _bundled_shape(api_version: str, kind_name: str) -> Shape:
    root = api_bundle()["roots"].get(f"{api_version} {kind_name}")
    return Shape({"$ref": root}, api_bundle()["definitions"]) if root else ANY_SHAPE


@cache
def _bundled_entries() -> Mapping[tuple[str, str], _Entry]:
    entries = {}
    for key, facts in api_bundle()["kinds"].items():
        api_version, name = key.split()
        group, _, version = api_version.rpartition("/")
        kind = Kind(group, version, name, facts["plural"], facts["namespaced"])
        entries[api_version, name] = _Entry(
            kind, _bundled_shape(api_version, name), _Authority.BUNDLE, tuple(facts["short_names"])
        )
    return entries
