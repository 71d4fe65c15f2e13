"""The hosted provider for Helm's plugin. It keeps the plugin honest, and shows what a release's plan really does."""

import asyncio
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from hclk8s.config.addresses import parse_provider_address
from hclk8s.config.model import Lifecycle
from hclk8s.engine.gate.rules import Clearance, Loss, Stake
from hclk8s.engine.model.changes import DELETING, Action, Change
from hclk8s.engine.model.events import Waiting
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import PlanDraft, Result
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.hcl.diagnostics import Diagnostic, error, warning
from hclk8s.hcl.typed_data import from_stored, to_stored
from hclk8s.hcl.types import without_optional
from hclk8s.hcl.values import Unknown, Value, equal, is_known, unmark_deep
from hclk8s.plugins.client import Answer, Client
from hclk8s.plugins.installed import InstalledPlugins
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.helm.changes import RELEASE_TYPE, ReleaseChange, without_revealing
from hclk8s.providers.helm.charts import chart_files, digest_of, local_chart
from hclk8s.providers.helm.connection import cluster_arguments, with_connection, with_members, without_cluster_variables
from hclk8s.providers.helm.inspection import CHART_NOTE, Inspection
from hclk8s.providers.helm.releases import History, NotInspectable
from hclk8s.providers.helm.values import keeping_write_only, resetting
from hclk8s.providers.helm.watching import watch
from hclk8s.providers.hosted.applying import send_change
from hclk8s.providers.hosted.arguments import displayed
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.marks import scrubbed
from hclk8s.providers.hosted.planning import Found
from hclk8s.providers.hosted.proposal import ignoring_changes
from hclk8s.providers.hosted.provider import HostedProvider
from hclk8s.providers.kubernetes.access.arguments import NotKnownYet
from hclk8s.providers.kubernetes.access.clusters import Clusters, expected_clusters
from hclk8s.providers.kubernetes.access.connections import Connections
from hclk8s.state.records import PluginRecord, Record, Status


class HelmProvider(HostedProvider):
    change_type = ReleaseChange

    def __init__(
        self, run: RunContext, plugins: InstalledPlugins, missing: Callable[[], Diagnostic], connections: Connections
    ) -> None:
        super().__init__(run, plugins, missing)
        self._clusters = Clusters(None if run.is_offline else connections, run.workers, expected_clusters(run))
        #: By provider configuration, the block as the plugin was given it.
        self._configs: dict[str, Value] = {}
        self._inspections: dict[int, Inspection] = {}

    def adjusted(self, provider: str, schema: ObjectSchema, config: Value) -> tuple[Value, Mapping[str, str] | None]:
        address, settings = parse_provider_address(provider), self.run.settings
        if settings.rehearsal_folder:  # With the driver "sql", Helm's records would go to a real database.
            kept = {name: each for name, each in settings.environ.items() if not name.startswith("HELM_DRIVER")}
            config, settings = config | {"helm_driver": "secret"}, replace(settings, environ=kept)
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

    async def _history(self, provider: str, release: Value, *, fresh: bool = False) -> History:
        environ = self.run.settings.environ
        driver = self._configs[provider]["helm_driver"] or environ.get("HELM_DRIVER", "")
        namespace = release["namespace"] or environ.get("HELM_NAMESPACE") or "default"
        if not is_known([namespace, release["name"]]):
            raise NotInspectable("its name or namespace is known only after apply")
        return await History.of(
            self._clusters.by_provider[provider],
            driver,
            namespace,
            release["name"],
            fresh=fresh or self.run.phase is Phase.APPLY,
        )

    def _inspection(self, calls: Calls, change: ReleaseChange, history: History) -> Inspection:
        async def experimenting() -> Client:
            connection = await self.connections.to(calls.source, change.provider)
            config = with_members(calls.client.schema.provider, connection.config, "experiments", {"manifest": True})
            return await self.connections.variant(connection, change.provider, "experiment", config)

        follows = not self.run.acting.isdisjoint(change.dependencies)
        return Inspection(self.run, calls, change, history, experimenting, follows)

    # Planning.

    async def look_up(self, calls: Calls, change: HostedChange, import_id: str, *, reads: bool) -> Found | None:
        """With a bad token or an unknown host the plugin says that a release has gone, so its word is not enough."""
        assert isinstance(change, ReleaseChange)
        if change.address.type != RELEASE_TYPE or change.awaits_provider or not (change.record or import_id):
            return await super().look_up(calls, change, import_id, reads=reads)
        history, is_believed = None, True
        await self._clusters.by_provider[change.provider].cluster()
        if change.record:
            try:
                history = await self._history(change.provider, change.record.attributes)
            except NotInspectable as obstacle:
                _not_inspected(change, obstacle)
                is_believed = not obstacle.is_forbidden
        found = await super().look_up(calls, change, import_id, reads=reads and is_believed)
        if found is None or found.current is None:
            if history and history.exists:
                raise error(
                    "The plugin cannot read the release",
                    f"It says that {history.name} has gone, but Helm's record of it is there.",
                )
            return found
        with _inspecting(change):
            inspection = self._inspection(
                calls, change, history or await self._history(change.provider, found.current.value)
            )
            await inspection.read()
            self._inspections[id(change)] = inspection
            if change.action is Action.DELETE:
                await inspection.describe_deletion()
            elif (
                reads
                and not (calls.block and calls.block.lifecycle.ignore_all)
                and self.run.options.mode is not Mode.DESTROY
            ):
                await inspection.note_drift(found)
        if any(each.path == ("revision",) for each in change.drift) and change.record:
            # State keeps the revision that we made, so that the drift is seen until an upgrade has repaired it.
            stored = to_stored(found.stored.value, calls.schema.type)["metadata"]
            change.record = replace(change.record, attributes={**change.record.attributes, "metadata": stored})
        return found

    async def decide(
        self, calls: Calls, change: HostedChange, found: Found | None, config: Value, forced: Reason | None
    ) -> None:
        assert isinstance(change, ReleaseChange)
        drift, record = change.drift, change.record
        await super().decide(calls, change, found, config, forced)
        if change.address.type != RELEASE_TYPE:
            return
        if not change.awaits_provider:
            change.drift += drift
            change.record = record if drift and change.record else change.record
            with _inspecting(change):
                await self._inspect(calls, change, found.current if found else None, config)
        change.before, change.after = (
            each and {name: value for name, value in change.shown(each).items() if name != "metadata"}
            for each in (change.before, change.after)
        )

    async def _inspect(self, calls: Calls, change: ReleaseChange, prior: Answer | None, config: Value) -> None:
        release, lifecycle = unmark_deep(config)[0], calls.block.lifecycle if calls.block else Lifecycle()
        is_kept = prior is not None and change.action is not Action.REPLACE
        if prior and is_kept:
            release = ignoring_changes(calls.schema, prior.value, release, lifecycle)
            # The plugin keeps the installed version of a chart whose version the block leaves open.
            release = (
                release | {"version": prior.value["version"]}
                if release["version"] is None and change.action is Action.NONE
                else release
            )
        inspection = self._inspections.pop(id(change), None)
        if inspection is None and change.obstacle:
            return
        inspection = inspection or self._inspection(calls, change, await self._history(change.provider, release))
        if change.action is not Action.REPLACE:
            inspection.history.refuse_pending()
        is_edited = inspection.is_chart_edited(release) and not lifecycle.ignore_all
        sends_nothing = prior is not None and is_kept and equal(change.attributes, change.prior_attributes)
        if sends_nothing and (change.drift or is_edited):
            self._force_upgrade(calls, change, Why.CHART_EDITED if is_edited else Why.DRIFTED)
        elif sends_nothing:
            if change.record and change.chart_digest and not lifecycle.ignore_all:
                change.record = replace(change.record, notes={CHART_NOTE: change.chart_digest})
            return
        if (
            change.action is Action.CREATE
            and inspection.history.exists
            and not (release.get("upgrade_install") or release["replace"])
        ):
            where = f"{inspection.history.namespace}/{inspection.history.name}"
            if not any(self._holds(each, inspection.history) for each in self.run.prior.records):
                command = shlex.join(["hclk8s", "import", str(change.address), where])
                raise error(
                    f"The release {where} already exists", f"It is not in state. To manage it, import it:\n  {command}"
                )
        await inspection.describe(prior, config, release)

    @staticmethod
    def _holds(record: Record, history: History) -> bool:
        return isinstance(record, PluginRecord) and [record.attributes.get(each) for each in ("namespace", "name")] == [
            history.namespace,
            history.name,
        ]

    @staticmethod
    def _force_upgrade(calls: Calls, change: ReleaseChange, why: Why) -> None:
        change.action, change.cause, change.forces_upgrade = Action.UPDATE, Reason(why), True
        change.attributes = _after_upgrade(calls.schema, change.attributes)
        change.before, change.after = (
            displayed(calls.schema, each) for each in (change.prior_attributes, change.attributes)
        )

    async def plan_deletion(self, change: Change, record: Record) -> Change | None:
        deletion = await super().plan_deletion(change, record)
        if deletion:
            deletion.before = {
                name: each for name, each in deletion.shown(deletion.before).items() if name != "metadata"
            }
        return deletion

    async def note_losses(self, draft: PlanDraft) -> None:
        for change in draft.changes:
            if isinstance(change, ReleaseChange) and change.action in DELETING and (record := change.record):
                # A first install that failed holds nothing that anyone has relied on.
                has_worked = record.attributes.get("status") == "deployed" or record.status is not Status.TAINTED
                stake = Stake.DATA if has_worked and any(each.holds_data for each in change.objects) else Stake.NOTHING
                change.loss = Loss(record, f"The release {record.attributes.get('name')}", stake)

    async def finish(self, draft: PlanDraft) -> None:
        self.run.state.clusters |= self._clusters.fingerprints
        self._clusters.release_awaited(self.run)
        for change in draft.changes:
            for each in change.objects if isinstance(change, ReleaseChange) else ():
                if each.holds_data:
                    detail = (
                        "Helm deletes it with all that it holds, unless it has the annotation "
                        '"helm.sh/resource-policy: keep".'
                    )
                    self.run.warnings.append(
                        warning(f"Deleting {each.identity} deletes its data", detail, None, str(change.address))
                    )

    # Applying.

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
            reasons.append(scrubbed(reason, calls.secrets))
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

        watching = asyncio.create_task(watch(partial(self._history, change.provider, config), report))
        try:
            return planned._replace(value=_after_upgrade(calls.schema, planned.value)), await self.journalled(
                calls, change, base, send
            )
        finally:
            watching.cancel()

    async def _checked_history(self, change: Change, release: Value) -> History | None:
        """Raises unless the provider reaches the cluster that state records for it."""
        with suppress(NotInspectable):
            try:
                return await self._history(change.provider, release)
            finally:
                self._clusters.bind(self.run, is_saved=True)
        return None

    def _refuse_edited_chart(self, change: ReleaseChange, release: Value) -> None:
        chart = local_chart(self.run.configuration.folder, release)
        is_saved_as_is = chart and change.chart_digest and not (release["dependency_update"] or change.dependencies)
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


def _not_inspected(change: ReleaseChange, obstacle: NotInspectable) -> None:
    change.unchecked, change.obstacle, change.objects = True, str(obstacle), ()


@contextmanager
def _inspecting(change: ReleaseChange) -> Iterator[None]:
    """If the release cannot be inspected, the plugin's plan stands, and is marked as not checked."""
    try:
        yield
    except NotInspectable as obstacle:
        _not_inspected(change, obstacle)
