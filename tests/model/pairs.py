"""Pairs of forms of one object: a form that is applied first, and the form that follows it."""

import itertools
import json
import zlib
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.model.paths import put
from tests.model.spellings import Spelling, resource
from tests.parity.cases import CASES, RESOURCES
from tests.support.varied_objects import VARIED

#: Stand for the object's name and namespace in a form.
NAME, NAMESPACE = "OBJECT-NAME", "OBJECT-NAMESPACE"
#: With no controller to finish the job, these cannot be deleted or admitted. An APIService would break discovery.
_LEFT_OUT = ("api_service", "namespace", "persistent_volume", "pod_v1")
#: A cluster has room for one copy of this case, and each pair needs two.
_PINS_A_NODE_PORT = "pinned-service"
_STEPS = [("minimal", "rich"), ("rich", "minimal"), ("sparse", "rich"), ("rich", "sparse"), ("rich", "updated")]


class Pair(NamedTuple):
    label: str
    api_version: str
    kind: str
    #: Each form is a typed block in JSON syntax, by its type, or a block in native syntax.
    first: dict | str
    second: dict | str
    is_namespaced: bool = True

    @property
    def omits_replicas(self):
        return self.kind in ("Deployment", "StatefulSet") and "replicas" not in str(self.second)


def parity_pairs(schemas):
    """The parity cases, in their newest types, with few arguments and with many."""
    for case, facts in CASES.items():
        type_name = f"kubernetes_{facts['types'][-1]}"
        if type_name.removeprefix("kubernetes_").startswith(_LEFT_OUT) or case == _PINS_A_NODE_PORT:
            continue
        variants = {each.variant: each for each in RESOURCES if (each.case, each.type) == (case, type_name)}
        stub = variants["rich"].stub(NAMESPACE)
        forms = {name: _parity_form(each, schemas, updated=False) for name, each in variants.items()}
        forms["updated"] = _parity_form(variants["rich"], schemas, updated=True)
        for first, second in _STEPS:
            if first in forms and second in forms:
                label, is_namespaced = f"{case}--{first}--{second}", "namespace" in stub["metadata"]
                yield Pair(label, stub["apiVersion"], stub["kind"], forms[first], forms[second], is_namespaced)


def varied_pairs():
    """Each of the varied objects, turned into each other one of its kind."""
    for first, second in itertools.permutations(VARIED, 2):
        if first["kind"] == second["kind"]:
            label = "--".join([first["kind"].lower(), first["metadata"]["name"], second["metadata"]["name"]])
            yield _pair(label, Spelling.MANIFEST, first, second)


def derived_pairs():
    families = yaml.safe_load(Path(__file__).with_name("derived_defaults.yaml").read_text(encoding="utf-8"))
    for family, facts in families.items():
        forms = {name: {"apiVersion": facts["apiVersion"], "kind": facts["kind"]} for name in facts["forms"]}
        for name, fields in facts["forms"].items():
            for path, value in {**facts.get("base", {}), **fields}.items():
                put(forms[name], path, value)
        spellings = [Spelling.MANIFEST, *([Spelling.TYPED] if facts.get("typed", True) else [])]
        for spelling, (first, second) in itertools.product(spellings, itertools.permutations(forms, 2)):
            yield _pair(f"{family}--{first}--{second}--{spelling.name.lower()}", spelling, forms[first], forms[second])


def write_forms(folder, forms):
    """The forms are by their pair's label. Names hold the namespace, since some kinds have none to keep them apart."""
    native, typed = [], {}
    for label, form in forms.items():
        text = form if isinstance(form, str) else json.dumps(form)
        text = text.replace(NAMESPACE, folder.namespace).replace(NAME, object_name(folder.namespace, label))
        if isinstance(form, str):
            native.append(text)
        else:
            ((type_name, body),) = json.loads(text).items()
            typed.setdefault(type_name, {})[label] = body
    (folder.path / "native.tf").write_text("\n".join(native), encoding="utf-8")
    (folder.path / "typed.tf.json").write_text(json.dumps({"resource": typed}, indent=1), encoding="utf-8")


def object_name(namespace, label):
    return f"{namespace}-{zlib.crc32(label.encode())}"


def _parity_form(variant, schemas, updated):
    type_name, body = variant.block(schemas["resource_schemas"], NAMESPACE, updated=updated, for_provider=False)
    return {type_name: body | {"metadata": body["metadata"] | {"name": NAME}}}


def _pair(label, spelling, first, second):
    def written(api_object):
        metadata = api_object.get("metadata", {}) | {"name": NAME, "namespace": NAMESPACE}
        return resource(spelling, label, api_object | {"metadata": metadata})

    return Pair(label, first["apiVersion"], first["kind"], written(first), written(second))
