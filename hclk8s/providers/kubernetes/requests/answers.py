"""Planning and recording a token or signing request. State keeps what was asked, and the answer."""

from dataclasses import replace

from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.model.stored_arguments import matches_stored, store_argument
from hclk8s.engine.provider import PlanRequest, not_importable
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import Value, is_known, marks_within, sensitive
from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.plan.presentation import as_declared
from hclk8s.state.records import RequestRecord

_ANSWERS = ("token", "certificate")


def plan_request_change(request: PlanRequest, declaration: Declaration) -> Change:
    change, record = request.new_change(Change), request.claim_own(RequestRecord)
    if record is None and request.import_id:
        raise not_importable(change.address)
    change.record, change.arguments = record, declaration.arguments
    asked = _asked(declaration)
    if record:
        # One that came from Terraform's state is taken to be what the block asks for.
        stored = record.request or store_argument(asked)
        is_same = declaration.node.resource.lifecycle.ignore_all or matches_stored(stored, asked)
        change.cause = request.reason_to_replace(record) or (
            None if is_same else Reason(Why.NEW_REQUEST, is_certain=is_known(asked))
        )
        change.prior_attributes = request_attributes(declaration, record)
        if not change.cause:
            change.record, change.attributes = replace(record, request=stored), change.prior_attributes
            return change
    change.action = Action.REPLACE if record else Action.CREATE
    change.after = as_declared(declaration)
    change.before = change.after if record else None
    change.attributes = declaration.type.attributes(declaration.arguments, None)
    return change


def _asked(declaration: Declaration) -> Value:
    request = declaration.desired.object
    return sensitive(request) if marks_within(declaration.arguments) else request


def answered_record(change: Change, declaration: Declaration, answered: ApiObject) -> RequestRecord:
    attributes = declaration.type.attributes(declaration.arguments, answered)
    answer = {name: to_plain(attributes[name]) for name in _ANSWERS if name in attributes}
    # The server fills in a token's lifetime and audiences.
    asked, filled = declaration.desired.object.get("spec", {}), answered["spec"] if "token" in answer else {}
    return RequestRecord(
        change.address,
        change.provider,
        dependencies=change.dependencies,
        name=answered["metadata"]["name"],
        request=store_argument(_asked(declaration)),
        answer=answer,
        spec={name: value for name, value in filled.items() if name not in asked},
    )


def request_attributes(declaration: Declaration, record: RequestRecord) -> dict[str, Value]:
    request = declaration.desired.object
    named = request | {"metadata": request["metadata"] | {"name": record.name}}
    named["spec"] = {**record.spec, **request.get("spec", {})}
    answer = {name: sensitive(value) if name == "token" else value for name, value in record.answer.items()}
    return declaration.type.attributes(declaration.arguments, named) | answer
