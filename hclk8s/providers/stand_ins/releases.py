"""The Helm provider as a rehearsal runs it, with stand-ins for what a release expects of the cluster."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial

from hclk8s.base.structs import replace
from hclk8s.config.decode import locate
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.provider import Block, Findings, PlanDraft, PlanRequest, Result, Reviewer
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.steps import Edges
from hclk8s.engine.run.walk import SharedError, all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.values import unmark_deep
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, dig
from hclk8s.providers.base import Services
from hclk8s.providers.helm.changes import RELEASE_TYPE, ReleaseChange
from hclk8s.providers.helm.installed.releases import NotInspectable
from hclk8s.providers.helm.losses.matching import name_in
from hclk8s.providers.helm.plan.reviewing import ReleaseReviewer
from hclk8s.providers.helm.provider import HelmProvider
from hclk8s.providers.kubernetes.access.reader import built_in_kind
from hclk8s.providers.kubernetes.blocks.parts import parts_written_by
from hclk8s.providers.stand_ins.expecting import Expectations, Use
from hclk8s.providers.stand_ins.folder import Folder
from hclk8s.providers.stand_ins.giving_way import give_way
from hclk8s.providers.stand_ins.reviewing import problems_of, with_clusters_explained


class RehearsedReleases(HelmProvider):
    def __init__(self, run: RunContext, services: Services) -> None:
        super().__init__(run, services)
        self.expectations = Expectations(run)

    @cached_property
    def reviewer(self) -> Reviewer:
        return _Reviewer(self)

    async def plan(self, request: PlanRequest) -> Change:
        """A release that is to be imported, and is not there, is installed."""
        block, (namespace, _, name) = request.block, request.import_id.rpartition("/")
        if name and block.address.type == RELEASE_TYPE and not request.prior.at(block.address):
            await self.connected(block)
            with suppress(NotInspectable):
                if not (await self.releases.history(block.provider, {"namespace": namespace, "name": name})).exists:
                    self.expectations.note(f"Release {request.import_id}", f"for the import of {block.address}")
                    request = replace(request, import_id="", import_identity=None)
        try:
            return await super().plan(request)
        except SharedError:
            raise
        except DiagnosticError as failure:
            raise DiagnosticError(
                *with_clusters_explained(failure.at(None, str(block.address)).diagnostics, self.run.graph)
            ) from None

    async def meet(self, change: ReleaseChange) -> None:
        reader, blame = self.releases.clusters.by_provider[change.provider], partial(self.blame, change)
        if reader.awaited:
            return
        if home := name_in(change.attributes):
            await self.expectations.namespace(home.namespace, reader, partial(blame, argument="namespace"))
        await all_of([self.expectations.meet(Use(each, blame), reader) for each in self._manifests(change)])

    def _manifests(self, change: ReleaseChange) -> Iterator[ApiObject]:
        found = [(each.identity, each.after) for each in parts_written_by(change)]
        found += ((each.identity, each.manifest) for each in change.hooks)
        if not change.runs_helm and (installed := self.releases.installations.get(change.key)):
            found += ((name, each.manifest.object) for name, each in installed.objects.items())
        for identity, shown in found:
            if isinstance(manifest := unmark_deep(shown)[0], dict):
                yield manifest | {"metadata": {"name": identity.name, "namespace": identity.namespace}}

    def blame(self, change: Change, summary: str, detail: str, _: ApiPath = (), argument: str = "") -> DiagnosticError:
        resource = self.run.graph.resources[change.address.resource].resource
        span = locate(resource.body, (argument,)) if argument else resource.span
        return DiagnosticError(Diagnostic(summary, detail, span, str(change.address)))

    def order(self, edges: Edges) -> None:
        self.expectations.folder = Folder.of(edges.changes)
        super().order(edges)

    async def apply(self, block: Block, change: Change) -> Result:
        if isinstance(change, ReleaseChange) and block.address.type == RELEASE_TYPE and change.runs_helm:
            await self.connected(block)
            self.expectations.folder.begin_release(change)
            await self.meet(change)
            await self._clear_way(change)
        return await super().apply(block, change)

    async def _clear_way(self, change: ReleaseChange) -> None:
        """A stand-in that stays gets the labels by which Helm knows an object for a release's own."""
        reader, home = self.releases.clusters.by_provider[change.provider], name_in(change.attributes)
        assert home
        ownership = {
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {"meta.helm.sh/release-name": home.name, "meta.helm.sh/release-namespace": home.namespace},
        }

        async def clear(identity: Identity, manifest: ApiObject) -> None:
            names = manifest["apiVersion"], identity.kind
            if kind := built_in_kind(*names) or await reader.served_kind(*names):
                await give_way(kind, identity, manifest, reader, ownership)

        new = (each for each in parts_written_by(change) if each.action is Action.CREATE)
        manifests = ((each.identity, unmark_deep(each.after)[0]) for each in new)
        await all_of([clear(*each) for each in manifests if isinstance(dig(each[1], "apiVersion"), str)])


class _Reviewer(ReleaseReviewer):
    def __init__(self, provider: RehearsedReleases) -> None:
        super().__init__(provider.releases)
        self._provider = provider

    async def review(self, draft: PlanDraft) -> Findings:
        provider = self._provider
        definitions = ({"kind": "CustomResourceDefinition"} | each for each in provider.services.declared_definitions())
        provider.expectations.folder = Folder.of(draft.changes, definitions)
        changes = [
            each
            for each in draft.changes
            if isinstance(each, ReleaseChange) and each.action not in (Action.DELETE, Action.FORGET, Action.READ)
        ]
        errors = await problems_of(all_of([provider.meet(each) for each in changes]))
        found = await super().review(draft)
        return replace(found, errors=[*errors, *found.errors])
