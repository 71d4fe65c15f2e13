"""Comparing two states by what both tools see in them. Our notes do not count, since Terraform drops them."""

from typing import Any

from hclk8s.state.model import State
from hclk8s.state.records import PluginRecord, Record, Status


def have_same_content(one: State, other: State) -> bool:
    return _content(one) == _content(other)


def _content(state: State) -> tuple[Any, ...]:
    instances = {key: (each.attributes, each.status is Status.TAINTED) for key, each in state.records.items()}
    return instances, {name: (each.value, each.sensitive) for name, each in state.outputs.items()}


def lost_to(state: State, successor: State) -> list[str]:
    """The keys of the instances that nothing could give back, if `successor` took the state's place."""
    return [key for key, each in state.records.items() if not _survives(each, successor.records.get(key))]


def _survives(record: Record, successor: Record | None) -> bool:
    """A native object is compared with the cluster. What a plugin made, such as a password, may be nowhere else."""
    return successor is not None and (not isinstance(record, PluginRecord) or record.attributes == successor.attributes)
