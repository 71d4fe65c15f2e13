"""The plan's changes as they stand during an apply, and the gate's second look at each deletion."""

from collections import defaultdict
from collections.abc import Iterable

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.engine.gate.facts import Contents, Loss, Pruning, Ties
from hclk8s.engine.gate.objections import explain
from hclk8s.engine.gate.pruning_objections import explain_pruning
from hclk8s.engine.gate.rules import Clearance, Deletion, Objection, Outcome, judge, judge_pruning
from hclk8s.engine.model.changes import DELETING, Action, Change, Plan, revised
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.plan.gating import deletion_of, policy_for
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.model import Put, Remove
from hclk8s.state.records import Record


class Ledger:
    """Changes are known by their position in the plan. A provisional one gives way to what its known values need."""

    def __init__(self, plan: Plan, run: RunContext) -> None:
        self.changes = list(plan.changes)
        self._run, self._journal = run, run.journal
        self._deletions = {
            index: deletion_of(each) for index, each in enumerate(plan.changes) if each.action in DELETING
        }
        self._going = {each.loss.record.key for each in self._deletions.values()}
        self._policy = policy_for(run, self._going, set(plan.unprotected))
        self._by_resource: dict[ResourceAddress, list[int]] = defaultdict(list)
        #: For each block, the deletions whose object it may turn out to describe.
        self._contested: dict[InstanceAddress, list[int]] = defaultdict(list)
        for index, change in enumerate(plan.changes):
            self._by_resource[change.address.resource].append(index)
        for index, deletion in self._deletions.items():
            for rival in deletion.loss.ties.rivals:
                self._contested[rival].append(index)

    def changes_of(self, resource: ResourceAddress) -> list[Change]:
        return [self.changes[index] for index in self._by_resource.get(resource, ())]

    def revise(self, revisions: Iterable[Change]) -> None:
        """Take in what a precheck has read. The deletions stay as they were planned."""
        self.changes[:] = revised(self.changes, revisions)

    def records_for(self, index: int) -> list[Record]:
        """The instance's own record, unless another block has taken that over, and those that it may take over."""
        change, deletion = self.changes[index], self._deletions.get(index)
        own = [change.record] if change.record and not (deletion and deletion.loss.ties.wanted_by) else []
        others = (self._deletions[each].loss for each in self._contested[change.address] if each in self._deletions)
        return [*own, *(loss.record for loss in others if not loss.ties.wanted_by)]

    def settle(self, index: int, known: Change) -> None:
        """Put the change that the known values need in place of the provisional one."""
        own, record = self._deletions.get(index), known.record
        self.changes[index] = known
        taken = self._settle_rivalry(known)
        if own and taken and not own.loss.ties.wanted_by:
            if known.action is Action.REPLACE:
                raise error("The change is more than was approved", "It would now delete two objects. Plan again.")
            self._deletions[index] = own._replace(reason=Reason(Why.RENAMED), frees_name=False)
            self._set_aside(own.loss.record)
        elif known.action is Action.REPLACE:
            self._deletions[index] = _replacement(known, taken or (own.loss if own else None))
        elif own:
            del self._deletions[index]
            if record:
                self._going.discard(own.loss.record.key)
        if record and (taken or known.action not in (Action.CREATE, Action.REPLACE)):
            self._journal.note(Put(record))

    def _settle_rivalry(self, known: Change) -> Loss | None:
        """Tell each deletion that waited for this block whether the block has taken its object over.

        Return what the plan knew of the object that it has taken over, if any.
        """
        taken = None
        for index in self._contested.pop(known.address, ()):
            if deletion := self._deletions.get(index):
                loss, ties = deletion.loss, deletion.loss.ties
                ties = replace(ties, rivals=tuple(each for each in ties.rivals if each != known.address))
                if known.moved_from and known.record and known.record.object_key == loss.record.object_key:
                    taken, ties = loss, replace(ties, wanted_by=(known.address,))
                    self._release(loss.record)
                self._deletions[index] = deletion._replace(loss=replace(loss, ties=ties))
        return taken

    def _release(self, record: Record) -> None:
        self._going.discard(record.key)
        for key in (record.key, record.as_deposed().key):
            held = self._journal.state.records.get(key)
            if held and held.object_key == record.object_key:
                self._journal.note(Remove(key))

    def _set_aside(self, record: Record) -> None:
        self._journal.note(Remove(record.key), Put(record.as_deposed()))

    def loss(self, index: int) -> Loss | None:
        """What the change's deletion would destroy, until that deletion is sent."""
        return self._deletions[index].loss if index in self._deletions else None

    def note_contents(self, index: int, contents: Contents) -> None:
        """Take in what the object is now. A wish that it be kept holds whichever look has found it."""
        deletion = self._deletions[index]
        contents = replace(contents, keep_on_destroy=contents.keep_on_destroy or deletion.loss.contents.keep_on_destroy)
        self._deletions[index] = deletion._replace(loss=replace(deletion.loss, contents=contents))

    def note_ties(self, index: int, found: Ties) -> None:
        """Take in what only the cluster could tell."""
        deletion = self._deletions[index]
        ties = replace(deletion.loss.ties, swept=found.swept, held_by=found.held_by)
        self._deletions[index] = deletion._replace(loss=replace(deletion.loss, ties=ties))

    def verdict(self, index: int, *, final: bool = True) -> Clearance | Objection | None:
        """What the gate says of the change's deletion, or None if it needs none. Raises if the gate refuses."""
        deletion = self._deletions.get(index)
        verdict = judge(deletion, self._policy) if deletion else None
        refusing = (Outcome.REFUSE, Outcome.DEFER) if final else (Outcome.REFUSE,)
        if isinstance(verdict, Objection) and verdict.outcome in refusing:
            refusal = verdict._replace(outcome=Outcome.REFUSE)
            raise DiagnosticError(explain(refusal, self._run, self.changes[index].cause_span))
        return verdict

    def clear_pruning(self, address: InstanceAddress, pruning: Pruning) -> Clearance:
        """Raises if the gate objects to what a write would delete, since nothing can be put off any longer."""
        verdict = judge_pruning(address, pruning, self._policy)
        if not isinstance(verdict, Clearance):
            raise DiagnosticError(explain_pruning(verdict._replace(outcome=Outcome.REFUSE), self._run))
        return verdict

    def note_deleting(self, index: int) -> None:
        """Once its deletion has been sent, no block can take the object over."""
        del self._deletions[index]


def _replacement(known: Change, planned: Loss | None) -> Deletion:
    """The deletion in a replacement that was planned again, with all that the plan knew of its object."""
    if planned is None or known.record is None or known.record.object_key != planned.record.object_key:
        raise error(
            "The change is more than was approved", "It would delete an object that the plan did not. Plan again."
        )
    # An object that is replaced under its own name is its own block's, whatever else may describe it.
    ties = planned.ties if known.is_new else replace(planned.ties, wanted_by=(), rivals=())
    return Deletion(known.address, known.cause, Loss(known.record, planned.contents, ties), known.frees_name)
