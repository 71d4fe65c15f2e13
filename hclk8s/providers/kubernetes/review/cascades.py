"""What the cluster deletes along with an object: a namespace's contents, a definition's objects, an owner's."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from hclk8s.cluster.reading import Unreadable
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.gate.facts import Stake
from hclk8s.engine.model.changes import DELETING, Action
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, warning
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader, cluster_key
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import CLAIM, DEFINITION, NAMESPACE, SECRET, STATEFUL_SET, kind_of
from hclk8s.providers.kubernetes.blocks.needs import holders, is_holder
from hclk8s.providers.kubernetes.blocks.stakes import undeclared_keys
from hclk8s.providers.kubernetes.diff.records import remembered_object
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning
from hclk8s.state.records import ObjectRecord

Place = tuple[str, Identity]

#: What the cluster puts in every namespace, or makes as it works.
_FURNITURE = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
_BYPRODUCTS = {"Event", "Endpoints", "EndpointSlice", "PodMetrics"}
_NAMED_AT_MOST = 5


def _old_object(change: ObjectChange) -> ObjectRecord | None:
    """The record of the whole object that the change deletes, if it deletes one."""
    record = change.record
    return record if change.action in DELETING and record and not record.is_patch else None


class Doomed:
    """The objects that a plan deletes, by place and by UID."""

    def __init__(self, changes: Iterable[ObjectChange], planning: ClusterPlanning) -> None:
        self._readers = planning.clusters.by_provider
        self.by_place: dict[Place, ObjectChange] = {}
        self._by_uid: dict[str, ObjectChange] = {}
        for change in changes:
            if record := _old_object(change):
                provider = record.provider if record.provider in self._readers else change.provider
                self.by_place[self._cluster(provider), record.identity] = self._by_uid[record.uid] = change

    def _cluster(self, provider: str) -> str:
        return cluster_key(self._readers[provider].fingerprint)

    def sweeping(self, api_object: ApiObject, kind: Kind | None, cluster: str) -> Iterator[ObjectChange]:
        """The changes whose deletion takes the object along. `cluster` is the `cluster_key` of where it is."""
        places = ((cluster, holder) for holder in holders(api_object, kind))
        yield from (self.by_place[place] for place in places if place in self.by_place)
        owners = dig(api_object, "metadata", "ownerReferences")
        uids = [dig(each, "uid") for each in owners] if isinstance(owners, list) else []
        if uids and all(isinstance(uid, str) and uid in self._by_uid for uid in uids):
            yield self._by_uid[uids[0]]

    def may_sweep(self, identity: Identity) -> bool:
        """Whether an object is worth reading to find out, judging by its identity alone."""
        return any(
            identity.namespace == (other.name if kind_of(other) == NAMESPACE else other.namespace)
            or (kind_of(other) == DEFINITION and other.name.endswith("." + identity.group))
            for _, other in self.by_place
        )


def made_again(
    changes: Sequence[ObjectChange], planning: ClusterPlanning
) -> tuple[dict[InstanceAddress, Reason], list[Diagnostic]]:
    """The objects to replace because what holds them is replaced, and errors for new ones whose holder goes."""
    doomed, again, errors = Doomed(changes, planning), {}, []
    if not doomed.by_place:
        return {}, []
    for change, declaration, reader in planning.objects:
        seen = [declaration.desired.object, *([change.live] if change.live and not change.is_new else [])]
        cluster = cluster_key(reader.fingerprint)
        for going in (each for one in seen for each in doomed.sweeping(one, declaration.kind, cluster)):
            holder = going.record and going.record.identity
            if going.key == change.key or not going.is_certain or not holder:
                continue
            if going.action is Action.REPLACE and going.identity in (None, holder):
                if change.action is not Action.CREATE and not (change.action is Action.REPLACE and change.is_certain):
                    again[change.address] = Reason(Why.CONTAINER_REPLACED, str(holder))
            elif change.is_new and change.is_certain:
                detail = (
                    f"This plan deletes {holder} ({going.address}), and everything in it. "
                    "Remove this block too, or keep that object with a removed block."
                )
                errors.append(declaration.says(f"{change.identity} would be deleted with its {holder.kind}", detail))
    return again, errors


class Swept(NamedTuple):
    record: ObjectRecord
    #: None if it could not be read.
    live: ApiObject | None


async def swept_records(
    deletions: Sequence[ObjectChange], records: Iterable[ObjectRecord], planning: ClusterPlanning
) -> dict[Hashable, list[Swept]]:
    """By a deletion's key, the objects in state that would go with it, whether or not the run includes them."""
    doomed = Doomed(deletions, planning)
    swept: dict[Hashable, list[Swept]] = defaultdict(list)
    by_namespace: dict[tuple[str, str], bool] = {}

    async def note(record: ObjectRecord) -> None:
        try:
            reader = await planning.clusters.home_of(record)
            live = await reader.live_for(record)
            kind = None if reader.awaited else await reader.kind_of(record)
            clusters = [cluster_key(reader.fingerprint)]
        except DiagnosticError:
            # Its provider is out of reach, but another may reach the same cluster.
            live, kind, recorded = Unreadable(""), None, planning.run.state.clusters.get(record.provider)
            clusters = [cluster_key(recorded)] if recorded else list({cluster for cluster, _ in doomed.by_place})
        if live is None:
            return
        seen = live if isinstance(live, dict) else None
        for cluster in clusters:
            for going in doomed.sweeping(
                seen or remembered_object(record), kind or _guessed_kind(record, doomed), cluster
            ):
                if going.record is not record:
                    swept[going.key].append(Swept(record, seen))

    def is_near(identity: Identity) -> bool:
        key = identity.namespace, identity.group
        if key not in by_namespace:
            by_namespace[key] = doomed.may_sweep(identity)
        return by_namespace[key]

    await all_of([note(each) for each in records if not each.is_patch and is_near(each.identity)])
    return swept


def _guessed_kind(record: ObjectRecord, doomed: Doomed) -> Kind | None:
    """For an object whose cluster cannot be asked, its kind as a definition that is to be deleted gives it."""
    for change in doomed.by_place.values():
        spec = dig(change.live, "spec") if change.record and kind_of(change.record.identity) == DEFINITION else None
        if (dig(spec, "group"), dig(spec, "names", "kind")) == kind_of(record.identity):
            version = record.api_version.rpartition("/")[2]
            return Kind(
                record.identity.group,
                version,
                record.identity.kind,
                dig(spec, "names", "plural"),
                bool(record.identity.namespace),
            )
    return None


async def collateral(changes: Sequence[ObjectChange], planning: ClusterPlanning) -> list[Diagnostic]:
    """Warnings that name the data which removed blocks take along, and others' objects in what is deleted."""
    ours = {record.identity for change in changes if (record := _old_object(change))}
    by_provider: dict[str, dict[Identity, ObjectChange]] = defaultdict(dict)
    for (_, identity), change in Doomed(changes, planning).by_place.items():
        if is_holder(identity) and change.is_certain and not change.awaits_provider:
            by_provider[change.provider][identity] = change
    warnings = list(filter(None, map(_lost_data, changes)))
    for provider, going in by_provider.items():
        contents: dict[Identity, list[ApiObject]] = defaultdict(list)
        for kind, found in await _contents(planning.clusters.by_provider[provider], list(going)):
            for each in found:
                if identity_of(each) not in ours and _is_wanted(each):
                    for holder in holders(each, kind):
                        if holder in going and not _is_uninstalled(each, going[holder]):
                            contents[holder].append(each)
        warnings += [_not_ours(going[holder], holder, held) for holder, held in contents.items()]
    return warnings


def _lost_data(change: ObjectChange) -> Diagnostic | None:
    record, loss, live = _old_object(change), change.loss, change.live or {}
    if not (record and loss) or change.action is not Action.DELETE or loss.contents.stake is not Stake.DATA:
        return None
    if is_holder(record.identity):
        return None  # Its contents are listed by themselves.
    kind, volume = kind_of(record.identity), dig(live, "spec", "volumeName")
    if kind == SECRET:
        keys = ", ".join(sorted(undeclared_keys(record, live)))
        detail = f"The configuration does not give the values of {keys}, so putting the block back cannot restore them."
    elif kind == STATEFUL_SET:
        detail = "Its retention policy deletes the claims of its pods with it."
    elif kind == CLAIM and not volume:
        return None
    else:
        what = f"Its volume, {volume}," if volume else "Its storage"
        detail = f"{what} is deleted too, unless the volume's reclaim policy is Retain."
    return warning(f"Deleting {record.identity} deletes its data", detail, None, str(change.address))


async def _contents(reader: ClusterReader, going: list[Identity]) -> list[tuple[Kind, list[ApiObject]]]:
    namespaces = [identity.name for identity in going if kind_of(identity) == NAMESPACE]
    definitions = {identity.name for identity in going if kind_of(identity) == DEFINITION}
    kinds: dict[tuple[str, str], Kind] = {}
    for served in sorted(await reader.served(), key=lambda each: each.preferred):
        if "list" in served.verbs and "delete" in served.verbs and served.kind.name not in _BYPRODUCTS:
            kinds[served.kind.group, served.kind.name] = served.kind

    async def listed(kind: Kind) -> tuple[Kind, list[ApiObject]]:
        where = [""] if f"{kind.plural}.{kind.group}" in definitions else namespaces if kind.namespaced else []
        return kind, await reader.listed(kind, where, metadata_only=(kind.group, kind.name) != CLAIM)

    return await all_of([listed(kind) for kind in kinds.values()])


def _is_wanted(api_object: ApiObject) -> bool:
    metadata = api_object["metadata"]
    is_furniture = (api_object["kind"], metadata["name"]) in _FURNITURE
    return api_object["kind"] == CLAIM[1] or not (metadata.get("ownerReferences") or is_furniture)


def _is_uninstalled(api_object: ApiObject, holder: ObjectChange) -> bool:
    """Whether it is a part, or Helm's record, of a release that the plan deletes along with the holder.

    One that Helm would keep is not, since only the holder's deletion takes it.
    """
    swept = holder.loss.ties.swept if holder.loss else ()
    metadata = api_object["metadata"]
    labels, notes = metadata.get("labels") or {}, metadata.get("annotations") or {}
    release = notes.get("meta.helm.sh/release-namespace"), notes.get("meta.helm.sh/release-name")
    if labels.get("owner") == "helm":
        release = metadata.get("namespace"), labels.get("name")
    is_going = isinstance(swept, tuple) and any(each.record.object_key == release for each in swept)
    return is_going and "helm.sh/resource-policy" not in notes


def _not_ours(change: ObjectChange, holder: Identity, held: list[ApiObject]) -> Diagnostic:
    names: dict[str, list[str]] = defaultdict(list)
    sizes = {identity_of(each): dig(each, "spec", "resources", "requests", "storage") for each in held}
    for each in sorted(sizes, key=lambda each: (kind_of(each) != CLAIM, kind_of(each) != SECRET, each.kind, each.id)):
        name = each.name if kind_of(holder) == NAMESPACE else each.id
        names[each.kind].append(f"{name} of {sizes[each]}" if sizes[each] else name)
    listing = ", ".join(
        f"{len(some)} {kind} ({', '.join(some[:_NAMED_AT_MOST])}{', ...' if some[_NAMED_AT_MOST:] else ''})"
        for kind, some in names.items()
    )
    count = f"{len(held)} {'object that is' if len(held) == 1 else 'objects that are'}"
    return warning(
        f"Deleting {holder} also deletes {count} not ours", f"It holds {listing}.", None, str(change.address)
    )
