"""The actions that a plan would invoke."""

from hclk8s.cli.views.listing import SAME, Listing
from hclk8s.cli.views.styles import BOLD, one_line, styled
from hclk8s.engine.model.invocations import Invocation


def invocation_lines(invocation: Invocation, *, is_concise: bool) -> list[str]:
    heading = f"{invocation.address} will be invoked"
    if occasion := invocation.occasion:
        when, _, verb = occasion.event.partition("_")
        heading += f" {when} {occasion.address} is {verb}d"
    if is_concise:
        return [f"  {one_line(heading)}"]
    lines = [
        styled(BOLD, f"  # {one_line(heading)}"),
        f'    action "{invocation.address.type}" "{invocation.address.name}" {{',
    ]
    if invocation.shown:
        lines.append("        config {")
        Listing(lines, SAME).entries(invocation.shown, " " * 10, in_block=True)
        lines.append("        }")
    return [*lines, "    }", ""]
