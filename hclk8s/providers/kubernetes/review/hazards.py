"""What is wrong or dangerous about a plan as a whole, though each of its changes is sound."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hclk8s.engine.model.changes import Action
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.mapping.objects import Identity, dig, identity_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind, cluster_key
from hclk8s.providers.kubernetes.blocks.kinds import AUTOSCALER, STATEFUL_SET, kind_of
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, Planned

Place = tuple[str, Identity]


def _place(reader: ClusterReader, identity: Identity) -> Place:
    return reader.provider if reader.awaited else cluster_key(reader.fingerprint), identity


def duplicates(objects: Sequence[Planned]) -> Iterator[Diagnostic]:
    first: dict[Place, Planned] = {}
    for planned in sorted(objects, key=lambda each: each.change.address.sort_key()):
        identity = planned.change.identity
        if identity and not planned.declaration.is_patch:
            other = first.setdefault(_place(planned.reader, identity), planned)
            if other is not planned:
                where = f"{other.change.address} ({other.declaration.node.resource.span})"
                detail = f"{where} describes {identity} too. Remove one, or give it another name."
                yield planned.declaration.says("Two blocks describe one object", detail)


async def replica_fights(planning: ClusterPlanning) -> list[Diagnostic]:
    """Warnings for workloads that declare `replicas` while an autoscaler sets it too."""
    fixed: dict[str, list[Planned]] = defaultdict(list)
    for planned in planning.objects:
        if planned.change.identity and planned.declaration.fixes_replicas():
            fixed[planned.reader.provider].append(planned)
    warnings = []
    for provider, workloads in fixed.items():
        scalers = await _autoscalers(planning, planning.clusters.by_provider[provider], workloads)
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


async def _autoscalers(
    planning: ClusterPlanning, reader: ClusterReader, workloads: list[Planned]
) -> dict[tuple[str, ...], str]:
    """The name of the autoscaler of each target, by the target's kind, namespace and name."""
    kind = built_in_kind("autoscaling/v1", AUTOSCALER[1])
    assert kind
    namespaces = {each.change.identity.namespace for each in workloads if each.change.identity}
    live = [
        each for each in await reader.listed(kind, namespaces - {""}) if not planning.prior.about(identity_of(each))
    ]
    declared = [
        each.declaration.desired.object
        for each in planning.objects
        if each.reader is reader and each.change.identity and kind_of(each.change.identity) == AUTOSCALER
    ]
    return {
        (str(target.get("kind")), each["metadata"]["namespace"], str(target.get("name"))): each["metadata"]["name"]
        for each in (*live, *declared)
        if isinstance(target := dig(each, "spec", "scaleTargetRef"), dict)
    }


def unresized_claims(objects: Sequence[Planned]) -> Iterator[Diagnostic]:
    for change, declaration, _ in objects:
        is_replaced = change.action is Action.REPLACE and change.identity and kind_of(change.identity) == STATEFUL_SET
        if is_replaced and not change.leaves_pods and dig(change.live, "spec", "volumeClaimTemplates"):
            detail = "A claim template applies only to claims made after this. Resize or delete the others yourself."
            yield declaration.warning(f"The claims of {change.identity} stay as they are", detail)
