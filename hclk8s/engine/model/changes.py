"""A plan: what would be done to each instance, and all that apply needs to do it."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any, NamedTuple, Self

from msgspec import Struct, field

from hclk8s.base.structs import replace, showing
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import Arguments
from hclk8s.engine.gate.facts import Loss
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.events import Operation
from hclk8s.engine.model.invocations import Invocation
from hclk8s.engine.model.options import PlanOptions
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.model.undoing import Undoing
from hclk8s.hcl.diagnostics import Diagnostic, Span
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.state.model import State
from hclk8s.state.records import Record


class Action(StrEnum):
    NONE = "no-op"
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"
    READ = "read"  # a data source that is read at apply
    FORGET = "forget"  # leaves state, stays in the cluster
    WAIT = "wait"  # unchanged, but an earlier rollout has not finished


#: The actions that delete what is there now.
DELETING = (Action.DELETE, Action.REPLACE)
#: The actions that have a write step in an apply. A deferred read and a pending rollout count too.
WRITING = (Action.CREATE, Action.UPDATE, Action.REPLACE, Action.READ, Action.WAIT)
#: The actions that make a new object.
CREATING = (Action.CREATE, Action.REPLACE)
_OPERATIONS = {Action.UPDATE: Operation.UPDATE, Action.READ: Operation.READ, Action.WAIT: Operation.WAIT}


class Drift(NamedTuple):
    """A field that someone else set. A removed field leaves no trace of who removed it."""

    path: ValuePath
    manager: str = ""
    time: str = ""


class StuckPod(NamedTuple):
    """A broken pod that its StatefulSet would wait for without end, so that apply deletes it."""

    namespace: str
    name: str
    uid: str
    revision: str
    #: The name of its set, and the revision that the set must have left first. That is empty if it has moved on.
    owner: str
    leaving: str

    def __str__(self) -> str:
        return f"Pod {self.namespace}/{self.name}"


class Schedule(NamedTuple):
    """What decides the place of a change's steps in an apply."""

    #: The blocks that the instance depends on, as its record will name them.
    dependencies: tuple[str, ...] = ()
    create_before_destroy: bool = False
    #: Instances whose changes must be made first, though no reference says so.
    follows: tuple[InstanceAddress, ...] = ()
    #: The write is followed by a wait, which is a step of its own.
    waits: bool = False
    #: The replacement may need the old object's name, so the two cannot overlap.
    reuses_name: bool = False
    #: The instance whose change calls for this replacement, by `replace_triggered_by`.
    triggered_by: InstanceAddress | None = None
    #: The action rests on values that are known only after apply, so apply plans the instance again.
    is_provisional: bool = False


class Change(Struct, frozen=True):
    """What a plan would do to one instance. A provider may subclass it, to carry what its apply needs."""

    address: InstanceAddress
    action: Action
    provider: str = ""
    #: In the configuration's own names, with `Marked` and `Unknown` inside. Both are None where nothing changes.
    before: Value = None
    after: Value = None
    #: Every deletion and replacement has one. Other changes have one where the difference does not show it.
    cause: Reason | None = None
    replace_paths: tuple[ValuePath, ...] = ()
    drift: tuple[Drift, ...] = ()
    #: Fields that the configuration does not declare, which a manager that we do not know has set. They stay.
    undeclared: tuple[Drift, ...] = ()
    moved_from: InstanceAddress | None = None
    import_id: str = ""
    restarts_pods: bool = False
    stuck_pods: tuple[StuckPod, ...] = ()
    #: The object could not be read, so nothing says that it is unchanged.
    unchecked: bool = False
    #: Its provider can be configured only during apply, which is then why it is unchecked.
    awaits_provider: bool = False
    #: Every attribute as it is now and as it will be, under `PlanOptions.describe`.
    prior_attributes: Value = None
    attributes: Value = None

    #: What its import block gives in place of an ID. Only `import_id` says whether it is imported.
    import_identity: Value = None

    # The rest is for the gate and for apply.
    #: The instance's record as apply finds it: moved, imported or refreshed.
    record: Record | None = None
    #: Brings the record's attributes up to date with its block, with secrets if told so. Only a plan that is
    #: applied or saved needs that.
    describe: Callable[[Record, bool], Record] | None = None
    #: What is known at plan of the write's intent. Apply stores all of these at once, before its first write.
    intent: Record | None = None
    arguments: Arguments | None = None
    schedule: Schedule = Schedule()
    #: `record` is about another object than the one that the block now describes.
    supersedes: bool = False
    #: The object that the change deletes. The engine asks its provider, and a plan has no deletion without one.
    loss: Loss | None = None
    #: The gate's leave for what a write deletes of the instance's parts. Apply gives it just before that write.
    clearance: Clearance | None = None
    #: The argument that calls for the replacement.
    cause_span: Span | None = None

    __repr__ = showing(
        "address",
        "action",
        "provider",
        "before",
        "after",
        "cause",
        "replace_paths",
        "drift",
        "undeclared",
        "moved_from",
        "import_id",
        "restarts_pods",
        "stuck_pods",
        "unchecked",
        "awaits_provider",
    )

    @property
    def key(self) -> tuple[InstanceAddress, str]:
        """Unique in a plan, where the deletion of a deposed object has the address of its successor."""
        return self.address, self.record.deposed if self.record else ""

    @property
    def reason(self) -> str:
        """The cause in words, for people to read: "it was deleted from the cluster"."""
        return str(self.cause or "")

    @property
    def why(self) -> Why | None:
        return self.cause.why if self.cause else None

    @property
    def is_certain(self) -> bool:
        """False for a replacement that apply may find unnecessary, once it knows every value."""
        return self.cause is None or self.cause.is_certain

    @property
    def is_visible(self) -> bool:
        """Whether a plan that holds this is not empty."""
        return self.action is not Action.NONE or self.moved_from is not None or bool(self.import_id or self.drift)

    @property
    def is_new(self) -> bool:
        """Whether it makes an object under a name that the instance does not hold already."""
        return self.action is Action.CREATE or (self.action is Action.REPLACE and self.supersedes)

    @property
    def frees_name(self) -> bool:
        """Whether it replaces an object that is known by its name with another of that name."""
        return self.action is Action.REPLACE and not self.supersedes and bool(self.record and self.record.object_key)

    @property
    def operation(self) -> Operation:
        """How events name the write."""
        return _OPERATIONS.get(self.action, Operation.CREATE)

    @property
    def object_name(self) -> str:
        """How messages name the object that is there now, or else the new one. It may be empty."""
        return self.record.object_name if self.record else ""

    @property
    def object_id(self) -> str:
        return ""

    @property
    def provider_source(self) -> str:
        """The plugin that runs it, if one does."""
        return self.record.provider_source if self.record else ""

    def shown(self, attributes: Value) -> Value:
        """Its attributes for printing, with more marked than references need."""
        return attributes

    def as_creation(self) -> Self:
        """The replacement as a create, because the old object is not this block's to delete."""
        return replace(
            self,
            action=Action.CREATE,
            cause=None,
            replace_paths=(),
            restarts_pods=False,
            before=None,
            prior_attributes=None,
            record=None,
            loss=None,
        )

    def freeing_pods(self) -> Self:
        """The change as an update, if deleting its stuck pods is all that there is to do."""
        is_idle = self.stuck_pods and self.action in (Action.NONE, Action.WAIT)
        return replace(self, action=Action.UPDATE, cause=Reason(Why.STUCK_PODS)) if is_idle else self

    def as_provisional(self) -> Self:
        return replace(self, schedule=self.schedule._replace(is_provisional=True))

    def following(self, addresses: Iterable[InstanceAddress]) -> Self:
        return replace(self, schedule=self.schedule._replace(follows=(*self.schedule.follows, *addresses)))

    def described(self) -> Self:
        """The change once the work that `describe` has put off is done."""
        if self.describe is None:
            return self
        return replace(self, record=self.record and self.describe(self.record, False), describe=None)

    def with_differences(self, rewrite: Callable[[Value, Value], tuple[Value, Value]]) -> Self:
        """The change with the two sides of each difference that it shows rewritten."""
        before, after = rewrite(self.before, self.after)
        return replace(self, before=before, after=after)

    def for_saving(self) -> Self:
        """Return the change without anything that a saved plan must not hold."""
        return self


def revised(changes: Iterable[Change], revisions: Iterable[Change]) -> list[Change]:
    """The changes, with each revision in the place of the one that has its key."""
    by_key = {each.key: each for each in revisions}
    return [by_key.get(each.key, each) for each in changes] if by_key else list(changes)


class OutputChange(NamedTuple):
    name: str
    action: Action
    before: Value  # marked, if the output is sensitive
    after: Value


class Counts(NamedTuple):
    imported: int = 0
    added: int = 0
    changed: int = 0
    destroyed: int = 0
    forgotten: int = 0


class Plan(Struct, frozen=True):
    options: PlanOptions
    workspace: str
    time: str
    #: One for every instance that was looked at, unchanged ones too, in the order of their addresses.
    changes: list[Change]
    #: One for every root output, unchanged ones too.
    outputs: list[OutputChange]
    warnings: list[Diagnostic]
    #: The root variables, ephemeral ones aside.
    inputs: dict[str, Value]
    #: The state that apply starts from, with the plan's moves, imports and refreshed records.
    state: State
    #: What references see of each instance.
    values: dict[InstanceAddress, Value]
    #: The blocks, in instances of their modules, whose `prevent_destroy` is an expression that came out false.
    unprotected: tuple[InstanceAddress, ...] = ()
    #: It was made against the sandbox.
    is_rehearsal: bool = False
    #: The configuration's sources, in a plan that was saved.
    snapshot: Any = None
    #: The actions to invoke. Those that one instance triggers are in order.
    invocations: list[Invocation] = field(default_factory=list)

    __repr__ = showing("options", "workspace", "time", "changes", "outputs", "warnings", "is_rehearsal")

    def __post_init__(self) -> None:
        if unjudged := [each.address for each in self.changes if each.action in DELETING and each.loss is None]:
            raise ValueError(f"The deletion of {unjudged[0]} has not been put to the gate.")

    def described(self) -> Self:
        """The plan with every record brought up to date with its block, in the changes and in the state."""
        state, changes = self.state.copy(), [each.described() for each in self.changes]
        for earlier, later in zip(self.changes, changes, strict=True):
            if later.record and state.records.get(later.record.key) is earlier.record:
                state.records[later.record.key] = later.record
        return replace(self, changes=changes, state=state)

    @property
    def is_empty(self) -> bool:
        changes_outputs = any(output.action is not Action.NONE for output in self.outputs)
        return not changes_outputs and not self.invocations and not any(change.is_visible for change in self.changes)

    @property
    def counts(self) -> Counts:
        def count(*actions: Action) -> int:
            return sum(change.action in actions for change in self.changes)

        return Counts(
            imported=sum(bool(change.import_id) for change in self.changes),
            added=count(Action.CREATE, Action.REPLACE),
            changed=count(Action.UPDATE),
            destroyed=count(Action.DELETE, Action.REPLACE),
            forgotten=count(Action.FORGET),
        )


class Applied(Struct, frozen=True):
    """What an apply did. It succeeded if there are no errors."""

    counts: Counts
    #: The root outputs; a sensitive one is marked.
    outputs: dict[str, Value]
    pending: list[InstanceAddress]
    warnings: list[Diagnostic]
    errors: list[Diagnostic]
    #: How many actions were invoked.
    invoked: int = 0
    #: What a rollback did about each change, the last change first. It is None if there was no rollback.
    rollback: list[Undoing] | None = None
