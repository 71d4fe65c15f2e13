"""Which field manager a patch writes as.

It is the provider's, so that Terraform's next change meets no conflict. But all of Terraform's patches and manifests
have that one, and an apply removes whatever else its manager owns. So where it is taken, a patch has one of its own.
"""

import re
import secrets
from collections.abc import Iterator, Sequence

import orjson

from hclk8s.base.structs import replace
from hclk8s.mapping.objects import FIELD_MANAGER, ApiObject
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import MISSING, FieldSet, Index, field_set
from hclk8s.providers.kubernetes.diff.ownership import Owner, applier, leaves, owners_of
from hclk8s.providers.kubernetes.diff.wanted import Wanted
from hclk8s.state.records import FieldPath, ObjectRecord

#: Such a manager is random, so that no other instance, workspace or configuration has it. A shorter one was made from
#: the address and may be shared, so it counts as a predecessor.
_OWN_MANAGER = re.compile(FIELD_MANAGER + "-[0-9a-f]{16}")
#: The collections that patches add entries to.
_COLLECTIONS = ("f:labels", "f:annotations", "f:data", "f:env")
_TAINTS: FieldPath = ("f:spec", "f:taints")


def is_own_manager(name: str) -> bool:
    return name.startswith(FIELD_MANAGER)


def own_manager(record: ObjectRecord | None) -> str:
    if record and _OWN_MANAGER.fullmatch(record.manager):
        return record.manager
    return f"{FIELD_MANAGER}-{secrets.token_hex(8)}"


def with_free_manager(wanted: Wanted, record: ObjectRecord, live: ApiObject, owners: Sequence[Owner]) -> Wanted:
    """The patch as it is, if its manager owns nothing of anyone else's, and otherwise under its spare one."""
    entry, held = applier(owners, wanted.manager), Index(live, wanted.shape)
    owned = {path for path in _entries(entry.fields) if held.at(path) not in (MISSING, {})} if entry else set()
    if wanted.has_manager or record.manager == wanted.manager or (record.is_unadopted and record.imported):
        former = record.takeover.keys if record.takeover else ()
        owned -= {path for tree in (wanted.object, record.sent) for path in _entries(field_set(tree, wanted.shape))}
        owned = {path for path in owned if not _is_named(path, former)}
    if owned:
        return replace(wanted, manager=wanted.spare_manager, spare_manager="")
    return replace(wanted, has_manager=True)


def lost_manager(record: ObjectRecord, live: ApiObject, shape: Shape) -> str:
    """The manager of a patch that has come back from Terraform, which knows nothing of one that the patch had here."""
    entries = list(_entries(field_set(record.sent, shape)))
    holding = [each.name for each in owners_of(live) if any(each.at(path) is not None for path in entries)]
    own = (name for name in holding if is_own_manager(name) and name != FIELD_MANAGER)
    return record.manager if record.manager in holding else next(own, record.manager)


def _entries(fields: FieldSet) -> Iterator[FieldPath]:
    """The fields, each no deeper than one entry of a collection. Neither a collection nor an item's name is one."""
    for path in leaves(fields):
        end = next((end for end, step in enumerate(path, 2) if step in _COLLECTIONS), None)
        if path[:2] == _TAINTS:
            yield _TAINTS
        elif path[:end][-1] not in _COLLECTIONS and (end or path[-1] != "f:name"):
            yield path[:end]


def _is_named(entry: FieldPath, names: Sequence[str]) -> bool:
    step = entry[-1]
    return (orjson.loads(step[2:]).get("name") if step[0] == "k" else step[2:]) in names
