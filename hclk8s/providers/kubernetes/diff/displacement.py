"""Undeclared fields that stand in the place of declared ones, and so must go whoever wrote them."""

from collections.abc import Iterator, Mapping
from typing import Any

from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import MISSING, children, first_of_key, is_granular, same, shape_below
from hclk8s.state.records import FieldPath

_HANDLERS = frozenset({"exec", "grpc", "httpGet", "sleep", "tcpSocket"})
#: By API type, the fields of which an object may have only one.
_ONE_OF: Mapping[str, frozenset[str]] = {
    "Probe": _HANDLERS,
    "LifecycleHandler": _HANDLERS,
    "EnvVar": frozenset({"value", "valueFrom"}),
    "EnvVarSource": frozenset({"configMapKeyRef", "fieldRef", "fileKeyRef", "resourceFieldRef", "secretKeyRef"}),
    "VolumeMount": frozenset({"subPath", "subPathExpr"}),
    "IngressBackend": frozenset({"resource", "service"}),
    "PodDisruptionBudgetSpec": frozenset({"maxUnavailable", "minAvailable"}),
    "WebhookClientConfig": frozenset({"service", "url"}),
    "PodResourceClaim": frozenset({"resourceClaimName", "resourceClaimTemplateName"}),
}


def displacers(declared: Any, live: Any, earlier: Any, shape: Shape, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The live fields that displace declared ones. `earlier` is what the server returned at the last apply."""
    if type(declared) is not type(live) or not is_granular(declared, shape):
        return
    wanted, held, before = children(declared, shape), children(live, shape), children(earlier, shape)
    extra = [step for step in held if step not in wanted]
    if extra:
        lost = [step for step in wanted if step in before and step not in held]
        find = _rival_fields if isinstance(declared, dict) else _rival_items
        yield from ((*path, step) for step in find(extra, lost, wanted, held, shape))
    for step, child in wanted.items():
        if isinstance(child, dict | list) and step in held:
            yield from displacers(child, held[step], before.get(step), shape_below(shape, step), (*path, step))


def _rival_fields(
    extra: list[str], lost: list[str], wanted: dict[str, Any], held: dict[str, Any], shape: Shape
) -> list[str]:
    choices = _choices(shape)
    if any(step[2:] in choices and value not in ("", None) for step, value in wanted.items()):
        return [step for step in extra if step[2:] in choices]
    # A custom schema seldom says which fields exclude each other. One block exchanged for one other is a swap.
    gone = [step for step in lost if isinstance(wanted[step], dict)]
    come = [
        step for step in extra if isinstance(held[step], dict) and step not in ("f:labels", "f:annotations", "f:status")
    ]
    return come if not shape.built_in and shape.type != "map" and len(gone) == len(come) == 1 else []


def _choices(shape: Shape) -> frozenset[str]:
    if shape.name == "Volume":
        return frozenset(shape.fields) - {"name"}
    cases = shape.schema.get("oneOf")
    required = (
        [each.get("required") or [] for each in cases if isinstance(each, dict)] if isinstance(cases, list) else []
    )
    return _ONE_OF.get(shape.name) or frozenset(names[0] for names in required if len(names) == 1)


def _rival_items(
    extra: list[str], lost: list[str], wanted: dict[str, Any], held: dict[str, Any], shape: Shape
) -> list[str]:
    """An item stands in for a lost one if it has its name, its other fields or its position. A repeat overrides."""
    # No two ports may share a name, so there it does not matter whether the declared one was ever applied.
    absent = [step for step in wanted if step not in held] if shape.items.name.endswith("Port") else lost
    names = {name for step in absent if isinstance(name := _name(wanted[step]), str)}
    rests = [rest for step in lost if (rest := _rest(wanted[step], shape))]
    gone, places = set(lost), dict(zip(held, wanted, strict=False)) if len(held) == len(wanted) else {}
    return [
        step
        for step in extra
        if first_of_key(step) in wanted
        or _name(held[step]) in names
        or places.get(step) in gone
        or any(all(same(value, held[step].get(name, MISSING)) for name, value in rest.items()) for rest in rests)
    ]


def _name(item: Any) -> Any:
    return name if isinstance(item, dict) and isinstance(name := item.get("name"), str) else None


def _rest(item: Any, shape: Shape) -> dict[str, Any]:
    return {name: value for name, value in item.items() if name not in shape.keys} if isinstance(item, dict) else {}
