"""What a Helm release's change does to its objects, as lines of a plan."""

from collections.abc import Callable, Iterator

from hclk8s.cli.views.difference import Difference
from hclk8s.cli.views.listing import ADDED, Listing
from hclk8s.cli.views.styles import BOLD, RED, RESET, one_line
from hclk8s.engine.model.changes import Action
from hclk8s.hcl.values import Value
from hclk8s.providers.helm.changes import ReleaseChange

_FATES = {
    Action.CREATE: "will be created",
    Action.UPDATE: "will be updated in-place",
    Action.DELETE: f"will be {RED}deleted",
}


def release_lines(change: ReleaseChange, indent: str, new_lines: Callable[[], list[str]]) -> Iterator[str]:
    for each in change.objects:
        restarts = ", and its pods restart" if each.restarts_pods else ""
        yield from ("", f"{indent}{BOLD}# {one_line(str(each.identity))} {_FATES[each.action]}{restarts}{RESET}")
        lines = new_lines()
        if each.action is Action.UPDATE:
            Difference(lines).entries(each.before, each.after, indent, (), in_block=False)
        elif each.action is Action.CREATE:
            Listing(lines, ADDED).entries(_without_names(each.after), indent, in_block=False)
        yield from lines
    if change.hooks:
        yield from ("", f"{indent}{BOLD}# These hooks will run:{RESET}")
        yield from (f"{indent}#   {one_line(f'{event}: {identity}')}" for event, identity, _ in change.hooks)


def _without_names(api_object: Value) -> dict[str, Value]:
    """The heading has these."""
    metadata = {name: each for name, each in api_object["metadata"].items() if name not in ("name", "namespace")}
    rest = {name: each for name, each in api_object.items() if name not in ("apiVersion", "kind", "metadata")}
    return rest | ({"metadata": metadata} if metadata else {})
