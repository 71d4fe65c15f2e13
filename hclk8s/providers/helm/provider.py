"""The hosted provider for Helm's plugin. It keeps the plugin honest, and shows what a release's plan really does."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext, suppress
from functools import cached_property, partial, reduce

from msgspec.structs import astuple

from hclk8s.base.redaction import Secrecy
from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.gate.facts import Contents, Pruning, Ties
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import Block, PlanDraft, PlanRequest, Result, Reversal, Reviewer
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.steps import Edges
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import Value, equal, unmark_deep
from hclk8s.plugins.client import Answer
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.base import Services
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.apply.interrupted import is_made_by
from hclk8s.providers.helm.apply.restarts import restarting_after
from hclk8s.providers.helm.apply.staleness import refuse_edited_chart, refuse_other_chart, refuse_other_revision
from hclk8s.providers.helm.changes import RELEASE_TYPE, ReleaseChange, without_revealing
from hclk8s.providers.helm.charts import CHART_NOTE, chart_files, digest_of, local_chart
from hclk8s.providers.helm.definition_updates import upgrade_definitions
from hclk8s.providers.helm.definitions import with_definitions, with_pruned_fields
from hclk8s.providers.helm.installed.drift import read_installation
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.losses.matching import Matching, with_doubt_of_unknown_name
from hclk8s.providers.helm.plan.adopting import adopting
from hclk8s.providers.helm.plan.planning import after_upgrade, completed, not_inspected
from hclk8s.providers.helm.plan.public_values import notes_of, opened
from hclk8s.providers.helm.plan.reviewing import ReleaseReviewer
from hclk8s.providers.helm.plan.shortcuts import Unasked, is_as_stored, needs_no_plan, with_block_noted
from hclk8s.providers.helm.repair.half_uninstalled import reason_to_reinstall
from hclk8s.providers.helm.repair.refreshing import with_drift, with_installation, with_repairs
from hclk8s.providers.helm.repair.repairing import refuse_moved, repairing
from hclk8s.providers.helm.repair.stuck_pods import with_stuck_pods
from hclk8s.providers.helm.values import secret_values
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.planning import Found
from hclk8s.providers.hosted.provider import HostedProvider
from hclk8s.state.records import PluginRecord, Record, Status


class HelmProvider(HostedProvider):
    change_type = ReleaseChange
    rolls_back = True

    def __init__(self, run: RunContext, services: Services) -> None:
        super().__init__(run, services)
        self.releases = Releases(run, services, self.connections)
        self._matching = Matching(self.releases)

    def adjusted(self, provider: str, schema: ObjectSchema, config: Value) -> tuple[Value, Mapping[str, str] | None]:
        return self.releases.connect(provider, schema, config)

    def evaluated(self, block: Block, calls: Calls) -> Value:
        config = super().evaluated(block, calls)
        self.run.redactor.learn(secret_values(opened(config, self.run.redactor)), Secrecy.DERIVED)
        return config

    # Planning.

    async def _plan(self, request: PlanRequest, *, reads: bool) -> Change:
        if request.block.address.type != RELEASE_TYPE:
            return await super()._plan(request, reads=reads)
        await self.connected(request.block)
        await self._recover_install(request)
        matched = await self._matching.matched(request)
        return self._matching.settled(request, matched, await super()._plan(matched, reads=reads))

    async def refresh(self, request: PlanRequest) -> Change:
        await self._recover_install(request)
        return await super().refresh(request)

    async def _recover_install(self, request: PlanRequest) -> None:
        """Give the release that a killed run was installing a record, before this run drops the intent."""
        intent = request.prior.at(request.block.address)
        if isinstance(intent, PluginRecord) and intent.is_tentative and (left := await self.left_behind(intent)):
            request.prior.correct({intent.key: replace(left, status=intent.status)})

    async def look_up(
        self, calls: Calls, change: HostedChange, import_id: str, *, reads: bool
    ) -> tuple[HostedChange, Found | None]:
        """With a bad token or an unknown host the plugin says that a release has gone, so its word is not enough."""
        if change.address.type != RELEASE_TYPE or change.awaits_provider or not (change.record or import_id):
            return await super().look_up(calls, change, import_id, reads=reads)
        history, is_believed = None, True
        await self.releases.clusters.by_provider[change.provider].cluster()
        if change.record:
            try:
                history = await self.releases.history(change.provider, change.record.attributes)
            except NotInspectable as obstacle:
                change, is_believed = not_inspected(_release(change), obstacle), not obstacle.is_forbidden
        is_known_already = bool(history and change.record and is_as_stored(change.record, history))
        change, found = await super().look_up(
            calls, change, import_id, reads=reads and is_believed and not is_known_already
        )
        if found is None or found.current is None:
            if history and history.exists:
                raise error(
                    "The plugin cannot read the release",
                    f"It says that {history.name} has gone, but Helm's record of it is there.",
                )
            return change, found
        try:
            history = history or await self.releases.history(change.provider, found.current.value)
            return await self._with_objects(calls, _release(change), history, found, reads=reads), found
        except NotInspectable as obstacle:
            return not_inspected(_release(change), obstacle), found

    async def _with_objects(
        self, calls: Calls, change: ReleaseChange, history: ReleaseHistory, found: Found, *, reads: bool
    ) -> ReleaseChange:
        installation = self.releases.installations[change.key] = await read_installation(history)
        change = with_installation(change, installation)
        if change.action is Action.DELETE:
            from hclk8s.providers.helm.plan.effects import with_uninstall

            return await with_uninstall(self.releases, change, installation)
        if not reads or (calls.block and calls.block.lifecycle.ignore_all) or self.run.options.mode is Mode.DESTROY:
            return change
        return await with_drift(change, installation, found, calls, self.run)

    async def decide(
        self, calls: Calls, change: HostedChange, found: Found | None, config: Value, forced: Reason | None
    ) -> HostedChange:
        if change.address.type != RELEASE_TYPE:
            return await super().decide(calls, change, found, config, forced)
        change, found = adopting(change, found, config, self.releases.installations.get(change.key), calls)
        drift, record, prior = change.drift, change.record, found.current if found else None
        if forced and forced.why is Why.TAINTED and await self._is_retried_in_place(change):
            forced = None
        forced = forced or reason_to_reinstall(self.releases.installations.get(change.key))
        folder = self.run.configuration.folder
        if record and prior and not forced and needs_no_plan(record, calls, prior, config, folder):
            calls = Unasked(*astuple(calls))
            change = replace(_release(change), chart_digest=record.notes.get(CHART_NOTE, ""))
        change = with_doubt_of_unknown_name(await super().decide(calls, change, found, config, forced), config)
        if change.action is Action.NONE and change.record and record:
            record = with_block_noted(record, calls, config)
            change = replace(change, record=with_block_noted(change.record, calls, config))
        if change.awaits_provider:
            return _without_metadata(change.as_provisional() if _release(change).runs_helm else change)
        change = replace(
            change, drift=change.drift + drift, record=record if drift and change.record else change.record
        )
        release = await with_pruned_fields(self.releases, calls.source, _release(change), config)
        release = await completed(self.releases, calls, release, prior, config)
        release = await with_stuck_pods(self.releases, with_repairs(self.releases, release, config))
        is_edited = release.chart_digest not in ("", record and record.notes.get(CHART_NOTE))
        return _without_metadata(
            await with_definitions(self.releases, calls.source, release, config, is_chart_edited=is_edited)
        )

    async def _is_retried_in_place(self, change: HostedChange) -> bool:
        from hclk8s.providers.helm.plan.failed_installs import is_installed_afresh

        installation = self.releases.installations.get(change.key)
        if not (installation and change.record) or installation.history.deployed:
            return False
        return not await is_installed_afresh(self.releases, change.record, installation)

    async def handed_to(self, provider: str, record: PluginRecord) -> PluginRecord:
        """A release of that name in another cluster is not the record's."""
        handed = await super().handed_to(provider, record)
        if (await self.connected_for(handed))[0].is_awaited:
            return record
        return (
            handed
            if await self.releases.clusters.shares_cluster(record, self.releases.clusters.by_provider[provider])
            else record
        )

    async def left_behind(self, intent: PluginRecord) -> PluginRecord | None:
        if not intent.notes:
            return None
        connection, calls = await self.connected_for(intent)
        if connection.is_awaited:
            return None
        try:
            history = await self.releases.history(intent.provider, intent.notes)
            if not (history.exists and await is_made_by(intent.notes, history)):
                return None
        except NotInspectable:
            return None
        found = await self.run.workers.run(partial(calls.imported, f"{history.namespace}/{history.name}"))
        return calls.record(replace(intent, status=Status.TAINTED, notes={}), found, ())

    async def plan_deletion(self, change: Change, record: Record) -> Change | None:
        deletion = await super().plan_deletion(change, record)
        return _without_metadata(deletion) if isinstance(deletion, HostedChange) else deletion

    @cached_property
    def reviewer(self) -> Reviewer:
        return ReleaseReviewer(self.releases)

    # Answering the gate.

    async def contents(self, record: Record, change: Change) -> Contents:
        from hclk8s.providers.helm.losses.answers import contents_of_release

        assert isinstance(record, PluginRecord)
        await self.connected_for(record)
        return await contents_of_release(self.releases, record)

    async def ties(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        from hclk8s.providers.helm.losses.answers import ties_of_releases

        await all_of([self.connected_for(each.record) for each in map(_release, deletions) if each.record])
        return await ties_of_releases(self.releases, deletions, draft)

    async def ties_to(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        from hclk8s.providers.helm.losses.answers import ties_to_objects

        return await ties_to_objects(self.releases, deletions, draft)

    async def prunings(self, writes: Sequence[Change], draft: PlanDraft) -> Mapping[InstanceAddress, Pruning]:
        found = {}
        for change in (each for each in writes if isinstance(each, ReleaseChange)):
            from hclk8s.providers.helm.losses.answers import pruning_by

            await self.connections.to(change.source, change.provider)
            if pruning := await pruning_by(self.releases, change, draft):
                found[change.address] = pruning
        return found

    # Applying.

    async def precheck(self, changes: Sequence[Change], *, is_saved: bool) -> Sequence[Change]:
        await super().precheck(changes, is_saved=is_saved)
        acting = [each for each in changes if isinstance(each, ReleaseChange) and each.action is not Action.NONE]
        for change in (each for each in acting if each.runs_helm and each.chart_digest):
            refuse_edited_chart(change, unmark_deep(change.attributes)[0], self.run.configuration.folder)
        await all_of([self._refuse_stale(each) for each in acting if each.record and each.revision is not None])
        return ()

    async def _refuse_stale(self, change: ReleaseChange) -> None:
        assert change.record
        if not (await self.connected_for(change.record))[0].is_awaited:
            with suppress(NotInspectable):
                history = await self.releases.history(change.record.provider, change.record.attributes)
                refuse_other_revision(change, history)
                if change.repairs:
                    await refuse_moved(change, history)

    def order(self, edges: Edges) -> None:
        from hclk8s.providers.helm.losses.order import order_releases

        order_releases(edges)
        if self.run.pretences is not None:
            from hclk8s.providers.stand_ins.installs import note_releases

            note_releases(self.run, edges.changes)

    async def replan(self, request: PlanRequest, planned: Change) -> Change:
        was = _release(planned)
        change = _release(await self._plan(request, reads=was.awaits_provider or bool(was.drift)))
        refuse_other_chart(was, change)
        return reduce(ReleaseChange.restarting, was.settles, change)

    async def apply(self, block: Block, change: Change) -> Result:
        if not self.run.journal.keeps_writes:
            return await self._apply(block, change)
        _, calls = await self.connected(block)
        async with self._keeping(change, unmark_deep(self.evaluated(block, calls))[0], is_uninstall=False):
            return await self._apply(block, change)

    def _keeping(self, change: Change, release: Value, *, is_uninstall: bool) -> AbstractAsyncContextManager[None]:
        if not self.run.journal.keeps_writes or change.address.type != RELEASE_TYPE:
            return nullcontext()
        from hclk8s.providers.helm.rollback.snapshots import keeping

        return keeping(self.releases, _release(change), release, is_uninstall=is_uninstall)

    async def reversal(self, change: Change, rest: PlanDraft) -> Reversal | None:
        from hclk8s.providers.helm.rollback.undoing import reversal_of

        return await reversal_of(self.releases, _release(change), rest, self.plan_deletion)

    def needs_after(self, change: Change) -> Iterable[Hashable]:
        from hclk8s.providers.helm.rollback.undoing import needs_after

        return needs_after(self.run.journal.writes_of(change.key))

    async def _apply(self, block: Block, change: Change) -> Result:
        if isinstance(change, ReleaseChange) and change.definitions:
            await self.connected(block)
            await self.releases.checked_history(change.provider, unmark_deep(change.attributes)[0])
            await upgrade_definitions(change, self.releases.clusters.by_provider[change.provider], self.run)
        if not (isinstance(change, ReleaseChange) and (change.settles or change.repairs or change.stuck_pods)):
            return await super().apply(block, change)
        await self.connected(block)
        reader = self.releases.clusters.by_provider[change.provider]
        async with restarting_after(change, reader, self.run), repairing(change, self.releases):
            return await super().apply(block, change)

    async def send(
        self, calls: Calls, change: HostedChange, base: PluginRecord, prior: Answer, planned: Answer, config: Value
    ) -> tuple[Answer, Answer]:
        change = _release(change)
        is_the_same = prior.value is not None and equal(prior.value, planned.value) and not change.forces_upgrade
        if change.address.type != RELEASE_TYPE or is_the_same:
            return await super().send(calls, change, base, prior, planned, config)
        from hclk8s.providers.helm.apply.applying import run_helm

        journalled = partial(self.journalled, calls, change)
        result = await run_helm(self.releases, calls, change, base, (prior, planned), config, journalled)
        expected = after_upgrade(calls.schema, planned.value)
        if config.get("upgrade_install") and config["version"] is None and change.chart_after:
            # The plugin then plans the version that is installed, though a local chart may have another.
            expected |= {"version": change.chart_after.version}
        return planned._replace(value=expected), result

    def noted(
        self, calls: Calls, base: PluginRecord, change: HostedChange, result: Answer, config: Value
    ) -> PluginRecord:
        """The digest is taken now, since the plugin may have downloaded the chart's dependencies into it."""
        if (
            change.address.type != RELEASE_TYPE
            or result.value is None
            or any(each.is_error for each in result.problems)
        ):
            return replace(base, notes=change.record.notes) if change.record else base
        chart = local_chart(self.run.configuration.folder, result.value)
        notes = {CHART_NOTE: digest_of(chart_files(chart))} if chart else {}
        if change.record and not _release(change).runs_helm:
            notes = dict(change.record.notes)  # An edit to the chart since the plan has not been installed.
        notes |= notes_of(change.attributes, self.run.redactor)
        return with_block_noted(replace(base, notes=notes), calls, config)

    async def delete(self, clearance: Clearance, change: Change) -> Result:
        """With a bad token, the plugin reports that it has deleted a release which it never reached."""
        record = clearance.record
        assert isinstance(record, PluginRecord)
        if (await self.connected_for(record))[0].is_awaited or record.address.type != RELEASE_TYPE:
            return await super().delete(clearance, change)
        history = await self.releases.checked_history(change.provider, record.attributes)
        async with self._keeping(change, record.attributes, is_uninstall=True), AsyncExitStack() as stack:
            if self.run.pretences is not None and history and history.exists:
                from hclk8s.providers.stand_ins.installs import attended_uninstall

                await stack.enter_async_context(attended_uninstall(self.run, change, history))
            result = await super().delete(clearance, change)
        if (history := await self.releases.checked_history(change.provider, record.attributes)) and history.exists:
            raise error(
                "The release was not deleted",
                f"The plugin says that it was, but Helm's record of {history.name} is still there.",
            )
        return result

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            await self.releases.close()

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        return dict(without_revealing(super().stored_value(record, complete=complete)))


def _release(change: Change) -> ReleaseChange:
    assert isinstance(change, ReleaseChange)
    return change


def _without_metadata(change: HostedChange) -> HostedChange:
    before, after = (
        each and {name: value for name, value in change.shown(each).items() if name != "metadata"}
        for each in (change.before, change.after)
    )
    return replace(change, before=before, after=after)
