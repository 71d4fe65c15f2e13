"""Making a planned change with a plugin. These run on the workers' threads."""

import base64
from collections.abc import Iterator

from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.consistency import departures
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.trees import dotted
from hclk8s.hcl.values import Unknown, Value, ValuePath, is_known, unmark_deep
from hclk8s.mapping.objects import dig
from hclk8s.plugins.client import Answer
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.marks import without_write_only
from hclk8s.providers.hosted.proposal import ignoring_changes


def prior_of(change: HostedChange) -> Answer:
    """The object as the plan read it."""
    assert change.record
    private = base64.b64decode(change.record.private)
    return Answer(unmark_deep(change.prior_attributes)[0], private, change.record.resource_identity)


def final_plan(calls: Calls, change: HostedChange, prior: Answer, config: Value) -> Answer:
    """Plan again with every value known, and raise unless that keeps to what was approved."""
    if not is_known(config):
        raise error("A value is still unknown", "It depends on something that this plan leaves out.")
    calls.validate(config)
    planned = calls.planned(prior, config)
    if planned.replace_paths:
        detail = f"Now that its values are known, {dotted(planned.replace_paths[0])} calls for a replacement."
        raise error("The change is more than was approved", f"{detail} Nothing was deleted. Plan again.")
    if paths := list(_departures(change, planned.value)):
        raise calls.fault("Its plan is not the one that was approved", paths)
    return planned


def _departures(change: HostedChange, value: Value) -> Iterator[ValuePath]:
    """The old SDK makes up a block where a dynamic one was unknown, so that part of its first plan does not count."""
    for path in departures(change.attributes, value):
        if not any(isinstance(dig(change.arguments, *path[:end]), Unknown) for end in range(1, len(path) + 1)):
            yield path


def send_change(calls: Calls, prior: Answer, planned: Answer, config: Value) -> Answer:
    if prior.value is not None and calls.block:
        config = ignoring_changes(calls.schema, prior.value, config, calls.block.lifecycle)
    result = calls.client.apply(calls.address.type, prior.value, planned, config)
    return result._replace(value=without_write_only(calls.schema, result.value))


def check_result(calls: Calls, planned: Answer, result: Answer) -> None:
    """Raise the plugin's errors, or else what is wrong with its result."""
    calls.checked(result)
    if result.value is None:
        raise calls.fault("It answered with no object")
    if not is_known(result.value):
        raise calls.fault(
            "It left values unknown", [(name,) for name, each in result.value.items() if not is_known(each)]
        )
    if not result.is_legacy and (
        paths := list(departures(planned.value, without_write_only(calls.schema, result.value)))
    ):
        raise calls.fault("Its result is not what it planned", paths)


def send_deletion(calls: Calls, clearance: Clearance, change: HostedChange) -> Answer:
    assert clearance.record is change.record
    prior, name = prior_of(change), calls.address.type
    planned = prior._replace(value=None)
    if calls.client.schema.plans_deletions:
        planned = planned._replace(
            private=calls.checked(calls.client.plan(name, prior, None, None)).private or prior.private
        )
    return calls.client.apply(name, prior.value, planned, None)
