"""What `kubernetes_manifest` and `kubectl_manifest` have in common: one argument that holds a whole object."""

from __future__ import annotations

from typing import Any, ClassVar

from hclk8s.base.patterns import compile_pattern
from hclk8s.config.decode import ArgumentError
from hclk8s.config.schema import BlockSchema
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.desired import Desired, Timeouts
from hclk8s.mapping.durations import parse_duration
from hclk8s.mapping.field_paths import parse_path
from hclk8s.mapping.manifest_object import is_secret
from hclk8s.mapping.manifest_readback import as_value
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.untyped_arguments import check_argument_name, known_entries

_DEFAULT_TIMEOUT = 600.0
_IDENTITY_FIELDS = ("apiVersion", "kind", "metadata", "name", "namespace", "generateName")

#: What the cluster picks if nobody does, and cannot take back.
_PICKED_ONCE = {
    "Service": ("clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort"),
    "PersistentVolumeClaim": ("storageClassName", "volumeName"),
    "PersistentVolume": ("claimRef",),
    "Pod": ("nodeName",),
}


class ManifestType:
    schema: ClassVar[BlockSchema]
    #: The argument that holds the object.
    argument: ClassVar[str]
    warning = ""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def display(self, api_object: ApiObject) -> dict[str, Value]:
        return {self.argument: as_value(api_object)}

    def argument_path(self, path: ApiPath, api_object: ApiObject) -> ValuePath:
        return (self.argument, *path)

    def api_paths(self, path: ValuePath, api_object: ApiObject) -> list[ApiPath]:
        check_argument_name(path, self.schema)
        field = stored_path(path[1:], api_object)
        if path[0] not in (self.argument, "object") or path == ("object",):
            return []
        if field in ((), ("metadata",)):
            metadata = dict.fromkeys(("labels", "annotations", *api_object.get("metadata", ())))
            within = [*(("metadata", name) for name in metadata), *((name,) for name in api_object if not field)]
            return [each for each in within if each[-1] not in _IDENTITY_FIELDS]
        items = (field[: index + 1] for index, step in enumerate(field) if isinstance(step, int))
        return [field] if all(dig(api_object, *item) is not None for item in items) else []

    def inheritable(self, desired: Desired, live: ApiObject) -> list[ApiPath]:
        if live["apiVersion"] != "v1":
            return []
        paths: list[ApiPath] = [("spec", name) for name in _PICKED_ONCE.get(live["kind"], ())]
        paths = [path for path in paths if dig(live, *path) is not None and dig(desired.object, *path) is None]
        if live["kind"] == "Service":
            declared = known_entries(dig(desired.object, "spec", "ports"))
            unpinned = {(port.get("port"), port.get("protocol")) for _, port in declared if "nodePort" not in port}
            for index, port in known_entries(dig(live, "spec", "ports")):
                if "nodePort" in port and (port["port"], port["protocol"]) in unpinned:
                    paths.append(("spec", "ports", index, "nodePort"))
        return paths

    def provider_faults(self, desired: Desired, live: ApiObject) -> list[tuple[ApiPath, str]]:
        return []

    def align_sets(self, api_object: ApiObject, live: ApiObject) -> ApiObject:
        """A manifest's lists all have the order that it gives them."""
        return api_object


def stored_path(path: ApiPath, api_object: ApiObject) -> ApiPath:
    """The path, or where the server keeps that field if it is a Secret's `stringData`."""
    return ("data", *path[1:]) if path[:1] == ("stringData",) and is_secret(api_object) else path


def read_timeouts(settings: dict[str, Any], *, wait_for_deletion: bool) -> Timeouts:
    seconds = dict.fromkeys(("create", "update", "delete"), _DEFAULT_TIMEOUT)
    for operation, text in known_entries(dig(settings, "timeouts", 0)):
        seconds[operation] = parse_duration(text, ("timeouts", 0, operation))
    return Timeouts(seconds["create"], seconds["update"], seconds["delete"] if wait_for_deletion else None)


def read_field_path(text: str, place: ValuePath) -> ApiPath:
    path = parse_path(text)
    if path is None:
        detail = 'A path looks like status.conditions[0].type or metadata.labels["example.com/name"].'
        raise ArgumentError((place, "Invalid field path", detail))
    return path


def read_pattern(pattern: str, place: ValuePath) -> str:
    """The regular expression, checked now so that a wait does not fail after the write."""
    try:
        compile_pattern(pattern)
    except ValueError:
        raise ArgumentError((place, "Invalid regular expression", "The syntax is RE2's, as in Terraform.")) from None
    return pattern


def read_conditions(blocks: Any, place: ValuePath) -> tuple[tuple[str, str], ...]:
    conditions = []
    for index, block in known_entries(blocks):
        if not block.get("type"):
            raise ArgumentError(((*place, index), "Missing condition type", 'Name one, as in type = "Ready".'))
        conditions.append((block["type"], block.get("status", "True")))
    return tuple(each for each in conditions if isinstance(each[0], str) and isinstance(each[1], str))


def known_flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None


def known_text(value: Any) -> str | None:
    return value if value and isinstance(value, str) else None
