"""The three-way comparison: what the configuration says, what was last applied, and what is live."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from hclk8s.base.structs import replace
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.providers.kubernetes.diff.additions import has_only_additions, with_additions
from hclk8s.providers.kubernetes.diff.annotation_fields import annotation_fields
from hclk8s.providers.kubernetes.diff.derived import fresh_default, outdated_defaults
from hclk8s.providers.kubernetes.diff.displacement import displacers
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    PathSet,
    field_set,
    has_repeated_key,
    is_granular,
    lookup,
    merge,
    project,
    put,
    put_all,
    same,
    select,
    shape_at,
    without,
)
from hclk8s.providers.kubernetes.diff.last_applied import LAST_APPLIED_FIELD, with_last_applied
from hclk8s.providers.kubernetes.diff.managers import Author
from hclk8s.providers.kubernetes.diff.omissions import echoes, injected, left_to_cluster
from hclk8s.providers.kubernetes.diff.ownership import Owner, applier, leaves, owners_of, union
from hclk8s.providers.kubernetes.diff.patch_managers import with_free_manager
from hclk8s.providers.kubernetes.diff.presence import is_present, not_in_force
from hclk8s.providers.kubernetes.diff.removals import Search, declares_all, with_emptied
from hclk8s.providers.kubernetes.diff.secrecy import at_other_indexes, sensitive_places, withheld
from hclk8s.providers.kubernetes.diff.wanted import NO_CONCESSIONS, Concessions, Wanted
from hclk8s.state.records import FieldPath, Inherited, ObjectRecord, Status


class Comparison:
    """One object. Each answer is worked out when it is first asked for, so an unchanged object costs little."""

    def __init__(
        self, wanted: Wanted, record: ObjectRecord, live: ApiObject, concessions: Concessions = NO_CONCESSIONS
    ) -> None:
        self.owners = owners_of(live)
        if wanted.spare_manager:
            wanted = with_free_manager(wanted, record, live, self.owners)
        elif not (record.imported or wanted.partial):
            # The block has come back to a type that it had before. Nobody else has written under that name.
            record = _as_own(record, wanted.manager)
        self.wanted, self.record, self.live, self.concessions = wanted, record, live, concessions
        self.shape = wanted.shape
        #: The entry of `managedFields` for what we applied. One that the previous tool left under that name is not.
        self.ours = None if wanted.manager in record.inherited.managers else applier(self.owners, wanted.manager)
        self.inherited = self._still_inherited()
        #: The other managers whose undeclared fields stay.
        self._keepers = [owner for owner in self.owners if owner is not self.ours and not self.gives_way(owner)]
        self.ignored = (*wanted.ignored, *left_to_cluster(wanted.object, live, self.shape))
        if self._keepers:
            self.ignored += tuple(injected(wanted.object, self._keepers, self.shape))
        #: What the configuration has a say in.
        self.declared: ApiObject = without(
            wanted.object, (*self.inherited.unsent, *self.inherited.values, *self.ignored), self.shape
        )
        self._strangers = [owner for owner in self.owners if self._is_stranger(owner)]
        #: The declared lists and maps, replaced only whole, to which a stranger has added; and who that was.
        self._extended = dict(self._find_extended()) if self._strangers else {}
        steady = (*wanted.computed, *concessions.rewritten, *(() if wanted.strict else self._extended))
        #: Declared fields whose live value stays.
        self.pinned = self.inherited.faults + tuple(filter(self._is_as_sent, steady))

    def with_live(self, live: ApiObject) -> "Comparison":
        return Comparison(self.wanted, self.record, live, self.concessions)

    def conceding(self, concessions: Concessions) -> "Comparison":
        return Comparison(self.wanted, self.record, self.live, concessions)

    def _still_inherited(self) -> Inherited:
        """An inherited value ends when its argument is declared or changed."""
        inherited, wanted, sent, shape = self.record.inherited, self.wanted.object, self.record.sent, self.shape
        if self.record.manager not in ("", self.wanted.manager, *inherited.managers):
            inherited = inherited._replace(managers=(*inherited.managers, self.record.manager))
        if not any(inherited):
            return inherited

        implied = self.wanted.implied() if inherited.unsent or inherited.values else ()

        def is_undeclared(path: FieldPath) -> bool:
            holder_went = any(
                lookup(wanted, path[:end], shape) is MISSING and lookup(sent, path[:end], shape) is not MISSING
                for end in range(1, len(path))
            )
            is_unsaid = path in implied or lookup(wanted, path, shape) is MISSING
            return is_unsaid and not holder_went and path not in self.concessions.clashes

        return inherited._replace(
            values=tuple(filter(is_undeclared, inherited.values)),
            unsent=tuple(path for path in inherited.unsent if path in implied),
            faults=tuple(filter(self._is_as_sent, inherited.faults)),
        )

    def _is_as_sent(self, path: FieldPath) -> bool:
        return same(lookup(self._storable_wanted, path, self.shape), lookup(self.record.sent, path, self.shape))

    @cached_property
    def _storable_wanted(self) -> ApiObject:
        return self._storable(self.wanted.object)

    # Whose fields are whose.

    def is_predecessor(self, owner: Owner) -> bool:
        """Whether it is the tool that we took over from, or we ourselves in a write that was not an apply."""
        is_own_update = owner.name == self.wanted.manager and owner is not self.ours
        return not owner.subresource and (is_own_update or owner.name in self.inherited.managers)

    def gives_way(self, owner: Owner) -> bool:
        """Whether its undeclared fields are ours to remove: a person's are, and under `-strict` a stranger's."""
        if self.is_predecessor(owner):
            return True
        if owner is self.ours or owner.subresource or self.wanted.partial or owner.name in self.inherited.sharers:
            return False
        return owner.author is Author.PERSON or bool(self.wanted.strict and owner.author is Author.UNKNOWN)

    def _is_stranger(self, owner: Owner) -> bool:
        """Whether it is a program that we do not know, writing to an object that is ours."""
        is_known_to_us = owner.name == self.wanted.manager or owner.name in (
            *self.inherited.managers,
            *self.inherited.sharers,
        )
        return owner.author is Author.UNKNOWN and not (is_known_to_us or owner.subresource or self.wanted.partial)

    def is_held_by_controller(self, path: FieldPath) -> bool:
        """What a controller added inside a list item, such as a container, does not keep the item there."""
        held = (*path, ".") if path[-1][0] == "k" else path
        return any(
            owner.at(held) is not None
            and (self.wanted.partial or not owner.subresource or owner.author is not Author.PERSON)
            for owner in self._keepers
        )

    def _find_extended(self) -> Iterator[tuple[FieldPath, Owner]]:
        declared, sent = Index(self.declared, self.shape), Index(self.record.sent, self.shape)
        for owner in self._strangers:
            for path in leaves(owner.fields):
                value, shape = declared.at(path), shape_at(self.shape, path)
                if isinstance(value, dict | list) and not is_granular(value, shape):
                    ours, bare = value if self._is_as_sent(path) else sent.at(path), lookup(self.bare, path, self.shape)
                    has_more = bare is not MISSING and not is_present(bare, ours, shape)
                    if has_more and has_only_additions(ours, lookup(self.live, path, self.shape), shape):
                        yield path, owner

    # Whether anything has changed.

    @cached_property
    def bare(self) -> ApiObject:
        """The live object without what the server put in it."""
        return without_defaults(self.live, self.shape)

    @cached_property
    def seen(self) -> ApiObject:
        """The live values of the declared fields."""
        seen: ApiObject = without(self._declared_part(self.live), self.pinned, self.shape)
        return seen

    def _declared_part(self, live: ApiObject) -> ApiObject:
        part: ApiObject = without(project(live, self.declared, self.shape), self.ignored, self.shape)
        return part

    def _storable(self, tree: ApiObject) -> ApiObject:
        return withheld(tree, self.wanted.sensitive, self.shape)

    def _storable_live(self, part: ApiObject) -> ApiObject:
        if not self.wanted.sensitive:
            return part
        return withheld(part, at_other_indexes(self.wanted.sensitive, part, self.wanted.object, self.shape), self.shape)

    @cached_property
    def is_edited(self) -> bool:
        """Whether the configuration has changed since the last apply, sensitive values aside."""
        return not same(self._storable(self.declared), without(self.record.sent, self.ignored, self.shape))

    @cached_property
    def has_drifted(self) -> bool:
        returned = without(self.record.returned, self.ignored + self.pinned, self.shape)
        return not same(self._storable_live(self.seen), returned)

    @cached_property
    def secrets_match(self) -> bool:
        """State has nothing of sensitive values, so they are compared with the live ones."""
        return all(self.matches_at(path) for path in self.wanted.sensitive)

    @property
    def may_differ(self) -> bool:
        return self.is_edited or self.has_drifted or not self.secrets_match

    @property
    def is_unchanged(self) -> bool:
        """True only where that is certain without asking the server."""
        if self.removals or (self.wanted.strict and self._extended):
            return False
        return self.matches_at(()) if self.is_edited or self.has_drifted else self.secrets_match

    @cached_property
    def _indexes(self) -> tuple[Index, Index]:
        return Index(without(self.declared, self.pinned, self.shape), self.shape), Index(self.seen, self.shape)

    def matches_at(self, path: FieldPath) -> bool:
        declared, seen = (index.at(path) for index in self._indexes)
        if declared is MISSING:
            return True
        shape = shape_at(self.shape, path)
        if not is_present(declared, seen, shape):
            return False
        if not isinstance(declared, dict | list):
            return True
        # What is replaced whole would lose anything that it holds besides.
        bare = lookup(without(self._declared_part(self.bare), self.pinned, self.shape), path, self.shape)
        return bare is MISSING or is_present(bare, declared, shape)

    def not_in_force(self, result: ApiObject) -> list[FieldPath]:
        """The declared fields that an object lacks, or gives another value, though they have been sent."""
        declared = without(self.declared, (*self.inherited.faults, *self.wanted.computed), self.shape)
        return list(not_in_force(declared, result, self.shape))

    # What an update must remove.

    @cached_property
    def _kept(self) -> PathSet:
        return PathSet((*self.ignored, *self.inherited.values, *self.pinned, LAST_APPLIED_FIELD))

    @cached_property
    def dropped(self) -> tuple[FieldPath, ...]:
        """Live fields that we wrote and the configuration does not declare. The cluster says so, not only state."""
        version = self.live["apiVersion"]
        # Another type of block may write as another manager. A patch may have shared its former one.
        former = () if self.wanted.partial else (self.record.manager,)
        names = {self.wanted.manager, *filter(None, former)} - set(self.record.inherited.managers)
        entries = [each for each in self.owners if each.name in names and each.api_version == version]
        owned = [each.fields for each in entries if not each.subresource]
        is_sent_dropped = self.is_edited or not self.record.returned
        if not is_sent_dropped and all(declares_all(each, self.declared, self.shape) for each in owned):
            return ()
        search = Search(self._kept, with_shared=True, partial=self.wanted.partial)
        found = [
            path for each in owned for path in search.undeclared(each, self.declared, lambda: self.bare, self.shape)
        ]
        if is_sent_dropped:
            sent = field_set(self.record.sent, self.shape)
            fields = union(self.ours.fields, sent) if self.ours in entries and self.ours else sent
            found += search.undeclared(fields, self.declared, lambda: self.live, self.shape)
        return tuple(path for path in dict.fromkeys(found) if not self._has_passed_on(path))

    def _has_passed_on(self, path: FieldPath) -> bool:
        """A block of which we still own some part goes whole, with whatever others have set inside it."""
        is_our_block = path[-1][0] == "f" and self.ours is not None and bool(self.ours.at(path))
        return not is_our_block and self.is_held_by_controller(path)

    def _undeclared(self, owner: Owner) -> Iterator[FieldPath]:
        search = Search(self._kept, with_shared=False)
        return search.undeclared(owner.fields, self.declared, lambda: self.bare, self.shape)

    def _strays(self) -> Iterator[FieldPath]:
        """Undeclared fields that were added by hand, or left by the tool that we took over from."""
        for owner in filter(self.gives_way, self.owners):
            yield from (path for path in self._undeclared(owner) if not self.is_held_by_controller(path))
        if self.wanted.strict:
            keys = self.wanted.strict.undeclared_keys(self.declared, self.bare, self.shape)
            yield from (path for path in keys if not (self._kept.covers(path) or self.is_held_by_controller(path)))

    @cached_property
    def kept_in_annotations(self) -> dict[FieldPath, FieldPath]:
        """Undeclared fields that we, a person or the previous tool wrote through another API version."""
        return {
            shown: real
            for shown, real in annotation_fields(self.live).items()
            if lookup(self.declared, shown, self.shape) is MISSING
            and not (self.wanted.partial or self._kept.covers(shown) or self._kept.covers(real))
            and any(owner.at(real) is not None for owner in self.owners if owner is self.ours or self.gives_way(owner))
        }

    @cached_property
    def _unwanted(self) -> tuple[FieldPath, ...]:
        if self.wanted.partial:
            return (*self.dropped, *self.concessions.clashes)
        paths = (*self.dropped, *self._strays(), *self.kept_in_annotations, *self.concessions.clashes)
        # Only another manager can have repeated a key and left the declared items as they were.
        has_other_writer = self.ours is None or len(self.owners) - len(self._keepers) > 1 or self._strangers
        if self.may_differ or has_other_writer:
            rivals = displacers(self.declared, self.live, self.record.returned or self.record.sent, self.shape)
            paths += tuple(path for path in rivals if not self._kept.covers(path))
        return paths

    @cached_property
    def outdated_defaults(self) -> dict[FieldPath, Any]:
        """The defaults that a fresh create would derive otherwise, each with the value to send or `MISSING`."""
        if self.wanted.partial or not self.may_differ or not is_known(self._own_body):
            return {}
        after = self._merged(self._own_body, self._unwanted)
        bare_after = without_defaults(after, self.shape)
        found = [
            path
            for bare_before in self._bare_versions()
            for path in outdated_defaults(bare_after, bare_before, self.live, self._own_body, self.shape)
        ]
        values = {path: fresh_default(path, after) for path in found if not self._kept.covers(path)}
        values |= {path: value for path in self._unwanted if (value := fresh_default(path, after)) is not MISSING}
        # What an object came with stays, unless the server would refuse the update for it.
        is_inherited = self.record.imported and bool(self.inherited.managers)
        return {
            path: value
            for path, value in values.items()
            if value is not MISSING or not (is_inherited or any(each.at(path) is not None for each in self._keepers))
        }

    def _bare_versions(self) -> Iterator[ApiObject]:
        """The object without its defaults: as it is, and as it was before someone changed what they came from."""
        yield self.bare
        if self.has_drifted and not self.matches_at(()):
            record = self.record
            applied = without(record.returned or record.sent, (*record.sensitive, *self.ignored), self.shape)
            yield without_defaults(merge(self.live, applied, self.shape), self.shape)

    @cached_property
    def removals(self) -> tuple[FieldPath, ...]:
        paths = self._unwanted
        if not self.wanted.partial and (paths or self.may_differ):
            paths += tuple(path for path, value in self.outdated_defaults.items() if value is MISSING)
            paths += tuple(
                path for path in echoes(paths, self.body, self.live, self.shape) if not self._kept.covers(path)
            )
            paths = with_emptied(paths, self.body, self.live, self.shape)
        return tuple(dict.fromkeys(paths))

    def left_in_place(self) -> list[tuple[FieldPath, Owner]]:
        """The undeclared fields that stay because we do not know their managers."""
        if self.wanted.strict or not self._strangers:
            return []
        removed = PathSet(self.removals)
        found = [(path, owner) for owner in self._strangers for path in self._undeclared(owner)]
        return [(path, owner) for path, owner in (*found, *self._extended.items()) if not removed.covers(path)]

    # What an update sends, and what it leaves.

    @cached_property
    def body(self) -> ApiObject:
        """What to send: the declared fields, and the live values of those that must stay as they are."""
        derived = {path: value for path, value in self.outdated_defaults.items() if value is not MISSING}
        body: ApiObject = put_all(self._own_body, derived, self.shape)
        for path in self.wanted.whole_lists:
            # Not `removals`, which asks for the body: Python 3.11 locks each cached property, so cycles deadlock.
            body = put(body, path, lookup(self._merged(body, self._unwanted), path, self.shape), self.shape)
        return with_last_applied(body, self.wanted.last_applied)

    @cached_property
    def _own_body(self) -> ApiObject:
        shape, live = self.shape, Index(self.live, self.shape)
        body = without(self.wanted.object, self.inherited.unsent, shape)
        if not self.wanted.strict:
            for path in self._extended.keys() - set(self.pinned):
                new, old, bare = (lookup(tree, path, shape) for tree in (body, self.record.sent, self.bare))
                body = put(body, path, with_additions(new, old, bare, shape_at(shape, path)), shape)
        body = put_all(body, {path: self._resent(path, live) for path in (*self.ignored, *self.pinned)}, shape)
        inherited = (*self.inherited.values, *self.inherited.faults)
        resent: ApiObject = put_all(body, {path: live.at(path) for path in inherited}, shape)
        return resent

    def _resent(self, path: FieldPath, live: Index) -> Any:
        """Leaving out an ignored field would delete what we own of it, or all of it inside an atomic list."""
        value = live.at(path)
        if value is MISSING:
            return MISSING
        if not all(is_granular(live.at(path[:end]), shape_at(self.shape, path[:end])) for end in range(len(path))):
            return value
        owned = self.ours.at(path) if self.ours else None
        if self.ours and self.ours.api_version != self.live["apiVersion"]:
            return value
        return MISSING if owned is None else select(value, owned, shape_at(self.shape, path))

    @cached_property
    def can_be_applied(self) -> bool:
        """Server-side apply refuses a list with a repeated key, and cannot tell the repeats in a live one apart."""
        return not any(has_repeated_key(tree, self.shape) for tree in (self.body, self._spoken_of(self.live)))

    def _spoken_of(self, live: ApiObject) -> ApiObject:
        held = Index(live, self.shape)
        removed = {path: held.at(path) for path in self.removals if path[-1][0] != "f"}
        part: ApiObject = put_all(project(live, self.body, self.shape), removed, self.shape)
        return part

    def predicted(self) -> ApiObject:
        """The object after the update, as far as that can be told without the server."""
        return self._merged(self.body, self.removals)

    def _merged(self, body: ApiObject, removals: tuple[FieldPath, ...]) -> ApiObject:
        merged: ApiObject = merge(put_all(self.live, dict.fromkeys(removals, MISSING), self.shape), body, self.shape)
        return merged

    def recorded(self, result: ApiObject, status: Status = Status.READY) -> ObjectRecord:
        """The record once the server has answered the body with this result."""
        record, shape = self.record, self.shape
        no_longer = [path for path in record.sensitive if path not in self._sensitive]
        return replace(
            record,
            api_version=self.wanted.object["apiVersion"],
            uid=result["metadata"].get("uid", ""),
            manager=self.wanted.manager,
            sent=self._storable(self.declared),
            returned=self._storable_live(self._declared_part(result)),
            sensitive=self.wanted.sensitive,
            once_sensitive=tuple(sorted({*record.once_sensitive, *sensitive_places(no_longer, shape)})),
            inherited=self.inherited,
            status=status,
        )

    def written(self, result: ApiObject) -> ObjectRecord:
        """As `recorded`, after a real write, which has made our manager's entry ours whoever left it."""
        return _as_own(self.recorded(result, self.record.status), self.wanted.manager)

    @cached_property
    def _sensitive(self) -> frozenset[FieldPath]:
        return frozenset(self.wanted.sensitive)


def _as_own(record: ObjectRecord, manager: str) -> ObjectRecord:
    """The record, with the manager no longer among those that we took over from."""
    if manager not in record.inherited.managers:
        return record
    others = tuple(each for each in record.inherited.managers if each != manager)
    return replace(record, inherited=record.inherited._replace(managers=others))
