"""Who manages another provider's resource: hclk8s, through its plugin, or Terraform still."""

from collections.abc import Callable, Iterable
from functools import cached_property

from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.config.model import Configuration
from hclk8s.config.moves import resolve_moves
from hclk8s.engine.model.changes import Action, Plan
from hclk8s.state.model import State, TerraformOrigin
from hclk8s.state.records import PluginRecord
from hclk8s.state.terraform.format import TerraformState


class Ownership:
    """What is in Terraform's state and not in ours stays Terraform's. What is in neither is ours."""

    def __init__(
        self,
        configuration: Configuration,
        state: State,
        terraform: Callable[[], TerraformState | None],
        is_elsewhere: Callable[[], bool],
    ) -> None:
        """`is_elsewhere` says that Terraform's backend cannot be read, so finding no state proves nothing."""
        self._configuration, self._state, self._terraform, self._is_elsewhere = (
            configuration,
            state,
            terraform,
            is_elsewhere,
        )
        #: The blocks that have turned out to have an instance of ours, beside those of Terraform's.
        self.shared: set[ResourceAddress] = set()

    def terraform(self) -> TerraformState | None:
        origin = self._state.terraform
        return None if origin and origin.is_ended else self._terraform()

    @cached_property
    def is_blind(self) -> bool:
        """Terraform may manage resources here, and nothing says which. Creating them again could do great harm."""
        origin = self._state.terraform
        if origin:
            return not (origin.is_ended or origin.left_nothing) and self.terraform() is None
        return self.terraform() is None and self._is_elsewhere()

    def is_terraforms(self, address: InstanceAddress) -> bool:
        if address in self._ours:
            return False
        return address.resource not in self._our_blocks if self.is_blind else address in self.theirs

    def is_wholly_terraforms(self, block: ResourceAddress) -> bool:
        return (
            block not in self._our_blocks
            and block not in self.shared
            and (self.is_blind or block in self._their_blocks)
        )

    def note_deletions(self, plan: Plan) -> None:
        """An instance that both states hold must not pass for Terraform's once we have deleted it."""
        going = [
            each.address
            for each in plan.changes
            if each.provider_source and each.action in (Action.DELETE, Action.FORGET)
        ]
        if (shared := [str(self.theirs[each]) for each in going if each in self.theirs]) and (
            terraform := self.terraform()
        ):
            origin = plan.state.terraform or TerraformOrigin(terraform.lineage, terraform.serial)
            plan.state.terraform = origin._replace(taken=sorted({*(origin.taken or ()), *shared}))

    @cached_property
    def theirs(self) -> dict[InstanceAddress, InstanceAddress]:
        """By its address after any `moved` blocks, each instance that Terraform still has, as its state names it."""
        terraform, taken = self.terraform(), set((self._state.terraform and self._state.terraform.taken) or ())
        return self._moved(
            each.address for each in (terraform.instances if terraform else ()) if str(each.address) not in taken
        )

    @cached_property
    def _ours(self) -> set[InstanceAddress]:
        records = (*self._state.records.values(), *self._state.intents.values())
        return set(self._moved(each.address for each in records if isinstance(each, PluginRecord)))

    @cached_property
    def _our_blocks(self) -> set[ResourceAddress]:
        return {address.resource for address in self._ours}

    @cached_property
    def _their_blocks(self) -> set[ResourceAddress]:
        return {address.resource for address in self.theirs}

    def _moved(self, addresses: Iterable[InstanceAddress]) -> dict[InstanceAddress, InstanceAddress]:
        held = set(addresses)
        moves = resolve_moves(self._configuration, [each for each in held if each.mode == "managed"])
        return {moves.get(each, each): each for each in held}
