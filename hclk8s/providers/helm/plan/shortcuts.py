"""Sparing the plugin the calls whose answers are known. To plan even an unchanged release, it downloads the chart."""

import hashlib
from pathlib import Path

from hclk8s.base.structs import replace
from hclk8s.hcl.plain import dump_value
from hclk8s.hcl.values import Value, is_known, unmark_deep
from hclk8s.mapping.objects import dig
from hclk8s.plugins.client import Answer
from hclk8s.providers.helm.charts import CHART_NOTE, chart_files, digest_of, local_chart
from hclk8s.providers.helm.installed.releases import ReleaseHistory
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.marks import without_write_only
from hclk8s.state.records import PluginRecord

#: The digest of the block with which the plugin last agreed that the release is as it should be.
_BLOCK_NOTE = "block"


def is_as_stored(record: PluginRecord, history: ReleaseHistory) -> bool:
    """Whether a read would find the revision that state has. With the `manifest` experiment, it reads objects too."""
    stored = record.attributes
    metadata = (
        stored["metadata"][0]
        if isinstance(stored.get("metadata"), list) and stored["metadata"]
        else stored.get("metadata")
    )
    is_latest = dig(metadata, "revision") == history.latest and history.statuses.get(history.latest) == "deployed"
    return (
        is_latest and stored.get("status") == "deployed" and not stored.get("manifest") and _BLOCK_NOTE in record.notes
    )


def with_block_noted(record: PluginRecord, calls: Calls, config: Value) -> PluginRecord:
    if not is_known(config):
        return record
    return replace(record, notes={**record.notes, _BLOCK_NOTE: _digest(calls, config)})


def needs_no_plan(record: PluginRecord, calls: Calls, prior: Answer, config: Value, folder: Path) -> bool:
    """Whether the block is the noted one, and names the installed chart in a way that cannot come to mean another."""
    release, installed = unmark_deep(config)[0], prior.value
    if not is_known(release) or installed["status"] != "deployed" or installed["manifest"]:
        return False
    is_pinned = release["version"] in (None, installed["version"]) and not release["chart"].startswith("http")
    if not is_pinned or record.notes.get(_BLOCK_NOTE) != _digest(calls, config):
        return False
    chart = local_chart(folder, release)
    return record.notes.get(CHART_NOTE) == (digest_of(chart_files(chart)) if chart else None)


class Unasked(Calls):
    """The calls for a release that `needs_no_plan`."""

    def validate(self, config: Value) -> None:
        """It passed before."""

    def planned(self, prior: Answer, config: Value) -> Answer:
        return prior


def _digest(calls: Calls, config: Value) -> str:
    """State holds all of these values as they are, so their digest gives nothing away."""
    lifecycle = calls.block.lifecycle if calls.block else None
    ignored = lifecycle and (lifecycle.ignore_all, lifecycle.ignore_changes)
    block = dump_value(unmark_deep(without_write_only(calls.schema, config))[0])
    return hashlib.sha256(repr((block, ignored, calls.type.version)).encode()).hexdigest()
