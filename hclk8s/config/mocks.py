"""The blocks that give a mock its values, in a test file or a `.tfmock.hcl` file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress, Mode, ResourceAddress, Target, module_names, module_prefix
from hclk8s.config.bodies import Content, content_of
from hclk8s.config.model import Configuration
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import address, constant, unquoted
from hclk8s.hcl.diagnostics import Span, error
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.syntax import Block, Traversal
from hclk8s.hcl.types import ANY
from hclk8s.hcl.values import Value

OVERRIDE_BLOCKS = {"override_resource": 0, "override_data": 0, "override_module": 0}
MOCK_BLOCKS = {"mock_resource": 1, "mock_data": 1, "override_resource": 0, "override_data": 0}
_MODES: Mapping[str, Mode] = {"resource": "managed", "data": "data"}


class MockValues(NamedTuple):
    values: Mapping[str, Value]
    span: Span | None = None
    #: What `override_during` says, if it is given.
    during: str = ""


@dataclass
class MockData:
    defaults: dict[tuple[Mode, str], MockValues] = field(default_factory=dict)
    overrides: dict[Target, MockValues] = field(default_factory=dict)
    #: By the names of the calls that lead to it, the outputs of each module that is not run.
    modules: dict[tuple[str, ...], MockValues] = field(default_factory=dict)

    def __or__(self, stronger: "MockData") -> "MockData":
        return MockData(
            self.defaults | stronger.defaults, self.overrides | stronger.overrides, self.modules | stronger.modules
        )

    def override_of(self, instance: InstanceAddress) -> MockValues | None:
        """One that names the instance wins over one that names its resource."""
        found = [target for target in self.overrides if target.contains(instance)]
        return self.overrides[max(found, key=lambda target: target.key is not None)] if found else None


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
    values = constant(content.attributes[name], ANY) if name in content.attributes else {}
    if not isinstance(values, dict):
        raise error(f'Invalid value for "{name}"', "It must be an object.", content.attributes[name].span)
    given = MockValues(values, block.span, keyword(content, "override_during", ("plan", "apply")))
    if verb == "mock":
        data.defaults[_MODES[noun], block.labels[0]] = given
        return
    target = address(content.required("target"))
    if target.mode != _MODES.get(noun):
        raise error(
            "Invalid override target",
            f"The target of {block.type} is a {noun} block.",
            content.attributes["target"].span,
        )
    if target in data.overrides or (noun == "module" and module_names(target.module) in data.modules):
        raise error(f"Duplicate {block.type} block", f"There is one already for {target}.", block.span)
    if noun == "module":
        data.modules[module_names(target.module)] = given
    else:
        data.overrides[target] = given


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
    for target, given in data.overrides.items():
        assert target.mode
        if not configuration.block(ResourceAddress(module_names(target.module), target.mode, target.type, target.name)):
            problems.add("Invalid override target", f"The configuration has no {target}.", given.span)
    for path, given in data.modules.items():
        if path not in configuration.modules:
            problems.add("Invalid override target", f"The configuration has no {module_prefix(path)[:-1]}.", given.span)
    problems.raise_errors()
