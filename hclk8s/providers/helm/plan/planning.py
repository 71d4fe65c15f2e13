"""Adding to the plugin's plan of a release whether Helm must run, and what it would then do."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import unquote

from hclk8s.base.structs import replace
from hclk8s.cluster.request import object_path
from hclk8s.config.model import Lifecycle
from hclk8s.engine.gate.objections import replace_flag
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.run.context import Phase
from hclk8s.engine.run.walk import Round
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.types import without_optional
from hclk8s.hcl.values import Unknown, Value, is_known, unmark_deep
from hclk8s.mapping.objects import ApiObject
from hclk8s.plugins.client import Answer
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.charts import CHART_NOTE, chart_files, digest_of, is_installed_from, local_chart
from hclk8s.providers.helm.definitions import coming_definitions
from hclk8s.providers.helm.installed.drift import Installation, read_installation
from hclk8s.providers.helm.installed.objects import is_same_where_known
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.values import keeping_write_only
from hclk8s.providers.hosted.arguments import displayed
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.proposal import ignoring_changes
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, kind_of
from hclk8s.state.records import PluginRecord

if TYPE_CHECKING:
    from hclk8s.providers.helm.previews.preview import Attempt


async def completed(
    releases: Releases, calls: Calls, change: ReleaseChange, prior: Answer | None, config: Value
) -> ReleaseChange:
    """`change` is the plugin's plan, and `config` the block with its marks."""
    old = releases.installations.get(change.key)
    if old is None and change.obstacle:
        return _provisional(change)
    lifecycle = calls.block.lifecycle if calls.block else Lifecycle()
    release, kept = unmark_deep(config)[0], prior if change.action is not Action.REPLACE else None
    if kept:
        release = ignoring_changes(calls.schema, kept.value, release, lifecycle)
    try:
        target = old if old and kept else await _target(releases, change, release, old)
    except NotInspectable as obstacle:
        return not_inspected(change, obstacle)
    change = replace(change, revision=(old or target).history.latest)
    change, is_chart_edited = _with_chart_digest(releases, change, release, target)
    is_chart_edited &= not (lifecycle.ignore_all or change.runs_helm or change.drift)
    if not (change.runs_helm or change.drift or is_chart_edited):
        return change if lifecycle.ignore_all else _with_chart_noted(change)
    upgrade = (
        change
        if change.runs_helm
        else _forced(calls.schema, change, Why.CHART_EDITED if is_chart_edited else Why.DRIFTED)
    )
    upgrade = await _previewed(
        releases, calls, upgrade, attempt_of(releases, upgrade, kept, release, target), target, config
    )
    if is_chart_edited and not upgrade.obstacle and not _changes_objects(releases, upgrade, target):
        del releases.previews[change.key]
        return _with_chart_noted(change)
    return upgrade


async def _target(releases: Releases, change: ReleaseChange, release: Value, old: Installation | None) -> Installation:
    """What an install will find under its name, once the release that it replaces has gone."""
    history = await releases.history(change.provider, release)
    if old and (old.history.namespace, old.history.name) == (history.namespace, history.name):
        return Installation(history, None, {})
    history.refuse_pending()
    if not (release.get("upgrade_install") or release["replace"]):
        _refuse_existing(releases, change, history)
    return await read_installation(history) if release.get("upgrade_install") else Installation(history, None, {})


def _refuse_existing(releases: Releases, change: ReleaseChange, history: ReleaseHistory) -> None:
    records = (each for each in releases.run.prior.records if isinstance(each, PluginRecord))
    names = ((each.attributes.get("namespace"), each.attributes.get("name")) for each in records)
    if history.exists and (history.namespace, history.name) not in names:
        where = f"{history.namespace}/{history.name}"
        command = shlex.join(["hclk8s", "import", str(change.address), where])
        raise error(f"The release {where} already exists", f"It is not in state. To manage it, import it:\n  {command}")


def attempt_of(
    releases: Releases, change: ReleaseChange, prior: Answer | None, release: Value, target: Installation
) -> Attempt:
    """The change as the plugin's apply will be given it, with the cluster as it will be by then."""
    from hclk8s.providers.helm.previews.preview import Attempt

    prior, old = prior or Answer(), releases.installations.get(change.key)
    if prior.value and target.current:
        prior, release = keeping_write_only(prior, release, target.current.values)
    attempt = Attempt(prior=prior, planned=unmark_deep(change.attributes)[0], config=release, current=target.current)
    if _waits_for_another(releases, change) or (releases.run.phase is Phase.APPLY and change.schedule.dependencies):
        # At apply, the server may take a moment more to serve a kind that has just been defined.
        attempt = replace(attempt, coming=list(_coming_definitions(releases)))
    if old and change.action is Action.REPLACE and not change.schedule.create_before_destroy:
        going = ((name, each.manifest) for name, each in old.objects.items() if not each.manifest.is_kept)
        paths = {unquote(object_path(each.kind, name.namespace, name.name)) for name, each in going if each.kind}
        attempt = replace(attempt, gone=paths, gone_release=(old.history.namespace, old.history.name))
    return attempt


async def _previewed(
    releases: Releases, calls: Calls, change: ReleaseChange, attempt: Attempt, target: Installation, config: Value
) -> ReleaseChange:
    from hclk8s.providers.helm.plan.awaited_kinds import with_awaited_kinds
    from hclk8s.providers.helm.plan.effects import with_effects
    from hclk8s.providers.helm.previews.handovers import preview_after_givers
    from hclk8s.providers.helm.previews.preview import HelmError

    if attempt.prior.value:
        target.history.refuse_pending()
    if target.current and (shipped := await coming_definitions(releases, calls.source, change, attempt.config)):
        attempt = replace(attempt, coming=[*attempt.coming, *shipped])
    doubt = ""
    if not is_known(attempt.config):
        doubt = "some of its values are known only after apply"
    elif _waits_for_another(releases, change):
        doubt = "it waits for another change, which may bring something that it looks up"
    try:
        previewer = releases.previewer(calls.source, change.provider)
        (preview, givers), awaits_kind = await with_awaited_kinds(
            partial(preview_after_givers, releases, previewer, change),
            attempt,
            partial(_coming_definitions, releases),
            Round.LAST if doubt else releases.rounds.get(change.address, Round.LAST),
            target.history.reader,
            releases.run,
        )
        if awaits_kind:
            doubt = doubt or "it waits for another change, which defines a kind that it uses"
        if givers:
            doubt = doubt or f"it waits for {givers[0]} to give up objects that it will have"
        releases.previews[change.key] = preview
        change = await with_effects(releases, change, preview, target, config, attempt.config)
    except NotInspectable as obstacle:
        return not_inspected(change, obstacle)
    except HelmError as failure:
        if not doubt:
            lacks_kind = target.current and "ensure CRDs are installed first" in str(failure)
            advice = "\nIf the chart has them in crds/, -upgrade-crds applies them." if lacks_kind else ""
            if target.current and not target.history.deployed:
                advice += f"\nIts install failed. {how_to_start_afresh(change)}"
            verb = "upgrade" if target.current else "install"
            raise error(f"Helm cannot {verb} the release", f"{failure}{advice}") from None
        said = " ".join(releases.run.redactor.scrub(str(failure)).split())
        return not_inspected(change, NotInspectable(f"{doubt}, and Helm refuses it until then ({said})"))
    return replace(change.as_provisional(), provisional_because=doubt) if doubt else change


def how_to_start_afresh(change: ReleaseChange) -> str:
    return f"To uninstall it and start afresh, run again with {replace_flag(change.address)}."


def _waits_for_another(releases: Releases, change: ReleaseChange) -> bool:
    run = releases.run
    return run.phase is Phase.PLAN and not run.acting.isdisjoint(change.schedule.dependencies)


def _coming_definitions(releases: Releases) -> Iterator[ApiObject]:
    """Those of the blocks and releases that have been planned so far, which include all that this one depends on."""
    yield from releases.services.declared_definitions()
    for preview in releases.previews.values():
        yield from preview.prerequisites
        yield from (each.object for name, each in preview.objects.items() if kind_of(name) == DEFINITION)


def _changes_objects(releases: Releases, upgrade: ReleaseChange, target: Installation) -> bool:
    """Whether it differs from the installed revision in more than values that are random in each."""
    preview, current = releases.previews[upgrade.key], target.current
    if current is None:
        return True
    if preview.objects.keys() != target.objects.keys():
        return True
    for name, old in target.objects.items():
        if not is_same_where_known(preview.foreseen[name], old.manifest.object):
            return True
    are_hooks_fixed = is_known([preview.foreseen[name] for name in preview.hooks])
    return are_hooks_fixed and preview.revision.hooks_manifest != current.hooks_manifest


def _with_chart_digest(
    releases: Releases, change: ReleaseChange, release: Value, target: Installation
) -> tuple[ReleaseChange, bool]:
    """Also return whether a local chart's files are others than those that were installed."""
    chart = local_chart(releases.run.configuration.folder, release)
    if chart is None:
        return change, False
    if (
        change.record
        and change.chart_digest == change.record.notes.get(CHART_NOTE)
        and releases.run.phase is Phase.PLAN
    ):
        return change, False  # They have just been read.
    change = replace(change, chart_digest=digest_of(files := chart_files(chart)))
    if change.record and CHART_NOTE in change.record.notes:
        return change, change.record.notes[CHART_NOTE] != change.chart_digest
    return change, target.current is not None and not is_installed_from(files, target.current.chart)


def _with_chart_noted(change: ReleaseChange) -> ReleaseChange:
    if not (change.record and change.chart_digest):
        return change
    return replace(
        change, record=replace(change.record, notes={**change.record.notes, CHART_NOTE: change.chart_digest})
    )


def _forced(schema: ObjectSchema, change: ReleaseChange, why: Why) -> ReleaseChange:
    """An upgrade, though the plugin sees no change."""
    attributes = after_upgrade(schema, change.attributes)
    before, after = (displayed(schema, each) for each in (change.prior_attributes, attributes))
    return replace(
        change,
        action=Action.UPDATE,
        cause=Reason(why),
        forces_upgrade=True,
        attributes=attributes,
        before=before,
        after=after,
    )


def after_upgrade(schema: ObjectSchema, release: Value) -> Value:
    return schema.value(release | {"metadata": Unknown(without_optional(schema.members["metadata"].type))})


def not_inspected(change: ReleaseChange, obstacle: NotInspectable) -> ReleaseChange:
    """If the release cannot be inspected, the plugin's plan stands, and is marked as not checked."""
    return _provisional(replace(change, unchecked=True, obstacle=str(obstacle), objects=()))


def _provisional(change: ReleaseChange) -> ReleaseChange:
    """Apply may be able to preview what the plan could not."""
    return change.as_provisional() if change.runs_helm else change
