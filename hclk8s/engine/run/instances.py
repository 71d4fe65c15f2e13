"""Finding an instance of a resource or an action by its address."""

from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.engine.graph.evaluation import Instance
from hclk8s.engine.provider import Block, Providers
from hclk8s.hcl.diagnostics import Span, error


class Instances:
    """Ask only for a block whose node the walk has reached."""

    def __init__(self, providers: Providers) -> None:
        self._providers = providers
        self._expanded: dict[ResourceAddress, dict[InstanceAddress, Instance]] = {}

    def block(self, address: InstanceAddress, span: Span | None = None) -> Block:
        run, resource = self._providers.run, address.resource
        action = run.graph.actions.get(resource)
        node = action.block if action else run.graph.resources.get(resource)
        if node is None:
            raise error(f"{address} cannot be invoked", "It depends on something that this plan leaves out.", span)
        if resource not in self._expanded:
            self._expanded[resource] = {each.address: each for each in run.evaluation.expand(node)}
        if address not in self._expanded[resource]:
            raise error(f"There is no {address}", "Check its key against the block's count or for_each.", span)
        return self._providers.block(node, self._expanded[resource][address])
