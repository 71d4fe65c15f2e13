"""What a rehearsal's review says of blocks and releases alike."""

from collections.abc import Awaitable, Iterable, Iterator, Sequence
from dataclasses import replace

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.providers.kubernetes.access.clusters import Clusters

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


def with_clusters_explained(errors: Iterable[Diagnostic], clusters: Clusters) -> Iterator[Diagnostic]:
    """Two blocks may clash only because the sandbox stands in for both of their clusters."""
    reached = [each for each in clusters.by_provider.values() if each.connected]
    for each in errors:
        may_be_apart = len(reached) > 1 and each.summary.startswith("Two blocks describe")
        yield replace(each, detail=f"{each.detail}\n{_ONE_SANDBOX}") if may_be_apart else each
