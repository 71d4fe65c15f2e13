"""Finding what an object expects of the cluster. A plan only notes the stand-ins for it, and an apply makes them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from msgspec import field

from hclk8s.base.structs import Opaque
from hclk8s.cluster import kinds as built_in
from hclk8s.cluster.errors import ApiError
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.trees import leaves
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, Kind, dig, group_of
from hclk8s.providers.helm.installed.coming_kinds import kinds_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.stand_ins.folder import Folder
from hclk8s.providers.stand_ins.kinds import defines, definition_of, guessed_kind, objection_to_kind
from hclk8s.providers.stand_ins.marks import MANAGER, is_stand_in
from hclk8s.providers.stand_ins.objects import bare_object
from hclk8s.providers.stand_ins.typos import near_name

#: Gives an error with a summary and a detail, at the line of a field.
Blame = Callable[[str, str, ApiPath], DiagnosticError]

_POLL_SECONDS, _MOST_POLLS = 0.05, 400


class Use(NamedTuple):
    """An object that the folder writes, or some fields of one. Any of its values may be unknown."""

    manifest: ApiObject
    blame: Blame
    is_patch: bool = False


class Expectations(Opaque):
    run: RunContext
    folder: Folder = field(default_factory=Folder)
    _defining: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def _writes(self) -> bool:
        return self.run.phase is Phase.APPLY

    def note(self, subject: object, remark: str = "") -> None:
        assert self.run.pretences is not None
        self.run.pretences.add(Pretence(Pretended.EXPECTED, str(subject), remark))

    async def meet(self, use: Use, reader: ClusterReader) -> None:
        """See to the object's kind, its namespace, its claims' classes, and itself if it is patched."""
        manifest = use.manifest
        api_version, kind_name = manifest.get("apiVersion"), manifest.get("kind")
        if not (isinstance(api_version, str) and isinstance(kind_name, str)):
            return
        namespace, name = dig(manifest, "metadata", "namespace"), dig(manifest, "metadata", "name")
        kind = built_in_kind(api_version, kind_name)
        if kind is None:
            is_namespaced = bool(namespace) or self.folder.has_namespaced(group_of(api_version), kind_name)
            guess = guessed_kind(api_version, kind_name, may_be_namespaced=is_namespaced)
            kind = await self.kind(guess, reader, use.blame)
        namespace = (namespace or "default") if kind.namespaced else ""
        if not isinstance(namespace, str):
            return
        if namespace:
            await self.namespace(namespace, reader, use.blame)
        for path, class_name in _storage_classes(manifest):
            if class_name not in self.folder.volume_classes:
                await self._shared(built_in.STORAGE_CLASS, class_name, reader, use.blame, path)
        if use.is_patch and isinstance(name, str):
            await self._patched(kind, Identity(kind.group, kind.name, namespace, name), use, reader)

    async def namespace(self, name: str, reader: ClusterReader, blame: Blame) -> None:
        await self._shared(built_in.NAMESPACE, name, reader, blame, ("metadata", "namespace"))

    async def refuse_misspelt_namespace(self, name: str, reader: ClusterReader, blame: Blame) -> None:
        kind = built_in.NAMESPACE
        await self.refuse_typo(kind, Identity(kind.group, kind.name, "", name), reader, blame, ())

    async def _shared(self, kind: Kind, name: str, reader: ClusterReader, blame: Blame, path: ApiPath) -> None:
        """A cluster-wide object that many others may need."""
        identity = Identity(kind.group, kind.name, "", name)
        if identity in self.folder.objects and not (self._writes and identity in self.folder.late_namespaces):
            return
        live = await reader.once(("expected", identity), partial(read_object, kind, identity, reader))
        if live is None or is_stand_in(live):
            await self.refuse_typo(kind, identity, reader, blame, path)
        if live is None and self._writes:
            body = bare_object(kind.api_version, identity)
            try:
                await reader.once(("stand-in", identity), partial(_create, kind, body, reader))
            except DiagnosticError as failure:
                raise blame(f"{identity} cannot exist", failure.diagnostics[0].detail, path) from None
        self._note_if_used(identity, live)

    async def _patched(self, kind: Kind, identity: Identity, use: Use, reader: ClusterReader) -> None:
        if identity in self.folder.objects:
            return
        live = await read_object(kind, identity, reader)
        if live is None:
            await self.refuse_typo(kind, identity, reader, use.blame, ("metadata", "name"))
        if self._writes and (live is None or is_stand_in(live)):
            # Each set of containers has a manager of its own, so that none removes another's.
            body = bare_object(kind.api_version, identity, use.manifest)
            pod = dig(body, "spec", "template", "spec") or {}
            containers = (*pod.get("containers", ()), *pod.get("initContainers", ()))
            manager = "-".join([MANAGER, *(each["name"] for each in containers)])
            if live is None or pod:
                await reader.request(lambda cluster: cluster.apply(kind, body, manager=manager[:128], force=False))
        self._note_if_used(identity, live)

    def _note_if_used(self, subject: object, live: ApiObject | None) -> None:
        if is_stand_in(live) or (live is None and (self._writes or not self.folder.is_partly_known)):
            self.note(subject)

    async def refuse_typo(
        self, kind: Kind, identity: Identity, reader: ClusterReader, blame: Blame, path: ApiPath
    ) -> None:
        """The sandbox's own objects count as the folder's, since those of an unchanged release are only there."""
        listed = partial(reader.listed, kind, [identity.namespace], metadata_only=True)
        others = await reader.once(("names", identity[:3]), listed)
        names = [each["metadata"]["name"] for each in others if not is_stand_in(each)]
        if near := near_name(identity.name, [*names, *self.folder.names_beside(identity)]):
            detail = f'Did you mean "{near}"? A name so near another is taken for a typo, and gets no stand-in.'
            raise blame(f"{identity} does not exist", detail, path)

    async def kind(self, guess: Kind, reader: ClusterReader, blame: Blame, *, is_only_read: bool = False) -> Kind:
        """The kind as it is served, or will be."""
        if own := next((each for each in self.folder.kinds if each[:3] == guess[:3]), None):
            return own
        async with self._defining:
            definitions = await definitions_in(reader, fresh=self._writes)
            live = next((each for each in definitions if defines(each, guess.group, guess.name)), None)
            served = next((each for each in kinds_of(live or {}) if each.version == guess.version), None)
            if served is None and live is None:
                served = await reader.served_kind(guess.api_version, guess.name)
                if served:
                    return served
            if served is None:
                real = (kind for each in definitions if not is_stand_in(each) for kind in kinds_of(each))
                if objection := objection_to_kind(guess, {*real, *self.folder.kinds}):
                    detail = f'The cluster serves no kind "{guess.name}" in {guess.api_version}. {objection}'
                    raise blame("Unknown kind", detail, ("kind",))
                if self._writes and not is_only_read:
                    served = await _define(guess, live, reader)
        self._note_if_used(f"Kind {guess.name} in {guess.api_version}", live)
        return served or guess


async def definitions_in(reader: ClusterReader, *, fresh: bool) -> list[ApiObject]:
    """Whole definitions are large, so each is read once, unless it has changed."""

    async def read() -> list[ApiObject]:
        listed = await reader.request(lambda cluster: cluster.list(built_in.DEFINITION, metadata_only=True))
        found = await asyncio.gather(*(whole(each["metadata"]) for each in listed))
        return [each for each in found if each]

    def whole(metadata: ApiObject) -> Awaitable[ApiObject | None]:
        name = metadata["name"]
        get = partial(reader.fetch, built_in.DEFINITION, "", name)
        return reader.once(("definition", name, metadata["resourceVersion"]), get)

    return await (read() if fresh else reader.once("definitions", read))


async def until(is_done: Callable[[], Awaitable[object]], reader: ClusterReader) -> None:
    """The server takes a moment to serve a definition, or to drop one. If it never does, the next request says so."""
    for _ in range(_MOST_POLLS):
        if await is_done():
            return
        await reader.workers.pause(_POLL_SECONDS)


async def _define(kind: Kind, earlier: ApiObject | None, reader: ClusterReader) -> Kind | None:
    definition = definition_of(kind, earlier)
    if earlier:
        await reader.request(lambda cluster: cluster.replace(built_in.DEFINITION, definition, manager=MANAGER))
    else:
        await _create(built_in.DEFINITION, definition, reader)
    served = partial(reader.served_kind, kind.api_version, kind.name, fresh=True)
    await until(served, reader)
    return await served()


async def read_object(kind: Kind, identity: Identity, reader: ClusterReader) -> ApiObject | None:
    if built_in_kind(kind.api_version, kind.name) or await reader.served_kind(kind.api_version, kind.name, fresh=True):
        return await reader.fetch(kind, identity.namespace, identity.name)
    return None


async def _create(kind: Kind, body: ApiObject, reader: ClusterReader) -> None:
    try:
        await reader.request(lambda cluster: cluster.create(kind, body, namespace="", manager=MANAGER))
    except ApiError as refusal:
        if refusal.status != HTTPStatus.CONFLICT:
            raise


def _storage_classes(manifest: ApiObject) -> Iterator[tuple[ApiPath, str]]:
    """Those of its claims that wait for a volume to be provisioned, each with the field that names it."""
    is_built_in = built_in_kind(manifest["apiVersion"], manifest["kind"]) and manifest["kind"] != "PersistentVolume"
    for path, name in leaves(manifest.get("spec") if is_built_in else None, ("spec",)):
        is_class = path[-1] == "storageClassName" and name and isinstance(name, str)
        if is_class and dig(manifest, *path[:-1], "volumeName") in (None, ""):
            yield path, name
