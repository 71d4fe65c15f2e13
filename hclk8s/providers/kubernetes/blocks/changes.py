"""A change to a Kubernetes object, with what its apply needs."""

from collections.abc import Iterable
from typing import Protocol, Self, runtime_checkable

from msgspec import field

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.values import UNKNOWN, Unknown, Value, is_known, sensitive, unmark, unmark_deep
from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.providers.kubernetes.diff.wanted import NO_CONCESSIONS, Concessions
from hclk8s.state.model import Restart
from hclk8s.state.records import FieldPath, ObjectRecord

#: A saved plan holds every secret but the values of these.
_WRITE_ONLY = frozenset({"data_wo", "binary_data_wo"})


@runtime_checkable
class RunsWorkloads(Protocol):
    """A change to an instance that may have workloads: an object's own, or that of a release."""

    def runs(self, uid: str) -> bool: ...

    def rolls(self, workload: Identity) -> bool:
        """Whether it gives the workload new pods in any case."""

    def restarting(self, restart: Restart) -> Change:
        """The change, made to restart the workload's pods too."""


class ObjectChange(Change, frozen=True):
    record: ObjectRecord | None = None
    #: The object that the block describes. None while its name is unknown, or yet to be generated.
    identity: Identity | None = None
    #: The object that `record` names, as the plan saw it.
    live: ApiObject | None = None
    concessions: Concessions = NO_CONCESSIONS
    #: The declared fields that the plan has warned the server will not honour.
    not_in_force: tuple[FieldPath, ...] = ()
    #: The objects that must exist before the new one can work, and those that the old one has been using.
    needs: tuple[Identity, ...] = ()
    used: tuple[Identity, ...] = ()
    #: The custom resource definition that the block describes, from which apply learns the schema too.
    definition: ApiObject | None = None
    #: For an update of a Secret or ConfigMap, the keys whose values change.
    changed_keys: tuple[str, ...] = ()
    #: The restarts that this write of a Secret or ConfigMap makes due, and those that this write of a workload makes.
    owes: tuple[Restart, ...] = ()
    settles: tuple[Restart, ...] = ()
    #: By name, the new size of each claim of a StatefulSet that is made again around its pods.
    grown_claims: dict[str, str] = field(default_factory=dict)

    @property
    def is_new(self) -> bool:
        has_new_name = self.supersedes or self.record is None or self.record.identity != self.identity
        return self.action is Action.CREATE or (self.action is Action.REPLACE and has_new_name)

    @property
    def leaves_pods(self) -> bool:
        """Whether its deletion spares what the object owns. One that a killed run began in that way must go on so."""
        is_orphaning = self.why is Why.TERMINATING and "orphan" in (dig(self.live, "metadata", "finalizers") or ())
        return self.why is Why.GROWING_CLAIMS or is_orphaning

    @property
    def object_name(self) -> str:
        return str((self.record.identity if self.record else self.identity) or "")

    @property
    def object_id(self) -> str:
        return identity.id if (identity := self.record.identity if self.record else self.identity) else ""

    def runs(self, uid: str) -> bool:
        return self.record is not None and self.record.uid == uid and not self.record.is_patch

    def rolls(self, workload: Identity) -> bool:
        is_certain = self.action is Action.REPLACE or is_known(self.after)
        return (self.restarts_pods and is_certain) or self.action is Action.DELETE

    def restarting(self, restart: Restart) -> Self:
        """A StatefulSet that is made again around its pods leaves the restart to the next run."""
        change = self
        if change.action in (Action.NONE, Action.WAIT):
            change = replace(change, action=Action.UPDATE, cause=Reason(Why.CONSUMES, str(restart.source)))
        if change.action is Action.UPDATE:
            change = replace(change, restarts_pods=True)
        return replace(change, settles=(*change.settles, restart)) if change.restarts_pods else change

    def as_creation(self) -> Self:
        return replace(Change.as_creation(self), live=None)

    def for_saving(self) -> Self:
        """The change still shows which write-only keys differ. Apply evaluates and reads their values again."""
        if _WRITE_ONLY.isdisjoint(self.arguments or ()) and not (self.record and self.record.write_only):
            return self
        earlier = unmark_deep(dig(self.before, "data"))[0]
        return replace(
            self,
            before=_blanked(self.before, earlier),
            after=_blanked(self.after, earlier),
            prior_attributes=_blanked(self.prior_attributes, None),
            live=self.live and self.live | {"data": UNKNOWN},
        )


def object_changes(changes: Iterable[Change]) -> list[ObjectChange]:
    return [each for each in changes if isinstance(each, ObjectChange)]


def _blanked(shown: Value, earlier: Value) -> Value:
    data = unmark(dig(shown, "data"))[0]
    if not isinstance(data, dict):
        return shown
    blanks = {key: "" if unmark(value)[0] == dig(earlier, key) else UNKNOWN for key, value in data.items()}
    return shown | {"data": {key: sensitive(blank) for key, blank in blanks.items()}}


def lacks_its_data(planned: ApiObject) -> bool:
    return isinstance(planned.get("data"), Unknown)
