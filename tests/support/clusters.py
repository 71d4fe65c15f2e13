"""Names, accounts and kubeconfigs in a sandbox, and waiting for what its controllers do."""

import base64
import secrets
import time
from contextlib import closing, contextmanager

import yaml

from hclk8s.cluster.connection import connect
from hclk8s.cluster.kinds import NAMESPACE
from hclk8s.mapping.objects import Kind
from hclk8s.sandbox.components import Component
from hclk8s.sandbox.credentials import write_kubeconfig

RBAC = "rbac.authorization.k8s.io"
_SERVICE_ACCOUNT = Kind("", "v1", "ServiceAccount", "serviceaccounts", True)


def unique_name(prefix="test"):
    """Tests share a cluster, so whatever is not inside a test's own namespace needs such a name."""
    return f"{prefix}-{secrets.token_hex(5)}"


@contextmanager
def new_namespaces(kubeconfig):
    """Gives a function that returns a new namespace. Each is made a turn early, so the controllers have filled it."""
    with closing(connect({}, folder=kubeconfig.parent, kubeconfig=kubeconfig, environ={})) as cluster:

        def create():
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": unique_name()}}
            return cluster.apply(NAMESPACE, body, manager="test", force=False)["metadata"]["name"]

        def take():
            made.append(create())
            return made.pop(0)

        made = [create()]
        eventually(lambda: cluster.list(_SERVICE_ACCOUNT, made[0]))
        yield take


def eventually(probe, timeout=60):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(0.1)
    return value


def copy_kubeconfig(source, target, *, server=None, token=None):
    """A kubeconfig like a sandbox's, with another server or token."""
    document = yaml.safe_load(source.read_text())
    cluster, user = document["clusters"][0]["cluster"], document["users"][0]["user"]
    ca = base64.b64decode(cluster["certificate-authority-data"])
    write_kubeconfig(target, server or cluster["server"], ca, token or user["token"])
    return target


def create_account(kubectl, target, rules, namespace=None):
    """Write the kubeconfig of a new service account.

    `rules` is a list of RBAC rules or the name of a ClusterRole, such as "view". They hold in
    `namespace`, or in the whole cluster if there is none.
    """
    name, home = unique_name("account"), namespace or "default"
    scope = "" if namespace else "Cluster"
    metadata = {"name": name, "namespace": home}
    objects = [{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}]
    if isinstance(rules, str):
        role = {"kind": "ClusterRole", "name": rules}
        # The controller manager fills in the aggregated roles, shortly after it starts.
        eventually(lambda: kubectl.get("clusterrole", rules).get("rules"))
    else:
        role = {"kind": f"{scope}Role", "name": name}
        objects.append({"apiVersion": f"{RBAC}/v1", "kind": role["kind"], "metadata": metadata, "rules": list(rules)})
    binding = {"roleRef": {"apiGroup": RBAC, **role}, "subjects": [{"kind": "ServiceAccount", **metadata}]}
    objects.append({"apiVersion": f"{RBAC}/v1", "kind": f"{scope}RoleBinding", "metadata": metadata, **binding})
    kubectl.apply(*objects)
    token = kubectl("create", "token", name, f"--namespace={home}").strip()
    return copy_kubeconfig(kubectl.kubeconfig, target, token=token)


def restart_api_server(sandbox):
    """Kill the API server, and return when a new one answers on the same port."""
    controllers = Component.CONTROLLERS in sandbox.status().processes
    sandbox.stop(Component.API_SERVER)
    sandbox.up(controllers=controllers)
