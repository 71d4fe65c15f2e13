"""Putting a plan's deletions to the gate, and changing the plan as the gate decides."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress, parse_instance_address, parse_target
from hclk8s.engine.changes import DELETING, Action, Change, Work
from hclk8s.engine.gate import Deletion, Guard, Objection, Outcome, Policy, judge
from hclk8s.engine.instances.stakes import loss_of
from hclk8s.engine.objections import explain
from hclk8s.engine.offline import Survey
from hclk8s.engine.options import Mode, PlanOptions
from hclk8s.engine.planning.containers import note_swept
from hclk8s.engine.planning.context import Planned, Planning
from hclk8s.engine.planning.describers import Describers, descriptions, surveyed_descriptions
from hclk8s.engine.planning.settling import as_creation
from hclk8s.engine.planning.vetting import is_new
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.records import is_partial
from hclk8s.engine.run import Subject
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.state.model import Record, Status


def policy_for(subject: Subject, options: PlanOptions, changes: Iterable[Change]) -> Policy:
    def protects(address: InstanceAddress) -> bool:
        block = subject.block(address.resource)
        return block is not None and block.lifecycle.prevent_destroy

    going = {change.work.loss.record.key for change in changes if change.action in DELETING and change.work.loss}
    return Policy(protects, set(map(parse_instance_address, options.replace)), going)


def note_losses(changes: Iterable[Change], objects: Iterable[Planned]) -> None:
    """State the facts about the object that each deletion and replacement would destroy."""
    successors = {id(each.change): each.declaration for each in objects}
    for change in changes:
        if change.action in DELETING and change.work.record:
            change.work.loss = loss_of(change.work.record, change.work.live, successors.get(id(change)))


def deletion_of(change: Change) -> Deletion:
    assert change.work.loss
    return Deletion(change.address, change.cause, change.work.loss, change.work.swept)


@dataclass(slots=True)
class Gating:
    planning: Planning
    #: Both lists are changed in place: a deletion that the gate turns away may leave a record untouched.
    changes: list[Change]
    untouched: list[Record]
    clusters: Mapping[str, Fingerprint]
    #: Evaluates the whole configuration, which is needed only if the walk left some of it out.
    survey: Callable[[], Awaitable[Survey]]

    async def run(self) -> list[Diagnostic]:
        """The gate's refusals. Its other objections change the plan, and become the run's warnings."""
        if not any(change.action in DELETING for change in self.changes):
            return []
        note_losses(self.changes, self.planning.objects)
        await self._note_describers()
        for change in self.changes:
            if (loss := change.work.loss) and not is_partial(loss.record):
                change.work.loss = loss._replace(other_workspace=self.planning.workspace_holding(loss.record.uid))
        # What is spared or forgotten must be settled first, as it decides what the remaining deletions sweep along.
        for change, objection in self._objections():
            if objection.outcome in (Outcome.SPARE, Outcome.FORGET):
                self._turn_away(change, objection)
        await note_swept(self.changes, self.untouched, self.planning)
        run, errors = self.planning.run, []
        for change, objection in self._objections():
            if objection.outcome is Outcome.REFUSE:
                errors.append(explain(objection, run.subject, change.work.cause_span))
            elif objection.guard not in (Guard.NOT_YET_KNOWN, Guard.STILL_DESCRIBED, Guard.KEEP_ON_DESTROY):
                run.warnings.append(explain(objection, run.subject, change.work.cause_span))
        return errors

    def _objections(self) -> list[tuple[Change, Objection]]:
        policy = policy_for(self.planning.run.subject, self.planning.options, self.changes)
        verdicts = ((each, judge(deletion_of(each), policy)) for each in self.changes if each.action in DELETING)
        return [(change, verdict) for change, verdict in verdicts if isinstance(verdict, Objection)]

    async def _note_describers(self) -> None:
        planning = self.planning
        unnamed = {
            each.change.address: each
            for each in planning.objects
            if each.change.identity is None and is_new(each.change)
        }
        rivals = Describers(descriptions(each.declaration for each in unnamed.values()), self.clusters)
        left_out = surveyed_descriptions(await self.survey(), planning.prior.records) if self._needs_survey() else ()
        describers = Describers((each for each in left_out if not self._was_walked(each.address)), self.clusters)
        for change in self.changes:
            # An object that is replaced under its own name is its own block's, whatever else may describe it.
            if (loss := change.work.loss) and (change.action is Action.DELETE or is_new(change)):
                described_by = describers.of(loss.record)
                wanted_by = tuple(filter(self._stays, described_by))
                loss = loss._replace(described_by=described_by, wanted_by=wanted_by, rivals=rivals.of(loss.record))
                change.work.loss = loss
                for address in loss.rivals:
                    unnamed[address].change.work.is_provisional = True

    def _needs_survey(self) -> bool:
        options, graph = self.planning.options, self.planning.run.subject.graph.whole
        is_protected = any(node.resource.lifecycle.prevent_destroy for node in graph.resources.values())
        return bool(options.targets or options.excludes) or (options.mode is Mode.DESTROY and is_protected)

    def _was_walked(self, address: InstanceAddress) -> bool:
        return self.planning.options.mode is not Mode.DESTROY and self.planning.run.subject.graph.includes(address)

    def _stays(self, address: InstanceAddress) -> bool:
        """Whether a block that was not walked still wants its object after this run."""
        options = self.planning.options
        is_named = any(parse_target(text).contains(address) for text in options.targets or options.excludes)
        return options.mode is not Mode.DESTROY or is_named != bool(options.targets)

    def _turn_away(self, change: Change, objection: Objection) -> None:
        record = objection.loss.record
        if change.action is Action.REPLACE:
            # The successor is still created, and takes the address.
            as_creation(change)
            record = replace(record, status=Status.AWAITING_DELETION)
        else:
            self.changes[:] = [each for each in self.changes if each is not change]
        is_asked_for = objection.guard is Guard.KEEP_ON_DESTROY
        if not is_asked_for:
            self.planning.run.warnings.append(explain(objection, self.planning.run.subject))
        if objection.outcome is Outcome.SPARE:
            self.untouched.append(record)
        else:
            cause = Reason(Why.APPLY_ONLY if is_asked_for else Why.OTHER_WORKSPACE, objection.loss.other_workspace)
            work = Work(record)
            self.changes.append(
                Change(record.address, Action.FORGET, record.provider, record.identity, cause=cause, work=work)
            )
