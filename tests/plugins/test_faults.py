"""Plugins that crash, hang or are missing, and runs that are killed or interrupted."""

import shutil
import signal

import psutil
import pytest

from hclk8s.base.structs import replace
from tests.plugins.test_lifecycle import errors, thing
from tests.support.clusters import eventually

PASSWORD = 'resource "random_password" "p" { length = 12 }\n'


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("crash", "exited with code 2. The end of its output:\n  panic: it has crashed"),
        ("garble", "does not fit its own schema"),
    ],
)
def test_a_failing_plugin_is_named_and_other_work_finishes(fake, fault, expected):
    fake.write(thing("kept")).apply()
    said = errors(fake.write(thing("kept") + thing(body=f'fault = "{fault}"') + PASSWORD).attempt())
    assert "The plugin registry.opentofu.org/hashicorp/fake has failed" in said
    assert expected in said
    assert "hunter2" not in said
    assert set(fake.records) == {"fake_thing.kept", "random_password.p"}
    assert "fake_thing.a may have been left behind" in fake.warnings()


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("exit", "exited with code 3"), ("silence", "has not announced itself"), ("chatter", "Usage: run me")],
)
def test_a_plugin_that_does_not_start_is_one_error(fake, monkeypatch, fault, expected):
    monkeypatch.setattr("hclk8s.plugins.process.HANDSHAKE_SECONDS", 2 if fault == "silence" else 60)
    fake.write(thing() + thing("b")).settings = replace(fake.settings, environ={"FAKE_FAULT": fault})
    assert fake.refusal().count(expected) == 1


def hanging_apply(fake, offline_cli):
    fake.write(PASSWORD + thing(body='size = random_password.p.result\n fault = "hang"'))
    process = offline_cli.start(fake.path, "apply", "-auto-approve")
    eventually(lambda: (fake.path / "things" / "a").exists())
    return process, psutil.Process(int((fake.path / "pid").read_text()))


def test_a_killed_apply_keeps_its_results_and_leaves_no_plugin(fake, offline_cli):
    process, plugin = hanging_apply(fake, offline_cli)
    with process:
        process.kill()
    eventually(lambda: not plugin.is_running() or plugin.status() == psutil.STATUS_ZOMBIE)
    assert fake.records["random_password.p"].attributes["result"] == fake.things["a"]["thing"]["size"]
    assert "fake_thing.a may have been left behind" in fake.warnings()
    assert fake.edit('"hang"', "null").actions() == {"fake_thing.a": "create"}
    fake.settle()
    assert fake.warnings() == ""


def test_an_interrupt_stops_the_plugin_and_saves_what_it_returns(fake, offline_cli):
    process, _ = hanging_apply(fake, offline_cli)
    process.send_signal(signal.SIGINT)
    assert "half made" in process.communicate()[1]
    assert fake.records["fake_thing.a"].status == "tainted"


def test_all_missing_plugins_are_named_in_one_message(fake):
    fake.write(thing()).apply()
    shutil.rmtree(fake.path / ".terraform")
    said = fake.write(PASSWORD + 'resource "tls_private_key" "k" { algorithm = random_password.p.id }').refusal()
    assert said.count("Plugins are not installed") == 1
    assert [
        name for name in ("hashicorp/fake", "hashicorp/random", "hashicorp/tls", "hclk8s init") if name not in said
    ] == []
    assert "hashicorp/fake" in fake.write("locals {}").refusal()


def test_logs_are_shown_only_when_asked_for(fake, offline_cli):
    fake.write(thing(body='fault = "crash"'))
    assert "hunter2" not in offline_cli(fake.path, "apply", "-auto-approve").err
    assert "hunter2" in offline_cli(fake.path, "apply", "-auto-approve", env={"TF_LOG": "debug"}).err


def test_a_damaged_cache_only_costs_time(fake, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path_factory.mktemp("cache")))
    fake.write(PASSWORD).apply()
    entries = list((cache / "hclk8s" / "plugins").iterdir())
    assert entries
    for each in entries:
        each.write_bytes(each.read_bytes()[:-3] + b"bad")
    assert fake.plan().is_empty
