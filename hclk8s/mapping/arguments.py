"""From an API object back to the fewest arguments that make it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from hclk8s.config.decode import Arguments
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.types import BOOL, NUMBER, CollectionType
from hclk8s.hcl.values import Value
from hclk8s.mapping.attributes import from_api, zero_of
from hclk8s.mapping.blocks import AS_ATTRIBUTE, OWN_METADATA, Block, Field, Nesting
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.spellings import DIGITS, FREE, QUANTITY

#: What the server fills in where the provider would send something else. An object without it means this.
_SERVER_DEFAULTS: Mapping[str, Value] = {
    "StatefulSetSpec.revision_history_limit": 10,
    "PodSpec.termination_grace_period_seconds": 30,
    "AzureDiskVolumeSource.fs_type": "ext4",
    "ObjectReference.namespace": "",
}
#: What a missing field means where the provider's default means something else, and the server fills in nothing.
_MEANINGS: Mapping[str, Value] = {
    "StorageClass.allow_volume_expansion": False,
    "EndpointConditions.ready": True,
    "EndpointConditions.serving": True,
}
_SCALE_DOWN_WINDOW = 300


def restated(api_object: ApiObject) -> Iterator[ApiPath]:
    """The fields that `explicit` writes out. Each says only what its absence would, so an object may lack it."""
    kind = api_object.get("kind")
    for path, value in leaves(api_object):
        if path[-4:-3] in (("containers",), ("initContainers",)) and path[-2:] == ("securityContext", "runAsNonRoot"):
            is_restated = value is True and dig(api_object, *path[:-4], *path[-2:]) is True
        elif kind == "HorizontalPodAutoscaler":
            is_restated = path[-2:] == ("scaleDown", "stabilizationWindowSeconds") and value == _SCALE_DOWN_WINDOW
        elif kind == "EndpointSlice":
            is_restated = path[-2:] in (("conditions", "ready"), ("conditions", "serving")) and value is True
        else:
            is_restated = kind == "StorageClass" and path == ("allowVolumeExpansion",) and value is False
        if is_restated:
            yield path


class ArgumentFinder:
    """One walk over one object, which collects in `unsayable` whatever no argument can say."""

    def __init__(self, api_object: ApiObject, *, provider_only: bool, explicit: bool) -> None:
        self._object = api_object
        self._provider_only = provider_only
        self._explicit = explicit
        self.unsayable: list[ApiPath] = []

    def block(self, block: Block, tree: ApiObject, at: ApiPath) -> Arguments:
        arguments = {}
        for name, field in block.fields.items():
            if field.path is None or not field.sent or field.alias:
                continue
            found = dig(tree, *field.path)
            if field.block is not None and field.path == ():
                found = {key: value for key, value in tree.items() if key in field.block.by_api_name} or None
            if found is None:
                value = self._missing(block, field, tree, at)
            elif self._can_send(block, field, tree):
                value = self._present(field, found, at + field.path)
            else:
                value = None
                self.unsayable += [] if _goes_without_saying(field, found, tree) else [at + field.path]
            if value is not None:
                arguments[name] = value
        self.unsayable += [(*at, name) for name, value in tree.items() if _is_stray(block, name, value)]
        return arguments

    def _can_send(self, block: Block, field: Field, tree: ApiObject) -> bool:
        if field.only_when and dig(tree, *block.fields[field.only_when[0]].path or ()) != field.only_when[1]:
            return False
        return field.in_provider or not self._provider_only

    def _present(self, field: Field, found: Any, at: ApiPath) -> Value:
        if field.block is not None:
            return self._blocks(field, field.block, found, at)
        value = _exactly(field, found)
        if value is None:
            self.unsayable.append(at)
        elif not field.required and (
            value == field.default or (field.default is None and not (value or field.keeps_zero))
        ):
            return None
        return value

    def _blocks(self, field: Field, block: Block, found: Any, at: ApiPath) -> Value:
        items = found if field.repeated else [found]
        if not isinstance(items, list) or not all(isinstance(each, dict) for each in items):
            self.unsayable.append(at)
            return None
        too_many = self._provider_only and len(items) > (field.provider_max_items or len(items))
        if too_many or (field.required and not items):
            self.unsayable.append(at)
        blocks = [self.block(block, each, (*at, i) if field.repeated else at) for i, each in enumerate(items)]
        if field.default is not None and found == field.default:
            return None
        return blocks[0] if field.nesting is Nesting.OBJECT else blocks or None

    def _missing(self, block: Block, field: Field, tree: ApiObject, at: ApiPath) -> Value:
        """The argument for a field that the object lacks. Nearly always there is none."""
        assert field.path is not None
        if field.required or (self._provider_only and field.required_by_provider):
            if field.block is not None and not field.repeated:
                return self._blocks(field, field.block, {}, at + field.path)
            if field.nesting in AS_ATTRIBUTE:
                return []
            if field.shape.built_in and field.block is None and field.spelling is not DIGITS:
                return zero_of(field.type)  # Go's zero value is what the server takes a missing one for.
            self.unsayable.append(at + field.path)
        elif field.default is not None:
            if _default_changes_job(block, field, tree):
                self.unsayable.append(at + field.path)
            meaning = self._meaning(block, field, tree, at)
            return None if meaning == field.default else meaning
        return None

    def _meaning(self, block: Block, field: Field, tree: ApiObject, at: ApiPath) -> Value:
        row = f"{block.role}.{field.name}"
        if row == "Subject.namespace" and tree.get("kind") == "ServiceAccount":
            return ""  # The binding's own namespace.
        if row in _SERVER_DEFAULTS or not self._explicit:
            return _SERVER_DEFAULTS.get(row)
        if row == "SecurityContext.run_as_non_root":  # A container's false would override its pod's true.
            return dig(self._object, *at[:-3], "securityContext", "runAsNonRoot")
        if field.name == "stabilization_window_seconds" and at[-1] == "scaleDown":
            return _SCALE_DOWN_WINDOW
        return _MEANINGS.get(row)


def _exactly(field: Field, found: Any) -> Value:
    """The argument that is sent as exactly this value, or None if there is none."""
    if field.spelling is FREE:
        return from_api(field, found)
    elements = [found]
    if isinstance(field.type, CollectionType):
        if not isinstance(found, dict if field.type.kind == "map" else list):
            return None
        elements = list(found.values() if isinstance(found, dict) else found)
    return from_api(field, found) if all(_survives(field, each) for each in elements) else None


def _survives(field: Field, found: Any) -> bool:
    spelling = field.spelling
    try:
        value = spelling.from_api(found)
        if spelling.type is NUMBER:
            return isinstance(found, int | float) and bool(spelling.to_api(value) == found)
        if not isinstance(value, bool if spelling.type is BOOL else str):
            return False
        return bool(spelling.to_api(value) == found) or spelling is QUANTITY
    except (ValueError, TypeError, AttributeError):
        return False


def _goes_without_saying(field: Field, found: Any, tree: ApiObject) -> bool:
    """Whether the object is the same without this field."""
    if field.path == ("serviceAccount",):  # A deprecated copy.
        return bool(found == tree.get("serviceAccountName"))
    return found == [] or (found == {} and field.block is None)


def _is_stray(block: Block, api_name: str, value: Any) -> bool:
    if value is None or api_name in block.by_api_name:
        return False
    if api_name in ("apiVersion", "kind"):
        return not block.is_root and block.role != "PersistentVolumeClaim"
    return not (block.role in OWN_METADATA and api_name in ("namespace", "managedFields"))


def _default_changes_job(block: Block, field: Field, tree: ApiObject) -> bool:
    """The provider cannot leave these unset, and a Job that has them runs differently."""
    if block.role != "JobSpec":
        return False
    if field.name == "completions":
        return tree.get("parallelism") not in (None, 0, 1)
    return field.only_when is not None and tree.get("completionMode") == "Indexed"
