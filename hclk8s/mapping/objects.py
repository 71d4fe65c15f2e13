"""API objects as plain JSON, and the small values that name them."""

from typing import Any, NamedTuple, TypeAlias

#: The name under which the server records the fields that hclk8s applies.
FIELD_MANAGER = "hclk8s"
#: The name under which Terraform's provider applies manifests and patches.
PROVIDERS_MANAGER = "Terraform"

ApiObject: TypeAlias = dict[str, Any]

#: The way to a field of an API object: field names and list indexes.
ApiPath: TypeAlias = tuple[str | int, ...]


class Identity(NamedTuple):
    """Which object is meant, within one cluster. The API version is only a spelling."""

    group: str
    kind: str
    namespace: str  # empty for a cluster-scoped object
    name: str

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


class Kind(NamedTuple):
    """One version of a kind: all that it takes to build its URLs."""

    group: str
    version: str
    name: str
    plural: str
    namespaced: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def identity_of(api_object: ApiObject) -> Identity:
    metadata = api_object["metadata"]
    group = group_of(api_object["apiVersion"])
    return Identity(group, api_object["kind"], metadata.get("namespace", ""), metadata["name"])


def dig(tree: Any, *path: str | int) -> Any:
    """The value at a path, or None if the tree ends sooner."""
    for step in path:
        if isinstance(tree, dict):
            tree = tree.get(step)
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
        else:
            return None
    return tree
