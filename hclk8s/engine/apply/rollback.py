"""Undoing a failed apply. Providers say how; this decides the order, asks the gate, and names what stays."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Iterator
from contextlib import contextmanager
from functools import partial

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.apply.applier import Applier
from hclk8s.engine.apply.cycles import reversed_edges
from hclk8s.engine.gate.facts import Loss, Pruning, Ties
from hclk8s.engine.gate.objections import why_it_stays
from hclk8s.engine.gate.rules import Clearance, Deletion, Objection, judge, judge_pruning
from hclk8s.engine.model.changes import DELETING, Action, Change
from hclk8s.engine.model.events import Notice
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.model.undoing import NotUndone, Undoing
from hclk8s.engine.plan.gating import policy_for
from hclk8s.engine.provider import PlanDraft, Provider, Providers, Reversal
from hclk8s.engine.run.steps import Stage, Step
from hclk8s.engine.run.walk import Stopped, Walk, all_of
from hclk8s.engine.validate import survey_whole
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.model import Put, Remove
from hclk8s.state.records import Status


class Rollback:
    """Changes are known by their position in the plan, as in the apply that made them."""

    def __init__(self, applier: Applier, providers: Providers, held_before: Container[str]) -> None:
        """`held_before` are the keys of the records that the state had before the apply."""
        self._held_before = held_before
        self._applier, self._providers, self._run = applier, providers, providers.run
        self._changes, self._journal = applier.ledger.changes, providers.run.journal
        self._rest = PlanDraft((), list(self._run.state.records.values()), (), partial(survey_whole, providers))
        self._reversals: dict[int, Reversal] = {}
        self._needs = {index: set(each.needs_after(self._changes[index])) for index, each in applier.begun.items()}
        self._ties: dict[int, Ties] = {}
        self._going: set[str] = set()
        self._outcomes: dict[int, Undoing] = {}
        self._waits: dict[int, Callable[[], Awaitable[object]]] = {}
        # Neither -replace nor -allow-data-loss was given with a rollback's deletions in mind.
        self._policy = policy_for(self._run, self._going, set(applier.plan.unprotected))._replace(
            requested=(), may_lose_data=lambda _: False
        )

    async def run(self, *, wait: bool) -> list[Undoing]:
        """The waits come last, since old pods may need anything that is yet to go back."""
        self._journal.begin_rollback()
        self._run.listener(Notice("The apply has failed. Rolling back..."))
        await all_of([self._ask(index) for index in self._applier.begun])
        await self._find_ties()
        order = reversed_edges(self._applier.order)
        for due in filter(None, self._rounds()):
            await Walk(order, partial(self._visit, due)).run()
        self._settle_triggers()
        await all_of([self._wait(index) for index in self._waits if wait])
        self._settle_state_edits()
        # An import, a move or a removal from the state comes before any write.
        positions = dict.fromkeys([*reversed(self._applier.begun), *self._outcomes])
        return [self._outcomes[index] for index in positions if index in self._outcomes]

    @contextmanager
    def _naming_failure(self, index: int) -> Iterator[None]:
        """What cannot be undone is named, and holds nothing else back."""
        try:
            yield
        except (NotUndone, DiagnosticError, Stopped) as failure:
            self._reversals.pop(index, None)
            self._going.discard(str(self._changes[index].address))
            self._report(index, _cause(failure), is_undone=False)

    def _report(self, index: int, detail: str, *, is_undone: bool) -> None:
        self._outcomes[index] = Undoing(self._changes[index].address, is_undone, self._run.redactor.scrub(detail))

    async def _ask(self, index: int) -> None:
        with self._naming_failure(index):
            if reversal := await self._applier.begun[index].reversal(self._changes[index], self._rest):
                self._reversals[index] = reversal

    async def _find_ties(self) -> None:
        deletions: dict[Provider, dict[int, Change]] = defaultdict(dict)
        for index, reversal in self._reversals.items():
            if reversal.deletion:
                deletions[self._applier.begun[index]][index] = reversal.deletion
                self._going.add(str(reversal.deletion.address))
        for record in self._rest.untouched if deletions else ():
            self._providers.of_record(record)  # It has a say, though this apply may have changed nothing of its.
        for provider, own in deletions.items():
            try:
                self._ties |= zip(
                    own, await self._providers.ties(provider, list(own.values()), self._rest), strict=True
                )
            except (DiagnosticError, Stopped) as failure:
                for index in own:
                    with self._naming_failure(index):
                        raise failure

    def _rounds(self) -> tuple[set[int], ...]:
        """Readers wait until what they read is back. A new object goes last, in case one of its users stays."""
        changed = {record.object_key for index in self._reversals if (record := self._changes[index].record)}
        readers = {index for index, each in self._reversals.items() if not changed.isdisjoint(each.reads)}
        needed = {key for keys in self._needs.values() for key in keys}
        created = {index: each.deletion for index, each in self._reversals.items() if not each.restore}
        last = {index for index, each in created.items() if each and each.record and each.record.object_key in needed}
        return self._reversals.keys() - readers - last, readers, last

    async def _visit(self, due: set[int], step: Step) -> None:
        stage, index = step
        if not isinstance(index, int) or index not in due:
            return
        if stage is (Stage.DELETE if self._changes[index].action is Action.DELETE else Stage.WRITE):
            await self._undo(index)

    async def _undo(self, index: int) -> None:
        change, reversal, done = self._changes[index], self._reversals[index], []
        with self._naming_failure(index):
            if self._run.stop.is_set():
                raise Stopped
            if reversal.deletion:
                done.append(await self._delete(index, reversal))
            try:
                await self._applier.outwait_deletion(index)
                if reversal.restore:
                    restored = await reversal.restore(partial(self._clear, change.address))
                    done.append(restored.detail)
                    if restored.wait:
                        self._waits[index] = restored.wait
            except (NotUndone, DiagnosticError, Stopped) as failure:
                raise NotUndone(", but ".join([*done, _cause(failure)])) from None
            self._reinstate(change)
            self._report(index, "; ".join(done), is_undone=True)

    async def _delete(self, index: int, reversal: Reversal) -> str:
        provider, deletion = self._applier.begun[index], reversal.deletion
        assert deletion and deletion.record
        loss = Loss(deletion.record, await provider.contents(deletion.record, deletion), self._ties[index])
        verdict = judge(Deletion(deletion.address, Reason(Why.ROLLED_BACK), loss), self._policy)
        if isinstance(verdict, Objection):
            raise NotUndone(why_it_stays(verdict))
        for other, outcome in self._outcomes.items():
            if not outcome.is_undone and deletion.record.object_key in self._needs[other]:
                raise NotUndone(f"{outcome.address} stays, and needs {loss.name}")
        if reversal.check_deletion:
            await reversal.check_deletion()
        result = await provider.delete(verdict, deletion)
        if result.wait:
            await result.wait()
        self._journal.note(Remove(deletion.record.key))
        return f"deleted {loss.name}"

    def _clear(self, address: InstanceAddress, pruning: Pruning) -> Clearance | None:
        verdict = judge_pruning(address, pruning, self._policy)
        return verdict if isinstance(verdict, Clearance) else None

    def _reinstate(self, change: Change) -> None:
        """An object that was deposed, and not yet deleted, gets its address back."""
        records, old = self._run.state.records, change.record
        if old and change.action in DELETING and old.as_deposed().key in records and old.key not in records:
            self._journal.note(Remove(old.as_deposed().key), Put(old))

    def _settle_triggers(self) -> None:
        """A replacement by `replace_triggered_by` is still due, and so tainted, only if its trigger stays."""
        is_undone = {each.address: each.is_undone for each in self._outcomes.values()}
        for change in self._changes:
            trigger, old = change.schedule.triggered_by, change.record
            now = self._run.state.records.get(old.key) if old else None
            if trigger in is_undone and trigger and old and now and is_undone.get(change.address, True):
                self._journal.note(Put(replace(now, status=old.status if is_undone[trigger] else Status.TAINTED)))

    def _settle_state_edits(self) -> None:
        """Let go of what the run imported, which the earlier configuration would otherwise delete.

        What the run has forgotten stays so, since taking it back could only lead to its deletion.
        """
        for index, change in enumerate(self._applier.plan.changes):
            record, outcome = change.record, self._outcomes.get(index)
            if record and change.action is Action.FORGET:
                self._report(index, "it stays out of the state", is_undone=False)
            elif record and change.import_id and record.key not in self._held_before:
                said = [outcome.detail] if outcome else []
                if self._providers.of_record(record).rolls_back and (outcome is None or outcome.is_undone):
                    self._journal.note(Remove(record.key))
                    self._report(index, "; ".join([*said, "it is no longer imported"]), is_undone=True)
                else:
                    self._report(index, "; ".join([*said, "it stays imported"]), is_undone=False)
            elif record and change.moved_from and not (outcome or self._providers.of_record(record).rolls_back):
                self._report(index, f"it stays moved from {change.moved_from}", is_undone=False)

    async def _wait(self, index: int) -> None:
        try:
            await self._waits[index]()
        except (DiagnosticError, Stopped) as failure:
            self._report(
                index, f"{self._outcomes[index].detail}, but it is not ready: {_cause(failure)}", is_undone=True
            )


def _cause(failure: NotUndone | DiagnosticError | Stopped) -> str:
    if isinstance(failure, DiagnosticError):
        first = failure.diagnostics[0]
        return " ".join(f"{first.summary}. {first.detail}".split()).removesuffix(".")
    return "the rollback was interrupted" if isinstance(failure, Stopped) else str(failure)
