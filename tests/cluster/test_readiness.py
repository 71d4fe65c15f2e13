import pytest

from hclk8s.cluster.readiness import DONE, FAILED, WAITING, progress
from hclk8s.cluster.troubles import Evidence, find_trouble
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.desired import Wait

READY = Wait(ready=True)
ROLLED_OUT = {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2}
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}
WRITTEN = "2030-01-01T00:00:10Z"


def live(kind, spec=None, status=None, **metadata):
    api_version, _, name = kind.rpartition("/")
    metadata = {"name": "a", "uid": "a", "generation": 2, "managedFields": [{"time": WRITTEN}], **metadata}
    return {"apiVersion": api_version, "kind": name, "metadata": metadata, "spec": spec or {}, "status": status or {}}


def conditions(name, status="True", **more):
    return {"conditions": [{"type": name, "status": status, **more}]}


def overdue(time):
    stalled = conditions("Progressing", "False", reason="ProgressDeadlineExceeded", lastUpdateTime=time)
    return {**ROLLED_OUT, "replicas": 3, **stalled}


@pytest.mark.parametrize(
    ("kind", "spec", "status", "state"),
    [
        ("apps/v1/Deployment", {"replicas": 2}, ROLLED_OUT, DONE),
        ("apps/v1/Deployment", {"replicas": 0}, {}, WAITING),
        ("apps/v1/Deployment", {"replicas": 2}, {**ROLLED_OUT, "observedGeneration": 1}, WAITING),
        ("apps/v1/Deployment", {"replicas": 2}, {**ROLLED_OUT, "replicas": 3}, WAITING),
        ("apps/v1/Deployment", {"replicas": 2}, overdue("2030-01-01T00:10:10Z"), FAILED),
        ("apps/v1/Deployment", {"replicas": 2}, overdue("2030-01-01T00:00:00Z"), WAITING),
        ("apps/v1/Deployment", {"replicas": 2, "paused": True}, {}, DONE),
        ("apps/v1/StatefulSet", {"replicas": 2}, {**ROLLED_OUT, "updatedReplicas": 1}, WAITING),
        (
            "apps/v1/StatefulSet",
            {"replicas": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}},
            {**ROLLED_OUT, "updatedReplicas": 1},
            DONE,
        ),
        ("apps/v1/StatefulSet", ON_DELETE, {}, DONE),
        ("apps/v1/DaemonSet", ON_DELETE, {}, DONE),
        ("apps/v1/DaemonSet", {}, {"observedGeneration": 2, "desiredNumberScheduled": 0}, DONE),
        (
            "apps/v1/DaemonSet",
            {},
            {"observedGeneration": 2, "desiredNumberScheduled": 1, "numberAvailable": 1},
            WAITING,
        ),
        ("batch/v1/Job", {}, {"active": 1}, WAITING),
        ("batch/v1/Job", {"suspend": True}, {}, DONE),
        ("batch/v1/Job", {}, conditions("Failed"), FAILED),
        ("v1/Pod", {}, {"phase": "Failed"}, FAILED),
        ("v1/Service", {"type": "ClusterIP"}, {}, DONE),
        ("v1/Service", {"type": "LoadBalancer"}, {"loadBalancer": {}}, WAITING),
        ("networking.k8s.io/v1/Ingress", {}, {"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}}, DONE),
        ("v1/PersistentVolume", {}, {"phase": "Available"}, DONE),
        ("v1/PersistentVolumeClaim", {}, {"phase": "Lost"}, FAILED),
        ("v1/ResourceQuota", {"hard": {"memory": "1Gi"}}, {"hard": {"memory": "1024Mi"}}, DONE),
        ("v1/ResourceQuota", {"hard": {"pods": "2"}}, {"hard": {"pods": "1"}}, WAITING),
        ("certificates.k8s.io/v1/CertificateSigningRequest", {}, conditions("Approved"), WAITING),
        ("certificates.k8s.io/v1/CertificateSigningRequest", {}, conditions("Denied"), FAILED),
        ("certificates.k8s.io/v1/CertificateSigningRequest", {}, {"certificate": "x"}, DONE),
        ("apiextensions.k8s.io/v1/CustomResourceDefinition", {}, conditions("NamesAccepted", "False"), FAILED),
        ("apiregistration.k8s.io/v1/APIService", {}, conditions("Available", "False"), WAITING),
        ("example.test/v1/Deployment", {}, {"conditions": "odd", "observedGeneration": "abc"}, DONE),
        ("example.test/v1/Widget", {}, conditions("Ready", observedGeneration=1), WAITING),
        ("example.test/v1/Widget", {}, conditions("Stalled"), FAILED),
    ],
)
def test_a_kinds_own_rule(kind, spec, status, state):
    assert progress(live(kind, spec, status), READY).state is state


@pytest.mark.parametrize(
    ("wait", "status", "state"),
    [
        (Wait(phases=("Running",)), {"phase": "Pending"}, WAITING),
        (Wait(phases=("Running",)), {"phase": "Succeeded"}, DONE),
        (Wait(phases=("Succeeded",)), {"phase": "Failed"}, FAILED),
        (Wait(phases=("Failed",)), {"phase": "Failed"}, DONE),
        (Wait(conditions=(("Ready", "True"),)), conditions("Ready"), DONE),
        (Wait(conditions=(("Ready", "True"),)), {"phase": "Failed"}, FAILED),
        (Wait(fields=((("status", "ips", 0), "^10[.]"),)), {"ips": ["10.1"]}, DONE),
        (Wait(fields=((("status", "ips", 1), "*"),)), {"ips": ["10.1"]}, WAITING),
        (Wait(fields=((("status", "ips"), "10"),)), {"ips": ["10.1"]}, FAILED),
        (Wait(fields=((("status", "up"), "^true$"),)), {"up": True}, DONE),
    ],
)
def test_phases_conditions_and_fields(wait, status, state):
    assert progress(live("v1/Pod", status=status), wait).state is state


def test_a_bad_pattern_is_a_clear_error():
    with pytest.raises(DiagnosticError, match="Invalid regular expression"):
        progress(live("v1/Pod"), Wait(fields=((("kind",), "("),)))


def pod(reason, revision="new", restarts=0, message=""):
    container = {"name": "app", "image": "x"}
    state = {"restartCount": restarts, "state": {"waiting": {"reason": reason, "message": message}}}
    return live(
        "v1/Pod",
        {"containers": [container]},
        {"containerStatuses": [container | state]},
        uid="pod",
        creationTimestamp=WRITTEN,
        ownerReferences=[{"uid": "a"}],
        labels={"controller-revision-hash": revision},
    )


def refused(requested, time="2030-01-01T00:00:20Z"):
    message = f"exceeded quota: q, requested: cpu={requested}, used: cpu=1, limited: cpu=1"
    return {"involvedObject": {"uid": "a"}, "reason": "FailedCreate", "message": message, "lastTimestamp": time}


@pytest.mark.parametrize(
    ("around", "expected"),
    [
        (Evidence([pod("ContainerCreating")]), None),
        (Evidence([pod("InvalidImageName", revision="old")]), None),
        (Evidence([pod("CreateContainerConfigError"), pod("InvalidImageName")]), ("image", 0)),
        (Evidence([pod("ImagePullBackOff", message="i/o timeout")]), ("image", 35)),
        (Evidence([pod("CrashLoopBackOff", restarts=1)]), ("crash", None)),
        (Evidence([pod("CrashLoopBackOff", restarts=3)]), ("crash", 12)),
        (Evidence(events=[refused("2")]), ("quota", 5)),
        (Evidence(events=[refused("500m")]), ("quota", 35)),
        (Evidence(events=[refused("2", time="2030-01-01T00:00:00Z")]), None),
    ],
)
def test_how_long_a_trouble_is_put_up_with(around, expected):
    trouble = find_trouble(
        live("apps/v1/StatefulSet", status={"observedGeneration": 2, "updateRevision": "new"}), around
    )
    assert (trouble and (trouble.topic, trouble.patience)) == expected
