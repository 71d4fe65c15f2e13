"""A control plane, and the three programs that are pointed at it."""

import shutil
import statistics
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.measuring import Measure, averaged, measure, requests_in
from hclk8s.sandbox.control import Sandbox
from tests.support.commands import Kubectl, Tofu, environment
from tests.support.plugins import AWS, HELM_3, KUBECTL, SMALL, plugin_flags

PLAN = ("plan", "-detailed-exitcode", "-input=false", "-no-color")
APPLY = ("apply", "-auto-approve", "-input=false", "-no-color")

#: Keeps cloud SDKs from looking for a metadata server.
_OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}

_TURN_SECONDS = 10

Program = Callable[..., Measure]
Run = Callable[[], Measure]


def _turn(run: Run) -> Measure:
    """The mean of as many runs as fill a turn. A long run averages the machine's speed, and one short run does not."""
    measures = [run()]
    while sum(each.seconds for each in measures) < _TURN_SECONDS:
        measures.append(run())
    return averaged(statistics.mean, measures)


class Rig:
    def __init__(self, root: Path, runs: int) -> None:
        self.root, self.runs = root, runs
        self.sandbox = Sandbox(root / "sandbox")
        self.cache = root / "cache"
        self._kubectl = Kubectl(self.sandbox.kubeconfig)
        self._tofu = Tofu(self.sandbox.kubeconfig)
        self._has_controllers = False

    def new_cluster(self, *, controllers: bool = False) -> None:
        self.sandbox.down()
        self.sandbox.up(controllers=controllers)
        self._has_controllers = controllers

    def folder(self, name: str, main: str = "") -> Path:
        """An empty folder, or one with this `main.tf`."""
        folder = self.root / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        if main:
            (folder / "main.tf").write_text(main)
        return folder

    def median(self, run: Run) -> Measure:
        return averaged(statistics.median, [run() for _ in range(self.runs)])

    def in_turns(self, runs: Mapping[str, Run], *, repeatable: bool = True) -> dict[str, Measure]:
        """The median turn of each. They take turns, so that a machine whose speed wanders slows them all alike."""
        rounds = [{name: _turn(run) if repeatable else run() for name, run in runs.items()} for _ in range(self.runs)]
        return {name: averaged(statistics.median, [each[name] for each in rounds]) for name in runs}

    def programs(self, *, with_peers: bool) -> dict[str, Program]:
        return {"hclk8s": self.hclk8s, "tofu": self.tofu} if with_peers else {"hclk8s": self.hclk8s}

    def hclk8s(self, folder: Path, *args: object, variables: Mapping[str, object] | None = None) -> Measure:
        env = environment(_OFFLINE, {"KUBECONFIG": self.sandbox.kubeconfig, "XDG_CACHE_HOME": self.cache}, variables)
        result = measure([Path(sys.executable).with_name("hclk8s"), *args], folder, env, self._count)
        if "apply" in args and not self._has_controllers:
            self._add_default_accounts()
        return result

    def floor(self, folder: Path, work: str) -> Measure:
        env = environment({"KUBECONFIG": self.sandbox.kubeconfig})
        return measure([sys.executable, "-P", Path(__file__).with_name("floor.py"), work], folder, env, self._count)

    def _add_default_accounts(self) -> None:
        """Any real namespace has one. Without it, the server holds the dry run of a pod for over a second."""
        names = self._kubectl("get", "namespaces", "--output=jsonpath={.items[*].metadata.name}")
        accounts = ("serviceaccounts", "--all-namespaces", "--field-selector=metadata.name=default")
        served = self._kubectl("get", *accounts, "--output=jsonpath={.items[*].metadata.namespace}")
        if lacking := set(names.split()) - set(served.split()):
            account = {"apiVersion": "v1", "kind": "ServiceAccount"}
            self._kubectl.apply(*(account | {"metadata": {"name": "default", "namespace": each}} for each in lacking))

    def initialise(self, folder: Path, *, with_aws: bool = True) -> None:
        """Install the folder's plugins. Both programs then use the same ones."""
        self._tofu(folder, "init", "-input=false", *plugin_flags(SMALL, HELM_3, KUBECTL, *([AWS] if with_aws else [])))

    def tofu(self, folder: Path, *args: object) -> Measure:
        if not (folder / ".terraform").exists():
            self._tofu(folder, "init", "-input=false")
        return measure([self._tofu.program, *args], folder, environment(_OFFLINE, self._tofu.variables), self._count)

    def kubectl(self, folder: Path, *args: object) -> Measure:
        command = [self._kubectl.program, f"--kubeconfig={self.sandbox.kubeconfig}", f"--cache-dir={self.root}/kube"]
        return measure([*command, *args], folder, environment(), self._count)

    def _count(self) -> int:
        return requests_in(self._kubectl("get", "--raw", "/metrics"))
