"""What `--sandbox` mocks, where the values come from, and what to say when a made-up one causes an error."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from hclk8s.cluster.arguments import without_cluster_variables
from hclk8s.config.addresses import ResourceAddress
from hclk8s.config.mocks import MockData, MockValues, read_mock_file, refuse_missing_targets
from hclk8s.config.model import Configuration
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import constant
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import Node, ProviderNode, ResourceNode, reachable
from hclk8s.engine.model.options import Settings
from hclk8s.engine.model.pretences import Pretence
from hclk8s.engine.provider import Block
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.evaluator import evaluate
from hclk8s.hcl.types import ANY
from hclk8s.hcl.values import Value, ValuePath, unmark_deep
from hclk8s.mapping.objects import dig
from hclk8s.operations.runs.mocking import Mocks
from hclk8s.operations.runs.native import native_provider
from hclk8s.plugins.schema import Member
from hclk8s.plugins.sources import ProviderSource
from hclk8s.providers.builtin.remote_state import REMOTE_STATE
from hclk8s.providers.mock.filling import Mock
from hclk8s.providers.mock.plausible import MOCK_DOMAIN, plausible_values

MOCK_FILE = "sandbox.tfmock.hcl"
#: Helm is pointed at the sandbox, and the others only compute.
_REAL = ("helm", "random", "tls", "time", "cloudinit")
#: These have some data sources that only read, which are real.
_READING = ("local", "http")
_FILE_READS = ("local_file", "local_sensitive_file")
_OFFICIAL = ("hashicorp", "opentofu")


def confined(settings: Settings, folder: Path) -> Settings:
    """The settings with an environment in which the sandbox is the only cluster.

    Plugins get it, and pass it on to what they start, such as a post-renderer that calls kubectl or helm.
    """
    environ = without_cluster_variables(settings.environ)
    environ = {name: value for name, value in environ.items() if not name.startswith("HELM_DRIVER")}
    sandbox = str((folder / settings.kubeconfig).absolute()) if settings.kubeconfig else os.devnull
    return replace(settings, environ=environ | dict.fromkeys(("KUBECONFIG", "KUBE_CONFIG_PATH"), sandbox))


class Rehearsal(Mocks):
    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self.pretences: set[Pretence] = set()
        #: By mocked block, the attributes whose values were made up.
        self.made_up: dict[ResourceAddress, set[str]] = {}

    def covers(self, node: ProviderNode, source: str) -> bool:
        return not native_provider(node.provider_type) and _official_type(source) not in (*_REAL, *_READING)

    def of_block(self, block: Block, source: str) -> Mock | None:
        if self._is_real(block, source):
            return None
        address, made_up = block.address, self.made_up.setdefault(block.node.address, set())
        plausible = plausible_values(address, partial(self._keys_taken_from, block.node))

        def invent(path: ValuePath, member: Member) -> Value:
            made_up.add(str(path[0]))
            return plausible(path, member)

        override = self._given.override_of(address)
        given = override or self._given.defaults.get((address.mode, address.type))
        return Mock(invent, given or MockValues({}), is_strict=override is not None)

    def _is_real(self, block: Block, source: str) -> bool:
        mode, type_name = block.address.mode, block.address.type
        if self._given.override_of(block.address):
            return False
        if type_name == REMOTE_STATE:
            path = dig(_argument(block, "config"), "path")
            folder = (self._configuration.folder / path).parent if isinstance(path, str) else None
            return _argument(block, "backend") == "local" and bool(folder and any(folder.glob("*state*")))
        if mode == "data" and (provider := _official_type(source)) in (*_READING, "tls"):
            url, name = _argument(block, "url"), _argument(block, "filename")
            if isinstance(url, str) and MOCK_DOMAIN in url:
                return False
            if provider == "local":  # A mocked resource may be meant to write the file.
                is_missing = isinstance(name, str) and not (self._configuration.folder / name).exists()
                return type_name in _FILE_READS and not (
                    is_missing and any(self._mocked_before(block.node.dependencies))
                )
            return _argument(block, "method") in (None, "GET", "HEAD")
        return bool(native_provider(block.node.provider_type, block.node.address)) or _official_type(source) in _REAL

    @cached_property
    def _given(self) -> MockData:
        if not (path := self._configuration.folder / MOCK_FILE).exists():
            return MockData()
        problems = Problems()
        data = read_mock_file(path, MOCK_FILE, problems)
        problems.raise_errors()
        return data.evaluated(lambda attribute: constant(attribute, ANY))

    def check(self) -> None:
        refuse_missing_targets(self._given, self._configuration)

    def _keys_taken_from(self, node: ResourceNode, attribute: str) -> list[str]:
        configuration = self._configuration
        text = "\n".join(configuration.files[configuration.modules[node.module].folder].values())
        whole = rf"\b{re.escape(node.name)}(?:\[[^\]]*\])?\.{re.escape(attribute)}"
        return [dot or index for dot, index in re.findall(whole + r"""(?:\.([\w-]+)|\["([^"]+)"\])""", text)]

    def explained(self, problems: Iterable[Diagnostic], graph: Graph) -> list[Diagnostic]:
        """Add to each error whose expression uses a made-up value the block that would give a real one."""
        return [self._explained(each, graph) for each in problems]

    def _explained(self, problem: Diagnostic, graph: Graph) -> Diagnostic:
        block = re.sub(r"""\[(\d+|"(\\.|[^"\\])*")\]""", "", problem.address)
        node = next((each for each in graph.nodes if str(each) == block), None)
        if node is None or (span := problem.span) is None:
            return problem
        text = span.source.text
        lines = text[text.rfind("\n", 0, span.start) + 1 : span.end] + text[span.end :].partition("\n")[0]
        is_about_whole = span == node.span or not isinstance(node, ResourceNode)
        used = [
            each for each in node.dependencies if each.module != node.module or is_about_whole or each.name in lines
        ]
        blocks = [block for each in self._mocked_before(used) if (block := self._override_for(each, lines))]
        if not blocks:
            return problem
        advice = f"This uses a value that the rehearsal made up. If that is the cause, give a real one in {MOCK_FILE}:"
        return replace(problem, detail="\n".join(filter(None, [problem.detail, advice, *dict.fromkeys(blocks)])))

    def _mocked_before(self, nodes: Iterable[Node]) -> Iterator[ResourceNode]:
        """The mocked blocks whose values reach these nodes through variables, locals and outputs."""
        reached = reachable(
            nodes, lambda node: () if isinstance(node, ResourceNode | ProviderNode) else node.dependencies
        )
        yield from sorted(
            (each for each in reached if isinstance(each, ResourceNode) and each.address in self.made_up), key=str
        )

    def _override_for(self, node: ResourceNode, lines: str) -> str:
        made_up = self.made_up[node.address]
        used = made_up if node.used_attributes is None else made_up & node.used_attributes
        if not (names := sorted({name for name in used if f".{name}" in lines} or used)):
            return ""
        values = ", ".join(f'{name} = "..."' for name in names[:8])
        block_type = "override_data" if node.address.mode == "data" else "override_resource"
        return f"  {block_type} {{\n    target = {node}\n    values = {{ {values} }}\n  }}"


def _official_type(source: str) -> str:
    """Anyone may publish a provider named "random", so another's is not known to be harmless."""
    parts = ProviderSource.split(source)
    return parts.type if parts.namespace in _OFFICIAL else ""


def _argument(block: Block, name: str) -> Value:
    attribute = block.node.resource.body.attributes.get(name)
    return unmark_deep(evaluate(attribute.expression, block.scope))[0] if attribute else None
