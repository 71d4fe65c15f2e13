"""What the JSON formats do beyond OpenTofu's: masking, drift by whom, and configurations in JSON syntax."""

import json
import re

from hclk8s.cli.json_views.configuration import configuration_json
from hclk8s.cli.json_views.diagnostics import validation_json
from hclk8s.cli.json_views.values import masked, sensitive_parts, unknown_parts
from hclk8s.config.loader import load_configuration
from hclk8s.hcl.diagnostics import Diagnostic, Source, Span, warning
from hclk8s.hcl.values import UNKNOWN, sensitive


def test_unknown_and_sensitive_parts_are_told_beside_the_value():
    value = {"a": UNKNOWN, "b": [1, UNKNOWN], "c": sensitive({"key": "x"}), "d": sensitive(UNKNOWN)}
    assert masked(value) == {"b": [1, None], "c": "(sensitive value)"}
    assert masked(value, keep_keys=True)["c"] == {"key": "(sensitive value)"}
    assert unknown_parts(value) == {"a": True, "b": [False, True], "c": {}, "d": True}
    assert sensitive_parts(value) == {"b": [False, False], "c": True, "d": True}


def test_validation_gives_ranges_and_masked_snippets():
    text = 'é = ["hunter2", nope.x]'
    span = Span(Source("terraform.tfvars", text), 5, 14)
    document = validation_json([Diagnostic("Wrong", "Very.", span), warning("Old")])
    assert (document["valid"], document["error_count"], document["warning_count"]) == (False, 1, 1)
    first = document["diagnostics"][0]
    assert first["range"]["start"] == {"line": 1, "column": 6, "byte": 6}
    snippet = first["snippet"]
    assert snippet["code"] == 'é = ["***", ***]'
    assert snippet["code"].encode()[snippet["highlight_start_offset"] : snippet["highlight_end_offset"]] == b'"***"'


def test_json_syntax_describes_the_same_configuration(tmp_path):
    body = {"metadata": {"name": "${local.a}"}, "data": {"key": "hunter2"}}
    sources = {
        "main.tf.json": json.dumps({"resource": {"kubernetes_secret": {"s": body}}}),
        "main.tf": 'resource "kubernetes_secret" "s" {\n metadata { name = local.a }\n data = { key = "hunter2" }\n}',
    }
    for name, text in sources.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_text(text)
        (resource,) = configuration_json(load_configuration(tmp_path / name))["root_module"]["resources"]
        assert resource["expressions"] == {
            "data": {"constant_value": {"key": "(sensitive value)"}},
            "metadata": [{"name": {"references": ["local.a"]}}],
        }


def test_drift_and_deletion_by_others(cli, kubectl, namespace, tmp_path):
    (tmp_path / "main.tf").write_text(f"""
        resource "kubernetes_config_map_v1" "c" {{
          for_each = toset(["edited", "deleted"])
          metadata {{
            name      = each.key
            namespace = "{namespace}"
          }}
          data = {{ key = "ours" }}
        }}""")
    cli(tmp_path, "apply", "-auto-approve").checked()
    kubectl("-n", namespace, "patch", "configmap", "edited", "-p", '{"data": {"key": "theirs"}}')
    kubectl("-n", namespace, "delete", "configmap", "deleted")
    cli(tmp_path, "plan", "-out=p").checked()
    deleted, edited = cli(tmp_path, "show", "-json", "p").json()["resource_drift"]
    assert (deleted["index"], deleted["change"]["actions"]) == ("deleted", ["delete"])
    assert [edited["change"][side]["data"]["key"] for side in ("before", "after")] == ["ours", "theirs"]
    assert [(each["path"], each["manager"]) for each in edited["fields"]] == [(["data", "key"], "kubectl-patch")]


SECRETS = """
variable "namespace" {}
variable "value" { sensitive = true }
resource "kubernetes_config_map_v1" "typed" {
  metadata {
    name      = "typed"
    namespace = var.namespace
  }
  data = { key = var.value }
}
resource "kubernetes_manifest" "each" {
  for_each = { Secret = "stringData", ConfigMap = "data" }
  manifest = {
    apiVersion   = "v1"
    kind         = each.key
    metadata     = { name = "manifest", namespace = var.namespace }
    (each.value) = { key = each.key == "Secret" ? "hunter2" : var.value }
  }
}
resource "kubectl_manifest" "yaml" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: Secret
    metadata: {name: yaml, namespace: ${var.namespace}}
    stringData: {key: "${var.value}"}
  YAML
}
resource "terraform_data" "kept" { input = var.value }
"""


def test_no_secret_is_shown_before_or_after_a_change(cli, namespace, tmp_path):
    (tmp_path / "main.tf").write_text(SECRETS)
    for value, mode in (("hunter2", []), ("hunter3", []), ("hunter3", ["-destroy"])):
        runs = [
            ("plan", "-out=p", *mode, f"-var=namespace={namespace}", f"-var=value={value}"),
            ("show", "-json", "p"),
            ("apply", "-json", "p"),
            ("show", "-json"),
        ]
        for arguments in runs:
            result = cli(tmp_path, *arguments).checked()
            assert re.findall(".{0,80}(?:hunter|aHVudGVy)", result.out + result.err) == [], (value, mode, arguments)
