"""Whether a namespace's quotas will have room for its workloads' pods, and what they demand of each. No I/O."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.review.pods.limits import amounts, spelt, total
from hclk8s.providers.kubernetes.review.pods.matching import meets, selects
from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject
from hclk8s.providers.kubernetes.review.pods.workloads import Obstacle, Workload, containers_of

#: A quota on one of these refuses a container that does not state it.
_DEMANDED = ("cpu", "memory")
_CLAIM_KEYS = ("requests.storage", "persistentvolumeclaims")
_NOTHING = Fraction(0)
_MOST_NAMED = 5


class Demand(NamedTuple):
    workload: Workload
    #: Its pod's, with the defaults.
    spec: ApiObject
    replicas: int
    #: The pods that it has now.
    present: Sequence[ApiObject]


def pod_name(pod: ApiObject) -> str:
    return str(pod["metadata"]["name"])


def pods_of(live: ApiObject | None, by_name: Sequence[ApiObject]) -> list[ApiObject]:
    """`by_name` is sorted, so that a workload looks only at the pods whose names begin with its own."""
    prefix = live["metadata"]["name"][:50] if live else ""
    first, end = (bisect_left(by_name, each, key=pod_name) for each in (prefix, f"{prefix}~"))
    pods = by_name[first:end] if live else ()
    if live and live["kind"] == "Pod":
        return [each for each in pods if each["metadata"]["name"] == live["metadata"]["name"]]
    if live and live["kind"] == "CronJob":
        jobs = {each["uid"] for each in dig(live, "status", "active") or ()}
        return [each for each in pods if dig(each, "metadata", "ownerReferences", 0, "uid") in jobs]
    if not (live and (selector := dig(live, "spec", "selector"))):
        return []
    if live["kind"] == "ReplicationController":
        selector = {"matchLabels": selector}
    owned = (each for each in pods if each["metadata"].get("ownerReferences"))
    return [each for each in owned if selects(selector, each["metadata"].get("labels", {}))]


def shortages(
    quota: ApiObject, write: PlannedObject | None, demands: Sequence[Demand], others: Sequence[ApiObject]
) -> Iterator[tuple[Workload, Obstacle]]:
    """`write` is the plan's change to the quota, and `others` the pods that stay and are of none of the `demands`."""
    hard, name = amounts(dig(quota, "spec", "hard")), quota["metadata"]["name"]
    earlier = amounts(dig(write.before, "spec", "hard")) if write else hard
    counted = []
    for demand in (each for each in demands if _covers(quota, each.spec)):
        if unstated := {key: path for key in hard if (path := _unstated(key, demand.spec))}:
            text = f"The ResourceQuota {name} demands {', '.join(sorted(unstated))}, which not every container states."
            path = (*demand.workload.spec_path, *next(iter(unstated.values())), "resources")
            cause = write if unstated.keys() - earlier.keys() else None
            yield demand.workload, Obstacle(text, path, cause, ("spec", "hard"))
        else:
            counted.append(demand)
    # A workload whose new pods this quota does not count keeps its present ones only if it gets no new ones.
    weighed = {each.workload for each in counted}
    kept = [*others, *(pod for each in demands if each.workload not in weighed for pod in _kept(quota, each))]
    for key, limit in hard.items():
        room = limit - _use(quota, key, kept)
        cause = write if key not in earlier or limit < earlier[key] else None
        for demand, text in _beyond(quota, key, room, [each for each in counted if _cost(key, each.spec)]):
            path = ("spec", "replicas") if demand.replicas > 1 else (*demand.workload.spec_path, "containers", 0)
            whole = f"The ResourceQuota {name} has no room for its pods: {text} (of {spelt(key, limit)})."
            yield demand.workload, Obstacle(whole, path, cause, ("spec", "hard", key))


def _kept(quota: ApiObject, demand: Demand) -> Sequence[ApiObject]:
    return demand.present[: demand.replicas] if _covers(quota, demand.spec) else ()


def _beyond(quota: ApiObject, key: str, room: Fraction, demands: Sequence[Demand]) -> Iterator[tuple[Demand, str]]:
    """Each is judged beside the least that the others will hold. Those that fit are then judged together."""

    def need(demand: Demand) -> Fraction:
        return demand.replicas * _cost(key, demand.spec)

    def shortage(who: str, needed: Fraction, left: Fraction) -> str:
        return f"{who} {spelt(key, needed)} of {key}, and there is room for {spelt(key, max(left, _NOTHING))}"

    held = [min(need(each), _use(quota, key, each.present)) for each in demands]
    free, growing = room - sum(held), []
    for demand, own in zip(demands, held, strict=True):
        if need(demand) > free + own:
            yield demand, shortage("it needs", need(demand), free + own)
        elif (peak := _rolling_peak(quota, key, demand)) > free + own:
            yield demand, shortage("with its old pods, the rolling update needs", peak, free + own)
        elif need(demand) > own and demand.workload.is_touched and not demand.workload.is_transient:
            growing.append((demand, own))
    needed, left = sum((need(each) for each, _ in growing), _NOTHING), free + sum(own for _, own in growing)
    if needed > left:
        names = _listed([each.workload for each, _ in growing])
        yield from ((each, shortage(f"together, {names} need", needed, left)) for each, _ in growing)


def _listed(workloads: Sequence[Workload]) -> str:
    names = ", ".join(f"{each.kind} {each.name}" for each in workloads[:_MOST_NAMED])
    return f"{names} and {len(workloads) - _MOST_NAMED} more" if len(workloads) > _MOST_NAMED else names


def counts_claims(quota: ApiObject) -> bool:
    return any(key.endswith(_CLAIM_KEYS) for key in dig(quota, "spec", "hard") or ())


def claim_shortages(
    quota: ApiObject, workloads: Sequence[Workload], claims: Sequence[ApiObject]
) -> Iterator[tuple[Workload, Obstacle]]:
    """A StatefulSet's pod is made only after its claims. `claims` are those that will be there without them."""
    names = {dig(each, "metadata", "name") for each in claims}
    coming = {each: [it for name, it in each.claims.items() if name not in names] for each in workloads}
    for key, limit in amounts(dig(quota, "spec", "hard")).items():
        room = max(limit - _claim_use(key, claims), _NOTHING)
        needs = {each: need for each, own in coming.items() if (need := _claim_use(key, own))}
        fitting = [each for each, need in needs.items() if need <= room]
        together = sum((needs[each] for each in fitting), _NOTHING)
        for workload, need in needs.items():
            if need > room or together > room:
                who = "it needs" if need > room else f"together, {_listed(fitting)} need"
                text = f"{who} {spelt(key, need if need > room else together)} of {key}"
                text += f", and there is room for {spelt(key, room)} (of {spelt(key, limit)})"
                whole = f"The ResourceQuota {quota['metadata']['name']} has no room for its claims: {text}."
                yield workload, Obstacle(whole, ("spec", "volumeClaimTemplates", 0))


def _claim_use(key: str, claims: Sequence[ApiObject]) -> Fraction:
    storage_class, _, resource = key.removeprefix("count/").rpartition(".storageclass.storage.k8s.io/")
    if resource not in _CLAIM_KEYS:
        return _NOTHING
    own = [each for each in claims if storage_class in ("", dig(each, "spec", "storageClassName"))]
    sizes = (amounts(dig(each, "spec", "resources", "requests")).get("storage", _NOTHING) for each in own)
    return sum(sizes, _NOTHING) if resource == "requests.storage" else Fraction(len(own))


def _rolling_peak(quota: ApiObject, key: str, demand: Demand) -> Fraction:
    """The least room in which a Deployment can roll: the pods that must stay available, and one more."""
    workload, replicas = demand.workload, demand.replicas
    strategy = dig(workload.known, "spec", "strategy") or {}
    is_rolling = workload.kind == "Deployment" and workload.planned and workload.planned.restarts_pods
    is_whole = (dig(workload.live, "status", "availableReplicas") or 0) >= replicas and demand.present
    if not (is_rolling and is_whole) or strategy.get("type") == "Recreate":
        return _NOTHING
    given = {"maxUnavailable": "25%", "maxSurge": "25%"} | (strategy.get("rollingUpdate") or {})
    spare = str(given["maxUnavailable"])
    if not spare.removesuffix("%").isdecimal() or str(given["maxSurge"]) in ("0", "0%"):
        return _NOTHING
    staying = replicas - (replicas * int(spare[:-1]) // 100 if spare.endswith("%") else int(spare))
    old, new = min(_use(quota, key, [each]) for each in demand.present), _cost(key, demand.spec)
    return max(staying * old + new, staying * new + old) if staying > 0 else _NOTHING


def _use(quota: ApiObject, key: str, pods: Sequence[ApiObject]) -> Fraction:
    return sum((_cost(key, each["spec"]) for each in pods if _covers(quota, each["spec"])), _NOTHING)


def _measured(key: str) -> tuple[str, str]:
    """Which side of a pod's resources a quota's key counts, and which resource."""
    side, _, resource = key.partition(".")
    return (side, resource) if side in ("requests", "limits") else ("requests", key)


def _cost(key: str, spec: ApiObject) -> Fraction:
    if key in ("pods", "count/pods"):
        return Fraction(1)
    side, resource = _measured(key)
    own = total(spec, side).get(resource, _NOTHING)
    return own + amounts(spec.get("overhead")).get(resource, _NOTHING) if own else own


def _unstated(key: str, spec: ApiObject) -> tuple[str | int, ...] | None:
    side, resource = _measured(key)
    if resource not in _DEMANDED or spec.get("resources"):
        return None
    return next((path for path, each in containers_of(spec) if dig(each, "resources", side, resource) is None), None)


def _covers(quota: ApiObject, spec: ApiObject) -> bool:
    """Whether the pod is within all of the quota's scopes. It is taken to be outside one that is not listed here."""
    requirements = [{"scopeName": each, "operator": "Exists"} for each in dig(quota, "spec", "scopes") or ()]
    requirements += dig(quota, "spec", "scopeSelector", "matchExpressions") or ()
    if not requirements:
        return True
    ends = spec.get("activeDeadlineSeconds") is not None
    asks = any(total(spec, side).get(each) for side in ("requests", "limits") for each in _DEMANDED)
    within = {"Terminating": ends, "NotTerminating": not ends, "BestEffort": not asks, "NotBestEffort": asks}
    return all(
        meets(spec.get("priorityClassName") or None, each)
        if each["scopeName"] == "PriorityClass"
        else within.get(each["scopeName"], False)
        for each in requirements
    )
