"""Warning where Terraform would do more than a harmless update, on finding a manifest whose secrets are blank."""

from collections.abc import Iterator, Sequence

from hclk8s.config.addresses import ResourceAddress
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.changes import Action
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.hcl.references import references
from hclk8s.mapping.untyped import MANIFEST_TYPES
from hclk8s.providers.kubernetes.plan.context import Planned
from hclk8s.state.model import State
from hclk8s.state.records import ObjectRecord


def knock_on_warnings(objects: Sequence[Planned], run: RunContext) -> Iterator[Diagnostic]:
    """They are given when a manifest is written, and when Terraform has written the state last."""
    graph = run.graph.whole
    blanked = {each.declaration.node: each for each in objects if _is_blanked_anew(each, run.state)}
    for node, planned in blanked.items():
        effects = list(_effects_on_itself(planned))
        effects += filter(None, (_effect_on(each, node.address, graph) for each in graph.resources.values()))
        if effects:
            detail = (
                "hclk8s leaves its secrets out of the state, so Terraform's next plan updates it, and would also "
                f"{'; '.join(effects)}. Before Terraform runs here again, give it the output of "
                '"hclk8s state export-terraform --format=state" with "state push". A typed block, such as '
                "kubernetes_secret_v1, needs no such step."
            )
            yield warning(f"Going back to Terraform takes a step for {node.address}", detail, node.span)


def _is_blanked_anew(planned: Planned, state: State) -> bool:
    change = planned.change
    if not (state.is_shared and change.address.type in MANIFEST_TYPES and planned.declaration.desired.sensitive):
        return False
    stored = state.records.get(str(change.address))
    return change.action is not Action.NONE or (isinstance(stored, ObjectRecord) and stored.takeover is not None)


def _effects_on_itself(planned: Planned) -> Iterator[str]:
    arguments, lifecycle = planned.declaration.arguments, planned.declaration.node.resource.lifecycle
    if arguments.get("force_new"):
        yield "replace it, since it has force_new"
    ignores_a_part = any(path[0] == "manifest" and path[1:] for path in lifecycle.ignore_changes)
    if ignores_a_part or arguments.get("ignore_fields") or arguments.get("computed_fields"):
        yield "overwrite the fields whose changes it ignores"


def _effect_on(node: ResourceNode, manifest: ResourceAddress, graph: Graph) -> str:
    if node.address.mode == "data":
        is_put_off = manifest in graph.awaited.in_terraform(node)
        return f"replace what cannot wait for {node.address} to be read" if is_put_off else ""
    triggers = (each for trigger in node.resource.lifecycle.replace_triggered_by for each in references(trigger))
    named = {ResourceAddress(node.module, "managed", each.root, str(each.steps[0])) for each in triggers if each.steps}
    return f"replace {node.address}, which it triggers" if manifest in named else ""
