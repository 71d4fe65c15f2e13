"""Adding to what the plugin has read of a release: its objects, and how they have drifted."""

from dataclasses import replace

from hclk8s.engine.model.changes import Drift
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import warning
from hclk8s.hcl.typed_data import to_stored
from hclk8s.hcl.values import Value, equal
from hclk8s.mapping.objects import dig
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.drift import Installation
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.planning import Found
from hclk8s.providers.kubernetes.blocks.kinds import ROLLS_PODS, kind_of
from hclk8s.providers.kubernetes.diff.fields import describe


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
    """Give the change the drift that an upgrade would repair, and warn of the rest."""
    drift, record = list(change.drift), change.record
    stored, current = _revision_of(found.stored.value), installation.current
    if record and current and stored and current.number > stored and not await _is_like(installation, stored, found):
        drift.append(Drift(("revision",), "helm", current.time[:19] + ("Z" if current.time.endswith("Z") else "")))
        # State keeps the revision that we made, so that the drift is seen until an upgrade has repaired it.
        metadata = to_stored(found.stored.value, calls.schema.type)["metadata"]
        record = replace(record, attributes={**record.attributes, "metadata": metadata})
    for identity, each in installation.objects.items():
        if each.can_be_repaired:
            drift += (field._replace(path=(str(identity), *field.path)) for field in each.drift or [Drift(())])
        elif each.altered:
            fields = ", ".join(
                f"{describe(path)}{f' (by {owner.name})' if owner else ''}" for path, owner in each.altered
            )
            detail = (
                f"It differs from the chart in {fields}. Helm cannot repair a custom resource, so put it back yourself."
            )
            run.warnings.append(warning(f"{identity} has drifted", detail, None, str(change.address)))
    return replace(change, drift=tuple(drift), record=record)


async def _is_like(installation: Installation, stored: int, found: Found) -> bool:
    """Whether the installed revision, which someone else made, has the chart and values of the one in state."""
    assert installation.current and found.current
    if stored in installation.history.statuses:
        return installation.current.is_made_like(await installation.history.revision(stored))
    return all(
        equal(*(dig(_metadata(each.value), name) for each in (found.stored, found.current)))
        for name in ("values", "version")
    )


def _metadata(release: Value) -> Value:
    metadata = release["metadata"]
    return metadata[0] if isinstance(metadata, list) and metadata else metadata


def _revision_of(release: Value) -> int:
    return int(dig(_metadata(release), "revision") or 0)
