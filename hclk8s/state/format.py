"""The stored form of a state and of journal entries. `state/README.md` is its reference."""

from collections.abc import Sequence
from typing import Any

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress, ModuleStep
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.plain import load_value
from hclk8s.mapping.objects import Identity
from hclk8s.state.documents import (
    Damage,
    expect,
    expect_fields,
    instance_key,
    read_field,
    read_items,
    read_json,
    read_members,
    text,
    write_json,
)
from hclk8s.state.model import (
    Entry,
    FieldPath,
    Inherited,
    Intend,
    Put,
    Record,
    Remove,
    State,
    Status,
    StoredOutput,
    TerraformOrigin,
)
from hclk8s.state.store import Version

FORMAT = "hclk8s-state"
VERSION = 1

_HEADER = {"format": str, "version": int, "lineage": str, "serial": int}
_STATE = {"records": list, "intents": list, "outputs": dict, "clusters": dict}
_ADDRESS = {"module": list, "mode": str, "type": str, "name": str, "key": object}
_IDENTITY = {"group": str, "kind": str, "namespace": str, "name": str}
_INHERITED = {"values": list, "unsent": list, "faults": list, "managers": list}
_RECORD = {"address": dict, "status": str}
#: Left out when empty.
_RECORD_DETAILS = {
    "provider": str,
    "identity": dict,
    "api_version": str,
    "uid": str,
    "manager": str,
    "dependencies": list,
    "sent": dict,
    "returned": dict,
    "sensitive": list,
    "once_sensitive": list,
    "inherited": dict,
    "settings": dict,
    "attributes": object,
}
_STATUSES = {status.value: status for status in Status}
_NOTHING_INHERITED = Inherited()


def damaged(name: str, damage: Damage, advice: str = "") -> DiagnosticError:
    return error("The state is damaged", f"{name}: {damage}. It has been left as it is. {advice}".rstrip())


def header_to_json(version: Version) -> dict[str, Any]:
    """How a state, a journal and a manifest in the cluster all begin."""
    return {"format": FORMAT, "version": VERSION, "lineage": version.lineage, "serial": version.serial}


def header_from_json(data: Any, name: str) -> Version:
    if "format" not in expect(data, dict) and ("terraform_version" in data or "encrypted_data" in data):
        raise error(
            "That is Terraform's state",
            f"{name} was written by Terraform or OpenTofu, and hclk8s never changes their files. To take it over, "
            'give it to "hclk8s state import-terraform", and keep the state of hclk8s at a path of its own.',
        )
    if data.get("format") != FORMAT:
        raise Damage(f'expected "{FORMAT}"', "format")
    # The version comes first, since a later format may have changed all else.
    if expect_fields(data, {"version": int})["version"] > VERSION:
        raise error(
            "The state was written by a newer hclk8s",
            f"{name} has format version {data['version']}, and this release reads up to version {VERSION}. "
            "It has been left as it is. Upgrade hclk8s.",
        )
    expect_fields(data, _HEADER)
    if data["version"] < 1:
        raise Damage("no release wrote such a version", "version")
    if data["serial"] < 0:
        raise Damage("negative", "serial")
    return Version(data["lineage"], data["serial"])


def dump_state(state: State) -> bytes:
    document = header_to_json(Version(state.lineage, state.serial))
    if state.terraform:
        document["terraform"] = {name: each for name, each in state.terraform._asdict().items() if each is not None}
    document["clusters"] = {
        name: {"server": each.server, "ca": each.ca, "uid": each.uid} for name, each in sorted(state.clusters.items())
    }
    document["outputs"] = {name: state.outputs[name]._asdict() for name in sorted(state.outputs)}
    document["intents"] = [record_to_json(state.intents[key]) for key in sorted(state.intents)]
    document["records"] = [record_to_json(state.records[key]) for key in sorted(state.records)]
    return write_json(document, readable=True)


def load_state(content: bytes, name: str, advice: str = "") -> State:
    """`advice` is what to do if it is damaged."""
    try:
        data = read_json(content)
        version = header_from_json(data, name)
        expect_fields(data, _HEADER | _STATE, {"terraform": dict})
        return State(
            *version,
            records=_records(data, "records"),
            intents=_records(data, "intents"),
            outputs=read_members(data, "outputs", _output),
            clusters=read_members(data, "clusters", _fingerprint),
            terraform=read_field(data, "terraform", _origin) if "terraform" in data else None,
        )
    except Damage as damage:
        raise damaged(name, damage, advice) from None


def dump_entries(entries: Sequence[Entry]) -> bytes:
    """One line, so that a batch is replayed whole or not at all."""
    return write_json([_entry_to_json(entry) for entry in entries])


def load_entries(line: bytes) -> tuple[Entry, ...]:
    return read_items({"entries": expect(read_json(line), list)}, "entries", _entry)


def record_to_json(record: Record) -> dict[str, Any]:
    details = {
        "provider": record.provider,
        "identity": record.identity and record.identity._asdict(),
        "api_version": record.api_version,
        "uid": record.uid,
        "manager": record.manager,
        "dependencies": list(record.dependencies),
        "sent": record.sent,
        "returned": record.returned,
        "sensitive": [list(path) for path in record.sensitive],
        "once_sensitive": [list(path) for path in record.once_sensitive],
        "inherited": any(record.inherited) and _inherited_to_json(record.inherited),
        "settings": record.settings,
    }
    data: dict[str, Any] = {"address": record.address.to_json(), "status": record.status.value}
    data.update((name, value) for name, value in details.items() if value)
    if record.attributes is not None:
        data["attributes"] = record.attributes
    return data


def record_from_json(data: Any) -> Record:
    """Raises `Damage`."""
    expect_fields(data, _RECORD, _RECORD_DETAILS)
    if data["status"] not in _STATUSES:
        raise Damage(f"expected one of {', '.join(_STATUSES)}", "status")
    return Record(
        address=read_field(data, "address", _address),
        provider=data.get("provider", ""),
        identity=read_field(data, "identity", _identity) if "identity" in data else None,
        api_version=data.get("api_version", ""),
        uid=data.get("uid", ""),
        manager=data.get("manager", ""),
        dependencies=read_items(data, "dependencies", text),
        sent=data.get("sent", {}),
        returned=data.get("returned", {}),
        sensitive=read_items(data, "sensitive", _path),
        once_sensitive=read_items(data, "once_sensitive", _path),
        inherited=read_field(data, "inherited", _inherited) if "inherited" in data else _NOTHING_INHERITED,
        status=_STATUSES[data["status"]],
        settings=data.get("settings", {}),
        attributes=data.get("attributes"),
    )


def _records(data: dict[str, Any], name: str) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for index, record in enumerate(read_items(data, name, record_from_json)):
        if records.setdefault(record.key, record) is not record:
            raise Damage(f"a second record for {record.key}", name, f"[{index}]")
    return records


def _address(data: Any) -> InstanceAddress:
    expect_fields(data, _ADDRESS, {})
    if data["mode"] not in ("managed", "data", "ephemeral"):
        raise Damage("expected managed, data or ephemeral", "mode")
    module = read_items(data, "module", _module_step)
    return InstanceAddress(module, data["mode"], data["type"], data["name"], read_field(data, "key", instance_key))


def _module_step(data: Any) -> ModuleStep:
    expect_fields(data, {"name": str, "key": object}, {})
    return ModuleStep(data["name"], read_field(data, "key", instance_key))


def _identity(data: Any) -> Identity:
    return Identity(**expect_fields(data, _IDENTITY, {}))


def _path(data: Any) -> FieldPath:
    return tuple([text(step) for step in expect(data, list)])


def _inherited_to_json(inherited: Inherited) -> dict[str, Any]:
    return {
        "values": [list(path) for path in inherited.values],
        "unsent": [list(path) for path in inherited.unsent],
        "faults": [list(path) for path in inherited.faults],
        "managers": list(inherited.managers),
    } | ({"sharers": list(inherited.sharers)} if inherited.sharers else {})


def _inherited(data: Any) -> Inherited:
    expect_fields(data, _INHERITED, {"sharers": list})
    values, unsent, faults = (read_items(data, name, _path) for name in ("values", "unsent", "faults"))
    return Inherited(values, unsent, faults, read_items(data, "managers", text), read_items(data, "sharers", text))


def _output(data: Any) -> StoredOutput:
    output = StoredOutput(**expect_fields(data, {"value": object, "sensitive": bool}, {}))
    try:
        load_value(output.value)
    except (ValueError, TypeError):
        raise Damage("not a stored value", "value") from None
    return output


def _fingerprint(data: Any) -> Fingerprint:
    expect_fields(data, {"server": str, "ca": str, "uid": object}, {})
    return Fingerprint(data["server"], data["ca"], None if data["uid"] is None else read_field(data, "uid", text))


def _origin(data: Any) -> TerraformOrigin:
    expect_fields(data, {"lineage": str, "serial": int}, {"values": dict, "applied_serial": int})
    values = read_members(data, "values", lambda each: expect(each, dict)) if "values" in data else None
    return TerraformOrigin(data["lineage"], data["serial"], values, data.get("applied_serial"))


def _entry_to_json(entry: Entry) -> dict[str, Any]:
    if isinstance(entry, Remove):
        return {"remove": entry.key}
    return {"put" if isinstance(entry, Put) else "intend": record_to_json(entry.record)}


def _entry(data: Any) -> Entry:
    if len(expect_fields(data, {}, {"intend": dict, "put": dict, "remove": str})) != 1:
        raise Damage("expected exactly one of intend, put and remove")
    if "remove" in data:
        return Remove(data["remove"])
    if "put" in data:
        return Put(read_field(data, "put", record_from_json))
    return Intend(read_field(data, "intend", record_from_json))
