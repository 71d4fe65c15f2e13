"""A release's objects, as Helm's manifests give them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hclk8s.cluster.secrets import learn_secrets
from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.values import UNKNOWN
from hclk8s.mapping.manifest_object import encode_manifest
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of
from hclk8s.mapping.shape import ANY_SHAPE, Shape
from hclk8s.mapping.yaml_documents import YamlError, read_objects
from hclk8s.providers.helm.changes import Hook
from hclk8s.providers.helm.releases import NotInspectable
from hclk8s.providers.kubernetes.access.reader import ClusterReader

_HOOK = "helm.sh/hook"


class Manifest(NamedTuple):
    object: ApiObject
    #: None if the cluster does not serve it.
    kind: Kind | None
    shape: Shape

    def annotation(self, name: str) -> str:
        return str(dig(self.object, "metadata", "annotations", name) or "")

    @property
    def hook_events(self) -> list[str]:
        return [each.strip() for each in self.annotation(_HOOK).split(",") if each.strip()]

    @property
    def is_kept(self) -> bool:
        return self.annotation("helm.sh/resource-policy") == "keep"


async def manifests_in(text: str, namespace: str, reader: ClusterReader) -> dict[Identity, Manifest]:
    """Raises `NotInspectable`. An object that names no namespace is in the release's."""
    found = {}
    try:
        for each in read_objects(text):
            names = each["apiVersion"], each["kind"]
            if reader.catalog.kind(*names) is None:
                await reader.learn(*names)
            kind, metadata = reader.catalog.kind(*names), each.get("metadata") or {}
            placed = each | {"metadata": metadata | {"namespace": metadata.get("namespace") or namespace}}
            api_object = encode_manifest(placed, reader.catalog, "manifest", coerce=False).object
            api_object["metadata"].setdefault("name", metadata.get("generateName", ""))
            learn_secrets(api_object, reader.redactor)
            reader.redactor.learn_names(identity_of(api_object))
            found[identity_of(api_object)] = Manifest(
                api_object, kind, reader.catalog.shape(*names) if kind else ANY_SHAPE
            )
    except (YamlError, ArgumentError):
        raise NotInspectable("its chart renders something that is not a Kubernetes object") from None
    return found


def with_unknowns(first: Any, second: Any) -> Any:
    """What two renderings agree on. The rest is random, or rests on a value that only apply knows."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: with_unknowns(each, second.get(name)) for name, each in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return list(map(with_unknowns, first, second))
    return first if first == second else UNKNOWN


def hooks_among(manifests: dict[Identity, Manifest], events: Sequence[str]) -> Iterator[Hook]:
    return (
        Hook(event, identity) for event in events for identity, each in manifests.items() if event in each.hook_events
    )
