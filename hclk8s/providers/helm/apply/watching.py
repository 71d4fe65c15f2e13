"""Saying why a release is slow, while the plugin waits for it and says nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from hclk8s.cluster.inspection import inspect_namespace
from hclk8s.cluster.reading import read_objects
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.providers.helm.installed.objects import manifests_in
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.kubernetes.blocks.kinds import CLAIM, RUNS_PODS, kind_of

_PAUSE_SECONDS = 2


async def watch(history_now: Callable[[], Awaitable[ReleaseHistory]], report: Callable[[str], None]) -> None:
    """Report each new reason, until cancelled."""
    last = ""
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        with suppress(DiagnosticError, NotInspectable, Stopped):
            if (reason := await trouble_of(await history_now())) not in ("", last):
                report(last := reason)


async def trouble_of(history: ReleaseHistory) -> str:
    """What keeps a workload or a hook of the newest revision from being ready, or nothing."""
    if not history.latest:
        return ""
    revision, reader = await history.revision(history.latest), history.reader
    text = f"{revision.manifest}\n---\n{revision.hooks_manifest}"
    manifests = await manifests_in(text, history.namespace, reader)
    wanted = [
        (each.kind, name) for name, each in manifests.items() if each.kind and kind_of(name) in (*RUNS_PODS, CLAIM)
    ]
    for identity, live in (await reader.request(partial(read_objects, wanted=wanted))).items():
        if isinstance(live, dict):
            (finding,) = await reader.request(partial(inspect_namespace, namespace=identity.namespace, objects=[live]))
            if finding.trouble:
                return f"{identity}: {finding.trouble.reason}"
    return ""
