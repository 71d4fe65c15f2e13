"""Deciding, instance by instance, what a state of ours and Terraform's become together.

What either side has done since they parted is told from the origin that ours records and, where Terraform has written
since, from the history of ours. Where that does not tell, and something could be lost, the user must choose.
"""

import json
from collections.abc import Callable, Hashable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from hclk8s.base.structs import replace
from hclk8s.hcl.values import marks_within
from hclk8s.mapping.objects import dig
from hclk8s.state.document.values import stored_attributes
from hclk8s.state.legacy.blocks import Blocks, is_native
from hclk8s.state.legacy.version_2 import OldState, TerraformOrigin
from hclk8s.state.model import State, StoredOutput
from hclk8s.state.records import BuiltinRecord, ObjectRecord, PluginRecord, Record, RequestRecord


class Fate(StrEnum):
    AGREED = "the same in both"
    ONLY_OURS = "only in the state of hclk8s; it is kept"
    ONLY_THEIRS = "only in Terraform's state; it is kept, and hclk8s manages it too"
    OURS_CHANGED = "changed by hclk8s; the version of hclk8s is kept"
    THEIRS_CHANGED = "changed by Terraform; Terraform's version is kept"
    REFRESHED = "the same object in both, with the same secrets; the next plan reads the rest"
    DISPUTED = "DIFFERENT, and both may have changed it; choose with -ours or -theirs"
    DELETED = "deleted, moved or forgotten by hclk8s; Terraform's record is dropped"
    TWIN = "the same object as {}, and kept there"
    LEFT = "has no block here; it is not taken, and stays in the backup for another stack"
    UNSEEN = "may be in Terraform's state, which is not found; the next apply MAKES ANEW what hclk8s lacks of it"
    MISSING = "is in Terraform's state, which is not found; with -ours, the next apply MAKES IT ANEW"


class Merged(NamedTuple):
    state: State
    rows: dict[str, str]
    #: Terraform's state is unwritten since we read it.
    is_unwritten: bool
    #: The keys of its instances that were never ours.
    left: list[str]
    disputes: dict[str, Record | None]


class _Past(NamedTuple):
    serial: int
    origin: TerraformOrigin | None
    state: State


class Merger:
    def __init__(
        self,
        ours: State,
        origin: TerraformOrigin | None,
        theirs: State,
        blocks: Blocks,
        history: Callable[[], Sequence[OldState]],
    ) -> None:
        """`history` gives our earlier versions, oldest first."""
        self._ours, self._theirs, self._blocks, self._history = ours, theirs, blocks, history
        origin = origin or TerraformOrigin("", 0)
        self._taken = set(origin.taken)
        is_related = bool(origin.lineage) and theirs.lineage == origin.lineage
        self._is_unwritten = is_related and theirs.serial == max(origin.serial, origin.applied_serial)
        # An apply read only other providers' resources from a later version, and a bare takeover read them all.
        self._has_all_natives = self._is_unwritten and (theirs.serial == origin.serial or origin.is_ended)
        self._records = dict(ours.records)
        self._disputes: dict[str, Record | None] = {}
        self._rows: dict[str, str] = dict.fromkeys([*ours.records, *ours.intents], Fate.ONLY_OURS)

    def merged(self) -> Merged:
        ours, theirs = self._ours, self._theirs
        for key, record in theirs.records.items():
            self._rows[key] = self._settle(record)
        adopted = [self._records[key] for key, fate in self._rows.items() if fate == Fate.ONLY_THEIRS]
        if adopted:
            lacking = self._blocks.lacking(each.address for each in adopted)
            for record in (each for each in adopted if each.address in lacking):
                self._rows[record.key] += ". It has NO BLOCK here, so the next apply destroys it"
        state = replace(
            theirs,
            records=self._records,
            intents={key: each for key, each in theirs.intents.items() if key not in ours.records} | ours.intents,
            outputs=self._outputs(),
            clusters=theirs.clusters | ours.clusters,
            written_addresses=ours.written_addresses | theirs.written_addresses,
        )
        left = [key for key, each in theirs.records.items() if key not in ours.records and not self._was_ours(each)]
        return Merged(state, self._rows, self._is_unwritten, left, self._disputes)

    def _settle(self, theirs: Record) -> str:
        """Put what becomes of one of Terraform's records among the merged ones, and say what that is."""
        ours = self._ours.records.get(theirs.key)
        if ours and _is_same(ours, theirs):
            self._records[ours.key] = _with_spelling_of(theirs, ours)
            return Fate.AGREED
        if (twin := self._twin(theirs)) and twin.key != theirs.key:
            if ours or not self._is_renamed(twin, theirs):
                return Fate.TWIN.format(twin.key)
            ours = self._records[theirs.key] = replace(self._records.pop(twin.key), address=theirs.address)
            self._rows[twin.key] = Fate.TWIN.format(theirs.key)
            if _is_same(ours, theirs):
                return Fate.AGREED
        if (ours := ours or self._moved_counterpart(theirs)) is None:
            if self._is_deleted(theirs):
                return Fate.DELETED
            self._records[theirs.key] = theirs
            return Fate.ONLY_THEIRS
        fate = self._who_changed(ours, theirs)
        if fate is Fate.THEIRS_CHANGED:
            self._records[ours.key] = replace(theirs, address=ours.address)
        elif fate is Fate.DISPUTED:
            self._disputes[ours.key] = replace(theirs, address=ours.address)
        if ours.key == theirs.key:
            return fate
        self._rows[ours.key] = fate
        return Fate.TWIN.format(ours.key)

    def _who_changed(self, ours: Record, theirs: Record) -> Fate:
        if self._is_known(theirs):
            return Fate.OURS_CHANGED
        if (base := self._as_taken(theirs.key) or self._as_taken(ours.key)) and _is_same(ours, base):
            return Fate.THEIRS_CHANGED
        return Fate.REFRESHED if _differs_harmlessly(ours, theirs) else Fate.DISPUTED

    def _is_deleted(self, theirs: Record) -> bool:
        """What we took and no longer have comes back only if Terraform has made it anew, and it has a block."""
        if self._is_known(theirs):
            return True
        if str(theirs.address) not in self._taken:
            return False
        return not self._as_taken(theirs.key) or bool(self._blocks.lacking([theirs.address]))

    def _was_ours(self, theirs: Record) -> bool:
        return str(theirs.address) in self._taken or (self._has_all_natives and _is_native(theirs))

    def _is_known(self, theirs: Record) -> bool:
        """Whether Terraform's version is one that we have had, so that any difference is our doing."""
        if self._is_unwritten and self._was_ours(theirs):
            return True
        had = (past.state.records.get(theirs.key) for past in self._past)
        return any(each and _is_same(each, theirs) for each in had)

    def _as_taken(self, key: str) -> Record | None:
        """The record as we took it from Terraform, if the history reaches back to that."""
        serials = {0, *(past.serial for past in self._past)}
        for serial, origin, state in self._past:
            if record := state.records.get(key):
                is_taken = origin and (str(record.address) in origin.taken or (serial == 1 and _is_native(record)))
                return record if is_taken and serial - 1 in serials else None
        return None

    @cached_property
    def _past(self) -> list[_Past]:
        history = (each for each in self._history() if each.lineage == self._ours.lineage)
        return [_Past(each.serial, each.origin, each.as_state()) for each in history]

    def _twin(self, theirs: Record) -> Record | None:
        """Our record of the same object, at another address."""
        if twin := self._unpaired.get(_object_of(theirs)):
            return twin
        # An ID alone proves little, since many types make it up. It will do for what we are known to have taken.
        twin = self._unpaired.get((theirs.address.type, theirs.id))
        return twin if twin and not self._taken.isdisjoint(map(str, (twin.address, theirs.address))) else None

    @cached_property
    def _unpaired(self) -> dict[Hashable, Record]:
        found: dict[Hashable, Record] = {}
        for key, ours in self._ours.records.items():
            if not ((theirs := self._theirs.records.get(key)) and _is_same(ours, theirs)):
                found[_object_of(ours)] = ours
            if not (theirs or _is_native(ours) or ours.id in ("", "none")):
                found[ours.address.type, ours.id] = ours
        return found

    def _is_renamed(self, ours: Record, theirs: Record) -> bool:
        """Whether the configuration has only Terraform's address, so that the object would be destroyed at ours."""
        if self._is_unwritten or ours.key not in self._records or ours.deposed or theirs.deposed:
            return False
        return bool(self._blocks.lacking([ours.address])) and not self._blocks.lacking([theirs.address])

    def _moved_counterpart(self, theirs: Record) -> Record | None:
        """Our record that `moved` blocks bring to the same address."""
        return None if theirs.deposed else self._counterparts.get(theirs.address)

    @cached_property
    def _counterparts(self) -> dict[Hashable, Record]:
        ours = {each.address: each for key, each in self._ours.records.items() if key not in self._theirs.records}
        arriving = {now: ours[each] for each, now in self._blocks.moved(ours).items() if not ours[each].deposed}
        theirs = self._blocks.moved(each.address for each in self._theirs.records.values())
        return {each: arriving[now] for each, now in theirs.items() if now in arriving}

    def _outputs(self) -> dict[str, StoredOutput]:
        """Ours, unless Terraform has since written one that we never had. The next apply works them all out again."""
        ours = self._ours.outputs
        outputs = dict(ours)
        for name, output in self._theirs.outputs.items():
            if name in ours and ours[name][:2] == output[:2]:
                outputs[name] = output
            elif not self._has_all_natives and (self._past or name not in ours):
                had = (each[:2] for past in self._past if (each := past.state.outputs.get(name)))
                if output[:2] not in had:
                    outputs[name] = output
        return outputs


def _is_native(record: Record) -> bool:
    return not isinstance(record, PluginRecord) or is_native(record.address.type, record.source)


def _object_of(record: Record) -> Hashable:
    """Equal for two records of one object. Another provider's must also agree in every attribute."""
    if isinstance(record, ObjectRecord):
        return record.object_key or (record.identity, record.address)
    if isinstance(record, RequestRecord):
        return json.dumps(record.answer, sort_keys=True)
    return record.address.type, None, record.id if _is_native(record) else json.dumps(record.attributes, sort_keys=True)


def _is_same(one: Record, other: Record) -> bool:
    uids = _uid(one), _uid(other)
    return uids[0] == uids[1] if all(uids) else _object_of(one) == _object_of(other)


def _differs_harmlessly(ours: Record, theirs: Record) -> bool:
    """Whether the two name one real object, and agree in all that could not be read back from it."""
    if isinstance(ours, ObjectRecord):  # Terraform's record of a manifest has no UID, unless it has been interpreted.
        return not _uid(theirs) and isinstance(theirs, PluginRecord)
    if not (isinstance(ours, PluginRecord) and isinstance(theirs, PluginRecord)):
        return False
    secret = {name for each in (ours, theirs) for name, value in stored_attributes(each).items() if marks_within(value)}
    is_one = ours.id == theirs.id and ours.id not in ("", "none")
    return is_one and all(ours.attributes.get(name) == theirs.attributes.get(name) for name in secret)


def _uid(record: Record) -> str:
    if isinstance(record, ObjectRecord):
        return record.uid
    return (dig(record.attributes, "metadata", 0, "uid") or "") if _is_native(record) else ""


def _with_spelling_of(theirs: Record, ours: Record) -> Record:
    """Our record of the same object, with what only Terraform's document says of it."""
    ours = replace(ours, other_keys=theirs.other_keys, skip_destroy=theirs.skip_destroy)
    if isinstance(ours, BuiltinRecord) and any("value" not in each for each in ours.arguments.values()):
        # Ours has only a hash of a sensitive argument. With no trigger stored, Terraform would replace the instance.
        return replace(
            ours, source=theirs.source, attributes=theirs.attributes, sensitive_attributes=theirs.sensitive_attributes
        )
    if isinstance(ours, PluginRecord) and set(ours.sensitive_paths) == set(theirs.sensitive_paths):
        return replace(ours, sensitive_attributes=theirs.sensitive_attributes)
    return ours
