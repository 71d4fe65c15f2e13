"""A whole apply: the checks before it, the walk, and the state after it."""

from hclk8s.base.structs import replace
from hclk8s.config.addresses import parse_target
from hclk8s.engine.apply.applier import Applier
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import OutputNode
from hclk8s.engine.model.changes import Action, Applied, Plan
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.outputs import output_values, stored_outputs
from hclk8s.engine.model.undoing import Undoing
from hclk8s.engine.provider import Providers
from hclk8s.engine.run.context import Phase
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.state.model import State
from hclk8s.state.records import Status
from hclk8s.state.store import Store


async def apply_plan(
    providers: Providers, plan: Plan, store: Store, *, wait: bool, rollback_on_failure: bool = False
) -> Applied:
    """The store must be locked. Raises if nothing could be begun; what goes wrong after that is in the result."""
    stored = store.read()
    _refuse_stale(stored, plan, store)
    plan = plan.described()
    state = replace(plan.state, lineage=stored.lineage, serial=stored.serial)
    run = replace(providers.run, phase=Phase.APPLY, options=plan.options, state=state, store=store)
    run.journal.keeps_writes, rollback = rollback_on_failure, None
    async with providers.for_run(run) as applying:
        waited = [parse_target(text) for text in plan.options.targets] or None
        applier = Applier(plan, applying, waited if wait else [])
        walk = await applier.prepare()
        writes = any(change.action not in (Action.NONE, Action.READ, Action.FORGET) for change in plan.changes)
        if writes:
            await run.journal.begin(applier.foreseen_intents())
        try:
            try:
                await walk.run()
                if rollback_on_failure and walk.problems and not (run.stop.is_set() or run.journal.failure):
                    from hclk8s.engine.apply.rollback import Rollback

                    rollback = await Rollback(applier, applying, stored.records).run(wait=wait)
            finally:
                await run.journal.end()
        except BaseException:
            _saved(state, store)
            raise
    errors = list(dict.fromkeys(walk.problems))
    if run.stop.is_set() and not walk.is_complete:
        errors.append(Diagnostic("Interrupted", "What was finished is in state, and the next apply carries on."))
    outputs = {} if plan.options.mode is Mode.DESTROY else run.evaluation.outputs
    if rollback is None:
        state.outputs = stored_outputs(state.outputs, outputs, plan.outputs)
    else:
        lasting = _lasting_outputs(run.graph, rollback)
        state.outputs = stored_outputs(state.outputs, {name: outputs[name] for name in lasting & outputs.keys()}, [])
    if writes or stored.exists or state != stored:
        errors += [each for each in _saved(state, store) if each not in errors]
    return Applied(
        applier.counts(),
        output_values(state.outputs),
        [record.address for record in state.records.values() if record.status is Status.PENDING and not record.deposed],
        [each for each in dict.fromkeys([*run.warnings, *run.evaluation.warnings]) if each not in plan.warnings],
        errors,
        applier.invoker.invoked,
        rollback,
    )


def _lasting_outputs(graph: Graph, rollback: list[Undoing]) -> set[str]:
    """The outputs that keep their new values: they rest on a change that stays, and on none that was undone."""
    undone = {each.address.resource for each in rollback if each.is_undone}
    staying = {each.address.resource for each in rollback if not each.is_undone}
    nodes = (node for node in graph.nodes if isinstance(node, OutputNode) and not node.module)
    sources = {node.output.name: graph.resource_dependencies(node) for node in nodes}
    return {name for name, used in sources.items() if undone.isdisjoint(used) and not staying.isdisjoint(used)}


def _saved(state: State, store: Store) -> list[Diagnostic]:
    """Save the state, or else set it aside. Return what went wrong."""
    try:
        store.save(state)
    except DiagnosticError as failure:
        return [*failure.diagnostics, *store.set_aside(state)]
    return []


def _refuse_stale(stored: State, plan: Plan, store: Store) -> None:
    if stored.token != plan.state.token:
        raise error(
            "The plan is stale",
            f"The state in {store.description} has changed since the plan was made, "
            f"and is at serial {stored.serial}. Plan again.",
        )
