"""A plan: what would be done to each instance, and all that apply needs to do it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import Arguments
from hclk8s.engine.diff.comparison import NO_CONCESSIONS, Concessions
from hclk8s.engine.gate import Loss
from hclk8s.engine.options import PlanOptions
from hclk8s.engine.reasons import Reason, Why
from hclk8s.hcl.diagnostics import Diagnostic, Span
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.state.model import FieldPath, Record, TerraformOrigin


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


class Drift(NamedTuple):
    """A field that someone else set. A removed field leaves no trace of who removed it."""

    path: ValuePath
    manager: str = ""
    time: str = ""


@dataclass(slots=True)
class Work:
    """The engine's own part of a change."""

    #: The instance's record as apply finds it: moved, imported or refreshed.
    record: Record | None = None
    arguments: Arguments | None = None
    #: The object that `record` names, as the plan saw it.
    live: ApiObject | None = None
    concessions: Concessions = NO_CONCESSIONS
    #: The declared fields that the plan has warned the server will not honour.
    not_in_force: tuple[FieldPath, ...] = ()
    #: Objects that must exist before this one can work.
    needs: tuple[Identity, ...] = ()
    #: Instances whose changes cure what the server had against this one.
    follows: tuple[InstanceAddress, ...] = ()
    #: What the record will say that the instance depends on.
    dependencies: tuple[str, ...] = ()
    waits: bool = False
    #: `record` is about another object than the one that the block now describes.
    supersedes: bool = False
    #: The instance whose change calls for this replacement, by `replace_triggered_by`.
    triggered_by: InstanceAddress | None = None
    #: The action rests on values that are known only after apply, so apply plans the instance again.
    is_provisional: bool = False
    #: For the gate: the object that the change deletes, and the others in state that would go with it.
    loss: Loss | None = None
    swept: tuple[Loss, ...] = ()
    #: The argument that calls for the replacement.
    cause_span: Span | None = None


@dataclass(slots=True)
class Change:
    address: InstanceAddress
    action: Action
    provider: str = ""
    identity: Identity | None = None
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
    create_before_destroy: bool = False
    restarts_pods: bool = False
    #: The account may not read the object, so nothing says that it is unchanged.
    unchecked: bool = False
    #: Every attribute as it is now and as it will be, under `PlanOptions.describe`.
    prior_attributes: Value = field(default=None, repr=False)
    attributes: Value = field(default=None, repr=False)
    work: Work = field(default_factory=Work, repr=False)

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


@dataclass(slots=True)
class Plan:
    options: PlanOptions
    workspace: str
    time: str
    #: One for every instance that was looked at, unchanged ones too, in the order of their addresses.
    changes: list[Change]
    #: One for every root output, unchanged ones too.
    outputs: list[OutputChange]
    warnings: list[Diagnostic]
    #: Other providers' resources, which stay Terraform's.
    left_to_terraform: list[InstanceAddress]
    #: The root variables, ephemeral ones aside.
    inputs: dict[str, Value] = field(repr=False)
    state_version: str = field(repr=False)
    #: The records that apply starts from.
    records: list[Record] = field(repr=False)
    #: What references see of each instance.
    values: dict[InstanceAddress, Value] = field(repr=False)
    clusters: Mapping[str, Fingerprint] = field(repr=False)
    #: The custom resource definitions in the configuration, by provider configuration.
    definitions: Mapping[str, list[ApiObject]] = field(repr=False)
    terraform: TerraformOrigin | None = field(repr=False)
    #: Other providers' instances whose blocks no longer match Terraform's state.
    differing_from_terraform: list[InstanceAddress] = field(default_factory=list)
    #: It was made against the sandbox.
    is_rehearsal: bool = False
    #: The configuration's sources, in a plan that was saved.
    snapshot: Any = field(default=None, repr=False)

    @property
    def is_empty(self) -> bool:
        changes_outputs = any(output.action is not Action.NONE for output in self.outputs)
        return not changes_outputs and not any(change.is_visible for change in self.changes)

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


@dataclass(frozen=True, slots=True)
class Applied:
    """What an apply did. It succeeded if there are no errors."""

    counts: Counts
    #: The root outputs; a sensitive one is marked.
    outputs: dict[str, Value]
    pending: list[InstanceAddress]
    warnings: list[Diagnostic]
    errors: list[Diagnostic]
