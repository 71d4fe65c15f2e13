"""Which part of the engine deals with a block."""

from enum import Enum, auto

from hclk8s.engine.language.nodes import CLUSTER_PROVIDERS, ResourceNode

TRIGGER_TYPES = frozenset({"terraform_data", "null_resource"})
TOKEN_TYPES = frozenset({"kubernetes_token_request_v1"})
SIGNING_TYPES = frozenset({"kubernetes_certificate_signing_request", "kubernetes_certificate_signing_request_v1"})


class Role(Enum):
    OBJECT = auto()  # a live object, or some fields of one
    REQUEST = auto()  # asked of the cluster once; only the answer is kept
    TRIGGER = auto()  # lives only in state
    SOURCE = auto()
    EPHEMERAL = auto()
    FOREIGN = auto()  # another provider's


def role_of(node: ResourceNode) -> Role:
    mode, type_name = node.address.mode, node.address.type
    if mode == "managed" and type_name in TRIGGER_TYPES:
        return Role.TRIGGER
    if node.provider_type not in CLUSTER_PROVIDERS:
        return Role.FOREIGN
    if mode != "managed":
        return Role.SOURCE if mode == "data" else Role.EPHEMERAL
    return Role.REQUEST if type_name in TOKEN_TYPES or type_name in SIGNING_TYPES else Role.OBJECT
