"""A change to a release, with what it does to the release's objects."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import CREATING, Action, Drift
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.values import Value, equal, is_known, sensitive
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.state.model import Restart
from hclk8s.state.records import RELEASE_TYPE as RELEASE_TYPE
from hclk8s.state.records import FieldPath

#: These repeat the values and the rendered chart, in which the plugin hides only some secrets.
_REVEALING = ("values", "notes", "manifest", "resources")


class ObjectDifference(NamedTuple):
    """What happens to one object. The two sides are manifests, with `Marked` and `Unknown` inside."""

    identity: Identity
    action: Action
    before: Value = None
    after: Value = None
    restarts_pods: bool = False
    drift: tuple[Drift, ...] = ()
    holds_data: bool = False
    #: It exists already, and the installed revision does not have it.
    is_taken_over: bool = False


class Repair(NamedTuple):
    """A write to one object that we make, and not Helm. Its values are those of the installed manifest."""

    identity: Identity
    action: Action
    #: Of the object that the plan saw, if it saw one.
    uid: str = ""
    restored: tuple[FieldPath, ...] = ()
    removed: tuple[FieldPath, ...] = ()
    #: What it undoes, and a digest of that. It has neither if it only finishes an upgrade's work.
    drift: tuple[Drift, ...] = ()
    seen: str = ""
    #: Why it cannot be made, if it cannot.
    refusal: str = ""
    precedes_helm: bool = False
    #: The version in which to delete the object, which no manifest has by then.
    api_version: str = ""

    @property
    def paths(self) -> tuple[FieldPath, ...]:
        return (*self.restored, *self.removed)


class Hook(NamedTuple):
    event: str
    identity: Identity
    #: Its manifest, with `Marked` and `Unknown` inside.
    manifest: Value = None


class ShippedDefinition(NamedTuple):
    """A definition in a chart's `crds/`, which `-upgrade-crds` applies."""

    object: ApiObject
    #: Tells the live definition that the plan saw from any other. It is empty if there was none.
    edition: str


class Chart(NamedTuple):
    name: str
    version: str
    app_version: str
    #: Of its templates and files, and of its default values, which also depend on the subcharts that are enabled.
    digest: str = ""
    defaults_digest: str = ""
    #: Of the archive, if Helm downloads one. Only this covers the subcharts' templates, which Helm does not record.
    archive_digest: str = ""


class ReleaseChange(HostedChange, frozen=True):
    objects: tuple[ObjectDifference, ...] = ()
    hooks: tuple[Hook, ...] = ()
    #: Why the plan cannot say what happens to the objects, if it cannot.
    obstacle: str = ""
    #: Why the objects are only the best that can be said before apply, if they are. Apply previews them again.
    provisional_because: str = ""
    #: The chart that is installed, and the one that will be.
    chart_before: Chart | None = None
    chart_after: Chart | None = None
    #: The release's latest revision as the plan saw it, which is 0 if it had none.
    revision: int | None = None
    #: What apply writes before Helm runs. `objects` has their differences.
    definitions: tuple[ShippedDefinition, ...] = ()
    repairs: tuple[Repair, ...] = ()
    #: The plugin sees no change, and must upgrade all the same.
    forces_upgrade: bool = False
    #: The digest of a local chart's files, as the plan saw them.
    chart_digest: str = ""
    #: The UIDs of its live workloads, and the restarts of those that apply makes.
    workloads: tuple[str, ...] = ()
    settles: tuple[Restart, ...] = ()

    @property
    def runs_helm(self) -> bool:
        """Whether apply installs or upgrades. An update may also only change marks, repair or restart."""
        is_edited = self.action is Action.UPDATE and not equal(self.attributes, self.prior_attributes)
        return self.action in CREATING or self.forces_upgrade or is_edited

    def runs(self, uid: str) -> bool:
        return uid in self.workloads

    def rolls(self, workload: Identity) -> bool:
        return any(
            each.identity == workload and (each.restarts_pods or each.action is Action.DELETE) for each in self.objects
        )

    def restarting(self, restart: Restart) -> Self:
        """The restart is a patch of the workload, so an unchanged release gets no new revision."""
        change = replace(self, settles=(*self.settles, restart))
        if self.rolls(restart.workload):
            return change
        if self.action is Action.NONE:
            change = replace(change, action=Action.UPDATE, cause=Reason(Why.CONSUMES, str(restart.source)))
        objects = {each.identity: each for each in self.objects}
        unchanged = ObjectDifference(restart.workload, Action.UPDATE, {}, {})
        objects[restart.workload] = objects.get(restart.workload, unchanged)._replace(restarts_pods=True)
        return replace(change, objects=tuple(objects.values()), restarts_pods=True)

    def as_creation(self) -> Self:
        """The preview took the old release for gone, so apply makes another."""
        return replace(
            HostedChange.as_creation(self).as_provisional(),
            objects=tuple(each for each in self.objects if each.action is not Action.DELETE),
            hooks=tuple(each for each in self.hooks if not each.event.endswith("-delete")),
            chart_before=None,
            revision=None,
        )

    def shown(self, attributes: Value) -> Value:
        return without_revealing(attributes) if self.address.type == RELEASE_TYPE else attributes

    def with_differences(self, rewrite: Callable[[Value, Value], tuple[Value, Value]]) -> Self:
        sides = [rewrite(each.before, each.after) for each in self.objects]
        objects = (each._replace(before=old, after=new) for each, (old, new) in zip(self.objects, sides, strict=True))
        hooks = (each._replace(manifest=rewrite(None, each.manifest)[1]) for each in self.hooks)
        return replace(HostedChange.with_differences(self, rewrite), objects=tuple(objects), hooks=tuple(hooks))


def without_revealing(attributes: Value) -> Value:
    """Mark those of a release's attributes that may quote a secret."""
    if not isinstance(attributes, dict):
        return attributes

    def masked(members: Value, names: Iterable[str]) -> Value:
        if isinstance(members, list):
            return [masked(each, names) for each in members]
        if not isinstance(members, dict):
            return members
        return {
            name: sensitive(each) if name in names and each and is_known(each) else each
            for name, each in members.items()
        }

    metadata = {"metadata": masked(attributes["metadata"], _REVEALING)} if "metadata" in attributes else {}
    return masked(attributes, _REVEALING[2:]) | metadata
