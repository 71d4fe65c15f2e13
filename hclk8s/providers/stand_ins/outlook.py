"""What the other steps of a rehearsal's apply define, and which of it is still to come."""

import time
from collections.abc import Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

from msgspec import Struct, field

from hclk8s.cluster.suppliers import may_supply, target_values
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.changes import WRITING, Action, Change
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import Value
from hclk8s.mapping.objects import Identity
from hclk8s.providers.kubernetes.blocks.changes import object_changes

_OUTLOOKS: WeakKeyDictionary[RunContext, "Outlook"] = WeakKeyDictionary()


class Outlook(Struct, eq=False):
    """Threads read it while the event loop writes, so each collection is replaced and never changed."""

    #: The run's own list, which only grows.
    failed: Sequence[InstanceAddress]
    defined: frozenset[Identity] = frozenset()
    #: The changes that have yet to finish, each with the objects that it writes.
    coming: Mapping[InstanceAddress, tuple[Change, frozenset[Identity]]] = field(default_factory=dict)
    #: Each custom resource, by the names of the Secrets and ConfigMaps that its operator may make.
    mentions: Mapping[str, Identity] = field(default_factory=dict)
    #: When a step was last seen to get on.
    moved_at: float = field(default_factory=time.monotonic)

    def note(self, change: Change, objects: Mapping[Identity, Value]) -> None:
        if change.action is Action.DELETE:
            return
        self.defined |= objects.keys()
        if change.action in WRITING:
            self.coming = {**self.coming, change.address: (change, frozenset(objects))}
        custom = (each for each in objects if may_supply(each.group, each.kind))
        named = {name: each for each in custom for name in (each.name, *texts_in(list(target_values(objects[each]))))}
        self.mentions = {**self.mentions, **named}

    def note_objects(self, changes: Iterable[Change]) -> None:
        for change in object_changes(changes):
            if change.identity:
                self.note(change, {change.identity: change.after or change.live})

    def finish(self, change: Change) -> None:
        self.coming = {address: each for address, each in self.coming.items() if address != change.address}
        self.moved_at = time.monotonic()

    def failure_before(self, change: Change) -> InstanceAddress | None:
        """The change itself, or one that it depends on, if that has failed."""
        earlier = change.schedule.dependencies
        return next((each for each in self.failed if each == change.address or str(each.resource) in earlier), None)

    def supplier_of(self, identity: Identity) -> Change | None:
        return next((change for change, objects in self.coming.values() if identity in objects), None)

    def awaits(self, kind_name: str) -> bool:
        return any(each.kind == kind_name for _, objects in self.coming.values() for each in objects)


def outlook_of(run: RunContext) -> Outlook:
    return _OUTLOOKS.setdefault(run, Outlook(run.failed))
