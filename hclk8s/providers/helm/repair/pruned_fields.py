"""The fields that an old definition made the server drop, and that an upgraded one lets in.

Helm sends a custom object only what differs from its last manifest, so it would never send them again.
"""

from collections.abc import Iterable, Iterator, Sequence

from hclk8s.engine.model.changes import Action
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.shape import resource_shape
from hclk8s.providers.helm.changes import Repair
from hclk8s.providers.helm.installed.drift import Installation
from hclk8s.providers.helm.installed.objects import Manifest
from hclk8s.providers.kubernetes.diff.fields import MISSING, lookup


def under(definitions: Iterable[ApiObject], manifest: Manifest) -> Manifest:
    """The manifest with the shape that one of the definitions gives it, or else as it is."""
    names = manifest.object["apiVersion"], manifest.object["kind"]
    for spec in (each.get("spec") or {} for each in definitions):
        for version in spec.get("versions") or ():
            schema = dig(version, "schema", "openAPIV3Schema")
            if schema and names == (f"{spec.get('group')}/{version.get('name')}", dig(spec, "names", "kind")):
                return manifest._replace(shape=resource_shape(schema, {}))
    return manifest


def regained(installation: Installation, definitions: Sequence[ApiObject]) -> Iterator[Repair]:
    """Repairs that bring each object up to its installed manifest, from which an upgrade then starts."""
    for identity, old in installation.objects.items():
        if old.live is None or (manifest := under(definitions, old.manifest)) is old.manifest:
            continue
        seen_already = {each.path for each in old.edits}
        paths = (each.path for each in old._replace(manifest=manifest).edits if each.path not in seen_already)
        if lost := tuple(path for path in paths if lookup(old.live, path, manifest.shape) is MISSING):
            yield Repair(identity, Action.UPDATE, old.live["metadata"]["uid"], restored=lost, precedes_helm=True)
