"""Pod disruption budgets, whose empty selector changed its meaning when the beta API went."""

from hclk8s.base.structs import replace
from hclk8s.config.decode import Arguments
from hclk8s.hcl.trees import without_paths
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import dig
from hclk8s.mapping.typed import TypedResource

_BETA_TYPE = "kubernetes_pod_disruption_budget"
_SELECTOR = ("spec", "selector")


class DisruptionBudget(TypedResource):
    """An empty selector chose no pod in the beta API. In `policy/v1` it chooses every pod, and a missing one none."""

    def encode(self, arguments: Arguments) -> Desired:
        desired = super().encode(arguments)
        selector = dig(desired.object, *_SELECTOR)
        if self.name == _BETA_TYPE and isinstance(selector, dict) and not any(selector.values()):
            return replace(desired, object=without_paths(desired.object, [_SELECTOR]))
        return desired
