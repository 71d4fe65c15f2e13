"""Whatever happens to a request, what state says afterwards is true."""

import json
import random
import threading

import pytest

from hclk8s.base.structs import replace
from hclk8s.sandbox.components import Component
from hclk8s.sandbox.credentials import Credential
from tests.faults.samples import block, errors, generated, is_write, quota, recorded
from tests.support.blocks import config_map, deployment
from tests.support.folders import Folder
from tests.support.proxy import Hang, LoseReply, Reset, Respond

WEB = "kubernetes_config_map_v1.web"
PASSING = [Respond(429, retry_after=0), Respond(500), Respond(502, body=b"Bad Gateway"), Reset(), LoseReply()]


def impatient(folder, seconds=1):
    environ = {**folder.settings.environ, "HCLK8S_REQUEST_TIMEOUT": str(seconds)}
    folder.settings = replace(folder.settings, environ=environ)
    return folder


def lose_each_first_reply(proxy):
    """Of every write, and not of its repetition."""
    seen = set()

    def is_first(request):
        key = request.method, request.path, request.headers.get("Content-Type")
        return request.is_write and key not in seen and not seen.add(key)

    proxy.clear()
    return proxy.inject(LoseReply(), when=is_first, times=None)


def test_a_third_of_all_requests_can_fail(folder, proxy, objects):
    chance = random.Random(5)
    rules = [proxy.inject(fault, when=lambda _: chance.random() < 0.08, times=None) for fault in PASSING]
    many = "".join(config_map(f"map{number}") for number in range(12))
    folder.write(many + generated("made", '{ a = "1" }') + deployment(extra="")).settle()
    folder.edit('"1"', '"2"').edit("web:1", "web:2").settle()
    assert list(objects.data().values()) == [{"a": "2"}] * 13
    folder.destroy()
    assert not objects.data()
    assert all(rule.hits for rule in rules)


def test_the_reply_to_any_write_can_be_lost(folder, proxy, objects, by_hand):
    folder.write(config_map(data='{ a = "1", b = "1" }') + generated("made", "{}") + block("service_account", "bare"))
    lost = lose_each_first_reply(proxy)
    folder.settle()
    assert (lost.hits, len(objects.data())) == (3, 2)

    lost = lose_each_first_reply(proxy)
    folder.edit('a = "1", b = "1"', 'a = "2", c = "1"').settle()
    assert (lost.hits, objects.data()["web"]) == (1, {"a": "2", "c": "1"})

    # Removing a field that a person added takes a hand-over first.
    by_hand("patch", "configmap", "web", "-p", '{"data": {"stray": "1", "a": "3"}}')
    lost = lose_each_first_reply(proxy)
    folder.settle()
    assert (lost.hits, objects.data()["web"]) == (2, {"a": "2", "c": "1"})

    lost = lose_each_first_reply(proxy)
    folder.destroy()
    assert (lost.hits, objects.data(), recorded(folder)) == (3, {}, set())


def test_a_lost_create_that_used_up_the_quota_has_succeeded(folder, proxy):
    folder.write(quota('{ secrets = "1" }'), "quota.tf").apply()
    lose_each_first_reply(proxy)
    folder.write(block("secret", "only", 'data = { a = "1" }')).settle()


def test_a_deletion_whose_reply_was_lost_is_still_waited_for(folder, proxy, kubectl, namespace):
    folder.write('resource "kubernetes_namespace_v1" "own" {\n metadata { name = "NS-own" }\n}').apply()
    lose_each_first_reply(proxy)
    folder.destroy()
    assert kubectl.get("namespace", f"{namespace}-own") is None


def test_a_create_that_is_never_answered_is_found_by_the_next_run(folder, proxy, objects):
    proxy.inject(LoseReply(), when=is_write, times=None)
    assert "Cannot reach" in errors(impatient(folder).write(generated("made", "{}")).attempt())
    proxy.clear()
    assert folder.actions() == {}
    folder.destroy()
    assert not objects.data()


def test_a_refused_create_leaves_nothing_in_state(folder, proxy):
    proxy.inject(Respond(403), when=is_write)
    assert "injected" in errors(folder.write(config_map()).attempt())
    assert not recorded(folder)


def test_a_refused_replacement_leaves_the_old_object_in_its_place(folder, proxy):
    folder.write(generated("made", '{ a = "1" }', "create_before_destroy = true")).apply()
    proxy.inject(Respond(403), when=is_write)
    assert folder.edit('"1"', '"2"').attempt().errors
    assert folder.edit('"2"', '"1"').plan().is_empty


def test_a_field_that_was_handed_over_before_a_refusal_is_still_removed(folder, proxy, by_hand, objects):
    folder.write(config_map()).apply()
    by_hand("patch", "configmap", "web", "-p", '{"data": {"stray": "1"}}')
    proxy.inject(Respond(403), when=is_write, skip=1)
    assert folder.attempt().errors
    folder.settle()
    assert objects.data() == {"web": {"a": "1"}}


def test_a_hang_ends_at_the_requests_timeout(folder, proxy, objects):
    hang = proxy.inject(Hang(), when=is_write)
    impatient(folder, 2).write(config_map()).settle()
    assert (hang.hits, list(objects.data())) == (1, ["web"])


@pytest.mark.parametrize("fault", [Respond(500), Respond(404, body=b"no such page"), Respond(401), Reset()], ids=str)
def test_an_error_is_never_read_as_gone(folder, proxy, fault):
    folder.write(config_map()).apply()
    impatient(folder)
    proxy.inject(fault, method="GET", path="/configmaps", times=None)
    assert folder.refusal()
    proxy.clear()
    proxy.inject(fault, method="DELETE", times=None)
    assert folder.write("locals {}").attempt().errors
    assert recorded(folder) == {WEB}


def test_an_expired_page_loses_no_object(folder, proxy, kubectl, namespace):
    """Ours come last, after more objects of others than a first page holds."""
    theirs = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"a-{number}"}} for number in range(80)]
    kubectl("create", "-n", namespace, "-f-", stdin="\n".join(map(json.dumps, theirs)))
    folder.write(config_map(name="web-${count.index}", extra="count = 40")).apply()
    expired = proxy.inject(Respond(410, reason="Expired"), path="continue=")
    assert folder.plan().is_empty
    assert expired.hits == 1


def test_a_restart_of_the_api_server_is_waited_out(tmp_path, second_sandbox):
    folder = Folder(tmp_path, second_sandbox.kubeconfig, "default")
    folder.write(config_map(name="restart-${count.index}", extra="count = 20"))
    restart, writes = threading.Thread(target=second_sandbox.up, kwargs={"controllers": False}), []

    def log(line):
        if line.startswith("PATCH") and "dryRun" not in line:
            writes.append(line)
            if len(writes) == 10:
                second_sandbox.stop(Component.API_SERVER)
                restart.start()

    folder.settings = replace(folder.settings, log=log, parallelism=1)
    folder.apply()
    restart.join()
    assert any("no answer" in line for line in writes)
    assert folder.plan().is_empty


@pytest.fixture
def plugin(folder, proxy, sandbox):
    """The provider gets its token from `plugin.sh`, which notes each of its runs."""
    token = sandbox.credential(Credential.ADMIN_TOKEN).read_text().strip()
    answer = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token}}
    script = folder.path / "plugin.sh"
    script.write_text(f"echo run >> runs\necho '{json.dumps(answer)}'\n")
    provider = f"""provider "kubernetes" {{
      host                   = "{proxy.server}"
      cluster_ca_certificate = file("{sandbox.credential(Credential.CA)}")
      exec {{
        api_version = "client.authentication.k8s.io/v1"
        command     = "sh"
        args        = ["plugin.sh"]
      }}
    }}"""
    folder.write(provider, "provider.tf").write(config_map(name="web-${count.index}", extra="count = 20"))
    return script


def test_a_token_that_expires_during_an_apply_is_renewed_once(folder, proxy, plugin, objects):
    """The first token stops being accepted at the first write."""
    runs = folder.path / "runs"
    refused = proxy.inject(Respond(401), when=lambda each: each.is_write and runs.read_text() == "run\n", times=None)
    folder.apply()
    assert refused.hits
    assert (runs.read_text().count("run"), len(objects.data())) == (2, 20)


def test_a_plugin_that_fails_during_an_apply_is_quoted_and_loses_nothing(folder, proxy, plugin, objects):
    working = plugin.read_text()
    plugin.write_text(f'[ -e runs ] && echo "Please log in again" >&2 && exit 1\n{working}')
    proxy.inject(Respond(401), when=is_write, skip=5, times=None)
    assert "Please log in again" in errors(folder.attempt())
    proxy.clear()
    plugin.write_text(working)
    assert folder.settle().counts.added == 15
    assert len(objects.data()) == 20
