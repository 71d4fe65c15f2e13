import os
import shutil
import socket
import ssl
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection

import psutil
import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.sandbox import control, processes
from hclk8s.sandbox.components import Component
from hclk8s.sandbox.control import Sandbox
from hclk8s.sandbox.credentials import Credential
from hclk8s.sandbox.layout import Layout
from hclk8s.sandbox.ports import Ports
from tests.support.clusters import restart_api_server
from tests.support.commands import Kubectl

SLEEP = [sys.executable, "-c", "import time; time.sleep(120)"]


def ports_of(sandbox):
    return Ports.read(Layout(sandbox.folder).ports)


def status_of(port, path, context):
    connection = HTTPSConnection("127.0.0.1", port, context=context, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    finally:
        connection.close()


def test_a_sandbox_starts_once_survives_a_kill_and_leaves_nothing(unstarted_sandbox, tmp_path):
    sandbox = unstarted_sandbox
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Sandbox(sandbox.folder).up(), range(3)))
    first = sandbox.status()
    assert first.ready
    assert set(first.processes) == set(Component)
    assert {child.pid for child in psutil.Process().children()} >= set(first.processes.values())
    kubectl = Kubectl(sandbox.kubeconfig)
    kubectl("create", "configmap", "kept", "--from-literal=a=b")
    (sandbox.state_folder / "default.json").write_text("{}")

    sandbox.stop()
    assert (sandbox.status().ready, sandbox.status().processes) == (False, {})
    with socket.create_server(("127.0.0.1", ports_of(sandbox).api)):
        sandbox.up()
    second = sandbox.status()
    assert second.server != first.server
    assert kubectl.get("configmap", "kept")["data"] == {"a": "b"}

    restart_api_server(sandbox)
    kubectl("run", "web", "--image=web")
    kubectl("wait", "--for=condition=Ready", "pod/web", "--timeout=60s")

    running = [psutil.Process(pid) for pid in sandbox.status().processes.values()]
    assert sandbox.down()
    assert psutil.wait_procs(running, timeout=10)[1] == []
    assert not sandbox.folder.exists()
    assert not sandbox.down()
    assert not os.path.exists(os.path.expanduser("~/.kube"))


def test_it_listens_on_loopback_only(sandbox):
    listening = {
        tuple(connection.laddr)
        for pid in sandbox.status().processes.values()
        for connection in psutil.Process(pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening == {("127.0.0.1", port) for port in ports_of(sandbox)}


def test_only_its_user_can_read_its_credentials(sandbox):
    paths = [sandbox.folder, sandbox.kubeconfig, *map(sandbox.credential, Credential)]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_the_api_server_wants_credentials(sandbox):
    trust = ssl.create_default_context(cafile=sandbox.credential(Credential.CA))
    assert status_of(ports_of(sandbox).api, "/version", trust) == 401


@pytest.mark.parametrize("port", ["etcd", "etcd_peer"])
def test_etcd_wants_a_certificate_of_its_own_authority(sandbox, port):
    def version_with(certificate):
        context = ssl.create_default_context(cafile=sandbox.credential(Credential.ETCD_CA))
        if certificate:
            context.load_cert_chain(sandbox.credential(certificate))
        return status_of(getattr(ports_of(sandbox), port), "/version", context)

    assert version_with(Credential.ETCD) == 200
    for certificate in (None, Credential.API_SERVER):
        with pytest.raises(OSError):
            version_with(certificate)


def test_it_calls_no_webhook(second_sandbox):
    kubectl = Kubectl(second_sandbox.kubeconfig)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = {"url": f"https://127.0.0.1:{listener.getsockname()[1]}/"}
        rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["hooks"]}
        hook = {"name": "a.example.com", "clientConfig": client, "rules": [rule], "sideEffects": "None"}
        schema = {"openAPIV3Schema": {"type": "object"}}
        kubectl.apply(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": "ValidatingWebhookConfiguration",
                "metadata": {"name": "hooks"},
                "webhooks": [{**hook, "admissionReviewVersions": ["v1"]}],
            },
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": "hooks.example.com"},
                "spec": {
                    "group": "example.com",
                    "scope": "Cluster",
                    "names": {"kind": "Hook", "plural": "hooks"},
                    "versions": [
                        {"name": v, "served": True, "storage": v == "v1", "schema": schema} for v in ("v1", "v2")
                    ],
                    "conversion": {
                        "strategy": "Webhook",
                        "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]},
                    },
                },
            },
        )
        kubectl("wait", "--for=condition=Established", "crd/hooks.example.com")
        kubectl.apply({"apiVersion": "example.com/v1", "kind": "Hook", "metadata": {"name": "a"}})
        converted = kubectl.run("get", "--raw=/apis/example.com/v2/hooks/a")
        kubectl("delete", "crd/hooks.example.com", "validatingwebhookconfiguration/hooks", "--wait=false")
        assert "the-sandbox-calls-nothing" in converted.err
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_down_stops_its_own_processes_alone_even_if_the_folder_was_deleted(tmp_path):
    ours, theirs = Layout(tmp_path / "a"), Layout(tmp_path / "ab")
    ours.folder.mkdir()
    theirs.folder.mkdir()
    own, other = (processes.start(layout, Component.ETCD, SLEEP) for layout in (ours, theirs))
    reader = subprocess.Popen([*SLEEP, str(ours.folder)], env={**os.environ, "HCLK8S_SANDBOX": str(ours.folder)})
    try:
        shutil.rmtree(ours.folder)
        Sandbox(ours.folder).down()
        assert own.wait(10) < 0
        assert (other.poll(), reader.poll()) == (None, None)
    finally:
        for process in (own, other, reader):
            process.kill()
            process.wait()


def test_a_folder_that_holds_something_else_is_neither_used_nor_emptied(tmp_path):
    (tmp_path / "main.tf").write_text("")
    with pytest.raises(DiagnosticError, match="is not a sandbox"):
        Sandbox(tmp_path).up()
    assert not Sandbox(tmp_path).down()
    assert os.listdir(tmp_path) == ["main.tf"]


def test_a_failed_start_quotes_the_log_and_leaves_no_process(unstarted_sandbox, monkeypatch):
    failing = [sys.executable, "-c", "raise SystemExit('no room')"]
    monkeypatch.setattr(control, "command_of", lambda name, *_: failing if name is Component.API_SERVER else SLEEP)
    with pytest.raises(DiagnosticError, match=r"(?s)kube-apiserver stopped while starting.*no room"):
        unstarted_sandbox.up()
    assert unstarted_sandbox.status().processes == {}


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(DiagnosticError, match=r"\[sandbox\]"):
        Sandbox()


def test_windows_is_pointed_to_kind_or_minikube(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(DiagnosticError, match="kind or minikube"):
        patch.setattr(sys, "platform", "win32")
        Sandbox()
