"""The definitions in a chart's `crds/`, which Helm creates once and never upgrades. `-upgrade-crds` does that."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import orjson

from hclk8s.base.structs import replace
from hclk8s.base.wording import counted
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import DEFINITION
from hclk8s.cluster.refusals import Refusal, classify
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.run.context import Phase
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error, warning
from hclk8s.hcl.values import Value, is_known, unmark, unmark_deep
from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.plugins.client import Answer
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ObjectDifference, ReleaseChange, ShippedDefinition
from hclk8s.providers.helm.charts import chart_files, local_chart
from hclk8s.providers.helm.definition_updates import (
    certainly_differs,
    definition_identity,
    edition_of,
    essentials,
    looks_the_same,
    send_update,
    updated,
)
from hclk8s.providers.helm.installed.releases import NotInspectable
from hclk8s.providers.helm.repair.pruned_fields import regained
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.review.definitions import review_of, stranded_versions


class _Outdated(NamedTuple):
    """A definition of the chart that the cluster lacks, or has in another form."""

    shipped: ApiObject
    live: ApiObject | None
    result: ApiObject
    #: Why the server would refuse the update, if it would.
    objection: str = ""

    @property
    def identity(self) -> Identity:
        return definition_identity(self.shipped)


async def coming_definitions(releases: Releases, source: str, change: ReleaseChange, config: Value) -> list[ApiObject]:
    """Those that `-upgrade-crds` will have applied by the time that Helm upgrades the release."""
    if not releases.run.options.upgrade_crds or _skips(change):
        return []
    return await _shipped(releases, source, change, config)


async def with_pruned_fields(releases: Releases, source: str, change: ReleaseChange, config: Value) -> ReleaseChange:
    """Under `-upgrade-crds`, plan to send again what the cluster's older definitions dropped."""
    installation = releases.installations.get(change.key)
    if installation is None or all(each.is_reset_by_helm for each in installation.objects.values()):
        return change
    definitions = await coming_definitions(releases, source, change, config)
    return replace(change, repairs=(*change.repairs, *regained(installation, definitions)))


async def with_definitions(
    releases: Releases, source: str, change: ReleaseChange, config: Value, *, is_chart_edited: bool
) -> ReleaseChange:
    """Warn of the chart's definitions that differ from the cluster's. Under `-upgrade-crds`, plan to apply them."""
    run, preview = releases.run, releases.previews.get(change.key)
    is_asked_for, installation = run.options.upgrade_crds, releases.installations.get(change.key)
    is_seen = preview or (installation and not change.runs_helm and (is_asked_for or is_chart_edited))
    if _skips(change) or not (is_asked_for or run.phase is Phase.PLAN):
        return change
    if not is_seen:
        if is_asked_for and change.obstacle:
            detail = f"-upgrade-crds cannot see them, since {change.obstacle}."
            run.warnings.append(warning("The chart's CRDs are not checked", detail, None, str(change.address)))
        return change
    is_install = preview is not None and change.chart_before is None
    if preview and (is_install or preview.prerequisites):
        shipped = _definitions_among(preview.prerequisites)
    elif _may_ship_any(releases, change):
        shipped = await _shipped(releases, source, change, config)
    else:
        return change
    releases.shipped_definitions[change.key] = {definition_identity(each): each for each in shipped}
    reader = releases.clusters.by_provider[change.provider]
    created = {each.identity for each in change.objects} | set(preview.objects if preview else ())
    compared = await all_of(
        [_compared(each, reader, is_asked_for) for each in shipped if definition_identity(each) not in created]
    )
    if not (outdated := list(filter(None, compared))):
        return change
    if is_asked_for and (refusals := list(filter(None, map(_refusal, outdated)))):
        raise DiagnosticError(*refusals)
    reviews = await all_of([review_of(each.live, each.result, reader) for each in outdated if each.live])
    remarks = [] if is_asked_for else [_left_as_they_are(outdated)]
    if run.phase is Phase.PLAN:
        run.warnings += (warning(*each, None, str(change.address)) for each in [*remarks, *reviews] if each)
    return _applying(change, outdated) if is_asked_for else change


def _skips(change: ReleaseChange) -> bool:
    return unmark(change.attributes["skip_crds"])[0] is not False


def _may_ship_any(releases: Releases, change: ReleaseChange) -> bool:
    """False where the chart certainly has none, which saves asking Helm. Its record has no subchart's files."""
    if folder := local_chart(releases.run.configuration.folder, unmark_deep(change.attributes)[0]):
        return any("/crds/" in f"/{name}" for name in chart_files(folder))
    preview = releases.previews.get(change.key)
    revision = preview.revision if preview else releases.installations[change.key].current
    return (
        revision is None
        or bool(dig(revision.chart, "metadata", "dependencies"))
        or "/charts/" in revision.manifest
        or any(each["name"].startswith("crds/") for each in revision.chart.get("files") or ())
    )


async def _shipped(releases: Releases, source: str, change: ReleaseChange, config: Value) -> list[ApiObject]:
    """What an install of the release would create, since its values decide which subcharts count."""
    from hclk8s.providers.helm.previews.preview import Attempt, HelmError

    planned, given = (
        release | {name: False for name in ("upgrade_install", "create_namespace", "lint") if name in release}
        for release in (unmark_deep(each)[0] for each in (change.attributes, config))
    )
    installation = releases.installations.get(change.key)
    if planned["reuse_values"] is True and installation and installation.current and is_known(planned["values"]):
        documents = [orjson.dumps(installation.current.values).decode(), *(planned["values"] or ())]
        planned, given = (each | {"values": documents} for each in (planned, given))

    async def ask() -> list[ApiObject]:
        try:
            history = await releases.history(change.provider, planned)
            attempt = Attempt(
                prior=Answer(),
                planned=planned,
                config=given,
                current=None,
                gone_release=(history.namespace, history.name),
            )
            return _definitions_among(await releases.previewer(source, change.provider).prerequisites(attempt))
        except (HelmError, NotInspectable) as failure:
            if not is_known(given):
                return []  # Apply previews the release again.
            if releases.run.options.upgrade_crds:
                raise error("Helm cannot read the chart's CRDs", str(failure)) from None
            releases.run.warnings.append(warning("The chart's CRDs are not checked", str(failure), None, address))
            return []

    address = str(change.address)
    return await releases.clusters.by_provider[change.provider].once(("shipped", change.key), ask)


def _definitions_among(objects: Sequence[ApiObject]) -> list[ApiObject]:
    """Of two with one name, Helm creates the first."""
    found: dict[Identity, ApiObject] = {}
    for each in objects:
        if each["kind"] == DEFINITION.name:
            found.setdefault(definition_identity(each), each)
    return list(found.values())


async def _compared(shipped: ApiObject, reader: ClusterReader, must_know: bool) -> _Outdated | None:
    live = await reader.live(DEFINITION, definition_identity(shipped))
    if live is None:
        return _Outdated(shipped, None, essentials(shipped))
    if not isinstance(live, dict):
        if must_know:
            raise error(f"Cannot upgrade {definition_identity(shipped)}", live.reason)
        return None
    result = updated(live, shipped)
    if essentials(result) == essentials(live):
        return None
    if not must_know and certainly_differs(live, result):
        return _Outdated(shipped, live, result)
    try:
        # The server fills in defaults and drops what it does not know, so only it can say whether the two differ.
        result = await reader.request(partial(send_update, live, result, dry_run=True))
    except ApiError as refusal:
        objection = refusal.message if classify(refusal) is Refusal.INVALID else ""
        return None if looks_the_same(live, result) else _Outdated(shipped, live, result, objection)
    return None if essentials(result) == essentials(live) else _Outdated(shipped, live, result)


def _refusal(outdated: _Outdated) -> Diagnostic | None:
    if stranded := stranded_versions(outdated.live or {}, outdated.result):
        return Diagnostic(
            f"Upgrading {outdated.identity} would strand stored objects",
            f"Objects may be stored as {', '.join(stranded)}, which the chart's definition does not serve. Write them "
            "again in a version that both have, then take the old one out of the definition's status.storedVersions.",
        )
    return (
        Diagnostic(f"The server refuses to upgrade {outdated.identity}", outdated.objection)
        if outdated.objection
        else None
    )


def _left_as_they_are(outdated: Sequence[_Outdated]) -> tuple[str, str]:
    lines = (f"  {each.identity.name}{'' if each.live else ', which the cluster lacks'}" for each in outdated)
    advice = "Helm never upgrades what is in a chart's crds/. -upgrade-crds applies these before the release:"
    return f"The chart and the cluster differ in {counted(len(outdated), 'CRD')}", "\n".join([advice, *lines])


def _applying(change: ReleaseChange, outdated: Sequence[_Outdated]) -> ReleaseChange:
    differences = (
        ObjectDifference(each.identity, Action.UPDATE, essentials(each.live), essentials(each.result))
        if each.live
        else ObjectDifference(each.identity, Action.CREATE, None, each.result)
        for each in outdated
    )
    if not (change.runs_helm or change.drift) and (change.action is Action.NONE or change.repairs):
        change = replace(change, action=Action.UPDATE, cause=Reason(Why.DEFINITIONS_DIFFER))
    return replace(
        change,
        objects=tuple(sorted((*change.objects, *differences), key=lambda each: each.identity)),
        definitions=tuple(ShippedDefinition(each.shipped, edition_of(each.live)) for each in outdated),
    )
