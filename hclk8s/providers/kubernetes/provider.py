"""The provider of Kubernetes objects, patches and requests. Each method hands over to the module for that job."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.schema import BlockSchema
from hclk8s.engine.gate.facts import NO_TIES, Contents, Ties, without_data
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.stored_arguments import NOT_STORED
from hclk8s.engine.model.undoing import NotUndone
from hclk8s.engine.provider import Block, PlanDraft, PlanRequest, ProviderBlock, Reading, Result, Reversal, Reviewer
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.engine.run.reading import read_or_warn
from hclk8s.engine.run.steps import Edges
from hclk8s.hcl.diagnostics import DiagnosticError, Severity
from hclk8s.hcl.trees import with_value
from hclk8s.hcl.types import ANY, ListType
from hclk8s.hcl.values import UNKNOWN, Value, is_known, mark, marked_paths
from hclk8s.mapping.objects import dig
from hclk8s.mapping.provider_view import ProviderView
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import MANIFEST_TYPES, untyped_resource
from hclk8s.providers.base import ProviderBase, Services
from hclk8s.providers.kubernetes.access.arguments import connection_arguments, strictness_of
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange, object_changes
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.declaring import UnknownTypeError, check, declare
from hclk8s.providers.kubernetes.blocks.request_types import REQUEST_TYPES
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, ObjectDraft
from hclk8s.providers.kubernetes.plan.finishing import with_description
from hclk8s.providers.kubernetes.plan.identities import id_from_identity
from hclk8s.providers.kubernetes.plan.objects import plan_object
from hclk8s.providers.kubernetes.review.describers import Description, surveyed_descriptions
from hclk8s.providers.kubernetes.review.losses import current_contents, needs_survey, ties_of
from hclk8s.providers.kubernetes.review.reviewing import ClusterReviewer
from hclk8s.providers.kubernetes.stored.recovery import (
    correctly_scoped,
)
from hclk8s.state.records import ObjectRecord, Record, RequestRecord

if TYPE_CHECKING:
    from hclk8s.providers.kubernetes.apply.applying import Applying


class KubernetesProvider(ProviderBase):
    rolls_back = True

    def __init__(self, run: RunContext, services: Services) -> None:
        super().__init__(run, services)
        self.clusters = Clusters(run, services.connections)
        #: By address, what each block that replaces its object asks for in its place.
        self._successors: dict[InstanceAddress, Declaration] = {}
        self._validated: dict[ResourceNode, dict[InstanceAddress, Declaration]] = defaultdict(dict)

    @cached_property
    def planning(self) -> ClusterPlanning:
        return ClusterPlanning(self.run, self.clusters, self.run.prior, self.services.workspaces_holding)

    @cached_property
    def _view(self) -> ProviderView | None:
        sources = (text for files in self.run.configuration.files.values() for text in files.values())
        return ProviderView(sources) if self.run.state.is_shared else None

    @property
    def declarations(self) -> list[Declaration]:
        """The objects and patches that `validate` has seen, dependencies first."""
        return [
            each
            for node in self.run.graph.nodes
            if isinstance(node, ResourceNode)
            for each in self._validated[node].values()
        ]

    def _reader(self, block: Block) -> ClusterReader:
        return self.clusters.by_provider[block.provider]

    async def configure(self, block: ProviderBlock) -> bool:
        arguments = connection_arguments(block, self.run.settings)
        reader = self.clusters.configure(block.address, block.node.provider_type, arguments)
        if self.run.is_offline:
            for definition in self.services.connections.saved_definitions:
                reader.catalog.add_definition(definition, in_cluster=True)
        reader.strict = strictness_of(block.node, block.scope) if self.run.options.strict else None
        reader.view = self._view
        if self.run.phase is Phase.PLAN and not reader.awaited:
            await self._read_ahead(reader)
        return not reader.awaited

    async def _read_ahead(self, reader: ClusterReader) -> None:
        """State says which objects the walk will ask for, so they are all read at once, whatever depends on what."""
        with suppress(DiagnosticError):  # A cluster that is out of reach is reported by whatever needs it.
            own = (each for each in self.planning.records if each.provider == reader.provider)
            self.run.prior.correct(await correctly_scoped(own, reader))
        for record in self.planning.records:
            if record.provider == reader.provider and self.run.graph.includes(record.address):
                reader.expect_record(record)
        await reader.under_way()

    async def validate(self, block: Block) -> Value:
        reader = self._reader(block)
        self._validated[block.node].pop(block.address, None)
        is_destroy = self.run.phase is Phase.VALIDATE and self.run.options.mode is Mode.DESTROY
        is_manifest = block.address.mode == "managed" and block.address.type in MANIFEST_TYPES
        if is_destroy and is_manifest and (manifest := untyped_resource(block.address.type, reader.catalog)):
            # Terraform's validation does not look into a manifest, and a destroy needs none.
            block.decode(manifest.schema)
            return UNKNOWN
        try:
            if _is_read(block):
                return (await read_or_warn(self, block)).value
            declaration = await self._declare(block)
        except UnknownTypeError as failure:
            if not (self.run.phase is Phase.VALIDATE and failure.plausible):
                raise
            unchecked = failure.at(block.node.resource.span, str(block.node.address)).diagnostics
            self.run.warnings += [replace(each, severity=Severity.WARNING) for each in unchecked]
            return UNKNOWN
        if block.address.mode == "ephemeral":
            from hclk8s.providers.kubernetes.requests.issuing import unopened

            return unopened(declaration)
        if block.address.type not in REQUEST_TYPES:
            self._validated[block.node][block.address] = await check(declaration, reader)
        return declaration.attributes(None)

    async def schema(self, block: Block) -> BlockSchema:
        from hclk8s.mapping.data_sources import QUERY_SOURCES

        query = QUERY_SOURCES.get(block.address.type) if _is_read(block) else None
        if query:
            return query.schema
        found = (await declare(block, self._reader(block))).type
        if not isinstance(found, TypedResource):
            return found.schema
        # A computed block such as `status` has no declared type here. In the provider it is a list.
        attributes = {
            name: replace(each, type=ListType(ANY)) if each.computed and each.type is ANY else each
            for name, each in found.schema.attributes.items()
        }
        return BlockSchema(attributes, found.schema.blocks)

    async def _declare(self, block: Block) -> Declaration:
        record = self.run.state.records.get(str(block.address))
        declaration = await declare(block, self._reader(block), record=record)
        self.run.warnings += declaration.warnings()
        return declaration

    async def read(self, block: Block, *, after_change: bool) -> Reading:
        from hclk8s.providers.kubernetes.blocks.data_sources import read_data_source

        return await read_data_source(block, self._reader(block), self.run, after_change=after_change)

    async def open(self, block: Block, *, after_change: bool) -> Value:
        if _is_read(block):
            return (await self.read(block, after_change=after_change)).value
        from hclk8s.providers.kubernetes.requests.issuing import leaves_no_trace, opened, unopened

        declaration = await declare(block, self._reader(block))
        is_allowed = leaves_no_trace(declaration) or self.run.phase is Phase.APPLY
        if is_allowed and is_known(declaration.arguments) and not (after_change or self._reader(block).awaited):
            return await opened(declaration, self._reader(block))
        return unopened(declaration)

    async def plan(self, request: PlanRequest) -> Change:
        return await self._plan(request, self.planning, plan_object)

    async def refresh(self, request: PlanRequest) -> Change:
        if request.block.address.type in REQUEST_TYPES:
            return await super().refresh(request)
        from hclk8s.providers.kubernetes.plan.refreshing import refresh_object

        return await self._plan(request, self.planning, refresh_object)

    async def _plan(
        self, request: PlanRequest, planning: ClusterPlanning, decide: Callable[[ObjectDraft], Awaitable[None]]
    ) -> Change:
        block = request.block
        declaration = await self._declare(block)
        if block.address.type in REQUEST_TYPES:
            from hclk8s.providers.kubernetes.requests.answers import plan_request_change

            return plan_request_change(request, declaration, self.run)
        own = planning.prior.at(block.address)
        declaration = declaration.continuing(own if isinstance(own, ObjectRecord) else None)
        change = request.new_change(partial(ObjectChange, identity=declaration.identity))
        import_id = request.import_id
        if request.import_identity is not None:
            import_id = id_from_identity(request.import_identity, declaration.type, block.address.type)
        draft = ObjectDraft(planning, self._reader(block), declaration, change, request.forced, import_id)
        await decide(draft)
        planning.objects.append(planned := with_description(draft.planned, self.run.configuration))
        if planned.change.action is Action.REPLACE:
            self._successors[block.address] = planned.declaration
        return planned.change

    async def plan_deletion(self, change: Change, record: Record) -> Change | None:
        if isinstance(record, ObjectRecord):
            from hclk8s.providers.kubernetes.plan.orphans import plan_orphan

            return await plan_orphan(change, record, self.planning)
        return replace(change, before={}, prior_attributes={})

    @cached_property
    def reviewer(self) -> Reviewer:
        return ClusterReviewer(self.planning)

    async def contents(self, record: Record, change: Change) -> Contents:
        if not (isinstance(record, ObjectRecord) and isinstance(change, ObjectChange)):
            return without_data(record)  # A request leaves nothing in the cluster.
        successor = None
        if change.action is Action.REPLACE:
            successor = self._successors.get(change.address) or await self._applying.declared(change)
        return await current_contents(record, change, successor, self.clusters, self.run)

    async def ties(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        surveyed: Iterable[Description] = ()
        if needs_survey(self.run):
            whole = await draft.survey()
            declarations = whole.providers.get(KubernetesProvider).declarations
            surveyed = surveyed_descriptions(declarations, whole.incomplete, self.planning.records)
        objects, planning = object_changes(deletions), self.planning.as_of(draft.changes)
        found = iter(await ties_of(objects, object_records(draft.records), planning, surveyed))
        return [next(found) if isinstance(each, ObjectChange) else NO_TIES for each in deletions]

    @cached_property
    def _applying(self) -> Applying:
        from hclk8s.providers.kubernetes.apply.applying import Applying

        return Applying(self.run, self.clusters, self.services.workspaces_holding)

    async def precheck(self, changes: Sequence[Change], *, is_saved: bool) -> Sequence[Change]:
        return await self._applying.precheck(changes, is_saved=is_saved)

    def order(self, edges: Edges) -> None:
        self._applying.order(edges)

    async def replan(self, request: PlanRequest, planned: Change) -> Change:
        return await self._applying.replan(request, planned, partial(self._plan, request, decide=plan_object))

    async def apply(self, block: Block, change: Change) -> Result:
        return await self._applying.apply(block, change)

    async def delete(self, clearance: Clearance, change: Change) -> Result:
        return await self._applying.delete(clearance, change)

    async def reversal(self, change: Change, rest: PlanDraft) -> Reversal | None:
        if not isinstance(change, ObjectChange):
            raise NotUndone("the cluster cannot take back its answer to a request")
        return await self._applying.reversal(change)

    def needs_after(self, change: Change) -> Iterable[Hashable]:
        return change.needs if isinstance(change, ObjectChange) and change.action is not Action.DELETE else ()

    async def close(self) -> None:
        if self.run.phase is Phase.APPLY:
            self._applying.close()

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        from hclk8s.providers.kubernetes.plan.stored_values import stored_answer, stored_object

        if isinstance(record, RequestRecord):
            return stored_answer(record)
        assert isinstance(record, ObjectRecord)
        value = stored_object(record, complete=complete)
        for path in marked_paths(value):
            value = with_value(value, path, mark(dig(value, *path), [NOT_STORED]))
        return value


def _is_read(block: Block) -> bool:
    """An ephemeral kubectl_manifest reads an object as the data source does."""
    return block.address.mode == "data" or block.address[1:3] == ("ephemeral", "kubectl_manifest")
