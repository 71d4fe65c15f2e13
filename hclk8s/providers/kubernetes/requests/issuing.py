"""Token and signing requests: asked of the cluster once, after which only the answer matters."""

from functools import partial

from hclk8s.base.times import current_time
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import SERVICE_ACCOUNT
from hclk8s.cluster.waiting import Waiter
from hclk8s.hcl.values import EPHEMERAL, Value, mark
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, Kind
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.refusals import explained
from hclk8s.providers.kubernetes.blocks.request_types import TOKEN_TYPES

#: What the server adds to a signing request.
_REQUESTER = ("username", "uid", "groups", "extra")


def leaves_no_trace(declaration: Declaration) -> bool:
    """A token is handed out without anything being stored, so even a plan may ask for one."""
    return declaration.address.type in TOKEN_TYPES


async def issue(declaration: Declaration, reader: ClusterReader) -> ApiObject:
    """The request, with the cluster's answer in its status."""
    request = declaration.desired.object
    try:
        if not leaves_no_trace(declaration):
            return await _certificate(declaration, reader)
        name, namespace = request["metadata"]["name"], request["metadata"]["namespace"]
        ask = partial(Cluster.create, kind=SERVICE_ACCOUNT, body=request, namespace=namespace, name=name)
        return await reader.request(partial(ask, subresource="token"))
    except ApiError as refusal:
        raise explained(refusal, declaration) from None


async def opened(declaration: Declaration, reader: ClusterReader) -> Value:
    """The value of an ephemeral resource."""
    return mark(declaration.type.attributes(declaration.arguments, await issue(declaration, reader)), [EPHEMERAL])


def unopened(declaration: Declaration) -> Value:
    return mark(declaration.type.attributes(declaration.arguments, None), [EPHEMERAL])


async def _certificate(declaration: Declaration, reader: ClusterReader) -> ApiObject:
    kind, desired = declaration.kind, declaration.desired
    assert kind
    cluster = await reader.cluster()
    created = await reader.request(partial(_submit, kind, desired.object))
    waiter = Waiter(cluster)
    try:
        if desired.auto_approve:
            await reader.request(partial(_approve, kind, created))
        issued = waiter.until_ready(kind, created, Wait(ready=True), desired.timeouts.create, lambda _: None)
        return await reader.workers.outcome(issued)
    finally:
        waiter.close()
        cluster.delete(kind, "", created["metadata"]["name"], uid=created["metadata"]["uid"])


def _submit(kind: Kind, request: ApiObject, cluster: Cluster) -> ApiObject:
    """A lost reply, or a run that was killed, may have left this very request in the cluster."""
    try:
        return cluster.create(kind, request, namespace="")
    except ApiError as refusal:
        name = request["metadata"].get("name") if refusal.reason == "AlreadyExists" else None
        found = cluster.get(kind, "", name) if name else None
        if found and request["spec"] == {key: each for key, each in found["spec"].items() if key not in _REQUESTER}:
            return found
        raise


def _approve(kind: Kind, request: ApiObject, cluster: Cluster) -> None:
    approval = {"type": "Approved", "status": "True", "reason": "AutoApprove", "lastUpdateTime": current_time()}
    cluster.replace(kind, request | {"status": {"conditions": [approval]}}, "approval")
