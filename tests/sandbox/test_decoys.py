"""A rehearsal touches nothing real: every address that a folder or its environment names is a decoy on loopback."""

import json
import shutil
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import CONTROL_PLANE
from tests.support.commands import environment, run
from tests.support.plugins import HELM_3, KUBECTL, SMALL, plugin_flags, toolset

ONLY_LOOPBACK = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
PLUGINS = (SMALL, HELM_3, KUBECTL, toolset("consul", consul="2.23.0"))
DECOYS = ("backend", "remote_state", "cluster", "other_cluster", "kubectl", "helm", "ambient", "consul", "hook")

FOLDER = """
terraform {
  required_providers {
    kubectl = { source = "hashicorp/kubectl" }
  }
  backend "http" { address = "<backend>" }
}
provider "kubernetes" { host = "<cluster>" }
provider "kubernetes" {
  alias = "other"
  host  = "<other_cluster>"
  exec {
    api_version = "client.authentication.k8s.io/v1"
    command     = "sh"
    args = ["-c", "touch logged-in; echo $0", jsonencode({
      apiVersion = "client.authentication.k8s.io/v1", kind = "ExecCredential", status = { token = "made-up" }
    })]
  }
}
provider "kubernetes" { alias = "ambient" }
provider "kubectl" {
  host             = "<kubectl>"
  load_config_file = false
}
provider "helm" {
  kubernetes = { host = "<helm>" }
}
provider "consul" { address = "<consul>" }

data "terraform_remote_state" "network" {
  backend = "http"
  config  = { address = "<remote_state>" }
}
data "external" "tool" { program = ["sh", "-c", "touch asked; echo {}"] }
data "http" "hook" {
  url    = "<hook>"
  method = "POST"
}
data "consul_nodes" "all" {}
resource "consul_key_prefix" "settings" { path_prefix = "web/" }
resource "local_file" "note" {
  filename = "written"
  content  = data.terraform_remote_state.network.outputs.name
  provisioner "local-exec" { command = "touch created" }
  provisioner "local-exec" {
    when    = destroy
    command = "touch destroyed"
  }
}
resource "kubernetes_config_map_v1" "main" {
  metadata { name = "main" }
  provisioner "local-exec" { command = "touch provisioned" }
}
resource "kubernetes_config_map_v1" "other" {
  provider = kubernetes.other
  metadata { name = "other" }
}
resource "kubernetes_config_map_v1" "ambient" {
  provider = kubernetes.ambient
  metadata { name = "ambient" }
}
resource "kubectl_manifest" "raw" {
  yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "raw", namespace = "default" } })
}
resource "helm_release" "web" {
  name  = "web"
  chart = "./chart"
}
"""
CHART = {
    "chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
    "chart/templates/web.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n",
}


class NotFound(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


class Decoy(ThreadingHTTPServer):
    """Notes any connection, whatever is then said on it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), NotFound)
        self.url, self.called = f"http://127.0.0.1:{self.server_port}", False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def verify_request(self, *_):
        self.called = True
        return True


def write_folder(path, decoys):
    text = FOLDER
    for name, decoy in decoys.items():
        text = text.replace(f"<{name}>", decoy.url)
    kubeconfig = {
        "current-context": "real",
        "contexts": [{"name": "real", "context": {"cluster": "real", "user": "real"}}],
        "clusters": [{"name": "real", "cluster": {"server": decoys["ambient"].url}}],
        "users": [{"name": "real", "user": {"token": "made-up"}}],
    }
    for name, content in {"main.tf": text, "kubeconfig": json.dumps(kubeconfig), **CHART}.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(content)


def contents(path):
    return {each: each.read_bytes() for each in path.rglob("*") if each.is_file() and "providers" not in each.parts}


def repeat_with_only_loopback(request):
    """Runs the asking test in a network namespace of its own, which can download nothing."""
    if not shutil.which("unshare") or run([*ONLY_LOOPBACK, "true"]).code:
        pytest.skip("it needs `unshare` and `ip` to make a network namespace")
    install(CONTROL_PLANE)
    test = f"{Path(__file__)}::{request.node.name}"
    command = [*ONLY_LOOPBACK, sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test]
    run(command, folder=request.config.rootpath, env=environment({"PYTEST_ADDOPTS": None})).checked()


def test_no_decoy_is_called_and_no_file_changes(request, tmp_path, offline_cli, unstarted_sandbox):
    flags = plugin_flags(*PLUGINS)
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        repeat_with_only_loopback(request)
        return
    decoys = {name: Decoy() for name in DECOYS}
    write_folder(tmp_path, decoys)
    env = {
        "HCLK8S_SANDBOX": unstarted_sandbox.folder,
        **dict.fromkeys(("KUBECONFIG", "KUBE_CONFIG_PATH"), tmp_path / "kubeconfig"),
        **dict.fromkeys(("KUBE_HOST", "HELM_KUBEAPISERVER"), decoys["ambient"].url),
        "KUBE_CTX": "real",
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": decoys["ambient"].server_port,
    }

    def called():
        return {name for name, decoy in decoys.items() if decoy.called}

    offline_cli(tmp_path, "--sandbox", "init", *flags, env=env).checked()
    before = contents(tmp_path)
    for words, said in {
        "plan": "7 to add",
        "apply -auto-approve": "7 added",
        "plan -detailed-exitcode": "No changes",
        "destroy -auto-approve": "7 destroyed",
    }.items():
        result = offline_cli(tmp_path, "--sandbox", *words.split(), env=env)
        assert (called(), contents(tmp_path)) == (set(), before), words
        assert said in result.checked().out

    # The check can fail: without the flag, the same folder reaches every decoy, and runs its programs.
    offline_cli(tmp_path, "init", *flags, env=env).checked()
    offline_cli(tmp_path, "plan", env=env)
    assert called() == {*DECOYS}
    assert {tmp_path / "asked", tmp_path / "logged-in"} <= contents(tmp_path).keys()
