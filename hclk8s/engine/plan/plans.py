"""A whole plan: the walk, the deletions that follow from it, the providers' reviews and the gate."""

from collections.abc import Iterable, Mapping

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, parse_instance_address, parse_target
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.keyed_addresses import Import
from hclk8s.engine.graph.nodes import Node, ProtectionNode, ValidationNode, VariableNode
from hclk8s.engine.model.changes import DELETING, Action, Change, Plan
from hclk8s.engine.model.invocations import Invocation
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.outputs import output_changes
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.plan.concealing import with_secrets_concealed
from hclk8s.engine.plan.gating import pass_gate
from hclk8s.engine.plan.invocations import planned_invocations, requested_invocations
from hclk8s.engine.plan.orphans import with_orphans
from hclk8s.engine.plan.planner import Planner
from hclk8s.engine.plan.selection import unmatched_addresses
from hclk8s.engine.provider import Findings, PlanDraft, Providers, Survey
from hclk8s.engine.run.provisioners import refused_provisioners
from hclk8s.engine.run.walk import Stopped
from hclk8s.engine.validate import refuse_invalid, survey_whole
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, did_you_mean, error, warning
from hclk8s.hcl.trees import with_value
from hclk8s.hcl.values import EPHEMERAL, UNKNOWN, is_known, marked_paths, marks_within
from hclk8s.state.records import Record


def provider_graph(graph: Graph) -> Graph:
    """The provider blocks, and what they depend on."""
    return graph.only(graph.providers.values())


async def make_plan(providers: Providers) -> Plan:
    start, options = providers.run, providers.run.options
    if options.replace and options.mode is not Mode.NORMAL:
        raise error("Incompatible options", f"-replace cannot be combined with -{options.mode}.")
    if options.mode is Mode.DESTROY and not start.is_disposable:
        await refuse_invalid(providers)
    forced = {parse_instance_address(text): Reason(Why.REQUESTED) for text in options.replace}
    while True:
        async with providers.for_run(replace(start, state=start.state.copy())) as walking:
            attempt = _Attempt(walking, forced)
            if not (again := await attempt.make()):
                return attempt.plan()
        forced = again | forced


class _Attempt:
    def __init__(self, providers: Providers, forced: Mapping[InstanceAddress, Reason]) -> None:
        self._providers, self._run, self._forced = providers, providers.run, forced
        self._options, self._graph = self._run.options, self._run.graph
        self._proposes = self._options.mode is Mode.NORMAL
        walked = self._needed_to_destroy() if self._options.mode is Mode.DESTROY else self._graph
        self._planner = Planner(providers, walked, proposes=self._proposes, forced=forced)
        self._draft = PlanDraft((), (), (), self._survey)
        self._surveyed: Survey | None = None
        self._invocations: list[Invocation] = []

    def _needed_to_destroy(self) -> Graph:
        """The providers, `prevent_destroy`, the data sources that Terraform refreshes, and the variables with rules.

        A data source that depends on a managed resource is left unread, since that resource may be gone already.
        """
        graph = self._graph
        needed: list[Node] = [*graph.providers.values()]
        if not self._run.state.is_empty:
            needed += (node for node in graph.nodes if isinstance(node, ProtectionNode))
        if not self._options.refresh or self._run.state.is_empty:
            return graph.only(needed)
        wanted: list[Node] = [node for address, node in graph.resources.items() if address.mode == "data"]
        if not self._options.targets:
            wanted += (node for node in graph.nodes if _has_rules(node))
        free = (node for node in wanted if all(each.mode != "managed" for each in graph.resource_dependencies(node)))
        return graph.only([*needed, *free])

    async def make(self) -> dict[InstanceAddress, Reason]:
        """Raises every problem found. Returns the instances that must be replaced too, which takes another walk."""
        await self._walk()
        again: dict[InstanceAddress, Reason] = {}
        if self._proposes:
            for provider in self._providers:
                again |= self._take(await provider.reviewer.review(self._draft)).replacements
        if again.keys() - self._forced.keys() and not self._draft.errors:
            return again
        if self._planner.walk.is_complete:
            self._draft = await pass_gate(self._providers, self._draft)
            self._take(await self._check_selection())
            self._take(Findings(list(refused_provisioners(self._run, self._draft.changes))))
        if self._options.strict:
            self._take(Findings([_not_checked(change) for change in self._draft.changes if change.unchecked]))
        self._refuse_errors()
        for provider in self._providers:
            self._take(await provider.reviewer.finish(self._draft))
        self._refuse_errors()
        if self._proposes:
            self._invocations = await planned_invocations(self._providers, self._draft.changes)
        elif self._options.invoke:
            self._invocations = await requested_invocations(self._providers, self._draft.changes)
        return {}

    def _take(self, findings: Findings) -> Findings:
        self._draft = self._draft.with_errors(findings.errors).with_revisions(findings.revisions)
        self._run.warnings += findings.warnings
        return findings

    def _refuse_errors(self) -> None:
        if self._draft.errors:
            raise DiagnosticError(*dict.fromkeys(self._draft.errors))

    async def _walk(self) -> None:
        planner, run = self._planner, self._run
        await planner.walk.run()
        problems = planner.walk.problems
        if planner.unavailable:
            raise DiagnosticError(*dict.fromkeys([self._providers.explain_unavailable(), *problems]))
        if run.stop.is_set():
            raise Stopped
        self._draft = replace(self._draft, changes=list(planner.changes.values()), errors=problems)
        for record in run.prior.records:
            self._providers.of_record(record)  # A provider whose blocks have all gone still has a say.
        for provider in self._providers:
            await provider.reviewer.verify(self._draft)
        if problems:
            return
        unmatched = [_unmatched(*each[:2]) for each in run.evaluation.unmatched_imports() if self._proposes]
        changes, untouched = await with_orphans(self._providers, self._draft.changes)
        self._draft = replace(self._draft, changes=changes, untouched=untouched, errors=unmatched)

    async def _survey(self) -> Survey:
        if self._surveyed is None:
            self._surveyed = await survey_whole(self._providers)
        return self._surveyed

    async def _check_selection(self) -> Findings:
        if not (self._options.targets or self._options.excludes):
            return Findings()
        seen = {*self._planner.values, *(record.address for record in self._run.prior.records)}
        destroys = any(change.action in DELETING for change in self._draft.changes)
        found = await unmatched_addresses(self._options, self._graph.whole, seen, self._survey, destroys=destroys)
        warnings = [each for each in found if each.severity is Severity.WARNING]
        return Findings([each for each in found if each not in warnings], warnings)

    def plan(self) -> Plan:
        run, options, values = self._run, self._options, self._planner.values
        changes = [_without_ephemeral(completed(each)) for each in self._draft.changes]
        warnings = [*run.configuration.warnings, *run.warnings, *run.evaluation.warnings, *self._remarks()]
        outputs = {} if options.mode is Mode.DESTROY else run.evaluation.outputs
        kept = [
            *self._draft.untouched,
            *(each.record for each in changes if each.record and each.action is not Action.FORGET),
        ]
        state = replace(
            run.state,
            records={record.key: record for record in kept if not record.is_tentative},
            intents={record.key: record for record in kept if record.is_tentative},
            readings=dict(self._readings_to_keep()),
            written_addresses=run.state.written_addresses | run.evaluation.written_addresses,
        )
        is_whole = not (options.targets or options.excludes or options.invoke)
        changed_outputs = output_changes(state.outputs, outputs, is_whole=is_whole)
        changes, changed_outputs = with_secrets_concealed(
            changes, changed_outputs, run.redactor, is_described=options.describe
        )
        return Plan(
            options,
            run.workspace,
            run.time,
            sorted(changes, key=lambda change: change.address.sort_key()),
            changed_outputs,
            list(dict.fromkeys(warnings)),
            inputs={name: value for name, value in run.inputs.items() if EPHEMERAL not in marks_within(value)},
            state=state,
            values={address: value for address, value in values.items() if address.mode != "ephemeral"},
            unprotected=tuple(run.evaluation.unprotected),
            is_rehearsal=run.settings.rehearsal_folder is not None,
            invocations=self._invocations,
        )

    def _readings_to_keep(self) -> Iterable[tuple[str, Record]]:
        """As in Terraform, a data source's result goes with its block, and with a `destroy` of everything."""
        options = self._options
        if options.mode is Mode.DESTROY and not (options.targets or options.excludes):
            return ()
        block_of = self._run.configuration.block
        return ((key, each) for key, each in self._run.state.readings.items() if block_of(each.address.resource))

    def _remarks(self) -> Iterable[Diagnostic]:
        planned = {change.address for change in self._draft.changes if change.action is not Action.DELETE}
        for address in set(map(parse_instance_address, self._options.replace)) - planned:
            advice = did_you_mean(str(address), map(str, planned))
            yield warning("Nothing to replace", f"-replace names {address}, which is no instance in this plan.{advice}")
        for target in map(parse_target, self._options.allow_data_loss):
            if not any(map(target.contains, planned)):
                advice = did_you_mean(str(target), map(str, planned))
                yield warning(f"-allow-data-loss={target} matches nothing", f"This plan has no such instance.{advice}")
        if self._options.targets or self._options.excludes:
            yield warning(
                "This plan is partial",
                "With -target or -exclude, it may leave out changes that the configuration asks for.",
            )


def _has_rules(node: Node) -> bool:
    return isinstance(node, ValidationNode) or (isinstance(node, VariableNode) and bool(node.variable.validations))


def completed(change: Change) -> Change:
    """Mark a replacement that rests on unknown values, and bring a record that stays up to date with its block."""
    if change.action is Action.REPLACE and not (change.is_certain and is_known(change.arguments)):
        return change.as_provisional()
    record = change.record
    if record is None or change.supersedes or change.action not in (Action.NONE, Action.UPDATE, Action.WAIT):
        return change
    # Until an update is made, the object still uses what it did, which must not be deleted before then.
    dependencies = record.dependencies if change.action is Action.UPDATE else change.schedule.dependencies
    first = change.schedule.create_before_destroy
    if (record.provider, record.dependencies, record.create_before_destroy) == (change.provider, dependencies, first):
        return change
    record = replace(record, provider=change.provider, dependencies=dependencies, create_before_destroy=first)
    return replace(change, record=record)


def _without_ephemeral(change: Change) -> Change:
    """An ephemeral value belongs in no plan. Apply evaluates it again, as it does whatever is unknown."""
    arguments = change.arguments
    if change.action is Action.NONE:
        return change if arguments is None else replace(change, arguments=None)
    if EPHEMERAL not in marks_within(arguments):
        return change
    for path in marked_paths(arguments, EPHEMERAL):
        arguments = with_value(arguments, path[:1], UNKNOWN)
    return replace(change, arguments=arguments)


def _not_checked(change: Change) -> Diagnostic:
    detail = "It could not be read, so -strict cannot say that it matches the configuration."
    return Diagnostic(f"{change.object_name or change.address} cannot be checked", detail, None, str(change.address))


def _unmatched(address: InstanceAddress, block: Import) -> Diagnostic:
    detail = f"No block declares {address}. Write one, or let plan write it with -generate-config-out=FILE."
    return Diagnostic("Import has no resource block", detail, block.span)
