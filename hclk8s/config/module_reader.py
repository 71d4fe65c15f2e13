"""From the files of one folder to a module."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol, TypeVar

from hclk8s.config import blocks as readers
from hclk8s.config.actions import read_action
from hclk8s.config.bodies import content_of
from hclk8s.config.language_settings import check_features, check_language_block, check_required_versions
from hclk8s.config.model import Backend, Check, Module, Resource, ResourceName
from hclk8s.config.overrides import apply_overrides, is_override
from hclk8s.config.problems import Problems
from hclk8s.hcl.diagnostics import Source, Span, error
from hclk8s.hcl.parser import parse_file
from hclk8s.hcl.syntax import Attribute, Block

_TOP_LEVEL_LABELS = {
    **dict.fromkeys(("resource", "data", "ephemeral", "action"), 2),
    **dict.fromkeys(("variable", "output", "module", "provider", "check"), 1),
    **dict.fromkeys(("locals", "terraform", "language", "moved", "removed", "import"), 0),
}
# These add to a module name by name, so an override of one needs no block to match.
_SETTINGS = ("locals", "terraform")


def read_module(folder: str, sources: Mapping[str, Source], problems: Problems) -> Module:
    """The module that these files, by name, declare. Blocks with mistakes are left out."""
    ordinary: list[Block] = []
    overrides: list[Block] = []
    for name, source in sources.items():
        with problems:
            body = parse_file(source)
            content = content_of(Block("file", (), body, body.span), (), _TOP_LEVEL_LABELS, problems)
            (overrides if is_override(name) else ordinary).extend(content.blocks)
    builder = _Builder(Module(folder), problems)
    declarations = [[each for each in group if each.type not in _SETTINGS] for group in (ordinary, overrides)]
    builder.add(each for each in ordinary if each.type in _SETTINGS)
    builder.add(apply_overrides(declarations[0], declarations[1], problems))
    builder.overriding = True
    builder.add(each for each in overrides if each.type in _SETTINGS)
    constraints = builder.required_versions[True] or builder.required_versions[False]
    check_required_versions(constraints, problems, suits_opentofu=builder.suits_opentofu)
    return builder.module


class _Placed(Protocol):
    @property
    def span(self) -> Span: ...


_Key = TypeVar("_Key")
_Declared = TypeVar("_Declared", bound=_Placed)


class _Builder:
    def __init__(self, module: Module, problems: Problems) -> None:
        self.module = module
        self.problems = problems
        self.overriding = False
        #: By whether they are in override files, which take the place of all the others.
        self.required_versions: dict[bool, list[Attribute]] = {False: [], True: []}
        self.suits_opentofu = False
        self.handlers: Mapping[str, Callable[[Block], None]] = {
            **dict.fromkeys(readers.MODES, lambda block: self.resource(readers.read_resource(block, problems))),
            "variable": lambda block: self.named(module.variables, block, readers.read_variable(block, problems)),
            "output": lambda block: self.named(module.outputs, block, readers.read_output(block, problems)),
            "module": lambda block: self.named(module.calls, block, readers.read_call(block, problems)),
            "moved": lambda block: module.moved.extend(readers.read_moved(block, problems)),
            "removed": lambda block: module.removed.append(readers.read_removed(block, problems)),
            "import": lambda block: module.imports.append(readers.read_import(block, problems)),
            "action": self.action,
            "provider": self.provider,
            "check": self.check,
            "locals": self.locals,
            "terraform": self.terraform,
            "language": self.language,
        }

    def add(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            with self.problems:
                readers.check_labels(block)
                self.handlers[block.type](block)

    def declare(self, table: dict[_Key, _Declared], key: _Key, value: _Declared, kind: str, name: str) -> None:
        if key in table and not self.overriding:
            self.problems.add(f"Duplicate {kind}", f'"{name}" is already declared at {table[key].span}.', value.span)
        else:
            table[key] = value

    def named(self, table: dict[str, _Declared], block: Block, value: _Declared) -> None:
        self.declare(table, block.labels[0], value, block.type, block.labels[0])

    def resource(self, resource: Resource) -> None:
        key = ResourceName(resource.mode, resource.type, resource.name)
        kind = "data source" if resource.mode == "data" else "resource"
        self.declare(self.module.resources, key, resource, kind, f"{resource.type}.{resource.name}")

    def action(self, block: Block) -> None:
        key, name = ResourceName("action", *block.labels), ".".join(block.labels)
        self.declare(self.module.actions, key, read_action(block, self.problems), "action", name)

    def provider(self, block: Block) -> None:
        provider = readers.read_provider(block, self.problems)
        self.declare(self.module.providers, provider.name, provider, "provider configuration", str(provider.name))

    def check(self, block: Block) -> None:
        for each in readers.read_check(block, self.problems):
            if isinstance(each, Check):
                self.named(self.module.checks, block, each)
            else:
                self.resource(each)

    def locals(self, block: Block) -> None:
        for name, attribute in content_of(block, block.body.attributes, {}, self.problems).attributes.items():
            if self.overriding and name not in self.module.locals:
                detail = f'No ordinary file has a local value "{name}" for this one to replace.'
                self.problems.add("Missing local value to override", detail, attribute.span)
            self.declare(self.module.locals, name, attribute, "local value", name)

    def language(self, block: Block) -> None:
        self.suits_opentofu |= check_language_block(block, self.problems)

    def terraform(self, block: Block) -> None:
        settings = ("required_version", "experiments", "language")
        content = content_of(block, settings, readers.NESTED["terraform"], self.problems)
        with self.problems:
            check_features(content.attributes.get("language"), content.attributes.get("experiments"))
        if version := content.attributes.get("required_version"):
            self.required_versions[self.overriding].append(version)
        for required in content.all("required_providers"):
            if self.module.required_providers and not self.overriding:
                readers.warn_of_refusal("A module has one required_providers block.", required.span, self.problems)
            for name, attribute in content_of(required, required.body.attributes, {}, self.problems).attributes.items():
                provider = readers.read_required_provider(attribute)
                self.declare(self.module.required_providers, name, provider, "required provider", name)
        for each in (*content.all("backend"), *content.all("cloud")):
            earlier = self.module.backend
            if earlier and (not self.overriding or earlier.span.source is each.span.source):
                detail = f"State has one place, and that is already set at {earlier.span}."
                raise error("Duplicate backend configuration", detail, each.span)
            self.module.backend = Backend(each.labels[0] if each.labels else "cloud", each.body, each.span)
        for each in content.all("provider_meta"):
            self.named(self.module.provider_meta, each, each)
        self.module.encryption += [each.body for each in content.all("encryption")]
