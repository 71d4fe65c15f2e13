"""After `kill -9`, the next run carries on by itself, and leaves no orphan and no duplicate."""

import os
import random
import signal
import time
from contextlib import closing, suppress

import pytest

from hclk8s.engine.model.options import Mode
from tests.faults.forks import Forks
from tests.faults.samples import IN_CLUSTER, block, claim, generated, is_write, recorded
from tests.support.blocks import config_map
from tests.support.certificates import CLIENT_SIGNER, certificate_request
from tests.support.clusters import eventually
from tests.support.proxy import Before, Reset

KILLS_PER_SEED = 13
DESTROYED = None


def configuration(version):
    """Going from one version to another creates, updates, patches, deletes, and replaces in every way."""
    first = "create_before_destroy = true"
    swapped = "kubernetes_config_map_v1.swapped.metadata[0].name"
    return "".join(
        (
            block("service_account", "bare"),
            config_map("updated", data=f'{{ key{version} = "1" }}'),
            config_map("renamed", f"renamed-{version}"),
            config_map("overlapped", f"overlapped-{version}", extra=f"lifecycle {{ {first} }}"),
            config_map("frozen", data=f'{{ version = "{version}" }}', extra="immutable = true"),
            config_map(f"only{version}"),
            generated("remade", f'{{ version = "{version}" }}'),
            generated("swapped", f'{{ version = "{version}" }}', first),
            config_map("user", data=f"{{ uses = {swapped} }}"),
            block("secret", "secret", f'data = {{ key{version} = "hunter2" }}'),
            f"""
resource "kubernetes_config_map_v1_data" "patch" {{
  metadata {{
    name      = "theirs"
    namespace = "NS"
  }}
  data = {{ key{version} = "1" }}
}}
""",
        )
    )


def check(version, folder, objects):
    data = objects.data()
    secrets = {name: each for name, each in objects("Secret").items() if not name.startswith(("hclk8s", "tfstate"))}
    if version is DESTROYED:
        assert (data, secrets, objects("ServiceAccount")) == ({"theirs": {"own": "1"}}, {}, {})
        assert not recorded(folder)
        return
    (remade,), (swapped,) = ([name for name in data if name.startswith(each)] for each in ("remade-", "swapped-"))
    assert data == {
        "updated": {f"key{version}": "1"},
        **{name: {"a": "1"} for name in (f"renamed-{version}", f"overlapped-{version}", f"only{version}")},
        **{name: {"version": str(version)} for name in ("frozen", remade, swapped)},
        "user": {"uses": swapped},
        "theirs": {"own": "1", f"key{version}": "1"},
    }
    assert list(secrets["secret"]["data"]) == [f"key{version}"]
    assert list(objects("ServiceAccount")) == ["bare"]
    assert len(recorded(folder)) == 11
    assert folder.plan().is_empty


@pytest.fixture(scope="module")
def forks():
    with closing(Forks()) as running:
        yield running


def killed(forks, folder, proxy, *, write=None, path="", lands=True, **options):
    """Run until the given write arrives at the proxy. Whether the run got that far."""
    child = forks.start(folder, **options)

    def kill(_request):
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)

    proxy.clear()
    if write is not None:
        proxy.inject(Before(kill), when=is_write, path=path, skip=write)
    if not lands:
        proxy.inject(Reset(), when=is_write, path=path, skip=write)
    was_killed = forks.finish()
    time.sleep(0.05)
    eventually(lambda: sum(each.status is None for each in proxy.writes) <= (not lands))
    proxy.clear()
    return was_killed


def release_lease(folder, objects):
    """Spares the test a term of waiting for each dead holder."""
    for lease in objects("Lease", "coordination.k8s.io/v1").values():
        if holder := lease["spec"].get("holderIdentity"):
            with folder.project() as project:
                project.store.force_unlock(holder)


@pytest.mark.parametrize(("backend", "seed"), [("local", 1), ("local", 2), ("kubernetes", 3), ("kubernetes", 4)])
def test_a_kill_at_any_moment_leaves_no_orphan_and_no_duplicate(forks, folder, proxy, objects, by_hand, backend, seed):
    chance, is_local = random.Random(seed), backend == "local"
    by_hand("create", "configmap", "theirs", "--from-literal=own=1")
    if not is_local:
        folder.write(IN_CLUSTER, "backend.tf")
    reached, kills = DESTROYED, 0
    while kills < KILLS_PER_SEED:
        goal = chance.choice([each for each in (1, 2, DESTROYED) if each != reached])
        folder.write(configuration(goal or 1))
        moment = {"write": chance.randrange(12 if is_local else 24), "lands": chance.random() < 0.7}
        if is_local and chance.random() < 0.3:
            moment = {"dies_at_file_step": chance.randrange(14)}
        parallelism = chance.choice([1, 32])
        kills += killed(forks, folder, proxy, destroy=goal is DESTROYED, parallelism=parallelism, **moment)
        release_lease(folder, objects)
        if is_local:
            assert "hunter2" not in folder.state_text
        # Now and then, the run that should recover is killed too. Whichever does recover may want something else.
        if kills == KILLS_PER_SEED or chance.random() < 0.7:
            reached = chance.choice([goal, 1, 2, DESTROYED])
            folder.write(configuration(reached or 1))
            folder.destroy() if reached is DESTROYED else folder.apply()
            check(reached, folder, objects)


def test_a_namespace_is_recovered_though_nothing_marks_it_as_ours(forks, folder, proxy, kubectl, namespace):
    folder.write('resource "kubernetes_namespace_v1" "own" {\n metadata { name = "NS-own" }\n}')
    assert killed(forks, folder, proxy, write=0)
    assert folder.actions() == {}
    assert killed(forks, folder, proxy, write=0, destroy=True)
    folder.settle()
    assert kubectl.get("namespace", f"{namespace}-own")["status"]["phase"] == "Active"


def test_recovery_does_not_claim_what_someone_else_made_meanwhile(forks, folder, proxy, by_hand, objects):
    assert killed(forks, folder.write(config_map()), proxy, write=0, lands=False)
    by_hand("create", "configmap", "web", "--from-literal=a=1")
    assert "already exists" in folder.refusal()
    folder.destroy()
    assert objects.data() == {"web": {"a": "1"}}


def test_a_dead_runs_request_that_arrives_after_the_next_plan_is_ours(forks, folder, proxy, by_hand, objects):
    assert killed(forks, folder.write(config_map()), proxy, write=0, lands=False)
    late = '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": {"a": "1"}}'
    arrive = Before(lambda _: by_hand("apply", "--server-side", "--field-manager=hclk8s", "-f-", stdin=late))
    proxy.inject(arrive, when=is_write)
    folder.edit('"1"', '"2"').settle()
    assert objects.data() == {"web": {"a": "2"}}


@pytest.mark.parametrize("options", [{}, {"mode": Mode.REFRESH_ONLY}, {"replace": ("kubernetes_config_map_v1.web",)}])
def test_a_half_made_replacement_can_be_called_off(forks, folder, proxy, objects, options):
    folder.write(config_map(name="old", extra="lifecycle { create_before_destroy = true }")).apply()
    assert killed(forks, folder.edit("old", "new"), proxy, write=0)
    folder.write(config_map(name="old")).apply(**options)
    folder.settle()
    assert (list(objects.data()), len(recorded(folder))) == (["old"], 1)


def test_a_triggered_replacement_outlives_a_kill(forks, folder, proxy, objects):
    triggered = "lifecycle { replace_triggered_by = [kubernetes_config_map_v1.cause] }"
    folder.write(config_map("cause", data='{ v = "old" }') + config_map(extra=triggered)).apply()
    before = objects("ConfigMap")["web"]["metadata"]["uid"]
    assert killed(forks, folder.edit("old", "new"), proxy, write=0)
    folder.settle()
    assert objects("ConfigMap")["web"]["metadata"]["uid"] != before


@pytest.mark.parametrize("write", [0, 1], ids=["submitted", "approved"])
def test_a_signing_request_is_carried_on(forks, folder, proxy, kubectl, namespace, write):
    folder.write(f"""
    resource "kubernetes_certificate_signing_request_v1" "web" {{
      metadata {{ name = "NS" }}
      spec {{
        request     = file("request.pem")
        signer_name = "{CLIENT_SIGNER}"
        usages      = ["client auth"]
      }}
    }}""")
    (folder.path / "request.pem").write_text(certificate_request("web"))
    assert killed(forks, folder, proxy, write=write)
    assert folder.settle().counts.added == 1
    assert kubectl.get("csr", namespace) is None


def test_a_rollout_is_still_waited_for_after_a_kill(forks, folder, proxy):
    assert killed(forks, folder.write(claim(storage_class="none")), proxy, write=0)
    assert folder.actions() == {"kubernetes_persistent_volume_claim_v1.data": "wait"}
