"""A resource type whose blocks stand for objects of one kind."""

from __future__ import annotations

import re
from collections.abc import Set
from functools import cached_property
from typing import Any

from hclk8s.base.structs import replace
from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.config.schema import BlockSchema
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import MapValue, Unknown, Value, ValuePath, is_known, unmark, unmark_deep
from hclk8s.mapping import takeover
from hclk8s.mapping.arguments import ArgumentFinder
from hclk8s.mapping.attributes import read_block
from hclk8s.mapping.blocks import Block
from hclk8s.mapping.desired import Desired, Timeouts, Wait
from hclk8s.mapping.display import api_paths, argument_path, display_block
from hclk8s.mapping.durations import parse_duration
from hclk8s.mapping.encoding import Encoder
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, Kind, dig
from hclk8s.mapping.provider_types import Waiting

_UNKNOWN_TEXT = Unknown(STRING)
_MOVED_BY_A_WRITE = ("generation", "resource_version")

#: Keys that Kubernetes adds for itself, which the provider hides from a resource's labels and annotations.
_INTERNAL_KEY = re.compile(
    r"(?!app\.kubernetes\.io/|service\.beta\.kubernetes\.io/)[^/]*kubernetes\.io(/|$)"
    r"|.*deprecated\.daemonset\.template\.generation"
)
_JOB_LABELS = ("controller-uid", "job-name")


class TypedResource:
    """A managed or ephemeral resource type. It implements `ResourceType`, which says what each method does."""

    def __init__(
        self,
        name: str,
        kind: Kind,
        root: Block,
        waiting: Waiting,
        *,
        warning: str = "",
        in_provider: bool = False,
        ephemeral: bool = False,
    ) -> None:
        self.name = name
        self.kind = kind
        self.root = root
        self.warning = warning
        self.in_provider = in_provider
        self._waiting = waiting
        self._ephemeral = ephemeral

    @property
    def api_version(self) -> str:
        return self.kind.api_version

    @property
    def kind_name(self) -> str:
        return self.kind.name

    @property
    def namespaced(self) -> bool:
        return self.kind.namespaced

    @property
    def schema(self) -> BlockSchema:
        return self.root.schema

    @cached_property
    def sensitive_names(self) -> list[str]:
        """The attributes that the provider's schema calls sensitive. It has none in a nested block."""
        fields = self.root.fields.values()
        return [each.name for each in fields if each.sensitive and each.in_provider and not each.write_only]

    def encode(self, arguments: Arguments) -> Desired:
        encoder = Encoder(allows_ephemeral=self._ephemeral)
        api_object = {"apiVersion": self.api_version, "kind": self.kind.name}
        api_object |= encoder.block(self.root, arguments, (), ())
        problems = encoder.problems or self._identify(api_object, arguments)
        if problems:
            raise ArgumentError(*problems)
        wait = self._wait(arguments, api_object)
        return Desired(
            api_object,
            sensitive=tuple(encoder.sensitive),
            implied=tuple(encoder.implied),
            write_only=encoder.write_only,
            wait_on_create=wait,
            wait_on_update=wait if self._waiting.on_update else None,
            timeouts=self._timeouts(arguments),
            wait_for_default_account=self._is_on("wait_for_default_service_account", arguments),
            auto_approve=self._is_on("auto_approve", arguments),
            run_once=self._is_on("run_once", arguments),
        )

    def _identify(self, api_object: ApiObject, arguments: Arguments) -> list[tuple[ValuePath, str, str]]:
        """Makes sure that the object says which one it is."""
        problems: list[tuple[ValuePath, str, str]] = []
        chosen = unmark(arguments.get("api_version"))[0]
        if isinstance(chosen, str) and chosen != self.api_version:
            problems.append((("api_version",), "Wrong API version", f"This {self.name} is {self.api_version}."))
        metadata = api_object.get("metadata", {})
        if type(metadata) is Unknown:
            keys = ("name", "namespace") if self.kind.namespaced else ("name",)
            api_object["metadata"] = dict.fromkeys((*keys, "labels", "annotations"), metadata)
        elif "name" not in metadata and "generateName" not in metadata:
            problems.append((("metadata", 0), "Missing name", 'The metadata needs a "name" or a "generate_name".'))
        elif isinstance(metadata.get("name"), str) and isinstance(metadata.get("generateName"), str):
            detail = 'The metadata takes a "name" or a "generate_name", not both.'
            problems.append((("metadata", 0, "generate_name"), "Conflicting arguments", detail))
        return problems

    def _is_on(self, switch: str, arguments: Arguments) -> bool:
        field = self.root.fields.get(switch)
        return field is not None and field.path is None and bool(unmark(arguments.get(switch, field.default))[0])

    def _wait(self, arguments: Arguments, api_object: ApiObject) -> Wait | None:
        waiting = self._waiting
        if waiting.wait is None or (waiting.switch and not self._is_on(waiting.switch, arguments)):
            return None
        if waiting.only_if and dig(api_object, *waiting.only_if[0]) != waiting.only_if[1]:
            return None
        phases = unmark_deep(arguments.get("target_state"))[0] if waiting.wait.phases else None
        return Wait(phases=tuple(phases)) if phases and is_known(phases) else waiting.wait

    def _timeouts(self, arguments: Arguments) -> Timeouts:
        if "timeouts" not in arguments:
            return self._waiting.timeouts
        declared = _only_block(unmark_deep(arguments["timeouts"])[0]) or {}
        seconds = {
            operation: parse_duration(text, ("timeouts", 0, operation))
            for operation, text in declared.items()
            if isinstance(text, str)
        }
        seconds.pop("read", None)  # A read never waits.
        return replace(self._waiting.timeouts, **seconds)

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        fields = self.root.fields
        names = fields if only is None else [name for name in fields if name in only]
        values = read_block(self.root, arguments or None, live, changing, names)
        namespace, name = self._place(arguments, live)
        known = type(namespace) is str and type(name) is str
        if "id" in values:
            values["id"] = (f"{namespace}/{name}" if namespace else name) if known else _UNKNOWN_TEXT
        if "api_version" in values:
            values["api_version"] = self.api_version
        if changing and "status" in values:
            values["status"] = Unknown(fields["status"].type)
        metadata = _only_block(values.get("metadata"))
        if metadata is not None:
            metadata["self_link"] = self._self_link(namespace, name) if known else _UNKNOWN_TEXT
            self._hide_internal_keys(metadata, _only_block(arguments.get("metadata")) or {})
            if changing:
                for moved in _MOVED_BY_A_WRITE:
                    metadata[moved] = Unknown(_block_of(self.root, "metadata").fields[moved].type)
        return values

    def _place(self, arguments: Arguments, live: ApiObject | None) -> tuple[Value, Value]:
        """The namespace and name, either of which may be unknown."""
        if live:
            return live["metadata"].get("namespace", ""), live["metadata"].get("name", "")
        declared = _only_block(arguments.get("metadata"))
        if declared is None:
            return _UNKNOWN_TEXT, _UNKNOWN_TEXT
        fields = _block_of(self.root, "metadata").fields
        namespace = (unmark(declared.get("namespace"))[0] or "default") if self.kind.namespaced else ""
        return namespace, unmark(declared.get("name"))[0] or fields["name"].default or _UNKNOWN_TEXT

    def _self_link(self, namespace: str, name: str) -> str:
        kind = self.kind
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"/{'apis' if kind.group else 'api'}/{kind.api_version}{scope}/{kind.plural}/{name}"

    def _hide_internal_keys(self, metadata: dict[str, Value], declared: Arguments) -> None:
        for name in ("labels", "annotations"):
            if isinstance(entries := metadata.get(name), MapValue) and entries and name not in declared:
                hidden = _JOB_LABELS if self.kind.name == "Job" else ()
                shown = {key: each for key, each in entries.items() if not (key in hidden or _INTERNAL_KEY.match(key))}
                metadata[name] = MapValue(shown, STRING)

    def display(self, api_object: ApiObject) -> dict[str, Value]:
        return display_block(self.root, api_object)

    def api_paths(self, path: ValuePath, api_object: ApiObject) -> list[ApiPath]:
        return api_paths(self.root, path, api_object)

    def argument_path(self, path: ApiPath, api_object: ApiObject) -> ValuePath:
        return argument_path(self.root, path)

    def parse_id(self, import_id: str) -> tuple[str, Identity]:
        parts = import_id.split("/")
        if self.kind.namespaced and len(parts) == 1:
            parts.insert(0, "default")
        if len(parts) != 1 + self.kind.namespaced or not all(parts):
            form = "NAMESPACE/NAME" if self.kind.namespaced else "NAME, since it is in no namespace"
            raise error(f'Invalid import ID "{import_id}"', f"The ID of a {self.kind.name} is {form}.")
        namespace = parts[0] if self.kind.namespaced else ""
        return self.api_version, Identity(self.kind.group, self.kind.name, namespace, parts[-1])

    def inheritable(self, desired: Desired, live: ApiObject) -> list[ApiPath]:
        return takeover.inheritable(self.root, desired, live)

    def provider_faults(self, desired: Desired, live: ApiObject) -> list[tuple[ApiPath, str]]:
        return takeover.provider_faults(self.root, desired, live)

    def align_sets(self, api_object: ApiObject, live: ApiObject) -> ApiObject:
        return takeover.align_sets(self.root, api_object, live)

    def arguments_for(
        self, api_object: ApiObject, provider_only: bool, *, explicit: bool = False
    ) -> tuple[Arguments, list[ApiPath]]:
        """The fewest arguments that encode to this object, and the fields that none can say.

        The values that the provider always sends come on top. Where one of those would change what the object
        means, `explicit` writes the meaning out. An imported object can go without: see `restated`.
        """
        finder = ArgumentFinder(api_object, provider_only=provider_only, explicit=explicit)
        arguments = finder.block(self.root, api_object, ())
        metadata = _only_block(arguments.get("metadata"))
        if metadata is not None and "name" in metadata:
            metadata.pop("generate_name", None)
        return arguments, finder.unsayable


def _only_block(value: Value) -> dict[str, Value] | None:
    """The one block of a type, however it is nested. None if it is absent or unknown."""
    value = unmark(value)[0]
    block: Any = value[0] if isinstance(value, list) and value else value
    return block if isinstance(block, dict) else None


def _block_of(parent: Block, name: str) -> Block:
    block = parent.fields[name].block
    assert block is not None
    return block


class TypedDataSource(TypedResource):
    """Its metadata says which object to read. Whatever else the provider lets a block declare has no effect."""

    def encode(self, arguments: Arguments) -> Desired:
        desired = super().encode(_identifying(arguments))
        return Desired(desired.object, sensitive=desired.sensitive)

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        """An empty `live` stands for an object that does not exist, whose attributes are null."""
        values = super().attributes(_identifying(arguments), live, only=only)
        if live is None and (metadata := _only_block(values.get("metadata"))):
            metadata |= {name: Unknown(metadata[name].type) for name in ("labels", "annotations")}
        if live == {}:
            return {name: value if name in ("id", "metadata") else None for name, value in values.items()}
        return values

    def _hide_internal_keys(self, metadata: dict[str, Value], declared: Arguments) -> None:
        """A data source shows them all."""


def _identifying(arguments: Arguments) -> Arguments:
    identifying = {name: value for name, value in arguments.items() if name in ("metadata", "api_version")}
    if (metadata := _only_block(arguments.get("metadata"))) is not None:
        place = {name: value for name, value in metadata.items() if name in ("name", "namespace")}
        identifying["metadata"] = [place] if isinstance(unmark(arguments["metadata"])[0], list) else place
    return identifying
