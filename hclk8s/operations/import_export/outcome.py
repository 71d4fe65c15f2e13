"""What an import did, and what it left."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.mapping.assigned import managers_of
from hclk8s.mapping.objects import ApiObject, Identity, identity_of

#: The field managers of tools that would delete an object along with its block.
_KEEP_STATE = frozenset({"HashiCorp", "Terraform", "hclk8s"})
#: More objects than this, left out for one reason, are counted and not named.
_MOST_NAMED = 5


class Outcome(Struct):
    #: Each instance with its object's name, which may be empty.
    imported: list[tuple[InstanceAddress, str]] = field(default_factory=list)
    #: The blocks that were generated, and by relative path the files that they are laid out in.
    text: str = ""
    files: dict[str, str] = field(default_factory=dict)
    #: The variables that those blocks declare, which have no value yet.
    variables: list[str] = field(default_factory=list)
    #: Objects that were selected and are in state already.
    managed: list[Identity] = field(default_factory=list)
    #: The other selected objects, by the reason for leaving them.
    left_out: dict[str, list[Identity]] = field(default_factory=dict)
    #: By reason, the kinds and APIs that could not be searched.
    unsearched: dict[str, set[str]] = field(default_factory=dict)
    warnings: list[Diagnostic] = field(default_factory=list)

    def omissions(self) -> list[str]:
        """A line for each reason that something was left out, or not searched."""
        lines = [f"Left out, {reason}: {listed(objects)}" for reason, objects in sorted(self.left_out.items())]
        unsearched = sorted(self.unsearched.items())
        return lines + [f"Not searched, as {reason}: {', '.join(sorted(kinds))}" for reason, kinds in unsearched]


def listed(objects: list[Identity]) -> str:
    if len(objects) <= _MOST_NAMED and all(each.kind != "Event" for each in objects):
        return ", ".join(map(str, objects))
    return ", ".join(f"{kind} ({number})" for kind, number in Counter(each.kind for each in objects).items())


def claimed_elsewhere(objects: Iterable[ApiObject]) -> list[Diagnostic]:
    claimed = [identity_of(live) for live in objects if live and managers_of(live) & _KEEP_STATE]
    if not claimed:
        return []
    detail = "Terraform or hclk8s has written these. If another state still holds them, remove them from it: "
    return [warning("Another configuration may manage these objects", f"{detail}{listed(claimed)}.")]
