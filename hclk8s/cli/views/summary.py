"""The last lines of an apply."""

from hclk8s.cli.views.styles import BOLD, GREEN, RED, YELLOW, styled
from hclk8s.cli.views.terminal import Terminal
from hclk8s.cli.views.values import show_outputs
from hclk8s.engine.model.changes import Applied


def show_applied(terminal: Terminal, applied: Applied, destroying: bool) -> None:
    """Its warnings and errors are the caller's to show."""
    terminal.out(["", styled(BOLD + (RED if applied.errors else GREEN), outcome(applied, destroying))])
    for is_undone, title in ((True, "Rolled back:"), (False, "Not rolled back:")):
        if lines := [
            f"  {each.address}: {each.detail}" for each in applied.rollback or () if each.is_undone is is_undone
        ]:
            terminal.out(["", styled(BOLD if is_undone else BOLD + YELLOW, title), *lines])
    if applied.pending:
        state = "Not ready" if applied.errors else "Still rolling out"
        title = styled(BOLD + YELLOW, f"{state}; the next apply waits for these:")
        terminal.out(["", title, *(f"  {address}" for address in applied.pending)])
    if applied.outputs and not applied.errors:
        terminal.out(["", styled(BOLD + GREEN, "Outputs:"), ""])
        show_outputs(terminal, applied.outputs)


def outcome(applied: Applied, destroying: bool) -> str:
    if applied.rollback is not None:
        undone = sum(each.is_undone for each in applied.rollback)
        return f"Apply failed. Changes: {undone} rolled back, {len(applied.rollback) - undone} not rolled back."
    counts = applied.counts
    parts = [f"{counts.imported} imported"] if counts.imported else []
    parts += [] if destroying else [f"{counts.added} added", f"{counts.changed} changed"]
    parts.append(f"{counts.destroyed} destroyed")
    parts += [f"{counts.forgotten} forgotten"] if counts.forgotten else []
    ending = "failed." if applied.errors else "complete!"
    actions = f" Actions: {applied.invoked} invoked." if applied.invoked else ""
    return f"{'Destroy' if destroying else 'Apply'} {ending} Resources: {', '.join(parts)}.{actions}"
