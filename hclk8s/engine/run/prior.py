"""The records that a plan starts from, and which block lays claim to each."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.model import Configuration
from hclk8s.config.moves import resolve_moves
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.state.model import State
from hclk8s.state.records import Record


def recovered(state: State) -> dict[str, Record]:
    """The records, with what an interrupted run may or may not have done."""
    records = dict(state.records)
    for key, intent in state.intents.items():
        earlier = records.get(key)
        records[key] = earlier.after_interrupted(intent) if earlier else intent
    return records


class PriorState:
    def __init__(
        self, records: Iterable[Record], moves: Mapping[InstanceAddress, InstanceAddress] | None = None
    ) -> None:
        moves = moves or {}
        self.moved_from = {new: old for old, new in moves.items()}
        self._hold([replace(each, address=moves[each.address]) if each.address in moves else each for each in records])
        self._claimed: set[str] = set()

    def _hold(self, records: list[Record]) -> None:
        self.records = records
        self._current = {each.address: each for each in self.records if not each.deposed}
        self._by_object: dict[Hashable, list[Record]] = {}
        for record in self.records:
            if key := record.object_key:
                self._by_object.setdefault(key, []).append(record)

    def correct(self, by_key: Mapping[str, Record]) -> None:
        """Put other records in place of some, before any block has claimed those."""
        if by_key:
            self._hold([by_key.get(each.key, each) for each in self.records])

    @classmethod
    def of(cls, state: State, configuration: Configuration, warn: Callable[[Diagnostic], None]) -> "PriorState":
        """The state's records, at the addresses that `moved` blocks give them."""
        records = recovered(state).values()
        return cls(records, resolve_moves(configuration, {record.address for record in records}, warn))

    def at(self, address: InstanceAddress) -> Record | None:
        return self._current.get(address)

    def about(self, object_key: Hashable) -> list[Record]:
        """The records with this `object_key`. Their providers may reach different places."""
        return self._by_object.get(object_key, [])

    def claim(self, record: Record) -> None:
        """A block describes the record's object, so the object must not be deleted on another block's account."""
        self._claimed.add(record.key)

    def is_claimed(self, record: Record) -> bool:
        return record.key in self._claimed

    def unclaimed(self) -> Iterator[Record]:
        return (record for record in self.records if record.key not in self._claimed)
