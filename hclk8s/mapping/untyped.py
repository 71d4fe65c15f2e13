"""The resource types that have no fixed kind: whole manifests, and patches to part of an object."""

from __future__ import annotations

from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.resource_type import ResourceType

MANIFEST_TYPES = frozenset({"kubernetes_manifest", "kubectl_manifest"})
PATCH_TYPES = frozenset(
    {
        "kubernetes_annotations",
        "kubernetes_config_map_v1_data",
        "kubernetes_env",
        "kubernetes_labels",
        "kubernetes_node_taint",
        "kubernetes_secret_v1_data",
    }
)


def untyped_resource(name: str, catalog: Catalog) -> ResourceType | None:
    """The type of that name. Its module is imported only now, as most configurations need few of them."""
    if name == "kubernetes_manifest":
        from hclk8s.mapping.kubernetes_manifest import KubernetesManifest

        return KubernetesManifest(catalog)
    if name == "kubectl_manifest":
        from hclk8s.mapping.kubectl_manifest import KubectlManifest

        return KubectlManifest(catalog)
    if name in PATCH_TYPES:
        from hclk8s.mapping.patches import PATCHES

        return PATCHES[name](catalog)
    return None
