"""What uninstalling a release would destroy."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from hclk8s.engine.gate.facts import NO_TIES, Loss, Stake, Unchecked
from hclk8s.engine.model.reasons import Why
from hclk8s.hcl.values import Value, is_known
from hclk8s.mapping.objects import Identity, dig
from hclk8s.providers.helm.objects import Manifest, manifests_in
from hclk8s.providers.helm.releases import ReleaseHistory
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.blocks.stakes import contents_of, holds_data
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.state.records import Record


def with_doubt_of_unknown_name(change: HostedChange, config: Value) -> HostedChange:
    """A name or namespace that only apply knows may come out the same, so the gate waits for it."""
    is_doubtful = not any(is_known(dig(config, *path)) for path in change.replace_paths)
    if change.cause and change.why is Why.IMMUTABLE and is_doubtful:
        return replace(change, cause=change.cause._replace(is_certain=False))
    return change


async def manifests_to_delete(history: ReleaseHistory) -> dict[Identity, Manifest]:
    """Helm uninstalls what its last revision has, even one that failed. Raises `NotInspectable`."""
    if not history.exists:
        return {}
    manifests = await manifests_in((await history.revision(history.latest)).manifest, history.namespace, history.reader)
    return {identity: each for identity, each in manifests.items() if not each.is_kept}


def stake_in(manifests: Mapping[Identity, Manifest] | Unchecked) -> Stake | Unchecked:
    if isinstance(manifests, Unchecked):
        return manifests
    return Stake.DATA if any(holds_data(each.object) for each in manifests.values()) else Stake.NOTHING


async def swept_by(
    release: Record, manifests: Mapping[Identity, Manifest] | Unchecked, records: Iterable[Record], clusters: Clusters
) -> tuple[Loss, ...] | Unchecked:
    """The objects of the release that other blocks have in state too.

    Without Helm's record, they are known by the annotations that Helm gives them. It takes no object that we created.
    """
    objects = [each for each in object_records(records) if not each.is_patch]
    is_recorded = not isinstance(manifests, Unchecked)
    suspects = [
        each for each in objects if (each.imported if isinstance(manifests, Unchecked) else each.identity in manifests)
    ]
    if suspects and isinstance(manifests, Unchecked) and manifests.until_apply:
        return manifests
    reader, swept = clusters.by_provider[release.provider], []
    for record in suspects:
        live = await reader.live_for(record) if await clusters.shares_cluster(record, reader) else None
        if live is None:
            continue
        seen = live if isinstance(live, dict) else None
        if isinstance(manifests, Unchecked) and seen is None:
            return Unchecked(f"{manifests.why}, and {record.identity}, which it may have, cannot be read either")
        owner = [dig(seen, "metadata", "annotations", f"meta.helm.sh/release-{each}") for each in ("namespace", "name")]
        if is_recorded or owner == [release.attributes.get(each) for each in ("namespace", "name")]:
            swept.append(Loss(record, contents_of(record, seen), NO_TIES))
    return tuple(swept)
