"""What a change to a workload's selector or labels does to those who rely on its pods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from hclk8s.engine.model.changes import Action
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import dig
from hclk8s.providers.kubernetes.blocks.kinds import ROLLS_PODS, SERVICE, kind_of
from hclk8s.providers.kubernetes.plan.context import Planned

_LABELS = ("spec", "template", "metadata", "labels")
#: For each kind that selects pods, where its selector is.
_SELECTORS = {
    SERVICE: ("spec", "selector"),
    ("networking.k8s.io", "NetworkPolicy"): ("spec", "podSelector"),
    ("policy", "PodDisruptionBudget"): ("spec", "selector"),
}


def downtime(objects: Sequence[Planned]) -> Iterator[Diagnostic]:
    for change, declaration, _ in objects:
        is_deleted_first = change.action is Action.REPLACE and not (change.is_new or change.leaves_pods)
        status = dig(change.live, "status") or {}
        ready = status.get("readyReplicas") or status.get("numberReady")
        if is_deleted_first and ready and change.identity and kind_of(change.identity) in ROLLS_PODS:
            stopping = "Its one pod stops" if ready == 1 else f"All {ready} pods stop"
            detail = f"{stopping} before new ones start. To overlap them, give it a new name and create_before_destroy."
            yield declaration.warning(f"Replacing {change.identity} means downtime", detail)


def lost_selections(objects: Sequence[Planned]) -> Iterator[Diagnostic]:
    """A warning for each Service, policy or budget that selects a workload's pods now, and no longer will."""
    workloads, selecting = defaultdict(list), defaultdict(list)
    if all(each.change.action in (Action.NONE, Action.CREATE) for each in objects):
        return
    for planned in objects:
        identity = planned.change.identity
        if identity and planned.change.live and not planned.declaration.is_patch:
            if kind_of(identity) in ROLLS_PODS:
                workloads[planned.reader.provider, identity.namespace].append(planned)
            elif kind_of(identity) in _SELECTORS:
                selecting[planned.reader.provider, identity.namespace].append(planned)
    for place, selectors in selecting.items():
        labels = [(each, *_before_and_after(each, _LABELS)) for each in workloads[place]]
        relabelled = [each for each in labels if each[1] != each[2]]
        for planned in selectors:
            assert planned.change.identity
            kind = kind_of(planned.change.identity)
            old, new = _before_and_after(planned, _SELECTORS[kind])
            is_service = kind == SERVICE
            lost = [
                str(each.change.identity)
                for each, was, now in (relabelled if old == new else labels)
                if is_known([new, now]) and _selects(old, was, is_service) and not _selects(new, now, is_service)
            ]
            if lost:
                detail = f"Its selector matches the pods of {', '.join(lost)} now, and will not after this change."
                yield planned.declaration.warning(
                    f"{planned.change.identity} will stop matching", detail, _SELECTORS[kind]
                )


def _before_and_after(planned: Planned, path: tuple[str, ...]) -> tuple[Any, Any]:
    before, declared = dig(planned.change.live, *path), dig(planned.declaration.desired.object, *path)
    return before, before if planned.change.action is Action.NONE or declared is None else declared


def _selects(selector: Any, labels: Any, is_service: bool) -> bool:
    """A Service's selector is plain labels, and selects nothing if it is empty. Any other then selects everything."""
    if selector is None or (is_service and not selector):
        return False
    labels, selector = labels or {}, {"matchLabels": selector} if is_service else selector
    return (selector.get("matchLabels") or {}).items() <= labels.items() and all(
        (labels.get(each["key"]) in each["values"] if each.get("values") else each["key"] in labels)
        == (each["operator"] in ("In", "Exists"))
        for each in selector.get("matchExpressions") or ()
    )
