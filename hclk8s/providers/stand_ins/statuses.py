"""Giving an object the status that only an operator or a cloud would, so that references can read it."""

import re
from collections.abc import Iterator
from typing import Any

from hclk8s.base.patterns import compile_pattern
from hclk8s.base.times import current_time
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.readiness import DONE, progress
from hclk8s.hcl.made_up import open_value
from hclk8s.hcl.trees import dotted
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, ApiPath, Kind, dig, identity_of
from hclk8s.providers.stand_ins.marks import MANAGER

_PLAIN = re.compile(r"\^?\(?([\w./ -]+)(?:\|.*|\)?\$?)")


def unmet(live: ApiObject, wait: Wait) -> Wait:
    """The conditions and fields that do not hold."""
    conditions = (each for each in wait.conditions if progress(live, Wait(conditions=(each,))).state is not DONE)
    fields = (each for each in wait.fields if progress(live, Wait(fields=(each,))).state is not DONE)
    return Wait(conditions=tuple(conditions), fields=tuple(fields))


def spelt(wait: Wait) -> str:
    return ", ".join(
        [*(f"condition {name}" for name, _ in wait.conditions), *(dotted(path) for path, _ in wait.fields)]
    )


def with_status(kind: Kind, live: ApiObject, wait: Wait, cluster: Cluster) -> ApiObject:
    """Write what was waited for, as far as the schema allows. In the cluster, it is the same for every later run."""
    for name, status in wait.conditions:
        others = [each for each in dig(live, "status", "conditions") or () if each.get("type") != name]
        met = {"type": name, "status": status.capitalize()}
        explained = met | {"reason": "StandIn", "message": "", "lastTransitionTime": current_time()}
        live = _written(kind, live, ("status", "conditions"), [[*others, explained], [*others, met]], cluster)
    for path, pattern in wait.fields:
        if path[0] == "status":
            live = _written(kind, live, path, list(_candidates(live, path, pattern)), cluster)
    return live


def _candidates(live: ApiObject, path: ApiPath, pattern: str) -> Iterator[Any]:
    """Values for a field whose type only the server knows, the likeliest first."""
    plain = _PLAIN.fullmatch(pattern)
    if plain and compile_pattern(pattern).search(text := plain[1]):
        if text in ("true", "false") or text.isdecimal():
            yield int(text) if text.isdecimal() else text == "true"
        yield text
    made_up = open_value(str(identity_of(live)), dotted(path))
    yield from (made_up, "192.0.2.1", 1, True, [made_up], {})


def _written(kind: Kind, live: ApiObject, path: ApiPath, values: list[Any], cluster: Cluster) -> ApiObject:
    _, _, namespace, name = identity_of(live)
    for value in values:
        patch = {"status": _with(live.get("status"), path[1:], value)}
        for subresource in ("status", ""):  # Not every definition has the subresource.
            try:
                return cluster.merge_patch(kind, namespace, name, patch, manager=MANAGER, subresource=subresource)
            except ApiError as refusal:
                if refusal.reason != "NotFound":
                    break
    return live


def _with(tree: Any, path: ApiPath, value: Any) -> Any:
    if not path:
        return value
    step, inner = path[0], _with(dig(tree, path[0]), path[1:], value)
    if isinstance(step, str):
        return (tree if isinstance(tree, dict) else {}) | {step: inner}
    items = tree if isinstance(tree, list) else []
    return [*items[:step], *[inner] * max(1, step + 1 - len(items)), *items[step + 1 :]]
