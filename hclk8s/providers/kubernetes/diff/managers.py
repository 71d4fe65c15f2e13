"""Who stands behind a field manager's name. Unless a request names one, it is the program's file name."""

from enum import Enum, auto
from functools import cache

from hclk8s.mapping.assigned import CLUSTER_MANAGERS


class Author(Enum):
    PERSON = auto()  # an interactive tool, so an edit by hand
    CLUSTER = auto()  # one of Kubernetes' own controllers
    UNKNOWN = auto()  # an operator, a script, or a tool that we do not know


#: The provider's manager for typed resources, and the server's name for whoever wrote before managers were tracked.
TERRAFORM_TOOLS = frozenset({"HashiCorp", "before-first-apply"})
#: Rancher is not here, because its controllers use the same name as its console.
_INTERACTIVE = frozenset(
    {"k", "oc", "k9s", "node-fetch", "Lens", "OpenLens", "Freelens", "Mozilla"}
    | {"dashboard", "dashboard-api", "GoogleCloudConsole"}
)
_INTERACTIVE_PREFIXES = ("kubectl", "Headlamp")
_CLUSTER = CLUSTER_MANAGERS | {
    "kubelet",
    "kube-proxy",
    "cloud-controller-manager",
    "clusterrole-aggregation-controller",
}
#: k3s writes its own manifests as deploy@NODE.
_CLUSTER_PREFIXES = ("k3s", "deploy@")


@cache
def author_of(manager: str) -> Author:
    if manager in _INTERACTIVE or manager.startswith(_INTERACTIVE_PREFIXES):
        return Author.PERSON
    return Author.CLUSTER if manager in _CLUSTER or manager.startswith(_CLUSTER_PREFIXES) else Author.UNKNOWN
