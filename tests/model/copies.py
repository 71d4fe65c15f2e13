"""A copy of a test's part of the cluster, made with kubectl, and less what the server makes up afresh."""

import base64
import gzip
import json

_KINDS = "configmaps,secrets,services,deployments,statefulsets,daemonsets,jobs,pods"
_MADE_UP = {
    *("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "status"),
    *("controller-uid", "batch.kubernetes.io/controller-uid"),
    *("deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"),
}


def copy_of(kubectl, namespace, *, widgets, namespaces):
    """By kind and name. Pods are listed under their workload's name, and a release stands for its records."""
    kinds = _KINDS + (f",widgets.{namespace}.example.test" if widgets else "")
    found = kubectl.get(kinds, f"--namespace={namespace}")["items"]
    if namespaces:
        found += (each for each in kubectl.get("namespaces")["items"] if f"{namespace}-" in each["metadata"]["name"])
    copy, records = {}, []
    for each in found:
        if each["kind"] == "Pod":
            copy.setdefault(("Pod", each["metadata"]["labels"]["app"]), []).append(_pod(each))
        elif each.get("type") == "helm.sh/release.v1":
            records.append(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(each["data"]["release"])))))
        else:
            copy[each["kind"], each["metadata"]["name"]] = _lasting(each)
    for each in sorted(records, key=lambda each: each["version"]):
        copy["release", each["name"]] = each["info"]["status"], each["config"], each["manifest"]
    return {key: sorted(each) if key[0] == "Pod" else each for key, each in copy.items()}


def differing(before, after):
    return {
        key: (before.get(key), after.get(key)) for key in sorted({*before, *after}) if before.get(key) != after.get(key)
    }


def _pod(pod):
    (container,), status = pod["spec"]["containers"], pod["status"]
    is_ready = any(each["type"] == "Ready" and each["status"] == "True" for each in status.get("conditions", ()))
    return container["image"], json.dumps(container.get("env")), status["phase"], is_ready


def _lasting(tree):
    if isinstance(tree, list):
        return list(map(_lasting, tree))
    if not isinstance(tree, dict):
        return tree
    if tree.get("clusterIP", "None") != "None":
        tree = tree | {"clusterIP": "allocated", "clusterIPs": "allocated"}
    return {name: _lasting(each) for name, each in tree.items() if name not in _MADE_UP}
