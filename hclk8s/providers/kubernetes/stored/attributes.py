"""A record's instance as Terraform's provider would store it."""

from dataclasses import replace

from hclk8s.mapping.catalog import Catalog
from hclk8s.state.records import ObjectRecord, Record


def described_by_itself(record: Record, catalog: Catalog) -> Record:
    """The record with the attributes that it can tell with no block and no cluster."""
    if record.attributes or not isinstance(record, ObjectRecord):
        return record
    identity = record.identity
    metadata = {"name": identity.name, "namespace": identity.namespace, "uid": record.uid}
    named = {"id": record.id, "api_version": record.api_version, "kind": identity.kind, "metadata": [metadata]}
    return replace(record, attributes=named)
