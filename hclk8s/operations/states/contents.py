"""Finding instances in a state, and saying what it knows of them, with no cluster."""

from collections.abc import Sequence

from hclk8s.config.addresses import parse_instance_address, parse_target
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.hcl.values import Value
from hclk8s.operations.project import Project
from hclk8s.operations.runs.routing import provider_of_record
from hclk8s.state.model import State
from hclk8s.state.records import Record


def select(state: State, addresses: Sequence[str] = (), *, with_readings: bool = False) -> list[Record]:
    """In the order of their addresses, with those that an interrupted run may have created."""
    readings = state.readings if with_readings else {}
    records = sorted((readings | state.intents | state.records).values(), key=lambda record: record.address.sort_key())
    targets = [parse_target(text) for text in addresses]
    for target in targets:
        if not any(target.contains(record.address) for record in records):
            advice = did_you_mean(str(target), (str(record.address) for record in records))
            raise error("Not in the state", f"The state has nothing at {target}.{advice}")
    return [each for each in records if not targets or any(target.contains(each.address) for target in targets)]


def record_at(state: State, text: str) -> Record:
    address, within = parse_instance_address(text), select(state, [text], with_readings=True)
    found = [record for record in within if record.address == address]
    if not found:
        raise error("Choose one instance", f"{address} has instances with keys, such as {within[0].address}.")
    return min(found, key=lambda record: bool(record.deposed))


def stored_value(record: Record, *, complete: bool = False) -> dict[str, Value]:
    """Every attribute if `complete`, or else just those that are set."""
    if record.address.mode == "data":
        from hclk8s.providers.hosted.provider import HostedProvider

        return HostedProvider.stored_value(record, complete=complete)
    return provider_of_record(record).stored_value(record, complete=complete)


def live_value(project: Project, record: Record) -> Value:
    """Every attribute of the instance as it is now."""
    plan = project.plan(PlanOptions(Mode.REFRESH_ONLY, targets=(str(record.address),), describe=True))
    change = next((each for each in plan.changes if each.address == record.address), None)
    if change is None or change.action is not Action.NONE or change.unchecked:
        raise error(f"{record.address} cannot be read", "It has gone, has no block, or this account may not read it.")
    return change.shown(change.prior_attributes or change.attributes)
