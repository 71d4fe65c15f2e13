"""Reading a document, whichever tool wrote it."""

import zlib
from collections.abc import Mapping
from typing import Any

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.document.checks import (
    Damage,
    expect,
    expect_fields,
    instance_key,
    read_field,
    read_items,
    read_json,
    read_members,
    text,
)
from hclk8s.state.document.notes import (
    are_outdated,
    read_stored_paths,
    record_from_json,
    record_with_notes,
    restart_from_json,
)
from hclk8s.state.document.outputs import read_output
from hclk8s.state.document.providers import PUBLIC_REGISTRIES, read_module, read_provider
from hclk8s.state.document.secret_keys import with_public_keys
from hclk8s.state.model import Remainder, State
from hclk8s.state.records import PluginRecord, Record, Status, deposed_key

#: Terraform's version of the document, our key in it, and the version of what is under that key.
DOCUMENT_VERSION, OUR_KEY, NOTES_VERSION = 4, "hclk8s", 3

#: By its name in an instance, a field's name in a record, and its type. The writer leaves out those that are empty.
PLAIN_FIELDS: Mapping[str, tuple[str, type]] = {
    "deposed": ("deposed", str),
    "schema_version": ("schema_version", int),
    "attributes": ("attributes", dict),
    "identity": ("resource_identity", dict),
    "identity_schema_version": ("identity_version", int),
    "private": ("private", str),
    "create_before_destroy": ("create_before_destroy", bool),
    "skip_destroy": ("skip_destroy", bool),
}
_INSTANCE_KEYS = {*PLAIN_FIELDS, "index_key", "provider", "status", "sensitive_attributes", "dependencies"}
_RESOURCE_KEYS = {"module", "mode", "type", "name", "provider", "instances"}
_DOCUMENT_KEYS = {"version", "serial", "lineage", "outputs", "resources", OUR_KEY}
_NOTES = {
    "clusters": dict,
    "instances": dict,
    "intents": list,
    "unlisted": list,
    "merged": str,
    "concealed_outputs": list,
    "owed_restarts": list,
}


def damaged(name: str, damage: Damage, advice: str = "") -> DiagnosticError:
    return error("The state is damaged", f"{name}: {damage}. It has been left as it is. {advice}".rstrip())


def token_of(lineage: str, serial: int, content: bytes) -> str:
    """The serial is not enough: Terraform may rewrite a local file without raising it, and so may an editor."""
    return f"{lineage}/{serial}/{zlib.crc32(content):08x}"


def read_document(content: bytes, name: str, advice: str = "") -> State:
    """An instance that has no notes of ours becomes a `PluginRecord`. `advice` is what to do if it is damaged."""
    try:
        data = expect(read_json(content), dict)
        _check_kind(data, name)
        expect_fields(data, {"lineage": str, "serial": int})
        if data["serial"] < 0:
            raise Damage("negative", "serial")
        ours = read_field(data, OUR_KEY, lambda notes: _checked_notes(notes, name)) if OUR_KEY in data else {}
        reader = _ResourceReader(ours.get("instances", {}))
        read_items(data, "resources", reader.read)
        kept = {key: each for key, each in data.items() if key not in _DOCUMENT_KEYS}
        state = State(
            data["lineage"],
            data["serial"],
            reader.records,
            outputs=read_members(data, "outputs", read_output),
            readings=reader.readings,
            remainder=Remainder(kept, reader.resource_keys, reader.hosts),
            merged=ours.get("merged", ""),
            token=token_of(data["lineage"], data["serial"], content),
        )
        read_field({OUR_KEY: ours}, OUR_KEY, lambda notes: _add_notes(notes, state))
    except Damage as damage:
        raise damaged(name, damage, advice) from None
    return with_public_keys(state)


def _check_kind(data: dict[str, Any], name: str) -> None:
    if "format_version" in data:
        advice = 'Use the output of "state pull".'
        raise error("That is not a state", f'{name} is the output of "show -json". {advice}')
    if "backend" in data and "resources" not in data:
        raise error("That is not a state", f'{name} is what "terraform init" remembers of a backend.')
    if (version := expect_fields(data, {"version": int})["version"]) != DOCUMENT_VERSION:
        is_old = version < DOCUMENT_VERSION
        advice = "Apply once with Terraform 0.12 or later to upgrade it." if is_old else "Upgrade hclk8s."
        detail = f"{name} has version {version}, and not {DOCUMENT_VERSION}. It has been left as it is. {advice}"
        raise error("Unsupported version of the state", detail)


def _checked_notes(notes: Any, name: str) -> Any:
    # The version comes first, since a later one may have changed all else.
    if (version := expect_fields(notes, {"version": int})["version"]) > NOTES_VERSION:
        raise error(
            "The state was written by a newer hclk8s",
            f"{name} has format version {version}, and this release reads up to version {NOTES_VERSION}. "
            "It has been left as it is. Upgrade hclk8s.",
        )
    if version < NOTES_VERSION:
        raise Damage("no release wrote such a version", "version")
    return expect_fields(notes, {"version": int}, _NOTES)


def _add_notes(notes: dict[str, Any], state: State) -> None:
    state.clusters = read_members(notes, "clusters", read_fingerprint)
    state.intents = {each.key: each for each in read_items(notes, "intents", record_from_json)}
    state.owed_restarts = frozenset(read_items(notes, "owed_restarts", restart_from_json))
    for name in state.outputs.keys() & read_items(notes, "concealed_outputs", text):
        state.outputs[name] = state.outputs[name]._replace(concealed=True)
    for record in read_items(notes, "unlisted", record_from_json):
        state.records.setdefault(record.key, record)


def read_fingerprint(data: Any) -> Fingerprint:
    expect_fields(data, {"server": str, "ca": str, "uid": object}, {})
    return Fingerprint(data["server"], data["ca"], None if data["uid"] is None else read_field(data, "uid", text))


class _ResourceReader:
    def __init__(self, notes: Mapping[str, Any]) -> None:
        self._notes = notes
        self.records: dict[str, Record] = {}
        self.readings: dict[str, Record] = {}
        self.resource_keys: dict[str, dict[str, Any]] = {}
        self.hosts: dict[str, str] = {}

    def read(self, resource: Any) -> None:
        expect_fields(resource, {"mode": str, "type": str, "name": str})
        if resource["mode"] not in ("managed", "data"):
            raise Damage("expected managed or data", "mode")
        module = read_module(expect(resource["module"], str, "module")) if resource.get("module") else ()
        address = InstanceAddress(module, resource["mode"], resource["type"], resource["name"])
        if not resource.keys() <= _RESOURCE_KEYS:
            self.resource_keys[str(address)] = {key: resource[key] for key in resource if key not in _RESOURCE_KEYS}
        read_items(resource, "instances", lambda instance: self._add(address, resource.get("provider"), instance))

    def _add(self, address: InstanceAddress, provider: Any, instance: Any) -> None:
        fields = _instance_fields(instance)
        if "index_key" in instance:
            address = address._replace(key=read_field(instance, "index_key", instance_key))
        # With for_each on a provider, OpenTofu names the provider at each instance.
        fields["provider"], fields["source"] = read_provider(
            expect(instance.get("provider") or provider, str, "provider")
        )
        fields["address"] = address
        host, _, name = fields["source"].partition("/")
        if host in PUBLIC_REGISTRIES:
            self.hosts[name] = host
        key = deposed_key(str(address), fields["deposed"]) if fields.get("deposed") else str(address)
        table = self.records if address.mode == "managed" else self.readings
        if key in table:
            raise Damage("a second instance with the same key")
        try:
            has_notes = key in self._notes and not are_outdated(self._notes[key], fields["attributes"])
            table[key] = record_with_notes(fields, self._notes[key]) if has_notes else PluginRecord(**fields)
        except Damage as damage:
            raise damage.within(f"(its notes under {OUR_KEY})") from None


def _instance_fields(instance: Any) -> dict[str, Any]:
    if "attributes_flat" in expect(instance, dict) and "attributes" not in instance:
        raise Damage('stored in the form of Terraform 0.11; run "terraform apply -refresh-only" to upgrade it')
    fields: dict[str, Any] = {}
    for name, value in instance.items():
        if value is not None and (plain := PLAIN_FIELDS.get(name)):
            fields[plain[0]] = value if type(value) is plain[1] else expect(value, plain[1], name)
        elif name not in _INSTANCE_KEYS:
            fields.setdefault("other_keys", {})[name] = value
    if "attributes" not in fields:
        raise Damage("missing", "attributes")
    if status := instance.get("status"):
        if status != Status.TAINTED:
            raise Damage(f"expected {Status.TAINTED}", "status")
        fields["status"] = Status.TAINTED
    if instance.get("sensitive_attributes"):
        fields["sensitive_attributes"] = read_field(instance, "sensitive_attributes", read_stored_paths)
    fields["dependencies"] = read_items(instance, "dependencies", text)
    return fields
