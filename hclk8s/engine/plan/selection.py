"""The addresses in `-target`, `-exclude` and `-replace` that match nothing, which are likely to be typing mistakes."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from hclk8s.config.addresses import InstanceAddress, Target, module_names, parse_target
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.provider import Survey
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, did_you_mean


async def unmatched_addresses(
    options: PlanOptions,
    graph: Graph,
    seen: Collection[InstanceAddress],
    survey: Callable[[], Awaitable[Survey]],
    *,
    destroys: bool,
) -> list[Diagnostic]:
    """`seen` are the instances in state or in the plan. A misspelt `-exclude` widens what is destroyed."""
    flag, texts = ("-target", options.targets) if options.targets else ("-exclude", options.excludes)
    severity = Severity.ERROR if destroys and options.excludes else Severity.WARNING
    found = []
    for target in map(parse_target, texts):
        if not any(map(target.contains, seen)) and not _is_declared(target, graph, await survey(), options.mode):
            advice = did_you_mean(str(target), _choices(graph, seen))
            risk = " This plan destroys objects, so it stops here." if severity is Severity.ERROR else ""
            detail = f"Neither the configuration nor the state has it.{advice}{risk}"
            found.append(Diagnostic(f"{flag}={target} matches nothing", detail, severity=severity))
    return found


def _is_declared(target: Target, graph: Graph, survey: Survey, mode: Mode) -> bool:
    has_keys = target.key is not None or any(step.key is not None for step in target.module)
    for node in (node for node in graph.resources.values() if target.touches(node.address)):
        instances = []
        with suppress(DiagnosticError):
            instances = [each.address for each in survey.providers.run.evaluation.expand(node)]
        # A plan leaves out a whole block that is named with no keys. A destroy goes by the instances' addresses.
        covers_block = not has_keys and (mode is not Mode.DESTROY or not instances)
        if covers_block or any(map(target.contains, instances)):
            return True
    names = module_names(target.module)
    return target.mode is None and not has_keys and any(node.module[: len(names)] == names for node in graph.nodes)


def _choices(graph: Graph, seen: Collection[InstanceAddress]) -> set[str]:
    modules = {str(Target(each.module[:end])) for each in seen for end in range(1, len(each.module) + 1)}
    calls = {"module." + ".module.".join(node.module) for node in graph.nodes if node.module}
    return {*map(str, seen), *map(str, graph.resources), *modules, *calls}
