"""Under which of the two public registries a provider is installed, where its source names no host.

That is OpenTofu's, and Terraform's is never asked. Its name stays only for a build that is installed or mirrored.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hclk8s.config.versions import normalised
from hclk8s.plugins.install.installer import Installer
from hclk8s.plugins.install.lock_file import Locked
from hclk8s.plugins.install.methods import Method, is_kept_to_terraforms_mirrors, mirrors_among, offers
from hclk8s.plugins.sources import OPENTOFU_REGISTRY, TERRAFORM_REGISTRY, ProviderSource


class Choice(NamedTuple):
    #: With its host.
    source: ProviderSource
    constraints: str
    #: What the lock file has for it, or carries over to it.
    locked: Locked | None
    methods: Sequence[Method]


def choose_hosts(
    written: Mapping[ProviderSource, Sequence[str]],
    locked: Mapping[ProviderSource, Locked],
    installer: Installer,
    *,
    keeps_installed: bool,
    is_lock_readonly: bool = False,
) -> list[Choice]:
    """`written` has the constraints of each source as it is written."""
    mirrors = mirrors_among(installer.methods)

    def with_host(source: ProviderSource) -> ProviderSource:
        ours, theirs = source._replace(host=OPENTOFU_REGISTRY), source._replace(host=TERRAFORM_REGISTRY)
        if source.host or ours in locked or ours in written:
            return source if source.host else ours
        if entry := locked.get(theirs):
            if keeps_installed and installer.has(theirs, entry):
                return theirs
            if is_lock_readonly and any(entry.version in offered for _, offered in offers(mirrors, theirs)):
                return theirs
        return theirs if is_kept_to_terraforms_mirrors(installer.methods, source) else ours

    constraints: dict[ProviderSource, list[str]] = {}
    for source, each in written.items():
        constraints.setdefault(with_host(source), []).extend(each)
    return [
        Choice(
            source,
            normalised(each),
            locked.get(source) or _carried_over(source, locked),
            mirrors if source.host == TERRAFORM_REGISTRY and source not in written else installer.methods,
        )
        for source, each in sorted(constraints.items())
    ]


def _carried_over(source: ProviderSource, locked: Mapping[ProviderSource, Locked]) -> Locked | None:
    """OpenTofu rebuilds HashiCorp's releases, so their versions hold but not their hashes. Others start afresh."""
    is_rebuilt = (source.host, source.namespace) == (OPENTOFU_REGISTRY, "hashicorp")
    entry = locked.get(source._replace(host=TERRAFORM_REGISTRY))
    return entry._replace(hashes=frozenset()) if entry and is_rebuilt else None
