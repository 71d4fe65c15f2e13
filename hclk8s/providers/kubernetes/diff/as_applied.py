"""Recognising the usual unchanged object at a glance. Wherever this says no, `Comparison` decides."""

from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import FIELD_MANAGER, ApiObject
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import FieldSet, project, same
from hclk8s.providers.kubernetes.diff.last_applied import with_last_applied
from hclk8s.providers.kubernetes.diff.managers import Author
from hclk8s.providers.kubernetes.diff.ownership import Owner, owners_of
from hclk8s.providers.kubernetes.diff.removals import declares_all
from hclk8s.providers.kubernetes.diff.secrecy import sensitive_fields, withheld
from hclk8s.state.records import ObjectRecord

#: An object with nothing but a name is sent with empty annotations, so that it has a manager.
_OF_A_BARE_OBJECT: FieldSet = {"f:metadata": {"f:annotations": {}}}


def is_as_applied(desired: Desired, shape: Shape, record: ObjectRecord, live: ApiObject) -> bool:
    """Whether the block, its record and the object agree to the letter, and only we and the cluster have written it."""
    declared, manager = desired.object, desired.manager or FIELD_MANAGER
    if record.is_patch or record.manager != manager or any(record.inherited) or record.sent != record.returned:
        return False
    owned = with_last_applied(declared, "any text") if desired.written else declared
    return (
        all(_has_added_nothing(owner, manager, owned, shape) for owner in owners_of(live))
        and same(project(live, declared, shape), declared)
        and sensitive_fields(desired.sensitive, declared, shape) == record.sensitive
        and same(withheld(declared, record.sensitive, shape), record.sent)
    )


def _has_added_nothing(owner: Owner, manager: str, declared: ApiObject, shape: Shape) -> bool:
    """What the cluster adds, and whatever goes through a subresource, is never ours to remove or to report."""
    if owner.name != manager:
        return bool(owner.subresource) or owner.author is Author.CLUSTER
    is_our_apply = owner.entry.get("operation") == "Apply" and owner.api_version == declared["apiVersion"]
    # As the server spells them. The rare step that we spell otherwise is not found, which only costs time.
    fields = owner.entry.get("fieldsV1", {})
    return is_our_apply and (fields == _OF_A_BARE_OBJECT or declares_all(fields, declared, shape))
