"""`kubectl_manifest`, of the gavinbunney and alekc providers: any object, written as YAML."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Set
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.config.schema import BlockSchema, NestedSchema
from hclk8s.hcl.trees import leaves, with_value, without_paths
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import Unknown, Value, is_known, mark, sensitive, unmark
from hclk8s.mapping.desired import Desired, Wait
from hclk8s.mapping.field_paths import dotted_paths, invalid_id, locate_object, self_link
from hclk8s.mapping.manifest_object import IDENTITY_PATHS, Encoded, encode_manifest
from hclk8s.mapping.manifest_type import (
    ManifestType,
    known_flag,
    known_text,
    read_conditions,
    read_field_path,
    read_pattern,
    read_timeouts,
)
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, dig, group_of
from hclk8s.mapping.untyped_arguments import (
    FLAG,
    REQUIRED_TEXT,
    TEXT,
    TEXTS,
    TIMEOUTS,
    at_most_one,
    dense,
    known_entries,
    result,
    settings,
)
from hclk8s.mapping.validation import check_object
from hclk8s.mapping.yaml_documents import YamlError, read_documents, unpack, write_document

_ROLLED_OUT = {
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apiregistration.k8s.io", "APIService"),
}
_IDENTITY_ATTRIBUTES = ("api_version", "kind", "name", "namespace")
_FINGERPRINTS = ("yaml_incluster", "live_manifest_incluster")
_UNKNOWN_TEXT = Unknown(STRING)
_SERVER_SIDE_MANAGER = "kubectl"


class KubectlManifest(ManifestType):
    name = "kubectl_manifest"
    argument = "yaml_body"
    schema = BlockSchema(
        {
            "yaml_body": REQUIRED_TEXT,
            **dict.fromkeys(("override_namespace", "field_manager", "delete_cascade"), TEXT),
            **dict.fromkeys(("ignore_fields", "sensitive_fields"), TEXTS),
            **dict.fromkeys(("apply_only", "force_conflicts", "force_new", "wait", "wait_for_rollout"), FLAG),
            # Every write is a server-side apply, and a new API version never replaces, whatever these say.
            **dict.fromkeys(("server_side_apply", "upgrade_api_version", "validate_schema"), FLAG),
            # These shape the provider's own account of drift. A plan shows it field by field instead.
            **dict.fromkeys(("show_drift_values", "drift_engine"), TEXT),
            "mask_paths": TEXTS,
            **dict.fromkeys((*_IDENTITY_ATTRIBUTES, "drift", "id", "uid", "live_uid", "yaml_body_parsed"), result()),
            **dict.fromkeys(_FINGERPRINTS, result(sensitive=True)),
        },
        {
            "timeouts": NestedSchema(TIMEOUTS, max_items=1, single=True),
            "wait_for": at_most_one(
                {},
                field=NestedSchema(BlockSchema({"key": REQUIRED_TEXT, "value": REQUIRED_TEXT, "value_type": TEXT})),
                condition=NestedSchema(BlockSchema({"type": REQUIRED_TEXT, "status": REQUIRED_TEXT})),
            ),
        },
    )

    def encode(self, arguments: Arguments) -> Desired:
        given = settings(arguments, "yaml_body")
        api_object, hidden = self.encoded(arguments)
        is_server_side = bool(given.get("server_side_apply"))
        # As in the provider, only a server-side apply refuses an unknown field, whatever validate_schema says.
        unknown_fields = () if is_server_side else self._unknown_fields(api_object)
        if unknown_fields:
            api_object = without_paths(api_object, unknown_fields)
            hidden = tuple(path for path in hidden if dig(api_object, *path) is not None)
        text = unmark(arguments["yaml_body"])[0]
        wait = _wait(given, api_object)
        propagation = known_text(given.get("delete_cascade"))
        if propagation not in (None, "Background", "Foreground"):
            raise ArgumentError((("delete_cascade",), "Invalid value", 'It must be "Background" or "Foreground".'))
        return Desired(
            api_object,
            hidden,
            computed=tuple(_named_fields(given.get("ignore_fields"), api_object)),
            wait_on_create=wait,
            wait_on_update=wait,
            timeouts=read_timeouts(given, wait_for_deletion=given.get("wait") is True),
            manager=known_text(given.get("field_manager")) or (_SERVER_SIDE_MANAGER if is_server_side else None),
            # Client-side apply knows no conflicts, so there the argument refuses none.
            force_conflicts=known_flag(given.get("force_conflicts")) if is_server_side else None,
            written=written_object(given | {"yaml_body": text})
            if isinstance(text, str) and not is_server_side
            else None,
            keep_on_destroy=given.get("apply_only") is True,
            replace_on_change=given.get("force_new") is True and given.get("apply_only") is not True,
            propagation=propagation or ("Foreground" if given.get("wait") is True else None),
            unknown_fields=unknown_fields,
            extra_documents=_read_body(text).extra_documents if isinstance(text, str) else 0,
        )

    def _unknown_fields(self, api_object: ApiObject) -> tuple[ApiPath, ...]:
        names = api_object["apiVersion"], api_object["kind"]
        if not (is_known(list(names)) and self.catalog.kind(*names)):
            return ()
        return tuple(each.path for each in check_object(api_object, self.catalog.shape(*names)) if each.unknown_field)

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        values = dense(arguments, self.schema)
        values |= {
            name: False for name, each in self.schema.attributes.items() if each is FLAG and values[name] is None
        }
        values |= {name: arguments.get(name, True) for name in ("validate_schema", "wait_for_rollout")}
        if "yaml_body" in arguments:
            values["yaml_body"] = sensitive(arguments["yaml_body"])
            api_object, hidden = self.encoded(arguments)
        else:
            api_object, hidden = encode_manifest(live or _UNKNOWN_TEXT, self.catalog, self.argument, coerce=False)
        api_version, kind_name, name, namespace = (dig(api_object, *path) for path in IDENTITY_PATHS)
        name = name or dig(live, "metadata", "name") or _UNKNOWN_TEXT
        identity = [api_version, kind_name, name, namespace or ("" if is_known(kind_name) else _UNKNOWN_TEXT)]
        values |= dict(zip(_IDENTITY_ATTRIBUTES, identity, strict=True))
        values["id"] = self_link(api_version, kind_name, namespace, str(name)) if is_known(identity) else _UNKNOWN_TEXT
        values["drift"] = ""
        values["uid"] = values["live_uid"] = dig(live, "metadata", "uid") or _UNKNOWN_TEXT
        if only is None or not only.isdisjoint(("yaml_body_parsed", *_FINGERPRINTS)):
            values |= _renderings(api_object, hidden)
        return values

    def parse_id(self, import_id: str) -> tuple[str, Identity]:
        parts = import_id.split("//")
        if len(parts) not in (3, 4) or not all(parts):
            raise invalid_id("apps/v1//Deployment//NAME//NAMESPACE")
        api_version, kind_name, name, *namespace = parts
        return locate_object(self.catalog, api_version, kind_name, "".join(namespace), name)

    def encoded(self, arguments: Arguments) -> Encoded:
        given, (text, marks) = settings(arguments, "yaml_body"), unmark(arguments["yaml_body"])
        manifest = text if isinstance(text, Unknown) else written_object(given | {"yaml_body": text})
        api_object, hidden = encode_manifest(mark(manifest, marks), self.catalog, self.argument, coerce=False)
        named = _named_fields(given.get("sensitive_fields"), api_object)
        patterns = [text for _, text in known_entries(given.get("mask_paths"))]
        masked = (path for path, _ in (leaves(api_object) if patterns else ()))
        named += (path for path in masked if any(fnmatchcase(".".join(map(str, path)), each) for each in patterns))
        within = (path for base in named for path, _ in leaves(dig(api_object, *base), base))
        return Encoded(
            api_object, tuple(path for path in dict.fromkeys((*hidden, *within)) if path not in IDENTITY_PATHS)
        )


def written_object(given: Mapping[str, Any]) -> ApiObject:
    """The object in `yaml_body`, with no change but `override_namespace`."""
    manifest: ApiObject = _read_body(given["yaml_body"]).object
    if given.get("override_namespace") and isinstance(manifest.get("metadata"), dict):
        manifest = with_value(manifest, ("metadata", "namespace"), given["override_namespace"])
    return manifest


class _Body(NamedTuple):
    object: ApiObject
    extra_documents: int


@lru_cache(maxsize=64)
def _read_body(text: str) -> _Body:
    """Only the first document counts, as in the provider."""
    try:
        documents = read_documents(text)
        objects = unpack(documents[0]) if documents else []
    except YamlError as failure:
        raise ArgumentError((("yaml_body",), "Invalid YAML", f"In yaml_body, {failure.message}.")) from None
    if len(objects) != 1:
        advice = " Split it with the kubectl_file_documents data source and for_each." if objects else ""
        detail = f"yaml_body must hold one object, and holds {len(objects)}.{advice}"
        raise ArgumentError((("yaml_body",), "Invalid manifest", detail))
    return _Body(objects[0], len(documents) - 1)


def _named_fields(texts: Any, api_object: ApiObject) -> list[ApiPath]:
    return [path for _, text in known_entries(texts) for path in dotted_paths(text, api_object)]


def _wait(given: dict[str, Any], api_object: ApiObject) -> Wait | None:
    fields = []
    for index, block in known_entries(dig(given, "wait_for", 0, "field")):
        if not is_known(block):
            continue
        place = ("wait_for", 0, "field", index)
        value_type = block.get("value_type", "eq")
        if value_type not in ("eq", "regex"):
            raise ArgumentError(((*place, "value_type"), "Invalid value", 'It must be "eq" or "regex".'))
        pattern = block["value"] if value_type == "regex" else f"^{re.escape(block['value'])}$"
        fields.append((read_field_path(block["key"], (*place, "key")), read_pattern(pattern, (*place, "value"))))
    kind = (group_of(str(api_object["apiVersion"])), api_object["kind"])
    ready = given.get("wait_for_rollout") is not False and kind in _ROLLED_OUT
    if ready and kind[1] == "APIService":  # The provider passes it once it has a condition, even a false one.
        ready, fields = False, [*fields, (("status", "conditions", 0, "type"), "*")]
    conditions = read_conditions(dig(given, "wait_for", 0, "condition"), ("wait_for", 0, "condition"))
    return Wait(ready=ready, conditions=conditions, fields=tuple(fields)) if ready or conditions or fields else None


def _renderings(api_object: ApiObject, hidden: tuple[ApiPath, ...]) -> dict[str, Value]:
    if not is_known(api_object):
        return dict.fromkeys(("yaml_body_parsed", *_FINGERPRINTS), _UNKNOWN_TEXT)
    fingerprint = sensitive(hashlib.sha256(write_document(api_object).encode()).hexdigest())
    for path in hidden:
        api_object = with_value(api_object, path, "(sensitive value)")
    return {"yaml_body_parsed": write_document(api_object), **dict.fromkeys(_FINGERPRINTS, fingerprint)}
