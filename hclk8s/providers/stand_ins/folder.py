"""What a folder defines itself, natively or in its releases. None of that gets a stand-in."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct, field

from hclk8s.engine.model.changes import Action, Change
from hclk8s.hcl.values import unmark_deep
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.providers.helm.installed.coming_kinds import kinds_of
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import NAMESPACE
from hclk8s.providers.kubernetes.blocks.parts import parts_written_by


class Folder(Struct):
    objects: set[Identity] = field(default_factory=set)
    kinds: set[Kind] = field(default_factory=set)
    #: The classes of its own volumes, whose claims need no StorageClass.
    volume_classes: set[str] = field(default_factory=set)
    #: Those of `create_namespace`. What cannot wait for that release works only where they exist already.
    late_namespaces: set[Identity] = field(default_factory=set)
    #: A release could not be previewed, so only apply can tell what is missing.
    is_partly_known: bool = False

    @classmethod
    def of(cls, changes: Iterable[Change], manifests: Iterable[ApiObject] = ()) -> Self:
        """`manifests` are those of native blocks, which a change does not hold until the plan is finished."""
        folder = cls()
        for manifest in manifests:
            folder._learn(manifest)
        for change in (each for each in changes if each.action not in (Action.DELETE, Action.FORGET)):
            if isinstance(change, ObjectChange):
                folder._add_block(change)
            elif change.address.type == "helm_release":
                folder._add_release(change)
        return folder

    def _add_block(self, change: ObjectChange) -> None:
        if change.identity and change.address.type not in PATCH_TYPES:
            self.objects.add(change.identity)
            self._learn({"kind": "CustomResourceDefinition", **(change.definition or {})})
            if change.identity.kind == "PersistentVolume":
                self.volume_classes |= {each.name for each in change.needs if each.kind == "StorageClass"}

    def begin_release(self, change: Change) -> None:
        """Apply may know more of it than the plan did, and its namespace is now on the way."""
        self._add_release(change)
        release = unmark_deep(change.attributes)[0]
        if release["create_namespace"] is True:
            self.late_namespaces.discard(Identity(*NAMESPACE, "", release["namespace"]))

    def _add_release(self, change: Change) -> None:
        release, parts = unmark_deep(change.attributes)[0], parts_written_by(change)
        self.is_partly_known |= change.action is Action.CREATE and not parts
        if dig(release, "create_namespace") is True and isinstance(release["namespace"], str):
            self.objects.add(namespace := Identity(*NAMESPACE, "", release["namespace"]))
            self.late_namespaces.add(namespace)
        for part in parts:
            self.objects.add(part.identity)
            self._learn(unmark_deep(part.after)[0])

    def _learn(self, manifest: object) -> None:
        if isinstance(manifest, dict):
            self.kinds.update(kinds_of(manifest))
            name = dig(manifest, "spec", "storageClassName")
            if manifest.get("kind") == "PersistentVolume" and isinstance(name, str):
                self.volume_classes.add(name)

    def names_beside(self, identity: Identity) -> list[str]:
        return [each.name for each in self.objects if each[:3] == identity[:3]]

    def has_namespaced(self, group: str, kind_name: str) -> bool:
        return any(each.namespace for each in self.objects if each[:2] == (group, kind_name))
