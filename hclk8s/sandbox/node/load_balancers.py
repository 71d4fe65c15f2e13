"""Standing in for a cloud's load balancers and for an ingress controller. Nothing listens at their addresses."""

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.kinds import INGRESS, SERVICE
from hclk8s.mapping.objects import ApiObject, Kind, dig
from hclk8s.sandbox.node.addresses import LOAD_BALANCERS, address_in
from hclk8s.sandbox.node.writes import patch


def tend_service(cluster: Cluster, service: ApiObject) -> None:
    if service["spec"].get("type") == "LoadBalancer":
        _give_address(cluster, SERVICE, service)


def tend_ingress(cluster: Cluster, ingress: ApiObject) -> None:
    _give_address(cluster, INGRESS, ingress)


def _give_address(cluster: Cluster, kind: Kind, api_object: ApiObject) -> None:
    if not dig(api_object, "status", "loadBalancer", "ingress"):
        status = {"loadBalancer": {"ingress": [{"ip": address_in(LOAD_BALANCERS, api_object)}]}}
        patch(cluster, kind, api_object, {"status": status}, "status")
