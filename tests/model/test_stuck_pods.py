"""A StatefulSet that is stuck on a broken pod comes right with the next apply. The controller is the witness.

`make model` also runs the cases that are marked `thorough`.
"""

import json
import os

import pytest

from hclk8s.providers.kubernetes.stuck.rules import claims_lost_with, stuck_after
from tests.helm.conftest import Shop
from tests.support.blocks import config_map, manifest, metadata
from tests.support.clusters import eventually
from tests.support.plugins import HELM_3, mirror_of
from tests.support.proxy import Respond

thorough = pytest.mark.skipif(not os.environ.get("HCLK8S_TEST_SEEDS"), reason="for `make model`")

ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}


def partition(number):
    return {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": number}}}


def pod(ordinal, revision, *, ready=False, owner="set", **more):
    labels, owners = {"controller-revision-hash": revision}, [{"uid": owner, "controller": True}]
    return {
        "metadata": {"name": f"db-{ordinal}", "labels": labels, "ownerReferences": owners, **more},
        "spec": {"containers": [{"image": revision}], "volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]},
        "status": {"conditions": [{"type": "Ready", "status": str(ready)}]},
    }


@pytest.mark.parametrize(
    ("pods", "revisions", "destination", "spec", "expected"),
    [
        ([pod(0, "good"), pod(1, "bad", ready=True), pod(2, "bad")], "good bad", "good", {}, ["db-2"]),
        ([pod(0, "bad"), pod(1, "bad")], "bad bad", "fix", {}, ["db-0", "db-1"]),
        ([pod(0, "bad", owner="other"), pod(1, "bad", deletionTimestamp="now")], "bad bad", "fix", {}, []),
        ([pod(0, "bad")], "good bad", "good", ON_DELETE, []),
        ([pod(0, "bad"), pod(1, "bad")], "bad bad", "fix", partition(1), ["db-1"]),
        ([pod(4, "bad"), pod(5, "bad")], "bad bad", "fix", partition(1) | {"ordinals": {"start": 4}}, ["db-5"]),
        ([pod(2, "bad")], "good bad", "good", partition(3), ["db-2"]),
        ([pod(0, "bad")], "bad worse", "fix", {}, ["db-0"]),
        ([pod(0, "good")], "good bad", "good", {}, []),
        ([pod(0, "good"), pod(1, "bad")], "good good", None, {}, ["db-1"]),
        ([pod(1, "bad")], "good bad", None, {}, []),
    ],
)
def test_only_an_unready_pod_of_the_revision_being_left_is_stuck(pods, revisions, destination, spec, expected):
    status = dict(zip(("currentRevision", "updateRevision"), revisions.split(), strict=True))
    spec = spec | {"template": {"spec": {"containers": [{"image": destination}]}}}
    found = stuck_after(spec, pods, {"metadata": {"uid": "set"}, "status": status}, moves=bool(destination))
    assert [each["metadata"]["name"] for each in found] == expected


def test_a_surplus_pod_may_take_its_claims_along():
    spec = {"replicas": 2, "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}
    assert [claims_lost_with(pod(ordinal, "bad"), spec) for ordinal in (1, 2)] == [(), ("data",)]


def typed(image, replicas=2, spec=""):
    return f"""resource "kubernetes_stateful_set_v1" "db" {{
      {metadata("db")}
      timeouts {{ update = "40s" }}
      spec {{
        replicas     = {replicas}
        service_name = "db"
        {spec}
        selector {{ match_labels = {{ app = "db" }} }}
        template {{
          metadata {{ labels = {{ app = "db" }} }}
          spec {{
            container {{
              name  = "db"
              image = "{image}"
            }}
          }}
        }}
      }}
    }}"""


def spec_of(image, **more):
    labels = {"app": "db"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "db", "image": image}]}}
    return {"replicas": 2, "serviceName": "db", "selector": {"matchLabels": labels}, "template": template} | more


def untyped(image, **more):
    return manifest("db", "apps/v1", "StatefulSet", f"spec = {json.dumps(spec_of(image, **more))}")


class Pods:
    def __init__(self, api, namespace):
        self._api, self._namespace = api, namespace

    def uid(self, name):
        return self._api.list("v1", "Pod", self._namespace).get(name, {}).get("metadata", {}).get("uid")

    def reach(self, *images):
        """Wait until the pods have these images and are ready, apart from the failing ones, and the set knows."""
        expected = [(image, not image.startswith("example.test/")) for image in images]

        def has_arrived():
            pods = self._api.list("v1", "Pod", self._namespace).values()
            statuses = [(each["status"].get("containerStatuses") or [{}])[0] for each in pods]
            live = self._api.list("apps/v1", "StatefulSet", self._namespace)["db"]
            counted = [live["status"].get(name, 0) for name in ("observedGeneration", "replicas", "readyReplicas")]
            is_known = counted == [live["metadata"]["generation"], len(images), sum(ready for _, ready in expected)]
            return is_known and [(each.get("image"), each.get("ready")) for each in statuses] == expected

        eventually(has_arrived, timeout=40)


@pytest.fixture
def pods(api, namespace):
    return Pods(api, namespace)


def named(folder):
    return [each.name for change in folder.plan().changes for each in change.stuck_pods]


def break_second_pod(folder, pods, image, block=typed):
    folder.write(block("db:1")).apply()
    pods.reach("db:1", "db:1")
    folder.write(block(image)).apply(wait=False)
    pods.reach("db:1", image)


def test_the_earlier_configuration_frees_a_stuck_stateful_set(folder, pods, failing_image, proxy, cli):
    break_second_pod(folder, pods, failing_image())
    healthy, stuck = pods.uid("db-0"), pods.uid("db-1")
    folder.write(typed("db:1"))
    assert f"Pod {folder.namespace}/db-1, of " in cli(folder.path, "plan", "-out=saved").checked().out
    (change,) = cli(folder.path, "show", "-json", "saved").json()["resource_changes"]
    assert [(each["name"], each["uid"]) for each in change["stuck_pods"]] == [("db-1", stuck)]
    cli(folder.path, "apply", "saved", env={"KUBECONFIG": proxy.kubeconfig}).checked()
    (deletion,) = (each for each in proxy.writes if each.method == "DELETE")
    assert json.loads(deletion.body)["preconditions"] == {"uid": stuck}
    pods.reach("db:1", "db:1")
    assert pods.uid("db-0") == healthy
    assert folder.plan().is_empty


@thorough
@pytest.mark.parametrize("block", [typed, untyped])
def test_a_run_that_did_not_reach_the_deletion_is_finished_by_the_next(block, folder, pods, failing_image, proxy):
    break_second_pod(folder.use(proxy.kubeconfig), pods, image := failing_image(), block)
    proxy.inject(Respond(403), method="DELETE")
    assert "db-1 is not deleted" in str(folder.write(block("db:2")).apply(wait=False).warnings[0])
    pods.reach("db:1", image)
    assert named(folder) == ["db-1"]
    folder.apply()
    pods.reach("db:2", "db:2")
    assert folder.plan().is_empty


@thorough
def test_a_set_that_someone_has_reverted_is_freed(folder, pods, failing_image, by_hand):
    break_second_pod(folder, pods, image := failing_image())
    by_hand("rollout", "undo", "statefulset/db")
    pods.reach("db:1", image)
    assert named(folder.write(typed("db:1"))) == ["db-1"]
    folder.settle()
    pods.reach("db:1", "db:1")


@thorough
@pytest.mark.parametrize("policy", ["OrderedReady", "Parallel"])
@pytest.mark.parametrize("strategy", [{}, {"updateStrategy": {"type": "RollingUpdate"}}], ids=["default", "bare"])
def test_a_set_that_never_started_is_fixed(policy, strategy, folder, pods, failing_image):
    folder.write(untyped(image := failing_image(), podManagementPolicy=policy, **strategy)).apply()
    pods.reach(*[image] * (2 if policy == "Parallel" else 1))
    folder.write(untyped("db:1", podManagementPolicy=policy, **strategy)).apply(wait=False)
    pods.reach("db:1", "db:1")


@thorough
def test_a_restart_for_a_mended_value_is_not_held_up(folder, pods, failing_image):
    spec = spec_of(image := failing_image())
    spec["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "web"}}]
    folder.write(config_map() + manifest("db", "apps/v1", "StatefulSet", f"spec = {json.dumps(spec)}")).apply()
    pods.reach(image)
    stuck = pods.uid("db-0")
    folder.edit('a = "1"', 'a = "2"').apply(restart_consumers=True)
    eventually(lambda: pods.uid("db-0") not in (None, stuck), timeout=20)


@thorough
def test_a_canary_is_taken_back_by_raising_the_partition(folder, pods, failing_image):
    folder.write(untyped("db:1", **partition(2))).apply()
    pods.reach("db:1", "db:1")
    folder.write(untyped(image := failing_image(), **partition(1))).apply()
    pods.reach("db:1", image)
    folder.write(untyped("db:1", **partition(2))).apply()
    pods.reach("db:1", "db:1")


@thorough
@pytest.mark.parametrize("meanwhile", ["recovers", "is replaced"])
def test_a_pod_that_is_no_longer_the_one_in_the_plan_stays(
    meanwhile, folder, pods, failing_image, proxy, by_hand, sandbox
):
    break_second_pod(folder.use(proxy.kubeconfig), pods, image := failing_image())
    with folder.write(typed("db:1")).project() as project, project.locked("apply"):
        plan = project.plan()
        assert plan.changes[0].stuck_pods
        if meanwhile == "recovers":
            sandbox.fail_image(image, None)
            by_hand("wait", "--for=condition=Ready", "pod/db-1")
        else:
            by_hand("delete", "pod", "db-1", "--force", "--wait=false")
            pods.reach("db:1", image)
        assert not project.apply(plan, wait=False).errors
    assert not [each for each in proxy.writes if each.method == "DELETE"]


@thorough
@pytest.mark.parametrize("history", ["upgrade", "install", "unwaited"])
def test_a_release_does_not_wait_for_its_stuck_pod(history, tmp_path, kubeconfig, namespace, pods, failing_image):
    (tmp_path / "chart/templates").mkdir(parents=True)
    shop, image = Shop(tmp_path, kubeconfig, namespace), failing_image()
    body = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}}
    shop.write("apiVersion: v2\nname: db\nversion: 0.1.0\n", "chart/Chart.yaml")
    shop.write(json.dumps(body | {"spec": spec_of("{{ .Values.image }}")}), "chart/templates/db.yaml")
    shop.release("timeout = 40", image="db:1").init(mirror_of(HELM_3))
    if history != "install":
        shop.apply()
    failed = shop.release("wait = false" if history == "unwaited" else "timeout = 2", image=image).attempt()
    assert bool(failed.errors) == (history != "unwaited")
    pods.reach(*([image] if history == "install" else ["db:1", image]))
    assert named(shop.release("timeout = 40", image="db:1")) == ["db-0" if history == "install" else "db-1"]
    shop.settle()
    pods.reach("db:1", "db:1")
