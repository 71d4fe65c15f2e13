import base64
import gzip
import json
import subprocess

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.places.choosing import open_store
from hclk8s.state.terraform.finding import find_terraform_state, terraform_workspaces
from hclk8s.state.terraform.format import parse_terraform_state
from tests.state.samples import record, save

DATA = 'resource "terraform_data" "x" {}'
EMPTY = {"version": 4, "lineage": "l", "serial": 3}


def in_folder(tofu, folder, *args):
    """For subcommands, whose flags come before their arguments."""
    subprocess.run([tofu.program, *args], cwd=folder, check=True, capture_output=True)


def test_opentofus_local_state_is_read(configure, tofu, tmp_path, namespace):
    (tmp_path / "child").mkdir()
    (tmp_path / "child" / "main.tf").write_text('resource "terraform_data" "x" { input = { l = [sensitive(1)] } }')
    configuration = configure(
        'required_providers {\nk8s = { source = "hashicorp/kubernetes" }\n}',
        f"""
        provider "k8s" {{ alias = "eu" }}
        module "child" {{
          source   = "./child"
          for_each = toset(["a.\\"b\\""])
        }}
        resource "kubernetes_secret_v1" "s" {{
          provider = k8s.eu
          count    = 1
          metadata {{
            name      = "s"
            namespace = "{namespace}"
          }}
          data       = {{ key = "hunter2" }}
          depends_on = [module.child]
        }}
        output "ports" {{ value = tolist([80]) }}
        """,
    )
    assert find_terraform_state(configuration, "default", environ={}) is None
    tofu(tmp_path, "apply", "-auto-approve")
    in_folder(tofu, tmp_path, "taint", "kubernetes_secret_v1.s[0]")
    state = find_terraform_state(configuration, "default", environ={})
    secret, data = state.instances
    assert (str(secret.address), str(secret.provider), secret.tainted) == (
        "kubernetes_secret_v1.s[0]",
        "kubernetes.eu",
        True,
    )
    assert secret.dependencies == ("module.child.terraform_data.x",)
    assert secret.attributes["data"] == {"key": "hunter2"}
    assert (data.address.module[0].key, data.provider_type) == ('a."b"', "terraform")
    assert data.sensitive_paths == (("input", "l", 0),)
    assert state.outputs == {"ports": ([80], ["list", "number"], False)}
    assert "hunter2" not in repr(state)


def test_a_local_backends_paths_are_followed(configure, tofu, tmp_path):
    configuration = configure('backend "local" {\nworkspace_dir = "spaces"\n}', DATA)
    tofu(tmp_path, "init", "-backend-config=path=there/main.tfstate")
    tofu(tmp_path, "apply", "-auto-approve")
    tofu(tmp_path, "apply", "-auto-approve", env={"TF_WORKSPACE": "dev"})
    assert find_terraform_state(configuration, "default", environ={}).description.endswith("there/main.tfstate")
    assert find_terraform_state(configuration, "dev", environ={}).description.endswith("spaces/dev/terraform.tfstate")
    assert terraform_workspaces(configuration, environ={}) == ["dev"]


def test_opentofus_secret_is_read_and_left_alone(configure, in_cluster, environ, tofu, tmp_path, kubectl, namespace):
    configuration = configure(in_cluster(), DATA)
    tofu(tmp_path, "apply", "-auto-approve")
    before = kubectl.get("secrets,leases", "-n", namespace, "-l", "tfstate")
    state = find_terraform_state(configuration, "default", environ=environ | {"HCLK8S_BACKEND": "local"})
    assert [str(each.address) for each in state.instances] == ["terraform_data.x"]
    assert find_terraform_state(configuration, "dev", environ=environ) is None
    assert terraform_workspaces(configuration, environ=environ) == ["default"]
    save(open_store(configuration, workspace="default", environ=environ), record("a"))
    assert kubectl.get("secrets,leases", "-n", namespace, "-l", "tfstate") == before
    tofu(tmp_path, "plan", "-detailed-exitcode")


def test_terraforms_chunked_secrets_are_joined_in_order(configure, in_cluster, environ, kubectl, namespace):
    packed = gzip.compress(json.dumps(EMPTY).encode())
    labels = {"tfstate": "true", "tfstateSecretSuffix": "app", "tfstateWorkspace": "default"}
    secrets = [
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "tfstate-default-app" + (f"-part-{n}" if n else ""), "labels": labels},
            "data": {"tfstate": base64.b64encode(packed[5 * n : 5 * n + 5]).decode()},
        }
        for n in range(len(packed) // 5 + 1)
    ]
    assert len(secrets) > 11
    kubectl.apply(*secrets, args=["-n", namespace])
    assert find_terraform_state(configure(in_cluster()), "default", environ=environ).serial == 3
    kubectl("delete", "secret", "-n", namespace, "tfstate-default-app-part-4")
    with pytest.raises(DiagnosticError, match="damaged or missing"):
        find_terraform_state(configure(in_cluster()), "default", environ=environ)


def test_an_encrypted_state_is_named_as_such(configure, tofu, tmp_path):
    encryption = """encryption {
      key_provider "pbkdf2" "key" { passphrase = "long enough for OpenTofu" }
      method "aes_gcm" "aes" { keys = key_provider.pbkdf2.key }
      state { method = method.aes_gcm.aes }
    }"""
    configure(encryption, DATA)
    tofu(tmp_path, "apply", "-auto-approve")
    with pytest.raises(DiagnosticError, match=r"encrypted.*give the encryption block"):
        find_terraform_state(configure(), "default", environ={})


def document(provider='provider["registry.terraform.io/hashicorp/kubernetes"]', **instance):
    resource = {"mode": "managed", "type": "t", "name": "n", "provider": provider}
    return EMPTY | {"resources": [resource | {"instances": [{"attributes": {}} | instance]}]}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("provider.kubernetes.eu", "kubernetes.eu"),
        (
            'module.a.module.provider.provider["registry.terraform.io/alekc/kubectl"]',
            "module.a.module.provider.kubectl",
        ),
        ('provider["registry.opentofu.org/hashicorp/kubernetes"].each["eu"]', 'kubernetes.each["eu"]'),
    ],
)
def test_provider_addresses(written, expected):
    (instance,) = parse_terraform_state(json.dumps(document(written, deposed="00ab")).encode(), "state").instances
    assert (str(instance.provider), instance.deposed) == (expected, "00ab")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"version": 3}, "has version 3"),
        ({"format_version": "1.0"}, "show -json"),
        ({"format": "hclk8s-state"}, "state push"),
        (document(index_key=[]), r"resources\[0\].instances\[0\].index_key"),
        (document("aws"), "not a provider's address"),
        (document(attributes=None), "attributes: expected an object"),
    ],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(DiagnosticError, match=message):
        parse_terraform_state(json.dumps(content).encode(), "state")
