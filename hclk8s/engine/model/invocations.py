"""An action that a plan would invoke, and why."""

from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.values import Value


class Occasion(NamedTuple):
    """The event in an instance's life that calls for an action."""

    address: InstanceAddress
    event: str
    #: The position of the `action_trigger` block, and of the action in its list.
    block_index: int
    list_index: int
    continues_on_failure: bool = False

    @property
    def is_before(self) -> bool:
        return self.event.startswith("before_")

    @property
    def event_code(self) -> str:
        """The event as Terraform's JSON spells it."""
        return self.event.title().replace("_", "")


class Invocation(NamedTuple):
    address: InstanceAddress
    #: The plugin that runs it.
    source: str
    #: Its `config` block with every member, and as a plan prints it. Neither holds a write-only value.
    config: Value
    shown: Value
    #: None if `-invoke` asks for it.
    occasion: Occasion | None = None

    def __str__(self) -> str:
        return f"{self.address} (triggered by {self.occasion.address})" if self.occasion else str(self.address)
