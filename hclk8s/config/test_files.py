"""Finding and reading `.tftest.hcl` files, in the dialects of both OpenTofu and Terraform."""

import os
import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.config.blocks import read_conditions, read_provider, read_variable
from hclk8s.config.bodies import Content, content_of
from hclk8s.config.mocks import MOCK_BLOCKS, OVERRIDE_BLOCKS, MockData, keyword, read_mock_data, read_mock_file
from hclk8s.config.model import Condition, ModuleCall, Provider, ProviderName, Variable
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import address, constant, list_items, map_items, provider_name, traversals
from hclk8s.hcl.diagnostics import Diagnostic, Span, error
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Attribute, Block, Traversal
from hclk8s.hcl.types import BOOL, STRING

_SUFFIXES = (".tftest.hcl", ".tftest.json", ".tofutest.hcl", ".tofutest.json")
_FILE_BLOCKS = {
    "run": 1,
    "variables": 0,
    "variable": 1,
    "provider": 1,
    "mock_provider": 1,
    "test": 0,
    **OVERRIDE_BLOCKS,
}
_RUN_ARGUMENTS = ("command", "providers", "expect_failures", "parallel", "state_key")
_RUN_BLOCKS = {"variables": 0, "module": 0, "plan_options": 0, "assert": 0, **OVERRIDE_BLOCKS}


class MockedProvider(Struct, frozen=True):
    data: MockData
    during: str


class Run(Struct, frozen=True):
    name: str
    span: Span
    applies: bool
    variables: Mapping[str, Attribute]
    #: The module to run in place of the root.
    module: ModuleCall | None
    #: Runs that have the same key share a state. The root module's is empty.
    state_key: str
    #: By the module's name for a provider, the file's. None stands for each under its own name.
    providers: Mapping[ProviderName, ProviderName] | None
    is_refresh_only: bool
    refreshes: bool
    replace: tuple[str, ...]
    targets: tuple[str, ...]
    assertions: tuple[Condition, ...]
    expected_failures: tuple[Traversal, ...]
    overrides: MockData


class TestFile(Struct, frozen=True):
    #: Relative to the root module.
    path: str
    runs: tuple[Run, ...]
    variables: Mapping[str, Attribute]
    declared: Mapping[str, Variable]
    providers: Mapping[ProviderName, Provider | MockedProvider]
    overrides: MockData


def find_test_files(folder: Path, directory: str) -> list[str]:
    """Those in the folder and in its test directory, in order."""
    places = {".", posixpath.normpath(directory)}
    names = {
        posixpath.normpath(posixpath.join(place, name))
        for place in places
        for name in (os.listdir(folder / place) if (folder / place).is_dir() else ())
        if name.endswith(_SUFFIXES) and not name.startswith(".")
    }
    return sorted(
        name for name in names if ".tftest." not in name or name.replace(".tftest.", ".tofutest.") not in names
    )


def mistakes_in_test_files(folder: Path, directory: str) -> list[Diagnostic]:
    problems = Problems()
    for path in find_test_files(folder, directory):
        with problems:
            read_test_file(folder, path)
    return problems.errors


def read_test_file(folder: Path, path: str) -> TestFile:
    """Raises with every mistake in it."""
    problems, body = Problems(), parse_file(read_source(folder / path, path))
    content = content_of(Block("file", (), body, body.span), (), _FILE_BLOCKS, problems)
    providers: dict[ProviderName, Provider | MockedProvider] = {}
    runs, declared = [], {}
    for block in content.blocks:
        with problems:
            if block.type == "variable":
                declared[block.labels[0]] = read_variable(block, problems)
            elif block.type == "test":
                content_of(block, ("parallel",), {}, problems)
            elif block.type.endswith("provider"):
                name, provider = _provider(folder, block, problems)
                if providers.setdefault(name, provider) is not provider:
                    raise error("Duplicate provider block", f"The file has {name} already.", block.span)
    for block in content.all("run"):
        with problems:
            runs.append(_run(path, block, providers, problems))
    file = TestFile(
        path, tuple(runs), _variables(content, problems), declared, providers, read_mock_data(content.blocks, problems)
    )
    problems.raise_errors()
    return file


def _variables(content: Content, problems: Problems) -> Mapping[str, Attribute]:
    block = content.at_most_one("variables")
    return content_of(block, block.body.attributes, {}, problems).attributes if block else {}


def _provider(folder: Path, block: Block, problems: Problems) -> tuple[ProviderName, Provider | MockedProvider]:
    if block.type == "provider":
        provider = read_provider(block, problems)
        return provider.name, provider
    content, data = (
        content_of(block, ("alias", "source", "override_during", "for_each"), MOCK_BLOCKS, problems),
        MockData(),
    )
    if source := _text(content, "source"):
        if not (folder / source).exists():
            raise error("The mock's source does not exist", f"There is no {source}.", content.attributes["source"].span)
        for path in sorted((folder / source).glob("*.tfmock.hcl")) or [folder / source]:
            data |= read_mock_file(path, os.path.relpath(path, folder), problems)
    during = keyword(content, "override_during", ("plan", "apply"))
    return ProviderName(block.labels[0], _text(content, "alias")), MockedProvider(
        data | read_mock_data(content.blocks, problems), during
    )


def _text(content: Content, name: str) -> str:
    return (constant(content.attributes[name], STRING) or "") if name in content.attributes else ""


def _run(path: str, block: Block, in_file: Collection[ProviderName], problems: Problems) -> Run:
    name, content = block.labels[0], content_of(block, _RUN_ARGUMENTS, _RUN_BLOCKS, problems)
    module, source = None, ""
    if called := content.at_most_one("module"):
        parts = content_of(called, ("source", "version"), {}, problems)
        key = ".".join(["test", *path.rsplit(".", 2)[0].split("/"), name])  # as `tofu init` names its download
        module = ModuleCall(
            key,
            called.span,
            parts.required("source").expression,
            parts.expression("version"),
            {},
            None,
            None,
            None,
            (),
            {},
            {},
        )
        source = _text(parts, "source")
    options = content_of(
        content.at_most_one("plan_options") or replace(block, body=replace(block.body, attributes={}, blocks=())),
        ("mode", "refresh", "replace", "target"),
        {},
        problems,
    )
    providers = None
    if mapping := content.attributes.get("providers"):
        providers = {provider_name(theirs): provider_name(ours) for theirs, ours in map_items(mapping)}
        for missing in set(providers.values()) - set(in_file):
            problems.add("Missing provider definition for test", f"The file has no provider {missing}.", mapping.span)
    assertions = read_conditions(content, "assert", problems)
    for each in assertions:
        if not references(each.condition):
            problems.add(
                "Invalid assert expression",
                "The condition refers to nothing, so it tests nothing.",
                each.condition.span,
            )
    expected = content.attributes.get("expect_failures")
    return Run(
        name,
        block.span,
        keyword(content, "command", ("plan", "apply")) != "plan",
        _variables(content, problems),
        module,
        _text(content, "state_key") or source,
        providers,
        keyword(options, "mode", ("normal", "refresh-only")) == "refresh-only",
        "refresh" not in options.attributes or bool(constant(options.attributes["refresh"], BOOL)),
        _addresses(options, "replace"),
        _addresses(options, "target"),
        assertions,
        traversals(expected) if expected else (),
        read_mock_data(content.blocks, problems),
    )


def _addresses(content: Content, name: str) -> tuple[str, ...]:
    attribute = content.attributes.get(name)
    return (
        tuple(str(address(replace(attribute, expression=each))) for each in list_items(attribute)) if attribute else ()
    )
