"""What is wrong or dangerous about a plan as a whole, though each of its changes is sound."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.changes import DELETING, Action, Change
from hclk8s.engine.instances.needs import holders, is_holder
from hclk8s.engine.kinds import AUTOSCALER, DEFINITION, NAMESPACE, STATEFUL_SET, kind_of
from hclk8s.engine.planning.context import Planned, Planning
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.records import is_partial
from hclk8s.engine.session import Session, built_in_kind, cluster_key
from hclk8s.engine.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of

Place = tuple[str, Identity]

#: What the cluster puts in every namespace, or makes as it works.
_FURNITURE = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
_BYPRODUCTS = {"Event", "Endpoints", "EndpointSlice", "PodMetrics"}


def _place(session: Session, identity: Identity) -> Place:
    return cluster_key(session.fingerprint), identity


def duplicates(objects: Sequence[Planned]) -> Iterator[Diagnostic]:
    first: dict[Place, Planned] = {}
    for planned in sorted(objects, key=lambda each: each.change.address.sort_key()):
        identity = planned.change.identity
        if identity and not planned.declaration.is_partial:
            other = first.setdefault(_place(planned.session, identity), planned)
            if other is not planned:
                where = f"{other.change.address} ({other.declaration.node.resource.span})"
                detail = f"{where} describes {identity} too. Remove one, or give it another name."
                yield planned.declaration.says("Two blocks describe one object", detail)


def protected(changes: Sequence[Change], planning: Planning) -> Iterator[Diagnostic]:
    for change in changes:
        if change.action in DELETING:
            resource = planning.run.subject.block(change.address.resource)
            if resource and resource.lifecycle.prevent_destroy:
                detail = "It has lifecycle.prevent_destroy set, and this plan would destroy it."
                span = resource.lifecycle.span or resource.span
                yield Diagnostic("Instance cannot be destroyed", detail, span, str(change.address))


def _doomed_holders(changes: Sequence[Change], planning: Planning) -> dict[Place, Change]:
    sessions, doomed = planning.run.sessions.by_provider, {}
    for change in changes:
        record = change.work.record
        if (
            change.action in DELETING
            and record
            and record.identity
            and is_holder(record.identity)
            and not is_partial(record)
        ):
            doomed[_place(sessions.get(record.provider) or sessions[change.provider], record.identity)] = change
    return doomed


def swept_along(
    changes: Sequence[Change], planning: Planning
) -> tuple[dict[InstanceAddress, Reason], list[Diagnostic]]:
    """Objects whose namespace or definition goes: those to make again, and errors for those that cannot be."""
    doomed = _doomed_holders(changes, planning)
    again, errors = {}, []
    for change, declaration, session in planning.objects if doomed else ():
        for holder in holders(declaration.desired.object, declaration.kind):
            going = doomed.get(_place(session, holder))
            if going and (going.action is Action.DELETE or going.identity != holder):
                detail = (
                    f"This plan deletes {holder} ({going.address}), and everything in it. "
                    "Remove this block too, or keep that object with a removed block."
                )
                errors.append(declaration.says(f"{change.identity} would be deleted with its {holder.kind}", detail))
            elif going and change.action not in (Action.CREATE, Action.REPLACE):
                again[change.address] = Reason(Why.CONTAINER_REPLACED, str(holder))
    return again, errors


async def collateral(changes: Sequence[Change], planning: Planning) -> list[Diagnostic]:
    """Warnings for objects that this plan does not delete, but that go with a namespace or a definition."""
    doomed = _doomed_holders(changes, planning)
    ours = {change.work.record.identity for change in changes if change.work.record and change.action in DELETING}
    by_provider: dict[str, dict[Identity, Change]] = defaultdict(dict)
    for (_, identity), change in doomed.items():
        by_provider[change.provider][identity] = change
    warnings = []
    for provider, going in by_provider.items():
        counts: dict[Identity, Counter[str]] = defaultdict(Counter)
        for kind, found in await _contents(planning.run.sessions.by_provider[provider], list(going)):
            for each in found:
                for holder in holders(each, kind) if identity_of(each) not in ours and _is_wanted(each) else ():
                    counts[holder][kind.name] += 1
        warnings += [_not_ours(going[holder], holder, count) for holder, count in counts.items() if holder in going]
    return warnings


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
    return not metadata.get("ownerReferences") and (api_object["kind"], metadata["name"]) not in _FURNITURE


def _not_ours(change: Change, holder: Identity, counts: Counter[str]) -> Diagnostic:
    total = counts.total()
    listing = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
    summary = (
        f"Deleting {holder} also deletes {total} {'object that is' if total == 1 else 'objects that are'} not ours"
    )
    return warning(summary, f"It holds {listing}.", None, str(change.address))


async def replica_fights(planning: Planning) -> list[Diagnostic]:
    """Warnings for workloads that declare `replicas` while an autoscaler sets it too."""
    fixed: dict[str, list[Planned]] = defaultdict(list)
    for planned in planning.objects:
        if planned.change.identity and planned.declaration.fixes_replicas():
            fixed[planned.session.provider].append(planned)
    warnings = []
    for provider, workloads in fixed.items():
        scalers = await _autoscalers(planning, planning.run.sessions.by_provider[provider], workloads)
        for change, declaration, _ in workloads:
            assert change.identity
            if name := scalers.get(change.identity[1:]):
                detail = (
                    f'The autoscaler "{name}" scales {change.identity} too, so each will undo what the other does. '
                    "Leave replicas out, and the live number stays."
                )
                warnings.append(
                    declaration.warning("replicas will fight with an autoscaler", detail, ("spec", "replicas"))
                )
    return warnings


async def _autoscalers(planning: Planning, session: Session, workloads: list[Planned]) -> dict[tuple[str, ...], str]:
    """The name of the autoscaler of each target, by the target's kind, namespace and name."""
    kind = built_in_kind("autoscaling/v1", AUTOSCALER[1])
    assert kind
    namespaces = {each.change.identity.namespace for each in workloads if each.change.identity}
    live = [
        each for each in await session.listed(kind, namespaces - {""}) if not planning.prior.about(identity_of(each))
    ]
    declared = [
        each.declaration.desired.object
        for each in planning.objects
        if each.session is session and each.change.identity and kind_of(each.change.identity) == AUTOSCALER
    ]
    return {
        (str(target.get("kind")), each["metadata"]["namespace"], str(target.get("name"))): each["metadata"]["name"]
        for each in (*live, *declared)
        if isinstance(target := dig(each, "spec", "scaleTargetRef"), dict)
    }


def unresized_claims(objects: Sequence[Planned]) -> Iterator[Diagnostic]:
    for change, declaration, _ in objects:
        is_replaced = change.action is Action.REPLACE and change.identity and kind_of(change.identity) == STATEFUL_SET
        if is_replaced and dig(change.work.live, "spec", "volumeClaimTemplates"):
            detail = "A claim template applies only to claims made after this. Resize or delete the others yourself."
            yield declaration.warning(f"The claims of {change.identity} stay as they are", detail)
