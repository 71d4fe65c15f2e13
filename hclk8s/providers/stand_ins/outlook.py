"""What the other steps of a rehearsal's apply define, and which of it is still to come."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.changes import WRITING, Action, Change
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.trees import leaves, texts_in
from hclk8s.hcl.values import Value, unmark_deep
from hclk8s.mapping.objects import Identity
from hclk8s.providers.kubernetes.blocks.changes import object_changes

#: Where operators' kinds name what they write, beside a `secretName`; and where that is something that they read.
_TARGETS = (("target", "name"), ("destination", "name"), ("writeConnectionSecretToRef", "name"))
_SOURCES = frozenset({"tls", "volumes"})
_OUTLOOKS: WeakKeyDictionary[RunContext, "Outlook"] = WeakKeyDictionary()


@dataclass(eq=False)
class Outlook:
    """Threads read it while the event loop writes, so each collection is replaced and never changed."""

    defined: frozenset[Identity] = frozenset()
    #: The changes that have yet to finish, each with the objects that it writes.
    coming: Mapping[InstanceAddress, tuple[Change, frozenset[Identity]]] = field(default_factory=dict)
    #: Each custom resource, by the names of the Secrets and ConfigMaps that its operator may make.
    mentions: Mapping[str, Identity] = field(default_factory=dict)
    failed: frozenset[InstanceAddress] = frozenset()
    #: When a step was last seen to get on.
    moved_at: float = field(default_factory=time.monotonic)

    def note(self, change: Change, objects: Mapping[Identity, Value]) -> None:
        if change.action is Action.DELETE:
            return
        self.defined |= objects.keys()
        if change.action in WRITING:
            self.coming = {**self.coming, change.address: (change, frozenset(objects))}
        custom = (each for each in objects if is_custom(each.group))
        named = {name: each for each in custom for name in (each.name, *_targets_of(objects[each]))}
        self.mentions = {**self.mentions, **named}

    def note_objects(self, changes: Iterable[Change]) -> None:
        for change in object_changes(changes):
            if change.identity:
                self.note(change, {change.identity: change.after or change.live})

    def finish(self, change: Change) -> None:
        self.coming = {address: each for address, each in self.coming.items() if address != change.address}
        self.moved_at = time.monotonic()

    @contextmanager
    def noting_failure(self, change: Change) -> Iterator[None]:
        try:
            yield
        except DiagnosticError:
            self.failed |= {change.address}
            raise

    def failure_before(self, change: Change) -> InstanceAddress | None:
        """The change itself, or one that it depends on, if that has failed."""
        earlier = change.schedule.dependencies
        return next((each for each in self.failed if each == change.address or str(each.resource) in earlier), None)

    def supplier_of(self, identity: Identity) -> Change | None:
        return next((change for change, objects in self.coming.values() if identity in objects), None)

    def awaits(self, kind_name: str) -> bool:
        return any(each.kind == kind_name for _, objects in self.coming.values() for each in objects)


def outlook_of(run: RunContext) -> Outlook:
    return _OUTLOOKS.setdefault(run, Outlook())


def _targets_of(custom_resource: Value) -> Iterator[str]:
    for path, leaf in leaves(unmark_deep(custom_resource)[0]):
        if path[-2:] in _TARGETS or (path[-1:] == ("secretName",) and _SOURCES.isdisjoint(path)):
            yield from texts_in(leaf)


def is_custom(group: str) -> bool:
    """Whether only an operator acts on the group's objects. Kubernetes' own groups have no dot, or are listed."""
    own = ("admissionregistration", "apiextensions", "certificates", "networking", "rbac.authorization", "storage")
    return "." in group and group.removesuffix(".k8s.io") not in (*own, "apiregistration", "node", "scheduling")
