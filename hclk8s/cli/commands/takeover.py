"""The command that merges a state of an earlier release with Terraform's."""

from pathlib import Path

import click

from hclk8s.base.wording import counted
from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import input_option, lock_options, state_option, variable_options


@click.command()
@switch("-auto-approve", help="Do not ask first.")
@option("-ours", multiple=True, metavar="ADDRESS", help="Where the two disagree, keep the version of hclk8s.")
@option("-theirs", multiple=True, metavar="ADDRESS", help="Where the two disagree, keep Terraform's version.")
@option("-separate", metavar="FILE", help="Merge nothing, and write the state of hclk8s alone to a new file.")
@variable_options
@input_option
@state_option
@lock_options
@pass_invocation
def takeover(
    invocation: Invocation, auto_approve: bool, ours: tuple[str, ...], theirs: tuple[str, ...], separate: str | None
) -> int:
    """Merge the state that an earlier release of hclk8s kept into Terraform's.

    It shows what becomes of each resource, and asks. No object is changed.

    \b
    Example:
      hclk8s takeover
      hclk8s takeover -theirs=random_password.db
    """
    from hclk8s.cli.invocation.prompts import confirm
    from hclk8s.hcl.diagnostics import error

    out = invocation.terminal.out
    with invocation.project() as project:
        if separate and (merge := project.store.merge()) and merge.separate:
            _write_new(project.folder / separate, project.store.sealed(merge.separate))
            out(f"The state of hclk8s alone is in {separate}. Nothing else was changed.")
            return 0
        with project.locked("takeover"):
            if (merge := project.store.merge()) is None or not (merge.obstacle or merge.doubt):
                if merge:
                    project.store.save(merge.state)
                out(f"There is nothing to merge. The state is in {project.store.description}.")
                return 0
            out([f"This is what {project.store.description} will hold:", *(f"  {a}: {b}" for a, b in merge.rows)])
            state = merge.settled(ours, theirs)
            if not (auto_approve or invocation.input):
                raise error("There is nobody to approve this", "With -input=false, give -auto-approve.")
            explanation = "Any tool that uses this state then manages all of it, and destroys what it has no block for."
            if not (auto_approve or confirm("Do you want to make this merge?", explanation, "-auto-approve")):
                out("Takeover cancelled.")
                return 1
            project.store.save(state)
    out(f'Merged. The state has {counted(len(state.records), "instance")}. Run "hclk8s apply" next.')
    return 0


def _write_new(path: Path, content: bytes) -> None:
    from hclk8s.hcl.diagnostics import error

    try:
        path.touch(0o600, exist_ok=False)
        path.write_bytes(content)
    except OSError as failure:
        raise error("Cannot write the state", f"{path}: {failure.strerror}.") from None
