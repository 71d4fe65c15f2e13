"""Random workloads in random namespaces. A plan must warn of just those whose pods their controllers fail to make."""

import copy
import random
from contextlib import closing, contextmanager

import pytest

from hclk8s.providers.kubernetes.review.pods.security import violation
from tests.model.api import Api
from tests.model.seeds import chosen_seeds
from tests.pods.objects import LEVEL, VERSIONS, alarms, an, blocks, container, reading, workload
from tests.support.clusters import eventually, unique_name
from tests.support.folders import Folder

ADMISSION = "admissionregistration.k8s.io/v1"
HARDENED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}
CONTEXTS = (
    {},
    {"privileged": True},
    HARDENED | {"runAsUser": 0},
    HARDENED | {"runAsNonRoot": False},
    HARDENED | {"capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}},
    HARDENED | {"capabilities": {"drop": ["ALL"], "add": ["CHOWN"]}},
    HARDENED | {"capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]}},
    HARDENED | {"seccompProfile": {"type": "Unconfined"}},
    HARDENED | {"appArmorProfile": {"type": "Unconfined"}},
    HARDENED | {"seLinuxOptions": {"user": "root"}},
    HARDENED | {"seLinuxOptions": {"type": "container_t"}},
)
POD_TRAITS = (
    {"hostPID": True},
    {"volumes": [{"name": "v", "hostPath": {"path": "/tmp"}}]},
    {"volumes": [{"name": "v", "nfs": {"server": "127.0.0.1", "path": "/"}}]},
    {"volumes": [{"name": "v", "emptyDir": {}}]},
    {"securityContext": {"sysctls": [{"name": "kernel.msgmax", "value": "1"}]}},
    {"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_syncookies", "value": "1"}]}},
    {"serviceAccountName": "runner"},
    {"serviceAccountName": "absent"},
    {"priorityClassName": "absent"},
)
#: Each with whether it is missing, and whether it needs the Secret.
REFERENCES = (
    (reading("db", "password"), False, True),
    ({"envFrom": [{"secretRef": {"name": "db"}}]}, False, True),
    (reading("db", "token"), True, True),
    (reading("db", "token", optional=True), False, False),
    ({"envFrom": [{"configMapRef": {"name": "absent"}}]}, True, False),
)
RANGES = (
    {"type": "Container", "max": {"cpu": "20m"}},
    {"type": "Container", "min": {"memory": "2Mi"}},
    {"type": "Container", "default": {"cpu": "20m", "memory": "4Mi"}, "defaultRequest": {"cpu": "10m"}},
    {"type": "Container", "maxLimitRequestRatio": {"cpu": "2"}},
    {"type": "Pod", "max": {"cpu": "30m"}},
)
QUOTAS = ({"pods": "1"}, {"pods": "2"}, {"requests.cpu": "30m"}, {"limits.cpu": "40m"}, {"memory": "4Mi"})


class Scene:
    """One namespace, its rules and its workloads. With a quota it has one, since several would race for the room."""

    def __init__(self, chance, policed, *, has_quota):
        self.chance, self.policed, self.name, self.has_quota = chance, policed, unique_name(), has_quota
        self.is_new, self.missing, self.needs_secret = chance.random() < 0.5, set(), set()
        self.supplies = [an("Secret", "db", self.name, stringData={"password": "hunter2-hunter2"})]
        self.supplies.append(an("ServiceAccount", "runner", self.name))
        self.choose_rules()
        kinds = [kind for kind in VERSIONS if kind != "Pod" or self.is_new]
        self.workloads = [self._workload(kind) for kind in chance.sample(kinds, 1 if has_quota else 5)]

    def choose_rules(self):
        chance, labels = self.chance, {}
        if not self.has_quota and chance.random() < 0.7:
            labels[LEVEL] = chance.choice(["baseline", "restricted"])
            labels |= chance.choice([{}, {}, {f"{LEVEL}-version": chance.choice(["v1.18", "v1.22"])}])
        labels |= chance.choice([{}, {self.policed: "yes"}])
        self.namespace, self.rules = an("Namespace", self.name, None, labels=labels), []
        if chance.random() < 0.4:
            self.rules.append(an("LimitRange", "range", self.name, spec={"limits": [chance.choice(RANGES)]}))
        if self.has_quota:
            spec = {"hard": chance.choice(QUOTAS)} | chance.choice([{}, {}, {"scopes": ["NotBestEffort"]}])
            self.rules.append(an("ResourceQuota", "quota", self.name, spec=spec))

    def _container(self):
        chance = self.chance
        requests = {"cpu": chance.choice(["10m", "10m", "30m"]), "memory": chance.choice(["1Mi", "2Mi", "3Mi"])}
        limits = {"cpu": chance.choice([requests["cpu"], "30m"])}
        resources = chance.choice(
            [{}, {"requests": requests}, {"limits": limits}, {"requests": requests, "limits": limits}]
        )
        return {
            "resources": resources,
            "securityContext": chance.choice(CONTEXTS) if chance.random() < 0.4 else HARDENED,
        }

    def _workload(self, kind):
        chance, name = self.chance, f"{kind.lower()}-{self.name[-6:]}"
        pod = copy.deepcopy(chance.choice(POD_TRAITS)) if chance.random() < 0.3 else {}
        if chance.random() < 0.25:
            pod["initContainers"] = [
                container("init", **self._container(), **chance.choice([{}, {"restartPolicy": "Always"}]))
            ]
        reference, is_missing, needs_secret = chance.choice(REFERENCES) if chance.random() < 0.4 else ({}, False, False)
        self.missing |= {name} if is_missing else set()
        self.needs_secret |= {name} if needs_secret else set()
        labels = {"banned": "yes"} if chance.random() < 0.25 else {}
        replicas = chance.choice([1, 2, 3] if self.has_quota else [0, 1, 1, 1, 1])
        return workload(name, kind, self.name, replicas, labels, pod, **self._container(), **reference)


@contextmanager
def policy_for_label(api, label):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    check = {"expression": "!('banned' in object.metadata.labels)", "message": "banned"}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}
    matching = {"namespaceSelector": {"matchLabels": {label: "yes"}}}
    binding = {"policyName": label, "validationActions": ["Deny"], "matchResources": matching}
    made = [
        an("ValidatingAdmissionPolicy", label, None, ADMISSION, spec=spec),
        an("ValidatingAdmissionPolicyBinding", label, None, ADMISSION, spec=binding),
    ]
    for each in (*made, an("Namespace", label, None, labels={label: "yes"})):
        api.create(each)
    eventually(
        lambda: "banned" in refusal(api, workload("probe", "Pod", label, labels={"banned": "yes"}), dry_run=True)
    )
    yield
    for each in made:
        api.delete(each)


def refusal(api, api_object, dry_run=False):
    try:
        api.create(api_object, dry_run=dry_run)
    except AssertionError as refused:
        return str(refused)
    return ""


def await_rules(api, scene):
    def is_ready():
        quotas = api.list("v1", "ResourceQuota", scene.name).values()
        return "default" in api.list("v1", "ServiceAccount", scene.name) and all(each["status"] for each in quotas)

    eventually(is_ready)


def fails(api, scene, made):
    """Whether the controller gives up on a pod, or makes one that lacks something."""
    name, wanted = made["metadata"]["name"], made["spec"].get("replicas", 1)
    if made["kind"] == "Pod":
        return bool(refusal(api, made)) or name in scene.missing
    if made["kind"] == "CronJob":
        api.create(an("Job", name, scene.name, "batch/v1", **made["spec"]["jobTemplate"]))

    def outcome():
        pods = [each["metadata"] for each in api.list("v1", "Pod", scene.name).values()]
        if sum(each["labels"]["app"] == name and "deletionTimestamp" not in each for each in pods) >= wanted:
            return "made"
        events = api.list("v1", "Event", scene.name).values()
        return any(
            each["reason"] == "FailedCreate" and each["involvedObject"]["name"].startswith(name) for each in events
        )

    return eventually(outcome) != "made" or (wanted > 0 and name in scene.missing)


@pytest.mark.parametrize("level", ["baseline:latest", "restricted:latest", "restricted:v1.18"])
def test_the_table_of_pod_security_agrees_with_the_server(level, kubeconfig):
    labels, name = dict(zip((LEVEL, f"{LEVEL}-version"), level.split(":"), strict=True)), unique_name()
    pods = [workload("a", "Pod", name, securityContext=each) for each in (HARDENED, *CONTEXTS)]
    pods += [workload("a", "Pod", name, pod=each, securityContext=HARDENED) for each in POD_TRAITS[:6]]
    pods += [workload("a", "Pod", name, ports=[{"containerPort": 80, "hostPort": 80}], securityContext=HARDENED)]
    with closing(Api(kubeconfig)) as api:
        api.create(an("Namespace", name, None, labels=labels))
        eventually(lambda: api.list("v1", "ServiceAccount", name))
        for pod in pods:
            is_refused = "violates PodSecurity" in refusal(api, pod, dry_run=True)
            assert is_refused == (violation(pod["spec"], labels) is not None), pod


def key_of(made):
    return f"{made['kind']} {made['metadata']['name']}"


@pytest.mark.parametrize("seed", chosen_seeds("1"))
def test_a_plan_warns_of_just_the_pods_that_do_not_start(seed, tmp_path, kubeconfig, kubectl):
    chance, policed, folder = random.Random(seed), unique_name(), Folder(tmp_path, kubeconfig, "NS")
    scenes = [Scene(chance, policed, has_quota=has_quota) for has_quota in [False] * 3 + [True] * 4]
    made = [(scene, each) for scene in scenes for each in scene.workloads]

    def write(chosen, workloads):
        surroundings = [each for scene in chosen for each in (scene.namespace, *scene.rules, *scene.supplies)]
        return folder.write(blocks(*surroundings, *workloads))

    def apply_rules(chosen, workloads=()):
        write(chosen, workloads).apply(wait=False)
        for scene in chosen:
            await_rules(api, scene)

    def assert_foreseen(warned, candidates):
        failed = {key_of(each) for scene, each in candidates if fails(api, scene, each)}
        wrong = failed ^ (warned.keys() & {key_of(each) for _, each in candidates})
        assert not wrong, [
            (warned.get(key_of(it)), at.namespace, at.rules, it) for at, it in made if key_of(it) in wrong
        ]
        return failed

    with closing(Api(kubeconfig)) as api, policy_for_label(api, policed):
        apply_rules([each for each in scenes if not each.is_new])
        warned = alarms(write(scenes, [each for _, each in made]).plan())
        # The rules go first, or a pod might slip in ahead of them.
        apply_rules(scenes)
        controlled = [each for _, each in made if each["kind"] != "Pod"]
        write(scenes, controlled).apply(wait=False)
        failed = assert_foreseen(warned, made)

        # Now the rules change and a Secret goes, under workloads that the plan does not touch.
        for scene in scenes[:3]:
            scene.choose_rules()
            if chance.random() < 0.5:
                del scene.supplies[0]
                scene.missing |= scene.needs_secret
        warned = alarms(write(scenes, controlled).plan())
        apply_rules(scenes, controlled)
        lasting = ((at, it) for at, it in made if it["kind"] not in ("Pod", "Job", "CronJob") and not at.has_quota)
        running = [(scene, each) for scene, each in lasting if key_of(each) not in failed]
        for scene in scenes[:3]:
            kubectl("delete", "pods", "--all", "--wait=false", f"--namespace={scene.name}")
        assert_foreseen(warned, running)
