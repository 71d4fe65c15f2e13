"""What a caller may ask of a run."""

import os
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field

from hclk8s.base.structs import showing

DEFAULT_PARALLELISM = 32


class Settings(Struct, frozen=True):
    """Where a project's state and clusters are."""

    workspace: str | None = None
    state_path: Path | None = None
    #: These two replace a provider block's connection arguments. `contexts` is by alias, `""` for the default.
    kubeconfig: str | None = None
    contexts: Mapping[str, str] = field(default_factory=dict)
    #: Keep state in this folder and send every provider to `kubeconfig`, whatever else is set.
    rehearsal_folder: Path | None = None
    #: Confirms that the objects have really moved to the cluster now configured.
    accept_cluster: bool = False
    parallelism: int = DEFAULT_PARALLELISM
    lock: bool = True
    lock_timeout: float = 0
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    #: Gets one line for each request.
    log: Callable[[str], None] | None = None
    #: Gets each line of the plugins' logs, which can hold secrets.
    plugin_log: Callable[[str], None] | None = None

    __repr__ = showing("workspace", "state_path", "kubeconfig", "contexts", "accept_cluster", "parallelism", "lock")


class Mode(StrEnum):
    NORMAL = "normal"
    DESTROY = "destroy"
    REFRESH_ONLY = "refresh-only"


class PlanOptions(Struct, frozen=True):
    mode: Mode = Mode.NORMAL
    targets: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    replace: tuple[str, ...] = ()
    #: Without it, drift is left out of the plan.
    refresh: bool = True
    #: Work out every attribute of every instance, and not only those that something refers to.
    describe: bool = False
    #: Count every undeclared field as drift, and every object that cannot be checked as an error.
    strict: bool = False
    #: Restart the workloads that would keep the old value of a Secret or ConfigMap which the plan changes.
    restart_consumers: bool = False
    #: The releases whose upgrades may delete objects that hold data.
    allow_data_loss: tuple[str, ...] = ()
    #: Apply the definitions in each chart's `crds/` before its release. Helm itself never upgrades them.
    upgrade_crds: bool = False
    #: The address of an action to invoke. The mode must be `REFRESH_ONLY`, and only what it refers to is refreshed.
    invoke: str = ""
