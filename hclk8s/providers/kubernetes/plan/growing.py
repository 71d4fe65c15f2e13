"""A StatefulSet whose claim templates only grow. Its claims are resized, and it is made again around its pods."""

import re
from functools import partial
from typing import NamedTuple

from hclk8s.base.structs import replace
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import CLAIM
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.trees import with_value
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import Identity, dig
from hclk8s.mapping.quantity import parse_quantity
from hclk8s.providers.kubernetes.blocks.kinds import STATEFUL_SET, kind_of
from hclk8s.providers.kubernetes.blocks.workloads import RESTARTED_AT, resize_claim
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.plan.context import ObjectDraft
from hclk8s.providers.kubernetes.plan.preview import Preview, preview_update
from hclk8s.providers.kubernetes.plan.replacing import plan_replacement_for

_TEMPLATES, _SIZE = ("spec", "volumeClaimTemplates"), ("spec", "resources", "requests", "storage")


class Growth(NamedTuple):
    #: By name, the new size of each claim that is smaller.
    claims: dict[str, str]
    restarts_pods: bool


async def claim_growth(draft: ObjectDraft, comparison: Comparison) -> Growth | None:
    """None unless larger sizes are all that keeps the set from being updated, and the server lets every claim grow."""
    declaration, live, identity = draft.declaration, comparison.live, comparison.record.identity
    if (
        kind_of(identity) != STATEFUL_SET
        or declaration.is_patch
        or not is_known(dig(declaration.desired.object, *_TEMPLATES))
    ):
        return None
    old = {dig(each, "metadata", "name"): dig(each, *_SIZE) for each in dig(live, *_TEMPLATES) or ()}
    sizes, as_before = {}, declaration.desired.object
    for index, template in enumerate(dig(as_before, *_TEMPLATES) or ()):
        if _is_larger(size := dig(template, *_SIZE), old.get(name := dig(template, "metadata", "name"))):
            sizes[name], as_before = str(size), with_value(as_before, (*_TEMPLATES, index, *_SIZE), old[name])
    if not sizes:
        return None
    unchanged = replace(declaration, desired=replace(declaration.desired, object=as_before))
    rest = await preview_update(
        unchanged, Comparison(unchanged.wanted(comparison.record, live), comparison.record, live), draft.reader
    )
    if rest.immutable:
        return None
    try:
        claims = await draft.reader.request(partial(_claims_to_grow, identity, sizes))
    except ApiError as refusal:
        draft.planning.run.warnings.append(
            declaration.warning(f"The claims of {identity} cannot grow", refusal.message)
        )
        return None
    # The new set has none of what other programs have put in the old one's template.
    has_additions = any(
        path[:2] == ("f:spec", "f:template") and path[-1] != f"f:{RESTARTED_AT}"
        for path, _ in comparison.left_in_place()
    )
    return Growth(claims, has_additions or dig(rest.after, "spec", "template") != dig(live, "spec", "template"))


def _is_larger(new: object, old: object) -> bool:
    amounts = [parse_quantity(each) if isinstance(each, str | int) else None for each in (new, old)]
    return amounts[0] is not None and amounts[1] is not None and amounts[0] > amounts[1]


def _claims_to_grow(identity: Identity, sizes: dict[str, str], cluster: Cluster) -> dict[str, str]:
    """Raises unless the server would resize each. The claims of pods that were scaled away count too."""
    found: dict[str, str] = {}
    for claim in cluster.list(CLAIM, identity.namespace):
        name = claim["metadata"]["name"]
        for template, size in sizes.items():
            if re.fullmatch(re.escape(f"{template}-{identity.name}-") + r"\d+", name) and _is_larger(
                size, dig(claim, *_SIZE)
            ):
                resize_claim(identity.namespace, name, found.setdefault(name, size), cluster, dry_run=True)
    return found


async def plan_growth(draft: ObjectDraft, preview: Preview, growth: Growth) -> None:
    await plan_replacement_for(draft, preview)
    draft.change = replace(
        draft.change, cause=Reason(Why.GROWING_CLAIMS), grown_claims=growth.claims, restarts_pods=growth.restarts_pods
    )
