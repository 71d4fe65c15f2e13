"""The structure of an API type, read lazily from an OpenAPI schema: the bundle's, a cluster's or a CRD's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

from hclk8s.mapping.bundle import api_bundle

Schema: TypeAlias = Mapping[str, Any]

_BUILT_IN_PREFIXES = ("io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-", "io.k8s.kube-aggregator.")
_OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
_PLAIN_TYPES = ("array", "string", "integer", "number", "boolean")

#: Types that OpenAPI describes too loosely, and that only their names give away.
_TYPES_BY_DEFINITION = {
    "io.k8s.apimachinery.pkg.api.resource.Quantity": "quantity",
    "io.k8s.apimachinery.pkg.apis.meta.v1.FieldsV1": "any",
    "io.k8s.apimachinery.pkg.runtime.RawExtension": "any",
}


class Shape:
    """One node of a schema. What the schema does not say is `ANY_SHAPE`, so a walk never runs out."""

    def __init__(self, schema: Schema, definitions: Mapping[str, Schema], *, built_in: bool = False) -> None:
        definition = _reference(schema)
        if definition:
            schema = {**definitions.get(definition, {}), **schema}
            built_in = definition.startswith(_BUILT_IN_PREFIXES)
        self._definitions = definitions
        #: The OpenAPI keywords, with any reference followed.
        self.schema = schema
        #: Whether this is one of Kubernetes' own types, which the server checks by code and not by schema.
        self.built_in = built_in
        #: The API type, such as "PodSpec". Empty for a part of a custom resource.
        self.name = definition.rpartition(".")[2]
        #: object, map, array, string, integer, number, boolean, int-or-string, quantity, bytes or any.
        self.type = _TYPES_BY_DEFINITION.get(definition) or _type_of(schema)
        #: The fields by which server-side apply tells a list's items apart.
        self.keys: tuple[str, ...] = _names(schema.get("x-kubernetes-list-map-keys"))
        self.is_set: bool = schema.get("x-kubernetes-list-type") == "set"
        #: Whether server-side apply replaces this map or object whole.
        self.atomic: bool = schema.get("x-kubernetes-map-type") == "atomic"
        self.preserves_unknown: bool = self.type == "any" or bool(schema.get("x-kubernetes-preserve-unknown-fields"))
        # The empty defaults of built-in types are only Go's zero values.
        self.default: Any = (schema.get("default") or None) if built_in else schema.get("default")

    @property
    def holds_amount(self) -> bool:
        """Whether `1024Mi` and `1Gi` are one value here. A custom schema marks a quantity by its pattern."""
        return self.type == "quantity" or (self.type == "int-or-string" and "KMGT" in str(self.schema.get("pattern")))

    @property
    def required(self) -> tuple[str, ...]:
        return _names(self.schema.get("required"))

    @property
    def description(self) -> str:
        """Empty for the bundle's shapes."""
        return str(self.schema.get("description") or "")

    @cached_property
    def fields(self) -> Mapping[str, Shape]:
        properties = self.schema.get("properties")
        fields = {name: self._nested(each) for name, each in properties.items()} if isinstance(properties, dict) else {}
        if self.schema.get("x-kubernetes-embedded-resource"):
            # The server gives every resource these three, whatever its schema says of them.
            text = self._nested({"type": "string"})
            fields = {"apiVersion": text, "kind": text, **fields}
            fields["metadata"] = Shape({"$ref": _OBJECT_META}, api_bundle()["definitions"])
        return fields

    @cached_property
    def items(self) -> Shape:
        """The elements of an array, or the values of a map."""
        return self._nested(self.schema.get("items") or self.schema.get("additionalProperties"))

    def child(self, step: str | int) -> Shape:
        if self.type == "object":
            return self.fields.get(step, ANY_SHAPE) if isinstance(step, str) else ANY_SHAPE
        return self.items

    def _nested(self, schema: object) -> Shape:
        return Shape(schema, self._definitions, built_in=self.built_in) if isinstance(schema, dict) else ANY_SHAPE

    def __repr__(self) -> str:
        return f"Shape({self.name or self.type})"


def resource_shape(schema: Schema, definitions: Mapping[str, Schema]) -> Shape:
    """The shape of a whole object, which has `apiVersion`, `kind` and `metadata` even if its schema is silent."""
    return Shape({**schema, "type": "object", "x-kubernetes-embedded-resource": True}, definitions)


def _names(names: object) -> tuple[str, ...]:
    """A definition in a configuration may be malformed. The server will say so; until then it says nothing here."""
    return tuple(map(str, names)) if isinstance(names, list) else ()


def _reference(schema: Schema) -> str:
    """The definition that a schema stands for. OpenAPI wraps a reference in `allOf` to give it siblings."""
    wrapped = schema.get("allOf")
    target = wrapped[0] if wrapped and isinstance(wrapped, list) and isinstance(wrapped[0], dict) else schema
    return str(target.get("$ref", "")).rpartition("/")[2]


def _type_of(schema: Schema) -> str:
    declared = schema.get("type")
    if schema.get("x-kubernetes-int-or-string") or schema.get("format") == "int-or-string":
        return "int-or-string"
    if declared == "string" and schema.get("format") == "byte":
        return "bytes"
    if declared in _PLAIN_TYPES:
        return str(declared)
    if schema.get("properties") or schema.get("x-kubernetes-embedded-resource"):
        return "object"
    if schema.get("additionalProperties"):
        return "map"
    return "object" if declared == "object" and not schema.get("x-kubernetes-preserve-unknown-fields") else "any"


ANY_SHAPE = Shape({}, {})
