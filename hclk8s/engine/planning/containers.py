"""What the cluster deletes along with an object: a namespace's contents, a definition's objects, an owner's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.changes import DELETING, Action, Change
from hclk8s.engine.gate import Loss, Stake
from hclk8s.engine.instances.needs import holders, is_holder
from hclk8s.engine.instances.stakes import loss_of, undeclared_keys
from hclk8s.engine.kinds import CLAIM, DEFINITION, NAMESPACE, SECRET, STATEFUL_SET, kind_of
from hclk8s.engine.planning.context import Planning
from hclk8s.engine.planning.vetting import is_new
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.records import is_partial, remembered_object
from hclk8s.engine.session import Session, cluster_key
from hclk8s.engine.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, warning
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of
from hclk8s.state.model import Record

Place = tuple[str, Identity]

#: What the cluster puts in every namespace, or makes as it works.
_FURNITURE = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
_BYPRODUCTS = {"Event", "Endpoints", "EndpointSlice", "PodMetrics"}
_NAMED_AT_MOST = 5


def _old_object(change: Change) -> Record | None:
    """The record of the whole object that the change deletes, if it deletes one."""
    record = change.work.record
    return record if change.action in DELETING and record and record.identity and not is_partial(record) else None


class Doomed:
    """The objects that a plan deletes, by place and by UID."""

    def __init__(self, changes: Iterable[Change], planning: Planning) -> None:
        self._sessions = planning.run.sessions.by_provider
        self.by_place: dict[Place, Change] = {}
        self._by_uid: dict[str, Change] = {}
        for change in changes:
            if (record := _old_object(change)) and record.identity:
                provider = record.provider if record.provider in self._sessions else change.provider
                self.by_place[self._cluster(provider), record.identity] = self._by_uid[record.uid] = change

    def _cluster(self, provider: str) -> str:
        return cluster_key(self._sessions[provider].fingerprint)

    def sweeping(self, api_object: ApiObject, kind: Kind | None, provider: str) -> Iterator[Change]:
        """The changes whose deletion takes the object along."""
        places = ((self._cluster(provider), holder) for holder in holders(api_object, kind))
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


def made_again(changes: Sequence[Change], planning: Planning) -> tuple[dict[InstanceAddress, Reason], list[Diagnostic]]:
    """The objects to replace because what holds them is replaced, and errors for new ones whose holder goes."""
    doomed, again, errors = Doomed(changes, planning), {}, []
    for change, declaration, session in planning.objects if doomed.by_place else ():
        seen = [declaration.desired.object, *([change.work.live] if change.work.live and not is_new(change) else [])]
        for going in (each for one in seen for each in doomed.sweeping(one, declaration.kind, session.provider)):
            holder = going.work.record and going.work.record.identity
            if going is change or not going.is_certain or not holder:
                continue
            if going.action is Action.REPLACE and going.identity in (None, holder):
                if change.action is not Action.CREATE and not (change.action is Action.REPLACE and change.is_certain):
                    again[change.address] = Reason(Why.CONTAINER_REPLACED, str(holder))
            elif is_new(change) and change.is_certain:
                detail = (
                    f"This plan deletes {holder} ({going.address}), and everything in it. "
                    "Remove this block too, or keep that object with a removed block."
                )
                errors.append(declaration.says(f"{change.identity} would be deleted with its {holder.kind}", detail))
    return again, errors


async def note_swept(changes: Sequence[Change], untouched: Sequence[Record], planning: Planning) -> None:
    """Give each deletion the other objects in state that would go with it, whether or not the run includes them."""
    doomed = Doomed(changes, planning)
    if not doomed.by_place:
        return
    own = {id(change.work.record): change for change in changes if change.action is not Action.FORGET}
    records = [*untouched, *(change.work.record for change in own.values() if change.work.record)]
    swept: dict[int, list[Loss]] = defaultdict(list)
    by_namespace: dict[tuple[str, str], bool] = {}

    async def note(record: Record) -> None:
        found = await _read(record, planning)
        if found:
            session, kind, live = found
            change = own.get(id(record))
            loss = (change and change.work.loss) or loss_of(record, live)
            for going in doomed.sweeping(live, kind, session.provider):
                if going is not change:
                    swept[id(going)].append(loss)

    def is_near(identity: Identity) -> bool:
        key = identity.namespace, identity.group
        if key not in by_namespace:
            by_namespace[key] = doomed.may_sweep(identity)
        return by_namespace[key]

    await all_of([note(each) for each in records if each.identity and not is_partial(each) and is_near(each.identity)])
    for change in changes:
        change.work.swept = tuple(sorted(swept.get(id(change), ()), key=lambda loss: loss.name))


async def _read(record: Record, planning: Planning) -> tuple[Session, Kind | None, ApiObject] | None:
    """None if the object is gone, or in a cluster that this run cannot reach and so deletes nothing from."""
    try:
        session = await planning.run.sessions.home_of(record)
        await session.cluster()
    except DiagnosticError:
        return None
    live = await session.live_for(record)
    if live is None:
        return None
    return session, await session.kind_of(record), live if isinstance(live, dict) else remembered_object(record)


async def collateral(changes: Sequence[Change], planning: Planning) -> list[Diagnostic]:
    """Warnings that name the data which removed blocks take along, and others' objects in what is deleted."""
    ours = {record.identity for change in changes if (record := _old_object(change))}
    by_provider: dict[str, dict[Identity, Change]] = defaultdict(dict)
    for (_, identity), change in Doomed(changes, planning).by_place.items():
        if is_holder(identity) and change.is_certain:
            by_provider[change.provider][identity] = change
    warnings = list(filter(None, map(_lost_data, changes)))
    for provider, going in by_provider.items():
        contents: dict[Identity, list[Identity]] = defaultdict(list)
        for kind, found in await _contents(planning.run.sessions.by_provider[provider], list(going)):
            for each in found:
                for holder in holders(each, kind) if identity_of(each) not in ours and _is_wanted(each) else ():
                    contents[holder].append(identity_of(each))
        warnings += [_not_ours(going[holder], holder, held) for holder, held in contents.items() if holder in going]
    return warnings


def _lost_data(change: Change) -> Diagnostic | None:
    record, loss, live = _old_object(change), change.work.loss, change.work.live or {}
    if not (record and record.identity and loss) or change.action is not Action.DELETE or loss.stake is Stake.NOTHING:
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


async def _contents(session: Session, going: list[Identity]) -> list[tuple[Kind, list[ApiObject]]]:
    namespaces = [identity.name for identity in going if kind_of(identity) == NAMESPACE]
    definitions = {identity.name for identity in going if kind_of(identity) == DEFINITION}
    kinds: dict[tuple[str, str], Kind] = {}
    for served in sorted(await session.served(), key=lambda each: each.preferred):
        if "list" in served.verbs and "delete" in served.verbs and served.kind.name not in _BYPRODUCTS:
            kinds[served.kind.group, served.kind.name] = served.kind

    async def listed(kind: Kind) -> tuple[Kind, list[ApiObject]]:
        where = [""] if f"{kind.plural}.{kind.group}" in definitions else namespaces if kind.namespaced else []
        return kind, await session.listed(kind, where, metadata_only=True)

    return await all_of([listed(kind) for kind in kinds.values()])


def _is_wanted(api_object: ApiObject) -> bool:
    metadata = api_object["metadata"]
    is_furniture = (api_object["kind"], metadata["name"]) in _FURNITURE
    return api_object["kind"] == CLAIM[1] or not (metadata.get("ownerReferences") or is_furniture)


def _not_ours(change: Change, holder: Identity, held: list[Identity]) -> Diagnostic:
    names: dict[str, list[str]] = defaultdict(list)
    for each in sorted(held, key=lambda each: (kind_of(each) != CLAIM, kind_of(each) != SECRET, each.kind, each.id)):
        names[each.kind].append(each.name if kind_of(holder) == NAMESPACE else each.id)
    listing = ", ".join(
        f"{len(some)} {kind} ({', '.join(some[:_NAMED_AT_MOST])}{', ...' if some[_NAMED_AT_MOST:] else ''})"
        for kind, some in names.items()
    )
    count = f"{len(held)} {'object that is' if len(held) == 1 else 'objects that are'}"
    return warning(
        f"Deleting {holder} also deletes {count} not ours", f"It holds {listing}.", None, str(change.address)
    )
