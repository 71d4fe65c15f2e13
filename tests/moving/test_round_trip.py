"""Objects of every kind, made by kubectl: imported, planned empty, changed without a restart, and made again."""

import copy
import json
import random

import pytest

from hclk8s.hcl.trees import leaves, without_paths
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.generate.selection import reason_to_leave_out
from hclk8s.mapping.objects import dig
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.operations.import_export.by_name import Request, import_objects
from hclk8s.operations.import_export.selection import Pattern, Selection
from tests.support.clusters import unique_name
from tests.support.commands import Kubectl
from tests.support.folders import Folder
from tests.support.varied_objects import VARIED, label

CATALOG = Catalog()
AWKWARD = ["${a}", "%{ if }", "$${b}", '"', "\\", "\n", "\r\n", "\t", " ", "EOT\n", "é", "😀", "#", "1", "true", "~}"]
POD_EXTRAS = {
    "hostUsers": False,
    "terminationGracePeriodSeconds": 0,
    "enableServiceLinks": False,
    "nodeSelector": {"disk": "ssd"},
    "securityContext": {"fsGroup": 0, "supplementalGroups": [3, 1, 2], "seccompProfile": {"type": "RuntimeDefault"}},
    "tolerations": [{"key": "a", "value": "b"}, {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}],
    "dnsConfig": {"options": [{"name": "edns0"}, {"name": "ndots", "value": "1"}]},
    "imagePullSecrets": [{"name": "keys"}],
    "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}],
}
#: What the provider's types send where an argument is left out.
ALWAYS_SENT = {
    *((name, True) for name in ("automountServiceAccountToken", "enableServiceLinks", "allowPrivilegeEscalation")),
    *((name, False) for name in ("shareProcessNamespace", "privileged", "runAsNonRoot", "optional", "immutable")),
    *(("mountPropagation", "None"), ("operator", "Equal"), ("value", ""), ("divisor", "1"), ("fsType", "")),
    *(("manualSelector", False), ("allowVolumeExpansion", False), ("namespace", "default")),
    *(("parallelism", 1), ("completions", 1), ("backoffLimit", 6)),
}
#: A Secret's data, and the replicas under an autoscaler.
NOT_KEPT = {"Secret-keys": [("data",)], "Deployment-tuned": [("spec", "replicas")]}


def seeded_objects(seed, namespace):
    """The varied objects, with random text and pod settings. What is in no namespace has its name in it instead."""
    chance, objects = random.Random(seed), []

    def text():
        return "".join(chance.choices(AWKWARD, k=chance.randint(0, 6)))

    spelt = json.dumps(VARIED).replace("varied", namespace).replace("defaults.example", f"kinds.{namespace}.example")
    for each in json.loads(spelt):
        if reason_to_leave_out(each, include_managed=False):
            continue
        metadata = each["metadata"]
        metadata["annotations"] = {"example.test/random": text(), "example.test/stage": "first-stage"}
        if CATALOG.kind(each["apiVersion"], each["kind"]).namespaced:
            metadata["namespace"] = namespace
        if pod := dig(each, "spec", "template", "spec"):
            pod |= copy.deepcopy(dict(chance.sample(sorted(POD_EXTRAS.items()), 3)))
            pod["containers"][0].setdefault("env", []).append({"name": "RANDOM", "value": text() + "."})
        if each["kind"] == "APIService":
            del each["spec"]["service"]  # Nothing answers there, which would spoil discovery for other tests.
        objects.append(each)
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": namespace}}
    # A limit range or quota would change or refuse the pods that are made after it.
    order = {"Namespace": -2, "ServiceAccount": -1, "LimitRange": 1, "ResourceQuota": 1}
    return sorted([*objects, account], key=lambda each: order.get(each["kind"], 0))


def read(kubectl, objects):
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return json.loads(kubectl("get", "-f", "-", "-o", "json", "--show-managed-fields", stdin=listed))["items"]


def meaning(live):
    """Each value by its path, apart from those that the round trip is not meant to keep."""
    bare = without_defaults(live, CATALOG.shape(live["apiVersion"], live["kind"]))
    bare = without_paths(bare, [("metadata", "annotations", LAST_APPLIED), *NOT_KEPT.get(label(live), ())])
    found = {}
    for path, value in leaves(bare):
        if "supplementalGroups" in path:  # A set to the provider, which has its own order.
            found[*path[:-1], value] = value
        elif (path[-1], value) not in ALWAYS_SENT:
            found[path] = value
    return found


@pytest.mark.parametrize(("seed", "typed", "verb"), [(1, False, "apply"), (2, True, "create")])
def test_round_trip(second_sandbox, tmp_path_factory, seed, typed, verb):
    kubectl, namespace, elsewhere = Kubectl(second_sandbox.kubeconfig), unique_name("first"), unique_name("other")
    objects = seeded_objects(seed, namespace)
    kubectl(verb, "-f", "-", stdin="\n".join(map(json.dumps, objects)))
    originals = read(kubectl, objects)
    folder = Folder(tmp_path_factory.mktemp("imported"), second_sandbox.kubeconfig, namespace)

    with folder.project() as project:
        patterns = (Pattern(namespace, "*"), Pattern("", f"*{namespace}*"))
        outcome = import_objects(project, Request(Selection(patterns), typed=typed))
    assert len(outcome.imported) == len(objects) - 1, outcome.omissions()
    assert not [(each.address, each.before, each.after) for each in folder.plan().changes if each.is_visible]

    for name, text in outcome.files.items():
        (folder.path / name).write_text(text.replace("first-stage", "second-stage"))
    assert not folder.attempt(wait=False).errors
    for before, after in zip(originals, read(kubectl, objects), strict=True):
        assert after.get("spec") == before.get("spec"), label(before)
        assert after.get("data") == before.get("data"), label(before)
    assert set(folder.actions().values()) <= {"wait"}

    again = Folder(tmp_path_factory.mktemp("again"), second_sandbox.kubeconfig, elsewhere)
    (again.path / "main.tf").write_text(outcome.text.replace(namespace, elsewhere))
    by_kind = {name.split()[0]: str(address) for address, name in outcome.imported}
    assert not again.attempt(wait=False, targets=(by_kind["Namespace"],)).errors
    kubectl("create", "serviceaccount", "default", "-n", elsewhere)
    assert not again.attempt(wait=False, excludes=(by_kind["LimitRange"], by_kind["ResourceQuota"])).errors
    assert not again.attempt(wait=False).errors
    copies = read(kubectl, json.loads(json.dumps(objects).replace(namespace, elsewhere)))
    differences = {}
    for original, made in zip(originals, copies, strict=True):
        first, second = meaning(original), meaning(json.loads(json.dumps(made).replace(elsewhere, namespace)))
        if label(original) != "ServiceAccount-default":
            unlike = {path for path in {*first, *second} if first.get(path) != second.get(path)}
            differences |= {(label(original), *path): (first.get(path), second.get(path)) for path in unlike}
    assert not differences, "\n".join(map(str, differences.items()))
