"""What a history may declare of each kind, and what others may add. Fields go by the paths of paths.py."""

from dataclasses import dataclass, field

#: Among a field's choices: a new sensitive value.
SENSITIVE = "<sensitive>"
#: The name of every key and list item that is added behind the configuration's back.
THEIRS = "theirs"
REPLICAS = "spec/replicas"
_POD = "spec/template/spec"
_APP = f"{_POD}/containers[app]"


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    #: The values that each field can have. None leaves it out.
    choices: dict = field(repr=False)
    #: A change to one of these needs a new object.
    immutable: tuple = field(default=(), repr=False)
    #: What others add, and no configuration declares.
    additions: dict = field(default_factory=dict, repr=False)
    #: What the provider sends for a typed block, though the block does not say it.
    always_sent: dict = field(default_factory=dict, repr=False)
    holds_data: bool = field(default=False, repr=False)


def _kind(api_version, name, choices, additions=(), **facts):
    choices = {"metadata/labels/team": [None, "red", "blue"], "metadata/annotations/note": [None, "a", "b"], **choices}
    additions = {f"metadata/labels/{THEIRS}": "x", f"metadata/annotations/{THEIRS}": "x", **dict(additions)}
    return Kind(api_version, name, choices, additions=additions, **facts)


CONFIG_MAP = _kind(
    "v1",
    "ConfigMap",
    {"data/a": [None, "1", "2", ""], "data/b": [None, "1.1", "1.10"], "data/token": [None, "plain", SENSITIVE]},
    {f"data/{THEIRS}": "x"},
    always_sent={"immutable": False},
)
SECRET = _kind(
    "v1",
    "Secret",
    {"type": [None, "example.test/a"], "stringData/password": [SENSITIVE], "stringData/token": [None, SENSITIVE]},
    {f"stringData/{THEIRS}": SENSITIVE},
    immutable=("type",),
)
DEPLOYMENT = _kind(
    "apps/v1",
    "Deployment",
    {
        "spec/paused": [True],  # so that no pod is made
        REPLICAS: [None, 0, 2, 3],
        "spec/minReadySeconds": [None, 5, 10],
        "spec/strategy": [None, {"type": "Recreate"}, {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "50%"}}],
        "spec/selector/matchLabels": [{"app": "web"}, {"app": "web", "tier": "front"}],
        "spec/template/metadata/labels/app": ["web"],
        "spec/template/metadata/labels/tier": ["front"],
        f"{_APP}/image": ["web:1", "web:2", "web:latest"],
        f"{_APP}/args": [None, ["-v"], ["-q", "-v"]],
        f"{_APP}/env[MODE]": [
            None,
            {"value": "slow"},
            {"value": "fast"},
            {"valueFrom": {"secretKeyRef": {"name": "keys", "key": "mode", "optional": True}}},
        ],
        f"{_APP}/env[TOKEN]": [None, {"value": SENSITIVE}],
        f"{_APP}/ports[http]": [None, {"containerPort": 80}, {"containerPort": 8080}],
        f"{_APP}/resources/limits": [None, {"cpu": "0.5"}, {"cpu": "1", "memory": "1024Mi"}],
        f"{_APP}/livenessProbe": [None, {"tcpSocket": {"port": 80}}, {"exec": {"command": ["true"]}}],
        f"{_POD}/containers[helper]": [None, {"image": "helper:1"}, {"image": "helper:2", "args": ["-v"]}],
    },
    {
        f"spec/template/metadata/annotations/{THEIRS}": "x",
        f"{_POD}/containers[{THEIRS}]": {"image": "theirs:1"},
        f"{_APP}/command": ["sleep"],
        f"{_APP}/env[{THEIRS}]": {"value": "x"},
        f"{_APP}/livenessProbe/timeoutSeconds": 7,
        f"{_POD}/containers[helper]/workingDir": "/tmp",
    },
    immutable=("spec/selector/matchLabels",),
    always_sent={
        f"{_POD}/automountServiceAccountToken": True,
        f"{_POD}/enableServiceLinks": True,
        f"{_POD}/shareProcessNamespace": False,
    },
)
SERVICE = _kind(
    "v1",
    "Service",
    {
        "spec/type": [None, "ClusterIP", "NodePort"],
        "spec/selector": [None, {"app": "web"}, {"app": "api", "tier": "back"}],
        "spec/ports[http]": [{"port": 80}, {"port": 81}, {"port": 80, "targetPort": 8080}],
        "spec/ports[dns]": [None, {"port": 53}, {"port": 53, "protocol": "UDP"}],
        "spec/sessionAffinity": [None, "ClientIP"],
    },
    {f"spec/ports[{THEIRS}]": {"port": 9000}, "spec/ports[dns]/appProtocol": "dns"},
)
CLAIM = _kind(
    "v1",
    "PersistentVolumeClaim",
    {
        "spec/accessModes": [["ReadWriteOnce"]],
        "spec/storageClassName": ["none"],  # so that it is never bound
        "spec/resources/requests/storage": ["1Gi"],
    },
    immutable=("spec/accessModes", "spec/storageClassName", "spec/resources/requests/storage"),
    holds_data=True,
)
KINDS = (CONFIG_MAP, SECRET, DEPLOYMENT, SERVICE, CLAIM)
