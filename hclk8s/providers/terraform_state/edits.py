"""Finding edits to other providers' blocks that Terraform has not applied.

No schema is at hand, so each argument is compared with the attribute of its name. A removed argument is not seen.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.bodies import block_name, read_dynamic
from hclk8s.config.decode import decode
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.engine.graph.evaluation import Instance
from hclk8s.engine.graph.graph import build_unpruned_graph
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, warning
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.syntax import Body
from hclk8s.hcl.types import ANY
from hclk8s.hcl.values import Unknown, Value
from hclk8s.state.terraform.format import TerraformInstance
from hclk8s.state.document.values import foreign_value


def unapplied_edits(
    run: RunContext,
    instances: Mapping[InstanceAddress, TerraformInstance],
    values: Mapping[InstanceAddress, Value],
    used: Collection[InstanceAddress],
) -> dict[InstanceAddress, Diagnostic]:
    """A warning for each instance in `used` whose block differs from Terraform's state."""
    held = {address: foreign_value(each) for address, each in instances.items()}
    # The plan's own walk leaves out the values that only these blocks use.
    graph = build_unpruned_graph(run.configuration)
    evaluation, known, edits = replace(run, graph=graph).evaluation, held | dict(values), {}
    external = {address.resource for address in used}
    for node in graph.nodes:
        with suppress(DiagnosticError):  # What cannot be evaluated reads as unknown, which differs from nothing.
            if not isinstance(node, ResourceNode):
                evaluation.visit(node)
                continue
            evaluation.publish(node, known)
            for instance in evaluation.expand(node) if node.address in external else ():
                address = instance.address
                if address in used and (names := sorted(_edited(node, instance, to_plain(held.get(address, {}))))):
                    detail = (
                        f"The block sets {', '.join(names)} to something else than Terraform last applied. "
                        "This plan uses the values in Terraform's state, so apply that edit with Terraform first."
                    )
                    edits[address] = warning(f"{address} differs from Terraform's state", detail, node.span)
    return edits


def _edited(node: ResourceNode, instance: Instance, stored: Mapping[str, Any]) -> Iterator[str]:
    body, lifecycle = node.resource.body, node.resource.lifecycle
    ignored = {"timeouts", *(path[0] for path in lifecycle.ignore_changes)}
    for name, declared in to_plain(decode(body, _schema_admitting([body]), instance.scope)).items():
        is_compared = name in stored and name not in ignored and not lifecycle.ignore_all and not name.endswith("_wo")
        if is_compared and not _matches(declared, stored[name]):
            yield name


def _schema_admitting(bodies: list[Body]) -> BlockSchema:
    nested: dict[str, list[Body]] = {}
    for block in (block for body in bodies for block in body.blocks):
        content = read_dynamic(block).content if block.type == "dynamic" else block
        nested.setdefault(block_name(block), []).append(content.body)
    return BlockSchema(
        {name: AttributeSchema(ANY) for body in bodies for name in body.attributes},
        {name: NestedSchema(_schema_admitting(each)) for name, each in nested.items()},
    )


def _matches(declared: Any, stored: Any) -> bool:
    """Allows for what providers commonly do: converting types, adding defaults, and reordering sets and JSON."""
    if declared is None or isinstance(declared, Unknown):
        return True
    if isinstance(declared, dict | list) and isinstance(stored, dict | list) and type(declared) is not type(stored):
        # A single block is an object on one side, and a list of one on the other.
        declared, stored = ([each] if isinstance(each, dict) else each for each in (declared, stored))
    if isinstance(declared, dict) and isinstance(stored, dict):
        return all(_matches(each, stored.get(name)) for name, each in declared.items())
    if isinstance(declared, list) and isinstance(stored, list):
        is_found = all(any(_matches(each, other) for other in stored) for each in declared)
        return is_found and len(stored) <= len(declared)
    return not declared if stored is None else bool(_parsed(declared) == _parsed(stored))


def _parsed(value: Any) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(value)
    return value
