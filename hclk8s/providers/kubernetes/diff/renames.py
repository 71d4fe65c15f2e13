"""What `ignore_changes` keeps of a list item whose key is edited, such as a container that is renamed.

To the server that is another item. But `ignore_changes` names a position, and so the live value stays there.
"""

from collections.abc import Iterable, Iterator

from hclk8s.base.structs import replace
from hclk8s.hcl.trees import with_value, without_paths
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import FIELD_MANAGER, ApiObject, ApiPath
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, children, is_under, lookup, shape_at
from hclk8s.providers.kubernetes.diff.managers import TERRAFORM_TOOLS
from hclk8s.providers.kubernetes.diff.ownership import owners_of
from hclk8s.providers.kubernetes.diff.secrecy import exposed, sensitive_fields
from hclk8s.state.records import FieldPath, ObjectRecord


class Renames:
    """Finds the live item that a declared one succeeds: ours, at the same position, and no longer declared."""

    def __init__(self, desired: Desired, record: ObjectRecord, live: ApiObject, shape: Shape) -> None:
        self._desired, self._record, self._live, self._shape = desired, record, live, shape
        self._declared, self._held = Index(desired.object, shape), Index(live, shape)

    def carrying(self, ignored: Iterable[ApiPath]) -> Desired:
        """The desired object, with the live values at those of the ignored paths that lie in a renamed item."""
        desired = self._desired
        for path in ignored:
            if (former := self._former_path(path)) is None:
                continue
            if (value := self._held.at(former)) is MISSING:
                desired = replace(desired, object=without_paths(desired.object, [path]))
            else:
                secrets = (*desired.sensitive, *self._secrets(former, path))
                desired = replace(desired, object=with_value(desired.object, path, value), sensitive=secrets)
        return desired

    def _former_path(self, path: ApiPath) -> FieldPath | None:
        """The path in the live object, if it leads through a renamed item and through no new one."""
        declared = self._declared.field_path(path) or ()
        former: FieldPath = ()
        for end, (step, position) in enumerate(zip(declared, path, strict=False)):
            if isinstance(position, str) or self._held.at((*former, step)) is not MISSING:
                former = (*former, step)
                continue
            ours = self._our_items(former)
            if position >= len(ours) or self._declared.at((*declared[:end], ours[position])) is not MISSING:
                return None
            former = (*former, ours[position])
        return None if former == declared else former

    def _our_items(self, holder: FieldPath) -> list[str]:
        """The steps to the items of a live list that the block once declared, and that nobody else added."""
        owners, record = owners_of(self._live), self._record
        if not owners:
            return []  # The object is only remembered from state, which lacks the ignored values.
        names = () if record.is_patch else (self._desired.manager or FIELD_MANAGER, record.manager, *TERRAFORM_TOOLS)
        writers, shape = [each for each in owners if each.name in names], shape_at(self._shape, holder)
        recorded = children(lookup(record.sent, holder, self._shape), shape)
        return [
            step
            for step in children(self._held.at(holder), shape)
            if step[0] == "k" and (step in recorded or any(each.at((*holder, step, ".")) == {} for each in writers))
        ]

    def _secrets(self, former: FieldPath, path: ApiPath) -> Iterator[ApiPath]:
        """A value that was sensitive in the old item is so in the new one."""
        declared, shape = self._desired.object, self._shape
        secrets = sensitive_fields(self._desired.sensitive, declared, shape)
        for secret in exposed(self._record, self._live, shape, declared, secrets):
            if is_under(secret, former) or is_under(former, secret):
                yield (*path, *self._held.api_path(secret)[len(path) :])
