"""What our state keeps of the resources that Terraform still manages."""

from typing import Any

from hclk8s.config.model import Configuration
from hclk8s.config.moves import resolve_moves
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import Support
from hclk8s.hcl.values import marks_within
from hclk8s.state.terraform.format import TerraformState
from hclk8s.state.document.values import foreign_value


def values_to_keep(
    terraform: TerraformState, graph: Graph, configuration: Configuration
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """By instance, the attributes that the configuration uses; and the names of those that may be secret instead."""
    kept: dict[str, dict[str, Any]] = {}
    withheld = []
    moves = resolve_moves(
        configuration, {each.address for each in terraform.instances if each.address.mode == "managed"}
    )
    for instance in terraform.instances:
        node = graph.resources.get(moves.get(instance.address, instance.address).resource)
        if node is None or instance.deposed or node.support is Support.NATIVE:
            continue
        if node.used_attributes is None:
            withheld.append(str(instance.address))
            continue
        value, used = foreign_value(instance), sorted(node.used_attributes & instance.attributes.keys())
        secret = [name for name in used if not isinstance(value, dict) or marks_within(value[name])]
        kept[str(instance.address)] = {name: instance.attributes[name] for name in used if name not in secret}
        withheld += [f"{instance.address}.{name}" for name in secret]
    return kept, withheld
