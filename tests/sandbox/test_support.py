"""The other tests lean on these tools, so a tool that quietly did nothing would let them pass."""

import json
import os
import ssl
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from hclk8s.sandbox.components import Component
from hclk8s.sandbox.credentials import Credential
from tests.support.clusters import restart_api_server
from tests.support.commands import Kubectl
from tests.support.isolation import isolate
from tests.support.proxy import Before, Hang, LoseReply, Reset, Respond

BODY = json.dumps({"metadata": {"name": "it"}})


@pytest.fixture
def send(sandbox, proxy, namespace):
    trust = ssl.create_default_context(cafile=sandbox.credential(Credential.CA))
    headers = {"Authorization": f"Bearer {sandbox.credential(Credential.ADMIN_TOKEN).read_text()}"}
    with closing(HTTPSConnection(urlsplit(proxy.server).netloc, context=trust)) as connection:

        def request(method, query="", body=None, timeout=30):
            connection.close()
            connection.timeout = timeout
            connection.request(method, f"/api/v1/namespaces/{namespace}/secrets{query}", body, headers)
            return connection.getresponse()

        yield request


def test_the_proxy_records_what_passes(proxy, namespace, send):
    Kubectl(proxy.kubeconfig)("create", "secret", "generic", "a", f"--namespace={namespace}")
    assert [(each.method, each.status) for each in proxy.writes] == [("POST", 201)]
    proxy.clear()
    size = len(send("POST", "?dryRun=All", BODY).read())
    assert (proxy.response_bytes, proxy.writes) == (size, [])


def test_a_rule_takes_only_its_share_of_matching_requests(proxy, send):
    proxy.inject(Reset(), method="DELETE")
    proxy.inject(Reset(), path="/pods")
    rule = proxy.inject(Respond(429, retry_after=3), method="GET", path="/secrets$", skip=1, times=2)
    answers = [(each.status, each.getheader("Retry-After")) for each in (send("GET") for _ in range(4))]
    assert answers == [(200, None), (429, "3"), (429, "3"), (200, None)]
    assert rule.hits == 2


@pytest.mark.parametrize(("fault", "second_status"), [(Reset(), 201), (LoseReply(), 409), (Hang(0.1), 201)])
def test_only_a_lost_reply_is_carried_out(proxy, send, fault, second_status):
    proxy.inject(fault)
    with pytest.raises(ConnectionError):
        send("POST", body=BODY)
    assert send("POST", body=BODY).status == second_status


def test_a_hang_outlasts_the_client(proxy, send):
    proxy.inject(Hang())
    with pytest.raises(TimeoutError):
        send("GET", timeout=0.5)


def test_a_hook_runs_before_its_request(proxy, send, kubectl, namespace):
    proxy.inject(Before(lambda _: kubectl("create", "secret", "generic", "it", f"--namespace={namespace}")))
    assert send("POST", body=BODY).status == 409


def test_a_watch_streams_until_it_is_dropped(proxy, send, kubectl, namespace):
    watch = send("GET", "?watch=true&resourceVersion=0")
    kubectl("create", "secret", "generic", "it", f"--namespace={namespace}")
    assert json.loads(watch.readline())["type"] == "ADDED"
    proxy.drop_connections()
    assert watch.readline() == b""


@pytest.mark.parametrize("rules", ["view", [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]])
def test_an_account_has_its_rights_alone(account, namespace, proxy, rules):
    limited = Kubectl(proxy.kubeconfig_for(account(rules, namespace)))
    assert limited.run("get", "configmaps", f"--namespace={namespace}").code == 0
    assert "Forbidden" in limited.run("get", "secrets", f"--namespace={namespace}").err
    assert "Forbidden" in limited.run("get", "configmaps", "--namespace=default").err


def test_a_restarted_api_server_keeps_its_address_and_objects(second_sandbox):
    kubectl = Kubectl(second_sandbox.kubeconfig)
    before, uid = second_sandbox.status(), kubectl.get("namespace", "default")["metadata"]["uid"]
    restart_api_server(second_sandbox)
    after = second_sandbox.status()
    assert after.processes[Component.API_SERVER] != before.processes[Component.API_SERVER]
    assert (after.server, kubectl.get("namespace", "default")["metadata"]["uid"]) == (before.server, uid)


def test_tofu_reaches_the_sandbox_with_the_real_provider(tofu, kubectl, namespace, tmp_path):
    metadata = f'metadata {{\nname = "it"\nnamespace = "{namespace}"\n}}'
    (tmp_path / "main.tf").write_text(f'resource "kubernetes_config_map_v1" "it" {{\n{metadata}\n}}\n')
    tofu(tmp_path, "apply", "-auto-approve")
    assert tofu(tmp_path, "state", "list").out == "kubernetes_config_map_v1.it\n"
    assert kubectl.get("configmap", "it", f"--namespace={namespace}")["metadata"]["name"] == "it"


def test_the_developers_settings_are_hidden(monkeypatch, tmp_path):
    names = ["KUBECONFIG", "KUBE_HOST", "KUBERNETES_SERVICE_HOST", "TF_VAR_a", "HCLK8S_SANDBOX", "HCLK8S_BACKEND"]
    assert not set(names) & set(os.environ)
    assert Path.home().is_relative_to(os.environ["HCLK8S_TEST_RUN"])
    for name in names:
        monkeypatch.setenv(name, "theirs")
    isolate(monkeypatch, tmp_path, tmp_path)
    assert not set(names) & set(os.environ)
