"""Walking a configuration with no state and no connection, for `validate`, `render` and the gate."""

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.model import Configuration, Provider, ProviderName
from hclk8s.config.provisioners import LOCAL_EXEC, check_provisioners
from hclk8s.engine.graph.attribute_uses import bad_uses, is_only_typed
from hclk8s.engine.graph.conditions import failures
from hclk8s.engine.graph.evaluation import Instance
from hclk8s.engine.graph.nodes import ActionNode, Node, ProviderNode, ResourceNode
from hclk8s.engine.model.options import Mode
from hclk8s.engine.plan.invocations import validate_action
from hclk8s.engine.provider import Providers, Survey
from hclk8s.engine.run.context import Phase, blaming
from hclk8s.engine.run.provisioners import unsupported_provisioner
from hclk8s.engine.run.walk import Postponed, Walk
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity
from hclk8s.hcl.evaluator import evaluate
from hclk8s.hcl.syntax import Body
from hclk8s.hcl.values import (
    CONCEALED,
    SENSITIVE,
    UNKNOWN,
    Value,
    every_marked_path,
    marked_at,
    marked_paths,
    unmark_deep,
)
from hclk8s.state.model import State


async def survey(providers: Providers) -> Survey:
    """The run's phase must be VALIDATE or RENDER."""
    run, surveyor = providers.run, _Surveyor(providers)
    async with providers:
        await surveyor.walk.run()
    if run.phase is Phase.VALIDATE:
        surveyor.check_removed_blocks()
    warnings = [*run.configuration.warnings, *run.warnings, *run.evaluation.warnings]
    whole = surveyor.walk.visited - surveyor.failed
    incomplete = [node for node in run.graph.resources.values() if node not in whole]
    problems = [*surveyor.walk.problems, *surveyor.problems]
    reported = {each.span for each in problems}
    problems += (each for each in surveyor.bad_uses if each.span not in reported)
    return Survey(providers, list(dict.fromkeys([*warnings, *problems])), incomplete)


async def survey_whole(providers: Providers) -> Survey:
    """Survey all of a run's configuration, including what `-target` and `-exclude` leave out."""
    run = providers.run
    return await survey(providers.for_run(replace(run, graph=run.graph.whole, phase=Phase.RENDER)))


async def refuse_invalid(providers: Providers) -> None:
    """Raise what `validate` finds in all of a run's configuration. A destroy evaluates too little to meet it."""
    run = providers.run
    validating = replace(run, graph=run.graph.whole, phase=Phase.VALIDATE, inputs={}, state=State())
    found = (await survey(providers.for_run(validating))).diagnostics
    if errors := [each for each in found if each.severity is Severity.ERROR]:
        raise DiagnosticError(*errors)


def as_if_called(configuration: Configuration) -> Configuration:
    """With an empty block for each of the root module's `configuration_aliases`, so that any module validates alone."""
    root = configuration.root
    passed = {
        name: Provider(name, required.span, Body({}, (), required.span), None)
        for local_name, required in root.required_providers.items()
        for name in (ProviderName(local_name, alias) for alias in required.aliases)
    }
    modules = {**configuration.modules, (): replace(root, providers={**passed, **root.providers})}
    return replace(configuration, modules=modules)


class _Surveyor:
    def __init__(self, providers: Providers) -> None:
        self._providers, self._run = providers, providers.run
        self.walk = Walk({node: node.dependencies for node in self._run.graph.nodes}, self._visit)
        self.problems: list[Diagnostic] = []
        self.bad_uses: list[Diagnostic] = []
        self.failed: set[Node] = set()

    def check_removed_blocks(self) -> None:
        """Their provisioners see no value of a module's own, so the root module's scope serves for all."""
        scope = self._run.evaluation.root_scope().child({"count": UNKNOWN, "each": UNKNOWN})
        removed = (block for module in self._run.configuration.modules.values() for block in module.removed)
        try:
            check_provisioners([each for block in removed for each in block.provisioners], scope)
        except DiagnosticError as failure:
            self.problems += failure.diagnostics

    async def _visit(self, node: Node) -> None:
        if isinstance(node, ResourceNode):
            await self._visit_resource(node)
        elif isinstance(node, ActionNode):
            await validate_action(self._providers, node)
        elif isinstance(node, ProviderNode):
            await self._providers.configure(node)
        else:
            self._run.evaluation.visit(node)

    async def _visit_resource(self, node: ResourceNode) -> None:
        values: dict[InstanceAddress, Value] = {}
        is_postponed = False
        for instance in self._run.evaluation.expand(node):
            block = self._providers.block(node, instance, self.walk.round)
            try:
                with blaming(node, instance.address):
                    if self._run.options.mode is not Mode.DESTROY:
                        self._check_conditions(node, instance)
                    values[instance.address] = await self._providers.of_block(block).validate(block)
                    if self._run.phase is Phase.VALIDATE and node.resource.provisioners:
                        check_provisioners(node.resource.provisioners, instance.scope)
                        others = (each for each in node.resource.provisioners if each.type != LOCAL_EXEC)
                        self._run.warnings += (
                            unsupported_provisioner(each, node.address, Severity.WARNING) for each in others
                        )
            except Postponed:
                is_postponed = True
            except DiagnosticError as failure:
                # Its value reads as unknown, so that what refers to it is checked too.
                self.problems += failure.diagnostics
                self.failed.add(node)
        if is_postponed:
            raise Postponed
        if self._run.phase is Phase.VALIDATE:
            self.bad_uses += bad_uses(node, next(iter(values.values()), UNKNOWN))
            values = {address: _as_validation_sees(each) for address, each in values.items()}
        self._run.evaluation.publish(node, values)

    def _check_conditions(self, node: ResourceNode, instance: Instance) -> None:
        """To `validate`, a false condition is only a warning, since the block may have no instance."""
        lifecycle = node.resource.lifecycle
        if self._run.phase is not Phase.VALIDATE:
            self._run.evaluation.check(lifecycle.preconditions, instance)
            return
        scope = instance.scope.child({"self": UNKNOWN})
        conditions = (*lifecycle.preconditions, *lifecycle.postconditions)
        for each in failures(conditions, scope, "Resource {} failed"):
            severity = Severity.WARNING if each.is_false_condition else each.severity
            self.problems.append(replace(each, address=str(instance.address), severity=severity))
        for condition in conditions:
            evaluate(condition.error_message, scope)


def _as_validation_sees(instance: Value) -> Value:
    """To Terraform's validation a resource has no type and no secret. Here a secret is masked, and forbids nothing."""
    if is_only_typed(instance):
        return UNKNOWN
    if not marked_paths(instance, SENSITIVE):
        return instance
    return marked_at(unmark_deep(instance)[0], every_marked_path(instance), CONCEALED)
