"""The stored form of a state and of journal entries. `state/README.md` is its reference."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.plain import load_value
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.document.checks import (
    Damage,
    expect,
    expect_fields,
    read_field,
    read_items,
    read_json,
    read_members,
    text,
    write_json,
)
from hclk8s.state.document.notes import record_from_json, record_to_json
from hclk8s.state.legacy.version_1 import key_from_version_1, record_from_version_1
from hclk8s.state.model import Bind, Entry, Intend, Put, Remove, State, StoredOutput, TerraformOrigin, Version
from hclk8s.state.records import Record

FORMAT = "hclk8s-state"
VERSION = 2

_HEADER = {"format": str, "version": int, "lineage": str, "serial": int}
_STATE = {"records": list, "intents": list, "outputs": dict, "clusters": dict}


#: The release that wrote this version ignored an encryption block, so its states open in plain text.
_NEVER_SEALED = 1


def damaged(name: str, damage: Damage, advice: str = "") -> DiagnosticError:
    return error("The state is damaged", f"{name}: {damage}. It has been left as it is. {advice}".rstrip())


def header_to_json(version: Version, format_version: int = VERSION) -> dict[str, Any]:
    """How a state, a journal and a manifest in the cluster all begin."""
    return {"format": FORMAT, "version": format_version, "lineage": version.lineage, "serial": version.serial}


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
    document["clusters"] = {name: each._asdict() for name, each in sorted(state.clusters.items())}
    document["outputs"] = {name: state.outputs[name]._asdict() for name in sorted(state.outputs)}
    document["intents"] = [record_to_json(state.intents[key]) for key in sorted(state.intents)]
    document["records"] = [record_to_json(state.records[key]) for key in sorted(state.records)]
    return write_json(document, readable=True)


def load_state(content: bytes, name: str, advice: str = "", sealing: Sealing = UNSEALED) -> State:
    """`advice` is what to do if it is damaged."""
    opened, is_fallback = sealing.open_checking(content, name)
    try:
        data = read_json(opened)
        version = header_from_json(data, name)
        expect_fields(data, _HEADER | _STATE, {"terraform": dict})
        if opened is content and data["version"] > _NEVER_SEALED:
            sealing.admit_plain(name)
        return State(
            *version,
            records=_records(data, "records"),
            intents=_records(data, "intents"),
            outputs=read_members(data, "outputs", _output),
            clusters=read_members(data, "clusters", _fingerprint),
            terraform=read_field(data, "terraform", _origin) if "terraform" in data else None,
            is_outdated=data["version"] < VERSION or is_fallback,
        )
    except Damage as damage:
        raise damaged(name, damage, advice) from None


def dump_entries(entries: Sequence[Entry]) -> bytes:
    """One line, so that a batch is replayed whole or not at all."""
    return write_json([_entry_to_json(entry) for entry in entries])


def load_entries(line: bytes, format_version: int = VERSION) -> tuple[Entry, ...]:
    return read_items({"entries": expect(read_json(line), list)}, "entries", partial(_entry, format_version))


def replay(state: State, line: bytes, format_version: int, sealing: Sealing = UNSEALED) -> None:
    """Add one batch of a journal to the state."""
    opened, is_fallback = sealing.open_checking(line, "the state's journal")
    entries = load_entries(opened, format_version)
    if opened is line and format_version > _NEVER_SEALED:
        sealing.admit_plain("The state's journal")
    for entry in entries:
        state.play(entry)
    state.is_outdated |= format_version < VERSION or is_fallback


def _record_reader(format_version: int) -> Callable[[Any], Record]:
    return record_from_version_1 if format_version == 1 else record_from_json


def _records(data: dict[str, Any], name: str) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for index, record in enumerate(read_items(data, name, _record_reader(data["version"]))):
        if records.setdefault(record.key, record) is not record:
            raise Damage(f"a second record for {record.key}", name, f"[{index}]")
    return records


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
    optional = {"values": dict, "applied_serial": int, "taken": list, "left_nothing": bool, "is_ended": bool}
    expect_fields(data, {"lineage": str, "serial": int}, optional)
    read_items(data, "taken", text)
    read_members(data, "values", lambda each: expect(each, dict))
    return TerraformOrigin(**data)


def _entry_to_json(entry: Entry) -> dict[str, Any]:
    if isinstance(entry, Remove):
        return {"remove": entry.key}
    if isinstance(entry, Bind):
        return {"bind": {"provider": entry.provider, "cluster": entry.cluster._asdict()}}
    return {"put" if isinstance(entry, Put) else "intend": record_to_json(entry.record)}


def _entry(format_version: int, data: Any) -> Entry:
    if len(expect_fields(data, {}, {"intend": dict, "put": dict, "remove": str, "bind": dict})) != 1:
        raise Damage("expected exactly one of intend, put, remove and bind")
    if "remove" in data:
        return Remove(key_from_version_1(data["remove"]) if format_version == 1 else data["remove"])
    if "bind" in data:
        return read_field(data, "bind", _bind)
    if "put" in data:
        return Put(read_field(data, "put", _record_reader(format_version)))
    return Intend(read_field(data, "intend", _record_reader(format_version)))


def _bind(data: Any) -> Bind:
    expect_fields(data, {"provider": str, "cluster": dict}, {})
    return Bind(data["provider"], read_field(data, "cluster", _fingerprint))
