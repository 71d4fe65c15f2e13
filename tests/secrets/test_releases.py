"""What a release's plan hides, and what it must still show, with the real plugin."""

import json
import re

import pytest

from hclk8s.mapping.assigned import LAST_APPLIED
from tests.secrets.search import leaks, word
from tests.support.plugins import HELM_3, mirror_of

TEMPLATE = """
{{- $old := lookup "v1" "Secret" .Release.Namespace "own" }}
{{- $made := ternary ($old.data).password (randAlpha 6 | b64enc) (not (empty $old)) | b64dec }}
apiVersion: v1
kind: Secret
metadata: {name: own}
data: {password: {{ b64enc $made }}}
{{ if .Values.misplaced }}type: {misplaced: 1}{{ end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  url: "postgres://shop:{{ $made }}@db/{{ .Values.greeting }}"
  nonce: Nonce{{ randAlphaNum 12 }}
  word: {{ .Values.word | quote }}
  other: {{ .Values.other | quote }}
{{ if .Values.fail }}{{ fail (printf "bad %v" .Values.word) }}{{ end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}
data: {run: {{ quote .Values.image }}, with: {{ quote .Values.word }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          env:
            - name: {{ upper .Values.greeting }}
              value: {{ (lookup "v1" "Secret" .Release.Namespace "theirs").data.a | b64dec }}
"""


@pytest.fixture
def release(session, by_hand):
    by_hand("create", "secret", "generic", "theirs", "--from-literal=a=zebra")
    session.write("apiVersion: v2\nname: shop\nversion: 1.0.0\n", "chart/Chart.yaml")
    session.write(TEMPLATE, "chart/templates/all.yaml")

    def write(document):
        arguments = f'name = "shop"\n namespace = "NS"\n chart = "./chart"\n wait = false\n values = [{document}]'
        session.write(f'resource "helm_release" "shop" {{\n {arguments}\n}}\n')

    write('""')
    session.folder.init(mirror_of(HELM_3))
    return write


def test_a_secret_among_values_hides_only_itself(session, release, live, by_hand, monkeypatch):
    session.write('variable "word" { sensitive = true }\nvariable "other" { sensitive = true }\n', "variables.tf")
    monkeypatch.setenv("TF_VAR_word", word("old"))
    monkeypatch.setenv("TF_VAR_other", word("other"))
    release('yamlencode({ image = "web:1", greeting = "hello", word = var.word, other = var.other })')
    assert "web:1 is new" in session("apply", "-auto-approve")
    copy = {"annotations": {LAST_APPLIED: json.dumps({"stringData": {"gone": word("copy")}})}}
    by_hand("patch", "secret", "own", "-p", json.dumps({"metadata": copy, "stringData": {"filled": word("onlylive")}}))

    monkeypatch.setenv("TF_VAR_word", word("new"))
    release('yamlencode({ image = "web:2", greeting = "howdy", word = var.word, other = "plain now" })')
    shown = session.plan_in_every_form()
    assert shown.count('"web:1" -> "web:2"') == 2  # In `values`, and in the Deployment.
    assert re.search(r'greeting += "hello" -> "howdy"', shown)
    assert "postgres://shop:(sensitive value)@db/howdy" in shown

    described = json.loads(session("show", "-json", "saved").splitlines()[0])["resource_changes"][0]["release"]
    assert described["hooks"][0]["manifest"]["data"] == {"run": "web:2", "with": "(sensitive value)"}
    assert (described["chart_after"]["version"], described["summary"]["images"][0]["before"]) == ("1.0.0", "web:1")

    session.write("image: web:3\ngreeting: howdy\nword: ${word}\nmisplaced: true\n", "values.yaml")
    release('templatefile("values.yaml", { word = var.word })')
    comment = session("plan", "--format=markdown")
    assert "The server objects to Secret" in comment
    assert "web:1 -> web:3" in comment
    made = live("configmap")["data"]["url"].split(":")[2].partition("@")[0]
    assert leaks(session.printed, ["old", "new", "other", "onlylive", "copy"]) == {}
    assert [each for each in (made, "zebra", "Nonce") if each in "".join(session.printed.values())] == []


@pytest.mark.parametrize(
    ("document", "piece"), [("word: *Zq8anchor", "Zq8anchor"), ("{fail: 1, word: 83920174615}", "3920174615")]
)
def test_helms_error_quotes_no_piece_of_sensitive_values(session, release, document, piece):
    release("var.all")
    session.write('variable "all" { sensitive = true }\n', "variables.tf")
    said = session("plan", f"-var=all={document}", code=1)
    assert "(sensitive value)" in said
    assert piece not in said
