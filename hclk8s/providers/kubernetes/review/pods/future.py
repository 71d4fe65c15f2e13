"""One cluster as it will be after the plan: the plan's objects, laid over what is there now."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from hclk8s.base.structs import replace
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import NAMESPACE
from hclk8s.cluster.reading import Unreadable
from hclk8s.cluster.suppliers import is_custom
from hclk8s.hcl.values import Unknown, is_known
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader, Live
from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject


def identity_in(kind: Kind, namespace: str, name: str) -> Identity:
    return Identity(kind.group, kind.name, namespace if kind.namespaced else "", name)


def _place_of(nameless: ApiObject | None) -> tuple[str, ...]:
    """Its kind, its namespace and how the server will begin its name. Each is empty where it could be anything."""
    paths = (("kind",), ("metadata", "namespace"), ("metadata", "generateName"))
    return tuple(each if isinstance(each := dig(nameless, *path), str) else "" for path in paths)


class Future:
    """Each answer is read once. What may not be read, or is known only after apply, is None or `Unreadable`."""

    def __init__(self, objects: list[PlannedObject], *, is_rehearsal: bool) -> None:
        self.objects, self.is_rehearsal = objects, is_rehearsal
        self.reader: ClusterReader = objects[0].reader
        self._readers = {each.identity.namespace: each.reader for each in reversed(objects) if each.identity}
        #: What one block deletes and another describes will be there.
        whole = [each for each in objects if not each.amend]
        whole.sort(key=lambda each: (each.after is not None, each.is_written))
        self.planned = {each.identity: each for each in whole if each.identity}
        #: Those whose names are not known yet.
        self.nameless = [each for each in objects if each.identity is None]
        self._gains = {_place_of(each.after) for each in self.nameless}
        self._described: dict[tuple[str, str, str], dict[Identity, PlannedObject]] = defaultdict(dict)
        self._written: dict[tuple[str, str, str], list[PlannedObject]] = defaultdict(list)

    async def settle(self) -> None:
        """Apply the plan's patches to their targets. This comes before any question."""
        for patch in self.objects:
            if patch.amend and (identity := patch.identity):
                own = self.planned.get(identity)
                if own and (target := own.after):
                    writer = patch if patch.is_written and not own.is_written else own
                    self.planned[identity] = replace(writer, before=own.before, after=patch.amend(target))
                elif not own and (live := patch.before or await self._target_of(identity)):
                    self.planned[identity] = replace(patch, before=live, after=patch.amend(live))
        for identity, each in self.planned.items():
            self._described[identity[:3]][identity] = each
            if each.is_written:
                self._written[identity[:3]].append(each)

    async def _target_of(self, identity: Identity) -> ApiObject | None:
        kind = self.reader.catalog.kind(f"{identity.group}/v1".removeprefix("/"), identity.kind)
        return live if kind and isinstance(live := await self.now(kind, identity), dict) else None

    def reader_in(self, namespace: str) -> ClusterReader:
        """That of a provider which works there, since each alias may have rights in one namespace only."""
        return self._readers.get(namespace, self.reader)

    def beside(self, identity: Identity) -> dict[Identity, PlannedObject]:
        """Those of its kind and namespace that the plan knows, whether or not it writes them."""
        return self._described.get(identity[:3], {})

    def written(self, kind: Kind, namespace: str = "") -> list[PlannedObject]:
        """Those that the plan creates, changes or deletes."""
        return self._written.get((kind.group, kind.name, namespace), [])

    def is_new(self, namespace: str) -> bool:
        planned = self.planned.get(identity_in(NAMESPACE, "", namespace))
        return planned is not None and planned.is_written and planned.before is None

    @cached_property
    def instructs_operators(self) -> bool:
        return any(each.is_written and is_custom(name.group) for name, each in self.planned.items())

    def may_gain(self, kind: Kind, namespace: str, name: str | None = None) -> bool:
        """Whether the plan writes something that may turn out to be of this kind, under this name or else any."""
        return any(
            its_kind in ("", kind.name) and home in ("", namespace) and (name is None or name.startswith(prefix[:58]))
            for its_kind, home, prefix in self._gains
        )

    async def now(self, kind: Kind, identity: Identity) -> Live:
        try:
            return (
                None
                if self.is_new(identity.namespace)
                else await self.reader_in(identity.namespace).live(kind, identity)
            )
        except ApiError as refusal:
            return Unreadable(refusal.message)

    async def then(self, kind: Kind, identity: Identity) -> Live:
        planned = self.planned.get(identity)
        return planned.after if planned and planned.is_written else await self.now(kind, identity)

    async def all_now(self, kind: Kind, namespace: str = "", *, metadata_only: bool = False) -> list[ApiObject] | None:
        async def read() -> list[ApiObject] | None:
            try:
                return await self.reader_in(namespace).request(
                    lambda at: at.list(kind, namespace, metadata_only=metadata_only)
                )
            except ApiError:
                return None

        return [] if self.is_new(namespace) else await self.reader.once(("all", kind, namespace, metadata_only), read)

    async def all_then(self, kind: Kind, namespace: str = "") -> list[ApiObject] | None:
        live, written = await self.all_now(kind, namespace), self.written(kind, namespace)
        coming, replaced = [each.after for each in written if each.after], {each.identity for each in written}
        if live is None or not is_known([each.get("spec") for each in coming]):
            return None
        return [*(each for each in live if identity_of(each) not in replaced), *coming]

    async def labels_then(self, namespace: str) -> ApiObject | None:
        """The namespace's labels, of which single values may be unknown."""
        found = await self.then(NAMESPACE, identity_in(NAMESPACE, "", namespace))
        labels = dig(found, "metadata", "labels")
        if not isinstance(found, dict) or isinstance(labels, Unknown):
            return None
        return {**(labels or {}), "kubernetes.io/metadata.name": namespace}

    def relabelling(self, namespace: str, keys: Iterable[str] | None = None) -> PlannedObject | None:
        """The write that changes these labels of a namespace, or any of them, if the plan has one."""
        planned = self.planned.get(identity_in(NAMESPACE, "", namespace))
        if planned is None or not planned.is_written:
            return None
        old, new = (dig(each, "metadata", "labels") or {} for each in (planned.before, planned.after))
        is_same = old == new if keys is None else all(dig(old, key) == dig(new, key) for key in keys)
        return None if is_same and planned.before else planned
