"""The interface between the engine and whatever a resource is.

The engine owns Terraform's lifecycle: it evaluates blocks in order, moves and forgets records, judges deletions and
orders an apply. A provider says what a block's change is, and makes it. A new one subclasses `ProviderBase`
(`providers/base.py`), implements the abstract methods, and gets a row in `operations/runs/native.py`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias, TypeVar

from msgspec import Struct, field

from hclk8s.base.structs import Opaque, replace, showing
from hclk8s.config.addresses import InstanceAddress, ProviderAddress
from hclk8s.config.decode import Arguments, decode
from hclk8s.config.schema import BlockSchema
from hclk8s.engine.gate.facts import NO_TIES, Contents, Pruning, Ties
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.graph.evaluation import Instance
from hclk8s.engine.graph.nodes import ProviderNode, ResourceNode
from hclk8s.engine.model.changes import Action, Change, Schedule, revised
from hclk8s.engine.model.invocations import Invocation
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.model.undoing import NotUndone
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.prior import PriorState
from hclk8s.engine.run.steps import Edges
from hclk8s.engine.run.walk import Round, Stopped, all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.values import UNKNOWN, Value
from hclk8s.state.records import Record, Status

SomeChange = TypeVar("SomeChange", bound=Change)
SomeRecord = TypeVar("SomeRecord", bound=Record)
SomeProvider = TypeVar("SomeProvider", bound="Provider")
#: A wait that follows a request. The engine runs it as a step of its own.
Wait: TypeAlias = Callable[[], Awaitable["Result"]]


class Block(Opaque):
    """One instance of a resource, data or ephemeral block, with the scope in which to evaluate it."""

    node: ResourceNode
    address: InstanceAddress
    scope: Scope
    #: The address of its provider configuration.
    provider: str
    #: Before the last round, a provider may raise `Postponed` to be asked again later.
    round: Round = Round.LAST

    def decode(self, schema: BlockSchema) -> Arguments:
        return decode(self.node.resource.body, schema, self.scope)


class ProviderBlock(NamedTuple):
    """One provider configuration. Its body is None if the configuration has no block for it."""

    node: ProviderNode
    address: ProviderAddress
    scope: Scope
    #: It refers to a resource that is yet to be created, such as a cluster or the file with its credentials.
    awaits_creation: bool = False


class PlanRequest(Struct, frozen=True, eq=False):
    block: Block
    #: A provider claims the record that the block describes. Whatever is left unclaimed is deleted.
    prior: PriorState
    #: Why the instance must be replaced whatever its difference, if it must.
    forced: Reason | None = None
    import_id: str = ""
    dependencies: tuple[str, ...] = ()
    create_before_destroy: bool = False
    #: What to import by, in place of `import_id`, which then only spells it out.
    import_identity: Value = None

    __repr__ = showing()

    def new_change(self, change_type: Callable[..., SomeChange]) -> SomeChange:
        """Return a change that does nothing yet."""
        address = self.block.address
        return change_type(
            address,
            Action.NONE,
            self.block.provider,
            moved_from=self.prior.moved_from.get(address),
            import_identity=self.import_identity,
            schedule=Schedule(self.dependencies, self.create_before_destroy),
        )

    def claim_own(self, record_type: type[SomeRecord]) -> SomeRecord | None:
        """Claim and return the record at the block's address. Raises if a `moved` block brought another sort there."""
        record = self.prior.at(self.block.address)
        if record is None:
            return None
        if not isinstance(record, record_type):
            what = record.object_name or "another provider's resource"
            raise error("Cannot move between these types", f"State holds {what} at this address.")
        self.prior.claim(record)
        return record

    def reason_to_replace(self, record: Record) -> Reason | None:
        return self.forced or (Reason(Why.TAINTED) if record.status is Status.TAINTED else None)


def not_importable(address: InstanceAddress) -> DiagnosticError:
    return error("This type cannot be imported", f"A {address.type} lives only in state.")


class Reading(NamedTuple):
    """A data source's value. If the read is put off until apply, that is what is known of it before."""

    value: Value
    arguments: Arguments | None = None
    is_deferred: bool = False


class Result(NamedTuple):
    """What a write or a wait has achieved."""

    value: Value = None
    id: str = ""
    #: Set if the object is not ready yet.
    wait: Wait | None = None
    #: Later steps cannot work until the wait has ended, so `-wait=false` does not skip it.
    must_wait: bool = False


class Restored(NamedTuple):
    """What undoing a change has achieved."""

    #: For people to read, as the end of a sentence.
    detail: str
    #: Waits until what is back is ready. It runs once all that can go back has.
    wait: Callable[[], Awaitable[None]] | None = None


#: Asks the gate whether parts of an instance may be deleted. The answer is None if they may not.
ClearPruning: TypeAlias = Callable[[Pruning], Clearance | None]


class Reversal(NamedTuple):
    """How one change is undone: first `deletion`, then `restore`. Each step may raise `NotUndone`."""

    #: The deletion of what the change has created. The engine puts it to the gate, and removes the record.
    deletion: Change | None = None
    #: The provider's last look before that deletion.
    check_deletion: Callable[[], Awaitable[None]] | None = None
    #: Brings back what the change has altered or deleted, and its record, with the intent stored first.
    restore: Callable[[ClearPruning], Awaitable[Restored]] | None = None
    #: The `object_key` of each object that is read by what `restore` starts. If the run changed any, this goes last.
    reads: Sequence[Hashable] = ()


class Unavailable(Exception):
    """The block's plugin is not installed. The engine goes on, so that one run reports all that it can."""


class Survey(Struct, frozen=True):
    """A walk that contacted nothing."""

    providers: Providers
    #: Errors and warnings.
    diagnostics: list[Diagnostic]
    #: The resources of which some instance, or even the number of instances, could not be worked out.
    incomplete: list[ResourceNode]


class Findings(Struct, frozen=True):
    """What a reviewer has to say of a plan."""

    errors: Sequence[Diagnostic] = ()
    warnings: Sequence[Diagnostic] = ()
    #: Changes to put in the place of the draft's.
    revisions: Sequence[Change] = ()
    #: The instances that must be replaced too, which takes another walk.
    replacements: Mapping[InstanceAddress, Reason] = field(default_factory=dict)


class PlanDraft(Struct, frozen=True, eq=False):
    """A plan after its walk, with every provider's changes."""

    changes: Sequence[Change]
    #: The records that the plan has nothing to do with.
    untouched: Sequence[Record]
    #: Errors that end the plan. If there are any, some changes may be missing.
    errors: Sequence[Diagnostic]
    #: Walks the whole configuration, including what `-target` and `-exclude` leave out.
    survey: Callable[[], Awaitable[Survey]]

    __repr__ = showing()

    @property
    def records(self) -> list[Record]:
        """Every record that the state will hold as apply begins."""
        kept = (each.record for each in self.changes if each.record and each.action is not Action.FORGET)
        return [*self.untouched, *kept]

    def with_errors(self, errors: Iterable[Diagnostic]) -> PlanDraft:
        return replace(self, errors=[*self.errors, *errors])

    def with_revisions(self, revisions: Iterable[Change]) -> PlanDraft:
        return replace(self, changes=revised(self.changes, revisions))


class Reviewer:
    """Looks at a whole plan on a provider's behalf. Its methods are called in this order."""

    async def verify(self, draft: PlanDraft) -> None:
        """Raise if the provider has reached the wrong place, which would explain any other error."""

    async def review(self, draft: PlanDraft) -> Findings:
        """Judge the changes together, before the gate does."""
        return Findings()

    async def finish(self, draft: PlanDraft) -> Findings:
        """Give the last warnings, and whatever apply will need, for a plan that has passed the gate."""
        return Findings()


class Provider(ABC):
    """One instance serves one walk, for all configurations of its provider types, since they may share objects.

    All methods run on one thread. Requests belong on `run.workers`, and warnings in `run.warnings`.
    """

    #: It stands in for another provider, so no real object is behind its blocks.
    is_mock = False
    #: It has a `reversal` of its own.
    rolls_back = False

    def __init__(self, run: RunContext) -> None:
        self.run = run

    async def configure(self, block: ProviderBlock) -> bool:
        """Take note of a configuration, and connect only once something needs it.

        Return False if it cannot be used yet. An apply then offers it again, after its dependencies are applied.
        """
        return True

    async def validate(self, block: Block) -> Value:
        """Check a block of any mode without contacting anything, and return what is known of its value."""
        return UNKNOWN

    async def schema(self, block: Block) -> BlockSchema:
        """What a block of a native type may hold, for a mock to stand in for it."""
        raise error("This type cannot be mocked", f'There is no schema for "{block.address.type}".')

    async def read(self, block: Block, *, after_change: bool) -> Reading:
        """Read a data source. `after_change` says that it depends on a change which is yet to be applied."""
        raise error("Unknown data source", f'There is no data source "{block.address.type}".')

    async def open(self, block: Block, *, after_change: bool) -> Value:
        """Open an ephemeral resource, which stays open until `close`."""
        raise error("Unknown ephemeral resource type", f'There is no ephemeral resource type "{block.address.type}".')

    async def plan_action(self, block: Block) -> Invocation:
        """Say what an action that is due would be invoked with."""
        raise error("Unknown action type", f'There is no action type "{block.address.type}".')

    async def invoke(self, block: Block, planned: Invocation, show: Callable[[str], None]) -> None:
        """Invoke an action. `show` takes what it says of its progress."""
        raise error("Unknown action type", f'There is no action type "{block.address.type}".')

    # Planning one instance.

    @abstractmethod
    async def plan(self, request: PlanRequest) -> Change:
        """Return the change that brings the instance in line with its block."""

    async def refresh(self, request: PlanRequest) -> Change:
        """Look the instance up, or import it, and propose nothing. The action is NONE, or FORGET if it has gone."""
        change = await self.plan(request)
        if change.action is Action.NONE:
            return change
        attributes = change.prior_attributes if change.record else change.attributes
        return replace(change, action=Action.NONE, after=None, cause=None, attributes=attributes)

    async def plan_deletion(self, change: Change, record: Record) -> Change | None:
        """Complete the deletion of a record that no block describes. Return None if nothing is left to delete."""
        return change

    @cached_property
    def reviewer(self) -> Reviewer:
        return Reviewer()

    # Answering the gate. There is no default, since a missing answer must never pass for a harmless one.

    @abstractmethod
    async def contents(self, record: Record, change: Change) -> Contents:
        """Say what the record's object is now, which the change would delete."""

    @abstractmethod
    async def ties(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        """For each of this provider's deletions, say who else describes its object, and what goes with that."""

    # Only a provider whose instances are made of objects that others can describe too has more to say.

    async def ties_to(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        """For each of another provider's deletions, say what this one's instances have to do with its object."""
        return [NO_TIES for _ in deletions]

    async def prunings(self, writes: Sequence[Change], draft: PlanDraft) -> Mapping[InstanceAddress, Pruning]:
        """Of these changes, which may be any provider's, say what those delete that remove parts of an instance."""
        return {}

    # Applying.

    async def precheck(self, changes: Sequence[Change], *, is_saved: bool) -> Sequence[Change]:
        """Raise if these changes' objects are no longer as the plan saw them. It runs before their first write.

        Return the changes that it has brought up to date.
        """
        return ()

    def order(self, edges: Edges) -> None:
        """Add the edges that no reference gives."""

    async def replan(self, request: PlanRequest, planned: Change) -> Change:
        """Plan a provisional change again, now that its values are known."""
        return await self.plan(request)

    @abstractmethod
    async def apply(self, block: Block, change: Change) -> Result:
        """Create or update the object, and put its record in `run.journal`."""

    @abstractmethod
    async def delete(self, clearance: Clearance, change: Change) -> Result:
        """Delete the object of `clearance.record`. The engine removes the record."""

    async def reversal(self, change: Change, rest: PlanDraft) -> Reversal | None:
        """Say how to undo a change that this run has begun, or None if it changed nothing. `rest` is the state."""
        key = str(change.address)
        if change.action is Action.CREATE and not (key in self.run.state.records or self.run.journal.has_begun(key)):
            return None
        raise NotUndone("only Kubernetes objects and Helm releases are rolled back")

    def needs_after(self, change: Change) -> Iterable[Hashable]:
        """The `object_key` of each object that a rollback must not delete for as long as this change stays."""
        return ()

    async def close(self) -> None:
        """Release what the walk has opened."""

    # With no run.

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        """What the record says of its instance: every attribute if `complete`, or else just those that are set."""
        return {"id": record.id}


class Providers(ABC):
    """The providers of one walk, and the choice among them. As a context manager, it closes them and the workers."""

    def __init__(self, run: RunContext) -> None:
        self.run = run
        self.in_use: dict[type[Provider], Provider] = {}

    @abstractmethod
    def get(self, provider_type: type[SomeProvider]) -> SomeProvider:
        """Return this walk's instance of a provider, making it on first use."""

    @abstractmethod
    def of_configuration(self, node: ProviderNode) -> list[Provider]: ...

    @abstractmethod
    def of_block(self, block: Block) -> Provider: ...

    @abstractmethod
    def of_record(self, record: Record) -> Provider: ...

    @abstractmethod
    def explain_unavailable(self) -> Diagnostic: ...

    @abstractmethod
    def for_run(self, run: RunContext) -> Providers:
        """Return fresh providers, chosen in the same way, for another walk."""

    async def ties(self, owner: Provider, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        """What all the providers in use know of the objects that one of them would delete."""
        found = await owner.ties(deletions, draft)
        for other in (each for each in self if each is not owner):
            found = list(map(Ties.joined, found, await other.ties_to(deletions, draft)))
        return found

    async def prunings(self, writes: Sequence[Change], draft: PlanDraft) -> dict[InstanceAddress, Pruning]:
        return {address: each for one in self for address, each in (await one.prunings(writes, draft)).items()}

    def block(self, node: ResourceNode, instance: Instance, walk_round: Round = Round.LAST) -> Block:
        provider = str(self.run.evaluation.provider_of(node, instance.address))
        return Block(node, instance.address, instance.scope, provider, walk_round)

    async def configure(self, node: ProviderNode, *, awaits_creation: bool = False) -> bool:
        """Configure each instance of a provider block, and return whether all were wholly known."""
        are_known = [
            await provider.configure(ProviderBlock(node, address, scope, awaits_creation))
            for provider in self.of_configuration(node)
            for address, scope in self.run.evaluation.provider_instances(node).items()
        ]
        return all(are_known)

    def __iter__(self) -> Iterator[Provider]:
        return iter(list(self.in_use.values()))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _type: object, failure: BaseException | None, _traceback: object) -> None:
        try:
            await all_of([provider.close() for provider in self])
        finally:
            self.run.workers.close()
        if isinstance(failure, Stopped):
            # Writes happen inside a walk, which never lets this out.
            raise error("Interrupted", "Nothing was changed.") from None
