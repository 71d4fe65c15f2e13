"""What Helm would install, in Helm's own words: the plugin's apply is run against the recorder."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from functools import partial

import orjson
from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.values import Value, is_known
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.plugins.client import Answer, Client
from hclk8s.providers.helm.changes import RELEASE_TYPE
from hclk8s.providers.helm.installed.objects import Manifest, manifests_in, with_unknowns
from hclk8s.providers.helm.installed.releases import NotInspectable, Revision, read_revision
from hclk8s.providers.helm.previews.recorder import Recorder, Recording, Upstream
from hclk8s.providers.helm.previews.stand_ins import with_stand_ins
from hclk8s.providers.helm.values import resetting
from hclk8s.providers.kubernetes.access.reader import ClusterReader

#: Each preview under way takes a process of the plugin.
_AT_ONCE = min(os.cpu_count() or 1, 6)
#: Helm would prune its history before it writes the record. Its validation is nine tenths of a preview's time, and
#: only finds out that the server validates for it.
_IN_A_PREVIEW = {"max_history": 0, "disable_openapi_validation": True}
_WORD = re.compile(r"[^\W_]+")


class HelmError(Exception):
    """Helm's own refusal. The message may quote a secret."""


class Attempt(Struct, frozen=True, kw_only=True):
    """An install or an upgrade, as the plugin's apply would be given it. Only values may be unknown."""

    prior: Answer
    planned: Value
    config: Value
    #: The revision that is installed now, if one is.
    current: Revision | None
    #: What will be gone by then, and which definitions will have come. See `Recording`.
    gone: Collection[str] = ()
    gone_release: tuple[str, str] | None = None
    coming: Collection[ApiObject] = ()


class Preview(Struct, frozen=True, kw_only=True):
    revision: Revision
    objects: Mapping[Identity, Manifest]
    hooks: Mapping[Identity, Manifest]
    #: What an install creates before the release, unless it exists: the chart's `crds/`, and the namespace.
    prerequisites: Sequence[ApiObject]
    #: The objects and hooks, with `Unknown` wherever a second preview gave something else.
    foreseen: Mapping[Identity, ApiObject]


class Previewer:
    """The previews of one provider configuration. They run side by side, and share their discovery."""

    def __init__(
        self, reader: ClusterReader, start_plugin: Callable[[str], Awaitable[Client]], *, is_at_rest: bool
    ) -> None:
        """`start_plugin` gives a new process whose cluster is at a URL. During an apply, the cluster is not at rest."""
        self._reader, self._start_plugin, self._is_at_rest = reader, start_plugin, is_at_rest
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._upstream: Upstream | None = None
        self._recorders: list[Recorder] = []
        self._idle: list[tuple[Recorder, Client]] = []

    async def close(self) -> None:
        await asyncio.gather(*(asyncio.to_thread(each.close) for each in self._recorders))

    async def preview(self, attempt: Attempt) -> Preview:
        """Raises `HelmError`, or `NotInspectable` if too much is unknown."""
        if is_known(attempt.config):
            first = await self.recorded(attempt)
            second = await self.recorded(attempt) if _may_vary(first[0], attempt.current) else first
            return await self._compared(first, second)
        failures = []
        for pair in with_stand_ins(attempt.config, attempt.prior.value):
            try:
                return await self._compared(*await all_of([self.recorded(_given(attempt, each)) for each in pair]))
            except HelmError as failure:
                failures.append(failure)
        if failures:
            # What a schema says of a stand-in of the wrong type is of no use to the user.
            raise min(failures, key=lambda each: "specifications of the schema" in str(each))
        raise NotInspectable("its chart, or where it goes, is known only after apply")

    async def recorded(self, attempt: Attempt) -> tuple[Revision, Recording]:
        """Run the plugin's apply once, with every value known. Raises `HelmError`."""
        recording = await self._run(attempt, Recording(attempt.gone, attempt.gone_release, attempt.coming))
        assert recording.record
        return read_revision(recording.record), recording

    async def prerequisites(self, install: Attempt) -> Sequence[ApiObject]:
        """What an install of the attempt's `gone_release` would create first. Raises as `preview` does."""
        if not is_known(install.config):
            if (pair := next(with_stand_ins(install.config, None), None)) is None:
                raise NotInspectable("its chart is known only after apply")
            install = _given(install, pair[0])
        return (await self._run(install, Recording(gone_release=install.gone_release, stops_early=True))).created

    async def _run(self, attempt: Attempt, recording: Recording) -> Recording:
        planned, config = (resetting(each) | _IN_A_PREVIEW for each in (attempt.planned, attempt.config))
        prior = attempt.prior
        async with self._turns:
            recorder, client = self._idle.pop() if self._idle else await self._started()
            recorder.recording = recording
            apply = partial(client.apply, RELEASE_TYPE, prior.value, prior._replace(value=planned), config)
            answer = await self._reader.workers.run(apply)
            self._idle.append((recorder, client))
        if recording.record is None and not recording.was_stopped:
            said = (f"{each.summary}: {each.detail}".rstrip(": ") for each in answer.problems if each.is_error)
            server = (await self._reader.cluster()).server
            raise HelmError("\n".join(said).replace(recorder.url, server) or "It gave no record of a revision.")
        return recording

    async def _started(self) -> tuple[Recorder, Client]:
        cluster = await self._reader.cluster()
        self._upstream = self._upstream or Upstream(cluster, is_at_rest=self._is_at_rest)
        self._recorders.append(recorder := Recorder(self._upstream))
        return recorder, await self._start_plugin(recorder.url)

    async def _compared(self, first: tuple[Revision, Recording], second: tuple[Revision, Recording]) -> Preview:
        (revision, recording), (other, _) = first, second
        definitions = [*recording.coming, *recording.created]

        async def read(text: str) -> dict[Identity, Manifest]:
            return await manifests_in(text, revision.namespace, self._reader, definitions)

        objects, hooks = await read(revision.manifest), await read(revision.hooks_manifest)
        foreseen = {name: each.object for name, each in (hooks | objects).items()}
        if (other.manifest, other.hooks_manifest) != (revision.manifest, revision.hooks_manifest):
            ours, theirs = hooks | objects, await read(other.hooks_manifest) | await read(other.manifest)
            # Objects whose names differ are paired by their order.
            namesakes = dict(
                zip(
                    (each for each in ours if each not in theirs),
                    (each for each in theirs if each not in ours),
                    strict=False,
                )
            )
            for name in ours:
                if counterpart := theirs.get(namesakes.get(name, name)):
                    foreseen[name] = with_unknowns(foreseen[name], counterpart.object)
        return Preview(
            revision=revision, objects=objects, hooks=hooks, prerequisites=recording.created, foreseen=foreseen
        )


def _given(attempt: Attempt, config: Value) -> Attempt:
    """The attempt with stand-ins. A write-only value is null in what is planned."""
    filled = {
        name: each
        for name, each in config.items()
        if not (is_known(attempt.config[name]) or attempt.planned[name] is None)
    }
    return replace(attempt, planned=attempt.planned | filled, config=config)


def _may_vary(revision: Revision, current: Revision | None) -> bool:
    """Whether it has a word that is in neither the installed revision, the values nor the chart's defaults.

    Only such a word can be random, so without one there is no need for a second preview.
    """
    given = orjson.dumps([revision.values, revision.chart.get("values"), revision.chart.get("metadata")]).decode()
    earlier = {*current.manifest.splitlines(), *current.hooks_manifest.splitlines()} if current else set()
    lines = {*revision.manifest.splitlines(), *revision.hooks_manifest.splitlines()}
    words = set(_WORD.findall(" ".join(lines - earlier)))
    return not words.issubset(_WORD.findall(" ".join((given, *earlier))))
