"""The one error that names every plugin which a run may need and lacks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from hclk8s.config.addresses import ResourceAddress
from hclk8s.engine.graph.nodes import Support
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.operations.runs.native import native_provider

if TYPE_CHECKING:
    from hclk8s.plugins.installed import InstalledPlugins


def explain_missing_plugins(run: RunContext, plugins: InstalledPlugins) -> Diagnostic:
    missing: dict[str, ResourceAddress | None] = {}
    for source, block in _uses(run):
        with suppress(DiagnosticError):  # One that does not match the lock file has an error of its own.
            if plugins.find(source) is None:
                missing.setdefault(str(plugins.resolved(source)), block)
    lines = "".join(f"\n  {source}{f', for {block}' if block else ''}" for source, block in sorted(missing.items()))
    advice = 'Run "hclk8s init" to install them.'
    return Diagnostic("Plugins are not installed", f"This run needs these providers' plugins:{lines}\n{advice}")


def _uses(run: RunContext) -> Iterator[tuple[str, ResourceAddress | None]]:
    """The source of each plugin that a block, an import or a record needs, with the block if there is one."""
    source_of = run.configuration.provider_source
    for address, node in run.graph.resources.items():
        if node.support is Support.HOSTED:
            yield source_of(address), address
    for address in run.graph.actions:
        yield source_of(address), address
    for block in run.configuration.root.imports:
        address = ResourceAddress((), "managed", *block.resource[2:4])
        if not native_provider(source_of(address).rpartition("/")[2], address):
            yield source_of(address), None
    for record in run.state.records.values():
        if record.provider_source:
            yield record.provider_source, None
