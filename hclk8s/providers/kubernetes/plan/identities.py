"""Importing by the identity that the Kubernetes provider gives its typed resources."""

from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import Value
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.typed import TypedResource
from hclk8s.plugins.identities import fitted_identity
from hclk8s.plugins.schema import Member, ObjectSchema

_OF_CLUSTER_OBJECT = dict.fromkeys(("api_version", "kind", "name"), Member(STRING, required=True))
_OF_NAMESPACED_OBJECT = _OF_CLUSTER_OBJECT | {"namespace": Member(STRING, optional=True)}


def id_from_identity(given: Value, resource_type: ResourceType, type_name: str) -> str:
    """The import ID that names the same object. As in the provider, `api_version` and `kind` have no part in that."""
    if not isinstance(resource_type, TypedResource):
        raise error("This type has no identity", f'A {type_name} can be imported only by its "id".')
    kind = resource_type.kind
    schema = ObjectSchema(_OF_NAMESPACED_OBJECT if kind.namespaced else _OF_CLUSTER_OBJECT)
    identity = fitted_identity(given, schema, type_name)
    return "/".join(filter(None, (identity.get("namespace"), identity["name"])))
