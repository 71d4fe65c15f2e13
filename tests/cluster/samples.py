"""Small API objects for this package's tests."""

from concurrent.futures import ThreadPoolExecutor

from hclk8s.cluster.kinds import DEFINITION, NAMESPACE
from hclk8s.cluster.readiness import DONE, progress
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import Identity, Kind
from tests.support.clusters import eventually, unique_name

API_SERVICE = Kind("apiregistration.k8s.io", "v1", "APIService", "apiservices", False)
DAEMON_SET = Kind("apps", "v1", "DaemonSet", "daemonsets", True)
DEPLOYMENT = Kind("apps", "v1", "Deployment", "deployments", True)
JOB = Kind("batch", "v1", "Job", "jobs", True)
QUOTA = Kind("", "v1", "ResourceQuota", "resourcequotas", True)
ROLE_BINDING = Kind("rbac.authorization.k8s.io", "v1", "RoleBinding", "rolebindings", True)
STATEFUL_SET = Kind("apps", "v1", "StatefulSet", "statefulsets", True)


def body(kind, namespace, name, metadata=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}


def put(cluster, kind, namespace, name, dry_run=False, **fields):
    return cluster.apply(kind, body(kind, namespace, name, **fields), manager="test", force=False, dry_run=dry_run)


def put_all(cluster, kind, places, **fields):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda place: put(cluster, kind, *place, **fields), places))


def identity(kind, namespace, name):
    return Identity(kind.group, kind.name, namespace, name)


def new_namespace(cluster):
    return put(cluster, NAMESPACE, "", unique_name())["metadata"]["name"]


def workload(app="web", image="example.test/app:1", container=None, **spec):
    pod = {"containers": [{"name": "app", "image": image, **(container or {})}]}
    return {
        "selector": {"matchLabels": {"app": app}},
        "template": {"metadata": {"labels": {"app": app}}, "spec": pod},
        **spec,
    }


def job(image="example.test/app:1", **spec):
    return {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": image}]}}, **spec}


def claim(storage_class, size="1Gi"):
    resources = {"requests": {"storage": size}}
    return {"storageClassName": storage_class, "accessModes": ["ReadWriteOnce"], "resources": resources}


def new_custom_kind():
    return Kind(f"{unique_name()}.example.test", "v1", "Widget", "widgets", True)


def definition(kind, served=True, schema=None):
    schema = schema or {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": kind.version, "served": served, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind.name, "plural": kind.plural, "shortNames": ["wg"]}
    return {"group": kind.group, "scope": "Namespaced", "names": names, "versions": [version]}


def define(cluster, kind, **options):
    name = f"{kind.plural}.{kind.group}"
    put(cluster, DEFINITION, "", name, spec=definition(kind, **options))
    eventually(lambda: progress(cluster.get(DEFINITION, "", name), Wait(ready=True)).state is DONE)
    return name
