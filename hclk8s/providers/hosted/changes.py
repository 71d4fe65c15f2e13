"""A change that a plugin will make."""

from hclk8s.engine.model.changes import Change
from hclk8s.state.records import PluginRecord


class HostedChange(Change, frozen=True):
    """`prior_attributes` and `attributes` are always whole: they are the object that was read, and the one planned."""

    record: PluginRecord | None = None
    source: str = ""
    schema_version: int = 0

    @property
    def provider_source(self) -> str:
        return self.source

    @property
    def object_id(self) -> str:
        return self.record.id if self.record else ""
