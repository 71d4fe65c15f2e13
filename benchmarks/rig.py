"""A control plane, and the three programs that are pointed at it."""

import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.measuring import Measure, measure, median_of, requests_in
from hclk8s.sandbox.control import Sandbox
from tests.support.commands import Kubectl, Tofu, environment
from tests.support.plugins import AWS, HELM_3, SMALL, plugin_flags

PLAN = ("plan", "-detailed-exitcode", "-input=false", "-no-color")
APPLY = ("apply", "-auto-approve", "-input=false", "-no-color")

#: Keeps cloud SDKs from looking for a metadata server.
_OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}

Program = Callable[..., Measure]


class Rig:
    def __init__(self, root: Path, runs: int) -> None:
        self.root, self.runs = root, runs
        self.sandbox = Sandbox(root / "sandbox")
        self.cache = root / "cache"
        self._kubectl = Kubectl(self.sandbox.kubeconfig)
        self._tofu = Tofu(self.sandbox.kubeconfig)

    def new_cluster(self, *, controllers: bool = False) -> None:
        self.sandbox.down()
        self.sandbox.up(controllers=controllers)

    def folder(self, name: str, main: str = "") -> Path:
        """An empty folder, or one with this `main.tf`."""
        folder = self.root / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        if main:
            (folder / "main.tf").write_text(main)
        return folder

    def median(self, run: Callable[[int], Measure]) -> Measure:
        return median_of([run(number) for number in range(self.runs)])

    def in_turns(self, runs: Mapping[str, Callable[[int], Measure]]) -> dict[str, Measure]:
        """The median of each. They take turns, so that a machine whose speed wanders slows them all alike."""
        rounds = [{name: run(number) for name, run in runs.items()} for number in range(self.runs)]
        return {name: median_of([each[name] for each in rounds]) for name in runs}

    def programs(self, *, with_peers: bool) -> dict[str, Program]:
        return {"hclk8s": self.hclk8s, "tofu": self.tofu} if with_peers else {"hclk8s": self.hclk8s}

    def hclk8s(self, folder: Path, *args: object, variables: Mapping[str, object] | None = None) -> Measure:
        env = environment(_OFFLINE, {"KUBECONFIG": self.sandbox.kubeconfig, "XDG_CACHE_HOME": self.cache}, variables)
        return measure([Path(sys.executable).with_name("hclk8s"), *args], folder, env, self._count)

    def initialise(self, folder: Path) -> None:
        """Install the folder's plugins. Both programs then use the same ones."""
        self._tofu(folder, "init", "-input=false", *plugin_flags(SMALL, HELM_3, AWS))

    def tofu(self, folder: Path, *args: object) -> Measure:
        if not (folder / ".terraform").exists():
            self._tofu(folder, "init", "-input=false")
        return measure([self._tofu.program, *args], folder, environment(_OFFLINE, self._tofu.variables), self._count)

    def kubectl(self, folder: Path, *args: object) -> Measure:
        command = [self._kubectl.program, f"--kubeconfig={self.sandbox.kubeconfig}", f"--cache-dir={self.root}/kube"]
        return measure([*command, *args], folder, environment(), self._count)

    def _count(self) -> int:
        return requests_in(self._kubectl("get", "--raw", "/metrics"))
