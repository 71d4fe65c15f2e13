"""The three-way comparison, with no cluster: what each kind of live difference comes to."""

from itertools import product

import pytest

from hclk8s.base.structs import replace
from hclk8s.config.addresses import parse_instance_address
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import Identity
from hclk8s.providers.kubernetes.diff.as_applied import is_as_applied
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import describe, field_set, merge, to_field_paths
from hclk8s.providers.kubernetes.diff.managers import Author, author_of
from hclk8s.providers.kubernetes.diff.secrecy import WITHHELD
from hclk8s.providers.kubernetes.diff.strictness import Strictness
from hclk8s.providers.kubernetes.diff.wanted import Wanted
from hclk8s.state.records import Inherited, ObjectRecord

SHAPE = Catalog().shape("v1", "Pod")
TCP = {"tcpSocket": {"port": 80}}
APP = "spec.containers[name=app]"


def pod(spec=None, metadata=None, **container):
    containers = [{"name": "app", **container}] if container or not spec else None
    parts = {"spec": (spec or {}) | ({"containers": containers} if containers else {})}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", **(metadata or {})}, **parts}


def entry(manager, tree, operation="Update"):
    fields = field_set({name: part for name, part in tree.items() if name in ("metadata", "spec")}, SHAPE)
    fields["f:metadata"].pop("f:name")
    return {"manager": manager, "operation": operation, "apiVersion": "v1", "fieldsV1": fields}


def compare(applied, declared=None, by=None, added=None, live=None, remembered=None, inherited=None, **wanted):
    """We applied one object and now declare another. Manager `by` has `added` fields, leaving `live`."""
    declared, remembered = declared or applied, remembered or applied
    live = live or (merge(applied, added, SHAPE) if added else applied)
    theirs = [entry(by, added)] if by else []
    for each in theirs:
        each["fieldsV1"]["f:spec"].get("f:containers", {}).get('k:{"name":"app"}', {}).pop(".", None)
    live = live | {"metadata": live["metadata"] | {"managedFields": [entry("hclk8s", applied, "Apply"), *theirs]}}
    address = parse_instance_address("kubernetes_pod_v1.web")
    record = ObjectRecord(
        address,
        identity=Identity("", "Pod", "shop", "web"),
        manager="hclk8s",
        sent=remembered,
        returned=remembered,
        inherited=inherited or Inherited(),
    )
    return Comparison(Wanted(declared, SHAPE, "hclk8s", **wanted), record, live)


def outcome(comparison):
    noted = [describe(path) for path, _ in comparison.left_in_place()]
    return comparison.is_unchanged, [describe(path) for path in comparison.removals], noted


PLAIN, COMMAND, LABEL = pod(image="web:1"), pod(command=["sh"]), pod(metadata={"labels": {"team": "a"}})
TOLERATED = pod({"tolerations": [{"key": "a"}]}, image="web:1")
EXTENDED = pod({"tolerations": [{"key": "a", "operator": "Exists"}, {"key": "b"}]})
CASES = {
    "nothing": (compare(PLAIN), (True, [], [])),
    "an edit": (compare(PLAIN, pod(image="web:2")), (False, [], [])),
    "a changed field": (compare(PLAIN, by="operator", added=pod(image="web:2")), (False, [], [])),
    "a default": (compare(PLAIN, live=pod({"dnsPolicy": "ClusterFirst"}, image="web:1")), (True, [], [])),
    "a respelt quantity": (
        compare(pod(resources={"limits": {"cpu": "1000m"}}), live=pod(resources={"limits": {"cpu": "1"}})),
        (True, [], []),
    ),
    "a dropped field": (compare(pod(image="web:1", args=["a"]), PLAIN), (False, [f"{APP}.args"], [])),
    "ours, though state is older": (
        compare(pod(image="web:1", args=["a"]), PLAIN, remembered=PLAIN),
        (False, [f"{APP}.args"], []),
    ),
    "a person's field": (compare(PLAIN, by="k9s", added=COMMAND), (False, [f"{APP}.command"], [])),
    "a predecessor's field": (
        compare(PLAIN, by="HashiCorp", added=COMMAND, inherited=Inherited(managers=("HashiCorp",))),
        (False, [f"{APP}.command"], []),
    ),
    "a sharer's field": (
        compare(PLAIN, by="kubectl-create", added=COMMAND, inherited=Inherited(sharers=("kubectl-create",))),
        (True, [], []),
    ),
    "a stranger's field": (compare(PLAIN, by="operator", added=COMMAND), (True, [], [f"{APP}.command"])),
    "the cluster's field": (compare(PLAIN, by="kube-controller-manager", added=COMMAND), (True, [], [])),
    "a stranger's field, strictly": (
        compare(PLAIN, by="operator", added=COMMAND, strict=Strictness()),
        (False, [f"{APP}.command"], []),
    ),
    "an ignored field, strictly": (
        compare(
            PLAIN,
            by="operator",
            added=COMMAND,
            strict=Strictness(),
            ignored=(("f:spec", "f:containers", 'k:{"name":"app"}', "f:command"),),
        ),
        (True, [], []),
    ),
    "a label": (compare(PLAIN, by="kubectl-label", added=LABEL), (True, [], [])),
    "a label, strictly": (
        compare(PLAIN, by="operator", added=LABEL, strict=Strictness()),
        (False, ["metadata.labels.team"], []),
    ),
    "an excused label, strictly": (compare(PLAIN, by="x", added=LABEL, strict=Strictness(("^te",))), (True, [], [])),
    "another handler": (
        compare(
            pod(livenessProbe=TCP),
            by="operator",
            added=pod(livenessProbe={"exec": {"command": ["true"]}}),
            live=pod(livenessProbe={"exec": {"command": ["true"]}}),
        ),
        (False, [f"{APP}.livenessProbe.exec"], []),
    ),
    "another key": (
        compare(
            pod(env=[{"name": "A", "value": "1"}]),
            by="operator",
            added=pod(env=[{"name": "B", "value": "1"}]),
            live=pod(env=[{"name": "B", "value": "1"}]),
        ),
        (False, [f"{APP}.env[name=B]"], []),
    ),
    "a dropped block with another's field in it": (
        compare(pod(image="web:1", livenessProbe=TCP), PLAIN, "operator", pod(livenessProbe={"timeoutSeconds": 9})),
        (False, [f"{APP}.livenessProbe"], []),
    ),
    "a stranger's additions to an atomic list": (
        compare(TOLERATED, by="operator", added=EXTENDED),
        (True, [], ["spec.tolerations"]),
    ),
    "the same, strictly": (compare(TOLERATED, by="operator", added=EXTENDED, strict=Strictness()), (False, [], [])),
    "a person's additions to an atomic list": (compare(TOLERATED, by="k9s", added=EXTENDED), (False, [], [])),
    "a dropped repeat": (
        compare(pod(env=[{"name": "A", "value": "1"}, {"name": "A"}]), pod(env=[{"name": "A", "value": "1"}])),
        (False, [f"{APP}.env[#=2,name=A]"], []),
    ),
    "a default that was derived once": (
        compare(pod(image="web"), PLAIN, live=pod(image="web", imagePullPolicy="Always")),
        (False, [f"{APP}.imagePullPolicy"], []),
    ),
}


@pytest.mark.parametrize(("comparison", "expected"), CASES.values(), ids=CASES)
def test_what_a_difference_comes_to(comparison, expected):
    assert outcome(comparison) == expected


def test_a_strangers_additions_survive_an_edit_of_the_list():
    edited = pod({"tolerations": [{"key": "z"}]}, image="web:1")
    body = compare(TOLERATED, edited, "operator", EXTENDED).body
    assert body["spec"]["tolerations"] == [{"key": "z", "operator": "Exists"}, {"key": "b"}]


@pytest.mark.parametrize(
    ("author", "managers"),
    [
        (Author.PERSON, ["kubectl", "kubectl-edit", "kubectl.exe", "oc", "k9s", "dashboard", "Headlamp 0.30 (linux"]),
        (Author.CLUSTER, ["kube-controller-manager", "kubelet", "k3s", "deploy@node-1"]),
        (Author.UNKNOWN, ["rancher", "keda", "kube-vip", "odd-program", ""]),
    ],
)
def test_who_a_manager_is(author, managers):
    assert set(map(author_of, managers)) == {author}


def at_a_glance(comparison):
    return is_as_applied(Desired(comparison.wanted.object), SHAPE, comparison.record, comparison.live)


def test_an_object_that_only_the_cluster_has_added_to_is_known_at_a_glance():
    known = {name for name, (comparison, _) in CASES.items() if at_a_glance(comparison)}
    assert known == {"nothing", "a default", "the cluster's field"}


def test_what_is_known_at_a_glance_is_unchanged_in_every_respect():
    pods = [PLAIN, pod(image="web:2"), pod(image="web:1", args=["a"]), pod(image="web:1", tty=True), TOLERATED]
    pods += [pod(image="web:1", tty=1), pod(image="web:1", env=[{"name": "A"}, {"name": "B"}])]
    pods += [pod(image="web:1", env=[{"name": "B"}, {"name": "A"}])]
    writes = [(None, None), *product(("k9s", "operator", "kubelet", "hclk8s"), (COMMAND, LABEL, EXTENDED, *pods[:2]))]
    comparisons = (
        compare(applied, declared, by, added, remembered=remembered)
        for applied, declared, remembered, (by, added) in product(pods, pods, pods, writes)
    )
    known = [each for each in comparisons if at_a_glance(each)]
    assert len(known) > len(pods)
    for each in known:
        assert (outcome(each), each.is_edited, each.has_drifted) == ((True, [], []), False, False)


def test_a_secret_is_known_at_a_glance_only_by_its_live_value():
    path = ("spec", "containers", 0, "image")
    desired, sensitive = Desired(PLAIN, sensitive=(path,)), to_field_paths([path], PLAIN, SHAPE)
    plain, hidden = compare(PLAIN), compare(PLAIN, remembered=pod(image=WITHHELD))
    record = replace(hidden.record, sensitive=sensitive)
    assert is_as_applied(desired, SHAPE, record, plain.live)
    assert not is_as_applied(desired, SHAPE, record, compare(PLAIN, live=pod(image="web:2")).live)
    assert not is_as_applied(desired, SHAPE, plain.record, plain.live), "the record has yet to withhold it"
