"""What a provider tells the engine about undoing a change, and what a rollback reports."""

from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress


class NotUndone(Exception):
    """A change stays as it is. The message says why, as the end of a sentence."""


class Undoing(NamedTuple):
    """What a rollback has done about one instance that the run changed."""

    address: InstanceAddress
    is_undone: bool
    #: For people to read: how it went back and what did not come with it, or else why it stays.
    detail: str
