"""`explain`: a type's arguments, from the bundle, the configuration's definitions, and the cluster if there is one."""

import asyncio
from contextlib import suppress

from hclk8s.config.addresses import ProviderAddress
from hclk8s.engine.events import Notice
from hclk8s.engine.kinds import DEFINITION, kind_of
from hclk8s.engine.language.nodes import ProviderNode, ResourceNode, VariableNode
from hclk8s.engine.offline import survey
from hclk8s.engine.project import Project
from hclk8s.engine.run import Run
from hclk8s.engine.session import Session
from hclk8s.engine.sessions import Sessions
from hclk8s.engine.walk import hired
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import is_known
from hclk8s.mapping import explain
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import ApiObject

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
        found = asyncio.run(survey(project.subject(project.graph(), {}), validating=True)).declarations
        definitions = (each.desired.object for each in found if each.identity and kind_of(each.identity) == DEFINITION)
        return [each for each in definitions if "spec" in each and is_known(each["spec"])]
    return []


async def _ask_cluster(project: Project, catalog: Catalog, text: str) -> tuple[str, ApiObject | None]:
    """Teach the catalog the kind in question. Gives the path with no short name, and the kind's descriptions."""
    async with hired(1, project.stop) as workers:
        session = _default_session(project, Sessions(project.connections, workers, {}))
        discovery = await session.discovery()
        if explain.kind_of(catalog, text) is None:
            served = await session.served()
            catalog.add_openapi([each.kind for each in served], None)
            name, dot, rest = text.partition(".")
            text = next((each.kind.plural for each in served if name in each.short_names), name) + dot + rest
        kind = explain.kind_of(catalog, text)
        if kind is None:
            return text, None
        document = discovery.openapi(kind.api_version)
        catalog.add_openapi([kind], document)
        return text, document


def _default_session(project: Project, sessions: Sessions) -> Session:
    """The cluster that a plan would use, if it can be known without reading any resource."""
    graph = project.graph()
    if _DEFAULT_PROVIDER not in graph.providers:
        return sessions.configure(_DEFAULT_PROVIDER, "kubernetes", {})
    needed = graph.only([graph.providers[_DEFAULT_PROVIDER]])
    has_variables = any(isinstance(node, VariableNode) for node in needed.nodes)
    subject = project.subject(needed, None if has_variables else {})
    run = Run(subject, subject.evaluation(), sessions)
    for node in needed.nodes:
        if isinstance(node, ProviderNode):
            run.configure(node)
        elif not isinstance(node, ResourceNode):
            run.evaluation.visit(node)
    return sessions.by_provider[str(_DEFAULT_PROVIDER)]
