"""What an instance is waited for."""

from hclk8s.base.structs import replace
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION
from hclk8s.state.records import ObjectRecord, Status


def must_wait(declaration: Declaration) -> bool:
    """A definition's objects cannot be written until it is established, so that wait is never skipped."""
    kind = declaration.kind
    return bool(kind and (kind.group, kind.name) == DEFINITION and not declaration.is_patch)


def is_first_rollout(declaration: Declaration, record: ObjectRecord, live: ApiObject) -> bool:
    """Whether an update is waited for as a creation is. A Service that becomes a load balancer needs an address."""
    before, after = (dig(each, "spec", "type") == "LoadBalancer" for each in (live, declaration.desired.object))
    return record.status is Status.PENDING or (live["kind"] == "Service" and after and not before)


def wait_for(declaration: Declaration, *, first: bool) -> Wait | None:
    """`first` is for an object that has never been ready: a new one, or one that was left pending."""
    desired = declaration.desired
    wait = (desired.wait_on_create or desired.wait_on_update) if first else desired.wait_on_update
    is_due = must_wait(declaration) or (first and desired.wait_for_default_account)
    return replace(wait or Wait(), ready=True) if is_due else wait
