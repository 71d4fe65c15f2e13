"""What the frozen samples of versions 1 and 2 hold: that of today's sample, less what has been added since."""

from hclk8s.base.structs import replace
from hclk8s.state.model import State, StoredOutput
from hclk8s.state.records import PluginRecord
from tests.state import samples


def _before_version_3(record):
    if isinstance(record, PluginRecord):
        return replace(record, skip_destroy=False, concealed=())
    return replace(record, source="", attributes={})


def record(name, **changes):
    return replace(_before_version_3(samples.record(name)), **changes)


def varied_state_2():
    """What state/samples/version-2.json holds."""
    today = samples.varied_state()
    records, intents = (
        {key: _before_version_3(v) for key, v in each.items()} for each in (today.records, today.intents)
    )
    outputs = {
        "ports": StoredOutput({"list": [80, 443], "of": "number"}),
        "token": StoredOutput("example", sensitive=True),
    }
    return State(today.lineage, today.serial, records, intents, outputs, today.clusters)


def varied_state():
    """What state/samples/version-1.json holds."""
    state = varied_state_2()
    added = ("orders", "rolled_back")
    return replace(state, records={key: each for key, each in state.records.items() if each.address.name not in added})
