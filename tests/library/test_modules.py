"""Every module in one apply, in a namespace that enforces the `restricted` level."""

import base64
import json
import shutil
from pathlib import Path

from hclk8s.config.loader import LIBRARY
from tests.support.clusters import eventually, unique_name

CONFIGURATION = Path(__file__).parent / "every_module"
PASSWORD = "correct-horse-battery"
KINDS = (
    "deployments,statefulsets,daemonsets,jobs,cronjobs,services,ingresses,horizontalpodautoscalers,configmaps,secrets,"
    "serviceaccounts,roles,rolebindings,persistentvolumeclaims,networkpolicies"
)
CLUSTER_KINDS = "clusterroles,clusterrolebindings,persistentvolumes"
MADE_BY_CONTROLLERS = {"ConfigMap/kube-root-ca.crt", "ServiceAccount/default", "PersistentVolumeClaim/data-db-0"}
# What differs between any two applies of one configuration.
ALLOCATED = {"clusterIP", "clusterIPs", "nodePort", "uid", "controller-uid", "batch.kubernetes.io/controller-uid"}
BOOKKEEPING = {"creationTimestamp", "finalizers", "generation", "managedFields", "resourceVersion", "status"}


class Installation:
    """A copy of the configuration, with a namespace of its own."""

    def __init__(self, folder, kubectl):
        self.folder, self.kubectl, self.namespace = folder, kubectl, unique_name()
        self.env = {"TF_VAR_namespace": self.namespace}
        shutil.copytree(CONFIGURATION, folder)
        (folder / "files" / "nested").mkdir(parents=True)
        files = {"app.conf": b"a\r\n", "logo.bin": b"\xff\0", "notes.md": b"notes", "nested/deep": b""}
        for name, content in files.items():
            (folder / "files" / name).write_bytes(content)
        kubectl("create", "namespace", self.namespace)
        kubectl("label", "namespace", self.namespace, "pod-security.kubernetes.io/enforce=restricted")

    def objects(self):
        """By kind and name, with the namespace's name as NS."""
        found = self.kubectl.get(f"{KINDS},{CLUSTER_KINDS}", f"--namespace={self.namespace}")["items"]
        ours = [o for o in found if self.namespace in o["metadata"].get("namespace", o["metadata"]["name"])]
        ours = json.loads(json.dumps(ours).replace(self.namespace, "NS"))
        named = {f"{o['kind']}/{o['metadata']['name']}": o for o in ours}
        return {name: o for name, o in named.items() if name not in MADE_BY_CONTROLLERS}

    def wait_for_reserved_volume(self):
        """The controller may take 15 s to come round to it."""
        bound = "--for=jsonpath={.status.phase}=Bound"
        self.kubectl("wait", "pvc/uploads", f"--namespace={self.namespace}", bound, "--timeout=90s")

    def may(self, user, *request):
        answer = self.kubectl.run("auth", "can-i", *request, f"--as={user}", f"--namespace={self.namespace}")
        return {"yes": True, "no": False}[answer.out.strip()]


def comparable(value):
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    left_out = ALLOCATED | BOOKKEEPING
    if value.get("clusterIP") == "None":
        left_out -= {"clusterIP"}
    if str(value.get("volumeName")).startswith("pvc-"):
        left_out |= {"volumeName"}
    if "hclk8s/cluster-role" in value:
        left_out |= {"hclk8s/cluster-role"}  # A digest of the namespace's name.
    return {key: comparable(item) for key, item in value.items() if key not in left_out}


def pod(workload):
    return workload["spec"]["template"]["spec"]


def check_the_short_web_service(objects):
    deployment, service = objects["Deployment/web"], objects["Service/web"]["spec"]
    assert service["selector"] == deployment["spec"]["template"]["metadata"]["labels"]
    assert not service["selector"].items() <= objects["Job/web"]["spec"]["template"]["metadata"]["labels"].items()
    assert service["ports"] == [{"name": "main", "port": 8080, "targetPort": 8080, "protocol": "TCP"}]
    [rule] = objects["Ingress/web"]["spec"]["rules"]
    assert rule["host"] == "web.example.test"
    assert rule["http"]["paths"][0]["backend"] == {"service": {"name": "web", "port": {"number": 8080}}}
    scaler = objects["HorizontalPodAutoscaler/web"]["spec"]
    assert (scaler["minReplicas"], scaler["maxReplicas"], scaler["scaleTargetRef"]["name"]) == (2, 5, "web")
    assert [metric["resource"]["target"]["averageUtilization"] for metric in scaler["metrics"]] == [70]
    [ours] = [entry for entry in deployment["metadata"]["managedFields"] if entry["manager"] == "hclk8s"]
    assert "f:replicas" not in ours["fieldsV1"]["f:spec"]
    [container] = pod(deployment)["containers"]
    assert container["resources"] == {"requests": {"cpu": "100m", "memory": "128Mi"}}
    assert container["readinessProbe"]["tcpSocket"] == {"port": 8080}
    assert container["securityContext"]["readOnlyRootFilesystem"] is True
    assert pod(deployment)["automountServiceAccountToken"] is False


def check_pods(objects):
    # These counts are of pods that the restricted level admitted.
    assert objects["Deployment/web"]["status"]["readyReplicas"] >= 1
    assert objects["Deployment/api"]["status"]["readyReplicas"] == 2
    assert objects["StatefulSet/db"]["status"]["readyReplicas"] == 1
    assert objects["DaemonSet/agent"]["status"]["numberReady"] == 1
    assert objects["Job/web"]["status"]["succeeded"] == 1

    api = pod(objects["Deployment/api"])
    main, proxy = api["containers"]
    assert main["resources"] == {"limits": {"memory": "64Mi"}, "requests": {"cpu": "500m"}}
    assert proxy["resources"] == {"requests": {"memory": "128Mi"}}
    names = [variable["name"] for variable in main["env"]]
    assert names.index("POD_IP") < names.index("URL")
    assert (main["securityContext"]["runAsUser"], proxy["securityContext"]["runAsUser"]) == (1000, 1001)
    assert proxy["securityContext"]["runAsGroup"] == 2000
    assert [(c["name"], c.get("restartPolicy")) for c in api["initContainers"]] == [
        ("prepare", None),
        ("logs", "Always"),
    ]
    unconfined = pod(objects["Deployment/unconfined"])
    assert unconfined["dnsPolicy"] == "ClusterFirstWithHostNet"
    assert unconfined["containers"][0]["securityContext"] == {
        "allowPrivilegeEscalation": True,
        "privileged": True,
        "readOnlyRootFilesystem": False,
        "runAsNonRoot": False,
        "runAsUser": 0,
        "seccompProfile": {"type": "Unconfined"},
    }
    assert "readinessProbe" not in pod(objects["Deployment/node"])["containers"][0]


def check_data(objects):
    settings = objects["ConfigMap/settings"]
    assert settings["data"] == {"greeting": "hello", "app.conf": "a\r\n", "renamed.md": "notes"}
    assert settings["binaryData"] == {"zero": "AA==", "logo.bin": "/wA="}
    secrets = {name: (o["type"], sorted(o["data"])) for name, o in objects.items() if o["kind"] == "Secret"}
    assert secrets == {
        "Secret/opaque": ("Opaque", ["seed", "token"]),
        "Secret/login": ("kubernetes.io/basic-auth", ["password", "username"]),
        "Secret/registry": ("kubernetes.io/dockerconfigjson", [".dockerconfigjson"]),
        "Secret/tls": ("kubernetes.io/tls", ["ca.crt", "tls.crt", "tls.key"]),
        "Secret/ssh": ("kubernetes.io/ssh-auth", ["ssh-privatekey"]),
    }
    docker = json.loads(base64.b64decode(objects["Secret/registry"]["data"][".dockerconfigjson"]))
    assert base64.b64decode(docker["auths"]["registry.example.test"]["auth"]).decode() == f"shop:{PASSWORD}"
    assert objects["PersistentVolumeClaim/uploads"]["spec"]["volumeName"] == "NS-csi"


def check_traffic(objects):
    assert "Service/hidden" not in objects
    assert objects["Service/headless"]["spec"]["clusterIP"] == objects["Service/db"]["spec"]["clusterIP"] == "None"
    routes = objects["Ingress/routes"]["spec"]
    paths = {rule.get("host"): [path["path"] for path in rule["http"]["paths"]] for rule in routes["rules"]}
    assert paths == {None: ["/logo.png"], "shop.example.test": ["/api", "/"]}
    assert routes["tls"] == [{"hosts": ["shop.example.test"], "secretName": "tls"}]
    assert objects["NetworkPolicy/closed"]["spec"] == {"podSelector": {}, "policyTypes": ["Ingress"]}
    policy = objects["NetworkPolicy/db"]["spec"]
    assert [rule["from"] for rule in policy["ingress"]] == [
        [{"podSelector": objects["Deployment/api"]["spec"]["selector"]}],
        [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}],
        [{"namespaceSelector": {}, "podSelector": {"matchLabels": {"role": "backup"}}}],
        [{"podSelector": {}}],
    ]
    assert [rule["ports"] for rule in policy["egress"]] == [
        [{"port": 8000, "endPort": 8100, "protocol": "UDP"}],
        [{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}],
    ]


def check_rights(shop):
    api = f"system:serviceaccount:{shop.namespace}:api"
    assert shop.may(api, "list", "pods")
    assert not shop.may(api, "delete", "pods")
    assert eventually(lambda: shop.may(api, "get", "/metrics"))
    assert shop.may(f"system:serviceaccount:{shop.namespace}:other", "list", "pods")
    assert shop.may("editor", "list", "pods")
    assert shop.may("editor", "update", "configmaps/settings")
    assert not shop.may("editor", "update", "configmaps/frozen")
    assert shop.may("viewer", "list", "services")
    assert not shop.may("viewer", "list", "services", "--all-namespaces")


def test_apply_change_and_destroy(cli, kubectl, tmp_path):
    shop = Installation(tmp_path / "shop", kubectl)
    applied = cli(shop.folder, "apply", "-auto-approve", env=shop.env).checked()
    objects = shop.objects()
    check_the_short_web_service(objects)
    check_pods(objects)
    check_data(objects)
    check_traffic(objects)
    check_rights(shop)
    outputs = cli(shop.folder, "output", "-json").json()
    assert outputs["load_balancer"]["value"] == objects["Service/api"]["status"]["loadBalancer"]["ingress"][0]["ip"]
    assert outputs["absent"]["value"] == [None] * 4
    assert PASSWORD not in applied.out + applied.err + (shop.folder / "state" / "default.json").read_text()
    cli(shop.folder, "plan", "-detailed-exitcode", env=shop.env).checked()

    cli(shop.folder, "apply", "-auto-approve", "-var=greeting=changed", env=shop.env).checked()
    after = shop.objects()
    workloads = [name for name, o in objects.items() if "template" in o.get("spec", {})]
    rolled = [name for name in workloads if after[name]["spec"]["template"] != objects[name]["spec"]["template"]]
    assert rolled == ["Deployment/api"]
    assert after["ConfigMap/frozen"]["data"] == {"greeting": "changed"}
    shop.wait_for_reserved_volume()

    cli(shop.folder, "destroy", "-auto-approve", env=shop.env).checked()
    assert shop.objects().keys() == set()


def test_opentofu_makes_the_same_objects(cli, tofu, kubectl, tmp_path):
    ours, theirs = Installation(tmp_path / "ours", kubectl), Installation(tmp_path / "theirs", kubectl)
    main = theirs.folder / "main.tf"
    main.write_text(main.read_text().replace('"hclk8s/', f'"{LIBRARY}/'))
    cli(ours.folder, "apply", "-auto-approve", env=ours.env).checked()
    tofu(theirs.folder, "apply", "-auto-approve", "-parallelism=50", env=theirs.env)

    def settled(installation):
        installation.wait_for_reserved_volume()
        objects = installation.objects()
        assert len(objects) == 47
        del objects["Deployment/web"]["spec"]["replicas"]  # The autoscaler's, once it has looked.
        return comparable(objects)

    assert settled(ours) == settled(theirs)
    tofu(theirs.folder, "plan", "-detailed-exitcode", env=theirs.env)
