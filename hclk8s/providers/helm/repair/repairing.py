"""Making a release's repairs: by themselves, or around an upgrade, where they do what Helm does not."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.refusals import Refusal, classify
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.objects import ApiObject, Identity, identity_of
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.apply.restarts import wait_for_rollouts
from hclk8s.providers.helm.apply.staleness import refuse_other_revision
from hclk8s.providers.helm.changes import ReleaseChange, Repair
from hclk8s.providers.helm.installed.objects import Manifest, manifests_in
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.repair.leftovers import is_abandonable
from hclk8s.providers.helm.repair.pruned_fields import under
from hclk8s.providers.helm.repair.repairs import fingerprint, returning_kind
from hclk8s.providers.helm.repair.restoring import as_stored, put_back, send_creation, send_patch
from hclk8s.providers.kubernetes.access.reader import built_in_kind
from hclk8s.providers.kubernetes.blocks.kinds import ROLLS_PODS, kind_of
from hclk8s.providers.kubernetes.diff.fields import MISSING, lookup

#: A controller may write an object's status between our read and our patch, and a kind is served a moment late.
_ATTEMPTS, _PAUSE_SECONDS = 20, 0.25


@asynccontextmanager
async def repairing(change: ReleaseChange, releases: Releases) -> AsyncIterator[None]:
    """Make the repairs around the release's own change, which is made inside."""
    if not change.repairs:
        yield
        return
    run, history = releases.run, await _history(change, releases)
    refuse_other_revision(change, history)
    manifests = await refuse_moved(change, history)
    await run.workers.run(run.journal.confirm)
    for repair in (each for each in change.repairs if each.precedes_helm):
        try:
            await _repaired_first(repair, manifests, [each.object for each in change.definitions], history)
        except ApiError as refusal:
            # The object may be valid again only once Helm has done its part. The same repair follows that.
            if classify(refusal) is not Refusal.INVALID:
                raise
    yield
    if change.runs_helm:
        history = await _history(change, releases)
        manifests = await _manifests(history)
        await run.workers.run(run.journal.confirm)
    workloads, shown = {}, {each.identity for each in change.objects if each.action is Action.DELETE}
    for repair in (each for each in change.repairs if not each.precedes_helm):
        if repair.action is Action.DELETE:
            if change.clearance and repair.identity in shown and repair.identity not in manifests:
                await _delete_leftover(change.clearance, repair, history)
            continue
        written = await _repaired(repair, manifests, history, is_guarded=not change.runs_helm)
        if written and kind_of(repair.identity) in ROLLS_PODS:
            workloads[repair.identity] = written
    await wait_for_rollouts(change, workloads.values(), history.reader, run)


async def refuse_moved(change: ReleaseChange, history: ReleaseHistory) -> Mapping[Identity, Manifest]:
    """Raise if an object that has drifted is no longer as the plan saw it. Return the installed manifests."""
    manifests = await _manifests(history)
    for repair in change.repairs:
        if repair.drift and (manifest := manifests.get(repair.identity)) and manifest.kind:
            live = await history.reader.fetch(manifest.kind, *repair.identity[2:])
            _refuse_other(repair, manifest, live)
    return manifests


def _refuse_other(repair: Repair, manifest: Manifest, live: ApiObject | None) -> None:
    now = (live["metadata"]["uid"], fingerprint(manifest, live, repair.paths)) if live else ("", "")
    if now != (repair.uid, repair.seen):
        raise error("The plan is stale", f"{repair.identity} has changed since the plan. Plan again.")


async def _history(change: ReleaseChange, releases: Releases) -> ReleaseHistory:
    assert change.record
    if history := await releases.checked_history(change.provider, change.record.attributes):
        return history
    raise _unreadable("its record cannot be read")


async def _manifests(history: ReleaseHistory) -> Mapping[Identity, Manifest]:
    """A plan holds no value to write, since some may be write-only. They are in Helm's record."""
    try:
        revision = await history.revision(history.deployed or history.latest)
        return await manifests_in(revision.manifest, history.namespace, history.reader)
    except NotInspectable as obstacle:
        raise _unreadable(str(obstacle)) from None


def _unreadable(why: str) -> DiagnosticError:
    return error("The release can no longer be checked", f"Now {why}. Plan again.")


async def _repaired_first(
    repair: Repair, manifests: Mapping[Identity, Manifest], definitions: Sequence[ApiObject], history: ReleaseHistory
) -> None:
    """The server goes on dropping a field for a moment after its definition has gained it."""
    if (old := manifests.get(repair.identity)) is None:
        return
    manifest = under(definitions, old)
    for _ in range(_ATTEMPTS):
        written = await _repaired(repair, {repair.identity: manifest}, history, is_guarded=False)
        if written is None or manifest is old:
            return
        if all(lookup(written, path, manifest.shape) is not MISSING for path in repair.restored):
            return
        await asyncio.sleep(_PAUSE_SECONDS)


async def _repaired(
    repair: Repair, manifests: Mapping[Identity, Manifest], history: ReleaseHistory, *, is_guarded: bool
) -> ApiObject | None:
    """Return the object, if it was written. An upgrade may have dropped it, or left nothing to do."""
    if (manifest := manifests.get(repair.identity)) is None:
        return None
    if repair.action is Action.CREATE:
        write = partial(_create, as_stored(manifest, history), list(manifests.values()))
    else:
        write = partial(_patch, repair, manifest, history, is_guarded)
    for _ in range(_ATTEMPTS):
        try:
            return await history.reader.request(write)
        except ApiError as refusal:
            if classify(refusal) not in (Refusal.STALE, Refusal.MISSING_KIND):
                raise
        await asyncio.sleep(_PAUSE_SECONDS)
    return await history.reader.request(write)


def _create(manifest: Manifest, others: Sequence[Manifest], cluster: Cluster) -> ApiObject | None:
    if (kind := manifest.kind or returning_kind(manifest, others)) is None:
        raise error("The plan is stale", f"The kind of {identity_of(manifest.object)} is not served. Plan again.")
    if not kind.namespaced:
        manifest.object["metadata"].pop("namespace", None)
    return send_creation(manifest._replace(kind=kind), cluster)


def _patch(
    repair: Repair, manifest: Manifest, history: ReleaseHistory, is_guarded: bool, cluster: Cluster
) -> ApiObject | None:
    live = cluster.get(manifest.kind, *repair.identity[2:]) if manifest.kind else None
    if is_guarded:
        _refuse_other(repair, manifest, live)
    if live is None or live["metadata"]["uid"] != repair.uid:
        return None
    stored = as_stored(manifest, history)
    result = put_back(stored, live, repair.restored, repair.removed)
    return None if result == live else send_patch(stored, live, result, cluster)


async def _delete_leftover(clearance: Clearance, repair: Repair, history: ReleaseHistory) -> None:
    """Only the very object that the plan showed, and only while it is the release's and is not to be kept."""
    reader, names = history.reader, (repair.api_version, repair.identity.kind)
    kind = built_in_kind(*names) or await reader.served_kind(*names)
    live = await reader.fetch(kind, *repair.identity[2:]) if kind else None
    if kind and live and live["metadata"]["uid"] == repair.uid and is_abandonable(live, history):
        await reader.request(lambda cluster: cluster.delete(kind, *repair.identity[2:], uid=repair.uid))
