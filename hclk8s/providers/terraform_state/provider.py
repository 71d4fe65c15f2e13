"""The provider of resources that Terraform still manages. It never changes them."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from hclk8s.config.addresses import InstanceAddress, parse_target
from hclk8s.config.moves import resolve_moves
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.changes import Change
from hclk8s.engine.provider import Block, External, PlanDraft, PlanRequest, Provider, Reading, Result, Unavailable
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import SharedError
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.hcl.values import Value
from hclk8s.providers.terraform_state.edits import unapplied_edits
from hclk8s.state.model import TerraformOrigin
from hclk8s.state.terraform.finding import STATE_VARIABLE
from hclk8s.state.terraform.format import TerraformInstance, TerraformState
from hclk8s.state.document.values import foreign_value, terraform_value

Held = TypeVar("Held")
STATE_ADVICE = f'Save the output of "terraform state pull", and set {STATE_VARIABLE} to that file for each run.'


class TerraformStateProvider(Provider):
    """Values come from Terraform's state if that can be read, or else from what `state import-terraform` kept."""

    def __init__(self, run: RunContext, terraform: Callable[[], TerraformState | None]) -> None:
        super().__init__(run)
        self._terraform = terraform
        self._used: set[InstanceAddress] = set()

    async def read(self, block: Block, *, after_change: bool) -> Reading:
        value, detail = (
            self.value(block),
            'Its plugin is not installed, so its value may be out of date. Run "hclk8s init".',
        )
        self.run.warnings.append(
            warning(f"{block.node.address} is read from Terraform's state", detail, block.node.span)
        )
        return Reading(value)

    async def plan(self, request: PlanRequest) -> External:
        return External(self.value(request.block))

    async def finish(self, draft: PlanDraft) -> None:
        edits = (
            unapplied_edits(self.run, self.instances, draft.values, self._used) if self._used and self.instances else {}
        )
        self.run.warnings += edits.values()
        draft.outdated_externals += edits

    async def apply(self, block: Block, change: Change) -> Result:
        raise AssertionError("Terraform's resources have no changes.")

    @cached_property
    def instances(self) -> dict[InstanceAddress, TerraformInstance] | None:
        """At the addresses that `moved` blocks give them. None if Terraform's state cannot be read."""
        state = self._terraform()
        if state is None:
            return None
        self._check_version(state)
        return self._moved({each.address: each for each in state.instances if not each.deposed})

    @cached_property
    def _kept(self) -> dict[InstanceAddress, dict[str, Any]]:
        values = (self.run.state.terraform and self.run.state.terraform.values) or {}
        return self._moved({_address(text): each for text, each in values.items()})

    def _moved(self, held: dict[InstanceAddress, Held]) -> dict[InstanceAddress, Held]:
        moves = resolve_moves(self.run.configuration, [each for each in held if each.mode == "managed"])
        return {moves.get(address, address): each for address, each in held.items()}

    def _check_version(self, state: TerraformState) -> None:
        """An older state holds older passwords, which an apply would put back."""
        origin = self.run.state.terraform or TerraformOrigin(state.lineage, state.serial)
        latest = max(origin.serial, origin.applied_serial or 0)
        if state.lineage != origin.lineage:
            detail = (
                f"{state.description} has another lineage than the state that hclk8s read before. Its values are used."
            )
            self.run.warnings.append(warning("Terraform's state is another one", detail))
        elif state.serial < latest:
            raise SharedError(
                Diagnostic(
                    "Terraform's state has gone back",
                    f"{state.description} has serial {state.serial}, and hclk8s has already read serial {latest}, so "
                    f"its values may be old ones. Restore the newer state. "
                    f"If you mean to go back, raise its serial to {latest + 1}.",
                )
            )
        self.run.state.terraform = (
            origin._replace(applied_serial=state.serial)
            if state.serial > latest and state.lineage == origin.lineage
            else origin
        )

    def value(self, block: Block) -> Value:
        """Raises `Unavailable` unless all that the configuration uses of the instance is known."""
        self._used.add(block.address)
        if self.instances is not None and block.address in self.instances:
            return foreign_value(self.instances[block.address])
        kept, used = self._kept.get(block.address), block.node.used_attributes
        if self.instances is not None or kept is None or used is None or not used <= kept.keys():
            raise Unavailable
        return {name: terraform_value(each) for name, each in kept.items()}


def _address(text: str) -> InstanceAddress:
    target = parse_target(text)
    return InstanceAddress(target.module, target.mode or "managed", target.type, target.name, target.key)


def unreadable_values(blocks: Mapping[str, ResourceNode]) -> Diagnostic:
    """One message for everything that may be Terraform's, and that its state is needed for."""
    lines = "\n".join(f"  {name} ({node.span})" for name, node in blocks.items())
    detail = (
        f"Terraform may manage these, and its state cannot be read here:\n{lines}\n{STATE_ADVICE} "
        'If Terraform no longer manages anything in this folder, say so with "hclk8s takeover". '
        "Or leave them, and what depends on them, out with -exclude=ADDRESS."
    )
    return Diagnostic("Terraform's state is needed", detail, next(iter(blocks.values())).span)
