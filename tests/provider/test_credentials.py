"""Tokens, certificates, the default account and write-only Secret data."""

import base64
import gzip
import json

import pytest

from hclk8s.engine.model.options import PlanOptions
from tests.support.blocks import metadata
from tests.support.certificates import CLIENT_SIGNER, certificate_request, subject_of

ACCOUNT = f'resource "kubernetes_service_account_v1" "web" {{\n {metadata()}\n}}\n'


def token_request(mode="resource", audience="first"):
    return f"""{ACCOUNT}
{mode} "kubernetes_token_request_v1" "web" {{
  metadata {{
    name      = kubernetes_service_account_v1.web.metadata[0].name
    namespace = "NS"
  }}
  spec {{ audiences = ["{audience}"] }}
}}
"""


def signing_request(
    mode="resource", type_name="kubernetes_certificate_signing_request_v1", name='name = "NS"', extra=""
):
    return f"""
{mode} "{type_name}" "web" {{
  metadata {{ {name} }}
  spec {{
    request     = file("request.pem")
    signer_name = "{CLIENT_SIGNER}"
    usages      = ["client auth"]
  }}
  {extra}
}}
"""


def write_only_secret(value, revision=1):
    return f"""
resource "kubernetes_secret_v1" "web" {{
  {metadata()}
  data_wo          = {{ key = {value} }}
  data_wo_revision = {revision}
}}
"""


def output(expression, name="it"):
    return f'output "{name}" {{\n value = {expression}\n sensitive = true\n}}\n'


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def held(live):
    return base64.b64decode(live("secret")["data"]["key"]).decode()


@pytest.fixture
def with_request(folder):
    (folder.path / "request.pem").write_text(certificate_request("web"))
    return folder


def test_a_token_is_kept_until_its_request_changes(folder, namespace):
    shown = output("kubernetes_token_request_v1.web")
    first = folder.write(token_request() + shown).outputs()["it"]
    assert claims_of(first["token"])["sub"] == f"system:serviceaccount:{namespace}:web"
    assert (first["id"], first["spec"][0]["expiration_seconds"]) == (f"{namespace}/web", 3600)
    assert folder.outputs()["it"] == first

    assert folder.write(token_request(audience="second") + shown).actions() == {
        "kubernetes_token_request_v1.web": "replace"
    }
    assert claims_of(folder.outputs()["it"]["token"])["aud"] == ["second"]
    assert folder.destroy().counts.destroyed == 2


def test_a_token_for_a_missing_account_is_an_error(folder):
    folder.write(f'resource "kubernetes_token_request_v1" "web" {{\n {metadata("absent")}\n}}')
    assert "absent" in str(folder.attempt().errors[0])


@pytest.mark.parametrize(
    ("type_name", "name"),
    [
        ("kubernetes_certificate_signing_request_v1", 'name = "NS"'),
        ("kubernetes_certificate_signing_request", 'generate_name = "NS-"'),
    ],
)
def test_a_certificate_is_issued_once_and_its_request_removed(with_request, kubectl, type_name, name):
    with_request.write(signing_request(type_name=type_name, name=name) + output(f"{type_name}.web"))
    issued = with_request.outputs()["it"]
    assert subject_of(issued["certificate"]) == "CN=web"
    assert issued["id"].startswith(with_request.namespace)
    assert kubectl.get("csr", issued["id"]) is None
    assert with_request.destroy().counts.destroyed == 1


def test_a_request_that_nobody_approves_times_out_and_is_removed(with_request, kubectl):
    with_request.write(signing_request(extra='auto_approve = false\n timeouts { create = "1s" }'))
    assert with_request.attempt().errors
    assert kubectl.get("csr", with_request.namespace) is None


def test_an_ephemeral_token_reaches_a_secret_and_not_state(folder, live):
    folder.write(token_request("ephemeral") + write_only_secret("ephemeral.kubernetes_token_request_v1.web.token"))
    folder.settle()
    token = held(live)
    assert claims_of(token)["aud"] == ["first"]
    assert live("secret")["data"]["key"] not in folder.state_text
    assert token not in folder.state_text
    folder.edit("data_wo_revision = 1", "data_wo_revision = 2").settle()
    assert held(live) != token
    folder.destroy()


def test_an_ephemeral_certificate_is_requested_only_by_apply(with_request, live, proxy):
    certificate = "ephemeral.kubernetes_certificate_signing_request_v1.web.certificate"
    with_request.use(proxy.kubeconfig).write(signing_request("ephemeral") + write_only_secret(certificate)).settle()
    assert subject_of(held(live)) == "CN=web"
    proxy.clear()
    assert with_request.plan().is_empty
    assert not proxy.writes
    with_request.destroy()


def test_write_only_data_is_sent_when_its_revision_changes_and_is_never_stored(folder, live, cli):
    def apply_saved_plan():
        saved = folder.path / "saved"
        with folder.project() as project:
            project.save_plan(project.plan(PlanOptions(describe=True)), saved)
        cli(folder.path, "apply", "saved").checked()
        for text in (folder.state_text, gzip.decompress(saved.read_bytes()).decode()):
            for password in ("first-password", "second-password"):
                assert password not in text
                assert base64.b64encode(password.encode()).decode() not in text

    folder.write('variable "password" { ephemeral = true }\n' + write_only_secret("var.password"))
    folder.write('password = "first-password"', "terraform.tfvars")
    apply_saved_plan()
    assert held(live) == "first-password"

    assert folder.write('password = "second-password"', "terraform.tfvars").plan().is_empty
    folder.edit('name = "web"', 'name = "web"\n labels = { a = "b" }')
    apply_saved_plan()
    assert held(live) == "first-password"

    folder.edit("data_wo_revision = 1", "data_wo_revision = 2")
    apply_saved_plan()
    assert held(live) == "second-password"

    folder.write('variable "password" { ephemeral = true }')
    apply_saved_plan()
    assert live("secret") is None


def test_an_ephemeral_value_cannot_go_to_stored_data(folder):
    variable = 'variable "password" {\n ephemeral = true\n default = "x"\n}\n'
    folder.write(variable + write_only_secret("var.password").replace("data_wo          ", "data"))
    assert "ephemeral" in folder.refusal()


def test_the_default_account_is_claimed_in_a_new_namespace(folder, kubectl, namespace):
    folder.write("""
resource "kubernetes_namespace_v1" "own" {
  metadata { name = "NS-own" }
  wait_for_default_service_account = true
}
resource "kubernetes_default_service_account_v1" "own" {
  metadata { namespace = kubernetes_namespace_v1.own.id }
  image_pull_secret { name = "registry" }
}
resource "kubernetes_default_service_account" "existing" {
  metadata { namespace = "NS" }
  automount_service_account_token = false
}
""").settle()
    assert kubectl.get("sa", "default", "-n", f"{namespace}-own")["imagePullSecrets"] == [{"name": "registry"}]
    claimed = kubectl.get("sa", "default", "-n", namespace)
    assert claimed["automountServiceAccountToken"] is False
    folder.destroy(targets=("kubernetes_default_service_account.existing",))
    assert "automountServiceAccountToken" not in (kubectl.get("sa", "default", "-n", namespace) or {})


def test_a_token_secret_waits_for_its_token(folder, namespace):
    annotations = (
        'annotations = { "kubernetes.io/service-account.name" = kubernetes_service_account_v1.web.metadata[0].name }'
    )
    secret = f"""
resource "kubernetes_secret_v1" "web" {{
  {metadata(extra=annotations)}
  type = "kubernetes.io/service-account-token"
}}
"""
    token = folder.write(ACCOUNT + secret + output("kubernetes_secret_v1.web.data.token")).outputs()["it"]
    assert claims_of(token)["sub"] == f"system:serviceaccount:{namespace}:web"
