"""`explain`: a type's arguments, from the bundle, the configuration's definitions, and the cluster if there is one."""

import asyncio
from contextlib import suppress

from hclk8s.config.addresses import ProviderAddress
from hclk8s.engine.graph.nodes import ProviderNode, ResourceNode, VariableNode
from hclk8s.engine.model.events import Notice
from hclk8s.engine.provider import Providers
from hclk8s.engine.run.context import Phase
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import is_known
from hclk8s.mapping import explain
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import ApiObject
from hclk8s.operations.inspection.render import surveyed_objects
from hclk8s.operations.project import Project
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, kind_of
from hclk8s.providers.kubernetes.provider import KubernetesProvider

_DEFAULT_PROVIDER = ProviderAddress((), "kubernetes")


def explain_path(project: Project, text: str, *, offline: bool = False) -> explain.Explanation:
    catalog, document = Catalog(), None
    if explain.kind_of(catalog, text) is None:
        for definition in _definitions(project):
            catalog.add_definition(definition)
    if not offline:
        try:
            text, document = asyncio.run(_ask_cluster(project, catalog, text))
        except DiagnosticError as failure:
            project.listener(Notice(f"No descriptions, as no cluster was reached: {failure.diagnostics[0].summary}."))
    return explain.explain(catalog, text, document)


def _definitions(project: Project) -> list[ApiObject]:
    """A configuration that does not load yet is no obstacle: its author may be here to mend it."""
    with suppress(DiagnosticError):
        found = asyncio.run(surveyed_objects(project.providers(project.graph(), Phase.VALIDATE, inputs={})))[1]
        definitions = (each.desired.object for each in found if each.identity and kind_of(each.identity) == DEFINITION)
        return [each for each in definitions if "spec" in each and is_known(each["spec"])]
    return []


async def _ask_cluster(project: Project, catalog: Catalog, text: str) -> tuple[str, ApiObject | None]:
    """Teach the catalog the kind in question. Gives the path with no short name, and the kind's descriptions."""
    graph = project.graph()
    needed = graph.only([graph.providers[_DEFAULT_PROVIDER]] if _DEFAULT_PROVIDER in graph.providers else [])
    has_variables = any(isinstance(node, VariableNode) for node in needed.nodes)
    async with project.providers(needed, Phase.PLAN, inputs=None if has_variables else {}) as providers:
        reader = await _default_reader(providers)
        discovery = await reader.discovery()
        if explain.kind_of(catalog, text) is None:
            served = await reader.served()
            catalog.add_openapi([each.kind for each in served], None)
            name, dot, rest = text.partition(".")
            text = next((each.kind.plural for each in served if name in each.short_names), name) + dot + rest
        kind = explain.kind_of(catalog, text)
        if kind is None:
            return text, None
        document = discovery.openapi(kind.api_version)
        catalog.add_openapi([kind], document)
        return text, document


async def _default_reader(providers: Providers) -> ClusterReader:
    """The cluster that a plan would use, if it can be known without reading any resource."""
    for node in providers.run.graph.nodes:
        if isinstance(node, ProviderNode):
            await providers.configure(node)
        elif not isinstance(node, ResourceNode):
            providers.run.evaluation.visit(node)
    clusters = providers.get(KubernetesProvider).clusters
    return clusters.by_provider.get(str(_DEFAULT_PROVIDER)) or clusters.configure(_DEFAULT_PROVIDER, "kubernetes", {})
