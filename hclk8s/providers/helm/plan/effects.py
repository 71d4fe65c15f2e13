"""Giving a release's change all that Helm will do: its objects' differences, its hooks and its charts."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import orjson

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action
from hclk8s.engine.run.context import Phase
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import DiagnosticError, Severity
from hclk8s.hcl.values import Value, is_known, unmark, unmark_deep
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import Chart, Hook, ObjectDifference, ReleaseChange
from hclk8s.providers.helm.installed.drift import Installation, read_installation
from hclk8s.providers.helm.installed.objects import Manifest, live_object, manifests_in
from hclk8s.providers.helm.installed.releases import Revision
from hclk8s.providers.helm.plan.differences import dropped, repaired, uninstalled, written
from hclk8s.providers.helm.plan.dry_runs import objection_to
from hclk8s.providers.helm.plan.masking import Masking
from hclk8s.providers.helm.plan.public_values import opened, opened_earlier, with_values_opened
from hclk8s.providers.helm.repair.leftovers import abandoned, sorting_twins, tidying
from hclk8s.providers.helm.repositories import download_digest
from hclk8s.providers.helm.values import as_installed, secret_values
from hclk8s.providers.kubernetes.access.reader import Live
from hclk8s.providers.stand_ins.marks import is_stand_in

if TYPE_CHECKING:
    from hclk8s.providers.helm.previews.preview import Preview


async def with_uninstall(releases: Releases, change: ReleaseChange, old: Installation) -> ReleaseChange:
    """Raises `NotInspectable`."""
    history = old.history
    if old.current and old.current.number != history.latest:
        # An upgrade starts from the last revision that succeeded, but an uninstall goes by the very last.
        old = await read_installation(replace(history, statuses={history.latest: history.statuses[history.latest]}))
    hooks = await manifests_in(old.current.hooks_manifest, history.namespace, history.reader) if old.current else {}
    manifests = {name: each.manifest for name, each in old.objects.items()}
    earlier = opened_earlier(change.prior_attributes, change.record, None, releases.run.redactor)
    masking = Masking(secret_values(earlier), [*manifests.values(), *hooks.values()], releases.run.redactor)
    return replace(
        change,
        objects=_masked(uninstalled(old.objects), manifests, masking),
        hooks=tuple(_hooks("delete", hooks, {}, change.prior_attributes, masking)),
        chart_before=chart_of(old.current) if old.current else None,
    )


def with_repaired_objects(releases: Releases, change: ReleaseChange, old: Installation, config: Value) -> ReleaseChange:
    """For an update that does not run Helm."""
    manifests = {name: each.manifest for name, each in old.objects.items()}
    masking = Masking(
        _secrets(change, config, config, old.current, releases.run.redactor), manifests.values(), releases.run.redactor
    )
    objects = _masked((repaired(old.objects[each.identity], each) for each in change.repairs), manifests, masking)
    return replace(change, objects=objects, restarts_pods=any(each.restarts_pods for each in objects))


async def with_effects(
    releases: Releases, change: ReleaseChange, preview: Preview, target: Installation, config: Value, given: Value
) -> ReleaseChange:
    """`target` is what Helm will find, `config` the block with its marks, and `given` what the plugin is given."""
    reader, old = target.history.reader, releases.installations.get(change.key)
    if old and change.action is Action.REPLACE:
        change = await with_uninstall(releases, change, old)
    gone = set() if change.schedule.create_before_destroy else {each.identity for each in change.objects}
    if releases.run.phase is Phase.APPLY:
        for name in preview.objects.keys() - target.objects.keys():
            reader.forget(name)  # An earlier step may have deleted it.
    found = await all_of([live_object(each, reader) for each in preview.objects.values()])
    live: dict[Identity, Live] = {
        name: None if name in gone or _gives_way(releases, each) else each
        for name, each in zip(preview.objects, found, strict=True)
    }
    prerequisites = await _missing_prerequisites(releases, preview, target)
    leftovers = abandoned(target, preview.objects) if change.action is Action.UPDATE else {}
    if change.action is Action.UPDATE:
        change = replace(change, repairs=(*change.repairs, *tidying(target, preview.objects, live)))
    is_forced = unmark(given["force_update"])[0] is True
    differences = [
        *(ObjectDifference(name, Action.CREATE, None, each.object) for name, each in prerequisites.items()),
        *(
            written(each, preview.foreseen[name], target.objects.get(name), live[name], change.repairs, is_forced)
            for name, each in preview.objects.items()
        ),
        *(dropped(each) for name, each in target.objects.items() if name not in preview.objects),
        *map(dropped, leftovers.values()),
    ]
    manifests = {name: each.manifest for name, each in target.objects.items()} | prerequisites | dict(preview.objects)
    manifests |= {name: each.manifest for name, each in leftovers.items()}
    secrets = _secrets(change, config, given, target.current, releases.run.redactor)
    masking = Masking(
        secrets, [*manifests.values(), *preview.hooks.values()], releases.run.redactor, is_exact=is_known(given)
    )
    masking.learn_random(preview.objects, preview.foreseen)
    change = with_values_opened(change, releases.run.redactor)
    objects = _masked(filter(None, differences), manifests, masking)
    hooks = _hooks("upgrade" if target.current else "install", preview.hooks, preview.foreseen, given, masking)
    written_anew = (each.identity for each in objects if each.identity in live)
    without_stand_ins = [name for name in written_anew if is_known(given) or is_known(preview.foreseen[name])]
    if change.chart_after is None:  # Otherwise the plan has asked, and this is only apply's last look.
        await _ask_server(releases, change, without_stand_ins, preview, target, live)
    chart = chart_of(preview.revision)
    if not change.chart_digest:
        cache = releases.repository_cache(change.provider)
        chart = chart._replace(archive_digest=download_digest(cache, given["chart"], chart.name, chart.version))
    return replace(
        change,
        objects=tuple(sorted((*change.objects, *objects), key=lambda each: each.identity)),
        hooks=(*change.hooks, *hooks),
        repairs=(*change.repairs, *(sorting_twins(target, preview.objects) if change.action is Action.UPDATE else ())),
        restarts_pods=any(each.restarts_pods for each in objects),
        chart_before=change.chart_before or (chart_of(target.current) if target.current else None),
        chart_after=chart,
    )


def _gives_way(releases: Releases, live: Live) -> bool:
    return releases.run.pretences is not None and is_stand_in(live)


async def _missing_prerequisites(
    releases: Releases, preview: Preview, target: Installation
) -> dict[Identity, Manifest]:
    reader = target.history.reader
    text = "\n---\n".join(orjson.dumps(each).decode() for each in preview.prerequisites)
    manifests = await manifests_in(text, target.history.namespace, reader)
    found = await all_of([live_object(each, reader) for each in manifests.values()])
    return {
        name: each
        for (name, each), live in zip(manifests.items(), found, strict=True)
        if (live is None or _gives_way(releases, live)) and name not in preview.objects
    }


def _secrets(
    change: ReleaseChange, config: Value, given: Value, current: Revision | None, redactor: Redactor
) -> Iterator[str]:
    """The old values are secret too. State has all of them but the write-only ones, which Helm's record has."""
    config = opened(config, redactor)
    yield from secret_values(config)
    yield from secret_values(opened_earlier(change.prior_attributes, change.record, config, redactor))
    entries = unmark_deep(given)[0].get("set_wo")
    if current and isinstance(entries, list):
        earlier = [as_installed(each, current.values) for each in entries if isinstance(each, dict)]
        yield from secret_values({"set_wo": earlier})


def _masked(
    differences: Iterable[ObjectDifference], manifests: Mapping[Identity, Manifest], masking: Masking
) -> tuple[ObjectDifference, ...]:
    def masked(each: ObjectDifference) -> ObjectDifference:
        before, after = masking.masked(each.before, each.after, manifests[each.identity].shape)
        return each._replace(before=before, after=after)

    return tuple(map(masked, sorted(differences, key=lambda each: each.identity)))


def _hooks(
    operation: str,
    hooks: Mapping[Identity, Manifest],
    foreseen: Mapping[Identity, ApiObject],
    release: Value,
    masking: Masking,
) -> Iterator[Hook]:
    if unmark(release["disable_webhooks"])[0] is True:
        return
    for event in (f"pre-{operation}", f"post-{operation}"):
        for name, each in hooks.items():
            if event in each.hook_events:
                yield Hook(event, name, masking.masked(None, foreseen.get(name, each.object), each.shape)[1])


async def _ask_server(
    releases: Releases,
    change: ReleaseChange,
    names: Iterable[Identity],
    preview: Preview,
    target: Installation,
    live: Mapping[Identity, Live],
) -> None:
    """Warn of what a dry run dislikes. Under `-strict`, raise."""
    asking, gone = [], {each.identity for each in change.objects}
    for name in names:
        if (seen := live[name]) is None or isinstance(seen, dict):
            earlier = target.objects[name].manifest.object if name in target.objects else {}
            asking.append(objection_to(preview.objects[name], earlier, seen, target.history.reader, name in gone))
    objections = [replace(each, address=str(change.address)) for each in await all_of(asking) if each]
    if objections and releases.run.options.strict:
        raise DiagnosticError(*(replace(each, severity=Severity.ERROR) for each in objections))
    releases.run.warnings += objections


def chart_of(revision: Revision) -> Chart:
    chart, about = revision.chart, revision.chart.get("metadata") or {}
    code, defaults = (
        hashlib.sha256(orjson.dumps([chart.get(name) for name in names], option=orjson.OPT_SORT_KEYS)).hexdigest()
        for names in (("templates", "files", "schema"), ("values", "metadata"))
    )
    return Chart(about.get("name", ""), about.get("version", ""), about.get("appVersion", ""), code, defaults)
