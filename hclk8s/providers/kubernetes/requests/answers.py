"""Planning and recording a token or signing request. State keeps what was asked, and the answer."""

from functools import partial
from typing import Any

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.model.stored_arguments import matches_stored, store_argument
from hclk8s.engine.provider import PlanRequest, not_importable
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.trees import without_paths
from hclk8s.hcl.values import Value, is_known, marks_within, sensitive
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.plan.presentation import as_declared
from hclk8s.providers.kubernetes.stored.attributes import Describer
from hclk8s.state.records import Record, RequestRecord

_ANSWERS = ("token", "certificate")


def plan_request_change(request: PlanRequest, declaration: Declaration, run: RunContext) -> Change:
    change, record = request.new_change(Change), request.claim_own(RequestRecord)
    if record is None and request.import_id:
        raise not_importable(change.address)
    change, asked = replace(change, record=record, arguments=declaration.arguments), _asked(declaration)
    if record:
        is_same = declaration.node.resource.lifecycle.ignore_all or (
            matches_stored(record.request, asked) if record.request else _is_as_terraform_asked(declaration, record)
        )
        cause = request.reason_to_replace(record) or (
            None if is_same else Reason(Why.NEW_REQUEST, is_certain=is_known(asked))
        )
        change = replace(change, cause=cause, prior_attributes=request_attributes(declaration, record))
        if not cause:
            return replace(
                change,
                record=replace(record, request=record.request or store_argument(asked)),
                attributes=change.prior_attributes,
                describe=partial(_described, change, declaration, run),
            )
    after = as_declared(declaration)
    return replace(
        change,
        action=Action.REPLACE if record else Action.CREATE,
        before=after if record else None,
        after=after,
        attributes=declaration.viewed(declaration.type.attributes(declaration.arguments, None)),
    )


def _asked(declaration: Declaration) -> Value:
    request = declaration.desired.object
    return sensitive(request) if marks_within(declaration.arguments) else request


def _is_as_terraform_asked(declaration: Declaration, record: RequestRecord) -> bool:
    """Whether its attributes have every value that the block declares. The server may have added more."""
    declared = {name: to_plain(declaration.arguments.get(name)) for name in ("metadata", "spec")}
    ignored = declaration.node.resource.lifecycle.ignore_changes
    return "spec" not in record.attributes or _is_within(without_paths(declared, ignored), record.attributes)


def _is_within(declared: Any, stored: Any) -> bool:
    if isinstance(declared, dict):
        return all(_is_within(each, dig(stored, name)) for name, each in declared.items())
    if isinstance(declared, list) and declared:
        has_all = all(any(_is_within(each, other) for other in stored or ()) for each in declared)
        return has_all and len(declared) == len(stored)
    return not declared or bool(declared == stored)


def _described(
    change: Change, declaration: Declaration, run: RunContext, record: Record, with_secrets: bool = False
) -> RequestRecord:
    """No object holds a request's arguments, and Terraform would ask again if they were blank. So it gets them all."""
    assert isinstance(record, RequestRecord)
    describer = Describer(declaration, run.configuration, change.schedule.create_before_destroy)
    described = describer.described(record, with_secrets or run.state.is_shared, live=_request(declaration, record))
    return replace(described, attributes={**described.attributes, **record.answer})


def answered_record(change: Change, declaration: Declaration, answered: ApiObject, run: RunContext) -> RequestRecord:
    attributes = declaration.type.attributes(declaration.arguments, answered)
    answer = {name: to_plain(attributes[name]) for name in _ANSWERS if name in attributes}
    # The server fills in a token's lifetime and audiences.
    asked, filled = declaration.desired.object.get("spec", {}), answered["spec"] if "token" in answer else {}
    record = RequestRecord(
        change.address,
        change.provider,
        dependencies=change.schedule.dependencies,
        name=answered["metadata"]["name"],
        request=store_argument(_asked(declaration)),
        answer=answer,
        spec={name: value for name, value in filled.items() if name not in asked},
    )
    return _described(change, declaration, run, record)


def _request(declaration: Declaration, record: RequestRecord) -> ApiObject:
    """The request as the server completed it."""
    request = declaration.desired.object
    named = request | {"metadata": request["metadata"] | {"name": record.name}}
    return named | {"spec": {**record.spec, **request.get("spec", {})}}


def request_attributes(declaration: Declaration, record: RequestRecord) -> dict[str, Value]:
    answer = {name: sensitive(value) if name == "token" else value for name, value in record.answer.items()}
    return declaration.viewed(
        declaration.type.attributes(declaration.arguments, _request(declaration, record)) | answer
    )
