"""A manifest, as an HCL value or as YAML's data, made into the object that is sent."""

from __future__ import annotations

import base64
import re
from fractions import Fraction
from typing import Any, NamedTuple

from msgspec import Struct, field

from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.made_up import current_improviser, has_made_up_word, is_made_up, is_open, open_value
from hclk8s.hcl.numbers import format_number, normalise, parse_number
from hclk8s.hcl.trees import leaves, with_value, without_paths
from hclk8s.hcl.values import EPHEMERAL, UNKNOWN, Marked, Unknown, Value
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.server_defaults import without_server_fields
from hclk8s.mapping.shape import ANY_SHAPE, Shape

IDENTITY_PATHS = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))

_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_TEXT_TYPES = frozenset({"string", "bytes", "quantity"})


class Encoded(NamedTuple):
    object: ApiObject
    sensitive: tuple[ApiPath, ...]


def is_secret(api_object: ApiObject) -> bool:
    return api_object.get("kind") == "Secret" and api_object.get("apiVersion") == "v1"


def encode_manifest(manifest: Value, catalog: Catalog, argument: str, *, coerce: bool) -> Encoded:
    """With `coerce`, scalars take the schema's types, as in the provider; without, they stay as kubectl sends them.

    `argument` is where errors point. The namespace is as written if the catalog lacks the kind.
    """
    top = _unmarked(manifest)
    if isinstance(top, Unknown):
        return Encoded({"apiVersion": UNKNOWN, "kind": UNKNOWN, "metadata": {"name": UNKNOWN}}, ())
    if not isinstance(top, dict):
        advice = " For YAML text, use yamldecode() or kubectl_manifest." if isinstance(top, str) else ""
        raise ArgumentError(((argument,), "Invalid manifest", f"A manifest must be one object.{advice}"))
    api_version, kind_name = (_type_field(top, name, argument) for name in ("apiVersion", "kind"))
    known = isinstance(api_version, str) and isinstance(kind_name, str)
    kind = catalog.kind(api_version, kind_name) if known else None
    encoder = _Encoder(argument, coerce)
    api_object = encoder.value(manifest, catalog.shape(api_version, kind_name) if kind else ANY_SHAPE, (), False)
    api_object = without_server_fields(api_object)
    api_object = without_paths(api_object, [("metadata", "annotations", LAST_APPLIED)], prune=True)
    api_object["metadata"] = _metadata(api_object, kind.namespaced if kind else None, argument)
    sensitive = [path for path in encoder.sensitive if path not in IDENTITY_PATHS]
    if is_secret(api_object):
        api_object = _with_string_data_folded(api_object, argument)
        sensitive += (path for path, _ in leaves(api_object.get("data"), ("data",)))
    return Encoded(api_object, tuple(path for path in dict.fromkeys(sensitive) if dig(api_object, *path) is not None))


def as_written(manifest: ApiObject, shape: Shape) -> ApiObject:
    """What kubectl would make of YAML's data, with nothing added to it."""
    api_object: ApiObject = _Encoder("", coerce=False, fill_keys=False).value(manifest, shape, (), False)
    return _with_string_data_folded(api_object, "") if is_secret(api_object) else api_object


def _secret_text(text: str | Unknown) -> str | Unknown:
    """A value of `stringData` as `data` holds it."""
    return base64.b64encode(text.encode()).decode() if isinstance(text, str) else text


def _unmarked(value: Value) -> Value:
    return value.value if type(value) is Marked else value


def _type_field(manifest: dict[str, Value], name: str, argument: str) -> Any:
    value = _unmarked(manifest.get(name))
    if not value or not isinstance(value, str | Unknown):
        raise ArgumentError(((argument, name), "Invalid manifest", f'A manifest needs "{name}", as a string.'))
    return value


def _metadata(api_object: ApiObject, namespaced: bool | None, argument: str) -> ApiObject:
    metadata = api_object.get("metadata")
    if isinstance(metadata, Unknown):
        metadata = {"name": UNKNOWN, "namespace": UNKNOWN}
    if not isinstance(metadata, dict) or not (metadata.get("name") or metadata.get("generateName")):
        is_list = "items" in api_object and str(api_object["kind"]).endswith("List")
        detail = "A list needs a resource for each of its items." if is_list else 'A manifest needs "metadata.name".'
        raise ArgumentError(((argument, "metadata"), "Invalid manifest", detail))
    for name in ("name", "generateName", "namespace"):
        if not isinstance(metadata.get(name, ""), str | Unknown):
            raise ArgumentError(((argument, "metadata", name), "Invalid manifest", f'"metadata.{name}" is no string.'))
    kept = {name: value for name, value in metadata.items() if value != "" and name != "namespace"}
    namespace = metadata.get("namespace")
    if namespaced or (namespaced is None and namespace):
        kept["namespace"] = namespace or "default"
    return kept


def _with_string_data_folded(secret: ApiObject, argument: str) -> ApiObject:
    """The server stores `stringData` as `data`, where dropping a key from the former would not remove it."""
    folded = {name: value for name, value in secret.items() if name != "stringData"}
    texts, data = secret.get("stringData", {}), secret.get("data", {})
    if isinstance(texts, Unknown) or isinstance(data, Unknown):
        return folded | {"data": UNKNOWN}
    for name, entries in (("stringData", texts), ("data", data)):
        if not isinstance(entries, dict):
            raise ArgumentError(((argument, name), "Invalid manifest", f'"{name}" must be a map of strings.'))
        for key, text in entries.items():
            if not isinstance(text, str | Unknown):
                detail = f'The value of "{key}" in "{name}" must be a string; put it in quotes.'
                raise ArgumentError(((argument, name, key), "Invalid manifest", detail))
    return folded | {"data": data | {key: _secret_text(text) for key, text in texts.items()}} if texts else folded


class _Encoder(Struct):
    argument: str
    coerce: bool
    fill_keys: bool = True
    sensitive: list[ApiPath] = field(default_factory=list)

    def value(self, value: Value, shape: Shape, path: ApiPath, hidden: bool) -> Any:
        if type(value) is Marked:
            if EPHEMERAL in value.marks:
                detail = "An ephemeral value can only go to a write-only argument, and a manifest has none."
                raise ArgumentError(((self.argument, *path), "Invalid use of an ephemeral value", detail))
            value, hidden = value.value, True
        if is_made_up(value):
            value = _as_shape(value, shape)
        if isinstance(value, dict):
            return self._object(value, shape, path, hidden)
        if isinstance(value, list):
            return self._list(value, shape, path, hidden)
        if hidden:
            self.sensitive.append(path)
        return _scalar(value, shape.type, self.coerce)

    def _object(self, entries: dict[str, Value], shape: Shape, path: ApiPath, hidden: bool) -> ApiObject:
        encoded: ApiObject = {}
        # Most of a large manifest is plain text that stays as it is, and sparing it the calls saves a third.
        takes_text = not (hidden or self.coerce or current_improviser())
        for name, entry in entries.items():
            child = shape.child(name)
            if type(entry) is str and takes_text and child.type != "bytes":
                encoded[name] = entry
            elif _unmarked(entry) is not None:
                encoded[name] = self.value(entry, child, (*path, name), hidden)
            elif not self.coerce and shape.type == "map" and child.type in ("string", "bytes"):
                encoded[name] = ""
            elif child.type == "any" and (shape.type != "object" or shape.preserves_unknown) and len(path) > 1:
                # Where there is no schema a null has meaning, as in a Helm release's values.
                encoded[name] = None
        return encoded

    def _list(self, items: list[Value], shape: Shape, path: ApiPath, hidden: bool) -> list[Any]:
        item_shape = shape.child(0)
        if self.coerce or item_shape.type != "any":
            items = [item for item in items if _unmarked(item) is not None]
        encoded = [self.value(item, item_shape, (*path, index), hidden) for index, item in enumerate(items)]
        if self.fill_keys:
            for key in shape.keys:
                # Server-side apply tells items apart by their keys, so a port must say its protocol.
                if default := item_shape.child(key).default:
                    encoded = [
                        with_value(item, (key,), default) if isinstance(item, dict) and key not in item else item
                        for item in encoded
                    ]
        return encoded


def _as_shape(made_up: str, shape: Shape) -> Value:
    """A made-up text in the form that the schema wants."""
    if shape.type in ("map", "object", "array") and is_open(made_up):
        return [open_value(made_up)] if shape.type == "array" else {}
    if not has_made_up_word(made_up):
        return made_up
    forms = {"integer": 1, "number": 1, "boolean": False, "quantity": "1", "bytes": _secret_text(made_up)}
    return forms.get(shape.type, made_up)


def _scalar(value: Value, wanted: str, coerce: bool) -> Any:
    """What does not fit the schema stays as it is, for validation to report."""
    kind = type(value)
    if kind is str:
        if wanted == "bytes":
            return value.replace("\n", "").replace("\r", "")
        return _from_text(value, wanted) if coerce and wanted != "string" else value
    if kind is bool:
        return str(value).lower() if coerce and wanted == "string" else value
    if kind not in (int, float, Fraction):
        return value
    if wanted == "quantity" or (coerce and (wanted in _TEXT_TYPES or (wanted == "int-or-string" and kind is not int))):
        return format_number(normalise(value))
    return float(value) if kind is Fraction else value


def _from_text(text: str, wanted: str) -> Any:
    if wanted in ("integer", "int-or-string"):
        return int(text) if _INTEGER.fullmatch(text) else text
    if wanted == "boolean":
        return {"true": True, "false": False}.get(text, text)
    if wanted == "number":
        try:
            return _scalar(parse_number(text), wanted, coerce=False)
        except (ValueError, OverflowError):
            return text
    return text
