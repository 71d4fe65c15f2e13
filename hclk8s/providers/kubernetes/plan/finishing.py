"""What a plan hands to apply, and nothing that it must not hold."""

from collections.abc import Iterable, Mapping

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.engine.model.changes import CREATING, Action
from hclk8s.hcl.trees import with_value
from hclk8s.hcl.values import EPHEMERAL, SENSITIVE, UNKNOWN, Value, marked_paths, marks_within, sensitive
from hclk8s.mapping.objects import dig
from hclk8s.providers.kubernetes.access.reader import cluster_key
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, kind_of
from hclk8s.providers.kubernetes.blocks.needs import needs_of
from hclk8s.providers.kubernetes.blocks.waits import must_wait, wait_for
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, Planned


def finish_change(planned: Planned, clusters: Mapping[str, Fingerprint]) -> None:
    change, declaration, reader = planned
    if change.identity and kind_of(change.identity) == DEFINITION and not declaration.is_patch:
        change.definition = reader.definitions.get(change.identity.name)
    if change.action is Action.NONE:
        change.live = None
        return
    change.arguments = declaration.arguments
    if EPHEMERAL in marks_within(declaration.arguments):
        change.after = _without_new_secrets(change.before, change.after)
    change.needs = needs_of(declaration.desired.object, declaration.kind)
    if declaration.is_patch and change.identity:
        change.needs += (change.identity,)
    change.waits = must_wait(declaration) or wait_for(declaration, first=True) is not None or declaration.kind is None
    change.reuses_name = change.action is Action.REPLACE and _reuses_name(change, clusters)


def _reuses_name(change: ObjectChange, clusters: Mapping[str, Fingerprint]) -> bool:
    old = change.record
    if old is None:
        return False
    # Until apply has worked a name out, it may be the old one. A generated name never is.
    if change.identity is None:
        return "generateName" not in old.sent.get("metadata", {}) and not change.create_before_destroy
    is_one_cluster = cluster_key(clusters.get(old.provider)) == cluster_key(clusters.get(change.provider))
    return old.identity == change.identity and is_one_cluster


def _without_new_secrets(before: Value, after: Value) -> Value:
    """Make every changed secret unknown, since an object does not tell an ephemeral value from other secrets."""
    for path in marked_paths(after, SENSITIVE):
        if dig(before, *path) != dig(after, *path):
            after = with_value(after, path, sensitive(UNKNOWN))
    return after


def note_awaited(changes: Iterable[ObjectChange], planning: ClusterPlanning) -> None:
    """Mark the changes whose cluster is known only after apply. Apply plans those again, against that cluster."""
    awaited = {name for name, reader in planning.clusters.by_provider.items() if reader.awaited}
    for change in changes:
        if change.provider in awaited:
            change.unchecked = change.awaits_provider = True
            change.is_provisional |= change.action in (*CREATING, Action.UPDATE)
    planning.clusters.release_awaited(planning.run)
