"""Reading a state of format version 2, or of version 1, with its journal. `state/README.md` describes both."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

from msgspec import Struct, field

from hclk8s.base.structs import replace, showing
from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress, parse_written_target, public_addresses
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.plain import load_value
from hclk8s.state.document.checks import (
    Damage,
    expect,
    expect_fields,
    instance_key,
    read_field,
    read_items,
    read_json,
    read_list,
    read_members,
    text,
    write_json,
)
from hclk8s.state.document.notes import record_from_json
from hclk8s.state.document.reading import damaged, read_fingerprint
from hclk8s.state.document.sensitive_paths import stored_paths
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.legacy.sites.site import FORMAT, Contents
from hclk8s.state.legacy.version_1 import key_from_version_1, record_from_version_1
from hclk8s.state.model import State, StoredOutput
from hclk8s.state.records import Record

_VERSION = 2
_HEADER = {"format": str, "version": int, "lineage": str, "serial": int}
_STATE = {"records": list, "intents": list, "outputs": dict, "clusters": dict}


class _Header(NamedTuple):
    """How a state, a journal and a manifest all begin. Serial 0 is a state that has only a lineage so far."""

    version: int
    lineage: str
    serial: int


class TerraformOrigin(NamedTuple):
    """The version of Terraform's state that ours was made from."""

    lineage: str
    serial: int
    #: By address, the attributes of other providers' resources that references needed.
    values: Mapping[str, Any] = {}
    #: The serial that an apply last read those resources from, if that is a later one.
    applied_serial: int = 0
    #: The addresses there that had become ours, besides the native ones.
    taken: Sequence[str] = ()
    #: It held no other provider's resources.
    left_nothing: bool = False
    #: A bare `takeover` had taken everything, so it was never read again.
    is_ended: bool = False


class _Written(NamedTuple):
    record: Record
    #: As version 2 spells it, for a backup.
    data: dict[str, Any]


class OldState(Struct):
    """A saved version, plus the journal entries that were written since."""

    lineage: str
    serial: int = 0
    origin: TerraformOrigin | None = None
    outputs: dict[str, StoredOutput] = field(default_factory=dict)
    clusters: dict[str, Fingerprint] = field(default_factory=dict)
    records: dict[str, _Written] = field(default_factory=dict)
    intents: dict[str, _Written] = field(default_factory=dict)
    played: int = 0
    #: The saved version, opened.
    content: bytes = b""
    #: The rest is another stack's.
    is_part: bool = False
    written_addresses: Mapping[InstanceAddress, InstanceAddress] = field(default_factory=dict)

    __repr__ = showing("lineage", "serial", "origin", "outputs", "clusters", "records", "intents", "played", "is_part")

    @property
    def exists(self) -> bool:
        return bool(self.serial or self.played)

    @property
    def name(self) -> str:
        """Changes with every save and every journal entry."""
        return f"{self.lineage}/{self.serial}/{self.played}"

    @property
    def left_addresses(self) -> list[InstanceAddress]:
        """The instances of Terraform's whose values it kept."""
        return list(_parsed(self.origin.values if self.origin else ()).values())

    def addresses(self) -> dict[str, InstanceAddress]:
        return {key: each.record.address for key, each in (self.records | self.intents).items()}

    def only(self, keys: Collection[str]) -> "OldState":
        """Of a part, it is not known which stack the outputs and the origin belong to."""
        if self.addresses().keys() <= set(keys):
            return self
        records, intents = ({key: each[key] for key in keys if key in each} for each in (self.records, self.intents))
        return replace(self, records=records, intents=intents, outputs={}, origin=None, is_part=True)

    def with_public_keys(self) -> "OldState":
        """With no Secret's text as an instance key, since addresses go into messages and into the backup."""
        named = _parsed([*self.origin.values, *self.origin.taken] if self.origin else ())
        if not (moves := public_addresses({*self.addresses().values(), *named.values()})):
            return self

        def moved(record: Record, data: dict[str, Any]) -> _Written:
            address = moves.get(record.address, record.address)
            return _Written(replace(record, address=address), data | {"address": address.to_json()})

        def name(text: str) -> str:
            return str(moves[named[text]]) if named.get(text) in moves else text

        records, intents = (
            {each.record.key: each for each in starmap(moved, table.values())} for table in (self.records, self.intents)
        )
        if origin := self.origin:
            values = {name(text): each for text, each in origin.values.items()}
            origin = origin._replace(values=values, taken=list(map(name, origin.taken)))
        written = {public: address for address, public in moves.items()}
        return replace(self, records=records, intents=intents, origin=origin, content=b"", written_addresses=written)

    def as_state(self) -> State:
        """Today's form. What the journal added counts as a version of its own."""
        return State(
            self.lineage,
            self.serial + bool(self.played),
            {key: each.record for key, each in self.records.items()},
            {key: each.record for key, each in self.intents.items()},
            dict(self.outputs),
            dict(self.clusters),
            written_addresses=dict(self.written_addresses),
            token=self.name,
        )

    def dump(self) -> bytes:
        """The whole of it as one file. That is the saved file, where it will do."""
        if self.content and not self.played:
            return self.content
        data: dict[str, Any] = {"format": FORMAT, "version": _VERSION, "lineage": self.lineage}
        data["serial"] = self.serial + bool(self.played)
        if self.origin:
            given = {name: each for name, each in self.origin._asdict().items() if each}
            data["terraform"] = {"lineage": "", "serial": 0} | given
        data["clusters"] = {name: each._asdict() for name, each in self.clusters.items()}
        data["outputs"] = {name: {"value": each[0], "sensitive": each[1]} for name, each in self.outputs.items()}
        data["intents"] = [each.data for each in self.intents.values()]
        data["records"] = [each.data for each in self.records.values()]
        return write_json(data, readable=True)


def _parsed(texts: Iterable[str]) -> dict[str, InstanceAddress]:
    found = {}
    for written in texts:
        with suppress(DiagnosticError):
            if (target := parse_written_target(written)).mode:
                found[written] = InstanceAddress(target.module, target.mode, target.type, target.name, target.key)
    return found


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Tell damage as an error that names its place."""
    try:
        yield
    except Damage as damage:
        raise damaged(name, damage) from None


def _header(data: Any, name: str) -> _Header:
    if expect(data, dict).get("format") != FORMAT:
        raise Damage(f'expected "{FORMAT}"', "format")
    if "moved_to" in data:
        raise error("The state has moved", f"{name} only marks that its state was migrated, and holds nothing.")
    if expect_fields(data, {"version": int})["version"] > _VERSION:
        raise error(
            "The state was written by a newer hclk8s",
            f"{name} has format version {data['version']}, which this release does not know. "
            "It has been left as it is. Upgrade hclk8s.",
        )
    expect_fields(data, _HEADER)
    if data["version"] < 1:
        raise Damage("no release wrote such a version", "version")
    if data["serial"] < 0:
        raise Damage("negative", "serial")
    return _Header(data["version"], data["lineage"], data["serial"])


def assembled(contents: Contents, name: str, sealing: Sealing = UNSEALED) -> OldState:
    """Raises `Damage`."""
    base = _header(read_json(contents.header), name) if contents.header else None
    state = OldState(base.lineage) if base and not contents.saved else _saved(contents.saved, name, sealing)
    if base is None or base.serial < state.serial:  # A run saved the journal, and ended before it could remove it.
        return state.with_public_keys()
    if (base.lineage, base.serial) != (state.lineage, state.serial):
        found = f"has lineage {state.lineage} and serial {state.serial}" if contents.saved else "is missing"
        raise error(
            "The journal belongs to another version of the state",
            f"It continues lineage {base.lineage} at serial {base.serial}, but {name} {found}. "
            "Put that version back, or move the journal away and import the objects that it names.",
        )
    for number, (header, batch) in enumerate(contents.batches, 1):
        try:
            _replay(state, batch, _header(read_json(header), name).version, sealing)
        except Damage as damage:
            raise Damage(str(damage), f"batch {number} of its journal") from None
    return state.with_public_keys()


def journal_base(contents: Contents, name: str) -> str:
    """How the name begins of any state that this journal is a part of. Raises `Damage`."""
    return f"{_header(read_json(contents.header), name).lineage}/"


def _saved(content: bytes, name: str, sealing: Sealing) -> OldState:
    opened = sealing.open(content, name, may_be_plain=True)
    data = read_json(opened)
    header = _header(data, name)
    if opened is content:
        _admit_plain(header.version, name, sealing)
    expect_fields(data, _HEADER | _STATE, {"terraform": dict})
    return OldState(
        header.lineage,
        header.serial,
        read_field(data, "terraform", _origin) if "terraform" in data else None,
        read_members(data, "outputs", _output),
        read_members(data, "clusters", read_fingerprint),
        _records(data, "records"),
        _records(data, "intents"),
        content=opened,
    )


def _replay(state: OldState, batch: bytes, version: int, sealing: Sealing) -> None:
    opened = sealing.open(batch, "the state's journal", may_be_plain=True)
    entries = expect(read_json(opened), list)
    if opened is batch:
        _admit_plain(version, "The state's journal", sealing)
    read_list(entries, partial(_play, state, version))


def _admit_plain(version: int, name: str, sealing: Sealing) -> None:
    """The release that wrote version 1 ignored an encryption block, so only `enforced` refuses its states."""
    if version > 1 or sealing.is_enforced:
        sealing.admit_plain(name)


def _play(state: OldState, version: int, entry: Any) -> None:
    if len(expect_fields(entry, {}, {"intend": dict, "put": dict, "remove": str, "bind": dict})) != 1:
        raise Damage("expected exactly one of intend, put, remove and bind")
    state.played += 1
    if "remove" in entry:
        key = key_from_version_1(entry["remove"]) if version == 1 else entry["remove"]
        state.records.pop(key, None)
        state.intents.pop(key, None)
    elif "bind" in entry:
        bound = read_field(entry, "bind", lambda data: expect_fields(data, {"provider": str, "cluster": dict}, {}))
        state.clusters[bound["provider"]] = read_field(bound, "cluster", read_fingerprint)
    elif "put" in entry:
        written = read_field(entry, "put", partial(_record, version))
        state.records[written.record.key] = written
        state.intents.pop(written.record.key, None)
    else:
        written = read_field(entry, "intend", partial(_record, version))
        state.intents[written.record.key] = written


def _records(data: dict[str, Any], name: str) -> dict[str, _Written]:
    records: dict[str, _Written] = {}
    for index, written in enumerate(read_items(data, name, partial(_record, data["version"]))):
        if records.setdefault(written.record.key, written) is not written:
            raise Damage("a second record with that address", name, f"[{index}]")
    return records


def _record(version: int, data: Any) -> _Written:
    data = record_from_version_1(data) if version == 1 else expect(data, dict)
    record = record_from_json({name: each for name, each in data.items() if name != "sensitive_paths"})
    if paths := read_items(data, "sensitive_paths", lambda path: read_list(expect(path, list), _step)):
        record = replace(record, sensitive_attributes=stored_paths(paths, record.attributes))
    return _Written(record, data)


def _step(data: Any) -> str | int:
    return text(data) if (step := instance_key(data)) is None else step


def _output(data: Any) -> StoredOutput:
    output = StoredOutput(**expect_fields(data, {"value": object, "sensitive": bool}, {}))
    try:
        load_value(output.value)
    except (ValueError, TypeError):
        raise Damage("not a stored value", "value") from None
    return output


def _origin(data: Any) -> TerraformOrigin:
    optional = {"values": dict, "applied_serial": int, "taken": list, "left_nothing": bool, "is_ended": bool}
    expect_fields(data, {"lineage": str, "serial": int}, optional)
    read_items(data, "taken", text)
    read_members(data, "values", lambda each: expect(each, dict))
    return TerraformOrigin(**data)
