"""A release's objects, as Helm's manifests give them."""

import re
from collections.abc import Container, Hashable, Iterable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from hclk8s.cluster.secrets import learn_secrets
from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.trees import without_paths
from hclk8s.hcl.values import UNKNOWN
from hclk8s.mapping.manifest_object import encode_manifest, is_secret
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, Kind, dig, identity_of
from hclk8s.mapping.shape import ANY_SHAPE, Shape
from hclk8s.mapping.yaml_documents import YamlError, read_objects
from hclk8s.providers.helm.installed.coming_kinds import kinds_of
from hclk8s.providers.helm.installed.releases import NotInspectable
from hclk8s.providers.kubernetes.access.reader import ClusterReader, Live

_HOOK, _POLICY = "helm.sh/hook", "helm.sh/resource-policy"
_BEFORE_MARKER = re.compile(r"^(?=---\s)", re.MULTILINE)
_READ: WeakKeyDictionary[ClusterReader, dict[Hashable, list["Manifest"]]] = WeakKeyDictionary()


class Manifest(NamedTuple):
    object: ApiObject
    #: None if the cluster does not serve it.
    kind: Kind | None
    shape: Shape
    #: The maps, and entries of maps, that the chart gives as null. A creation stores "" for such an entry.
    nulls: tuple[ApiPath, ...] = ()
    #: What a Secret gives through `stringData`, and `object` has under `data`. Helm's patch never takes it away.
    write_only: tuple[ApiPath, ...] = ()

    @property
    def as_patched(self) -> ApiObject:
        """To an upgrade's patch, a null says that the field is to go."""
        patched: ApiObject = without_paths(self.object, self.nulls, prune=True)
        return patched

    def annotation(self, name: str) -> str:
        return str(dig(self.object, "metadata", "annotations", name) or "")

    @property
    def hook_events(self) -> list[str]:
        return [each.strip() for each in self.annotation(_HOOK).split(",") if each.strip()]

    @property
    def is_kept(self) -> bool:
        """Whether an uninstall leaves it. That goes by the recorded object alone."""
        return self.annotation(_POLICY).strip().lower() == "keep"


def is_kept(api_object: ApiObject) -> bool:
    """Whether an upgrade leaves a live object that it has dropped. It takes no other spelling."""
    return bool(dig(api_object, "metadata", "annotations", _POLICY) == "keep")


async def manifests_in(
    text: str, namespace: str, reader: ClusterReader, definitions: Iterable[ApiObject] = ()
) -> dict[Identity, Manifest]:
    """Raises `NotInspectable`. An object that names no namespace is in the release's.

    `definitions` are those that will have been created by the time that the objects are.
    """
    coming = {(kind.api_version, kind.name): kind for each in definitions for kind in kinds_of(each)}
    cluster_wide = frozenset(names for names, kind in coming.items() if not kind.namespaced)
    # Most documents are the same in the installed revision and in each preview, so a run reads each only once.
    read = _READ.setdefault(reader, {})
    found: dict[Identity, Manifest] = {}
    for document in _BEFORE_MARKER.split(text):
        if (key := (document, namespace, cluster_wide)) not in read:
            read[key] = await _manifests_of(*key, reader)
        found |= {identity_of(each.object): each for each in read[key]}
    return found


async def _manifests_of(
    document: str, namespace: str, cluster_wide: Container[tuple[str, str]], reader: ClusterReader
) -> list[Manifest]:
    found = []
    try:
        for each in read_objects(document):
            names = each["apiVersion"], each["kind"]
            if reader.catalog.kind(*names) is None:
                await reader.learn(*names)
            kind, metadata = reader.catalog.kind(*names), each.get("metadata") or {}
            placed = each | {"metadata": metadata | {"namespace": metadata.get("namespace") or namespace}}
            api_object = encode_manifest(placed, reader.catalog, "manifest", coerce=False).object
            api_object["metadata"].setdefault("name", metadata.get("generateName", ""))
            if kind is None and names in cluster_wide:
                del api_object["metadata"]["namespace"]
            learn_secrets(api_object, reader.redactor)
            reader.redactor.learn_names(identity_of(api_object))
            shape = reader.catalog.shape(*names) if kind else ANY_SHAPE
            nulls = tuple(path for path in _nulls(each, shape) if not dig(api_object, *path))
            texts = (each.get("stringData") or ()) if is_secret(api_object) else ()
            found.append(Manifest(api_object, kind, shape, nulls, tuple(("data", key) for key in texts)))
    except (YamlError, ArgumentError):
        raise NotInspectable("its chart renders something that is not a Kubernetes object") from None
    return found


def _nulls(data: dict[str, Any], shape: Shape, base: ApiPath = ()) -> Iterator[ApiPath]:
    """Helm fills in an object's own labels and annotations, so those maps are never null."""
    for name, each in data.items():
        if isinstance(each, dict):
            yield from _nulls(each, shape.child(name), (*base, name))
        elif each is None and "map" in (shape.type, shape.child(name).type) and base != ("metadata",):
            yield (*base, name)


def with_unknowns(first: Any, second: Any) -> Any:
    """What two previews agree on. The rest is random, or rests on a value that only apply knows."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: with_unknowns(each, second.get(name)) for name, each in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return list(map(with_unknowns, first, second))
    return first if first == second else UNKNOWN


def is_same_where_known(foreseen: Any, other: Any) -> bool:
    if isinstance(foreseen, dict) and isinstance(other, dict):
        return foreseen.keys() == other.keys() and all(
            is_same_where_known(each, other[name]) for name, each in foreseen.items()
        )
    if isinstance(foreseen, list) and isinstance(other, list):
        return len(foreseen) == len(other) and all(map(is_same_where_known, foreseen, other))
    return foreseen is UNKNOWN or bool(foreseen == other)


async def live_object(manifest: Manifest, reader: ClusterReader) -> Live:
    """The object as it is, in another version if the manifest's is no longer served."""
    if manifest.kind:
        return await reader.live(manifest.kind, identity_of(manifest.object))
    identity = identity_of(manifest.object)
    versions = [each for each in await reader.served() if (each.kind.group, each.kind.name) == identity[:2]]
    return await reader.live(max(versions, key=lambda each: each.preferred).kind, identity) if versions else None
