"""Which of the present nodes could hold a pod, were they empty. No I/O."""

from collections.abc import Sequence

from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.review.pods.limits import amounts, spelt, total
from hclk8s.providers.kubernetes.review.pods.matching import selects


def misfit(spec: ApiObject, nodes: Sequence[ApiObject]) -> str:
    """Why the pod fits none of the nodes. It is empty if one fits, or if there are none to go by."""
    if not nodes or spec.get("nodeName"):
        return ""
    if not (eligible := eligible_nodes(spec, nodes)):
        return "None has the labels that it selects and only taints that it tolerates."
    for name, amount in total(spec, "requests").items():
        eligible = [each for each in eligible if amounts(dig(each, "status", "allocatable")).get(name, 0) >= amount]
        if not eligible:
            return f"It requests {spelt(name, amount)} of {name}, and none that it may run on has so much."
    return ""


def eligible_nodes(spec: ApiObject, nodes: Sequence[ApiObject]) -> list[ApiObject]:
    required = dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    terms = dig(required, "nodeSelectorTerms") or [{}]
    selectors = [each | {"matchLabels": spec.get("nodeSelector")} for each in terms]
    return [
        node
        for node in nodes
        if any(selects(each, node["metadata"].get("labels") or {}) for each in selectors)
        and all(_is_tolerated(each, spec) for each in dig(node, "spec", "taints") or ())
    ]


def _is_tolerated(taint: ApiObject, spec: ApiObject) -> bool:
    """Kubernetes' own taints come and go with a node's health."""
    if taint["effect"] == "PreferNoSchedule" or taint["key"].startswith("node.kubernetes.io/"):
        return True
    return any(
        all(each.get(name) in (None, "", taint[name]) for name in ("key", "effect"))
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
        for each in spec.get("tolerations") or ()
    )
