"""What an object that someone else made holds beyond its configuration, and must keep so that no pod restarts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from hclk8s.hcl.trees import with_value
from hclk8s.hcl.types import SetType
from hclk8s.hcl.values import is_known
from hclk8s.mapping.blocks import Block, Field, Nesting
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import ApiObject, ApiPath


class _Pair(NamedTuple):
    """One block, as it is wanted and as it is live."""

    block: Block
    wanted: ApiObject
    live: ApiObject
    wanted_at: ApiPath
    live_at: ApiPath


class _Fault(NamedTuple):
    api_name: str
    #: Whether the wanted value and the live block are what the fault explains.
    explains: Callable[[Any, ApiObject], bool]
    warning: str
    #: Whether the fault spoiled the whole block, and not just this field.
    whole: bool = False


_FAULTS: Mapping[str, _Fault] = {
    "PersistentVolumeClaimSpec": _Fault(
        "storageClassName",
        lambda wanted, live: wanted == "" and live.get("storageClassName") != "",
        'The provider ignored storage_class_name = "", which asks for no class.',
    ),
    "Volume": _Fault(
        "cephfs",
        lambda _, live: "emptyDir" in live,
        "The provider dropped this volume's ceph_fs block, so the volume is an empty directory.",
        whole=True,
    ),
    "EndpointSlice EndpointPort": _Fault(
        "protocol",
        lambda wanted, live: wanted != "TCP" and live.get("protocol") == "TCP",
        "The provider dropped this port's protocol, so the port is TCP.",
    ),
    "StatefulSetSpec": _Fault(
        "minReadySeconds",
        lambda _, live: "minReadySeconds" not in live,
        "The provider dropped min_ready_seconds.",
    ),
    "Validation": _Fault("reason", lambda _, live: "reason" not in live, "The provider dropped this reason."),
}


def inheritable(root: Block, desired: Desired, live: ApiObject) -> list[ApiPath]:
    implied = set(desired.implied)
    paths: list[ApiPath] = []
    for pair in _pairs(_Pair(root, desired.object, live, (), ())):
        for api_name, value in pair.live.items():
            field = pair.block.by_api_name.get(api_name)
            undeclared = api_name not in pair.wanted or (*pair.wanted_at, api_name) in implied
            if field and undeclared and value not in ({}, [], "", None) and _keeps_live_value(field, value):
                paths.append((*pair.live_at, api_name))
    return paths


def _keeps_live_value(field: Field, value: Any) -> bool:
    if field.name == "divisor":
        return bool(value == "0")  # The server's word for none, which means the same as the provider's 1.
    return field.in_provider and field.computed and field.sent and not field.identifying


def provider_faults(root: Block, desired: Desired, live: ApiObject) -> list[tuple[ApiPath, str]]:
    faults = []
    for pair in _pairs(_Pair(root, desired.object, live, (), ())):
        fault = _FAULTS.get(f"{root.role} {pair.block.role}") or _FAULTS.get(pair.block.role)
        if fault and fault.api_name in pair.wanted and fault.explains(pair.wanted[fault.api_name], pair.live):
            faults.append((pair.wanted_at if fault.whole else (*pair.wanted_at, fault.api_name), fault.warning))
    return faults


def align_sets(root: Block, api_object: ApiObject, live: ApiObject) -> ApiObject:
    """Shares all that it does not change with `api_object`."""
    aligned = api_object
    if _has_order(api_object):
        for pair in _pairs(_Pair(root, api_object, live, (), ())):
            for api_name, wanted in pair.wanted.items():
                if type(wanted) is not list or (found := pair.live.get(api_name)) == wanted or type(found) is not list:
                    continue
                field = pair.block.by_api_name.get(api_name)
                if field and _is_set(field) and is_known(wanted) and _members(wanted) == _members(found):
                    aligned = with_value(aligned, (*pair.wanted_at, api_name), found)
    return aligned


def _has_order(tree: Any) -> bool:
    """Whether any list in it has two items."""
    parts = [tree]
    for part in parts:
        if type(part) is dict:
            parts += part.values()
        elif isinstance(part, list):
            if len(part) > 1:
                return True
            parts += part
    return False


def _is_set(field: Field) -> bool:
    return isinstance(field.type, SetType) or field.nesting is Nesting.SET or field.shape.is_set


def _members(value: Any) -> str:
    """The same for values that differ only in order. Within the provider's sets, every list is a set too."""
    if isinstance(value, list):
        return repr(sorted(map(_members, value)))
    if isinstance(value, dict):
        return repr(sorted((name, _members(each)) for name, each in value.items()))
    return repr(value)


def _pairs(pair: _Pair) -> Iterator[_Pair]:
    """This pair and all those within it, apart from the members of sets, which have nothing to be paired by."""
    pending = [pair]
    while pending:
        yield (pair := pending.pop())
        wrappers = {}
        for api_name, wanted in pair.wanted.items():
            field = pair.block.by_api_name.get(api_name)
            if field is None or field.block is None or field.nesting is Nesting.SET:
                continue
            found = pair.live.get(api_name)
            wanted_at, live_at = (*pair.wanted_at, api_name), (*pair.live_at, api_name)
            if field.path == ():
                wrappers[field.name] = pair._replace(block=field.block)
            elif isinstance(wanted, dict) and isinstance(found, dict):
                pending.append(_Pair(field.block, wanted, found, wanted_at, live_at))
            elif isinstance(wanted, list) and isinstance(found, list):
                for index, place in _matches(field, wanted, found):
                    pending.append(
                        _Pair(field.block, wanted[index], found[place], (*wanted_at, index), (*live_at, place))
                    )
        pending += wrappers.values()


def _matches(field: Field, wanted: list[Any], live: list[Any]) -> Iterator[tuple[int, int]]:
    """The indexes of items that are the same item: by their keys if the list has any, or else by position."""
    keys = field.shape.keys

    def named(items: list[Any]) -> list[tuple[object, int]]:
        objects = ((index, item) for index, item in enumerate(items) if isinstance(item, dict))
        return [(repr([item.get(key) for key in keys]) if keys else index, index) for index, item in objects]

    first_places = dict(reversed(named(live)))
    return ((index, first_places[name]) for name, index in named(wanted) if name in first_places)
