"""One configuration's life under each tool, and how the objects that they leave differ."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from deepdiff import DeepDiff

CONFIGURATIONS = Path(__file__).with_name("configurations")
#: What the server or a controller makes up anew for each object, whoever wrote it.
_MADE_UP = re.compile(
    r"status|metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields|finalizers)"
    r"|metadata\.annotations\.deprecated\.daemonset\.template\.generation"
    r"|spec\.(clusterIPs?|healthCheckNodePort|ports\.\d+\.nodePort)|.*controller-uid"
)


@dataclass
class Life:
    #: For each stage, the objects that there were after it, by kind and name.
    objects: dict = field(default_factory=dict)
    #: The root outputs after each apply.
    outputs: dict = field(default_factory=dict)
    #: What the plan after each apply would do, by address. Only ours is asked.
    standing: dict = field(default_factory=dict)
    failures: list = field(default_factory=list)


def text_of(name, namespace):
    return (CONFIGURATIONS / name).read_text(encoding="utf-8").replace("NS", namespace)


def stages_of(name, namespace, extra=""):
    text = text_of(name, namespace)
    stages = {"create": "false", "update": "true"}
    return {stage: f"{text}\nlocals {{\n updated = {updated}\n {extra}\n}}\n" for stage, updated in stages.items()}


def key_of(api_object):
    return api_object["kind"], api_object["metadata"].get("namespace"), api_object["metadata"]["name"]


class Peers:
    """Both tools, taking turns on one cluster."""

    def __init__(self, cli, tofu, kubectl, folders):
        self._cli, self._tofu, self.kubectl, self._folders = cli, tofu, kubectl, folders

    def live(self, tool, configurations, stubs, file_name="main.tf"):
        """Apply each configuration, which are by their stage's name, and then destroy."""
        life, folder = Life(), self._folders.mktemp(tool)
        for stage, text in configurations.items():
            (folder / file_name).write_text(text, encoding="utf-8")
            self._run(life, tool, folder, "apply", "-auto-approve")
            life.objects[stage] = self._found(stubs)
            if re.search(r"^output ", text, re.MULTILINE):
                outputs = json.loads(self._run(life, tool, folder, "output", "-json").out)
                life.outputs[stage] = {name: each["value"] for name, each in outputs.items()}
            if tool == "hclk8s":
                plan = self._run(life, tool, folder, "plan", "-detailed-exitcode", "-no-color", codes=(0, 2))
                life.standing[stage] = plan.out if plan.code else ""
        self._run(life, tool, folder, "destroy", "-auto-approve")
        life.objects["destroy"] = self._found(stubs)
        return life

    def _run(self, life, tool, folder, *args, codes=(0,)):
        kubeconfig = self.kubectl.kubeconfig
        if tool == "tofu":
            result = self._tofu(folder, *args, env={"KUBE_CONFIG_PATH": kubeconfig}, check=False)
        else:
            result = self._cli(folder, *args, env={"KUBECONFIG": kubeconfig})
        if result.code not in codes:
            life.failures.append(f"{tool} {args[0]}:\n{result.err}")
        return result

    def _found(self, stubs):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": stubs})
        text = stubs and self.kubectl("get", "--filename=-", "--output=json", "--ignore-not-found", stdin=listed)
        found = json.loads(text) if text else {"items": []}
        return {key_of(each): each for each in found.get("items", [found])}


def differences(theirs, ours, *, made_up=_MADE_UP):
    """By dotted path, the provider's value and ours."""
    found = {}
    for changes in DeepDiff(theirs, ours, view="tree", threshold_to_diff_deeper=0, zip_ordered_iterables=True).values():
        for change in changes:
            path = ".".join(map(str, change.path(output_format="list")))
            if not made_up.match(path):
                found[path] = (change.t1, change.t2)
    return found
