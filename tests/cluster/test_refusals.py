"""The wordings that `refusals` relies on, pinned against the real server."""

import pytest

from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import CLAIM, CONFIG_MAP, DEFINITION, POD, SECRET, SERVICE, STORAGE_CLASS
from hclk8s.cluster.refusals import Refusal, classify, field_path, immutable_fields
from hclk8s.mapping.objects import Kind, dig
from tests.cluster.samples import (
    DEPLOYMENT,
    JOB,
    QUOTA,
    ROLE_BINDING,
    STATEFUL_SET,
    body,
    claim,
    define,
    definition,
    job,
    new_custom_kind,
    put,
    workload,
)
from tests.support.clusters import RBAC, eventually, unique_name

PRIORITY_CLASS = Kind("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", False)


def refusal(action, *args, **options):
    with pytest.raises(ApiError) as caught:
        action(*args, **options)
    return caught.value


def attempt(action, *args, **options):
    try:
        action(*args, **options)
    except ApiError as error:
        return classify(error)
    return None


def role(name, kind="ClusterRole"):
    return {"roleRef": {"apiGroup": RBAC, "kind": kind, "name": name}}


def ports(**spec):
    return {"spec": {"ports": [{"port": 80}], **spec}}


@pytest.mark.parametrize(
    ("kind", "before", "after", "fields"),
    [
        (DEPLOYMENT, {"spec": workload("a", replicas=0)}, {"spec": workload("b", replicas=0)}, ("spec.selector",)),
        (DEPLOYMENT, {"spec": workload("a", replicas=0)}, {"spec": workload("b", replicas=-1)}, ()),
        (STATEFUL_SET, {"spec": workload(replicas=0)}, {"spec": workload(replicas=0, serviceName="b")}, ("spec",)),
        (JOB, {"spec": job("a")}, {"spec": job("b")}, ("spec.template",)),
        (CONFIG_MAP, {"immutable": True}, {"immutable": True, "data": {"a": "b"}}, ("data",)),
        (CONFIG_MAP, {}, {"data": {"field is immutable": "b"}}, ()),
        (CONFIG_MAP, {}, {"metadata": {"uid": "another"}}, ()),
        (SECRET, {"type": "a"}, {"type": "b"}, ("type",)),
        (SERVICE, ports(), ports(clusterIP="None"), ("spec.clusterIPs[0]",)),
        (CLAIM, {"spec": claim("a")}, {"spec": claim("b")}, ("spec",)),
        (ROLE_BINDING, role("view"), role("edit"), ("roleRef",)),
        (STORAGE_CLASS, {"provisioner": "a"}, {"provisioner": "b"}, ("provisioner",)),
        (PRIORITY_CLASS, {"value": 1}, {"value": 2}, ("value",)),
    ],
)
def test_immutable_fields(cluster, namespace, kind, before, after, fields):
    place = (namespace if kind.namespaced else "", unique_name())
    put(cluster, kind, *place, **before)
    assert immutable_fields(refusal(put, cluster, kind, *place, dry_run=True, **after)) == fields


def test_a_definitions_own_rule_of_immutability(cluster, namespace):
    kind = new_custom_kind()
    size = {
        "type": "string",
        "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "Value is immutable"}],
    }
    define(cluster, kind, schema={"type": "object", "properties": {"size": size}})
    put(cluster, kind, namespace, "a", size="small")
    assert immutable_fields(refusal(put, cluster, kind, namespace, "a", size="large")) == ("size",)


def test_refusals_of_the_object(cluster, namespace):
    put(cluster, CONFIG_MAP, namespace, "a", data={"x": "1"})
    theirs = body(CONFIG_MAP, namespace, "a", data={"x": "2"})
    pod = {**workload()["template"]["spec"], "serviceAccountName": "absent"}
    assert [
        attempt(put, cluster, CONFIG_MAP, "absent", "a"),
        attempt(put, cluster, new_custom_kind(), namespace, "a"),
        attempt(put, cluster, new_custom_kind()._replace(group="apps"), namespace, "a"),
        attempt(cluster.create, CONFIG_MAP, theirs, namespace=namespace),
        attempt(cluster.apply, CONFIG_MAP, theirs, manager="other", force=False),
        attempt(put, cluster, CONFIG_MAP, namespace, "a", metadata={"resourceVersion": "1"}),
        attempt(put, cluster, CONFIG_MAP, namespace, "a", metadata={"uid": "another"}),
        attempt(put, cluster, CONFIG_MAP, namespace, "b", metadata={"uid": "another"}),
        attempt(put, cluster, CONFIG_MAP, namespace, "a", dtaa={}),
        attempt(put, cluster, CONFIG_MAP, namespace, "UPPER"),
        attempt(put, cluster, POD, namespace, "a", spec=pod),
    ] == [
        Refusal.MISSING_NAMESPACE,
        *[Refusal.MISSING_KIND] * 2,
        Refusal.ALREADY_EXISTS,
        Refusal.FIELD_CONFLICT,
        *[Refusal.STALE] * 3,
        *[Refusal.INVALID] * 2,
        Refusal.ROLE,
    ]


def test_refusals_of_the_account(open_cluster, account, namespace):
    rules = [{"apiGroups": [RBAC], "resources": ["rolebindings"], "verbs": ["*"]}]
    limited = open_cluster(kubeconfig=account(rules, namespace))
    assert attempt(put, limited, SECRET, namespace, "a") is Refusal.NO_RIGHTS
    assert attempt(put, limited, ROLE_BINDING, namespace, "a", **role("cluster-admin")) is Refusal.ROLE
    assert attempt(put, limited, ROLE_BINDING, namespace, "a", **role("absent", "Role")) is Refusal.ROLE


def test_a_quota(cluster, namespace):
    put(cluster, QUOTA, namespace, "q", spec={"hard": {"secrets": "0"}})
    eventually(lambda: dig(cluster.get(QUOTA, namespace, "q"), "status", "used"))
    assert eventually(lambda: attempt(put, cluster, SECRET, namespace, "a", dry_run=True)) is Refusal.QUOTA


def test_a_webhook_that_is_down_is_not_retried(open_cluster, second_sandbox):
    log, kind = [], new_custom_kind()
    cluster, spec = open_cluster(kubeconfig=second_sandbox.kubeconfig, log=log.append), definition(kind)
    spec["versions"].append({**spec["versions"][0], "name": "v2", "storage": False})
    webhook = {"clientConfig": {"url": "https://127.0.0.1:1"}, "conversionReviewVersions": ["v1"]}
    spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    name = put(cluster, DEFINITION, "", f"widgets.{kind.group}", spec=spec)["metadata"]["name"]
    eventually(lambda: attempt(put, cluster, kind._replace(version="v2"), "default", "a") is Refusal.WEBHOOK_DOWN)
    assert sum(" 500 " in each for each in log) == 1
    cluster.delete(DEFINITION, "", name, uid=None)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (500, 'Internal error occurred: failed calling webhook "a.example.test": connection refused'),
        (400, 'admission webhook "a.example.test" does not support dry run'),
    ],
)
def test_admission_webhooks_which_the_sandbox_never_calls(status, message):
    assert classify(ApiError(status, "", message)) is Refusal.WEBHOOK_DOWN


@pytest.mark.parametrize(
    ("field", "path"),
    [
        ("spec.ports[0].name", ("spec", "ports", 0, "name")),
        ("data[app.conf]", ("data", "app.conf")),
        ('.spec.containers[name="app"].image', ("spec", "containers")),
        ("volumeMode", ("spec", "volumeMode")),
        ("<nil>", ()),
    ],
)
def test_field_path(field, path):
    assert field_path(field) == path
