"""An APIService or a conversion webhook with no program behind it, as a rehearsal stores it.

The server would call the program, and its failure would hold up discovery, the deletion of namespaces and the
reading of custom resources. So the part that names the program is parked in an annotation, and put back on reading.
"""

import json

from hclk8s.mapping.objects import ApiObject, dig

PARKED = "hclk8s.kubernetes.io/parked"
#: By kind, the fields of `spec` that name a program, and what they are when none is named.
_WITHOUT_PROGRAM: dict[str, ApiObject] = {
    "APIService": {"service": None, "caBundle": None, "insecureSkipTLSVerify": None},
    "CustomResourceDefinition": {"conversion": {"strategy": "None"}},
}


def calls_program(api_object: ApiObject) -> bool:
    if api_object.get("kind") not in _WITHOUT_PROGRAM:
        return False
    return bool(dig(api_object, "spec", "service") or dig(api_object, "spec", "conversion", "strategy") == "Webhook")


def parked(api_object: ApiObject) -> ApiObject:
    if not calls_program(api_object):
        return api_object
    idle, spec, metadata = _WITHOUT_PROGRAM[api_object["kind"]], api_object["spec"], api_object["metadata"]
    note = json.dumps({name: spec[name] for name in idle if name in spec})
    return api_object | {
        "metadata": metadata | {"annotations": (metadata.get("annotations") or {}) | {PARKED: note}},
        "spec": {name: value for name, value in (spec | idle).items() if value is not None},
    }


def unpark(live: ApiObject) -> None:
    """Make an object that the server has sent read as it was declared."""
    if live.get("kind") not in _WITHOUT_PROGRAM or not (note := dig(live, "metadata", "annotations", PARKED)):
        return
    del live["metadata"]["annotations"][PARKED]
    if not live["metadata"]["annotations"]:
        del live["metadata"]["annotations"]
    if "spec" in live and not calls_program(live):
        live["spec"] |= json.loads(note)
