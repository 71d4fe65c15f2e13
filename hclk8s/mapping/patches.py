"""The resources that own a few entries of an object that someone else made."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any, ClassVar

from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.config.schema import BlockSchema, NestedSchema
from hclk8s.hcl.trees import leaves, with_value
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import UNKNOWN, Unknown, Value, ValuePath, is_known, mark, sensitive, unmark
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.field_paths import invalid_id, locate_object, parse_object_id
from hclk8s.mapping.manifest_object import encode_manifest
from hclk8s.mapping.manifest_readback import as_value
from hclk8s.mapping.manifest_type import known_flag, known_text
from hclk8s.mapping.objects import PROVIDERS_MANAGER, ApiObject, ApiPath, Identity, dig
from hclk8s.mapping.untyped_arguments import (
    FLAG,
    OBJECT_NAME,
    REQUIRED_TEXT,
    REQUIRED_TEXT_MAP,
    TEXT,
    TEXT_MAP,
    at_most_one,
    check_argument_name,
    dense,
    known_entries,
    result,
    settings,
)

_COMMON = {"field_manager": TEXT, "force": FLAG, "id": result()}
_ANY_KIND = {**_COMMON, "api_version": REQUIRED_TEXT, "kind": REQUIRED_TEXT}
_TEMPLATES: Mapping[Any, ApiPath] = {
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
    "PodTemplate": ("template",),
    "Pod": (),
}
_CONTAINER_LISTS = {"container": "containers", "init_container": "initContainers"}


def _template(api_object: ApiObject) -> ApiPath:
    return _TEMPLATES.get(unmark(api_object.get("kind"))[0], ("spec", "template"))


class Patch:
    """Subclasses say where in the object each argument goes."""

    name: ClassVar[str]
    schema: ClassVar[BlockSchema]
    #: The core kind that it patches, unless the block says which.
    kind: ClassVar[str] = ""
    warning = ""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def places(self, api_object: ApiObject) -> Iterator[tuple[str, ApiPath]]:
        raise NotImplementedError

    def filled(self, manifest: ApiObject, arguments: Arguments) -> ApiObject:
        """The manifest, which so far only names the object, with the arguments in their places."""
        for argument, place in self.places(manifest):
            if argument in arguments:
                manifest = with_value(manifest, place, arguments[argument])
        return manifest

    def implied(self, api_object: ApiObject, arguments: Arguments) -> Iterator[tuple[ApiPath, Any]]:
        """What the provider sends though no argument declares it."""
        return iter(())

    def shown(self, part: Value) -> Value:
        """A part of the object in the configuration's names."""
        return as_value(part)

    def encode(self, arguments: Arguments) -> Desired:
        manifest = self.filled(self._target(arguments), arguments)
        try:
            api_object, hidden = encode_manifest(manifest, self.catalog, "", coerce=True)
        except ArgumentError as failure:
            problems = ((self.argument_path(at[1:], manifest), what, why) for at, what, why in failure.problems)
            raise ArgumentError(*problems) from None
        implied = dict(self.implied(api_object, arguments))
        for path, value in implied.items():
            api_object = with_value(api_object, path, value)
        return Desired(
            api_object,
            hidden,
            implied=tuple(implied),
            manager=known_text(unmark(arguments.get("field_manager"))[0]),
            force_conflicts=known_flag(unmark(arguments.get("force"))[0]),
        )

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        values = dense(arguments, self.schema)
        values["field_manager"] = arguments.get("field_manager", PROVIDERS_MANAGER)
        if not arguments and live:
            return values | self.display(live)
        given = settings(arguments)
        target = self._target(given)
        values["id"] = self.identifier(target, given) if is_known(target) else Unknown(STRING)
        return values

    def identifier(self, target: ApiObject, given: dict[str, Any]) -> Value:
        metadata = target["metadata"]
        if self.kind:
            return f"{metadata.get('namespace', 'default')}/{metadata['name']}"
        text = f"apiVersion={target['apiVersion']},kind={target['kind']},name={metadata['name']}"
        return f"{text},namespace={metadata['namespace']}" if metadata.get("namespace") else text

    def parse_id(self, import_id: str) -> tuple[str, Identity]:
        if not self.kind:
            return parse_object_id(import_id, self.catalog)
        namespace, _, name = import_id.partition(",")[0].rpartition("/")
        if not name:
            raise invalid_id("NAMESPACE/NAME")
        return locate_object(self.catalog, "v1", self.kind, namespace, name)

    def display(self, api_object: ApiObject) -> dict[str, Value]:
        metadata = api_object.get("metadata", {})
        shown: dict[str, Value] = {
            "metadata": [{key: metadata[key] for key in ("name", "namespace") if key in metadata}]
        }
        if not self.kind:
            shown |= {"api_version": api_object.get("apiVersion"), "kind": api_object.get("kind")}
        for argument, place in self.places(api_object):
            if (part := dig(api_object, *place)) is not None:
                shown[argument] = self.shown(part)
        return shown

    def api_paths(self, path: ValuePath, api_object: ApiObject) -> list[ApiPath]:
        check_argument_name(path, self.schema)
        wanted = [(*place, *path[1:]) for argument, place in self.places(api_object) if argument == path[0]]
        return [each for each in wanted if dig(api_object, *each) is not None]

    def argument_path(self, path: ApiPath, api_object: ApiObject) -> ValuePath:
        for argument, place in self.places(api_object):
            if path[: len(place)] == place:
                return (argument, *path[len(place) :])
        return ("metadata", 0, *path[1:2]) if path[:1] == ("metadata",) else ()

    def inheritable(self, desired: Desired, live: ApiObject) -> list[ApiPath]:
        return []

    def provider_faults(self, desired: Desired, live: ApiObject) -> list[tuple[ApiPath, str]]:
        return []

    def align_sets(self, api_object: ApiObject, live: ApiObject) -> ApiObject:
        return api_object

    def _target(self, arguments: Arguments) -> ApiObject:
        metadata = dig(arguments, "metadata", 0) or {"name": UNKNOWN, "namespace": UNKNOWN}
        kind = self.kind or arguments.get("kind")
        return {"apiVersion": arguments.get("api_version", "v1"), "kind": kind, "metadata": metadata}


class Labels(Patch):
    name = "kubernetes_labels"
    schema = BlockSchema({**_ANY_KIND, "labels": REQUIRED_TEXT_MAP}, {"metadata": OBJECT_NAME})

    def places(self, api_object: ApiObject) -> Iterator[tuple[str, ApiPath]]:
        yield "labels", ("metadata", "labels")


class Annotations(Patch):
    name = "kubernetes_annotations"
    schema = BlockSchema(
        {**_ANY_KIND, "annotations": TEXT_MAP, "template_annotations": TEXT_MAP}, {"metadata": OBJECT_NAME}
    )

    def places(self, api_object: ApiObject) -> Iterator[tuple[str, ApiPath]]:
        yield "annotations", ("metadata", "annotations")
        yield "template_annotations", (*(_template(api_object) or ("spec", "template")), "metadata", "annotations")

    def filled(self, manifest: ApiObject, arguments: Arguments) -> ApiObject:
        if "annotations" not in arguments and "template_annotations" not in arguments:
            raise ArgumentError(((), "Missing required argument", 'Set "annotations" or "template_annotations".'))
        return super().filled(manifest, arguments)


class ConfigMapData(Patch):
    name = "kubernetes_config_map_v1_data"
    kind = "ConfigMap"
    schema = BlockSchema({**_COMMON, "data": REQUIRED_TEXT_MAP}, {"metadata": OBJECT_NAME})

    def places(self, api_object: ApiObject) -> Iterator[tuple[str, ApiPath]]:
        yield "data", ("data",)


class SecretData(ConfigMapData):
    name = "kubernetes_secret_v1_data"
    kind = "Secret"

    def filled(self, manifest: ApiObject, arguments: Arguments) -> ApiObject:
        return {**manifest, "stringData": arguments["data"]}

    def shown(self, part: Value) -> Value:
        return {key: sensitive(each) for key, each in part.items()} if isinstance(part, dict) else sensitive(part)

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        values = super().attributes(arguments, live)
        return values | {"data": sensitive(values["data"])}


class NodeTaint(Patch):
    """A node's taints are one atomic list, so the engine sends those of others along with these."""

    name = "kubernetes_node_taint"
    kind = "Node"
    schema = BlockSchema(
        _COMMON,
        {
            "metadata": NestedSchema(BlockSchema({"name": REQUIRED_TEXT}), min_items=1, max_items=1),
            "taint": NestedSchema(BlockSchema(dict.fromkeys(("key", "value", "effect"), REQUIRED_TEXT)), min_items=1),
        },
    )

    def places(self, api_object: ApiObject) -> Iterator[tuple[str, ApiPath]]:
        yield "taint", ("spec", "taints")

    def filled(self, manifest: ApiObject, arguments: Arguments) -> ApiObject:
        taints = arguments["taint"]
        if isinstance(taints, list):
            taints = [_without_empty_value(taint) for taint in taints]
        return {**manifest, "spec": {"taints": taints}}

    def identifier(self, target: ApiObject, given: dict[str, Any]) -> Value:
        if not is_known(given["taint"]):
            return Unknown(STRING)
        return ",".join([target["metadata"]["name"], *("{key}={value}:{effect}".format(**t) for t in given["taint"])])


def _without_empty_value(entry: Value) -> Value:
    """The server stores no empty `value`."""
    return (
        {name: each for name, each in entry.items() if (name, each) != ("value", "")} if type(entry) is dict else entry
    )


_KEY_SELECTOR = at_most_one({"key": TEXT, "name": TEXT, "optional": FLAG})
_VALUE_FROM = at_most_one(
    {},
    config_map_key_ref=_KEY_SELECTOR,
    secret_key_ref=_KEY_SELECTOR,
    field_ref=at_most_one({"api_version": TEXT, "field_path": TEXT}),
    resource_field_ref=at_most_one({"container_name": TEXT, "divisor": TEXT, "resource": REQUIRED_TEXT}),
)
_ALWAYS_SENT: Mapping[str, tuple[str, Any]] = {
    "configMapKeyRef": ("optional", False),
    "secretKeyRef": ("optional", False),
    "fieldRef": ("apiVersion", "v1"),
    "resourceFieldRef": ("divisor", "1"),
}


class Env(Patch):
    name = "kubernetes_env"
    schema = BlockSchema(
        {**_ANY_KIND, **dict.fromkeys(_CONTAINER_LISTS, TEXT)},
        {
            "metadata": OBJECT_NAME,
            "env": NestedSchema(
                BlockSchema({"name": REQUIRED_TEXT, "value": TEXT}, {"value_from": _VALUE_FROM}), min_items=1
            ),
        },
    )

    def places(self, api_object: ApiObject) -> Iterator[tuple[str, ApiPath]]:
        for argument, field in _CONTAINER_LISTS.items():
            containers = (*_template(api_object), "spec", field)
            for index, container in known_entries(dig(api_object, *containers)):
                if "env" in container:
                    yield argument, (*containers, index, "name")
                    yield "env", (*containers, index, "env")

    def filled(self, manifest: ApiObject, arguments: Arguments) -> ApiObject:
        named = [argument for argument in _CONTAINER_LISTS if argument in arguments]
        if len(named) != 1:
            raise ArgumentError(
                ((), "Invalid combination of arguments", 'Set one of "container" and "init_container".')
            )
        variables = arguments["env"]
        if isinstance(variables, list):
            variables = [_in_api_names(_without_empty_value(variable)) for variable in variables]
        container = {"name": arguments[named[0]], "env": variables}
        filled: ApiObject = with_value(
            manifest, (*_template(manifest), "spec", _CONTAINER_LISTS[named[0]]), [container]
        )
        return filled

    def implied(self, api_object: ApiObject, arguments: Arguments) -> Iterator[tuple[ApiPath, Any]]:
        for source in dict.fromkeys(path[:-1] for path, _ in leaves(api_object) if path[-3:-2] == ("valueFrom",)):
            name, value = _ALWAYS_SENT[str(source[-1])]
            if dig(api_object, *source, name) is None:
                yield (*source, name), value

    def shown(self, part: Value) -> Value:
        return [_in_block_names(variable) for variable in part] if isinstance(part, list) else part

    def api_paths(self, path: ValuePath, api_object: ApiObject) -> list[ApiPath]:
        steps = (_camel_case(step) for step in path[2:] if isinstance(step, str))
        return super().api_paths((*path[:2], *steps), api_object)

    def argument_path(self, path: ApiPath, api_object: ApiObject) -> ValuePath:
        found = super().argument_path(path, api_object)
        if found[:1] != ("env",):
            return found
        # Below a variable every object is a block, which has an index.
        return (*found[:2], *[step for name in found[2:] for step in (_snake_case(str(name)), 0)][:-1])


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def _snake_case(name: str) -> str:
    return re.sub("([A-Z])", r"_\1", name).lower()


def _in_api_names(value: Value) -> Value:
    value, marks = unmark(value)
    if isinstance(value, list):
        value = _in_api_names(value[0]) if value else None
    elif isinstance(value, dict):
        value = {_camel_case(name): _in_api_names(each) for name, each in value.items()}
    return mark(value, marks)


def _in_block_names(value: Value) -> Value:
    if not isinstance(value, dict):
        return value
    return {
        _snake_case(name): [_in_block_names(each)] if isinstance(each, dict) else each for name, each in value.items()
    }


PATCHES: Mapping[str, Callable[[Catalog], Patch]] = {
    patch.name: patch for patch in (Annotations, ConfigMapData, Env, Labels, NodeTaint, SecretData)
}
