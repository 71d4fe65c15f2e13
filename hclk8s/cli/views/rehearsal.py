"""What a rehearsal did not really do."""

from collections import Counter
from collections.abc import Iterable

from hclk8s.base.wording import counted
from hclk8s.config.addresses import ResourceAddress
from hclk8s.config.model import Configuration
from hclk8s.engine.model.changes import Plan
from hclk8s.engine.run.provisioners import provisioners_on_creating, provisioners_on_deleting
from hclk8s.state.records import PluginRecord


def rehearsal_lines(mocked: Iterable[ResourceAddress], plan: Plan, configuration: Configuration) -> list[str]:
    blocks = {
        *mocked,
        *(
            each.address.resource
            for each in plan.changes
            if isinstance(each.record, PluginRecord) and each.record.is_mock
        ),
    }
    skipped = Counter(
        change.address.resource
        for change in plan.changes
        for _ in (*provisioners_on_creating(configuration, change), *provisioners_on_deleting(configuration, change))
    )
    lines = []
    if blocks:
        lines += ["", "Mocked in this rehearsal:", *(f"  {each}" for each in sorted(map(str, blocks)))]
    if skipped or plan.invocations:
        lines += [
            "",
            "Skipped in this rehearsal:",
            *(f"  {counted(count, 'provisioner')} of {name}" for name, count in skipped.items()),
            *(f"  {each}" for each in plan.invocations),
        ]
    return lines
