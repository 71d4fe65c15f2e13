"""`validate`, `console`, `graph` and `explain`."""

import json

import pytest

from tests.support.clusters import eventually, unique_name

CONFIGURATION = """\
variable "namespace" {}
locals { name = upper("a") }
resource "kubernetes_config_map_v1" "a" {
  metadata {
    name      = lower(local.name)
    namespace = var.namespace
  }
}
resource "terraform_data" "b" { input = kubernetes_config_map_v1.a.id }
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "main.tf").write_text(CONFIGURATION)
    return tmp_path


def test_validate_needs_no_cluster_and_no_variables(offline_cli, folder):
    assert offline_cli(folder, "validate", "-json").json()["valid"]
    (folder / "main.tf").write_text(CONFIGURATION.replace("namespace = ", "namespac = "))
    as_text, as_json = offline_cli(folder, "validate"), offline_cli(folder, "validate", "-json")
    assert (as_text.code, as_json.code, "main.tf:6" in as_text.err) == (1, 1, True)
    assert json.loads(as_json.out)["diagnostics"][0]["range"]["start"]["line"] == 6


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("1\n\nlocal.name\n", '"A"'),
        ("max(\r\n1,\r\n2)", "2"),
        ("type(toset([1]))\nexit\n3", "set(number)"),
        ("var.namespace", "(known after apply)"),
        ("kubernetes_config_map_v1.a.id", "(known after apply)"),
        ('sensitive("hunter2")', "(sensitive value)"),
    ],
)
def test_console(typed, printed, offline_cli, folder):
    assert offline_cli(folder, "console", stdin=typed).checked().out == printed + "\n"


def test_console_says_why_a_local_has_no_value(offline_cli, tmp_path):
    (tmp_path / "main.tf").write_text('locals {\n  bad = tonumber("x")\n}\n')
    assert offline_cli(tmp_path, "console", stdin="1").checked().out == "1\n"
    failed = offline_cli(tmp_path, "console", stdin="local.bad")
    assert (failed.code, "main.tf:2" in failed.err) == (1, True)


def test_console_reads_the_cluster_only_for_a_resource(cli, offline_cli, kubectl, folder, namespace):
    flag = f"-var=namespace={namespace}"
    cli(folder, "apply", "-auto-approve", flag).checked()
    assert offline_cli(folder, "console", flag, stdin="local.name").checked().out == '"A"\n'
    uid = cli(folder, "console", flag, stdin="kubernetes_config_map_v1.a.metadata[0].uid").json()
    assert uid == kubectl.get("configmap", "a", "-n", namespace)["metadata"]["uid"]


def test_graph(offline_cli, folder):
    def edges(*flags):
        return [
            line.strip() for line in offline_cli(folder, "graph", *flags).checked().out.splitlines() if "->" in line
        ]

    assert edges() == ['"terraform_data.b" -> "kubernetes_config_map_v1.a";']
    assert '"kubernetes_config_map_v1.a" -> "local.name";' in edges("-type=plan")


def test_explain_has_descriptions_only_with_a_cluster(cli, offline_cli, folder):
    bare, described = (each(folder, "explain", "hpa.spec").checked().out for each in (offline_cli, cli))
    assert all("number, required  (API: maxReplicas)" in text for text in (bare, described))
    assert ["upper limit" in text for text in (bare, described)] == [False, True]
    assert 'Did you mean "max_replicas"' in offline_cli(folder, "explain", "hpa.spec.max_replica").err


def test_explain_knows_the_definitions_of_the_configuration_and_of_the_cluster(cli, offline_cli, kubectl, tmp_path):
    word = unique_name("w").replace("-", "")
    spec = {"type": "object", "properties": {"sizeLimit": {"type": "integer", "description": "How big."}}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{word}s.example.test"},
        "spec": {
            "group": "example.test",
            "scope": "Cluster",
            "names": {"kind": word.capitalize(), "plural": f"{word}s", "shortNames": [f"{word}x"]},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    (tmp_path / "main.tf").write_text(
        f'resource "kubernetes_manifest" "a" {{\n manifest = {json.dumps(definition)}\n}}'
    )
    assert "size_limit" in offline_cli(tmp_path, "explain", f"{word}.spec").checked().out
    (tmp_path / "main.tf").unlink()
    kubectl.apply(definition)
    eventually(lambda: "How big." in cli(tmp_path, "explain", f"{word}x.spec").out, timeout=20)
    kubectl("delete", "crd", definition["metadata"]["name"], "--wait=false")
