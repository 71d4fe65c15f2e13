"""Writing a document. Each instance is one line, so that a run encodes again only those that it has changed."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, module_prefix
from hclk8s.state.document.checks import write_json
from hclk8s.state.document.notes import notes_on, record_to_json, restart_to_json
from hclk8s.state.document.outputs import output_to_json
from hclk8s.state.document.providers import write_provider
from hclk8s.state.document.reading import DOCUMENT_VERSION, NOTES_VERSION, OUR_KEY, PLAIN_FIELDS
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.model import Remainder, State
from hclk8s.state.records import Record, Status
from hclk8s.version import OPENTOFU_VERSION


class _Lines(NamedTuple):
    """One record, encoded."""

    order: tuple[Any, ...]
    record: Record
    address: InstanceAddress
    #: The start of its resource's object, up to the instances.
    resource: bytes
    instance: bytes
    notes: bytes


class DocumentWriter:
    """It serves the versions of one state, and remembers the lines of the last."""

    def __init__(self) -> None:
        self._remainder: Remainder | None = None
        self._lines: dict[str, _Lines] = {}
        self._intents: dict[str, tuple[Record, bytes]] = {}

    def body(self, state: State) -> bytes:
        """All of the document that follows its header."""
        if state.remainder != self._remainder:
            self._remainder, self._lines = state.remainder, {}
            self._provider = cache(partial(write_provider, hosts=state.remainder.hosts))
        listed = (state.readings | state.records).items()
        self._lines = {key: self._lines_of(key, each, state) for key, each in listed if each.attributes}
        lines = sorted(self._lines.values(), key=lambda each: each.order)
        outputs = (_member(name, output_to_json(state.outputs[name])) for name in sorted(state.outputs))
        kept = (_member(name, each) for name, each in state.remainder.keys.items() if name != "terraform_version")
        parts = [
            _nested(b'"outputs":{', outputs, b"}", 1),
            _nested(b'"resources":[', _resources(lines), b"]", 1),
            *kept,
            _nested(f'"{OUR_KEY}":{{'.encode(), self._notes(state, lines), b"}", 1),
        ]
        return b"  " + b",\n  ".join(parts) + b"\n}\n"

    def _notes(self, state: State, lines: list[_Lines]) -> Iterator[bytes]:
        yield _member("version", NOTES_VERSION)
        if state.merged:
            yield _member("merged", state.merged)
        if concealed := sorted(name for name, each in state.outputs.items() if each.concealed):
            yield _member("concealed_outputs", concealed)
        if state.owed_restarts:
            yield _member("owed_restarts", list(map(restart_to_json, sorted(state.owed_restarts))))
        yield _member("clusters", {name: each._asdict() for name, each in sorted(state.clusters.items())})
        yield _nested(b'"instances":{', (each.notes for each in lines if each.notes), b"}", 2)
        earlier = self._intents
        self._intents = {
            key: earlier[key] if key in earlier and earlier[key][0] is each else (each, _line(record_to_json(each)))
            for key, each in sorted(state.intents.items())
        }
        yield _nested(b'"intents":[', (line for _, line in self._intents.values()), b"]", 2)
        # Terraform could not read an instance that has no attributes.
        if unlisted := sorted(state.records.keys() - self._lines.keys()):
            yield _nested(b'"unlisted":[', (_line(record_to_json(state.records[key])) for key in unlisted), b"]", 2)

    def _lines_of(self, key: str, record: Record, state: State) -> _Lines:
        address = record.address
        if state.written_addresses and state.is_shared:
            address = state.written_addresses.get(address, address)
        if (earlier := self._lines.get(key)) and earlier.record is record and earlier.address == address:
            return earlier
        provider, is_keyed = self._provider(record.provider, record.source)
        resource: dict[str, Any] = {"module": module_prefix(address.module)[:-1]} if address.module else {}
        resource |= {"mode": address.mode, "type": address.type, "name": address.name}
        if state.remainder.resource_keys:
            resource |= state.remainder.resource_keys.get(str(address._replace(key=None)), {})
        instance = _instance(record, address)
        # With for_each on a provider, OpenTofu names it at each instance. Terraform would skip any other such resource.
        (instance if is_keyed else resource)["provider"] = provider
        written_key = key if address is record.address else replace(record, address=address).key
        return _Lines(
            (*address.sort_key(), record.deposed),
            record,
            address,
            _line(resource)[:-1] + b',"instances":[',
            _line(instance),
            _member(written_key, notes_on(record)) if address.mode == "managed" else b"",
        )


def with_header(state: State, body: bytes) -> bytes:
    version = state.remainder.keys.get("terraform_version", OPENTOFU_VERSION)
    header = {"version": DOCUMENT_VERSION, "terraform_version": version, "serial": state.serial}
    return write_json(header | {"lineage": state.lineage}, readable=True)[:-3] + b",\n" + body


def is_ours(document: bytes) -> bool:
    """Whether it is as we wrote it, and no other tool has written it since."""
    return f'\n  "{OUR_KEY}":{{\n'.encode() in document


def write_document(state: State) -> bytes:
    return with_header(state, DocumentWriter().body(state))


def sealed(document: bytes, state: State, sealing: Sealing) -> bytes:
    """OpenTofu's envelope repeats the serial and the lineage, and so do servers that keep versions by them."""
    return sealing.seal(document, _line({"serial": state.serial, "lineage": state.lineage})[:-1] + b",")


def _resources(lines: list[_Lines]) -> Iterator[bytes]:
    for _, group in groupby(lines, key=lambda each: each.address[:4]):
        instances = list(group)
        # Instances may be between two providers. Any that names none of its own needs the resource's.
        resource = max((each.resource for each in instances), key=len)
        yield _nested(resource, (each.instance for each in instances), b"]}", 2)


def _instance(record: Record, address: InstanceAddress) -> dict[str, Any]:
    instance: dict[str, Any] = {} if address.key is None else {"index_key": address.key}
    if record.status is Status.TAINTED:
        instance["status"] = str(Status.TAINTED)
    instance["schema_version"] = record.schema_version
    for name, (field, _) in PLAIN_FIELDS.items():
        if value := getattr(record, field):
            instance[name] = value
    if record.resource_identity:
        instance["identity_schema_version"] = record.identity_version
    instance["sensitive_attributes"] = record.sensitive_attributes
    if dependencies := [each for each in record.dependencies if each.split(".")[-3:-2] != ["ephemeral"]]:
        instance["dependencies"] = dependencies
    return instance | dict(record.other_keys)


def _line(data: Mapping[str, Any]) -> bytes:
    return write_json(data)[:-1]


def _member(name: str, value: Any) -> bytes:
    return _line({name: value})[1:-1]


def _nested(opening: bytes, lines: Iterable[bytes], closing: bytes, depth: int) -> bytes:
    indent = b"\n" + b"  " * depth
    inside = (b"," + indent + b"  ").join(lines)
    return b"".join((opening, indent, b"  ", inside, indent, closing)) if inside else opening + closing
