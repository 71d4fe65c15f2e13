"""Reading the records and journal entries of format version 1, by rewriting their JSON as that of version 2."""

from typing import Any

from hclk8s.state.document.checks import expect_fields, read_field
from hclk8s.state.document.notes import record_from_json
from hclk8s.state.records import deposed_key, short_object_id

_REQUIRED = {"address": dict, "status": str}
#: These have kept their names and their meaning.
_KEPT = {
    **dict.fromkeys(("provider", "api_version", "uid", "manager"), str),
    **dict.fromkeys(("identity", "sent", "returned", "inherited"), dict),
    **dict.fromkeys(("dependencies", "sensitive", "once_sensitive"), list),
}
_TAKEOVER = {"former_keys": "keys", "former_revisions": "revisions", "sensitive_arguments": "sensitive_arguments"}
_BUILTIN_TYPES = ("terraform_data", "null_resource")


def record_from_version_1(data: Any) -> dict[str, Any]:
    """Raises `Damage`."""
    expect_fields(data, _REQUIRED, _KEPT | {"settings": dict, "attributes": dict})
    converted = {name: value for name, value in data.items() if name in _KEPT or name in _REQUIRED}
    converted |= _object(data.get("settings", {})) if "identity" in data else _without_object(data)
    if data["status"] == "awaiting_deletion":
        converted["status"] = "ready"
        converted["deposed"] = record_from_json(converted).as_deposed().deposed
    return converted


def key_from_version_1(key: str) -> str:
    """A record that awaited deletion had its UID in brackets after its address. No address ends in one."""
    if not key.endswith(")"):
        return key
    address, _, uid = key[:-1].rpartition(" (")
    return deposed_key(address, short_object_id(uid))


def _object(settings: dict[str, Any]) -> dict[str, Any]:
    takeover = {new: settings[old] for old, new in _TAKEOVER.items() if old in settings}
    rest = {"is_patch" if name == "partial" else name: each for name, each in settings.items() if name not in _TAKEOVER}
    return {"kind": "object", **rest, **({"takeover": takeover} if takeover else {})}


def _without_object(data: dict[str, Any]) -> dict[str, Any]:
    expect_fields(data, {"attributes": dict})
    attributes = read_field(data, "attributes", lambda each: expect_fields(each, {"result": dict}, {"arguments": dict}))
    arguments, result = attributes.get("arguments", {}), attributes["result"]
    if data["address"].get("type") in _BUILTIN_TYPES:
        return {"kind": "builtin", "instance_id": result.get("id") or "", "arguments": arguments}
    answer = {"name": result.get("name") or "", "answer": result.get("attributes", {}), "spec": result.get("spec", {})}
    return {"kind": "request", **answer, **arguments}
