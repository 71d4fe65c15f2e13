"""Fitting a configuration to one run: the file's providers, its mocks and its overrides."""

from collections.abc import Mapping
from dataclasses import replace

from hclk8s.config.addresses import ProviderAddress
from hclk8s.config.bodies import read_dynamic
from hclk8s.config.mocks import MockValues, refuse_missing_targets
from hclk8s.config.model import Configuration, Module, Provider, ProviderName
from hclk8s.config.test_files import MockedProvider, Run, TestFile
from hclk8s.engine.graph.nodes import ProviderNode
from hclk8s.engine.provider import Block
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Attribute, Body, Literal
from hclk8s.hcl.values import Value, unmark
from hclk8s.operations.runs.mocking import Mocks
from hclk8s.operations.testing.variables import RunVariables
from hclk8s.providers.mock.filling import Mock, blank_values


def chosen_providers(file: TestFile, run: Run) -> Mapping[ProviderName, Provider | MockedProvider]:
    if run.providers is None:
        return file.providers
    return {theirs: file.providers[ours] for theirs, ours in run.providers.items()}


def fitted(configuration: Configuration, file: TestFile, run: Run, variables: RunVariables) -> Configuration:
    # A file's overrides are about the root module, which a helper module's run leaves out.
    refuse_missing_targets(run.overrides if run.module else file.overrides | run.overrides, configuration)
    modules, root = dict(configuration.modules), configuration.root
    for path, outputs in (file.overrides | run.overrides).modules.items():
        if path in modules:
            modules = {each: module for each, module in modules.items() if each == path or each[: len(path)] != path}
            modules[path] = _stand_in(modules[path], outputs)
    providers, used = dict(root.providers), _provider_types(configuration)
    for name, given in chosen_providers(file, run).items():
        if root.provider_type(name.name) not in used:
            continue
        if isinstance(given, MockedProvider):
            for_each = root.providers[name].for_each if name in root.providers else None
            providers[name] = Provider(name, run.span, Body({}, (), run.span), for_each)
        else:
            for_each = given.for_each and Literal(variables.evaluate(given.for_each), given.for_each.span)
            providers[name] = replace(given, name=name, body=_evaluated(given.body, variables, {}), for_each=for_each)
    # What a test imported, its clean-up would destroy.
    modules[()] = replace(root, providers=providers, imports=[], backend=None, encryption=[])
    return replace(configuration, modules=modules)


def _provider_types(configuration: Configuration) -> set[str]:
    return {
        module.provider_type(name.name)
        for module in configuration.modules.values()
        for name in (
            *(each.provider for each in module.resources.values()),
            *module.providers,
            *(name for call in module.calls.values() for name in call.providers.values()),
        )
    }


def _stand_in(module: Module, given: MockValues) -> Module:
    """It takes the same inputs, makes nothing, and has the given outputs."""
    assert given.span
    for name in given.values.keys() - module.outputs.keys():
        raise error(
            "Invalid mock value", f'The module has no output "{name}".{did_you_mean(name, module.outputs)}', given.span
        )
    outputs = {
        name: replace(each, value=Literal(given.values.get(name), given.span), depends_on=(), preconditions=())
        for name, each in module.outputs.items()
    }
    variables = {name: replace(each, validations=()) for name, each in module.variables.items()}
    return Module(module.folder, variables, outputs=outputs, required_providers=module.required_providers)


def _evaluated(body: Body, variables: RunVariables, iterators: Mapping[str, Value]) -> Body:
    """A file's provider block refers to the test's values, which the module's scope lacks, so they become literals."""

    def literal(attribute: Attribute) -> Attribute:
        expression = attribute.expression
        if not (found := references(expression)) or any(each.root == "each" for each in found):
            return attribute
        return attribute._replace(expression=Literal(variables.evaluate(expression, more=iterators), expression.span))

    blocks = []
    for block in body.blocks:
        if block.type != "dynamic":
            blocks.append(block._replace(body=_evaluated(block.body, variables, iterators)))
            continue
        dynamic = read_dynamic(block)
        items = unmark(variables.evaluate(dynamic.for_each, more=iterators))[0] or ()
        for key, value in items.items() if isinstance(items, dict) else enumerate(items):
            inner = _evaluated(
                dynamic.content.body, variables, {**iterators, dynamic.iterator: {"key": key, "value": value}}
            )
            blocks.append(block._replace(type=dynamic.type, labels=(), body=inner))
    return body._replace(
        attributes={name: literal(each) for name, each in body.attributes.items()}, blocks=tuple(blocks)
    )


class RunMocks(Mocks):
    """The file's mocks come first. Under `--sandbox`, what they leave real is rehearsed."""

    def __init__(self, configuration: Configuration, file: TestFile, run: Run, otherwise: Mocks) -> None:
        self._root, self._otherwise = configuration.root, otherwise
        self._chosen, self._overrides = chosen_providers(file, run), file.overrides | run.overrides

    def _mocked(self, address: ProviderAddress, provider_type: str) -> MockedProvider | None:
        """A configuration that the file does not name follows the default one, so no alias is real by oversight."""
        own = None if address.module else self._chosen.get(ProviderName(address.name, address.alias))
        defaults = (
            each
            for name, each in self._chosen.items()
            if not name.alias and self._root.provider_type(name.name) == provider_type
        )
        found = own or next(defaults, None)
        return found if isinstance(found, MockedProvider) else None

    def covers(self, node: ProviderNode, source: str) -> bool:
        return bool(self._mocked(node.address, node.provider_type)) or self._otherwise.covers(node, source)

    def of_block(self, block: Block, source: str) -> Mock | None:
        address, provider = block.address, self._mocked(block.node.provider, block.node.provider_type)
        override = self._overrides.override_of(address) or (provider.data.override_of(address) if provider else None)
        if provider is None and override is None:
            return self._otherwise.of_block(block, source)
        given = (
            override
            or (provider.data.defaults.get((address.mode, address.type)) if provider else None)
            or MockValues({})
        )
        during = given.during or (provider.during if provider else "")
        return Mock(blank_values(address.type), given, is_strict=True, is_known_at_plan=during != "apply")
