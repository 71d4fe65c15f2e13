"""Defaults that the server derived from other fields once, and does not derive again when those change."""

from collections.abc import Iterator
from typing import Any

from hclk8s.mapping.assigned import ip_family_policy
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import MISSING, children, shape_below
from hclk8s.providers.kubernetes.diff.ownership import SHARED_STEPS
from hclk8s.providers.kubernetes.diff.presence import is_present
from hclk8s.state.records import FieldPath

#: An update that leaves this out keeps the old value.
_IP_FAMILY_POLICY: FieldPath = ("f:spec", "f:ipFamilyPolicy")


def outdated_defaults(
    after: Any, bare_before: Any, before: Any, body: Any, shape: Shape, path: FieldPath = ()
) -> Iterator[FieldPath]:
    """The fields that were defaults before an update, and that it leaves as they are though they no longer would be.

    `after` and `bare_before` are the objects without their defaults.
    """
    explicit, held, sent = children(bare_before, shape), children(before, shape), children(body, shape)
    for step, child in children(after, shape).items():
        # Naming no account means the default one, which is no reason to restart pods.
        if step in SHARED_STEPS or step not in held or (step, child) == ("f:serviceAccount", "default"):
            continue
        if step not in sent and step not in explicit and is_present(child, held[step], shape_below(shape, step)):
            yield (*path, step)
        elif isinstance(child, dict | list) and step in sent:
            below = shape_below(shape, step)
            yield from outdated_defaults(child, explicit.get(step), held[step], sent[step], below, (*path, step))


def fresh_default(path: FieldPath, after: ApiObject) -> Any:
    """The value to send for an outdated default, or `MISSING` where removing it makes the server derive it again."""
    has_addresses = after["kind"] == "Service" and dig(after, "spec", "type") != "ExternalName"
    # The API server panics at a new policy beside a new address, where it should call the address immutable.
    keeps_address = dig(after, "spec", "clusterIPs", 0) in (None, dig(after, "spec", "clusterIP"))
    return ip_family_policy(after["spec"]) if path == _IP_FAMILY_POLICY and has_addresses and keeps_address else MISSING
