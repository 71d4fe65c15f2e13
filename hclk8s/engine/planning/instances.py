"""The change for one managed instance. A plan asks for it, and apply asks again once unknown values are known."""

from hclk8s.engine.changes import Action, Change
from hclk8s.engine.instances.declaring import Patience, declare
from hclk8s.engine.instances.roles import Role, role_of
from hclk8s.engine.instances.triggers import imported_trigger, trigger_arguments
from hclk8s.engine.language.evaluation import Instance
from hclk8s.engine.language.nodes import ResourceNode
from hclk8s.engine.planning.context import Case, Planning
from hclk8s.engine.planning.objects import plan_object
from hclk8s.engine.planning.stored import plan_request, plan_trigger
from hclk8s.engine.reasons import Reason
from hclk8s.hcl.diagnostics import error
from hclk8s.state.model import Record


async def plan_instance(
    planning: Planning,
    node: ResourceNode,
    instance: Instance,
    forced: Reason | None,
    import_id: str,
    patience: Patience,
) -> Change:
    run, address, role = planning.run, instance.address, role_of(node)
    provider = "" if role is Role.TRIGGER else str(run.evaluation.provider_of(node, address))
    change = Change(address, Action.NONE, provider)
    change.moved_from = planning.prior.moved_from.get(address)
    change.create_before_destroy = node in run.subject.graph.creating_first
    change.work.dependencies = tuple(sorted(map(str, run.subject.graph.resource_dependencies(node))))
    if role is Role.TRIGGER:
        record = _stored_record(planning, change, import_id)
        plan_trigger(change, node, trigger_arguments(node.resource, instance.scope), record, forced)
        if planning.is_passive and record:
            change.attributes = change.prior_attributes
        return change
    session = run.session(node, address)
    declaration = await declare(node, instance, session, patience)
    run.warnings += declaration.warnings()
    if role is Role.REQUEST:
        plan_request(change, declaration, _stored_record(planning, change, import_id), forced)
    else:
        planning.objects.append(await plan_object(Case(planning, session, declaration, change, forced, import_id)))
    return change


def _stored_record(planning: Planning, change: Change, import_id: str) -> Record | None:
    record = planning.prior.at(change.address)
    if record is None and import_id and change.address.type == "terraform_data":
        change.import_id = import_id
        return imported_trigger(change.address, import_id)
    if record is None and import_id:
        raise error("This type cannot be imported", f"A {change.address.type} lives only in state.")
    if record and record.identity:
        raise error("Cannot move between these types", f"State holds {record.identity} at this address.")
    if record:
        planning.prior.claim(record)
    return record
