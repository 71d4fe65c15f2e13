import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hclk8s.cluster.client import PAGE_SIZE
from hclk8s.cluster.errors import ApiError, Unreachable
from hclk8s.cluster.kinds import CONFIG_MAP, NAMESPACE, SECRET
from hclk8s.cluster.request import object_path
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import Kind
from hclk8s.sandbox.components import Component
from tests.cluster.samples import DEPLOYMENT, body, put, put_all, workload
from tests.support.proxy import Hang, LoseReply, Reset, Respond

IMPATIENT = {"HCLK8S_REQUEST_TIMEOUT": "1.5"}


def test_an_objects_life(cluster, namespace):
    assert put(cluster, CONFIG_MAP, namespace, "a", dry_run=True)["metadata"]["name"] == "a"
    assert cluster.get(CONFIG_MAP, namespace, "a") is None
    uid = put(cluster, CONFIG_MAP, namespace, "a", data={"x": "1"})["metadata"]["uid"]
    cluster.json_patch(CONFIG_MAP, namespace, "a", [{"op": "add", "path": "/data/y", "value": "2"}], manager="test")
    live = cluster.merge_patch(CONFIG_MAP, namespace, "a", {"data": {"x": None}})
    assert cluster.replace(CONFIG_MAP, {**live, "data": {**live["data"], "z": "3"}})["data"] == {"y": "2", "z": "3"}
    with pytest.raises(ApiError, match="UID in the precondition"):
        cluster.delete(CONFIG_MAP, namespace, "a", uid="another")
    assert cluster.delete(CONFIG_MAP, namespace, "a", uid=uid) is None
    assert cluster.delete(CONFIG_MAP, namespace, "a", uid=uid) is None
    assert cluster.get(CONFIG_MAP, namespace, "a") is None


def test_an_object_that_lingers_is_returned_each_time(cluster, namespace):
    put(cluster, CONFIG_MAP, namespace, "held", metadata={"finalizers": ["example.test/hold"]})
    for _ in range(2):
        assert cluster.delete(CONFIG_MAP, namespace, "held", uid=None)["metadata"]["deletionTimestamp"]
        assert cluster.delete(NAMESPACE, "", namespace, uid=None)["status"]["phase"] == "Terminating"


def test_any_text_survives_the_servers_yaml_parser(cluster, namespace):
    text = "".join(map(chr, [*range(0x100), 0x2028, 0x20, 0x2029, 0xFEFF, 0xFFFD, 0xFFFE, 0xFFFF, 0x1F600]))
    assert put(cluster, CONFIG_MAP, namespace, "a", data={"text": text})["data"]["text"] == text


def test_names_stay_names(cluster, namespace):
    role = Kind("rbac.authorization.k8s.io", "v1", "Role", "roles", True)
    put(cluster, role, namespace, "a:b ?x=1#é")
    assert cluster.get(role, namespace, "a:b ?x=1#é")["metadata"]["name"] == "a:b ?x=1#é"
    assert cluster.get(role, namespace, "a:b ") is None


@pytest.mark.parametrize("place", [("a", ""), ("a", "."), ("a", ".."), ("a", "b/c"), ("..", "a"), ("", "a")])
def test_a_name_that_would_address_something_else_is_refused(place):
    with pytest.raises(DiagnosticError):
        object_path(CONFIG_MAP, *place)


@pytest.mark.parametrize(
    "fault",
    [Respond(429), Respond(500), Respond(502, body=b"<html>"), Respond(503), Respond(504), Reset(), LoseReply()],
)
def test_a_passing_fault_is_retried(proxied, proxy, namespace, fault):
    proxied.version()
    proxy.inject(fault, method="PATCH", times=2)
    assert put(proxied, CONFIG_MAP, namespace, "a")["metadata"]["uid"]
    assert len(proxy.writes) == 3


def test_retry_after_is_obeyed(proxied, proxy):
    proxy.inject(Respond(429, retry_after=1))
    began = time.monotonic()
    proxied.version()
    assert time.monotonic() - began >= 1


def test_a_hang_is_retried(open_cluster, proxy):
    hang = proxy.inject(Hang())
    assert open_cluster(kubeconfig=proxy.kubeconfig, env=IMPATIENT).version()["major"] == "1"
    assert hang.hits == 1


@pytest.mark.parametrize(
    "fault",
    [Respond(404), Respond(404, body=b"Not Found"), Respond(200, body=b"Log in"), Respond(302), Respond(500), Reset()],
)
def test_an_error_is_never_gone(open_cluster, proxy, fault):
    cluster = open_cluster(kubeconfig=proxy.kubeconfig, env=IMPATIENT)
    proxy.inject(fault, times=None)
    with pytest.raises((ApiError, Unreachable)):
        cluster.get(CONFIG_MAP, "default", "absent")
    with pytest.raises((ApiError, Unreachable)):
        cluster.delete(CONFIG_MAP, "default", "absent", uid="x")


def test_a_create_whose_reply_was_lost(proxied, proxy, namespace):
    proxied.version()
    proxy.inject(LoseReply(), method="POST")
    with pytest.raises(ApiError) as caught:
        proxied.create(SECRET, body(SECRET, namespace, "a"), namespace=namespace)
    assert (caught.value.reason, caught.value.retried) == ("AlreadyExists", True)
    proxy.inject(LoseReply(), method="POST")
    with pytest.raises(Unreachable):
        proxied.create(SECRET, body(SECRET, namespace, "", {"generateName": "b-"}), namespace=namespace)
    assert len(proxied.list(SECRET, namespace)) == 2


def test_a_mistake_that_the_server_calls_a_500_is_not_retried(proxied, proxy, namespace):
    twice = {"env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]}
    with pytest.raises(ApiError, match="duplicate entries") as caught:
        put(proxied, DEPLOYMENT, namespace, "a", spec=workload(container=twice))
    assert (caught.value.status, len(proxy.requests)) == (500, 1)


def test_a_cluster_that_never_answered_is_given_up_once_for_all(open_cluster):
    log = []
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cluster = open_cluster({"host": f"http://127.0.0.1:{closed.getsockname()[1]}"}, log=log.append)
        for _ in range(50):
            with pytest.raises(Unreachable, match="Connection refused"):
                cluster.version()
    assert len(log) <= 5


def test_one_request_that_always_fails_does_not_stop_the_others(open_cluster, proxy, namespace):
    cluster = open_cluster(kubeconfig=proxy.kubeconfig, env=IMPATIENT)
    cluster.version()
    proxy.inject(Reset(), path="/cursed", times=None)
    with pytest.raises(Unreachable):
        put(cluster, CONFIG_MAP, namespace, "cursed")
    assert put(cluster, CONFIG_MAP, namespace, "fine")["metadata"]["uid"]


def test_a_restart_of_the_api_server_is_waited_out(open_cluster, second_sandbox):
    cluster = open_cluster(kubeconfig=second_sandbox.kubeconfig)
    uid = cluster.fingerprint().uid
    second_sandbox.stop(Component.API_SERVER)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(cluster.get, NAMESPACE, "", "kube-system")
        second_sandbox.up(controllers=False)
        assert answer.result()["metadata"]["uid"] == uid


def test_a_list_is_paged_and_starts_again_when_a_page_expires(cluster, proxied, proxy, namespace):
    names = [f"s{number:03}" for number in range(PAGE_SIZE + 1)]
    put_all(cluster, SECRET, [(namespace, name) for name in names], stringData={"a": "b"})
    expired = proxy.inject(Respond(410, reason="Expired"), path="continue=")
    items = proxied.list(SECRET, namespace, metadata_only=True)
    assert [each["metadata"]["name"] for each in items] == names
    assert (expired.hits, items[0]["kind"], "data" in items[0]) == (1, "Secret", False)


def test_the_log_has_a_line_for_each_request_and_nothing_secret(open_cluster, kubeconfig, namespace):
    log = []
    put(open_cluster(kubeconfig=kubeconfig, log=log.append), SECRET, namespace, "a", stringData={"key": "hunter2"})
    (line,) = log
    path = f"/api/v1/namespaces/{namespace}/secrets/a?fieldManager=test&fieldValidation=Strict"
    assert line.split()[:-1] == ["PATCH", path, "201"]


def test_warnings_are_collected_once(cluster, namespace):
    for _ in range(2):
        cluster.list(Kind("", "v1", "Endpoints", "endpoints", True), namespace)
    assert sum("v1 Endpoints is deprecated" in each for each in cluster.warnings) == 1
