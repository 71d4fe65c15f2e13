"""What an instance is waited for."""

from dataclasses import replace

from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION


def must_wait(declaration: Declaration) -> bool:
    """A definition's objects cannot be written until it is established, so that wait is never skipped."""
    kind = declaration.kind
    return bool(kind and (kind.group, kind.name) == DEFINITION and not declaration.is_patch)


def becomes_load_balancer(declaration: Declaration, live: ApiObject) -> bool:
    """Such a Service needs an address just as a new one does."""
    before, after = (dig(each, "spec", "type") == "LoadBalancer" for each in (live, declaration.desired.object))
    return live["kind"] == "Service" and after and not before


def wait_for(declaration: Declaration, *, first: bool) -> Wait | None:
    """`first` is for an object that has never been ready: a new one, or one that was left pending."""
    desired = declaration.desired
    wait = (desired.wait_on_create or desired.wait_on_update) if first else desired.wait_on_update
    is_due = must_wait(declaration) or (first and desired.wait_for_default_account)
    return replace(wait or Wait(), ready=True) if is_due else wait
