"""The revisions of write-only values, which say whether those are to be sent again."""

from hclk8s.mapping.desired import Desired
from hclk8s.state.records import ObjectRecord

#: In the order of `Takeover.revisions`.
REVISION_ARGUMENTS = ("binary_data_wo_revision", "data_wo_revision")


def revisions(desired: Desired) -> dict[str, int]:
    return {"/".join(map(str, path)): revision.number for path, revision in desired.write_only.items()}


def sent_revisions(record: ObjectRecord, desired: Desired) -> dict[str, int]:
    """Someone else's object is taken to be up to date, unless Terraform's state says that it had other revisions."""
    if record.sent:
        return dict(record.write_only)
    former = dict(zip(REVISION_ARGUMENTS, record.takeover.revisions if record.takeover else (), strict=False))
    numbers = (former.get(each.argument, each.number) for each in desired.write_only.values())
    return dict(zip(revisions(desired), numbers, strict=True))
