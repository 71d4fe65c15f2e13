"""What a live object holds that its block could not give back."""

from hclk8s.engine.gate.rules import Loss, Stake
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import HOLDS_DATA, SECRET, STATEFUL_SET, TOKEN_SECRET_TYPE, kind_of
from hclk8s.providers.kubernetes.diff.fields import is_under
from hclk8s.providers.kubernetes.stored.records import remembered_object
from hclk8s.state.records import ObjectRecord


def loss_of(record: ObjectRecord, live: ApiObject | None = None, successor: Declaration | None = None) -> Loss:
    """The facts about deleting a record's object. `successor` is the block that would make another in its place."""
    keeps = record.keep_on_destroy or bool(successor and successor.desired.keep_on_destroy)
    if record.is_patch:
        return Loss(record, str(record.address))
    return Loss(record, str(record.identity), _stake(record, live or remembered_object(record), successor), keeps)


def loss_in(change: ObjectChange, successor: Declaration | None) -> Loss:
    assert change.record
    loss = loss_of(change.record, change.live, successor)
    return loss._replace(stake=Stake.NOTHING) if change.leaves_pods else loss


def _stake(record: ObjectRecord, live: ApiObject, successor: Declaration | None) -> Stake:
    kind = kind_of(record.identity)
    if kind == SECRET:
        if successor and ignores_absent_data(successor, record) and record.imported:
            return Stake.ONLY_COPY
        return Stake.DATA if undeclared_keys(record, live, successor) else Stake.NOTHING
    deletes_claims = dig(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    return Stake.DATA if kind in HOLDS_DATA or (kind == STATEFUL_SET and deletes_claims) else Stake.NOTHING


def ignores_absent_data(declaration: Declaration, record: ObjectRecord) -> bool:
    """Whether a Secret's block gives no data, and leaves the data to someone else."""
    if declaration.desired.object.get("data"):
        return False
    return ("f:data",) in declaration.wanted(record, remembered_object(record) | {"data": {}}).ignored


def undeclared_keys(record: ObjectRecord, live: ApiObject, successor: Declaration | None = None) -> list[str]:
    """The keys of a live Secret whose values the configuration has not given, and will not give."""
    if live.get("type") == TOKEN_SECRET_TYPE:
        return []  # The cluster fills in a new one.
    held, sent = live.get("data") or {}, record.sent.get("data") or {}
    if successor is None:
        return [key for key in held if key not in sent]
    wanted = successor.wanted(record, live)
    declared = wanted.object.get("data") if isinstance(wanted.object.get("data"), dict) else {}
    assert isinstance(declared, dict)

    def is_given(key: str) -> bool:
        is_left_alone = any(is_under(("f:data", "f:" + key), path) for path in (*wanted.ignored, *wanted.computed))
        if is_left_alone and ("data", key) not in successor.desired.write_only:
            return bool(declared.get(key) == held[key])
        return key in declared or key in sent

    return [key for key in held if not is_given(key)]
