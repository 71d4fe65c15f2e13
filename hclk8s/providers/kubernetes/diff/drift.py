"""Which of a plan's differences someone else caused, and who that was."""

from collections.abc import Iterable, Iterator

from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import MISSING, Difference, Index, PathSet, same
from hclk8s.providers.kubernetes.diff.ownership import Owner
from hclk8s.state.records import FieldPath


def drifted(comparison: Comparison, differences: Iterable[Difference]) -> Iterator[tuple[FieldPath, Owner | None]]:
    """The fields about to change whose live value is someone else's doing, each with its manager."""
    record, api_version = comparison.record, comparison.live["apiVersion"]
    others = [owner for owner in comparison.owners if owner.name != comparison.wanted.manager]
    others.sort(key=lambda owner: owner.time, reverse=True)
    earlier = Index(record.returned, comparison.shape)
    secrets, dropped = PathSet(record.sensitive), PathSet(comparison.dropped)
    for path, live, _, _ in differences:
        returned = earlier.at(path)
        owner = next((owner for owner in others if owner.touches(path)), None)
        if live is MISSING:
            if returned is not MISSING:
                yield path, None
        elif secrets.covers(path) or secrets.reaches_into(path):
            if owner and owner.name not in record.inherited.managers:
                yield path, owner
        elif not same(returned, live) and not dropped.covers(path):
            if owner is None and returned is not MISSING:
                # Ownership is recorded in the version that was written, where the field may have another name.
                elsewhere = (each for each in others if each.api_version != api_version)
                owner = next((each for each in elsewhere if each.subresource != "status"), None)
            if owner and (record.returned or owner.name not in record.inherited.managers):
                yield path, owner
