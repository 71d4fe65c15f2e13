"""`import ADDRESS ID`: one block, and the object that it is to manage."""

import shlex
from contextlib import nullcontext

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.changes import Change
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.operations.import_export.outcome import Outcome, claimed_elsewhere
from hclk8s.operations.import_export.walking import Walked, completed, walked
from hclk8s.operations.project import Project
from hclk8s.operations.runs.native import support_of
from hclk8s.providers.kubernetes.blocks.changes import object_changes
from hclk8s.state.model import State


def import_address(project: Project, address: InstanceAddress, import_id: str, *, dry_run: bool = False) -> Outcome:
    """Only the block and what it refers to are evaluated."""
    if not import_id:
        raise error("Invalid import ID", "The ID is empty.")
    whole = project.graph(support_of)
    node = _importable(whole, address)
    graph = whole.only([node])
    with nullcontext() if dry_run else project.locked("import"):
        state, outcome = completed(_bind(project, graph, project.state(), address, import_id))
        if not dry_run:
            project.store.save(state)
    return outcome


def _importable(graph: Graph, address: InstanceAddress) -> ResourceNode:
    if address.mode != "managed":
        raise error("Invalid address", f"{address} is only read, so there is nothing to import.")
    node = graph.resources.get(address.resource)
    if node is None:
        nearest = did_you_mean(str(address.resource), map(str, graph.resources))
        advice = 'Write the block first, or let "hclk8s import NAMESPACE/NAME" write one.'
        raise error("No such block", f"The configuration has no {address.resource}.{nearest} {advice}")
    return node


async def _bind(
    project: Project, graph: Graph, state: State, address: InstanceAddress, import_id: str
) -> tuple[State, Outcome]:
    if str(address) not in state.records:
        state.intents.pop(str(address), None)  # What an interrupted run meant to create gives way to what exists.
    async with walked(project, graph, state, import_ids={address: import_id}) as walk:
        change = _bound(walk, address, import_id)
        warnings = [
            *dict.fromkeys(walk.run.warnings),
            *claimed_elsewhere(each.live or {} for each in object_changes([change])),
        ]
        outcome = Outcome([(address, change.object_name)], warnings=warnings)
        return await walk.with_imports(state, [change]), outcome


def _bound(walk: Walked, address: InstanceAddress, import_id: str) -> Change:
    change, own = walk.planner.changes.get(address), walk.run.prior.at(address)
    if change and change.import_id:
        # A block whose object was made anew by someone else is bound to that one, whatever the ID says.
        bound = [each for each in walk.objects if each.change is change]
        if own is None or any(each.declaration.type.parse_id(import_id)[1] == each.change.identity for each in bound):
            return change
    if own:
        command = shlex.join(["hclk8s", "state", "rm", str(address)])
        detail = f"State has {own.object_name or 'it'} at {address}. To import another object there, first run:"
        raise error("Already managed", f"{detail}\n  {command}")
    if change and change.moved_from:
        detail = f"State has {change.object_name} at {change.moved_from}, and an object has one address."
        raise error("Already managed", detail + ' To change that address, use a moved block or "hclk8s state mv".')
    if walk.problems:
        raise DiagnosticError(*walk.problems)
    instances = [str(each) for each in walk.planner.values if each.resource == address.resource]
    listed = f" Its instances are: {', '.join(instances)}." if instances else " It has none."
    raise error("No such instance", f"{address} is not an instance of {address.resource}.{listed}")
