"""Seeded pairs of configurations: an earlier one, and an edit of it. `NS` stands for the test's namespace."""

import json
import random
from collections.abc import Callable
from typing import NamedTuple

from tests.support.blocks import manifest, metadata, widget_definition

#: The ConfigMap that patches are made to. No block describes it.
HOST = "host"
CHART = {
    "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 0.1.0\n",
    "templates/objects.yaml": """
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ .Release.Name }}}
spec:
  serviceName: shop
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec: {containers: [{name: app, image: {{ quote .Values.image }}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-v{{ .Values.edition }}}
data: {edition: {{ quote .Values.edition }}}
""",
}


class Draft(NamedTuple):
    """One version of a block."""

    label: str
    name: str
    #: 1 or 2, for what an update can change, and for what it cannot.
    edition: int = 1
    fixed: int = 1
    #: An image that never starts.
    broken: str = ""

    @property
    def image(self):
        return self.broken or f"app:{self.edition}"

    def block(self, type_name, body):
        return f'resource "{type_name}" "{self.label}" {{\n {metadata(self.name)}\n {body}\n}}\n'


def namespace(draft):
    names = f'name = "NS-{draft.name}"\n labels = {{ edition = "{draft.edition}" }}'
    return f'resource "kubernetes_namespace_v1" "{draft.label}" {{\n metadata {{\n {names}\n }}\n}}\n'


def config_map(draft):
    data = f'{{ both = "{draft.edition}", only{draft.edition} = "x", fixed = "{draft.fixed}" }}'
    return draft.block("kubernetes_config_map_v1", f"data = {data}")


def secret(draft):
    data = f'{{ password = sensitive("hunter-{draft.edition}-hidden"), only{draft.edition} = "x" }}'
    return draft.block("kubernetes_secret_v1", f'data = {data}\n type = "example.test/v{draft.fixed}"')


def service(draft):
    address = 'cluster_ip = "None"' if draft.fixed == 2 else ""
    return draft.block("kubernetes_service_v1", f"spec {{\n {address}\n port {{ port = 8{draft.edition} }}\n }}")


def _workload(draft, type_name, spec, pod="", extra=""):
    labels = f'{{ app = "{draft.name}", fixed = "{draft.fixed}" }}'
    selector = "" if "job" in type_name else f"selector {{ match_labels = {labels} }}"
    variable = f'env {{\n name = "ONLY{draft.edition}"\n value = sensitive("hunter-{draft.edition}-hidden")\n }}'
    container = f'container {{\n name = "app"\n image = "{draft.image}"\n {variable}\n }}'
    template = f"template {{\n metadata {{ labels = {labels} }}\n spec {{\n {pod}\n {container}\n }}\n }}"
    patience = "2s" if draft.broken else "60s"
    timeouts = f'timeouts {{\n create = "{patience}"\n update = "{patience}"\n }}'
    return draft.block(type_name, f"spec {{\n {spec}\n {selector}\n {template}\n }}\n {timeouts}\n {extra}")


def deployment(draft):
    return _workload(draft, "kubernetes_deployment_v1", f"replicas = {draft.edition}")


def stateful_set(draft):
    return _workload(draft, "kubernetes_stateful_set_v1", 'replicas = 2\n service_name = "db"')


def daemon_set(draft):
    return _workload(draft, "kubernetes_daemon_set_v1", "")


def job(draft):
    return _workload(draft, "kubernetes_job_v1", "backoff_limit = 0", pod='restart_policy = "Never"')


def frozen_manifest(draft):
    body = f'immutable = true\n data = {{ both = "{draft.edition}{draft.fixed}" }}'
    return manifest(draft.label, "v1", "ConfigMap", body, draft.name)


def custom_resource(draft):
    spec, after = f"spec = {{ size = {draft.edition} }}", "depends_on = [kubernetes_manifest.definition]"
    return manifest(draft.label, "NS.example.test/v1", "Widget", spec, draft.name, after)


def patch(draft):
    data = f'data = {{ both = "{draft.edition}", only{draft.edition} = "x" }}'
    return draft._replace(name=HOST).block("kubernetes_config_map_v1_data", data)


def release(draft):
    values = json.dumps(json.dumps({"image": draft.image, "edition": draft.edition}))
    where = f'name = "{draft.name}"\n namespace = "NS"\n chart = "./chart"'
    timeout = 2 if draft.broken else 60
    return f'resource "helm_release" "{draft.label}" {{\n {where}\n values = [{values}]\n timeout = {timeout}\n}}\n'


_USUAL = ("create", "update", "update", "relabel", "delete")
_ALL = (*_USUAL, "rename", "replace")
#: What an edit may do to each sort of block.
FATES = {
    **dict.fromkeys((config_map, secret, service, deployment, stateful_set, daemon_set, job, frozen_manifest), _ALL),
    **dict.fromkeys((custom_resource, release), (*_USUAL, "rename")),
    **dict.fromkeys((namespace, patch), _USUAL),
}
_ROLLING = (deployment, stateful_set, daemon_set, job, release)


class Edit(NamedTuple):
    sort: Callable
    fate: str

    def __str__(self):
        return f"{self.fate} {self.sort.__name__}"

    @property
    def earlier(self):
        label = self.sort.__name__
        return None if self.fate == "create" else Draft(label, label.replace("_", "-"))

    @property
    def later(self):
        draft = self._replace(fate="update").earlier._replace(edition=2)
        changed = {
            "delete": None,
            "relabel": draft._replace(label=f"{draft.label}_2"),
            "rename": draft._replace(name=f"{draft.name}-2"),
            "replace": draft._replace(fixed=2),
        }
        return changed.get(self.fate, draft)

    def objects_if_among(self, labels):
        """The names of its objects, earlier and later, if one of its blocks has such a label."""
        drafts = [each for each in (self.earlier, self.later) if each]
        if not any(each.label in labels for each in drafts):
            return []
        forms = {namespace: ["NS-{}"], patch: [HOST], release: ["{}", "{}-v1", "{}-v2"]}.get(self.sort, ["{}"])
        return [form.format(each.name) for each in drafts for form in forms]

    @property
    def rolls_out(self):
        return self.sort in _ROLLING and self.fate != "delete"


class Pair(NamedTuple):
    edits: tuple[Edit, ...]

    @classmethod
    def drawn(cls, seed, size=4):
        """Three seeds in a row cover every sort between them."""
        sorts = list(FATES)
        random.Random(seed // 3).shuffle(sorts)
        chance = random.Random(seed)
        return cls(tuple(Edit(each, chance.choice(FATES[each])) for each in sorts[seed % 3 * size :][:size]))

    def has(self, sort):
        return any(each.sort is sort for each in self.edits)

    def earlier(self):
        return self._text((each.sort, each.earlier) for each in self.edits)

    def later(self, broken=None, image=""):
        """The edit `broken` gets that image."""
        return self._text(
            (each.sort, each.later._replace(broken=image) if each is broken else each.later) for each in self.edits
        )

    def _text(self, drafts):
        constant = [
            widget_definition() if self.has(custom_resource) else "",
            'provider "helm" {}' if self.has(release) else "",
            config_map(Draft("bystander", "bystander")),
        ]
        return "\n".join([*constant, *(sort(draft) for sort, draft in drafts if draft)])
