"""Several people and machines with one state."""

import getpass
import json
import re
import threading

import pytest

from hclk8s.engine.model.events import Failed
from tests.faults.samples import IN_CLUSTER, errors, generated, is_write, recorded
from tests.support.blocks import config_map
from tests.support.clusters import eventually
from tests.support.folders import Folder
from tests.support.proxy import Before, Respond

BACKENDS = pytest.mark.parametrize("backend", ["", IN_CLUSTER], ids=["local", "kubernetes"])
CHAIN = config_map("first") + config_map("second", extra="depends_on = [kubernetes_config_map_v1.first]")


@pytest.fixture
def hold(proxy):
    """Keeps the first write to a ConfigMap in flight, until `release.set()`."""
    release = threading.Event()
    rule = proxy.inject(Before(lambda _: release.wait(120)), when=is_write, path="/configmaps/")
    rule.release = release
    yield rule
    release.set()


@BACKENDS
def test_a_second_run_is_told_who_holds_the_lock_or_waits(folder, start, run, hold, backend):
    folder.write(backend + CHAIN)
    first = start("apply", "-auto-approve")
    eventually(lambda: hold.hits)
    refused = run("apply", "-auto-approve")
    assert refused.code == 1
    assert f"{getpass.getuser()}@" in refused.err
    assert folder.actions(), "a plan takes no lock"
    patient = start("apply", "-auto-approve", "-lock-timeout=2m")
    assert any("locked by" in line for line in patient.stderr)
    hold.release.set()
    assert "2 added" in first.communicate()[0]
    assert "No changes" in patient.communicate()[0]
    assert (first.returncode, patient.returncode) == (0, 0)


def test_a_job_that_was_killed_resumes_from_another_folder(folder, proxy, start, cli, objects, tmp_path_factory):
    text = IN_CLUSTER + generated("made", "{}") + config_map(data="{ a = kubernetes_config_map_v1.made.id }")
    proxy.inject(Before(lambda _: job.kill()), when=is_write, path="/configmaps/")
    folder.write(text)
    job = start("apply", "-auto-approve")
    job.wait()
    (made,) = eventually(objects.data)
    elsewhere = Folder(tmp_path_factory.mktemp("elsewhere"), proxy.kubeconfig, folder.namespace).write(text)
    assert "1 added" in cli(elsewhere.path, "apply", "-auto-approve").checked().out
    assert list(objects.data()) == [made, "web"]
    assert not (folder.path / "state").exists()


def test_a_run_whose_lock_is_forced_open_stops_writing(folder, proxy, start, run, hold, objects):
    folder.write(IN_CLUSTER + CHAIN)
    process = start("apply", "-auto-approve")
    eventually(lambda: hold.hits)
    lock_id = re.search(r"force-unlock\s+([\w-]+)", run("apply", "-auto-approve").err)[1]
    run("force-unlock", "-force", lock_id).checked()
    eventually(lambda: any(each.status == 409 and "/leases/" in each.path for each in proxy.writes))
    hold.release.set()
    assert "lock was lost" in process.communicate()[1]
    assert list(objects.data()) == ["first"]
    assert "errored.tfstate" in folder.refusal()
    (folder.path / "errored.tfstate").unlink()
    assert folder.settle().counts.added == 1


def test_nothing_is_deleted_once_the_state_cannot_be_written(folder, proxy, run, objects):
    folder.write(IN_CLUSTER + config_map("old") + config_map(data="{ a = kubernetes_config_map_v1.old.id }")).apply()
    proxy.inject(Respond(403), path="/secrets/tfstate", when=is_write, skip=1, times=None)

    def until_the_run_knows(_):
        eventually(lambda: any(isinstance(event, Failed) for event in folder.events))

    # The update is made; the backend then refuses the intent with the generated name, and "old" has only to be deleted.
    proxy.inject(Before(until_the_run_knows), when=is_write, path="/configmaps/web")
    folder.write(IN_CLUSTER + config_map() + generated("made", "{}"))
    assert "Cannot write the state" in errors(folder.attempt())
    assert list(objects.data()) == ["old", "web"]
    proxy.clear()
    run("state", "push", "errored.tfstate").checked()
    folder.settle()
    assert [name.partition("-")[0] for name in objects.data()] == ["made", "web"]


def test_state_migrates_to_the_cluster_and_back(folder, run):
    folder.write(config_map()).apply()
    assert "-migrate-state" in folder.write(IN_CLUSTER, "backend.tf").refusal()
    run("init", "-migrate-state").checked()
    assert not (folder.path / "state" / "default.json").exists()
    assert folder.write(config_map("added"), "added.tf").settle().counts.added == 1
    assert "-migrate-state" in folder.write("", "backend.tf").refusal()
    run("init", "-migrate-state").checked()
    assert folder.plan().is_empty
    assert len(recorded(folder)) == 2


def test_a_pulled_state_is_pushed_into_a_backend_given_by_flags(folder, run, namespace):
    folder.write(config_map()).apply()
    pulled = run("state", "pull").checked().out
    assert json.loads(pulled) == folder.state
    (folder.path / "state").rename(folder.path / "former")
    folder.write('terraform {\n backend "kubernetes" {}\n}', "backend.tf").write(pulled, "pulled.json")
    run("init", "-backend-config=secret_suffix=app", f"-backend-config=namespace={namespace}").checked()
    run("state", "push", "pulled.json").checked()
    assert folder.plan().is_empty
    folder.write(config_map("added"), "added.tf").apply()
    outdated = run("state", "push", "pulled.json")
    assert outdated.code == 1
    assert "newer" in outdated.err


def test_another_backend_is_refused_by_name_unless_overridden(folder, run, proxy):
    folder.write('terraform {\n backend "consul" {}\n}\n' + config_map())
    refused = run("apply", "-auto-approve")
    assert refused.code == 1
    assert "consul" in refused.err
    assert "HCLK8S_BACKEND" in refused.err
    assert (proxy.requests, (folder.path / "state").exists()) == ([], False)
    assert "1 added" in run("apply", "-auto-approve", env={"HCLK8S_BACKEND": "local"}).checked().out


def test_a_local_backends_path_is_the_state(folder):
    theirs = json.dumps({"version": 4, "lineage": "theirs", "serial": 1, "resources": []})
    folder.write('terraform {\n backend "local" { path = "theirs.json" }\n}\n' + config_map())
    folder.write(theirs, "theirs.json").settle()
    written = json.loads((folder.path / "theirs.json").read_text())
    assert (written["lineage"], [each["name"] for each in written["resources"]]) == ("theirs", ["web"])
