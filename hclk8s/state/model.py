"""What hclk8s remembers between runs, and the journal entries that change it."""

import uuid
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.state.records import Record


class Version(NamedTuple):
    """The saved version that a writer builds on. Serial 0 is a state that has only a lineage so far."""

    lineage: str
    serial: int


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
    #: The addresses there of the other providers' instances that `takeover` has made ours.
    taken: list[str] | None = None
    #: It held no other provider's resources, so none is left to Terraform if it can no longer be read.
    left_nothing: bool | None = None
    #: A bare `takeover` has taken everything, so it is never read again.
    is_ended: bool | None = None


class Intend(NamedTuple):
    """An object is about to be created or updated."""

    record: Record


class Put(NamedTuple):
    record: Record


class Remove(NamedTuple):
    key: str


class Bind(NamedTuple):
    """A provider configuration that was unknown at plan has reached this cluster."""

    provider: str
    cluster: Fingerprint


Entry: TypeAlias = Intend | Put | Remove | Bind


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
    #: Reading had to convert it. It must be saved before anything is added to its journal.
    is_outdated: bool = field(default=False, compare=False)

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
        elif isinstance(entry, Bind):
            self.clusters[entry.provider] = entry.cluster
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
