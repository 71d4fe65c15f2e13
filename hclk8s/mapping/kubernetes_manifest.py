"""`kubernetes_manifest`: any object, written as an HCL value."""

from __future__ import annotations

from collections.abc import Callable, Set
from typing import Any

from hclk8s.config.decode import Arguments
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.hcl.trees import with_value, without_paths
from hclk8s.hcl.types import ANY, STRING, MapType, ObjectType
from hclk8s.hcl.values import CONCEALED, UNKNOWN, Value, concealed, marks_within, sensitive
from hclk8s.mapping.desired import Desired, Wait
from hclk8s.mapping.field_paths import parse_object_id
from hclk8s.mapping.manifest_object import encode_manifest
from hclk8s.mapping.manifest_readback import read_back
from hclk8s.mapping.manifest_type import (
    ManifestType,
    known_flag,
    known_text,
    read_conditions,
    read_field_path,
    read_pattern,
    read_timeouts,
    stored_path,
)
from hclk8s.mapping.objects import PROVIDERS_MANAGER, ApiObject, ApiPath, Identity, dig
from hclk8s.mapping.untyped_arguments import (
    FLAG,
    TEXT,
    TEXT_MAP,
    TEXTS,
    TIMEOUTS,
    at_most_one,
    dense,
    known_entries,
    settings,
)

#: The provider's default for `computed_fields`, which people repeat when they add to it. All that they want of it
#: is that others may add keys, which holds here anyway; a declared key still shows drift.
_SHARED_MAPS: tuple[ApiPath, ...] = (("metadata", "labels"), ("metadata", "annotations"))
_MOVED_BY_A_WRITE: tuple[ApiPath, ...] = (("metadata", "resourceVersion"), ("metadata", "generation"), ("status",))


class KubernetesManifest(ManifestType):
    name = "kubernetes_manifest"
    argument = "manifest"
    schema = BlockSchema(
        {
            "manifest": AttributeSchema(ANY, required=True, optional=False),
            "object": AttributeSchema(ANY, optional=False, computed=True),
            "computed_fields": TEXTS,
            "wait_for": AttributeSchema(ObjectType({"fields": MapType(STRING)})),
        },
        {
            "field_manager": at_most_one({"name": TEXT, "force_conflicts": FLAG}),
            "timeouts": NestedSchema(TIMEOUTS, max_items=1),
            "wait": at_most_one(
                {"fields": TEXT_MAP, "rollout": FLAG},
                condition=NestedSchema(BlockSchema({"type": TEXT, "status": TEXT})),
            ),
        },
    )

    def encode(self, arguments: Arguments) -> Desired:
        api_object, sensitive = encode_manifest(arguments.get("manifest"), self.catalog, self.argument, coerce=True)
        given = settings(arguments, "manifest", "object")
        wait = _wait(given)
        return Desired(
            api_object,
            sensitive,
            computed=_computed(given, api_object),
            wait_on_create=wait,
            wait_on_update=wait,
            timeouts=read_timeouts(given, wait_for_deletion=True),
            manager=known_text(dig(given, "field_manager", 0, "name")) or PROVIDERS_MANAGER,
            force_conflicts=known_flag(dig(given, "field_manager", 0, "force_conflicts")),
        )

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        values = dense(arguments, self.schema)
        if only is None or "object" in only:
            desired = self.encode(arguments) if "manifest" in arguments else None
            hide = concealed if marks_within(arguments) == {CONCEALED} else sensitive
            values["object"] = self._object(desired, live, changing, hide)
        return values

    def parse_id(self, import_id: str) -> tuple[str, Identity]:
        return parse_object_id(import_id, self.catalog)

    def _object(
        self, desired: Desired | None, live: ApiObject | None, changing: bool, hide: Callable[[Value], Value]
    ) -> Value:
        declared = desired.object if desired else {}
        api_version, kind_name = (declared.get(name) or dig(live, name) for name in ("apiVersion", "kind"))
        if not isinstance(api_version, str) or not isinstance(kind_name, str):
            return UNKNOWN
        # The cluster has the last word on these, so they are read from it.
        open_ended = (*_SHARED_MAPS, *(desired.computed if desired else ()))
        declared = _blanked(declared, open_ended, None)
        if live is not None:
            live = without_paths(live, [("metadata", "managedFields")])
            if changing:
                declared = _blanked(declared, (*open_ended, *_MOVED_BY_A_WRITE), UNKNOWN)
        value = read_back(
            declared, live, self.catalog.shape(api_version, kind_name), desired.sensitive if desired else (), hide
        )
        return value if live is not None else {"status": UNKNOWN, **value}


def _blanked(declared: ApiObject, paths: tuple[ApiPath, ...], blank: Any) -> ApiObject:
    for path in paths:
        parent = dig(declared, *path[:-1])
        if isinstance(parent, dict if isinstance(path[-1], str) else list) and (
            isinstance(path[-1], str) or path[-1] < len(parent)
        ):
            declared = with_value(declared, path, blank)
    return declared


def _computed(given: dict[str, Any], api_object: ApiObject) -> tuple[ApiPath, ...]:
    texts = known_entries(given.get("computed_fields"))
    paths = (read_field_path(text, ("computed_fields", index)) for index, text in texts)
    # `stringData` is listed only because the provider cannot read it back.
    return tuple(stored_path(path, api_object) for path in paths if path not in (*_SHARED_MAPS, ("stringData",)))


def _wait(given: dict[str, Any]) -> Wait | None:
    fields = []
    places: tuple[ApiPath, ...] = (("wait", 0, "fields"), ("wait_for", "fields"))
    for place in places:
        for text, pattern in known_entries(dig(given, *place)):
            path = read_field_path(text, (*place, text))
            fields.append((path, pattern if pattern == "*" else read_pattern(pattern, (*place, text))))
    ready = dig(given, "wait", 0, "rollout") is True
    conditions = read_conditions(dig(given, "wait", 0, "condition"), ("wait", 0, "condition"))
    return Wait(ready=ready, conditions=conditions, fields=tuple(fields)) if ready or conditions or fields else None
