"""Which actions a plan's changes trigger. That is asked after the walk, when each change and value is settled."""

from collections.abc import Iterable, Iterator
from functools import partial

from hclk8s.config.addresses import parse_action_target
from hclk8s.config.model import ActionTrigger
from hclk8s.engine.graph.keyed_addresses import resolve_action
from hclk8s.engine.graph.nodes import ActionNode, Support
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.invocations import Invocation, Occasion
from hclk8s.engine.model.redacting import concealed_where
from hclk8s.engine.provider import Block, Providers, Unavailable
from hclk8s.engine.run.context import Phase, blaming
from hclk8s.engine.run.instances import Instances
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.types import BOOL
from hclk8s.hcl.values import EPHEMERAL, is_known, unmark

_ON_CREATING, _ON_UPDATING = ("before_create", "after_create"), ("before_update", "after_update")
EVENTS = {Action.CREATE: _ON_CREATING, Action.REPLACE: _ON_CREATING, Action.UPDATE: _ON_UPDATING}


async def validate_action(providers: Providers, node: ActionNode) -> None:
    run = providers.run
    if run.phase is Phase.RENDER or node.block.support is Support.EXTERNAL:
        return
    for instance in run.evaluation.expand(node.block):
        block = providers.block(node.block, instance)
        with blaming(node.block, instance.address):
            await providers.of_block(block).validate(block)


async def planned_invocations(providers: Providers, changes: Iterable[Change]) -> list[Invocation]:
    """Each instance's are in the order of their invoking. As in Terraform, an action that is not due is checked too."""
    graph, instances = providers.run.graph, Instances(providers)
    if not graph.whole.actions:
        return []
    await all_of([validate_action(providers, node) for node in graph.actions.values()])
    due = [each for change in changes for each in _due(providers, instances, change)]
    return list(await all_of([_planned(providers, *each) for each in due]))


async def requested_invocations(providers: Providers, changes: Iterable[Change]) -> list[Invocation]:
    """The instances of the action that `-invoke` names."""
    run = providers.run
    target = parse_action_target(run.options.invoke)
    found = [(node.block, each) for node in run.graph.actions.values() for each in run.evaluation.expand(node.block)]
    blocks = [providers.block(node, each) for node, each in found if target.contains(each.address)]
    if not blocks:
        choices = [str(each.address) for _, each in found] or [*map(str, run.graph.whole.actions)]
        advice = did_you_mean(str(target), choices)
        raise error(f"-invoke={target} matches nothing", f"The configuration has no such action.{advice}")
    if missing := [each.address for each in changes if each.record is None or each.action is Action.FORGET]:
        raise error(f"{target} cannot be invoked yet", f"It needs {missing[0]}, which does not exist. Apply first.")
    return list(await all_of([_planned(providers, each, None) for each in blocks]))


def _due(providers: Providers, instances: Instances, change: Change) -> Iterator[tuple[Block, Occasion]]:
    events: tuple[str, ...] = EVENTS.get(change.action, ())
    node = providers.run.graph.resources.get(change.address.resource)
    if not (events and node and node.resource.lifecycle.action_triggers):
        return
    if change.action is Action.REPLACE and not change.is_certain:
        events += _ON_UPDATING  # Apply may find that an update is enough.
    scope = instances.block(change.address).scope
    with blaming(node, change.address):
        for event in events:
            for block_index, trigger in enumerate(node.resource.lifecycle.action_triggers):
                if event not in trigger.events or not _holds(trigger, scope):
                    continue
                for list_index, reference in enumerate(trigger.actions):
                    action = instances.block(resolve_action(reference, change.address.module, scope), reference.span)
                    yield action, Occasion(change.address, event, block_index, list_index, trigger.continues_on_failure)


def _holds(trigger: ActionTrigger, scope: Scope) -> bool:
    if trigger.condition is None:
        return True
    invalid = partial(error, "Invalid action_trigger condition", span=trigger.condition.span)
    value, marks = unmark(evaluate(trigger.condition, scope))
    if EPHEMERAL in marks:
        raise invalid("It cannot be ephemeral, since the plan would keep its result.")
    if not is_known(value):
        raise invalid("It depends on something that is not known until apply, so the plan cannot say what will run.")
    if value is None:
        raise invalid("It must be true or false, not null.")
    try:
        return bool(convert(value, BOOL))
    except ConversionError as failure:
        raise invalid(f"Unsuitable value: {failure}.") from None


async def _planned(providers: Providers, block: Block, occasion: Occasion | None) -> Invocation:
    try:
        with blaming(block.node, block.address):
            planned = await providers.of_block(block).plan_action(block)
    except Unavailable:
        raise DiagnosticError(providers.explain_unavailable()) from None
    redactor = providers.run.redactor
    hidden = partial(concealed_where, is_secret=redactor.reveals, is_secret_key=redactor.reveals_as_key)
    return planned._replace(config=hidden(planned.config), shown=hidden(planned.shown), occasion=occasion)
