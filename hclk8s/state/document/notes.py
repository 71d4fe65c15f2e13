"""Our notes on an instance: the fields of its record that Terraform's document has no room for.

A field that has its default value is left out.
"""

import json
import zlib
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import orjson
from msgspec import NODEFAULT
from msgspec.structs import fields

from hclk8s.config.addresses import InstanceAddress, ModuleStep
from hclk8s.mapping.objects import Identity
from hclk8s.state.document.checks import (
    Damage,
    expect,
    expect_fields,
    instance_key,
    read_field,
    read_items,
    read_list,
    text,
)
from hclk8s.state.model import Restart
from hclk8s.state.records import (
    BuiltinRecord,
    Inherited,
    ObjectRecord,
    PluginRecord,
    Record,
    RequestRecord,
    Status,
    Takeover,
)

_ADDRESS = {"module": list, "mode": str, "type": str, "name": str, "key": object}
_IDENTITY = {"group": str, "kind": str, "namespace": str, "name": str}
#: A record's `kind` says which type it has.
_KINDS: Mapping[str, type[Record]] = {
    "object": ObjectRecord,
    "request": RequestRecord,
    "builtin": BuiltinRecord,
    "plugin": PluginRecord,
}
_KIND_NAMES = {record_type: name for name, record_type in _KINDS.items()}
#: The fields that the document's own instance has.
_IN_INSTANCE = frozenset(Record.__struct_fields__) - {"provider", "keep_on_destroy"}
#: In place of `returned`, for the usual object that the server gives back as it was sent.
_AS_SENT = "sent"
_CHECKSUM = "checksum"


class _Codec(NamedTuple):
    """How one field is read from JSON and written to it."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any] = lambda value: value
    #: Data of this type is the field's value as it stands, which spares most fields a call.
    as_is: type | None = None


def record_to_json(record: Record) -> dict[str, Any]:
    """The whole record, for one that has no instance in the document."""
    return _to_json(record, frozenset())


def record_from_json(data: Any) -> Record:
    """Raises `Damage`."""
    return record_with_notes({}, data)


def notes_on(record: Record) -> dict[str, Any]:
    notes = _to_json(record, _IN_INSTANCE)
    if record.status is Status.PENDING:
        notes["status"] = str(record.status)
    if "returned" in notes and notes["returned"] == notes.get("sent"):
        notes["returned"] = _AS_SENT
    if not isinstance(record, PluginRecord):
        notes[_CHECKSUM] = _checksum(record.attributes)
    return notes


def are_outdated(notes: Any, attributes: Mapping[str, Any]) -> bool:
    """Whether the instance has been edited, by hand or by a tool that keeps our key. Its notes then say nothing."""
    return _CHECKSUM in expect(notes, dict) and expect(notes.pop(_CHECKSUM), int, _CHECKSUM) != _checksum(attributes)


def _checksum(attributes: Mapping[str, Any]) -> int:
    """It is the same for attributes and for what they are read back as."""
    try:
        return zlib.crc32(orjson.dumps(attributes, _as_read, orjson.OPT_SORT_KEYS))
    except orjson.JSONEncodeError:  # It takes no number past 64 bits, and no lone surrogate.
        return zlib.crc32(json.dumps(attributes, default=_as_read, sort_keys=True).encode())


def _as_read(number: Fraction) -> int | float:
    return number.numerator if number.denominator == 1 else float(number)


def record_with_notes(instance: dict[str, Any], notes: Any) -> Record:
    """`instance` has the fields read from the document's instance. Both arguments are used up. Raises `Damage`."""
    kind = expect(notes, dict).get("kind")
    if not isinstance(kind, str) or kind not in _KINDS:
        raise Damage(f"expected one of {', '.join(_KINDS)}", "kind")
    required, known = _field_types(kind)
    if notes.get("returned") == _AS_SENT:
        notes["returned"] = notes.get("sent", {})
    if not (notes.keys() <= known.keys() and required.keys() - instance.keys() <= notes.keys()):
        expect_fields(notes, {name: object for name in required if name not in instance}, known)
    # Someone may have tainted it with another tool, which knows nothing of our notes.
    tainted: dict[str, Any] = {"status": Status.TAINTED} if instance.get("status") is Status.TAINTED else {}
    for name, value in notes.items():
        if codec := _CODECS.get(name):
            instance[name] = value if type(value) is codec.as_is else read_field(notes, name, codec.read)
    instance.update(tainted)
    return _KINDS[kind](**instance)


def _to_json(record: Record, left_out: frozenset[str]) -> dict[str, Any]:
    data = {"kind": (kind := _KIND_NAMES[type(record)])}
    for name, default in _defaults(kind).items():
        if name not in left_out and ((value := getattr(record, name)) != default or name == "provider"):
            data[name] = _CODECS[name].write(value)
    return data


def read_stored_paths(data: Any) -> Any:
    for path in expect(data, list):
        for step in expect(path, list):
            expect_fields(step, {"value": object})
    return data


@cache
def _defaults(kind: str) -> dict[str, Any]:
    return {
        each.name: each.default if each.default_factory is NODEFAULT else each.default_factory()
        for each in fields(_KINDS[kind])
    }


@cache
def _field_types(kind: str) -> tuple[dict[str, type], dict[str, type]]:
    """The required fields, and all of them. Their codecs check their types."""
    defaults = _defaults(kind)
    required: dict[str, type] = {name: object for name, default in defaults.items() if default is NODEFAULT}
    return required, dict.fromkeys(("kind", *defaults), object)


def _plain(expected: type) -> _Codec:
    return _Codec(lambda data: expect(data, expected), as_is=expected)


def _tuple_of(item: _Codec) -> _Codec:
    def read(data: Any) -> tuple[Any, ...]:
        return read_list(expect(data, list), item.read)

    return _Codec(read, lambda values: [item.write(each) for each in values])


def _mapping_of(member: _Codec) -> _Codec:
    return _Codec(lambda data: {key: read_field(data, key, member.read) for key in expect(data, dict)})


def _group(group_type: type[Any], **members: _Codec) -> _Codec:
    """A named tuple, as an object that leaves out its empty members."""

    def read(data: Any) -> Any:
        expect_fields(data, {}, dict.fromkeys(members, object))
        return group_type(**{name: read_field(data, name, members[name].read) for name in data})

    return _Codec(
        read, lambda value: {name: members[name].write(each) for name, each in value._asdict().items() if each}
    )


def restart_to_json(restart: Restart) -> dict[str, Any]:
    return restart._asdict() | {"source": restart.source._asdict(), "workload": restart.workload._asdict()}


def restart_from_json(data: Any) -> Restart:
    expect_fields(data, {"provider": str, "source": dict, "workload": dict, "restarted_at": str}, {})
    return Restart(**data | {name: read_field(data, name, _identity) for name in ("source", "workload")})


def _identity(data: Any) -> Identity:
    return Identity(**expect_fields(data, _IDENTITY, {}))


def _address(data: Any) -> InstanceAddress:
    expect_fields(data, _ADDRESS, {})
    if data["mode"] not in ("managed", "data", "ephemeral"):
        raise Damage("expected managed, data or ephemeral", "mode")
    module = read_items(data, "module", _module_step)
    return InstanceAddress(module, data["mode"], data["type"], data["name"], read_field(data, "key", instance_key))


def _module_step(data: Any) -> ModuleStep:
    expect_fields(data, {"name": str, "key": object}, {})
    return ModuleStep(data["name"], read_field(data, "key", instance_key))


def _status(data: Any) -> Status:
    if text(data) not in tuple(Status):
        raise Damage(f"expected one of {', '.join(Status)}")
    return Status(data)


def _seconds(data: Any) -> float:
    return data if type(data) is float else expect(data, int)


def _value_step(data: Any) -> str | int:
    return data if type(data) is int else text(data)


_TEXT, _INTEGER, _OBJECT = _plain(str), _plain(int), _plain(dict)
_TEXTS = _tuple_of(_TEXT)
_FIELD_PATHS = _tuple_of(_TEXTS)
_VALUE_PATHS = _tuple_of(_tuple_of(_Codec(_value_step)))
_CODECS: Mapping[str, _Codec] = {
    "address": _Codec(_address, InstanceAddress.to_json),
    "status": _Codec(_status, str),
    "identity": _Codec(_identity, Identity._asdict),
    "dependencies": _TEXTS,
    "sensitive": _FIELD_PATHS,
    "once_sensitive": _FIELD_PATHS,
    "sensitive_attributes": _Codec(read_stored_paths),
    "inherited": _group(
        Inherited, values=_FIELD_PATHS, unsent=_FIELD_PATHS, faults=_FIELD_PATHS, managers=_TEXTS, sharers=_TEXTS
    ),
    "takeover": _group(Takeover, keys=_TEXTS, revisions=_tuple_of(_INTEGER), sensitive_arguments=_VALUE_PATHS),
    "notes": _mapping_of(_TEXT),
    "concealed": _VALUE_PATHS,
    "write_only": _mapping_of(_INTEGER),
    "arguments": _mapping_of(_OBJECT),
    "delete_timeout": _Codec(_seconds, as_is=int),
    **dict.fromkeys(("provider", "deposed", "api_version", "uid", "manager", "propagation"), _TEXT),
    **dict.fromkeys(("name", "instance_id", "source", "private"), _TEXT),
    **dict.fromkeys(("schema_version", "identity_version"), _INTEGER),
    **dict.fromkeys(("keep_on_destroy", "is_patch", "imported", "create_before_destroy", "skip_destroy"), _plain(bool)),
    **dict.fromkeys(("sent", "returned", "request", "answer", "spec", "attributes", "resource_identity"), _OBJECT),
    "other_keys": _OBJECT,
}
