"""Real provider plugins from conda-forge, in one folder that serves as a mirror for hclk8s and OpenTofu alike."""

import os
import shutil

from hclk8s.sandbox.locking import locked
from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import Toolset


def toolset(name, **versions):
    return Toolset(name, {f"terraform-provider-{provider}": version for provider, version in versions.items()})


SMALL = toolset("plugins", random="3.9.0", tls="4.3.0", time="0.14.0", local="2.9.0", external="2.4.0", http="3.6.0")
HELM_2, HELM_3 = toolset("helm-2", helm="2.17.0"), toolset("helm-3", helm="3.1.2")
KUBECTL = toolset("kubectl", kubectl="2.1.3")
AWS = toolset("aws", aws="6.46.0")


def mirror_of(tools):
    """The packages file their plugins under Terraform's registry, and OpenTofu looks under its own."""
    prefix = install(tools)
    plugins, draft = prefix / "plugins", prefix / "draft"
    with locked(prefix):
        if not (plugins / "registry.opentofu.org").exists():
            shutil.rmtree(draft, ignore_errors=True)
            shutil.copytree(plugins / "registry.terraform.io", draft, copy_function=os.link)
            draft.rename(plugins / "registry.opentofu.org")
    return plugins


def plugin_flags(*toolsets):
    """What `init` takes, in either tool, to find those plugins and no registry."""
    return [f"-plugin-dir={mirror_of(each)}" for each in toolsets]
