"""Workloads and their surroundings, as API objects and as blocks."""

import json

LEVEL = "pod-security.kubernetes.io/enforce"
VERSIONS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), "apps/v1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
    **dict.fromkeys(("ReplicationController", "Pod"), "v1"),
}


def an(kind, name, namespace="NS", version="v1", labels=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | ({"labels": labels} if labels else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def container(name="app", **fields):
    return {"name": name, "image": "example.test/app:1", **fields}


def reading(name, key, source="secretKeyRef", **more):
    return {"env": [{"name": "A", "valueFrom": {source: {"name": name, "key": key, **more}}}]}


def workload(name="web", kind="Deployment", namespace="NS", replicas=1, labels=None, pod=None, **app):
    """`pod` has fields of the pod's spec, and `app` those of its one container."""
    selector = {"app": name}
    template = {"metadata": {"labels": selector | (labels or {})}, "spec": {"containers": [container(**app)]}}
    template["spec"] |= pod or {}
    if kind == "Pod":
        return an(kind, name, namespace, labels=template["metadata"]["labels"], spec=template["spec"])
    spec = {"template": template}
    if kind in ("Job", "CronJob"):
        template["spec"]["restartPolicy"] = "Never"
        spec = spec if kind == "Job" else {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": spec}}
    else:
        spec["selector"] = selector if kind == "ReplicationController" else {"matchLabels": selector}
        spec |= {} if kind == "DaemonSet" else {"replicas": replicas}
        spec |= {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}
    return an(kind, name, namespace, VERSIONS[kind], spec=spec)


def label_of(api_object):
    metadata = api_object["metadata"]
    return "_".join(filter(None, (api_object["kind"].lower(), metadata.get("namespace"), metadata["name"])))


def blocks(*objects):
    """The two kinds of manifest, each for some of the kinds."""
    texts = []
    for each in objects:
        if len(each["kind"]) % 2:
            kind, body = "kubectl_manifest", f"wait_for_rollout = false\nyaml_body = yamlencode({json.dumps(each)})"
        else:
            kind, body = "kubernetes_manifest", f"manifest = {json.dumps(each)}"
        texts.append(f'resource "{kind}" "{label_of(each)}" {{\n{body}\n}}\n')
    return "".join(texts)


def alarms(plan):
    """By workload, why it will not start."""
    found = {}
    for each in plan.warnings:
        if each.summary.endswith(" will not start"):
            kind, _, name = each.summary.removesuffix(" will not start").partition(" ")
            key = f"{kind} {name.rpartition('/')[2]}"
            found[key] = f"{found.get(key, '')}{each.detail}"
    return found
