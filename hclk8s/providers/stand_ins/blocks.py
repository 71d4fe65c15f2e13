"""The Kubernetes provider as a rehearsal runs it, with stand-ins for what the folder expects of the cluster."""

from collections.abc import Awaitable, Sequence
from functools import cached_property

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import CREATING, WRITING, Action, Change
from hclk8s.engine.provider import Block, Findings, PlanDraft, Reading, Result, Reviewer
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.engine.run.steps import Edges
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.hcl.made_up import made_up_text
from hclk8s.hcl.types import ANY
from hclk8s.hcl.values import ListValue, Value, is_known, unmark_deep
from hclk8s.mapping.data_sources import QUERY_SOURCES
from hclk8s.mapping.objects import ApiPath, Identity, Kind
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.mapping.untyped_arguments import dense
from hclk8s.providers.base import Services
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.declaring import declare
from hclk8s.providers.kubernetes.provider import KubernetesProvider
from hclk8s.providers.kubernetes.review.reviewing import ClusterReviewer
from hclk8s.providers.stand_ins.bare_pods import admit_bare_pods
from hclk8s.providers.stand_ins.existence import is_element_relied_on, is_relied_on
from hclk8s.providers.stand_ins.expecting import Blame, Expectations, Use, read_object
from hclk8s.providers.stand_ins.folder import Folder
from hclk8s.providers.stand_ins.giving_way import give_way
from hclk8s.providers.stand_ins.kinds import guessed_kind
from hclk8s.providers.stand_ins.marks import is_stand_in
from hclk8s.providers.stand_ins.readings import made_up_attributes, made_up_results, sought_by_query
from hclk8s.providers.stand_ins.reviewing import problems_of, with_clusters_explained
from hclk8s.state.records import ObjectRecord

_OBJECT_QUERIES = ("kubernetes_resource", "kubectl_manifest", "kubernetes_resources")


class RehearsedBlocks(KubernetesProvider):
    def __init__(self, run: RunContext, services: Services) -> None:
        super().__init__(run, services)
        self.expectations = Expectations(run)
        #: What data sources have gone without, which only the whole plan can judge.
        self.unread: list[tuple[Block, Kind, Identity]] = []

    @cached_property
    def reviewer(self) -> Reviewer:
        return _Reviewer(self)

    # Reading.

    async def read(self, block: Block, *, after_change: bool) -> Reading:
        reader, query = self._reader(block), QUERY_SOURCES.get(block.address.type)
        is_about_object = query is None or block.address.type in _OBJECT_QUERIES
        if is_about_object and not (after_change or self.run.is_offline or reader.awaited):
            if query is None:
                made_up = await self._typed_stand_in(block, await declare(block, reader))
            else:
                made_up = await self._queried_stand_in(block, block.decode(query.schema))
            if made_up:
                return made_up
        return await super().read(block, after_change=after_change)

    async def _typed_stand_in(self, block: Block, source: Declaration) -> Reading | None:
        kind, identity = source.kind, source.identity
        if not (kind and identity and is_known(source.arguments)) or await self._finds(block, kind, identity):
            return None
        if not self._is_relied_on(block):
            return Reading(source.viewed(source.type.attributes(source.arguments, {})), source.arguments)
        await self._note_unread(block, kind, identity)
        return Reading(made_up_attributes(source, identity), source.arguments)

    async def _queried_stand_in(self, block: Block, arguments: dict[str, Value]) -> Reading | None:
        if not is_known(arguments):
            return None
        api_version, kind_name, namespace, name = sought_by_query(block.address.type, arguments)
        served = await _served(api_version, kind_name, self._reader(block))
        kind = served or guessed_kind(api_version, kind_name, may_be_namespaced=True)
        identity = Identity(kind.group, kind.name, namespace if kind.namespaced else "", name)
        if not name and is_element_relied_on(*self._reference_and_text(block)):
            listing = await super().read(block, after_change=False) if served else None
            if listing and unmark_deep(listing.value)[0]["objects"]:
                return listing
            identity = identity._replace(name=made_up_text(str(block.address)))
            await self._note_unread(block, kind, identity)
            return Reading(made_up_results(block, arguments, api_version, identity), arguments)
        if await self._finds(block, kind, identity) if name else served:
            return None
        if name and self._is_relied_on(block):
            await self._note_unread(block, kind, identity)
            return Reading(made_up_results(block, arguments, api_version, identity), arguments)
        if not served:
            await self._note_unread(block, kind, identity._replace(name=""))
        nothing = {"object": None} if name else {"objects": ListValue([], ANY)}
        return Reading(dense(arguments, QUERY_SOURCES[block.address.type].schema) | nothing, arguments)

    async def _finds(self, block: Block, kind: Kind, identity: Identity) -> bool:
        """A stand-in in the sandbox is read only by what waits for a patch. Others see what they first saw."""
        live = await read_object(kind, identity, self._reader(block))
        follows_patch = any(each.type in PATCH_TYPES for each in self.run.graph.resource_dependencies(block.node))
        return live is not None and (follows_patch or not is_stand_in(live))

    def _is_relied_on(self, block: Block) -> bool:
        if block.address.type == "kubectl_manifest" or block.node.resource.lifecycle.postconditions:
            return True
        return is_relied_on(*self._reference_and_text(block))

    def _reference_and_text(self, block: Block) -> tuple[str, str]:
        """How the block's module refers to it, and all of that module's source."""
        configuration, address = self.run.configuration, block.address
        text = "\n".join(configuration.files[configuration.modules[block.node.module].folder].values())
        return f"{address.mode}.{address.type}.{address.name}", text

    async def _note_unread(self, block: Block, kind: Kind, identity: Identity) -> None:
        if self.run.phase is Phase.APPLY:
            await self.judge_unread(block, kind, identity)
        else:
            self.unread.append((block, kind, identity))

    async def judge_unread(self, block: Block, kind: Kind, identity: Identity) -> None:
        reader, blame, expectations = self._reader(block), _blaming(block), self.expectations
        if not built_in_kind(kind.api_version, kind.name):
            await expectations.kind(kind, reader, blame, is_only_read=True)
        if not identity.name:
            return
        used = block.node.used_attributes
        if identity in expectations.folder.objects and used is not None and used <= {"metadata", "id"}:
            return
        if identity in expectations.folder.objects:
            detail = "This folder makes it, but only after this block is read. Refer to its block, or add depends_on."
            raise blame(f"{identity} does not exist yet", detail, ())
        if identity.namespace:
            await expectations.refuse_misspelt_namespace(identity.namespace, reader, blame)
        await expectations.refuse_typo(kind, identity, reader, blame, ())
        expectations.note(identity, f"as {block.address} reads it")

    # Applying.

    async def precheck(self, changes: Sequence[Change], *, is_saved: bool) -> Sequence[Change]:
        """A stand-in may have the name of a new object. Anything else that has it still fails the write."""
        return await super().precheck(changes, is_saved=False)

    def order(self, edges: Edges) -> None:
        self.expectations.folder = Folder.of(edges.changes)
        super().order(edges)

    async def apply(self, block: Block, change: Change) -> Result:
        if change.action not in WRITING:
            return await super().apply(block, change)
        return await super().apply(block, await self._with_way_cleared(block, change))

    async def _with_way_cleared(self, block: Block, change: Change) -> Change:
        """Make the stand-ins that the object needs, and remove one that has its name."""
        reader = self._reader(block)
        declaration = await declare(block, reader, change.arguments if is_known(change.arguments) else None)
        await self.expectations.meet(_use(declaration), reader)
        kind, identity, manifest = declaration.kind, declaration.identity, declaration.desired.object
        is_new = isinstance(change, ObjectChange) and change.action in CREATING and not declaration.is_patch
        if is_new and kind and identity and await give_way(kind, identity, manifest, reader, {}):
            # It has stayed for what it holds, so the block updates it.
            assert isinstance(change, ObjectChange)
            manager = declaration.wanted().manager
            live = await reader.request(lambda cluster: cluster.apply(kind, manifest, manager=manager, force=True))
            record = ObjectRecord(change.address, identity=identity, uid=live["metadata"]["uid"])
            change = replace(change, action=Action.UPDATE, record=record, live=live)
        return change


class _Reviewer(ClusterReviewer):
    def __init__(self, provider: RehearsedBlocks) -> None:
        super().__init__(provider.planning)
        self._provider = provider

    async def review(self, draft: PlanDraft) -> Findings:
        provider = self._provider
        objects = [each for each in provider.planning.objects if not each.reader.awaited]
        manifests = (each.declaration.desired.object for each in objects if not each.declaration.is_patch)
        provider.expectations.folder = Folder.of(draft.changes, manifests)
        checks: list[Awaitable[None]] = [provider.judge_unread(*each) for each in provider.unread]
        checks += (provider.expectations.meet(_use(each.declaration), each.reader) for each in objects)
        mistakes = [*await problems_of(all_of(checks))]
        mistakes += await problems_of(admit_bare_pods(provider.run, objects, draft.changes))
        found = await super().review(draft)
        blamed = {each.address for each in mistakes}
        others: list[Diagnostic] = [each for each in found.errors if each.address not in blamed]
        return replace(found, errors=[*mistakes, *with_clusters_explained(others, provider.run.graph)])


def _use(declaration: Declaration) -> Use:
    return Use(declaration.desired.object, declaration.error, declaration.is_patch)


def _blaming(block: Block) -> Blame:
    def blame(summary: str, detail: str, path: ApiPath) -> DiagnosticError:
        return error(summary, detail).at(block.node.resource.span, str(block.address))

    return blame


async def _served(api_version: str, kind_name: str, reader: ClusterReader) -> Kind | None:
    return built_in_kind(api_version, kind_name) or await reader.served_kind(api_version, kind_name, fresh=True)
