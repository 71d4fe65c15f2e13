"""The gate that every deletion passes, at plan and again at apply.

Its callers state the facts, and it alone decides. It makes no request and reads no state.
"""

from collections.abc import Callable, Container, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.gate.facts import Loss, Pruning, Stake, Unchecked
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.state.records import Record


class Deletion(NamedTuple):
    """A deletion that a change proposes, by itself or as half of a replacement."""

    address: InstanceAddress
    reason: Reason | None
    loss: Loss
    #: It makes way for a successor that is known to have the same name.
    frees_name: bool = False


class Policy(NamedTuple):
    """What the configuration, the command line and the rest of the plan allow."""

    #: Whether the block at an address has `prevent_destroy`, even if the run leaves that block out.
    protects: Callable[[InstanceAddress], bool]
    #: The instances that `-replace` names.
    requested: Container[InstanceAddress]
    #: The keys of the records whose deletion the plan shows.
    going: Container[str]
    #: Whether `-allow-data-loss` names the instance.
    may_lose_data: Callable[[InstanceAddress], bool]
    #: Whether `lifecycle { destroy = false }` covers the object, in a block or in its record.
    skips_destroy: Callable[[Loss], bool]


class Guard(Enum):
    STILL_DESCRIBED = auto()
    KEEP_ON_DESTROY = auto()
    SKIP_DESTROY = auto()
    PREVENT_DESTROY = auto()
    HELD_BY_OTHER = auto()
    OTHER_WORKSPACE = auto()
    UNCHECKED = auto()
    ONLY_COPY = auto()
    DATA = auto()
    NO_REASON = auto()
    STILL_MANAGED = auto()
    NOT_YET_KNOWN = auto()


class Outcome(Enum):
    REFUSE = auto()  # The run stops with an error.
    SPARE = auto()  # The object stays, and so does its record.
    FORGET = auto()  # The object stays, and its record goes.
    DEFER = auto()  # The gate decides at apply, when the values are known.


class Objection(NamedTuple):
    guard: Guard
    outcome: Outcome
    deletion: Deletion
    #: The object that the guard protects: the deletion's own, or one that would go with it.
    loss: Loss


_SEAL = object()


class Clearance(Struct, frozen=True):
    """Leave to delete one record's object. Only `judge` can make one, and nothing deletes without one."""

    record: Record
    #: Only the gate has the seal. It names the record too, so that `replace` cannot turn the leave to another.
    seal: tuple[object, Record]

    def __post_init__(self) -> None:
        if self.seal[0] is not _SEAL or self.seal[1] is not self.record:
            raise TypeError("Only the gate clears a deletion.")


def _cleared(record: Record) -> Clearance:
    return Clearance(record, (_SEAL, record))


#: The user took the block away, or asked to destroy it. That is consent to lose what it holds.
_REMOVALS = frozenset({Why.DESTROY, Why.NO_BLOCK, Why.DEPOSED})
#: The object goes whatever we do, as part of a deletion that is judged by itself or was not ours.
_UNAVOIDABLE = frozenset({Why.CONTAINER_REPLACED, Why.TERMINATING})
#: The old object and its successor have different names, so both can exist.
_MOVES = frozenset({Why.RENAMED, Why.OTHER_CLUSTER})
_POSITIVE_REASONS = frozenset(
    {*_REMOVALS, *_UNAVOIDABLE, *_MOVES, Why.REQUESTED, Why.TRIGGERED, Why.TAINTED, Why.FAILED}
    | {Why.IMMUTABLE, Why.FORCE_NEW, Why.NEW_TRIGGER_VALUE, Why.NEW_REQUEST, Why.GROWING_CLAIMS, Why.ROLLED_BACK}
)


def judge(deletion: Deletion, policy: Policy) -> Clearance | Objection:
    """Clear the deletion, or give the first objection to it."""
    for guard, protected in _GUARDS:
        if loss := next(protected(deletion, policy), None):
            return Objection(guard, _outcome(guard, deletion, loss), deletion, loss)
    return _cleared(deletion.loss.record)


class PruningObjection(NamedTuple):
    guard: Guard
    outcome: Outcome
    address: InstanceAddress
    pruning: Pruning


def judge_pruning(address: InstanceAddress, pruning: Pruning, policy: Policy) -> Clearance | PruningObjection:
    """Clear a write that deletes parts of its own instance, as a release's upgrade does, or give an objection."""
    swept = () if isinstance(pruning.swept, Unchecked) else pruning.swept
    staying = tuple(each for each in swept if each.record.key not in policy.going or policy.skips_destroy(each))
    guards = {
        Guard.STILL_MANAGED: bool(staying),
        Guard.PREVENT_DESTROY: bool(pruning.data) and policy.protects(address),
        Guard.DATA: bool(pruning.data) and not policy.may_lose_data(address),
        Guard.UNCHECKED: isinstance(pruning.swept, Unchecked),
    }
    guard = next((guard for guard, objects in guards.items() if objects), None)
    if guard is None:
        return _cleared(Record(address))
    fact = pruning.swept if guard in (Guard.STILL_MANAGED, Guard.UNCHECKED) else pruning.data
    is_awaited = isinstance(fact, Unchecked) and fact.until_apply
    outcome = Outcome.REFUSE if pruning.is_certain and not is_awaited else Outcome.DEFER
    return PruningObjection(guard, outcome, address, pruning._replace(swept=staying) if staying else pruning)


def _outcome(guard: Guard, deletion: Deletion, protected: Loss) -> Outcome:
    # Nothing that apply may learn bears on an object that is known by its address alone.
    is_settled = protected.record.object_key is None or not _hangs_on_unknown(deletion)
    if guard is Guard.SKIP_DESTROY and is_settled:
        return Outcome.FORGET if protected is deletion.loss and not deletion.frees_name else Outcome.REFUSE
    if _awaits_answer(guard, deletion, protected) or _hangs_on_unknown(deletion):
        return Outcome.DEFER
    if guard is Guard.STILL_DESCRIBED:
        return Outcome.SPARE
    if (
        guard in (Guard.KEEP_ON_DESTROY, Guard.HELD_BY_OTHER, Guard.OTHER_WORKSPACE)
        and _why(deletion) in _REMOVALS | _MOVES
    ):
        return Outcome.FORGET
    return Outcome.REFUSE


def _awaits_answer(guard: Guard, deletion: Deletion, protected: Loss) -> bool:
    """Whether the guard lacks only facts that apply will ask for. It asks about the deletion's own object."""
    ties = deletion.loss.ties
    facts: Mapping[Guard, list[object]] = {
        Guard.DATA: [protected.contents.stake],
        Guard.UNCHECKED: [ties.other_workspaces, ties.swept],
    }
    lacking = [each for each in facts.get(guard, ()) if isinstance(each, Unchecked)]
    return protected is deletion.loss and bool(lacking) and all(each.until_apply for each in lacking)


def _why(deletion: Deletion) -> Why | None:
    return deletion.reason.why if deletion.reason else None


def _hangs_on_unknown(deletion: Deletion) -> bool:
    is_doubtful, ties = deletion.reason is not None and not deletion.reason.is_certain, deletion.loss.ties
    return is_doubtful or bool(ties.rivals and not ties.wanted_by)


def _swept(deletion: Deletion) -> tuple[Loss, ...]:
    """Those that are known of. If they are unchecked, a guard of its own refuses."""
    swept = deletion.loss.ties.swept
    return () if isinstance(swept, Unchecked) else swept


def _is_protected(loss: Loss, policy: Policy) -> bool:
    return any(map(policy.protects, (loss.record.address, *loss.ties.described_by)))


def _still_described(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if deletion.loss.ties.wanted_by:
        yield deletion.loss


def _keep_on_destroy(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if deletion.loss.contents.keep_on_destroy and _why(deletion) not in _UNAVOIDABLE:
        yield deletion.loss


def _skip_destroy(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if policy.skips_destroy(deletion.loss) and _why(deletion) is not Why.TERMINATING:
        yield deletion.loss


def _sweeps_kept(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    return filter(policy.skips_destroy, _swept(deletion))


def _protected(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if _is_protected(deletion.loss, policy):
        yield deletion.loss


def _held_by_other(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if deletion.loss.ties.held_by and _why(deletion) not in _UNAVOIDABLE:
        yield deletion.loss


def _other_workspace(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    holders = deletion.loss.ties.other_workspaces
    if holders and not isinstance(holders, Unchecked) and _why(deletion) not in _UNAVOIDABLE:
        yield deletion.loss


def _unchecked(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    ties = deletion.loss.ties
    may_be_held = isinstance(ties.other_workspaces, Unchecked) and _why(deletion) not in _UNAVOIDABLE
    if may_be_held or isinstance(ties.swept, Unchecked):
        yield deletion.loss


def _sweeps_protected(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    return (loss for loss in _swept(deletion) if _is_protected(loss, policy))


def _only_copy(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if deletion.loss.contents.stake is Stake.ONLY_COPY and _why(deletion) not in _REMOVALS:
        yield deletion.loss


def _data(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if _why(deletion) in _REMOVALS | _UNAVOIDABLE or deletion.address in policy.requested:
        return
    for loss in (deletion.loss, *_swept(deletion)):
        if loss.contents.stake is not Stake.NOTHING and loss.record.address not in policy.requested:
            yield loss


def _no_reason(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if _why(deletion) not in _POSITIVE_REASONS:
        yield deletion.loss


def _still_managed(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    return (loss for loss in _swept(deletion) if loss.record.key not in policy.going)


def _not_yet_known(deletion: Deletion, policy: Policy) -> Iterator[Loss]:
    if _hangs_on_unknown(deletion):
        yield deletion.loss


#: Each guard, with the objects that it protects from a deletion. They are asked in this order. Those that may leave
#: the object where it is come first, since nothing then goes with it.
_GUARDS: tuple[tuple[Guard, Callable[[Deletion, Policy], Iterator[Loss]]], ...] = (
    (Guard.STILL_DESCRIBED, _still_described),
    (Guard.SKIP_DESTROY, _skip_destroy),
    (Guard.KEEP_ON_DESTROY, _keep_on_destroy),
    (Guard.PREVENT_DESTROY, _protected),
    (Guard.HELD_BY_OTHER, _held_by_other),
    (Guard.OTHER_WORKSPACE, _other_workspace),
    (Guard.PREVENT_DESTROY, _sweeps_protected),
    (Guard.SKIP_DESTROY, _sweeps_kept),
    (Guard.UNCHECKED, _unchecked),
    (Guard.ONLY_COPY, _only_copy),
    (Guard.DATA, _data),
    (Guard.NO_REASON, _no_reason),
    (Guard.STILL_MANAGED, _still_managed),
    (Guard.NOT_YET_KNOWN, _not_yet_known),
)
