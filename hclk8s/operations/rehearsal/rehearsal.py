"""One project's rehearsal: its mocks and stand-ins, and the record of them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.config.mocks import MockData, MockValues, read_mock_file, refuse_missing_targets
from hclk8s.config.model import Configuration, Variable
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import constant
from hclk8s.config.variables import settle
from hclk8s.engine.graph.evaluation import Evaluation, Instance
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import ProviderNode, ResourceNode, reachable
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.engine.provider import Block
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.made_up import Improviser
from hclk8s.hcl.syntax import Body
from hclk8s.hcl.types import ANY, Type
from hclk8s.hcl.values import Value, ValuePath, equal, unmark_deep
from hclk8s.operations.rehearsal.advice import MOCK_FILE, Advisor
from hclk8s.operations.rehearsal.blind import RehearsedEvaluation, rests_on_made_up
from hclk8s.operations.rehearsal.files import MissingFiles
from hclk8s.operations.rehearsal.realness import Candidate, is_real, may_be_real
from hclk8s.operations.rehearsal.variables import stand_in_for
from hclk8s.operations.runs.mocking import Mocks
from hclk8s.providers.mock.filling import Mock
from hclk8s.providers.mock.plausible import FOLLOWED_ARGUMENTS, Inventor

#: A name after a dot or in quotes, which is how an expression asks for an attribute.
_MENTION = re.compile(r"""[."]([^\W\d][\w-]*)""")


class Rehearsal(Mocks):
    def __init__(self, configuration: Configuration, environ: Mapping[str, str]) -> None:
        self._configuration, self._environ = configuration, environ
        self.pretences: set[Pretence] = set()
        #: The root variables and the blocks whose values are made up.
        self.variables: set[str] = set()
        self.mocked: set[ResourceAddress] = set()
        self._files = MissingFiles(configuration.folder, self.pretences)
        self.improviser = Improviser(self._named, self._files.content_of, self._files.supply)
        #: The walk in which the last errors arose.
        self.last_walk: RunContext | None = None

    def check(self) -> None:
        refuse_missing_targets(self._given, self._configuration)

    def evaluation(self, *arguments: Any, **settings: Any) -> Evaluation:
        """Takes the place of the class `Evaluation`."""
        return RehearsedEvaluation(self, *arguments, **settings)

    def explained(self, problems: Iterable[Diagnostic], graph: Graph) -> list[Diagnostic]:
        if self.last_walk is None:
            return list(problems)
        return Advisor(self._configuration, graph, _evaluation_of(self.last_walk), self.mocked).explained(problems)

    def variable(self, variable: Variable) -> Value:
        """The value of a required variable that has been given none."""
        self.variables.add(variable.name)
        self.pretences.add(Pretence(Pretended.MADE_UP, f"var.{variable.name}"))
        return self._stand_in_for(variable)

    def recognise(self, saved: Mapping[str, Value]) -> None:
        """A saved plan does not say which of its variables were made up. They are made up the same way each time."""
        for name, variable in self._configuration.root.variables.items():
            if variable.required and equal(saved.get(name), settle(variable, {name: self._stand_in_for(variable)})):
                self.variable(variable)

    def _stand_in_for(self, variable: Variable) -> Value:
        functions = standard_functions(self._configuration.folder, applying=False, plan_time="")
        return stand_in_for(variable, self._inventor("var", self._cloud), functions)

    def _named(self, holder: Value, name: str, of: Type) -> Value:
        return self._inventor(holder, self._cloud).value(of, (name,))

    def _inventor(self, seed: object, type_name: str, followed: Mapping[str, str] | None = None) -> Inventor:
        return Inventor(str(seed), type_name, followed or {}, self.improviser.lookalikes)

    @cached_property
    def _cloud(self) -> str:
        """The provider with the most blocks, whose regions a variable is likely to name."""
        types = [
            each.provider.name for module in self._configuration.modules.values() for each in module.resources.values()
        ]
        return max(("aws", "google", "azurerm"), key=types.count)

    def covers(self, node: ProviderNode, source: str) -> bool:
        return not may_be_real(node.provider_type, source)

    def of_block(self, block: Block, source: str, run: RunContext) -> Mock | None:
        node, address = block.node, block.address
        if self.given_attributes(node, Instance(address, block.scope), _evaluation_of(run)) is None:
            return None
        followed = dict(self._followed(node, block.scope, run))
        inventor = self._inventor(address, address.type, followed)
        is_used = partial(self._is_used, node)
        return Mock(
            partial(inventor.attribute, is_used=is_used, is_managed=address.mode == "managed"),
            self._values_given(address),
            is_strict=self._given.override_of(address) is not None,
            is_used=is_used,
            fills_arguments=address.mode != "managed",
        )

    def given_attributes(
        self, node: ResourceNode, instance: Instance, walk: RehearsedEvaluation
    ) -> Collection[str] | None:
        if not self._given.override_of(instance.address) and is_real(self._candidate(node, instance, walk)):
            return None
        self.mocked.add(node.address)
        return self._values_given(instance.address).values.keys()

    def _values_given(self, address: InstanceAddress) -> MockValues:
        given = self._given
        return given.override_of(address) or given.defaults.get((address.mode, address.type)) or MockValues({})

    def _candidate(self, node: ResourceNode, instance: Instance, walk: RehearsedEvaluation) -> Candidate:
        body, folder = node.resource.body, self._configuration.folder

        def is_made_up(name: str) -> bool:
            blind = walk.blind_scope(node, instance.address)
            return rests_on_made_up(body.attributes[name].expression, instance.scope, blind)

        def is_pretended_file(name: str) -> bool:
            """A mocked resource may be meant to write it."""
            earlier = reachable(
                node.dependencies, lambda each: () if isinstance(each, ProviderNode) else each.dependencies
            )
            follows_mock = any(isinstance(each, ResourceNode) and each.address in self.mocked for each in earlier)
            return self._files.may_stand_in_for(name) or (follows_mock and not (folder / name).exists())

        source, argument = self._configuration.provider_source(node.address), partial(_argument, body, instance.scope)
        return Candidate(node, source, folder, self._environ, argument, is_made_up, is_pretended_file)

    def _followed(self, node: ResourceNode, scope: Scope, run: RunContext) -> Iterator[tuple[str, str]]:
        """The region and the like, from the provider block and then from the block itself."""
        bodies = [(node.resource.body, scope)]
        if (provider := run.graph.providers.get(node.provider)) and provider.body and not provider.for_each:
            bodies[:0] = ((provider.body, each) for each in run.evaluation.provider_instances(provider).values())
        for body, its_scope in bodies:
            values = ((name, _argument(body, its_scope, name)) for name in FOLLOWED_ARGUMENTS)
            yield from ((name, value) for name, value in values if isinstance(value, str) and value)

    def _is_used(self, node: ResourceNode, path: ValuePath) -> bool:
        """Whether the configuration may look at that attribute. Below the top, it goes by the name alone."""
        first, *rest = (step for step in path if isinstance(step, str))
        at_top = self._mentioned if node.used_attributes is None else node.used_attributes
        return first in at_top and self._mentioned.issuperset(rest)

    @cached_property
    def _mentioned(self) -> set[str]:
        texts = (text for files in self._configuration.files.values() for text in files.values())
        return {name for text in texts for name in _MENTION.findall(text)}

    @cached_property
    def _given(self) -> MockData:
        if not (path := self._configuration.folder / MOCK_FILE).exists():
            return MockData()
        problems = Problems()
        data = read_mock_file(path, MOCK_FILE, problems)
        problems.raise_errors()
        return data.evaluated(lambda attribute: constant(attribute, ANY))


def _evaluation_of(run: RunContext) -> RehearsedEvaluation:
    assert isinstance(run.evaluation, RehearsedEvaluation)
    return run.evaluation


def _argument(body: Body, scope: Scope, name: str) -> Value:
    """None if it is not set, or is a mistake, which its provider reports."""
    with suppress(DiagnosticError):
        if attribute := body.attributes.get(name):
            return unmark_deep(evaluate(attribute.expression, scope))[0]
    return None
