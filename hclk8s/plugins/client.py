"""A running plugin, spoken to in values. Callers take marks off first, since sensitivity never crosses the wire."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import msgpack

from hclk8s.config.addresses import Mode
from hclk8s.hcl.calls import CallError
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.plain import write_exact
from hclk8s.hcl.typed_data import from_stored
from hclk8s.hcl.types import Type
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.plugins.protocol.values import pack, unpack
from hclk8s.plugins.schema import PluginSchema, TypeSchema
from hclk8s.version import OPENTOFU_VERSION

if TYPE_CHECKING:
    from hclk8s.plugins.protocol.channel import Channel

_CAPABILITIES = {"write_only": True}
_VALIDATIONS: Mapping[Mode, str] = {
    "managed": "ValidateResourceConfig",
    "data": "ValidateDataResourceConfig",
    "ephemeral": "ValidateEphemeralResourceConfig",
    "action": "ValidateActionConfig",
}
_WARNING = 2


class Problem(NamedTuple):
    is_error: bool
    summary: str
    detail: str = ""
    path: ValuePath = ()


_DEFERRED = Problem(
    True, "The plugin has put off its answer", "Apply what its provider depends on first, with -target."
)


class Answer(NamedTuple):
    """An object as a plugin gave it, with what has to be handed back in the next call about it."""

    value: Value = None
    private: bytes = b""
    identity: Mapping[str, Any] | None = None
    problems: Sequence[Problem] = ()
    replace_paths: Sequence[ValuePath] = ()
    #: The plugin is built on the old SDK, whose plans and results may depart from what they should be.
    is_legacy: bool = False
    #: When an ephemeral resource must be renewed, in seconds since the epoch, or 0.
    renew_at: int = 0


class Client:
    def __init__(self, channel: Channel, schema: PluginSchema, meta: Value = None) -> None:
        self._channel, self.schema = channel, schema
        self._meta = {"meta": _packed(meta, schema.meta.type)} if schema.meta and meta is not None else {}

    def with_meta(self, meta: Value) -> Client:
        """A client of the same process, for the objects of a module that has this `provider_meta` block."""
        return Client(self._channel, self.schema, meta)

    def validate_configuration(self, config: Value) -> Sequence[Problem]:
        return _problems(
            self._channel.call("ValidateProviderConfig", config=_packed(config, self.schema.provider.type))
        )

    def configure(self, config: Value) -> Sequence[Problem]:
        packed = _packed(config, self.schema.provider.type)
        return _problems(
            self._channel.call("ConfigureProvider", version=OPENTOFU_VERSION, config=packed, capabilities=_CAPABILITIES)
        )

    def validate(self, mode: Mode, type_name: str, config: Value) -> Answer:
        extra = {"capabilities": _CAPABILITIES} if mode == "managed" else {}
        return self._call(_VALIDATIONS[mode], mode, type_name, {"config": config}, **extra)

    def upgrade(self, type_name: str, version: int, attributes: Mapping[str, Any]) -> Answer:
        return self._call("UpgradeResourceState", "managed", type_name, {}, version=version, stored=_stored(attributes))

    def upgrade_identity(self, type_name: str, version: int, identity: Mapping[str, Any]) -> Answer:
        return self._call(
            "UpgradeResourceIdentity", "managed", type_name, {}, version=version, stored=_stored(identity)
        )

    def move(
        self,
        type_name: str,
        old_source: str,
        old_type: str,
        version: int,
        attributes: Mapping[str, Any],
        private: bytes,
        identity: Mapping[str, Any],
        identity_version: int,
    ) -> Answer:
        fields = {"old_source": old_source, "old_type": old_type, "version": version, "stored": _stored(attributes)}
        if identity:
            fields |= {"old_identity": _stored(identity), "old_identity_version": identity_version}
        return self._call("MoveResourceState", "managed", type_name, {}, private=private, **fields)

    def refresh(self, type_name: str, prior: Answer) -> Answer:
        return self._call(
            "ReadResource",
            "managed",
            type_name,
            {"state": prior.value},
            capabilities=_CAPABILITIES,
            **_handed_back(prior),
            **self._meta,
        )

    def plan(self, type_name: str, prior: Answer, proposed: Value, config: Value) -> Answer:
        values = {"prior": prior.value, "proposed": proposed, "config": config}
        return self._call(
            "PlanResourceChange",
            "managed",
            type_name,
            values,
            capabilities=_CAPABILITIES,
            **_handed_back(prior),
            **self._meta,
        )

    def apply(self, type_name: str, prior: Value, planned: Answer, config: Value) -> Answer:
        values = {"prior": prior, "planned": planned.value, "config": config}
        return self._call("ApplyResourceChange", "managed", type_name, values, **_handed_back(planned), **self._meta)

    def import_(self, type_name: str, import_id: str, identity: Value = None) -> Answer:
        """An identity takes the place of the ID. The value is None if the plugin found no object of the type."""
        schema = self.schema.types["managed"][type_name]
        key: dict[str, Any] = {"id": import_id}
        if identity is not None and schema.identity:
            key = {"identity": {"data": _packed(identity, schema.identity.type)}}
        reply = self._channel.call("ImportResourceState", type_name=type_name, capabilities=_CAPABILITIES, **key)
        found = next((each for each in reply.found if each.type_name == type_name), None)
        answer = self._answer(found, schema) if found else Answer()
        return answer._replace(problems=_problems(reply))

    def read(self, type_name: str, config: Value) -> Answer:
        return self._call(
            "ReadDataSource", "data", type_name, {"config": config}, capabilities=_CAPABILITIES, **self._meta
        )

    def open(self, type_name: str, config: Value) -> Answer:
        return self._call(
            "OpenEphemeralResource", "ephemeral", type_name, {"config": config}, capabilities=_CAPABILITIES
        )

    def renew(self, type_name: str, private: bytes) -> Answer:
        return self._call("RenewEphemeralResource", "ephemeral", type_name, {}, private=private)

    def release(self, type_name: str, private: bytes) -> Answer:
        return self._call("CloseEphemeralResource", "ephemeral", type_name, {}, private=private)

    def plan_action(self, type_name: str, config: Value) -> Answer:
        return self._call("PlanAction", "action", type_name, {"config": config}, capabilities=_CAPABILITIES)

    def invoke(self, type_name: str, config: Value, show: Callable[[str], None]) -> Answer:
        """`show` gets what the action says of its progress."""
        packed = _packed(config, self.schema.types["action"][type_name].object.type)
        for event in self._channel.stream(
            "InvokeAction", type_name=type_name, config=packed, capabilities=_CAPABILITIES
        ):
            if event.HasField("completed"):
                return Answer(problems=_problems(event.completed))
            show(event.progress.text)
        raise self._channel.process.failure("It ended an action without saying how that went.")

    def call_function(self, name: str, *arguments: Value) -> Value:
        signature = self.schema.functions[name]
        parameters = [*signature.parameters, *filter(None, [signature.variadic] * len(arguments))]
        packed = [_packed(value, parameter.type) for value, parameter in zip(arguments, parameters, strict=False)]
        reply = self._channel.call("CallFunction", name=name, arguments=packed)
        if reply.HasField("error"):
            index = reply.error.argument if reply.error.HasField("argument") else None
            raise CallError("the provider refuses the call", index, quoting=reply.error.text.rstrip("."))
        return self._value(reply.result, signature.returns)

    def interrupt(self) -> None:
        """Ask the plugin to cut its running calls short. They still answer, with what they have done."""
        with suppress(DiagnosticError):
            self._channel.call("StopProvider")

    def close(self) -> None:
        self._channel.close()

    def _call(self, method: str, mode: Mode, type_name: str, values: Mapping[str, Value], **fields: Any) -> Answer:
        schema = self.schema.types[mode][type_name]
        packed = {name: _packed(value, schema.object.type) for name, value in values.items()}
        return self._answer(self._channel.call(method, type_name=type_name, **packed, **fields), schema)

    def _answer(self, reply: Any, schema: TypeSchema) -> Answer:
        given = {field.name: value for field, value in reply.ListFields()}
        return Answer(
            self._value(given["state"], schema.object.type) if "state" in given else None,
            given.get("private", b""),
            self._identity(given["identity"].data) if "identity" in given else None,
            _problems(reply) if "problems" in given or "deferred" in given else (),
            [_path(each) for each in given.get("replace", ())],
            given.get("is_legacy", False),
            given["renew_at"].seconds if "renew_at" in given else 0,
        )

    def _value(self, message: Any, of: Type) -> Value:
        try:
            if message.msgpack:
                return unpack(message.msgpack, of)
            return from_stored(json.loads(message.json), of) if message.json else None
        except ValueError:
            raise self._channel.process.failure("It answered with a value that does not fit its own schema.") from None

    def _identity(self, message: Any) -> Mapping[str, Any] | None:
        """An identity holds only plain values. One that is not wholly known is left out, which plugins allow."""
        with suppress(ValueError):
            identity = msgpack.unpackb(message.msgpack)
            if isinstance(identity, dict) and not any(isinstance(each, msgpack.ExtType) for each in identity.values()):
                return identity
        return None


def _packed(value: Value, of: Type) -> dict[str, bytes]:
    return {"msgpack": pack(value, of)}


def _stored(attributes: Mapping[str, Any]) -> dict[str, bytes]:
    return {"json": write_exact(attributes).encode()}


def _handed_back(answer: Answer) -> dict[str, Any]:
    identity = {"identity": {"data": {"msgpack": msgpack.packb(answer.identity)}}} if answer.identity else {}
    return {"private": answer.private, **identity}


def _problems(reply: Any) -> list[Problem]:
    """We allow no deferral. What a plugin answers along with one would pass for an object that has gone."""
    problems = [
        Problem(each.severity != _WARNING, str(each.summary), str(each.detail), _path(each.path))
        for each in reply.problems
    ]
    if getattr(reply, "deferred", None) is not None and reply.HasField("deferred"):
        problems.append(_DEFERRED)
    return problems


def _path(path: Any) -> ValuePath:
    return tuple(value for step in path.steps for _, value in step.ListFields())
