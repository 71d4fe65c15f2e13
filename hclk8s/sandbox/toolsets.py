"""Which pinned programs there are, and where they are installed."""

from __future__ import annotations

import hashlib
import os
import platform
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct

from hclk8s.base.caches import cache_folder
from hclk8s.hcl.diagnostics import DiagnosticError, error

#: Told what is going on, and how many bytes of how many are done. The total is 0 if there is nothing to count.
Progress: TypeAlias = Callable[[str, int, int], None]

KUBERNETES_VERSION = "1.34.3"


def no_progress(activity: str, done: int, total: int) -> None:
    """The `Progress` of a caller that shows none."""


class Toolset(Struct, frozen=True):
    """Packages that are installed together. Static programs need none of their dependencies."""

    name: str
    versions: Mapping[str, str]
    with_dependencies: bool = False

    @property
    def specs(self) -> list[str]:
        return [f"{package}=={version}" for package, version in self.versions.items()]

    @property
    def prefix(self) -> Path:
        """Where it is installed. Other versions go elsewhere, so an upgrade never disturbs what is running."""
        digest = hashlib.sha256(" ".join([platform.machine(), *self.specs]).encode()).hexdigest()
        return programs_folder() / f"{self.name}-{digest[:10]}"


CONTROL_PLANE = Toolset(
    "kubernetes",
    {"etcd": "3.4.16", "kubernetes-server": KUBERNETES_VERSION, "kubernetes-client": KUBERNETES_VERSION},
)


def programs_folder() -> Path:
    chosen = os.environ.get("HCLK8S_PROGRAMS")
    return Path(chosen).absolute() if chosen else cache_folder("programs")


def unsupported_platform() -> DiagnosticError:
    return error(
        "The sandbox does not run on this platform",
        f"conda-forge has no Kubernetes {KUBERNETES_VERSION} control plane for {platform.system()} on "
        f"{platform.machine()}. Start a cluster with kind or minikube and select it with --context; "
        "the rest of hclk8s works here.",
    )
