"""An API object, written as a typed block, a `kubernetes_manifest` or a `kubectl_manifest`."""

import json
import re
from enum import StrEnum


class Spelling(StrEnum):
    TYPED = "typed"
    MANIFEST = "kubernetes_manifest"
    KUBECTL = "kubectl_manifest"


class Expression(str):
    """HCL that stands in place of a value."""


#: In a typed block these are arguments. Any other mapping is a nested block.
_MAPS = {"labels", "annotations", "data", "stringData", "matchLabels", "requests", "limits", "nodeSelector"}
#: The provider's names, where they are not the API's in snake case.
_NAMES = {"stringData": "data", "containers": "container", "initContainers": "init_container", "ports": "port"}
_NAMES |= {"volumes": "volume"}
#: Most of the tests' objects are never meant to become ready.
_NO_WAIT = {
    "DaemonSet": "wait_for_rollout",
    "Deployment": "wait_for_rollout",
    "StatefulSet": "wait_for_rollout",
    "Job": "wait_for_completion",
    "PersistentVolumeClaim": "wait_until_bound",
    "Service": "wait_for_load_balancer",
}


def resource_type(spelling, kind):
    return f"kubernetes_{_snake(kind)}_v1" if spelling is Spelling.TYPED else str(spelling)


def resource(spelling, label, api_object, *more_lines):
    kind = api_object["kind"]
    if spelling is Spelling.TYPED:
        body = {key: value for key, value in api_object.items() if key not in ("apiVersion", "kind")}
        lines = [*_arguments(body, kind), *([f"{_NO_WAIT[kind]} = false"] if kind in _NO_WAIT else [])]
    elif spelling is Spelling.MANIFEST:
        lines = [f"manifest = {expression(_with_encoded_data(api_object))}"]
    else:
        lines = [f"yaml_body = yamlencode({expression(api_object)})", "wait_for_rollout = false"]
    return "\n".join([*_block(f'resource "{resource_type(spelling, kind)}" "{label}"', [*lines, *more_lines]), ""])


def expression(value):
    if isinstance(value, Expression):
        return value
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {expression(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(expression, value)) + "]"
    return json.dumps(value).replace("${", "$${").replace("%{", "%%{")


def _arguments(body, kind):
    for key, value in body.items():
        name = _NAMES.get(key) or _snake(key)
        items = value if isinstance(value, list) else [value]
        if key in _MAPS or (kind, key) == ("Service", "selector") or not any(isinstance(each, dict) for each in items):
            yield f"{name} = {expression(value)}"
        else:
            for item in items:
                yield from _block(name, _arguments(item, kind))


def _block(header, lines):
    return [f"{header} {{", *(f"  {line}" for line in lines), "}"]


def _snake(name):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _with_encoded_data(api_object):
    """So that both of a Secret's fields are tried: `kubectl_manifest` keeps `stringData`."""
    if "stringData" not in api_object:
        return api_object
    data = {key: Expression(f"base64encode({expression(each)})") for key, each in api_object["stringData"].items()}
    return {key: value for key, value in api_object.items() if key != "stringData"} | {"data": data}
