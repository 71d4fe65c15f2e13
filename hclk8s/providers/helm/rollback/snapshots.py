"""A release just before and just after a change, kept in memory for a rollback."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from hclk8s.base.structs import showing
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.reading import read_objects
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import Value, unmark_deep
from hclk8s.mapping.objects import ApiObject, Identity, Kind
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.installed.objects import manifests_in
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory


class Snapshot(Struct, frozen=True):
    history: ReleaseHistory
    #: By revision, the Secrets or ConfigMaps that hold those of Helm's records which were read.
    records: Mapping[int, ApiObject]
    #: Every object that was looked for, with what each revision that was read declares of it, oldest first.
    kinds: Mapping[Identity, Kind]
    declared: Mapping[Identity, list[ApiObject]]
    #: Those that exist, and are not being deleted.
    objects: Mapping[Identity, ApiObject]

    __repr__ = showing()


class ReleaseWrite(NamedTuple):
    before: Snapshot
    after: Snapshot
    is_uninstall: bool


@asynccontextmanager
async def keeping(
    releases: Releases, change: ReleaseChange, release: Value, *, is_uninstall: bool = False
) -> AsyncIterator[None]:
    """Give the journal the release before and after what is done inside, or else why it could not be read."""
    keep, before = partial(releases.run.journal.keep_write, change.key), None
    try:
        history = await releases.history(change.provider, release)
        taken_over = {} if is_uninstall else await _taken_over(change, history)
        numbers = sorted({history.deployed or history.latest, history.latest}) if history.exists else []
        before = await _snapshot(history, numbers, taken_over)
    except NotInspectable as obstacle:
        keep(obstacle)
    try:
        yield
    finally:
        try:
            if before:
                history = await releases.history(change.provider, release)
                numbers = sorted(each for each in history.statuses if each > before.history.latest)
                keep(ReleaseWrite(before, await _snapshot(history, numbers, before.kinds), is_uninstall))
        except (NotInspectable, DiagnosticError, Stopped) as failure:
            keep(failure if isinstance(failure, NotInspectable) else NotInspectable("it could not be read afterwards"))


async def _taken_over(change: ReleaseChange, history: ReleaseHistory) -> dict[Identity, Kind]:
    versions = {
        each.identity: unmark_deep(each.after)[0]["apiVersion"] for each in change.objects if each.is_taken_over
    }
    kinds = {name: await history.reader.served_kind(version, name.kind) for name, version in versions.items()}
    return {name: kind for name, kind in kinds.items() if kind}


async def _snapshot(history: ReleaseHistory, numbers: list[int], others: Mapping[Identity, Kind]) -> Snapshot:
    reader, records, kinds = history.reader, {}, dict(others)
    declared: dict[Identity, list[ApiObject]] = {}
    for number in numbers:
        manifests = await manifests_in((await history.revision(number)).manifest, history.namespace, reader)
        if stored := await reader.request(partial(stored_record, history, number)):
            records[number] = stored
        for name, each in manifests.items():
            declared.setdefault(name, []).append(each.object)
            # The release may have brought the kind itself.
            if kind := each.kind or await reader.served_kind(each.object["apiVersion"], name.kind, fresh=True):
                kinds.setdefault(name, kind)
    found = await reader.request(lambda cluster: read_objects(cluster, [(kind, name) for name, kind in kinds.items()]))
    if unread := [name for name, live in found.items() if not isinstance(live, dict | None)]:
        raise NotInspectable(f"this account may not read {unread[0]}")
    return Snapshot(
        history,
        records,
        kinds,
        declared,
        {
            name: live
            for name, live in found.items()
            if isinstance(live, dict) and "deletionTimestamp" not in live["metadata"]
        },
    )


def stored_record(history: ReleaseHistory, number: int, cluster: Cluster) -> ApiObject | None:
    return cluster.get(history.kind, history.namespace, history.record_name(number))
