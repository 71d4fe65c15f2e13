"""What a live object holds that its block could not give back."""

from hclk8s.engine.gate.facts import Contents, Stake, Unchecked
from hclk8s.mapping.objects import ApiObject, dig, identity_of
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import (
    HOLDS_DATA,
    MAY_HOLD_DATA,
    SECRET,
    STATEFUL_SET,
    TOKEN_SECRET_TYPE,
    kind_of,
)
from hclk8s.providers.kubernetes.diff.fields import is_under
from hclk8s.providers.kubernetes.diff.former_managers import former_selves
from hclk8s.providers.kubernetes.diff.records import remembered_object
from hclk8s.providers.kubernetes.diff.secrecy import WITHHELD
from hclk8s.state.records import ObjectRecord


def contents_of(record: ObjectRecord, live: ApiObject | None, successor: Declaration | None = None) -> Contents:
    """What deleting a record's object would lose. `successor` is the block that would make another in its place.

    `live` is None, or just what state remembers, if the object could not be read.
    """
    if record.is_patch:
        return Contents(name=str(record.address), stake=Stake.NOTHING, keep_on_destroy=False)
    keeps = record.keep_on_destroy or bool(successor and successor.desired.keep_on_destroy)
    stake = _stake(record, live or remembered_object(record), successor)
    return Contents(name=str(record.identity), stake=stake, keep_on_destroy=keeps)


def holds_data(api_object: ApiObject) -> bool:
    """Whether deleting it deletes data, whoever declares it."""
    kind = kind_of(identity_of(api_object))
    deletes_claims = dig(api_object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    return kind in HOLDS_DATA or (kind == STATEFUL_SET and deletes_claims)


def _stake(record: ObjectRecord, live: ApiObject, successor: Declaration | None) -> Stake | Unchecked:
    kind = kind_of(record.identity)
    if kind == SECRET and successor and record.imported and ignores_absent_data(successor, record):
        return Stake.ONLY_COPY
    if kind in MAY_HOLD_DATA and "resourceVersion" not in live["metadata"]:
        return Unchecked("this account may not read it")
    is_at_stake = undeclared_keys(record, live, successor) if kind == SECRET else kind in HOLDS_DATA or holds_data(live)
    return Stake.DATA if is_at_stake else Stake.NOTHING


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
        # After Terraform the record has no keys, and it never has one that is itself secret. The cluster knows them.
        owners = former_selves(record, live) if record.takeover or WITHHELD in sent else []
        return [
            key for key in held if key not in sent and not any(each.touches(("f:data", "f:" + key)) for each in owners)
        ]
    wanted = successor.wanted(record, live)
    declared = wanted.object.get("data") if isinstance(wanted.object.get("data"), dict) else {}
    assert isinstance(declared, dict)

    def is_given(key: str) -> bool:
        is_left_alone = any(is_under(("f:data", "f:" + key), path) for path in (*wanted.ignored, *wanted.computed))
        if is_left_alone and ("data", key) not in successor.desired.write_only:
            return bool(declared.get(key) == held[key])
        return key in declared or key in sent

    return [key for key in held if not is_given(key)]
