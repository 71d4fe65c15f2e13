"""A whole apply: the checks before it, the walk, and the state after it."""

import threading
from dataclasses import dataclass, replace

from hclk8s.config.addresses import parse_target
from hclk8s.engine.applying.applier import Applier
from hclk8s.engine.applying.journal import Journal
from hclk8s.engine.applying.objects import ObjectSteps
from hclk8s.engine.applying.order import Step, ordered
from hclk8s.engine.applying.precheck import refuse_moved
from hclk8s.engine.applying.writes import Permit
from hclk8s.engine.changes import Action, Applied, Counts, Plan
from hclk8s.engine.connections import Connections
from hclk8s.engine.events import Listener
from hclk8s.engine.instances.refusals import server_warnings
from hclk8s.engine.options import Mode
from hclk8s.engine.outputs import output_values, stored_outputs
from hclk8s.engine.planning.plans import provider_graph
from hclk8s.engine.records import is_tentative
from hclk8s.engine.run import Run, Subject
from hclk8s.engine.sessions import Sessions
from hclk8s.engine.walk import Stopped, Walk, all_of, hired
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.state.model import State, Status
from hclk8s.state.store import Store

_WRITING = (Action.CREATE, Action.UPDATE, Action.REPLACE, Action.DELETE, Action.WAIT)


@dataclass(frozen=True, slots=True)
class Site:
    """What a plan is applied to. The store must be locked."""

    store: Store
    connections: Connections
    listener: Listener
    stop: threading.Event


def starting_state(stored: State, plan: Plan) -> State:
    """The state with all that the plan does without a cluster: moves, imports, and what it found gone."""
    forgotten = {
        change.work.record.key for change in plan.changes if change.action is Action.FORGET and change.work.record
    }
    kept = [record for record in plan.records if record.key not in forgotten]
    return replace(
        stored,
        records={record.key: record for record in kept if not is_tentative(record)},
        intents={record.key: record for record in kept if is_tentative(record)},
        outputs=dict(stored.outputs),
        clusters=dict(plan.clusters),
        terraform=plan.terraform,
        stores_secret_keys=False,
    )


def refuse_stale(stored: State, plan: Plan, store: Store) -> None:
    if stored.version_token != plan.state_version:
        raise error(
            "The plan is stale",
            f"The state in {store.description} has changed since the plan was made, "
            f"and is at serial {stored.serial}. Plan again.",
        )


async def apply_plan(subject: Subject, plan: Plan, site: Site, *, wait: bool) -> Applied:
    """Raises if nothing could be begun. What goes wrong after that is in the result."""
    stored = site.store.read()
    refuse_stale(stored, plan, site.store)
    journal = Journal(site.store, starting_state(stored, plan))
    async with hired(subject.settings.parallelism, site.stop) as workers:
        run = Run(
            subject,
            subject.evaluation(applying=True),
            Sessions(site.connections, workers, plan.clusters),
            strict=plan.options.strict,
        )
        steps = ObjectSteps(journal, site.listener, Permit(journal, site.stop))
        waited = [parse_target(text) for text in plan.options.targets] or None
        applier = Applier(plan, run, steps, waited if wait else [])
        walk = await _prepare(applier, run, plan)
        journal.state.clusters |= run.sessions.fingerprints
        if journal.state != stored and _writes_to_cluster(plan):
            stored = site.store.save(journal.state)
            journal.state = stored.copy()
        try:
            await walk.run()
        finally:
            steps.close()
            await journal.flush()
    errors = list(dict.fromkeys(walk.problems))
    if site.stop.is_set() and not walk.is_complete:
        errors.append(Diagnostic("Interrupted", "What was finished is in state, and the next apply carries on."))
    state = journal.state
    outputs = {} if plan.options.mode is Mode.DESTROY else run.evaluation.outputs
    state.outputs = stored_outputs(state.outputs, outputs, plan.outputs)
    try:
        if state != stored or stored.played:
            site.store.save(state)
    except DiagnosticError as failure:
        errors += [each for each in failure.diagnostics if each not in errors]
    warnings = [
        *run.warnings,
        *run.evaluation.warnings,
        *steps.warnings,
        *server_warnings(run.sessions.server_warnings, steps.secretive),
    ]
    return Applied(
        _counts(plan, applier),
        output_values(state.outputs),
        [record.address for record in state.records.values() if record.status is Status.PENDING],
        [each for each in dict.fromkeys(warnings) if each not in plan.warnings],
        errors,
    )


def _writes_to_cluster(plan: Plan) -> bool:
    return any(change.action in _WRITING for change in plan.changes)


async def _prepare(applier: Applier, run: Run, plan: Plan) -> Walk[Step]:
    """Reach every cluster and look at every affected object, before anything is written to any."""
    graph = run.subject.graph
    reaching = Walk({node: node.dependencies for node in provider_graph(graph).nodes}, applier.reach_provider)
    await reaching.run()
    if reaching.problems:
        raise DiagnosticError(*reaching.problems)
    if not reaching.is_complete:
        raise Stopped
    acting = {change.provider for change in plan.changes if change.action in _WRITING}
    await all_of([session.cluster() for name, session in run.sessions.by_provider.items() if name in acting])
    kinds = await refuse_moved(plan, run, also_new=plan.snapshot is not None)
    run.evaluation = run.subject.evaluation(applying=True)
    return Walk(ordered(plan, [] if plan.options.mode is Mode.DESTROY else graph.nodes, kinds), applier.visit)


def _counts(plan: Plan, applier: Applier) -> Counts:
    actions = [applier.ledger.changes[index].action for index in applier.wrote]
    added = actions.count(Action.CREATE) + actions.count(Action.REPLACE)
    return plan.counts._replace(added=added, changed=actions.count(Action.UPDATE), destroyed=len(applier.deleted))
