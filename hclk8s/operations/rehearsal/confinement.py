"""Keeping a rehearsal's programs from every cluster but the sandbox."""

import os
from pathlib import Path

from hclk8s.base.structs import replace
from hclk8s.cluster.arguments import without_cluster_variables
from hclk8s.engine.model.options import Settings


def confined(settings: Settings, folder: Path) -> Settings:
    """The settings with an environment in which the sandbox is the only cluster.

    Plugins get it, and pass it on to what they start, such as a post-renderer that calls kubectl or helm.
    """
    environ = without_cluster_variables(settings.environ)
    environ = {name: value for name, value in environ.items() if not name.startswith("HELM_DRIVER")}
    sandbox = str((folder / settings.kubeconfig).absolute()) if settings.kubeconfig else os.devnull
    return replace(settings, environ=environ | dict.fromkeys(("KUBECONFIG", "KUBE_CONFIG_PATH"), sandbox))
