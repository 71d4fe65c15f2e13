"""Having the plugin install or upgrade a release, and making up for its faults as it does."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.events import Waiting
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.typed_data import from_stored, to_stored
from hclk8s.hcl.values import Value
from hclk8s.plugins.client import Answer
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.apply.interrupted import install_notes
from hclk8s.providers.helm.apply.staleness import (
    refuse_other_chart,
    refuse_other_deletions,
    refuse_other_revision,
)
from hclk8s.providers.helm.apply.watching import watch
from hclk8s.providers.helm.changes import RELEASE_TYPE, ReleaseChange
from hclk8s.providers.helm.installed.drift import read_installation
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.plan.planning import completed
from hclk8s.providers.helm.values import keeping_write_only, resetting
from hclk8s.providers.hosted.applying import send_change
from hclk8s.providers.hosted.calls import Calls
from hclk8s.state.records import PluginRecord

#: Sends a change with its intent stored first.
Journalled = Callable[[PluginRecord, Callable[[], Answer]], Awaitable[Answer]]


async def run_helm(
    releases: Releases,
    calls: Calls,
    change: ReleaseChange,
    base: PluginRecord,
    answers: tuple[Answer, Answer],
    config: Value,
    journalled: Journalled,
) -> Answer:
    """`answers` are the release as it was read, and as it is planned."""
    (prior, planned), run = answers, releases.run
    history = await releases.checked_history(change.provider, config)
    if history:
        await _refuse_stale(releases, calls, replace(change, attributes=planned.value), prior, config, history)
    if prior.value is not None:
        has_values = history and history.latest and config.get("set_wo")
        installed = (await history.revision(history.latest)).values if history and has_values else {}
        prior, config = keeping_write_only(prior, config, installed)
    reasons: list[str] = []

    def report(reason: str) -> None:
        reasons.append(reason)
        run.listener(Waiting(change.address, change.operation, reason))

    def send() -> Answer:
        result = send_change(calls, prior, planned._replace(value=resetting(planned.value)), resetting(config))
        if result.value is not None:
            result = result._replace(value=result.value | {"reset_values": planned.value["reset_values"]})
        if prior.value is None and result.value is None and history and not history.exists:
            result = _left_behind(calls, planned, result)
        return _explained(result, reasons[-1]) if reasons else result

    sending = partial(journalled, replace(base, notes=install_notes(history)), send)
    watching = asyncio.create_task(watch(partial(releases.history, change.provider, config), report))
    try:
        if run.pretences is not None and history and (preview := releases.previews.get(change.key)):
            from hclk8s.providers.stand_ins.installs import rehearse_install

            return await rehearse_install(run, change, history.reader, preview, planned.value, sending)
        return await sending()
    finally:
        watching.cancel()


async def _refuse_stale(
    releases: Releases, calls: Calls, change: ReleaseChange, prior: Answer, config: Value, history: ReleaseHistory
) -> None:
    """Preview the change once more, unless this apply has just planned it again."""
    if change.action is not Action.REPLACE:
        refuse_other_revision(change, history)
    if change.key in releases.previews or change.chart_after is None:
        return
    fresh = replace(
        change, action=Action.UPDATE if prior.value else Action.CREATE, forces_upgrade=True, objects=(), hooks=()
    )
    if prior.value:
        try:
            releases.installations[change.key] = await read_installation(history)
        except NotInspectable as obstacle:
            raise error("The release can no longer be checked", f"Now {obstacle}. Plan again.") from None
    else:
        releases.installations.pop(change.key, None)
    fresh = await completed(releases, calls, fresh, prior if prior.value else None, config)
    refuse_other_chart(change, fresh)
    refuse_other_deletions(change, fresh)


def _explained(result: Answer, reason: str) -> Answer:
    """Add to the last error what the release was last seen to wait for."""
    problems = list(result.problems)
    if failed := [index for index, each in enumerate(problems) if each.is_error]:
        last = problems[failed[-1]]
        problems[failed[-1]] = last._replace(detail=f"{last.detail}\n{reason}".strip())
    return result._replace(problems=problems)


def _left_behind(calls: Calls, planned: Answer, result: Answer) -> Answer:
    """Version 3 answers a failed install with no object, yet leaves the release."""
    known = from_stored(to_stored(planned.value | {"id": planned.value["name"]}, calls.schema.type), calls.schema.type)
    return result._replace(value=calls.client.refresh(RELEASE_TYPE, planned._replace(value=known)).value)
