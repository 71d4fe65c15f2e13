"""A rehearsal's part while Helm installs, upgrades or uninstalls a release."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from msgspec import Struct, field

from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import DEFINITION
from hclk8s.cluster.parking import calls_program
from hclk8s.cluster.reading import read_objects
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.pretences import Pretence
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import Value
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of
from hclk8s.plugins.client import Answer, Problem
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.installed.objects import Manifest, manifests_in
from hclk8s.providers.helm.installed.releases import ReleaseHistory
from hclk8s.providers.helm.previews.preview import Preview
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.kinds import CLAIM, JOB, RUNS_ONCE, RUNS_PODS, kind_of
from hclk8s.providers.stand_ins.attending import PAUSE, Attendant, end_pod, is_ready
from hclk8s.providers.stand_ins.finalizers import let_go
from hclk8s.providers.stand_ins.marks import MANAGER
from hclk8s.providers.stand_ins.outlook import outlook_of
from hclk8s.providers.stand_ins.programs import park, pretence_about
from hclk8s.providers.stand_ins.supplies import Supplies


def note_releases(run: RunContext, changes: Iterable[Change]) -> None:
    for change in changes:
        if isinstance(change, ReleaseChange):
            kept = {each.identity: each.after for each in change.objects if each.action is not Action.DELETE}
            outlook_of(run).note(change, kept | {each.identity: each.manifest for each in change.hooks})


class _Install(Struct, eq=False):
    """Its methods run on the workers' threads."""

    attendant: Attendant
    #: The workloads and claims that Helm waits for, the hooks among them, and what it deletes.
    awaited: Mapping[Identity, Kind]
    hooks: Mapping[Identity, Kind]
    going: Mapping[Identity, Kind] = field(default_factory=dict)
    #: The APIServices and definitions that name a program, and have not been seen yet.
    unparked: dict[Identity, Kind] = field(default_factory=dict)
    mistake: DiagnosticError | None = None
    #: The versions from before Helm began. Their troubles are what the upgrade may be there to fix.
    _outdated: frozenset[tuple[str, int]] = frozenset()

    def begin(self) -> None:
        self._outdated = frozenset(map(_version, self._lives()))

    def look(self) -> None:
        cluster = self.attendant.cluster
        self.park()
        for identity, kind in self.going.items():
            let_go(kind, identity, self.attendant.supplies.pretences, cluster)
        lives = self._lives()
        written = [each for each in lives if _version(each) not in self._outdated]
        if self.mistake is None:
            try:
                self.attendant.supplies.supply()
                self.attendant.attend(written)
            except DiagnosticError as mistake:
                self.mistake = mistake
        for live in written:
            if live["kind"] == "Pod" and identity_of(live) in self.hooks:
                self.attendant.finish(live)
        for live in lives if self.mistake else ():
            if not is_ready(live) and "deletionTimestamp" not in live["metadata"]:
                self._end_wait_for(live)

    def park(self) -> None:
        cluster = self.attendant.cluster
        self.unparked = {each: kind for each, kind in self.unparked.items() if not park(kind, each.name, cluster)}

    def _lives(self) -> list[ApiObject]:
        found = read_objects(self.attendant.cluster, [(kind, each) for each, kind in self.awaited.items()])
        return [each for each in found.values() if isinstance(each, dict)]

    def _end_wait_for(self, live: ApiObject) -> None:
        """The plugin cannot be interrupted. Helm gives up when a hook fails, or what it waits for has gone."""
        cluster, identity = self.attendant.cluster, identity_of(live)
        where = self.awaited[identity], identity.namespace, identity.name
        with suppress(ApiError):
            if identity not in self.hooks:
                cluster.delete(*where, uid=live["metadata"]["uid"])
            elif kind_of(identity) == JOB:
                cluster.merge_patch(*where, {"spec": {"activeDeadlineSeconds": 1}}, manager=MANAGER)
            else:
                end_pod(cluster, live, "Failed")


async def rehearse_install(
    run: RunContext,
    change: ReleaseChange,
    reader: ClusterReader,
    preview: Preview,
    release: Value,
    send: Callable[[], Awaitable[Answer]],
) -> Answer:
    """Raises a mistake that shows before Helm begins. One that shows later takes the place of Helm's error."""
    event = "upgrade" if change.action is Action.UPDATE else "install"
    hooks = {} if release.get("disable_webhooks") else _hooks_at(event, preview.hooks)
    everything = {**preview.objects, **hooks}
    outlook_of(run).note(change, {identity: each.object for identity, each in everything.items()})
    waits = bool(release.get("wait") or release.get("atomic"))
    awaited = {
        identity: each
        for identity, each in preview.objects.items()
        if waits
        and kind_of(identity) in (*RUNS_PODS, CLAIM)
        and (kind_of(identity) != JOB or release.get("wait_for_jobs"))
    }
    install = await _install_of(run, change, reader, awaited, hooks)
    supplies = install.attendant.supplies
    supplies.check_keys(each.object for each in everything.values())
    await run.workers.run(supplies.supply)
    await run.workers.run(install.begin)
    objects = [(each.object, each.kind) for each in everything.values()]
    objects += [(each, DEFINITION) for each in preview.prerequisites if each.get("kind") == DEFINITION.name]
    calling = {identity_of(each): kind for each, kind in objects if kind and calls_program(each)}
    supplies.pretences.update(pretence_about(each) for each, _ in objects if calls_program(each))
    install.unparked = dict(calling)
    try:
        async with _looking(install):
            result = await send()
    finally:
        outlook_of(run).finish(change)
    if install.mistake:
        result = result._replace(
            problems=[Problem(True, each.summary, each.detail) for each in install.mistake.diagnostics]
        )
    # An upgrade may have put back what was parked already.
    install.unparked = calling
    with suppress(Stopped):
        await run.workers.run(install.park)
        rest = [_placed(identity, each) for identity, each in preview.objects.items() if identity not in awaited]
        unawaited = Supplies(supplies.cluster, change, supplies.outlook, supplies.pretences, rest, supplies.hooks)
        run.warnings.extend(await run.workers.run(unawaited.supply_once))
    return result


@asynccontextmanager
async def attended_uninstall(run: RunContext, change: Change, history: ReleaseHistory) -> AsyncIterator[None]:
    revision, reader = await history.revision(history.latest), history.reader
    hooks = _hooks_at("delete", await manifests_in(revision.hooks_manifest, history.namespace, reader))
    install = await _install_of(run, change, reader, {}, hooks)
    objects = await manifests_in(revision.manifest, history.namespace, reader)
    install.going = {
        identity: each.kind
        for identity, each in objects.items()
        if each.kind and (dig(each.object, "metadata", "finalizers") or identity.kind in ("Namespace", DEFINITION.name))
    }
    await run.workers.run(install.begin)
    async with _looking(install):
        yield
    await run.workers.run(install.look)


async def _install_of(
    run: RunContext,
    change: Change,
    reader: ClusterReader,
    awaited: Mapping[Identity, Manifest],
    hooks: Mapping[Identity, Manifest],
) -> _Install:
    pretences: set[Pretence] | None = run.pretences
    assert pretences is not None
    running = {identity: each for identity, each in hooks.items() if kind_of(identity) in RUNS_ONCE}
    workloads = {identity: _placed(identity, each) for identity, each in {**awaited, **running}.items()}
    hook_bodies: Sequence[ApiObject] = [workloads[each] for each in running]
    cluster = await reader.cluster()
    supplies = Supplies(cluster, change, outlook_of(run), pretences, list(workloads.values()), hook_bodies)
    return _Install(Attendant(supplies), _kinds({**awaited, **running}), _kinds(running))


@asynccontextmanager
async def _looking(install: _Install) -> AsyncIterator[None]:
    """The looks have threads of their own, since releases may take up all of the workers.

    They go on after an interrupt, since Helm does, and would otherwise wait until its timeout.
    """
    ended = asyncio.Event()

    async def keep_looking() -> None:
        while not ended.is_set():
            with suppress(DiagnosticError):  # Helm changes things meanwhile. The next look sees the outcome.
                await asyncio.to_thread(install.look)
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), PAUSE)

    task = asyncio.create_task(keep_looking())
    try:
        yield
    finally:
        ended.set()
        await task


def _hooks_at(event: str, hooks: Mapping[Identity, Manifest]) -> dict[Identity, Manifest]:
    return {
        identity: each for identity, each in hooks.items() if {f"pre-{event}", f"post-{event}"} & {*each.hook_events}
    }


def _kinds(manifests: Mapping[Identity, Manifest]) -> dict[Identity, Kind]:
    return {identity: each.kind for identity, each in manifests.items() if each.kind}


def _placed(identity: Identity, manifest: Manifest) -> ApiObject:
    return manifest.object | {"metadata": manifest.object["metadata"] | {"namespace": identity.namespace}}


def _version(live: ApiObject) -> tuple[str, int]:
    return live["metadata"]["uid"], live["metadata"].get("generation", 0)
