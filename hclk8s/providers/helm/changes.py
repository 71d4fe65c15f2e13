"""A change to a release, with what it does to the release's objects."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hclk8s.engine.model.changes import Action, Drift
from hclk8s.hcl.values import Value, is_known, sensitive
from hclk8s.mapping.objects import Identity
from hclk8s.providers.hosted.changes import HostedChange

RELEASE_TYPE = "helm_release"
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


class Hook(NamedTuple):
    event: str
    identity: Identity


@dataclass(frozen=True, slots=True)
class ReleaseChange(HostedChange):
    objects: tuple[ObjectDifference, ...] = ()
    hooks: tuple[Hook, ...] = ()
    #: Why the plan cannot say what happens to the objects, if it cannot.
    obstacle: str = ""
    #: The plugin sees no change, and must upgrade all the same.
    forces_upgrade: bool = False
    #: The digest of a local chart's files, as the plan saw them.
    chart_digest: str = field(default="", repr=False)

    def shown(self, attributes: Value) -> Value:
        return without_revealing(attributes) if self.address.type == RELEASE_TYPE else attributes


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
