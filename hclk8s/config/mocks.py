"""The blocks that give a mock its values, in a test file or a `.tfmock.hcl` file."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from hclk8s.base.structs import replace
from hclk8s.config.addresses import (
    InstanceAddress,
    InstanceKey,
    Mode,
    ModulePath,
    ResourceAddress,
    Target,
    module_names,
)
from hclk8s.config.bodies import Content, content_of
from hclk8s.config.model import Configuration, ModuleCall, Resource
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import address, unquoted
from hclk8s.hcl.diagnostics import Span, error
from hclk8s.hcl.json_syntax import as_literal
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.syntax import Attribute, Block, Literal, Traversal
from hclk8s.hcl.values import Value

OVERRIDE_BLOCKS = {"override_resource": 0, "override_data": 0, "override_module": 0}
MOCK_BLOCKS = {"mock_resource": 1, "mock_data": 1, "override_resource": 0, "override_data": 0}
_STRING_OR_WILDCARD = re.compile(r'("(?:\\.|[^"\\])*")|\[\s*\*\s*\]')
_MODES: Mapping[str, Mode] = {"resource": "managed", "data": "data"}


class MockValues(NamedTuple):
    values: Mapping[str, Value]
    span: Span | None = None
    #: What `override_during` says, if it is given.
    during: str = ""
    #: The expression that gives the values, until `MockData.evaluated` has worked them out.
    written: Attribute | None = None

    def evaluated(self, evaluate: Callable[[Attribute], Value]) -> "MockValues":
        if self.written is None:
            return self
        if not isinstance(values := evaluate(self.written), dict):
            raise error(f'Invalid value for "{self.written.name}"', "It must be an object.", self.written.span)
        return self._replace(values=values, written=None)


class MockData(Struct):
    defaults: dict[tuple[Mode, str], MockValues] = field(default_factory=dict)
    overrides: dict[Target, MockValues] = field(default_factory=dict)
    #: The outputs of each module that is not run.
    modules: dict[ModulePath, MockValues] = field(default_factory=dict)

    def __or__(self, stronger: "MockData") -> "MockData":
        return MockData(
            self.defaults | stronger.defaults, self.overrides | stronger.overrides, self.modules | stronger.modules
        )

    def evaluated(self, evaluate: Callable[[Attribute], Value]) -> "MockData":
        return MockData(
            {key: each.evaluated(evaluate) for key, each in self.defaults.items()},
            {key: each.evaluated(evaluate) for key, each in self.overrides.items()},
            {key: each.evaluated(evaluate) for key, each in self.modules.items()},
        )

    def override_of(self, instance: InstanceAddress) -> MockValues | None:
        """As in OpenTofu, a step without a key stands for every instance, and the target with the earliest key wins."""
        found = [
            target
            for target in self.overrides
            if target[1:4] == instance[1:4]
            and target.key in (None, instance.key)
            and covers(target.module, instance.module)
        ]
        return self.overrides[max(found, key=_keyed_steps)] if found else None


def covers(pattern: ModulePath, instance: ModulePath) -> bool:
    return len(pattern) == len(instance) and all(
        step.name == actual.name and step.key in (None, actual.key)
        for step, actual in zip(pattern, instance, strict=True)
    )


def _keyed_steps(target: Target) -> list[bool]:
    return [*(step.key is not None for step in target.module), target.key is not None]


def read_mock_data(blocks: Iterable[Block], problems: Problems) -> MockData:
    """Blocks of other types are passed over."""
    data = MockData()
    for block in blocks:
        if block.type in MOCK_BLOCKS | OVERRIDE_BLOCKS:
            with problems:
                _add(data, block, problems)
    return data


def _add(data: MockData, block: Block, problems: Problems) -> None:
    verb, _, noun = block.type.partition("_")
    name = "defaults" if verb == "mock" else "outputs" if noun == "module" else "values"
    targeting = ["target"] if verb == "override" else []
    content = content_of(block, (name, "override_during", *targeting), {}, problems)
    during = keyword(content, "override_during", ("plan", "apply"))
    given = MockValues({}, block.span, during, content.attributes.get(name))
    if verb == "mock":
        data.defaults[_MODES[noun], block.labels[0]] = given
        return
    target = _target(content.required("target"))
    if target.mode != _MODES.get(noun):
        raise error(
            "Invalid override target",
            f"The target of {block.type} is a {noun} block.",
            content.attributes["target"].span,
        )
    if target in data.overrides or (noun == "module" and target.module in data.modules):
        raise error(f"Duplicate {block.type} block", f"There is one already for {target}.", block.span)
    if noun == "module":
        data.modules[target.module] = given
    else:
        data.overrides[target] = given


def _target(attribute: Attribute) -> Target:
    """`[*]` says what a step without a key does."""
    expression = as_literal(attribute.expression)
    text = str(expression.value) if isinstance(expression, Literal) else expression.span.text
    plain = _STRING_OR_WILDCARD.sub(r"\1", text)
    return address(attribute if plain == text else replace(attribute, expression=Literal(plain, expression.span)))


def keyword(content: Content, name: str, choices: tuple[str, ...]) -> str:
    """The word that an argument gives, or nothing if it is not set."""
    if (expression := content.expression(name)) is None:
        return ""
    word = unquoted(expression)
    if not isinstance(word, Traversal) or word.steps or word.root not in choices:
        raise error(f'Invalid "{name}" keyword', f"It must be {' or '.join(choices)}.", expression.span)
    return word.root


def read_mock_file(path: Path, name: str, problems: Problems) -> MockData:
    body = parse_file(read_source(path, name))
    return read_mock_data(content_of(Block("file", (), body, body.span), (), MOCK_BLOCKS, problems).blocks, problems)


def refuse_missing_targets(data: MockData, configuration: Configuration) -> None:
    """A misspelt target would leave the block real, or its values made up."""
    problems = Problems()
    for target, given in (*data.overrides.items(), *((Target(path), each) for path, each in data.modules.items())):
        if not _may_exist(target, configuration):
            problems.add("Invalid override target", f"The configuration has no {target}.", given.span)
    problems.raise_errors()


def _may_exist(target: Target, configuration: Configuration) -> bool:
    names = module_names(target.module)
    if names not in configuration.modules:
        return False
    for depth, step in enumerate(target.module):
        if not _may_have(configuration.modules[names[:depth]].calls[step.name], step.key):
            return False
    if target.mode is None:
        return True
    block = configuration.block(ResourceAddress(names, target.mode, target.type, target.name))
    return block is not None and _may_have(block, target.key)


def _may_have(block: Resource | ModuleCall, key: InstanceKey) -> bool:
    return key is None or (block.count if isinstance(key, int) else block.for_each) is not None
