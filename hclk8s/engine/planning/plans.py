"""A whole plan: the walk, what it leaves over, and the checks that need all of it."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress, parse_instance_address
from hclk8s.engine.changes import DELETING, Action, Change, Plan
from hclk8s.engine.connections import Connections
from hclk8s.engine.instances.foreign import ForeignValues, unsupported
from hclk8s.engine.instances.refusals import server_warnings
from hclk8s.engine.language.graph import Graph
from hclk8s.engine.language.keyed_addresses import Import
from hclk8s.engine.offline import Survey, survey
from hclk8s.engine.options import Mode, PlanOptions
from hclk8s.engine.outputs import output_changes
from hclk8s.engine.planning import containers, hazards, overlaps
from hclk8s.engine.planning.context import Planning
from hclk8s.engine.planning.foreign_edits import foreign_edits
from hclk8s.engine.planning.gating import Gating
from hclk8s.engine.planning.leftovers import destroyed
from hclk8s.engine.planning.planner import Planner
from hclk8s.engine.planning.prior import Prior
from hclk8s.engine.planning.provisioners import provisioners_on_deleting
from hclk8s.engine.planning.selection import unmatched_addresses
from hclk8s.engine.planning.settling import gather_changes
from hclk8s.engine.planning.vetting import Vetting
from hclk8s.engine.planning.work import prepare_work
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.run import Run, Subject
from hclk8s.engine.sessions import Sessions
from hclk8s.engine.takeover import masked_as_before, refuse_strange_cluster, respelt_outputs
from hclk8s.engine.walk import all_of, hired
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, Span, did_you_mean, error, warning
from hclk8s.hcl.values import EPHEMERAL, marks_within
from hclk8s.state.model import Record, State
from hclk8s.state.terraform_format import TerraformState


@dataclass(frozen=True, slots=True)
class Ground:
    """What a plan is made against."""

    state: State
    #: The token of the state as stored, which a state made from Terraform's does not have.
    version: str
    #: Asked for only if another provider's resource needs it.
    terraform: Callable[[], TerraformState | None]
    workspace_holding: Callable[[str], str]
    connections: Connections
    stop: threading.Event


def provider_graph(graph: Graph) -> Graph:
    """As much as it takes to know how to reach each cluster."""
    return graph.only(graph.providers.values())


async def make_plan(subject: Subject, options: PlanOptions, ground: Ground) -> Plan:
    if options.replace and options.mode is not Mode.NORMAL:
        raise error("Incompatible options", f"-replace cannot be combined with -{options.mode}.")
    forced = {parse_instance_address(text): Reason(Why.REQUESTED) for text in options.replace}
    async with hired(subject.settings.parallelism, ground.stop) as workers:
        while True:
            sessions = Sessions(ground.connections, workers, expected_clusters(subject, ground.state))
            run = Run(subject, subject.evaluation(), sessions, strict=options.strict)
            prior = Prior.of(ground.state, subject.configuration, run.warnings.append)
            is_passive = options.mode is not Mode.NORMAL
            draft = _Draft(Planning(run, options, prior, forced, None, is_passive, ground.workspace_holding), ground)
            again = await draft.make()
            if not again:
                return draft.plan()
            forced = again | forced


def expected_clusters(subject: Subject, state: State) -> Mapping[str, Fingerprint]:
    """Only a provider that still has objects is tied to its cluster."""
    in_use = {record.provider for record in (*state.records.values(), *state.intents.values()) if record.identity}
    return (
        {}
        if subject.settings.accept_cluster
        else {name: each for name, each in state.clusters.items() if name in in_use}
    )


class _Draft:
    def __init__(self, planning: Planning, ground: Ground) -> None:
        self.planning, self.ground, self.run = planning, ground, planning.run
        self.options, self.graph = planning.options, planning.run.subject.graph
        walked = provider_graph(self.graph) if self.options.mode is Mode.DESTROY else self.graph
        self.foreign = ForeignValues(ground.terraform, ground.state.terraform, self.run)
        self.planner = Planner(planning, walked, self.foreign)
        self.changes: list[Change] = []
        #: The records that the plan has nothing to do with.
        self.untouched: list[Record] = []
        self._surveyed: Survey | None = None

    async def make(self) -> dict[InstanceAddress, Reason]:
        """Raises every problem found. The result is what must be replaced as well, which takes another walk."""
        planner, planning = self.planner, self.planning
        await planner.walk.run()
        problems = list(planner.walk.problems)
        if blocks := dict.fromkeys([*planner.unsupported, *self._provisioners_on_deleting()]):
            raise DiagnosticError(*unsupported(blocks).diagnostics, *dict.fromkeys(problems))
        if self.ground.stop.is_set():
            raise error("Interrupted", "Nothing was changed.")
        await self._refuse_strange_cluster(is_whole=not problems)
        if not problems:
            problems += [
                _unmatched(*each[:2]) for each in self.run.evaluation.unmatched_imports() if not planning.is_passive
            ]
            self.changes, self.untouched = await gather_changes(planning, planner.changes.values())
        else:
            self.changes = list(planner.changes.values())
        again: dict[InstanceAddress, Reason] = {}
        if not planning.is_passive:
            again = await self._vet(problems)
        if again.keys() - planning.forced.keys() and not problems:
            return again
        if planner.walk.is_complete:
            clusters = self.ground.state.clusters | self.run.sessions.fingerprints
            problems += await Gating(planning, self.changes, self.untouched, clusters, self._survey).run()
            problems += await self._unmatched_addresses()
        if self.options.strict:
            detail = "This account may not read it, so -strict cannot say that it matches the configuration."
            unchecked = (change for change in self.changes if change.unchecked)
            problems += [
                Diagnostic(f"{each.identity} cannot be checked", detail, None, str(each.address)) for each in unchecked
            ]
        if problems:
            raise DiagnosticError(*dict.fromkeys(problems))
        self.run.warnings += await containers.collateral(self.changes, planning)
        return {}

    async def _survey(self) -> Survey:
        if self._surveyed is None:
            self._surveyed = await survey(replace(self.run.subject, graph=self.graph.whole), validating=False)
        return self._surveyed

    async def _unmatched_addresses(self) -> list[Diagnostic]:
        """The errors. The warnings go to the run's."""
        if not (self.options.targets or self.options.excludes):
            return []
        seen = {*self.planner.values, *(record.address for record in self.planning.prior.records)}
        destroys = any(change.action in DELETING for change in self.changes)
        found = await unmatched_addresses(self.options, self.graph.whole, seen, self._survey, destroys=destroys)
        self.run.warnings += [each for each in found if each.severity is Severity.WARNING]
        return [each for each in found if each.severity is Severity.ERROR]

    def _provisioners_on_deleting(self) -> Iterable[tuple[str, Span]]:
        prior = self.planning.prior
        if self.options.mode is Mode.DESTROY:
            going = destroyed(prior.records, self.options)
        else:
            going = [] if self.planning.is_passive else [*prior.unclaimed()]
            going = [record for record in going if self.graph.includes(record.address)]
        return provisioners_on_deleting(self.run.subject.configuration, (record.address for record in going))

    async def _vet(self, problems: list[Diagnostic]) -> dict[InstanceAddress, Reason]:
        planning, is_whole = self.planning, not problems
        try:
            # Two providers may reach one cluster, and only the cluster can say so.
            await all_of(
                [
                    session.cluster()
                    for session in {id(each.session): each.session for each in planning.objects}.values()
                ]
            )
            vetting = Vetting(planning, self.changes)
            problems += hazards.duplicates(planning.objects)
            await vetting.ask()
        except DiagnosticError as failure:
            problems += failure.diagnostics
        if not all(each.session.connected for each in planning.objects):
            return {}
        errors, warnings = vetting.judge()
        # What would have cured a refusal may be among the blocks that could not be planned.
        problems += [each for each in errors if is_whole or each.summary.startswith("The server rejects")]
        again, swept = containers.made_again(self.changes, planning)
        again |= overlaps.undone_patches(planning.objects)
        problems += swept
        if not problems:
            self.run.warnings += [*warnings, *hazards.unresized_claims(planning.objects)]
            self.run.warnings += await hazards.replica_fights(planning)
            self.run.warnings += overlaps.contradictions(planning.objects)
        return again

    async def _refuse_strange_cluster(self, *, is_whole: bool) -> None:
        """Also after a walk that failed, as the wrong cluster would be the cause."""
        records = self.planning.prior.records
        if self.ground.state.terraform and not self.run.subject.settings.accept_cluster:
            reached = {each.provider for each in records if self.graph.includes(each.address)}
            if not is_whole:
                reached &= {name for name, session in self.run.sessions.by_provider.items() if session.connected}
            theirs = [each for each in records if each.provider in reached]
            await refuse_strange_cluster(theirs, self.ground.state, self.run.sessions)

    def plan(self) -> Plan:
        subject, sessions, options = self.run.subject, self.run.sessions, self.options
        asked = [(each.declaration, each.change.work.record, each.change.work.live) for each in self.planning.objects]
        prepare_work(self.planning.objects, self.changes)
        for change in self.changes:
            if change.work.record:
                change.prior_attributes = masked_as_before(change.prior_attributes, change.work.record)
        edits = foreign_edits(subject, self.foreign, self.planner.values) if self.foreign.was_used else {}
        warnings = [
            *subject.configuration.warnings,
            *self.run.warnings,
            *edits.values(),
            *self.run.evaluation.warnings,
            *self._remarks(),
            *server_warnings(sessions.server_warnings, asked),
        ]
        is_whole = not (options.targets or options.excludes)
        outputs = {} if options.mode is Mode.DESTROY else self.run.evaluation.outputs
        return Plan(
            options,
            subject.workspace,
            subject.time,
            sorted(self.changes, key=lambda change: change.address.sort_key()),
            output_changes(respelt_outputs(outputs, self.ground.state), outputs, is_whole=is_whole),
            list(dict.fromkeys(warnings)),
            sorted(self.planner.left_to_terraform, key=InstanceAddress.sort_key),
            inputs={name: value for name, value in subject.inputs.items() if EPHEMERAL not in marks_within(value)},
            state_version=self.ground.version,
            records=[*self.untouched, *(change.work.record for change in self.changes if change.work.record)],
            values={address: value for address, value in self.planner.values.items() if address.mode != "ephemeral"},
            clusters=self.ground.state.clusters | sessions.fingerprints,
            definitions={name: list(each.definitions.values()) for name, each in sessions.by_provider.items()},
            terraform=self.foreign.origin,
            differing_from_terraform=list(edits),
            is_rehearsal=subject.settings.rehearsal_folder is not None,
        )

    def _remarks(self) -> Iterable[Diagnostic]:
        unchecked = [str(change.address) for change in self.changes if change.unchecked]
        if unchecked:
            detail = "This account may not read these, so they may have changed or gone: " + ", ".join(
                sorted(unchecked)
            )
            yield warning(f"{len(unchecked)} not checked against the cluster", detail + ".")
        planned = {change.address for change in self.changes if change.action is not Action.DELETE}
        for address in set(map(parse_instance_address, self.options.replace)) - planned:
            advice = did_you_mean(str(address), map(str, planned))
            yield warning("Nothing to replace", f"-replace names {address}, which is no instance in this plan.{advice}")
        if self.options.targets or self.options.excludes:
            yield warning(
                "This plan is partial",
                "With -target or -exclude, it may leave out changes that the configuration asks for.",
            )


def _unmatched(address: InstanceAddress, block: Import) -> Diagnostic:
    detail = f"No block declares {address}. Write one, or let plan write it with -generate-config-out=FILE."
    return Diagnostic("Import has no resource block", detail, block.span)
