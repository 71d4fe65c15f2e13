"""The configurations in cases.yaml, spelt out: one resource for each type and variant."""

import copy
import json
from pathlib import Path
from typing import NamedTuple

import yaml

from hclk8s.mapping.catalog import Catalog

CASES = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_text(encoding="utf-8"))

#: The provider cannot create these on today's API, so they are compared with the type that took their place.
SUCCESSORS = {
    "kubernetes_cron_job": "kubernetes_cron_job_v1",
    "kubernetes_csi_driver": "kubernetes_csi_driver_v1",
    "kubernetes_horizontal_pod_autoscaler_v2beta2": "kubernetes_horizontal_pod_autoscaler_v2",
    "kubernetes_ingress": "kubernetes_ingress_v1",
    "kubernetes_pod_disruption_budget": "kubernetes_pod_disruption_budget_v1",
}
#: The provider's process has hung on a few hundred resources at once.
BATCH_SIZE = 40
_CATALOG = Catalog()


class Resource(NamedTuple):
    case: str
    type: str
    variant: str

    def __str__(self):
        return f"{self.type.removeprefix('kubernetes_')}-{self.case}-{self.variant}".replace("_", "-")

    @property
    def facts(self):
        return CASES[self.case]

    def stub(self, namespace):
        """Says which object it is. Names hold the namespace, since some kinds have none to keep runs apart."""
        kind = _CATALOG.resource_type(self.type).kind
        metadata = {"name": self.facts.get("name_pattern", "NAME").replace("NAME", self._name(namespace))}
        if kind.namespaced:
            metadata["namespace"] = namespace
        return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}

    def block(self, schemas, namespace, *, updated, for_provider):
        """The type and body to give one of the tools."""
        type_name, body = self.type, self.facts["body"]
        if for_provider and type_name in SUCCESSORS:
            type_name, body = SUCCESSORS[type_name], self.facts.get("successor_body", body)
        schema = schemas[type_name]["block"]
        body = _spelt(body, with_optional=self.variant != "sparse")
        if self.variant == "minimal":
            body = _least(schema, body, self.facts["needs"])
        metadata = self.stub(namespace)["metadata"]
        if updated:
            metadata["annotations" if self.variant == "minimal" else "labels"] = {"stage": "updated", "added": ""}
            for path, value in self.facts.get("changes", {}).items() if self.variant == "rich" else ():
                _change(body, path, value)
        elif self.variant != "minimal":
            metadata |= {"labels": {"stage": "created"}, "annotations": {"example.test/dropped": "é"}}
        body = json.loads(json.dumps(body).replace("NAME", self._name(namespace)))
        return type_name, body | {"metadata": metadata}

    def _name(self, namespace):
        return f"{namespace}-{RESOURCES.index(self)}"


def _spelt(value, with_optional):
    if isinstance(value, list):
        return [_spelt(each, with_optional) for each in value]
    if not isinstance(value, dict):
        return value
    kept = (name for name in value if with_optional or not name.startswith("("))
    return {name.strip("()"): _spelt(value[name], with_optional) for name in kept}


def _least(schema, body, needs):
    least = {}
    for name, value in body.items():
        if nested := schema.get("block_types", {}).get(name):
            if nested.get("min_items") or name in needs:
                least[name] = [_least(nested["block"], value[0], needs)]
        elif schema["attributes"].get(name, {}).get("required") or name in needs:
            least[name] = value
    return least


def _change(body, path, value):
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        body = body[step]
    if value is None:
        del body[last]
    else:
        body[last] = copy.deepcopy(value)


def _resources():
    for case, facts in CASES.items():
        has_optional = _spelt(facts["body"], with_optional=True) != _spelt(facts["body"], with_optional=False)
        for name in facts["types"]:
            variants = {
                "minimal": "needs" in facts,
                "sparse": has_optional and name == facts["types"][-1],
                "rich": True,
            }
            yield from (Resource(case, f"kubernetes_{name}", variant) for variant, has in variants.items() if has)


def _batches():
    for controllers in (False, True):
        alike = [each for each in RESOURCES if each.facts.get("controllers", False) is controllers]
        yield from (tuple(alike[start : start + BATCH_SIZE]) for start in range(0, len(alike), BATCH_SIZE))


RESOURCES = list(_resources())
BATCHES = list(_batches())
