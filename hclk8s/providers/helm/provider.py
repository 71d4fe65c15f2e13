"""The hosted provider for Helm's plugin. It keeps the plugin honest, and shows what a release's plan really does."""

import asyncio
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial, reduce

from hclk8s.base.redaction import Secrecy
from hclk8s.cluster.arguments import without_cluster_variables
from hclk8s.config.addresses import InstanceAddress, parse_provider_address
from hclk8s.config.model import Lifecycle
from hclk8s.engine.gate.facts import NO_TIES, Contents, Stake, Ties, Unchecked
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.events import Waiting
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import Block, PlanDraft, PlanRequest, Result, Reviewer
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.hcl.diagnostics import Diagnostic, error
from hclk8s.hcl.typed_data import from_stored, to_stored
from hclk8s.hcl.types import without_optional
from hclk8s.hcl.values import Unknown, Value, equal, is_known, unmark_deep
from hclk8s.mapping.objects import Identity
from hclk8s.plugins.client import Answer, Client
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.base import Services
from hclk8s.providers.helm.changes import RELEASE_TYPE, ReleaseChange, without_revealing
from hclk8s.providers.helm.charts import chart_files, digest_of, local_chart
from hclk8s.providers.helm.connection import cluster_arguments, with_connection, with_members
from hclk8s.providers.helm.inspection import CHART_NOTE, Inspection
from hclk8s.providers.helm.interrupted import install_notes, is_made_by
from hclk8s.providers.helm.losses import (
    ReleaseReviewer,
    manifests_to_delete,
    stake_in,
    swept_by,
    with_doubt_of_unknown_name,
)
from hclk8s.providers.helm.objects import Manifest
from hclk8s.providers.helm.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.restarts import restarting_after
from hclk8s.providers.helm.values import keeping_write_only, resetting, secret_values
from hclk8s.providers.helm.watching import watch
from hclk8s.providers.hosted.applying import send_change
from hclk8s.providers.hosted.arguments import displayed
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.planning import Found
from hclk8s.providers.hosted.proposal import ignoring_changes
from hclk8s.providers.hosted.provider import HostedProvider
from hclk8s.providers.kubernetes.access.arguments import NotKnownYet
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.state.records import PluginRecord, Record, Status


class HelmProvider(HostedProvider):
    change_type = ReleaseChange

    def __init__(self, run: RunContext, services: Services) -> None:
        super().__init__(run, services)
        self._clusters = Clusters(run, services.connections)
        #: By provider configuration, the block as the plugin was given it.
        self._configs: dict[str, Value] = {}
        self._inspections: dict[tuple[InstanceAddress, str], Inspection] = {}

    def adjusted(self, provider: str, schema: ObjectSchema, config: Value) -> tuple[Value, Mapping[str, str] | None]:
        address, settings = parse_provider_address(provider), self.run.settings
        if settings.rehearsal_folder:  # With the driver "sql", Helm's records would go to a real database.
            config = config | {"helm_driver": "secret"}
        if self.connections.is_awaited(provider):
            self._clusters.configure(address, "kubernetes", NotKnownYet(Diagnostic("The connection is not known yet")))
            # It only plans, and must not fall back on another cluster meanwhile.
            nowhere = config | {
                name: [] if schema.members[name].is_block else None for name in ("kubernetes", "experiments")
            }
            return nowhere, without_cluster_variables(settings.environ)
        self._clusters.configure(address, "kubernetes", cluster_arguments(config))
        self._configs[provider], environ = with_connection(
            schema, config, settings, address, self.run.configuration.folder
        )
        return self._configs[provider], environ

    def evaluated(self, block: Block, calls: Calls) -> Value:
        config = super().evaluated(block, calls)
        self.run.redactor.learn(secret_values(config), Secrecy.DERIVED)
        return config

    async def _history(self, provider: str, release: Value, *, fresh: bool = False) -> ReleaseHistory:
        environ = self.run.settings.environ
        driver = self._configs[provider]["helm_driver"] or environ.get("HELM_DRIVER", "")
        namespace = release["namespace"] or environ.get("HELM_NAMESPACE") or "default"
        if not is_known([namespace, release["name"]]):
            raise NotInspectable("its name or namespace is known only after apply")
        return await ReleaseHistory.of(
            self._clusters.by_provider[provider],
            driver,
            namespace,
            release["name"],
            fresh=fresh or self.run.phase is Phase.APPLY,
        )

    def _inspection(self, calls: Calls, change: HostedChange, history: ReleaseHistory) -> Inspection:
        assert isinstance(change, ReleaseChange)

        async def experimenting() -> Client:
            connection = await self.connections.to(calls.source, change.provider)
            config = with_members(calls.client.schema.provider, connection.config, "experiments", {"manifest": True})
            return await self.connections.variant(connection, change.provider, "experiment", config)

        follows = not self.run.acting.isdisjoint(change.schedule.dependencies)
        return Inspection(self.run, calls, change, history, experimenting, follows)

    # Planning.

    async def look_up(
        self, calls: Calls, change: HostedChange, import_id: str, *, reads: bool
    ) -> tuple[HostedChange, Found | None]:
        """With a bad token or an unknown host the plugin says that a release has gone, so its word is not enough."""
        if change.address.type != RELEASE_TYPE or change.awaits_provider or not (change.record or import_id):
            return await super().look_up(calls, change, import_id, reads=reads)
        history, is_believed = None, True
        await self._clusters.by_provider[change.provider].cluster()
        if change.record:
            try:
                history = await self._history(change.provider, change.record.attributes)
            except NotInspectable as obstacle:
                change, is_believed = _not_inspected(change, obstacle), not obstacle.is_forbidden
        change, found = await super().look_up(calls, change, import_id, reads=reads and is_believed)
        if found is None or found.current is None:
            if history and history.exists:
                raise error(
                    "The plugin cannot read the release",
                    f"It says that {history.name} has gone, but Helm's record of it is there.",
                )
            return change, found
        try:
            history = history or await self._history(change.provider, found.current.value)
            change = await self._with_live_objects(self._inspection(calls, change, history), found, reads=reads)
        except NotInspectable as obstacle:
            change = _not_inspected(change, obstacle)
        if any(each.path == ("revision",) for each in change.drift) and change.record:
            # State keeps the revision that we made, so that the drift is seen until an upgrade has repaired it.
            stored = to_stored(found.stored.value, calls.schema.type)["metadata"]
            change = replace(
                change, record=replace(change.record, attributes={**change.record.attributes, "metadata": stored})
            )
        return change, found

    async def _with_live_objects(self, inspection: Inspection, found: Found, *, reads: bool) -> ReleaseChange:
        await inspection.read()
        self._inspections[inspection.change.key] = inspection
        block = inspection.calls.block
        if inspection.change.action is Action.DELETE:
            await inspection.describe_deletion()
        elif reads and not (block and block.lifecycle.ignore_all) and self.run.options.mode is not Mode.DESTROY:
            await inspection.note_drift(found)
        return inspection.change

    async def decide(
        self, calls: Calls, change: HostedChange, found: Found | None, config: Value, forced: Reason | None
    ) -> HostedChange:
        drift, record = change.drift, change.record
        change = await super().decide(calls, change, found, config, forced)
        if change.address.type != RELEASE_TYPE:
            return change
        change = with_doubt_of_unknown_name(change, config)
        if not change.awaits_provider:
            change = replace(
                change, drift=change.drift + drift, record=record if drift and change.record else change.record
            )
            try:
                change = await self._inspected(calls, change, found.current if found else None, config)
            except NotInspectable as obstacle:
                change = _not_inspected(change, obstacle)
        return _without_metadata(change)

    async def _inspected(self, calls: Calls, change: HostedChange, prior: Answer | None, config: Value) -> HostedChange:
        assert isinstance(change, ReleaseChange)
        release, lifecycle = unmark_deep(config)[0], calls.block.lifecycle if calls.block else Lifecycle()
        is_kept = prior is not None and change.action is not Action.REPLACE
        if prior and is_kept:
            release = ignoring_changes(calls.schema, prior.value, release, lifecycle)
            if release["version"] is None and change.action is Action.NONE:
                # The plugin keeps the installed version of a chart whose version the block leaves open.
                release = release | {"version": prior.value["version"]}
        inspection = self._inspections.pop(change.key, None)
        if inspection is None and change.obstacle:
            return change
        inspection = inspection or self._inspection(calls, change, await self._history(change.provider, release))
        inspection.change = change
        if change.action is not Action.REPLACE:
            inspection.history.refuse_pending()
        is_edited = inspection.is_chart_edited(release) and not lifecycle.ignore_all
        change = inspection.change
        if is_kept and equal(change.attributes, change.prior_attributes):
            if not (change.drift or is_edited):
                return change if lifecycle.ignore_all else _with_chart_noted(change)
            inspection.change = _forcing_upgrade(calls.schema, change, Why.CHART_EDITED if is_edited else Why.DRIFTED)
        if change.action is Action.CREATE and not (release.get("upgrade_install") or release["replace"]):
            self._refuse_existing(change, inspection.history)
        try:
            await inspection.describe(prior, config, release)
        except NotInspectable as obstacle:
            return _not_inspected(inspection.change, obstacle)
        return inspection.change

    def _refuse_existing(self, change: Change, history: ReleaseHistory) -> None:
        if history.exists and not any(self._holds(each, history) for each in self.run.prior.records):
            where = f"{history.namespace}/{history.name}"
            command = shlex.join(["hclk8s", "import", str(change.address), where])
            raise error(
                f"The release {where} already exists", f"It is not in state. To manage it, import it:\n  {command}"
            )

    @staticmethod
    def _holds(record: Record, history: ReleaseHistory) -> bool:
        return isinstance(record, PluginRecord) and [record.attributes.get(each) for each in ("namespace", "name")] == [
            history.namespace,
            history.name,
        ]

    async def handed_to(self, provider: str, record: PluginRecord) -> PluginRecord:
        """A release of that name in another cluster is not the record's."""
        handed = await super().handed_to(provider, record)
        if (await self.connected_for(handed))[0].is_awaited:
            return record
        return handed if await self._clusters.shares_cluster(record, self._clusters.by_provider[provider]) else record

    async def left_behind(self, intent: PluginRecord) -> PluginRecord | None:
        if not intent.notes:
            return None
        connection, calls = await self.connected_for(intent)
        if connection.is_awaited:
            return None
        try:
            history = await self._history(intent.provider, intent.notes)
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
        return ReleaseReviewer(self.run, self._clusters)

    # Answering the gate.

    async def contents(self, record: Record, change: Change) -> Contents:
        # A first install that failed holds nothing that anyone has relied on.
        has_worked = record.status is not Status.TAINTED or await self._was_ever_deployed(record)
        stake = stake_in(await self._to_delete(record)) if has_worked else Stake.NOTHING
        return Contents(name=f"The release {record.attributes.get('name')}", stake=stake, keep_on_destroy=False)

    async def _was_ever_deployed(self, record: Record) -> bool:
        try:
            return record.provider not in self._configs or bool(
                (await self._history(record.provider, record.attributes)).deployed
            )
        except NotInspectable:
            return True

    async def ties(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        found, others = [], draft.records
        for release in (each.record for each in deletions):
            assert release
            swept = await swept_by(release, await self._to_delete(release), others, self._clusters)
            found.append(replace(NO_TIES, swept=swept))
        return found

    async def _to_delete(self, record: Record) -> Mapping[Identity, Manifest] | Unchecked:
        assert isinstance(record, PluginRecord)
        if (await self.connected_for(record))[0].is_awaited:
            return Unchecked("the connection to its cluster is known only after apply", until_apply=True)
        try:
            return await manifests_to_delete(await self._history(record.provider, record.attributes))
        except NotInspectable as obstacle:
            return Unchecked(str(obstacle))

    # Applying.

    async def replan(self, request: PlanRequest, planned: Change) -> Change:
        change = await super().replan(request, planned)
        assert isinstance(change, ReleaseChange) and isinstance(planned, ReleaseChange)
        return reduce(ReleaseChange.restarting, planned.settles, change)

    async def apply(self, block: Block, change: Change) -> Result:
        if not (isinstance(change, ReleaseChange) and change.settles):
            return await super().apply(block, change)
        await self.connected(block)
        async with restarting_after(change, self._clusters.by_provider[change.provider], self.run):
            return await super().apply(block, change)

    async def send(
        self, calls: Calls, change: HostedChange, base: PluginRecord, prior: Answer, planned: Answer, config: Value
    ) -> tuple[Answer, Answer]:
        assert isinstance(change, ReleaseChange)
        if change.address.type != RELEASE_TYPE or not (
            prior.value is None or change.forces_upgrade or not equal(prior.value, planned.value)
        ):
            return await super().send(calls, change, base, prior, planned, config)
        history = await self._checked_history(change, config)
        self._refuse_edited_chart(change, config)
        if prior.value is not None:
            installed = (
                (await history.revision(history.latest)).values
                if history and history.latest and config.get("set_wo")
                else {}
            )
            prior, config = keeping_write_only(prior, config, installed)
        reasons: list[str] = []

        def report(reason: str) -> None:
            reasons.append(reason)
            self.run.listener(Waiting(change.address, change.operation, reasons[-1]))

        def send() -> Answer:
            result = send_change(calls, prior, planned._replace(value=resetting(planned.value)), resetting(config))
            if result.value is not None:
                result = result._replace(value=result.value | {"reset_values": planned.value["reset_values"]})
            if prior.value is None and result.value is None and history and not history.exists:
                result = _left_behind(calls, planned, result)
            failed = [index for index, each in enumerate(result.problems) if each.is_error]
            problems = [
                each._replace(detail=f"{each.detail}\n{reasons[-1]}".strip())
                if reasons and [index] == failed[-1:]
                else each
                for index, each in enumerate(result.problems)
            ]
            return result._replace(problems=problems)

        intent = replace(base, notes=install_notes(history))
        watching = asyncio.create_task(watch(partial(self._history, change.provider, config), report))
        try:
            return planned._replace(value=_after_upgrade(calls.schema, planned.value)), await self.journalled(
                calls, change, intent, send
            )
        finally:
            watching.cancel()

    async def _checked_history(self, change: Change, release: Value) -> ReleaseHistory | None:
        """Raises unless the provider reaches the cluster that state records for it."""
        with suppress(NotInspectable):
            try:
                return await self._history(change.provider, release)
            finally:
                self._clusters.bind(self.run, is_saved=True)
        return None

    def _refuse_edited_chart(self, change: ReleaseChange, release: Value) -> None:
        chart = local_chart(self.run.configuration.folder, release)
        is_saved_as_is = (
            chart and change.chart_digest and not (release["dependency_update"] or change.schedule.dependencies)
        )
        if chart and is_saved_as_is and digest_of(chart_files(chart)) != change.chart_digest:
            raise error(
                "The chart has changed since the plan",
                f"The files in {chart} are not those that were planned. Plan again.",
            )

    def noted(self, base: PluginRecord, change: HostedChange, result: Answer) -> PluginRecord:
        """The digest is taken now, since the plugin may have downloaded the chart's dependencies into it."""
        if (
            change.address.type != RELEASE_TYPE
            or result.value is None
            or any(each.is_error for each in result.problems)
        ):
            return replace(base, notes=change.record.notes) if change.record else base
        chart = local_chart(self.run.configuration.folder, result.value)
        return replace(base, notes={CHART_NOTE: digest_of(chart_files(chart))}) if chart else base

    async def delete(self, clearance: Clearance, change: Change) -> Result:
        """With a bad token, the plugin reports that it has deleted a release which it never reached."""
        record = clearance.record
        assert isinstance(record, PluginRecord)
        if (await self.connected_for(record))[0].is_awaited or record.address.type != RELEASE_TYPE:
            return await super().delete(clearance, change)
        await self._checked_history(change, record.attributes)
        result = await super().delete(clearance, change)
        if (history := await self._checked_history(change, record.attributes)) and history.exists:
            raise error(
                "The release was not deleted",
                f"The plugin says that it was, but Helm's record of {history.name} is still there.",
            )
        return result

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        return dict(without_revealing(super().stored_value(record, complete=complete)))


def _after_upgrade(schema: ObjectSchema, release: Value) -> Value:
    return schema.value(release | {"metadata": Unknown(without_optional(schema.members["metadata"].type))})


def _left_behind(calls: Calls, planned: Answer, result: Answer) -> Answer:
    """Version 3 answers a failed install with no object, yet leaves the release.

    In state, the next apply replaces it.
    """
    known = from_stored(to_stored(planned.value | {"id": planned.value["name"]}, calls.schema.type), calls.schema.type)
    return result._replace(value=calls.client.refresh(RELEASE_TYPE, planned._replace(value=known)).value)


def _not_inspected(change: HostedChange, obstacle: NotInspectable) -> ReleaseChange:
    """If the release cannot be inspected, the plugin's plan stands, and is marked as not checked."""
    assert isinstance(change, ReleaseChange)
    return replace(change, unchecked=True, obstacle=str(obstacle), objects=())


def _forcing_upgrade(schema: ObjectSchema, change: ReleaseChange, why: Why) -> ReleaseChange:
    attributes = _after_upgrade(schema, change.attributes)
    before, after = (displayed(schema, each) for each in (change.prior_attributes, attributes))
    return replace(
        change,
        action=Action.UPDATE,
        cause=Reason(why),
        forces_upgrade=True,
        attributes=attributes,
        before=before,
        after=after,
    )


def _with_chart_noted(change: ReleaseChange) -> ReleaseChange:
    if not (change.record and change.chart_digest):
        return change
    return replace(change, record=replace(change.record, notes={CHART_NOTE: change.chart_digest}))


def _without_metadata(change: HostedChange) -> HostedChange:
    before, after = (
        each and {name: value for name, value in change.shown(each).items() if name != "metadata"}
        for each in (change.before, change.after)
    )
    return replace(change, before=before, after=after)
