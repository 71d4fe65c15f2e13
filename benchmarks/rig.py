"""A control plane, and the three programs that are pointed at it."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.measuring import Measure, measure, median_of, requests_in
from hclk8s.sandbox.control import Sandbox
from tests.support.commands import Kubectl, Tofu, environment

PLAN = ("plan", "-detailed-exitcode", "-input=false", "-no-color")
APPLY = ("apply", "-auto-approve", "-input=false", "-no-color")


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

    def hclk8s(self, folder: Path, *args: object, kubeconfig: Path | None = None) -> Measure:
        variables = {"KUBECONFIG": kubeconfig or self.sandbox.kubeconfig, "XDG_CACHE_HOME": self.cache}
        return measure([Path(sys.executable).with_name("hclk8s"), *args], folder, environment(variables), self._count)

    def tofu(self, folder: Path, *args: object) -> Measure:
        if not (folder / ".terraform").exists():
            self._tofu(folder, "init", "-input=false")
        return measure([self._tofu.program, *args], folder, environment(self._tofu.variables), self._count)

    def kubectl(self, folder: Path, *args: object) -> Measure:
        command = [self._kubectl.program, f"--kubeconfig={self.sandbox.kubeconfig}", f"--cache-dir={self.root}/kube"]
        return measure([*command, *args], folder, environment(), self._count)

    def _count(self) -> int:
        return requests_in(self._kubectl("get", "--raw", "/metrics"))
