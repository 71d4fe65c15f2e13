"""The providers that a rehearsal runs in place of the usual ones."""

from hclk8s.providers.base import ProviderBase
from hclk8s.providers.kubernetes.provider import KubernetesProvider


def rehearsed(provider_type: type[ProviderBase]) -> type[ProviderBase]:
    """Each is imported only by a folder that needs it."""
    if provider_type is KubernetesProvider:
        from hclk8s.providers.stand_ins.blocks import RehearsedBlocks

        return RehearsedBlocks
    if provider_type.__module__ == "hclk8s.providers.helm.provider":
        from hclk8s.providers.stand_ins.releases import RehearsedReleases

        return RehearsedReleases
    return provider_type
