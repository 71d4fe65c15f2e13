"""A word is planted in each place where a secret can be, and looked for in all that the commands print and store."""

import base64
import gzip
import json
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from hclk8s import DiagnosticError
from hclk8s.base.structs import replace
from tests.secrets.search import leaks, word, written
from tests.support.blocks import config_map, deployment, manifest, metadata
from tests.support.clusters import eventually
from tests.support.fake_plugin import fake_mirror
from tests.support.plugins import HELM_3, SMALL, mirror_of
from tests.support.web import serving

SOURCES = ["flag", "environment", "file", "automatic", "default", "ephemeral", "function", "key", "remote"]
DATA = ["data", "stringdata", "binarydata", "writeonly", "manifest", "yaml", "onlylive", "read", "generic"]
#: Its quotes, brackets and space are spelt differently in JSON, in Go and in a URL.
AWKWARD = f'<{word("awkward")}> "&" é'


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(label, body):
    return f'resource "kubernetes_secret_v1" "{label}" {{\n {metadata(label)}\n {body}\n}}\n'


EVERY_PLACE = (
    "".join(f'variable "{name}" {{ sensitive = true }}\n' for name in SOURCES[:4])
    + f"""
variable "default" {{
  sensitive = true
  default   = "{word("default")}"
}}
variable "ephemeral" {{ ephemeral = true }}
variable "key" {{ sensitive = true }}
locals {{
  data    = "{word("data")}"
  awkward = {json.dumps(AWKWARD, ensure_ascii=False)}
  all = [
    var.flag, var.environment, var.file, var.automatic, var.default, sensitive("{word("function")}"),
    data.terraform_remote_state.other.outputs.password,
  ]
}}
data "terraform_remote_state" "other" {{
  backend = "local"
  config  = {{ path = "other.tfstate" }}
}}
data "kubernetes_secret_v1" "read" {{\n {metadata("read")}\n}}
data "kubernetes_resource" "generic" {{
  api_version = "v1"
  kind        = "Secret"
  {metadata("generic")}
}}
resource "kubectl_manifest" "yaml" {{
  yaml_body = <<-EOT
    apiVersion: v1
    kind: Secret
    metadata: {{ name: yaml, namespace: NS }}
    stringData: {{ a: {word("yaml")} }}
  EOT
}}
resource "terraform_data" "provisioned" {{
  input = local.all
  provisioner "local-exec" {{ command = "echo before; cat terraform.tfvars" }}
  provisioner "local-exec" {{ command = "echo ${{var.flag}}" }}
}}
check "message" {{
  assert {{
    condition     = var.flag == ""
    error_message = "It is not ${{local.data}} at all."
  }}
}}
"""
    + secret(
        "typed",
        f"""data = {{ a = local.data, b = local.awkward, (var.key) = "1" }}
        binary_data = {{ c = base64encode("{word("binarydata")}") }}""",
    )
    + secret("text", f'string_data = {{ a = "{word("stringdata")}" }}')
    + secret("once", f'data_wo = {{ a = var.ephemeral, b = "{word("writeonly")}" }}\n data_wo_revision = 1')
    + manifest("whole", "v1", "Secret", f'stringData = {{ a = "{word("manifest")}" }}')
    + manifest("keyed", "v1", "ConfigMap", 'data = { "a-${var.key}" = "1" }')
    + config_map("keys", data='{ (var.key) = "1", other = "2" }')
    + config_map(
        "read",
        data="""{
          typed   = data.kubernetes_secret_v1.read.data.a
          generic = base64decode(data.kubernetes_resource.generic.object.data.a)
        }""",
    )
    + deployment(spec="replicas = 0", container="args = local.all")
)


@pytest.fixture
def planted(session, by_hand, monkeypatch):
    for name in ("read", "generic"):
        by_hand("create", "secret", "generic", name, f"--from-literal=a={word(name)}")
    outputs = {"password": {"value": word("remote"), "type": "string", "sensitive": True}}
    state = {"version": 4, "terraform_version": "1.11.5", "serial": 1, "lineage": "other", "outputs": outputs}
    session.write(json.dumps(state), "other.tfstate")
    session.write(f'file = "{word("file")}"', "terraform.tfvars")
    session.write(json.dumps({"automatic": word("automatic")}), "a.auto.tfvars.json")
    for name in ("environment", "ephemeral", "key"):
        monkeypatch.setenv(f"TF_VAR_{name}", word(name))
    for command in ("plan", "apply", "destroy", "console", "test", "import", "render"):
        monkeypatch.setenv(f"TF_CLI_ARGS_{command}", f"-var=flag={word('flag')}")
    session.write(EVERY_PLACE)
    return session


def assert_kept(session, places, extra=()):
    assert leaks(session.printed | written(session.folder.path, session.not_ours), places, extra) == {}


def test_the_search_finds_each_spelling_in_output_and_in_a_packed_file(tmp_path):
    text = word("a")
    hidden = [text, text.upper(), *(encoded(f"{before}{text}!") for before in ("", "u", "u:")), json.dumps(AWKWARD)]
    assert len(leaks(dict(enumerate(hidden)), ["a"], [AWKWARD])) == len(hidden)
    (tmp_path / "history").write_bytes(b"header\n" + gzip.compress(text.encode()))
    assert list(leaks(written(tmp_path), ["a"])) == ["history"]
    assert leaks({"other": word("b")}, ["a"]) == {}


def test_a_life_from_the_first_plan_to_destroy(planted, by_hand, live, monkeypatch):
    planted("validate", "-json")
    planted("graph")
    planted.plan_in_every_form()
    shown = planted("apply", "-auto-approve", "--verbose")
    assert 'file = "(sensitive value)"' in shown
    assert "It is not (sensitive value) at all." in shown
    assert word("key") in live("configmap", "keys")["data"]
    planted("plan", "-detailed-exitcode")
    planted.show_in_every_form()
    planted(
        "console", stdin="[local.all, local.data, kubernetes_secret_v1.typed, data.kubernetes_resource.generic.object]"
    )

    # Someone adds to a Secret, and copies that into another object. Meanwhile the secret key changes.
    by_hand("patch", "secret", "text", "-p", json.dumps({"stringData": {"b": word("onlylive")}}))
    by_hand("set", "env", "deployment/web", f"URL=postgres://shop:{word('onlylive')}@db")
    monkeypatch.setenv("TF_VAR_key", word("newkey"))
    assert "postgres://shop:(sensitive value)@db" in planted.plan_in_every_form()
    planted("apply", "-json", "saved")
    assert set(live("configmap", "keys")["data"]) == {word("newkey"), "other"}
    assert "does not give the values" not in planted.plan_in_every_form("-destroy")
    planted("destroy", "-auto-approve", "-json")
    assert_kept(planted, [*SOURCES, *DATA, "awkward", "newkey"])

    # The same search fails on what is asked for as data.
    planted("render", "-show-sensitive", "-target=kubernetes_secret_v1.typed")
    assert list(leaks(planted.printed, ["data"])) == list(planted.printed)[-1:]


def test_rendering_and_importing(planted, by_hand):
    copy = config_map("copy", data='{ url = "https://shop:${local.data}@db" }')
    planted.write(copy, "copy.tf")
    names = ["kubernetes_config_map_v1.copy", "kubernetes_config_map_v1.keys", "kubectl_manifest.yaml"]
    names += [f"kubernetes_secret_v1.{each}" for each in ("typed", "text", "once")]
    for form in ("-json", "-out=rendered"):
        planted("render", form, *(f"-target={each}" for each in names))
    by_hand("create", "secret", "generic", "text", f"--from-literal=a={word('onlylive')}")
    planted("import", "kubernetes_secret_v1.text", f"{planted.folder.namespace}/text")
    assert "https://shop:(sensitive value)@db" in planted("plan")
    assert_kept(planted, [*SOURCES, *DATA, "awkward"])


def test_ordinary_words_in_a_secret_change_nothing_else_in_a_plan(session):
    words = ["true", "admin", "default", "postgres", "5432", "NS", "web", "app", "selector", "container"]
    others = deployment("postgres:16", container=f"args = {json.dumps(words[:-2])}") + config_map("admin")
    session.write(others)
    plain = session("plan", "--verbose").partition("  # kubernetes_config_map_v1")[2].partition("\nPlan:")[0]
    session.write(others + secret("words", f"data = {json.dumps(dict(zip('abcdefghij', words, strict=True)))}"))
    assert '"postgres:16"' in plain
    assert plain in session.plan_in_every_form()


def test_a_tests_reports(session, monkeypatch):
    monkeypatch.setenv("TF_VAR_flag", word("flag"))
    session.write(
        f'variable "flag" {{ sensitive = true }}\nlocals {{ data = "{word("data")}" }}\n'
        + secret("typed", "data = { a = local.data, b = var.flag }")
    )
    check = 'condition = [local.data, var.flag] == []\n error_message = "It is ${local.data}."'
    session.write(f'run "a" {{\n command = plan\n assert {{\n {check}\n }}\n}}\n', "a.tftest.hcl")
    assert "local.data is" in session("test", "-verbose", "-junit-xml=results.xml", code=1)
    session("test", "-verbose", "-json", code=1)
    assert "It is (sensitive value)." in (session.folder.path / "results.xml").read_text()
    assert_kept(session, ["flag", "data"])


def quoting_policy(kubectl, namespace):
    """The server refuses each Secret that has the key `refused`, quoting that and what the Secret holds now."""
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["secrets"]}]
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    quoted = "'no to ' + object.data.refused + ' after ' + oldObject.data.a + ', sorry'"
    check = {"expression": "!has(object.data) || !('refused' in object.data)", "messageExpression": quoted}
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": namespace}}
    policy = {"matchConstraints": {"resourceRules": rules, "namespaceSelector": selector}, "validations": [check]}
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    kubectl.apply(
        head | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    )
    probe = ("create", "secret", "generic", "probe", "--from-literal=refused=1", "--dry-run=server", "-n", namespace)
    return lambda: eventually(lambda: kubectl.run(*probe).code)


def test_refusals_and_mistakes(session, kubectl):
    until_in_force = quoting_policy(kubectl, session.folder.namespace)
    session.write(secret("typed", f'data = {{ a = "{word("old")}" }}'))
    session("apply", "-auto-approve")
    until_in_force()
    session.write(
        f'locals {{ data = "{word("data")}" }}\n'
        + secret("typed", "data = { refused = local.data }")
        + deployment(pod=f"service_account_name = sensitive({json.dumps(AWKWARD, ensure_ascii=False)})")
    )
    assert "no to (sensitive value) after (sensitive value), sorry" in session("plan", "--verbose", code=1)
    for form in ("-json", "--format=markdown"):
        session("plan", form, code=1)
    session.printed["the Python API"] = session.folder.refusal()
    assert 'Invalid value: "(sensitive value)"' in session.printed["the Python API"]

    mistakes = ["tonumber(local.a)", "file(local.a)", "{ a = 1 }[local.a]", "jsondecode(local.a)", "regex(local.a, 1)"]
    outputs = "".join(f'output "o{index}" {{ value = {each} }}\n' for index, each in enumerate(mistakes))
    session.write(f'locals {{ a = sensitive("{word("function")}") }}\n{outputs}')
    session("validate", code=1)
    session("console", stdin="tonumber(local.a)", code=1)
    assert_kept(session, ["old", "data", "awkward", "function"])


class Echo(BaseHTTPRequestHandler):
    """A proxy that quotes the credential which it refuses."""

    def do_GET(self):
        content = json.dumps({"kind": "Status", "message": f"{self.headers['Authorization']} is refused"}).encode()
        self.send_response(403)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PATCH = do_GET


def test_credentials_that_a_server_quotes(session, monkeypatch):
    monkeypatch.setenv("KUBE_TOKEN", word("token"))
    monkeypatch.setenv("TF_HTTP_PASSWORD", word("backend"))
    with serving(Echo) as address:
        session.write(f'provider "kubernetes" {{ host = "{address}" }}\n{config_map()}')
        assert "Bearer (sensitive value) is refused" in session("plan", "--verbose", code=1)
        session.write(f'terraform {{\n backend "http" {{\n address = "{address}"\n username = "ann"\n }}\n}}\n')
        assert "403" in session("plan", "--verbose", code=1)
        monkeypatch.delenv("KUBE_TOKEN")
        monkeypatch.setenv("CLOUD_SECRET_ACCESS_KEY", word("cloud"))
        script = f'"-c", "echo $0 and $CLOUD_SECRET_ACCESS_KEY >&2; false", sensitive("{word("argument")}")'
        login = f'api_version = "client.authentication.k8s.io/v1"\n command = "sh"\n args = [{script}]'
        session.write(f'provider "kubernetes" {{\n host = "{address}"\n exec {{\n {login}\n }}\n}}\n{config_map()}')
        assert "(sensitive value) and (sensitive value)" in session("plan", code=1)
    assert_kept(session, ["token", "backend", "argument", "cloud"])


def test_plugins_and_the_python_api(folder, tmp_path_factory):
    lines = []
    folder.settings = replace(folder.settings, log=lines.append, plugin_log=lines.append)
    folder.write(f"""
        provider "fake" {{ region = sensitive("{word("provider")}") }}
        resource "random_password" "a" {{ length = 20 }}
        resource "fake_thing" "a" {{
          name  = "a"
          fault = "refuse"
          size  = "${{nonsensitive(random_password.a.result)}} or ${{nonsensitive(sensitive("{word("size")}"))}}"
        }}
    """).init(fake_mirror(tmp_path_factory.mktemp("fake")), mirror_of(SMALL))
    applied = folder.attempt()
    assert [each.summary for each in applied.errors] == ["The size (sensitive value) or (sensitive value) is refused"]
    password = folder.state["resources"][0]["instances"][0]["attributes"]["result"]
    assert leaks({"all": repr([applied, folder.events, lines])}, ["provider", "size"], [password]) == {}


def test_a_release(session, by_hand):
    folder = session.folder
    shutil.copytree(Path(__file__).parents[1] / "helm" / "chart", folder.path / "chart")

    def release(password, **values):
        hidden = json.dumps(json.dumps({"image": word("values")}))
        session.write(f"""resource "helm_release" "shop" {{
          name          = "shop"
          namespace     = "NS"
          chart         = "./chart"
          wait          = false
          values        = [sensitive({hidden}), {json.dumps(json.dumps(values))}]
          set_sensitive = [{{ name = "password", value = "{password}" }}]
        }}""")

    release(f"{word('first')},{word('second')}")
    folder.init(mirror_of(HELM_3))
    with pytest.raises(DiagnosticError, match=r'key "\(sensitive value\)" has no value') as refusal:
        folder.plan()
    release(word("first"))
    folder.apply()
    by_hand("patch", "secret", "web", "-p", json.dumps({"stringData": {"filled": word("onlylive")}}))
    copy = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy"}, "data": {"a": word("onlylive")}}
    release(word("second"), extra=json.dumps(copy))
    assert "ConfigMap NS/copy will be created".replace("NS", folder.namespace) in session.plan_in_every_form()
    # A hosted resource is stored whole, and `show -json` gives the literals of the configuration.
    texts = {name: text for name, text in session.printed.items() if "-json" not in name} | {
        "error": str(refusal.value)
    }
    assert leaks(texts, ["first", "second", "values", "onlylive"]) == {}
    assert leaks(session.printed, ["first", "second", "values"]) == {}
