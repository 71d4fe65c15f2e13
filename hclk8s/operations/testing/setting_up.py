"""Fitting a configuration to one run: the file's providers, its mocks and its overrides."""

from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, ModulePath, ProviderAddress, module_names
from hclk8s.config.bodies import read_dynamic
from hclk8s.config.mocks import MockValues, refuse_missing_targets
from hclk8s.config.model import Configuration, Module, Provider, ProviderName
from hclk8s.config.test_files import MockedProvider, Run, TestFile
from hclk8s.engine.graph.nodes import ProviderNode
from hclk8s.engine.provider import Block
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Attribute, Body, Literal, Traversal
from hclk8s.hcl.values import Value, unmark
from hclk8s.operations.runs.mocking import Mocks
from hclk8s.operations.testing.variables import RunVariables
from hclk8s.providers.mock.filling import Mock, blank_values


def chosen_providers(file: TestFile, run: Run) -> Mapping[ProviderName, Provider | MockedProvider]:
    if run.providers is None:
        return file.providers
    return {theirs: file.providers[ours] for theirs, ours in run.providers.items()}


def with_mock_values(file: TestFile, run: Run, variables: RunVariables, *, is_lenient: bool) -> tuple[TestFile, Run]:
    """The file and the run, with their mocks evaluated. With `is_lenient`, one that cannot be gives no values."""

    def evaluate(attribute: Attribute) -> Value:
        with suppress(*((DiagnosticError,) if is_lenient else ())):
            return variables.evaluate(attribute.expression)
        return {}

    providers = {
        name: replace(each, data=each.data.evaluated(evaluate)) if isinstance(each, MockedProvider) else each
        for name, each in file.providers.items()
    }
    return (
        replace(file, providers=providers, overrides=file.overrides.evaluated(evaluate)),
        replace(run, overrides=run.overrides.evaluated(evaluate)),
    )


def module_overrides(file: TestFile, run: Run) -> dict[tuple[str, ...], tuple[ModulePath, MockValues]]:
    """By the names of the calls that lead to a module, its override's target and outputs."""
    found: dict[tuple[str, ...], tuple[ModulePath, MockValues]] = {}
    for target, given in (file.overrides | run.overrides).modules.items():
        names = module_names(target)
        if names in found and (target in run.overrides.modules) == (found[names][0] in run.overrides.modules):
            raise partial_override(given)
        found[names] = target, given
    return found


def partial_override(given: MockValues) -> DiagnosticError:
    detail = "One override_module must serve all of a module's instances. Override the resources of each, instead."
    return error("Overriding some instances of a module is not supported", detail, given.span)


def fitted(configuration: Configuration, file: TestFile, run: Run, variables: RunVariables) -> Configuration:
    # A file's overrides are about the root module, which a helper module's run leaves out.
    refuse_missing_targets(run.overrides if run.module else file.overrides | run.overrides, configuration)
    modules, root = dict(configuration.modules), configuration.root
    for path, (_, outputs) in module_overrides(file, run).items():
        if path in modules:
            modules = {each: module for each, module in modules.items() if each == path or each[: len(path)] != path}
            modules[path] = _stand_in(modules[path], outputs)
    providers, used = dict(root.providers), _provider_types(configuration)
    chosen = chosen_providers(file, run)
    unnamed = used - {root.provider_type(name.name) for name in chosen}
    for name, given in chosen.items():
        if root.provider_type(name.name) not in used:
            if name.name not in root.required_providers and (near := get_close_matches(name.name, unnamed, 1, 0.8)):
                detail = f'Nothing uses the file\'s provider "{name.name}", while "{near[0]}" is left as it is.'
                raise error("Misspelt provider", detail, run.span)
            continue
        if isinstance(given, MockedProvider):
            for_each = root.providers[name].for_each if name in root.providers else None
            providers[name] = Provider(name, run.span, Body({}, (), run.span), for_each)
        else:
            for_each = given.for_each and Literal(variables.evaluate(given.for_each), given.for_each.span)
            providers[name] = replace(given, name=name, body=_evaluated(given.body, variables, {}), for_each=for_each)
    # What a test imported, its clean-up would destroy.
    modules[()] = replace(root, providers=providers, imports=[], backend=None, encryption=[])
    if run.applies:
        modules = {path: _checking_last(module) for path, module in modules.items()}
    return replace(configuration, modules=modules)


def _checking_last(module: Module) -> Module:
    """A check counts as it stands after the apply, so its data source waits for all that the module makes."""
    made = (
        *(
            Traversal(each.type, (each.name,), each.span)
            for each in module.resources.values()
            if each.mode == "managed"
        ),
        *(Traversal("module", (each.name,), each.span) for each in module.calls.values()),
    )
    resources = {
        key: replace(each, depends_on=(*each.depends_on, *made)) if each.check else each
        for key, each in module.resources.items()
    }
    return replace(module, resources=resources)


def _provider_types(configuration: Configuration) -> set[str]:
    return {
        module.provider_type(name.name)
        for module in configuration.modules.values()
        for name in (
            *(each.provider for each in (*module.resources.values(), *module.actions.values())),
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
        return replace(attribute, expression=Literal(variables.evaluate(expression, more=iterators), expression.span))

    blocks = []
    for block in body.blocks:
        if block.type != "dynamic":
            blocks.append(replace(block, body=_evaluated(block.body, variables, iterators)))
            continue
        dynamic = read_dynamic(block)
        items = unmark(variables.evaluate(dynamic.for_each, more=iterators))[0] or ()
        for key, value in items.items() if isinstance(items, dict) else enumerate(items):
            inner = _evaluated(
                dynamic.content.body, variables, {**iterators, dynamic.iterator: {"key": key, "value": value}}
            )
            blocks.append(replace(block, type=dynamic.type, labels=(), body=inner))
    return replace(
        body, attributes={name: literal(each) for name, each in body.attributes.items()}, blocks=tuple(blocks)
    )


class RunMocks(Mocks):
    """The file's mocks come first. Under `--sandbox`, what they leave real is rehearsed."""

    def __init__(self, configuration: Configuration, file: TestFile, run: Run, otherwise: Mocks) -> None:
        self._root, self._otherwise = configuration.root, otherwise
        #: The instances that have been given a mock.
        self.served: set[InstanceAddress] = set()
        self._chosen, self._overrides = chosen_providers(file, run), (run.overrides, file.overrides)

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

    def of_block(self, block: Block, source: str, run: RunContext) -> Mock | None:
        if mock := self._of_block(block, source, run):
            self.served.add(block.address)
        return mock

    def _of_block(self, block: Block, source: str, run: RunContext) -> Mock | None:
        address, provider = block.address, self._mocked(block.node.provider, block.node.provider_type)
        layers = (*self._overrides, provider.data) if provider else self._overrides
        override = next(filter(None, (each.override_of(address) for each in layers)), None)
        if provider is None and override is None:
            return self._otherwise.of_block(block, source, run)
        given = (
            override
            or (provider.data.defaults.get((address.mode, address.type)) if provider else None)
            or MockValues({})
        )
        during = given.during or (provider.during if provider else "")
        return Mock(blank_values(address.type), given, is_strict=True, is_known_at_plan=during != "apply")
