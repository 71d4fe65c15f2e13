"""What hclk8s remembers between runs, and the journal entries that change it."""

import uuid
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress
from hclk8s.mapping.objects import ApiObject, Identity

#: The way to a field. The engine makes the steps; state only keeps them.
FieldPath: TypeAlias = tuple[str, ...]


class Status(StrEnum):
    READY = "ready"
    PENDING = "pending"  # written, but its wait has not ended well
    TAINTED = "tainted"
    AWAITING_DELETION = "awaiting_deletion"  # its replacement was created first


class Inherited(NamedTuple):
    """What an object that someone else made came with."""

    values: tuple[FieldPath, ...] = ()  # undeclared, and resent
    unsent: tuple[FieldPath, ...] = ()  # always sent by the provider, but lacking here
    faults: tuple[FieldPath, ...] = ()  # made by a fault of the provider, and left so
    managers: tuple[str, ...] = ()  # the field managers that we took over from
    sharers: tuple[str, ...] = ()  # the managers of the rest of an object of which we took over only a part


@dataclass(frozen=True, slots=True)
class Record:
    """One resource instance."""

    address: InstanceAddress
    provider: str = ""
    identity: Identity | None = None
    api_version: str = ""
    uid: str = ""
    manager: str = ""
    dependencies: tuple[str, ...] = ()
    sent: ApiObject = field(default_factory=dict)
    returned: ApiObject = field(default_factory=dict)
    sensitive: tuple[FieldPath, ...] = ()
    #: Where values have been sensitive before, with `*` for any item or key. A rollback can bring them back.
    once_sensitive: tuple[FieldPath, ...] = ()
    inherited: Inherited = field(default=Inherited())
    status: Status = Status.READY
    settings: dict[str, Any] = field(default_factory=dict)
    attributes: Any = None  # for types with no live object

    @property
    def key(self) -> str:
        """Unique in a state: an object that awaits deletion shares its address with its replacement."""
        if self.status is Status.AWAITING_DELETION:
            # Terraform's state has no UID for a manifest.
            return f"{self.address} ({self.uid or '/'.join(self.identity or ())})"
        return str(self.address)


class StoredOutput(NamedTuple):
    value: Any  # as `dump_value` writes it
    sensitive: bool = False


class TerraformOrigin(NamedTuple):
    """The version of Terraform's state that ours was made from."""

    lineage: str
    serial: int
    #: By address, the attributes of other providers' resources that references need, and that are not secret.
    values: dict[str, dict[str, Any]] | None = None
    #: The serial that an apply last read those resources from, if that is a later one.
    applied_serial: int | None = None


class Intend(NamedTuple):
    """The cluster is about to be written to."""

    record: Record


class Put(NamedTuple):
    record: Record


class Remove(NamedTuple):
    key: str


Entry: TypeAlias = Intend | Put | Remove


@dataclass(slots=True)
class State:
    """A saved version, plus the journal entries written since."""

    lineage: str = field(default_factory=lambda: str(uuid.uuid4()))
    serial: int = 0
    records: dict[str, Record] = field(default_factory=dict)
    intents: dict[str, Record] = field(default_factory=dict)
    outputs: dict[str, StoredOutput] = field(default_factory=dict)
    clusters: dict[str, Fingerprint] = field(default_factory=dict)
    terraform: TerraformOrigin | None = None
    played: int = field(default=0, compare=False)  # entries since the last save
    #: The stored form has the text of a Secret as a key, which reading replaced. Saving it again removes the text.
    stores_secret_keys: bool = False

    @property
    def exists(self) -> bool:
        return bool(self.serial or self.played)

    @property
    def version_token(self) -> str:
        """Changes with every save and every journal entry. All states that were never written share one."""
        return f"{self.lineage}/{self.serial}/{self.played}" if self.exists else "none"

    def play(self, entry: Entry) -> None:
        self.played += 1
        if isinstance(entry, Remove):
            self.records.pop(entry.key, None)
            self.intents.pop(entry.key, None)
        elif isinstance(entry, Put):
            key = entry.record.key
            self.records[key] = entry.record
            self.intents.pop(key, None)
        else:
            self.intents[entry.record.key] = entry.record

    def copy(self) -> "State":
        """A state that can be changed without changing this one. Records are frozen, and shared."""
        return replace(
            self,
            records=dict(self.records),
            intents=dict(self.intents),
            outputs=dict(self.outputs),
            clusters=dict(self.clusters),
        )
