"""Reading a data source, at plan or at apply."""

from hclk8s.base.structs import replace
from hclk8s.config.addresses import module_prefix
from hclk8s.engine.provider import Block, Provider, Reading
from hclk8s.hcl.diagnostics import DiagnosticError, Severity
from hclk8s.hcl.values import UNKNOWN


async def read_or_warn(provider: Provider, block: Block, *, after_change: bool = False) -> Reading:
    """A check block's own data source may fail with only a warning."""
    try:
        return await provider.read(block, after_change=after_change)
    except DiagnosticError as failure:
        if not block.node.resource.check:
            raise
        provider.run.warnings += [replace(each, severity=Severity.WARNING) for each in failure.diagnostics]
        check = f"{module_prefix(block.address.module)}check.{block.node.resource.check}"
        provider.run.evaluation.note_undecided(check, f"{block.address} could not be read.", block.node.resource.span)
        return Reading(UNKNOWN)
