"""What a workspace's state holds, and the entries by which a run changes it."""

import uuid
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct, field

from hclk8s.base.structs import replace, showing
from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress
from hclk8s.mapping.objects import Identity
from hclk8s.state.records import PluginRecord, Record

#: The token of a state that was never written.
NO_STATE = "none"


class StoredOutput(NamedTuple):
    value: Any  # as `dump_value` writes it
    sensitive: bool = False
    #: The output as the document has it, with its exact type. It is written back for as long as the value stands.
    written: Mapping[str, Any] | None = None
    #: It is made of another state's sensitive output, which Terraform takes for a plain value.
    concealed: bool = False


class Remainder(NamedTuple):
    """What a document holds besides instances and outputs. It is written back as it was read."""

    #: Top-level keys, such as `terraform_version` and `check_results`.
    keys: Mapping[str, Any] = {}
    #: By a resource's address, its keys that hclk8s does not know.
    resource_keys: Mapping[str, Mapping[str, Any]] = {}
    #: By `NAMESPACE/TYPE`, which of the two public registries the document names for a provider.
    hosts: Mapping[str, str] = {}


class Restart(NamedTuple):
    """A workload whose pods must be restarted, since they read a Secret or ConfigMap before it changed."""

    #: The provider configuration of the Secret or ConfigMap.
    provider: str
    source: Identity
    workload: Identity
    #: The time of the workload's last restart before that. Any later one, whoever makes it, settles this.
    restarted_at: str

    def is_among(self, restarts: Iterable["Restart"]) -> bool:
        """Whenever each was found to be due."""
        return any(each[:3] == self[:3] for each in restarts)


class Intend(NamedTuple):
    """An object is about to be created or updated."""

    record: Record


class Withdraw(NamedTuple):
    """An intended write was never sent."""

    key: str


class Put(NamedTuple):
    record: Record


class Remove(NamedTuple):
    key: str


class Bind(NamedTuple):
    """A provider configuration that was unknown at plan has reached this cluster."""

    provider: str
    cluster: Fingerprint


class Owe(NamedTuple):
    restarts: tuple[Restart, ...]


class Settle(NamedTuple):
    """The restarts have been made, or what called for them has not happened."""

    restarts: tuple[Restart, ...]


Entry: TypeAlias = Intend | Withdraw | Put | Remove | Bind | Owe | Settle

_CONTENT = attrgetter(
    *("lineage", "serial", "records", "intents", "outputs", "clusters"),
    *("owed_restarts", "readings", "written_addresses", "remainder"),
)


class State(Struct):
    lineage: str = field(default_factory=lambda: str(uuid.uuid4()))
    serial: int = 0
    records: dict[str, Record] = field(default_factory=dict)
    #: Writes that were begun, or were about to be, and whose outcome is not known.
    intents: dict[str, Record] = field(default_factory=dict)
    outputs: dict[str, StoredOutput] = field(default_factory=dict)
    clusters: dict[str, Fingerprint] = field(default_factory=dict)
    owed_restarts: frozenset[Restart] = frozenset()
    #: The results of data sources that Terraform stored. They are kept for it, and never stand in for a read.
    readings: dict[str, Record] = field(default_factory=dict)
    #: Its results of `terraform_remote_state`, which are never written back. They say which other values are secret.
    remote_readings: tuple[PluginRecord, ...] = ()
    #: The addresses whose keys are really the text of a Secret. Terraform knows an instance by that text alone.
    written_addresses: dict[InstanceAddress, InstanceAddress] = field(default_factory=dict)
    remainder: Remainder = Remainder()
    #: Names the state of an earlier format that has been merged into this one, until that is marked as migrated.
    merged: str = ""
    #: Differs between any two stored versions. A plan is stale once it changes.
    token: str = NO_STATE
    #: Whether Terraform may read it where it is kept.
    is_shared: bool = False

    __repr__ = showing("lineage", "serial", "records", "intents", "clusters", "token")

    def __eq__(self, other: object) -> bool:
        """Where and when a state was read makes no difference."""
        return type(other) is State and _CONTENT(self) == _CONTENT(other)

    __ne__ = object.__ne__  # A struct's own would compare every field.

    @property
    def exists(self) -> bool:
        return self.token != NO_STATE

    @property
    def is_empty(self) -> bool:
        return not (self.records or self.intents)

    def play(self, entry: Entry) -> None:
        if isinstance(entry, Remove):
            self.records.pop(entry.key, None)
            self.intents.pop(entry.key, None)
        elif isinstance(entry, Put):
            key = entry.record.key
            self.records[key] = entry.record
            self.intents.pop(key, None)
        elif isinstance(entry, Bind):
            self.clusters[entry.provider] = entry.cluster
        elif isinstance(entry, Owe):
            self.owed_restarts = self._owed_besides(entry.restarts).union(entry.restarts)
        elif isinstance(entry, Settle):
            self.owed_restarts = self._owed_besides(entry.restarts)
        elif isinstance(entry, Withdraw):
            self.intents.pop(entry.key, None)
        else:
            self.intents[entry.record.key] = entry.record

    def _owed_besides(self, restarts: tuple[Restart, ...]) -> frozenset[Restart]:
        return frozenset(each for each in self.owed_restarts if not each.is_among(restarts))

    def copy(self) -> "State":
        """A state that can be changed without changing this one. Records are frozen, and shared."""
        return replace(
            self,
            records=dict(self.records),
            intents=dict(self.intents),
            outputs=dict(self.outputs),
            clusters=dict(self.clusters),
            readings=dict(self.readings),
            written_addresses=dict(self.written_addresses),
        )
