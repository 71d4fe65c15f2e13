"""What a record says of its object, with no cluster.

State holds the declared fields as the server returned them. Sensitive ones come back marked, and empty.
"""

from hclk8s.hcl.values import Value, sensitive
from hclk8s.mapping.catalog import bundled_catalog
from hclk8s.mapping.shape import ANY_SHAPE
from hclk8s.providers.kubernetes.blocks.declaring import known_type
from hclk8s.providers.kubernetes.diff.records import remembered_object
from hclk8s.providers.kubernetes.diff.secrecy import marked
from hclk8s.providers.kubernetes.plan.presentation import found_attributes
from hclk8s.state.records import ObjectRecord, RequestRecord


def stored_object(record: ObjectRecord, *, complete: bool) -> dict[str, Value]:
    """A custom resource keeps the API's names, as only its cluster has its schema."""
    catalog, names = bundled_catalog(), (record.api_version, record.identity.kind)
    shape = catalog.shape(*names) if catalog.kind(*names) else ANY_SHAPE
    resource_type = known_type(catalog, record.address)
    if resource_type and complete:
        return found_attributes(resource_type, record.sensitive, remembered_object(record), shape)
    concealed = marked(remembered_object(record), record.sensitive, shape)
    return {"id": record.id} | (resource_type.display(concealed) if resource_type else concealed)


def stored_answer(record: RequestRecord) -> dict[str, Value]:
    return {"id": record.id} | {
        name: sensitive("") if name == "token" else each for name, each in record.answer.items()
    }
