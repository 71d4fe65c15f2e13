"""Which provisioners a change runs."""

from collections.abc import Iterable, Iterator, Sequence

from hclk8s.config.addresses import ResourceAddress
from hclk8s.config.model import Configuration, Provisioner
from hclk8s.config.moves import removal_of
from hclk8s.config.provisioners import LOCAL_EXEC, check_provisioners
from hclk8s.engine.model.changes import CREATING, DELETING, Action, Change
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity
from hclk8s.state.records import Status


def provisioners_on_creating(configuration: Configuration, change: Change) -> Sequence[Provisioner]:
    block = configuration.block(change.address.resource) if change.action in CREATING else None
    return [each for each in block.provisioners if not each.on_destroy] if block else ()


def provisioners_on_deleting(configuration: Configuration, change: Change) -> Sequence[Provisioner]:
    """As in Terraform, none runs for an object that is tainted, or deposed by a replacement that was created first."""
    record, address = change.record, change.address
    if change.action not in DELETING or not record or record.deposed or record.status is Status.TAINTED:
        return ()
    if change.action is Action.REPLACE and change.schedule.create_before_destroy:
        return ()
    holder = configuration.block(address.resource) or removal_of(configuration, address)
    return [each for each in holder.provisioners if each.on_destroy] if holder else ()


def refused_provisioners(run: RunContext, changes: Iterable[Change]) -> Iterator[Diagnostic]:
    """The errors in the provisioners that would be due, which include being one that hclk8s cannot run."""
    if run.settings.rehearsal_folder:
        return
    for change in changes:
        creating, deleting = (
            due(run.configuration, change) for due in (provisioners_on_creating, provisioners_on_deleting)
        )
        if others := [each for each in (*creating, *deleting) if each.type != LOCAL_EXEC]:
            yield from (unsupported_provisioner(each, change.address.resource, Severity.ERROR) for each in others)
            continue
        try:
            if deleting:
                check_provisioners(deleting, run.evaluation.scope_on_deleting(change.address))
            if creating:
                instances = run.evaluation.expand(run.graph.resources[change.address.resource])
                check_provisioners(creating, next(each.scope for each in instances if each.address == change.address))
        except DiagnosticError as failure:
            yield from failure.at(None, str(change.address)).diagnostics


def unsupported_provisioner(provisioner: Provisioner, resource: ResourceAddress, severity: Severity) -> Diagnostic:
    detail = (
        f"hclk8s runs only local-exec. Run ssh or scp from one of those, or leave this out with -exclude={resource}."
    )
    return Diagnostic(
        f'The "{provisioner.type}" provisioner is not supported', detail, provisioner.span, str(resource), severity
    )
