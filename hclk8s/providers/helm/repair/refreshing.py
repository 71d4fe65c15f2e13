"""Adding to what the plugin has read of a release: its objects, and how they have drifted."""

import json

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action, Drift
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import DiagnosticError, Severity, warning
from hclk8s.hcl.trees import dotted
from hclk8s.hcl.typed_data import to_stored
from hclk8s.hcl.values import Value
from hclk8s.mapping.objects import dig
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange, Repair
from hclk8s.providers.helm.installed.drift import Installation
from hclk8s.providers.helm.repair.overrides import are_values_ignored, is_chart_ignored
from hclk8s.providers.helm.repair.repairs import inspect
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.planning import Found
from hclk8s.providers.kubernetes.blocks.kinds import ROLLS_PODS, kind_of


def with_installation(change: ReleaseChange, installation: Installation) -> ReleaseChange:
    objects = installation.objects
    workloads = (each.live for name, each in objects.items() if kind_of(name) in ROLLS_PODS)
    change = replace(
        change,
        workloads=tuple(each["metadata"]["uid"] for each in workloads if each),
        revision=installation.history.latest,
    )
    if unreadable := [str(name) for name, each in objects.items() if each.is_unreadable]:
        return replace(change, unchecked=True, obstacle=f"this account may not read {', '.join(unreadable)}")
    return change


async def with_drift(
    change: ReleaseChange, installation: Installation, found: Found, calls: Calls, run: RunContext
) -> ReleaseChange:
    """Give the change the drift that takes an upgrade, and the repairs that its objects need.

    The objects' drift is no reason to run Helm, so it joins the rest only in `with_repairs`.
    """
    stored, current = _revision_of(found.stored.value), installation.current
    if change.record and current and 0 < stored < current.number and not await _is_allowed(installation, found, calls):
        drift = Drift(("revision",), "helm", current.time[:19] + ("Z" if current.time.endswith("Z") else ""))
        # State keeps the revision that we made, so that the drift is seen until an upgrade has repaired it.
        metadata = to_stored(found.stored.value, calls.schema.type)["metadata"]
        record = replace(change.record, attributes={**change.record.attributes, "metadata": metadata})
        change = replace(change, drift=(*change.drift, drift), record=record)
    repairs, left_alone = await inspect(installation, run)
    change = replace(change, repairs=repairs, undeclared=left_alone)
    return replace(_reported(change, run), repairs=()) if run.options.mode is Mode.REFRESH_ONLY else change


def with_repairs(releases: Releases, change: ReleaseChange, config: Value) -> ReleaseChange:
    """Settle the repairs, once it is known whether Helm runs. `config` is the block with its marks."""
    installation = releases.installations.get(change.key)
    if installation is None or change.action is Action.REPLACE:
        return replace(change, repairs=(), undeclared=())
    change = _reported(change, releases.run)
    if change.runs_helm:
        # Helm creates what is missing, and undoes whatever anyone has done to a kind that it knows.
        spared = {str(name) for name, each in installation.objects.items() if not each.is_reset_by_helm}
        return replace(
            change,
            repairs=tuple(each for each in change.repairs if each.action is not Action.CREATE),
            undeclared=tuple(each for each in change.undeclared if each.path[0] in spared),
        )
    if not change.repairs:
        return change
    from hclk8s.providers.helm.plan.effects import with_repaired_objects

    change = replace(change, action=Action.UPDATE, cause=Reason(Why.DRIFTED))
    return with_repaired_objects(releases, change, installation, config)


def _reported(change: ReleaseChange, run: RunContext) -> ReleaseChange:
    """Name the drift that can be repaired, and warn of the rest, unless an upgrade may be about to cure it."""
    refused = () if change.runs_helm else (each for each in change.repairs if each.refusal)
    warnings = [
        warning(f"{each.identity} is not as the release has it", _refusal_text(each), None, str(change.address))
        for each in refused
    ]
    if warnings and run.options.strict:
        raise DiagnosticError(*(replace(each, severity=Severity.ERROR) for each in warnings))
    run.warnings += warnings
    repairs = tuple(each for each in change.repairs if not each.refusal)
    drift = (field._replace(path=(str(each.identity), *field.path)) for each in repairs for field in each.drift)
    return replace(change, repairs=repairs, drift=(*change.drift, *drift))


def _refusal_text(repair: Repair) -> str:
    fields = (f"{dotted(path)} was changed{by and f' by {by}'}." for path, by, _ in repair.drift if path)
    return " ".join((*fields, repair.refusal))


async def _is_allowed(installation: Installation, found: Found, calls: Calls) -> bool:
    """Whether someone else's revision has the chart and values of the one in state, where those are not ignored."""
    current, stored = installation.current, _revision_of(found.stored.value)
    assert current and found.current
    ignored = calls.block.lifecycle.ignore_changes if calls.block else ()
    if stored in installation.history.statuses:
        ours = await installation.history.revision(stored)
        is_same_chart, values = ours.chart == current.chart, (ours.values, current.values)
    else:
        # Helm has pruned our revision. The plugin's copies of the values have the sensitive ones masked alike.
        was, now = (_metadata(each.value) for each in (found.stored, found.current))
        is_same_chart, values = was["version"] == now["version"], (_values_in(was), _values_in(now))
    return (is_same_chart or is_chart_ignored(ignored)) and are_values_ignored(*values, found.stored.value, ignored)


def _metadata(release: Value) -> Value:
    metadata = release["metadata"]
    return metadata[0] if isinstance(metadata, list) and metadata else metadata


def _values_in(metadata: Value) -> Value:
    return json.loads(metadata["values"] or "null") or {}


def _revision_of(release: Value) -> int:
    return int(dig(_metadata(release), "revision") or 0)
