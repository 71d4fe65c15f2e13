"""Seven large charts from a repository, beside OpenTofu with and without the Helm provider's `manifest` experiment.

The charts are generated, in the sizes of the popular ones: from a dozen objects to over a hundred, with long default
values, shared templates, a random password, a hook, and large definitions in two of them.
"""

import io
import json
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks.definitions import definition
from benchmarks.measuring import Measure
from benchmarks.rig import APPLY, Program, Rig
from tests.support.web import pages, serving

#: By chart, its components of six objects each, and its definitions of about 100 kB each.
SIZES = {
    "monitor": (20, 0),
    "deploy": (9, 3),
    "operator": (3, 6),
    "ingress": (3, 0),
    "board": (2, 0),
    "sql": (2, 0),
    "cache": (2, 0),
}
_PLAN = ("plan", "-input=false", "-no-color")

_HELPERS = """
{{- define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
{{- define "head" -}}
metadata:
  name: {{ .root.Release.Name }}-{{ .part }}
  labels: {{- include "labels" .root | nindent 4 }}
{{- end }}
"""

_COMPONENT = """
{{- $head := include "head" (dict "root" . "part" "PART") }}
{{- $own := .Values.PART }}
apiVersion: v1
kind: ServiceAccount
{{ $head }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ $head }}
rules: {{- toYaml $own.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ $head }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-PART}
subjects: [{kind: ServiceAccount, name: {{ .Release.Name }}-PART}]
---
apiVersion: v1
kind: ConfigMap
{{ $head }}
data:
  settings.yaml: | {{- tpl (toYaml $own.settings) . | nindent 4 }}
---
apiVersion: v1
kind: Service
{{ $head }}
spec:
  clusterIP: None
  selector: {app: {{ .Release.Name }}-PART}
  ports: [{name: http, port: 80}]
---
apiVersion: apps/v1
kind: Deployment
{{ $head }}
spec:
  replicas: {{ $own.replicas }}
  selector: {matchLabels: {app: {{ .Release.Name }}-PART}}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-PART
      annotations:
        checksum/settings: {{ toYaml $own.settings | sha256sum }}
    spec:
      containers:
        - name: main
          image: example.test/PART:{{ .Chart.AppVersion }}
          env: {{- toYaml $own.env | nindent 12 }}
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          readinessProbe: {httpGet: {path: /ready, port: 80}}
"""

_SECRET_AND_HOOK = """
{{- $old := lookup "v1" "Secret" .Release.Namespace (printf "%s-admin" .Release.Name) }}
apiVersion: v1
kind: Secret
{{ include "head" (dict "root" . "part" "admin") }}
data:
  password: {{ dig "data" "password" (.Values.password | default (randAlphaNum 16) | b64enc) $old }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-migration
  annotations: {helm.sh/hook: pre-upgrade}
"""

_RELEASES = """
provider "helm" {{
  experiments = {{ manifest = var.experiment }}
}}

variable "experiment" {{ default = {experiment} }}
variable "chart_version" {{ default = "1.0.0" }}
variable "replicas" {{
  type    = number
  default = 1
}}

resource "helm_release" "all" {{
  for_each         = toset({names})
  name             = each.key
  namespace        = "{namespace}"
  create_namespace = true
  repository       = "{url}"
  chart            = each.key
  version          = var.chart_version
  wait             = false
  values           = [yamlencode({{ part0 = {{ replicas = each.key == "deploy" ? var.replicas : 1 }} }})]
  # The experiment fails on any random value.
  set = {experiment} ? [{{ name = "password", value = "fixed" }}] : null
}}
"""


class ChartRow(NamedTuple):
    work: str
    ours: Measure
    tofu: Measure | None
    experiment: Measure | None


def charts(rig: Rig, *, with_peers: bool) -> list[ChartRow]:
    programs: dict[str, Program] = {"hclk8s": rig.hclk8s}
    if with_peers:
        programs |= {"tofu": rig.tofu, "experiment": rig.tofu}
    rig.new_cluster()
    served: dict[str, bytes] = {}
    with serving(pages(served)) as url:
        served |= repository(url, SIZES)
        folders = {name: _applied(rig, name, program, url) for name, program in programs.items()}

        def row(work: str, *flags: str) -> ChartRow:
            runs = {name: partial(program, folders[name], *_PLAN, *flags) for name, program in programs.items()}
            measures = rig.in_turns(runs, repeatable=False)
            return ChartRow(work, measures["hclk8s"], measures.get("tofu"), measures.get("experiment"))

        return [
            row("Unchanged, drift check included"),
            row("One release's value changed", "-var=replicas=2"),
            row("All seven upgraded", "-var=chart_version=2.0.0"),
        ]


def _applied(rig: Rig, name: str, program: Program, url: str) -> Path:
    folder = rig.folder(f"charts-{name}", releases(url, SIZES, name, experiment=name == "experiment"))
    rig.initialise(folder, with_aws=False)
    # With the experiment, the plugin finds its own install inconsistent. So it only reads what is there.
    program(folder, *APPLY, "-var=experiment=false")
    if name == "experiment":
        program(folder, *APPLY, "-refresh-only")
    return folder


def releases(url: str, names: Iterable[str], namespace: str, *, experiment: bool = False) -> str:
    """A block for those charts. `-var=replicas=2` changes one release, and `-var=chart_version=2.0.0` all."""
    return _RELEASES.format(
        experiment=json.dumps(experiment), names=json.dumps(list(names)), namespace=namespace, url=url
    )


def repository(url: str, sizes: Mapping[str, tuple[int, int]]) -> dict[str, bytes]:
    """What to serve at that address."""
    served, entries = {}, {}
    for name, size in sizes.items():
        entries[name] = []
        for major in (1, 2):
            about = {"apiVersion": "v2", "name": name, "version": f"{major}.0.0", "appVersion": f"{major}.4"}
            served[path := f"/{name}-{major}.0.0.tgz"] = _packed(name, dict(_files(about, major, *size)))
            entries[name].append(about | {"urls": [url + path]})
    return served | {"/index.yaml": yaml.safe_dump({"apiVersion": "v1", "entries": entries}).encode()}


def _files(about: Mapping[str, str], major: int, components: int, definitions: int) -> Iterator[tuple[str, str]]:
    parts = [f"part{number}" for number in range(components)]
    yield "Chart.yaml", yaml.safe_dump(about)
    yield (
        "values.yaml",
        yaml.safe_dump({part: _defaults(major if index % 3 == 0 else 1) for index, part in enumerate(parts)}),
    )
    yield "templates/_helpers.tpl", _HELPERS
    yield "templates/admin.yaml", _SECRET_AND_HOOK
    yield from ((f"templates/{part}.yaml", _COMPONENT.replace("PART", part)) for part in parts)
    for number in range(definitions):
        yield (
            f"templates/definition{number}.yaml",
            yaml.dump(_definition(f"{about['name']}{number}", major), Dumper=yaml.CDumper),
        )


def _defaults(major: int) -> dict[str, object]:
    return {
        "replicas": 1,
        "rules": [
            {"apiGroups": [""], "resources": [f"things{each}"], "verbs": ["get", "list"]} for each in range(5 + major)
        ],
        "settings": {
            f"section{each}": {f"option{key}": f"value-{key}" for key in range(8)} for each in range(10 + major)
        },
        "env": [{"name": f"SETTING_{each}", "value": f"value-{each}"} for each in range(12)],
    }


def _definition(name: str, major: int) -> dict[str, object]:
    def field(number: int) -> dict[str, object]:
        return {"type": "string", "description": f"Field {number} says how this part of the object behaves. " * 3}

    parts = {
        f"part{each}": {"type": "object", "properties": {f"field{key}": field(key) for key in range(20)}}
        for each in range(20 + major)
    }
    return definition("{{ .Release.Namespace }}.example.test", name.title(), parts)


def _packed(name: str, files: Mapping[str, str]) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}/{path}")
            member.size = len(content := text.encode())
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
