"""What state keeps of a token or signing request, and how its attributes come back from that."""

from typing import Any

from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.keepsakes import ARGUMENTS, RESULT, keepsakes
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import Value, marks_within, sensitive
from hclk8s.mapping.objects import ApiObject
from hclk8s.state.model import Record

_ANSWERS = ("token", "certificate")


def request_arguments(declaration: Declaration) -> dict[str, Value]:
    request = declaration.desired.object
    return {"request": sensitive(request) if marks_within(declaration.arguments) else request}


def kept_request(declaration: Declaration, answered: ApiObject) -> dict[str, Any]:
    attributes = declaration.type.attributes(declaration.arguments, answered)
    answer = {name: to_plain(attributes[name]) for name in _ANSWERS if name in attributes}
    result = {"name": answered["metadata"]["name"], "attributes": answer}
    if "token" in answer:
        # The server fills in a token's lifetime and audiences.
        asked = declaration.desired.object.get("spec", {})
        result["spec"] = {name: value for name, value in answered["spec"].items() if name not in asked}
    return {ARGUMENTS: keepsakes(request_arguments(declaration), {}), RESULT: result}


def request_attributes(declaration: Declaration, record: Record) -> dict[str, Value]:
    result, request = record.attributes[RESULT], declaration.desired.object
    named = request | {"metadata": request["metadata"] | {"name": result["name"]}}
    named["spec"] = result.get("spec", {}) | request.get("spec", {})
    answer = {name: sensitive(value) if name == "token" else value for name, value in result["attributes"].items()}
    return declaration.type.attributes(declaration.arguments, named) | answer
