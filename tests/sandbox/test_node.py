import json
from functools import partial
from ipaddress import ip_address

import pytest

from hclk8s.mapping.objects import dig
from hclk8s.sandbox.images import Failure
from tests.support.clusters import eventually, unique_name

GROUPS = {"Deployment": "apps/", "StatefulSet": "apps/", "DaemonSet": "apps/", "Job": "batch/"}
GROUPS |= {"Ingress": "networking.k8s.io/", "StorageClass": "storage.k8s.io/"}


def manifest(kind, name="it", **fields):
    return {"apiVersion": f"{GROUPS.get(kind, '')}v1", "kind": kind, "metadata": {"name": name}, **fields}


def pod_spec(image="web", container=None, **fields):
    return {"containers": [{"name": "main", "image": image, **(container or {})}], **fields}


def workload(kind, spec=None, **fields):
    template = {"metadata": {"labels": {"app": "it"}}, "spec": spec or pod_spec()}
    selector = {} if kind == "Job" else {"selector": {"matchLabels": {"app": "it"}}}
    return manifest(kind, spec={"template": template, **selector, **fields})


def claim_spec(**fields):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **fields}


def consumer():
    return manifest("Pod", spec=pod_spec(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "it"}}]))


class Namespace:
    def __init__(self, kubectl, name):
        self.kubectl = partial(kubectl, f"--namespace={name}")
        self.get = partial(kubectl.get, f"--namespace={name}")
        self.apply = partial(kubectl.apply, args=[f"--namespace={name}"])

    def until(self, kind, *path, equals=None, name="it"):
        def reached():
            value = dig(self.get(kind, name), *path)
            return value if equals is None else value == equals

        return eventually(reached)

    def until_waiting(self, reason, statuses="containerStatuses"):
        self.until("pod", "status", statuses, 0, "state", "waiting", "reason", equals=reason)
        return self.get("pod", "it")["status"]


@pytest.fixture
def here(kubectl, namespace):
    return Namespace(kubectl, namespace)


@pytest.fixture
def fail(sandbox):
    image = unique_name("image")
    yield lambda failure: sandbox.fail_image(image, failure) or image
    sandbox.fail_image(image, None)


@pytest.mark.parametrize(
    "body",
    [
        workload("Deployment", pod_spec(nodeSelector={"pool": "gpu"}), replicas=3),
        workload("DaemonSet", pod_spec(initContainers=[{"name": "first", "image": "setup"}])),
        workload(
            "StatefulSet", replicas=2, volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim_spec()}]
        ),
    ],
    ids=lambda body: body["kind"],
)
def test_a_workload_rolls_out_updates_and_goes(here, body):
    target = f"{body['kind']}/it"
    here.apply(body)
    here.kubectl("rollout", "status", target)
    here.kubectl("set", "image", target, "main=web:2")
    here.kubectl("rollout", "status", target)
    assert "web:2" in here.kubectl("get", "pods", "--output=jsonpath={..containerStatuses[0].image}")
    here.kubectl("delete", target, "--cascade=foreground")
    assert here.kubectl("get", "pods", "--output=name") == ""


def test_a_namespace_goes_without_sitting_out_its_pods_grace_period(here, kubectl, namespace):
    here.apply(workload("Deployment", pod_spec(terminationGracePeriodSeconds=3600), replicas=3))
    here.kubectl("rollout", "status", "deployment/it")
    kubectl("delete", "namespace", namespace, "--timeout=120s")
    assert kubectl.get("namespace", namespace) is None


def test_a_job_completes(here):
    here.apply(workload("Job", pod_spec(restartPolicy="Never"), completions=2))
    here.until("job", "status", "completionTime")
    assert here.get("job", "it")["status"]["succeeded"] == 2


@pytest.mark.parametrize(("policy", "limit"), [("Never", 0), ("OnFailure", 2)])
def test_a_crashing_job_fails(here, fail, policy, limit):
    here.apply(workload("Job", pod_spec(fail(Failure.CRASHING), restartPolicy=policy), backoffLimit=limit))
    here.kubectl("wait", "--for=condition=Failed", "job/it", "--timeout=60s")
    assert here.get("job", "it")["status"]["conditions"][-1]["reason"] == "BackoffLimitExceeded"


def test_an_unpullable_image_backs_off_until_it_is_restored(here, fail):
    image = fail(Failure.UNPULLABLE)
    here.apply(manifest("Pod", spec=pod_spec(image)))
    status = here.until_waiting("ImagePullBackOff")
    assert status["phase"] == "Pending"
    assert image in status["containerStatuses"][0]["state"]["waiting"]["message"]
    fail(None)
    here.until("pod", "status", "phase", equals="Running")


def test_a_crashing_image_loops(here, fail):
    here.apply(manifest("Pod", spec=pod_spec(fail(Failure.CRASHING))))
    status = here.until_waiting("CrashLoopBackOff")
    assert (status["phase"], status["containerStatuses"][0]["ready"]) == ("Running", False)
    assert status["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] == 1


def test_a_crashing_init_container_holds_the_others_back(here, fail):
    here.apply(manifest("Pod", spec=pod_spec(initContainers=[{"name": "first", "image": fail(Failure.CRASHING)}])))
    status = here.until_waiting("CrashLoopBackOff", "initContainerStatuses")
    assert status["phase"] == "Pending"
    assert status["containerStatuses"][0]["state"] == {"waiting": {"reason": "PodInitializing"}}


def test_a_pod_waits_for_its_secret_and_its_key_but_not_for_an_optional_one(here):
    variables = {
        "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "it", "key": "a"}}}],
        "envFrom": [{"configMapRef": {"name": "absent", "optional": True}}],
    }
    here.apply(manifest("Pod", spec=pod_spec(container=variables)))
    status = here.until_waiting("CreateContainerConfigError")
    assert status["containerStatuses"][0]["state"]["waiting"]["message"] == 'secret "it" not found'
    here.apply(manifest("Secret", stringData={"b": "1"}))
    eventually(lambda: "couldn't find key a in Secret" in here.kubectl("get", "pod/it", "--output=json"))
    here.apply(manifest("Secret", stringData={"a": "1"}))
    here.until("pod", "status", "phase", equals="Running")


def test_a_pod_waits_for_a_volume_and_an_event_says_so(here):
    here.apply(manifest("Pod", spec=pod_spec(volumes=[{"name": "settings", "configMap": {"name": "it"}}])))
    here.until_waiting("ContainerCreating")
    events = eventually(lambda: here.kubectl("get", "events", "--field-selector=reason=FailedMount"))
    assert 'configmap "it" not found' in events
    here.apply(manifest("ConfigMap"))
    here.until("pod", "status", "phase", equals="Running")


def test_a_pod_waits_for_its_claim(here):
    here.apply(consumer())
    assert 'persistentvolumeclaim "it" not found' in here.until("pod", "status", "conditions", 0, "message")
    here.apply(manifest("PersistentVolumeClaim", spec=claim_spec()))
    here.until("pod", "status", "phase", equals="Running")


def test_a_claim_is_bound_and_grown_and_its_volume_goes_with_it(here):
    here.apply(manifest("PersistentVolumeClaim", "classless", spec=claim_spec(storageClassName="")))
    here.apply(manifest("PersistentVolumeClaim", spec=claim_spec()))
    here.until("pvc", "status", "phase", equals="Bound")
    assert here.get("pvc", "classless")["status"]["phase"] == "Pending"
    here.apply(manifest("PersistentVolumeClaim", spec=claim_spec(resources={"requests": {"storage": "3Gi"}})))
    here.until("pvc", "status", "capacity", "storage", equals="3Gi")
    volume = here.get("pvc", "it")["spec"]["volumeName"]
    here.kubectl("delete", "pvc", "it", "classless")
    eventually(lambda: here.get("pv", volume) is None)


@pytest.mark.parametrize("provisioner", ["ebs.csi.aws.com", "kubernetes.io/gce-pd", "kubernetes.io/no-provisioner"])
def test_a_claim_may_wait_for_its_first_consumer(here, provisioner):
    name = unique_name()
    here.apply(manifest("StorageClass", name, provisioner=provisioner, volumeBindingMode="WaitForFirstConsumer"))
    if provisioner.endswith("no-provisioner"):
        spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "2Gi"}, "storageClassName": name}
        here.apply(manifest("PersistentVolume", name, spec={**spec, "csi": {"driver": "disk", "volumeHandle": "a"}}))
    here.apply(manifest("PersistentVolumeClaim", spec=claim_spec(storageClassName=name)))
    eventually(lambda: "WaitForFirstConsumer" in here.kubectl("get", "events"))
    assert here.get("pvc", "it")["status"]["phase"] == "Pending"
    here.apply(consumer())
    here.until("pod", "status", "phase", equals="Running")
    assert here.get("pvc", "it")["status"]["phase"] == "Bound"


def test_a_volume_whose_release_would_delete_local_files_is_refused(kubectl, tmp_path):
    def try_volume(policy):
        spec = {
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Gi"},
            "persistentVolumeReclaimPolicy": policy,
        }
        body = manifest("PersistentVolume", unique_name(), spec={**spec, "hostPath": {"path": f"{tmp_path}/tmp/data"}})
        return kubectl.run("create", "--dry-run=server", "--filename=-", stdin=json.dumps(body))

    eventually(lambda: "would remove that path" in try_volume("Delete").err)
    assert try_volume("Retain").code == 0


def test_load_balancers_and_ingresses_get_loopback_addresses(here):
    here.apply(
        manifest(
            "Service", spec={"type": "LoadBalancer", "allocateLoadBalancerNodePorts": False, "ports": [{"port": 80}]}
        ),
        manifest("Ingress", spec={"defaultBackend": {"service": {"name": "it", "port": {"number": 80}}}}),
    )
    for kind in ("service", "ingress"):
        assert ip_address(here.until(kind, "status", "loadBalancer", "ingress", 0, "ip")).is_loopback
