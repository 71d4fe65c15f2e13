"""The field managers under which a block has written its object before, through Terraform or hclk8s."""

from hclk8s.mapping.objects import FIELD_MANAGER, PROVIDERS_MANAGER, ApiObject
from hclk8s.mapping.untyped import MANIFEST_TYPES
from hclk8s.providers.kubernetes.diff.managers import TERRAFORM_TOOLS
from hclk8s.providers.kubernetes.diff.ownership import Owner, applier, owners_of
from hclk8s.state.records import ObjectRecord


def former_selves(record: ObjectRecord, live: ApiObject) -> list[Owner]:
    """The managers under which the record's own block has written the object, through either tool."""
    owners = owners_of(live)
    if record.manager:
        return [each for each in owners if each.name == record.manager]
    manifests = terraforms_own(owners, record, has_own=False) if record.address.type in MANIFEST_TYPES else []
    return [each for each in owners if each in manifests or each.name in ("HashiCorp", FIELD_MANAGER)]


def terraforms_own(owners: list[Owner], record: ObjectRecord, *, has_own: bool) -> list[Owner]:
    """The other managers under which a manifest was written, which may declare only a part of someone else's object.

    `has_own` says that the manager which the block now names is one of the object's.
    """
    is_kubectl = record.address.type == "kubectl_manifest"
    if applying := applier(owners, "kubectl" if is_kubectl else PROVIDERS_MANAGER):
        return [applying]
    # Before its block named a manager, and in releases that had a state of their own, hclk8s wrote it as itself.
    names = {*(TERRAFORM_TOOLS if is_kubectl else ()), *(() if has_own else (FIELD_MANAGER,))}
    return [each for each in owners if each.name in names]
