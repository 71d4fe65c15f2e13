"""A pod's requests and limits: what LimitRanges fill in and forbid, and what they add up to. No I/O."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.quantity import parse_quantity
from hclk8s.providers.kubernetes.review.pods.workloads import containers_of

Amounts = dict[str, Fraction]
_BINARY_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))


def amounts(quantities: ApiObject | None) -> Amounts:
    parsed = ((name, parse_quantity(each)) for name, each in (quantities or {}).items())
    return {name: each for name, each in parsed if each is not None}


def spelt(resource: str, amount: Fraction) -> str:
    if amount.denominator != 1:
        return f"{round(amount * 1000)}m"
    is_size = any(each in resource.rpartition("/")[2] for each in ("memory", "storage", "hugepages"))
    units = _BINARY_UNITS if amount and is_size else ()
    return next((f"{amount // size}{unit}" for unit, size in units if amount % size == 0), str(amount))


def with_defaults(spec: ApiObject, ranges: Sequence[ApiObject]) -> ApiObject:
    """The pod's spec as the server fills it in. A request follows its container's own limit before any default."""
    limits: ApiObject = {}
    requests: ApiObject = {}
    for rule in _rules(ranges, "Container"):
        default = (rule.get("max") or {}) | (rule.get("default") or {})
        limits |= default
        requests |= (rule.get("min") or {}) | default | (rule.get("defaultRequest") or {})

    def filled(container: ApiObject) -> ApiObject:
        own_limits, own_requests = (dig(container, "resources", each) or {} for each in ("limits", "requests"))
        return container | {
            "resources": {"limits": limits | own_limits, "requests": requests | own_limits | own_requests}
        }

    return spec | {name: list(map(filled, spec.get(name) or ())) for name in ("initContainers", "containers")}


def total(spec: ApiObject, side: str) -> Amounts:
    """The pod's "requests" or "limits". Init containers run one at a time, beside the sidecars that came before."""
    running: Amounts = {}
    peak: Amounts = {}
    for (group, _), container in containers_of(spec):
        own = amounts(dig(container, "resources", side))
        together = running | {name: running.get(name, 0) + each for name, each in own.items()}
        peak |= {name: max(each, peak.get(name, each)) for name, each in together.items()}
        if group == "containers" or container.get("restartPolicy") == "Always":
            running = together
    return peak | amounts(dig(spec, "resources", side))


def breaches(spec: ApiObject, ranges: Sequence[ApiObject]) -> Iterator[tuple[str, ApiPath]]:
    """What the server would say of a spec that has its defaults, each with the place to blame."""
    for path, container in containers_of(spec):
        requests, limits = (amounts(dig(container, "resources", each)) for each in ("requests", "limits"))
        for name, limit in limits.items():
            if requests.get(name, 0) > limit:
                text = f"must be less than or equal to {name} limit of {spelt(name, limit)}"
                yield f"the request of {spelt(name, requests[name])} {text}", (*path, "resources", "requests")
        for rule in _rules(ranges, "Container"):
            yield from ((text, (*path, "resources", side)) for text, side in _against(rule, requests, limits))
    for rule in _rules(ranges, "Pod"):
        found = _against(rule, total(spec, "requests"), total(spec, "limits"))
        yield from ((text, ("containers", 0, "resources", side)) for text, side in found)


def _rules(ranges: Sequence[ApiObject], scope: str) -> list[ApiObject]:
    return [rule for each in ranges for rule in dig(each, "spec", "limits") or () if rule.get("type") == scope]


def _against(rule: ApiObject, requests: Amounts, limits: Amounts) -> Iterator[tuple[str, str]]:
    sides = {"request": requests, "limit": limits}
    for field, word, needed, sign in (("min", "minimum", "request", -1), ("max", "maximum", "limit", 1)):
        for name, bound in amounts(rule.get(field)).items():
            text = f"{word} {name} usage per {rule['type']} is {spelt(name, bound)}"
            beyond = (side for side in (needed, *sides) if sign * (sides[side].get(name, bound) - bound) > 0)
            if name not in sides[needed]:
                yield f"{text}. No {needed} is specified", f"{needed}s"
            elif side := next(beyond, None):
                yield f"{text}, but {side} is {spelt(name, sides[side][name])}", f"{side}s"
    for name, most in amounts(rule.get("maxLimitRequestRatio")).items():
        text = f"{name} max limit to request ratio per {rule['type']} is {spelt('', most)}"
        if lacking := next((side for side, each in sides.items() if not each.get(name)), None):
            yield f"{text}, but no {lacking} is specified or {lacking} is 0", f"{lacking}s"
        elif (ratio := limits[name] / requests[name]) > most:
            yield f"{text}, but provided ratio is {float(ratio):f}", "limits"
