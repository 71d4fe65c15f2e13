"""What a rehearsal's review says of blocks and releases alike."""

import re
from collections.abc import Awaitable, Iterable, Iterator, Sequence

from hclk8s.base.structs import replace
from hclk8s.engine.graph.graph import Graph
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError

_KEY = re.compile(r'\[(\d+|"(\\.|[^"\\])*")\]')
_ONE_SANDBOX = (
    "If their providers lead to two clusters, nothing is wrong with the folder: a rehearsal puts every cluster in the "
    "one sandbox. Rehearse each with -exclude for the other's blocks, and with an HCLK8S_SANDBOX of its own."
)


async def problems_of(work: Awaitable[object]) -> Sequence[Diagnostic]:
    try:
        await work
    except DiagnosticError as failure:
        return failure.diagnostics
    return ()


def with_clusters_explained(errors: Iterable[Diagnostic], graph: Graph) -> Iterator[Diagnostic]:
    """Two blocks may clash only because the sandbox stands in for both of their clusters."""
    for each in errors:
        is_clash = each.summary.startswith("Two blocks describe")
        if is_clash and len(_connections(graph, each.address, each.detail)) > 1:
            yield replace(each, detail=f"{each.detail}\n{_ONE_SANDBOX}")
        else:
            yield each


def _connections(graph: Graph, *texts: str) -> set[object]:
    """The module and alias of the provider configuration of each block whose address begins one of the texts."""
    named = {_KEY.sub("", each).partition(" ")[0] for each in texts}
    nodes = (node for address, node in graph.resources.items() if str(address) in named)
    return {(each.provider.module, each.provider.alias) for each in nodes}
