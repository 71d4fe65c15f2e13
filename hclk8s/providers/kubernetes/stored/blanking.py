"""Taking secrets out of an instance's attributes. Key names stay, and the provider reads the values again."""

from collections.abc import Collection, Mapping
from typing import Any

from hclk8s.hcl.trees import leaves, texts_in, with_value, without_paths
from hclk8s.hcl.types import ANY
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.manifest_object import IDENTITY_PATHS, is_secret
from hclk8s.mapping.objects import dig
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.revisions import REVISION_ARGUMENTS
from hclk8s.state.document.values import terraform_value

#: For each type that holds a Secret's data, the attributes that do.
SECRET_DATA: Mapping[str, tuple[ValuePath, ...]] = {
    "kubernetes_secret": (("binary_data",), ("data",)),
    "kubernetes_secret_v1": (("binary_data",), ("data",)),
    "kubernetes_secret_v1_data": (("data",),),
}
#: The provider needs these to find its part of an object, or to leave write-only data unread.
_NEEDED = frozenset({"id", "api_version", "kind", "container", "init_container", "field_manager", *REVISION_ARGUMENTS})
_NAMING = ("name", "namespace", "uid")
_COPY: ValuePath = ("metadata", "annotations", LAST_APPLIED)


def without_secrets(type_name: str, attributes: Mapping[str, Any], secrets: Collection[ValuePath]) -> dict[str, Any]:
    """For a typed resource or a patch. `secrets` are the places of its sensitive values."""
    paths = [path for path in (*secrets, *SECRET_DATA.get(type_name, ())) if path and path[0] not in _NEEDED]
    blanked: dict[str, Any] = _blanked(dict(attributes), paths)
    if any(path[0] == "metadata" for path in paths):
        for path, value in leaves(attributes.get("metadata"), ("metadata",)):
            if path[-1] in _NAMING and not {"labels", "annotations"} & {*path}:
                blanked = with_value(blanked, path, value)
    if type_name == "kubernetes_node_taint" and paths:
        blanked["id"] = blanked["metadata"][0]["name"]  # The provider's spells out the taints.
    return blanked


def _blanked(tree: Any, paths: list[ValuePath]) -> Any:
    if not paths:
        return tree
    if isinstance(tree, dict):
        return {name: _blanked(each, _below(paths, name)) for name, each in tree.items()}
    if isinstance(tree, list):
        return [_blanked(each, _below(paths, index)) for index, each in enumerate(tree)]
    return "" if isinstance(tree, str) else None


def _below(paths: list[ValuePath], step: str | int) -> list[ValuePath]:
    return [path[1:] for path in paths if path[:1] in ((), (step,))]


def at_every_index(paths: Collection[ValuePath], attributes: Mapping[str, Any]) -> list[ValuePath]:
    """The same places in every item of their lists. Terraform's refresh can move an item and leave its path."""
    patterns = {_without_indexes(path) for path in paths}
    named = ((path, _without_indexes(path)) for path, _ in (leaves(dict(attributes)) if patterns else ()))
    return [path for path, names in named if any(names[:end] in patterns for end in range(len(names) + 1))]


def echoes(paths: Collection[ValuePath], attributes: Mapping[str, Any]) -> list[ValuePath]:
    """The places that repeat these values. The server copies some, as a template's labels to its Job's, unmarked."""
    secrets = {text for path in paths for text in texts_in(dig(attributes, *path))} - {"", "0"}
    parts = {name: attributes.get(name) for name in ("metadata", "spec")} if secrets else {}
    return [path for path, value in leaves(parts) if secrets.intersection(texts_in(value))]


def _without_indexes(path: ValuePath) -> ValuePath:
    return tuple(step for step in path if isinstance(step, str))


def manifest_without_secrets(
    attributes: Mapping[str, Any], secrets: Collection[ValuePath], catalog: Catalog, ignored: Collection[ValuePath] = ()
) -> dict[str, Any]:
    """For a `kubernetes_manifest`. Its `object` has null for each secret, and its `manifest` leaves them out.

    Under `ignore_changes` Terraform applies the stored manifest. The provider would send a blank, where for a field
    that is left out it keeps the live value. But it finds that by index, and would give it to an item that has taken
    the index. So in a list, unless it is `ignored`, a secret becomes `{}`, which the provider refuses to send.
    """
    from hclk8s.hcl.typed_data import to_stored

    stored, held = dict(attributes), dig(attributes, "object", "value") or {}
    places = [path[1:] for path in secrets if path[:1] in (("manifest",), ("object",))]
    if is_secret(held):
        places += [("data",), ("stringData",)]
    if not places:
        return stored
    manifest = terraform_value(attributes.get("manifest"))
    # After an import there is no manifest yet.
    remains = without_paths(manifest or terraform_value(attributes["object"]), [_COPY])
    hidden = [path for place in places for path, _ in leaves(dig(remains, *place), place)]
    hidden = [path for path in hidden if path not in IDENTITY_PATHS and dig(remains, *path) is not None]
    shape = catalog.shape(remains["apiVersion"], remains["kind"])
    if manifest:
        parts = {_sent_whole(each, shape) for each in hidden}
        listed = {each for each in parts if int in map(type, each) and not _below_any(("manifest", *each), ignored)}
        manifest = without_paths(remains, parts - listed)
        for path in listed:
            manifest = with_value(manifest, path, {})
        stored["manifest"] = to_stored(manifest, ANY)
    for path in hidden:
        remains = with_value(remains, path, None)
    stored["object"] = to_stored(named_as(remains, held), ANY)
    return stored


def _below_any(path: ValuePath, ancestors: Collection[ValuePath]) -> bool:
    return any(path[: len(each)] == each for each in ancestors)


def _sent_whole(path: ValuePath, shape: Shape) -> ValuePath:
    """The part around a value that the provider never completes from the live object, such as a map."""
    for end, step in enumerate(path, 1):
        shape = shape.child(step)
        holder = shape.items if shape.type == "array" else shape
        if path[:end] != ("metadata",) and (holder.type != "object" or holder.preserves_unknown):
            return path[:end]
    return path


def named_as(manifest: Value, api_object: Mapping[str, Any]) -> Value:
    """The manifest with the object's own name and namespace, by which the provider finds it."""
    names = {name: each for name in ("name", "namespace") if (each := dig(api_object, "metadata", name))}
    return manifest | {"metadata": (manifest.get("metadata") or {}) | names}
