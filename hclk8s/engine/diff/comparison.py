"""The three-way comparison: what the configuration says, what was last applied, and what is live."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hclk8s.engine.diff.disguises import disguised_fields
from hclk8s.engine.diff.fields import (
    MISSING,
    children,
    field_set,
    is_granular,
    is_under,
    json_pointer,
    lookup,
    merge,
    project,
    put,
    same,
    select,
    shape_at,
    shape_below,
    to_api_path,
    without,
)
from hclk8s.engine.diff.omissions import echoes, injected, left_to_cluster
from hclk8s.engine.diff.ownership import SHARED_STEPS, Owner, applier, owners_of, reassigned, rooted, union
from hclk8s.engine.diff.removals import Search, is_emptied, with_emptied
from hclk8s.engine.diff.secrecy import displaced, withheld
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.quantity import same_quantity
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.mapping.shape import Shape
from hclk8s.state.model import FieldPath, Inherited, Record, Status


@dataclass(frozen=True, slots=True)
class Wanted:
    """A desired object, with its paths spelt by key."""

    object: ApiObject
    shape: Shape
    manager: str
    sensitive: tuple[FieldPath, ...] = ()
    #: Worked out on demand, since only an object that someone else made can lack them.
    implied: Callable[[], tuple[FieldPath, ...]] = tuple
    ignored: tuple[FieldPath, ...] = ()
    #: Left as they are live, for as long as the configuration does not change them.
    computed: tuple[FieldPath, ...] = ()
    #: It is some fields of an object that is not ours.
    partial: bool = False
    #: Lists that `shape` calls keyed and the server replaces whole, so that others' items must be sent along.
    whole_lists: tuple[FieldPath, ...] = ()


def is_present(part: Any, whole: Any, shape: Shape) -> bool:
    """Whether the whole has every value in the part, in one spelling or another."""
    if isinstance(part, dict | list):
        if whole is MISSING:
            return not part and shape.type in ("map", "array")
        if type(part) is not type(whole):
            return False
        wanted, held = children(part, shape), children(whole, shape)
        in_order = isinstance(part, dict) or [step for step in held if step in wanted] == list(wanted)
        return in_order and all(
            is_present(child, held.get(step, MISSING), shape_below(shape, step)) for step, child in wanted.items()
        )
    if shape.holds_amount and whole is not MISSING:
        return same_quantity(part, whole)
    return same(part, whole)


class Comparison:
    """One object. Each answer is worked out when it is first asked for, so an unchanged object costs little."""

    def __init__(self, wanted: Wanted, record: Record, live: ApiObject, clashes: tuple[FieldPath, ...] = ()) -> None:
        self.wanted, self.record, self.live, self.clashes = wanted, record, live, clashes
        self.shape = wanted.shape
        self.owners = owners_of(live)
        self.inherited = self._still_inherited()
        self.ignored = (*wanted.ignored, *left_to_cluster(wanted.object, live, self.shape))
        if controllers := [owner for owner in self.owners if owner is not self._ours and not self._gives_way(owner)]:
            self.ignored += tuple(injected(wanted.object, controllers, self.shape))
        #: Declared fields whose live value stays.
        self.pinned = self.inherited.faults + tuple(filter(self._is_as_sent, wanted.computed))
        #: What the configuration has a say in.
        self.declared: ApiObject = without(
            wanted.object, (*self.inherited.unsent, *self.inherited.values, *self.ignored), self.shape
        )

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
            return is_unsaid and not holder_went and path not in self.clashes

        return inherited._replace(
            values=tuple(filter(is_undeclared, inherited.values)),
            unsent=tuple(path for path in inherited.unsent if path in implied),
            faults=tuple(filter(self._is_as_sent, inherited.faults)),
        )

    def _is_as_sent(self, path: FieldPath) -> bool:
        declared = lookup(self._storable(self.wanted.object), path, self.shape)
        return same(declared, lookup(self.record.sent, path, self.shape))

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
        return withheld(part, displaced(self.wanted.sensitive, part, self.wanted.object, self.shape), self.shape)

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
    def is_unchanged(self) -> bool:
        """True only where that is certain without asking the server."""
        if self.is_edited or self.has_drifted:
            return not self.removals and self.matches_at(())
        return not self.removals and self.secrets_match

    def matches_at(self, path: FieldPath) -> bool:
        declared = lookup(without(self.declared, self.pinned, self.shape), path, self.shape)
        if declared is MISSING:
            return True
        shape = shape_at(self.shape, path)
        if not is_present(declared, lookup(self.seen, path, self.shape), shape):
            return False
        if not isinstance(declared, dict | list):
            return True
        # What is replaced whole would lose anything that it holds besides.
        bare = lookup(without(self._declared_part(self.bare), self.pinned, self.shape), path, self.shape)
        return bare is MISSING or is_present(bare, declared, shape)

    @cached_property
    def body(self) -> ApiObject:
        """What to send: the declared fields, and the live values of those that must stay as they are."""
        body = without(self.wanted.object, self.inherited.unsent, self.shape)
        for path in (*self.ignored, *self.pinned):
            body = put(body, path, self._resent(path), self.shape)
        for path in (*self.inherited.values, *self.inherited.faults):
            body = put(body, path, lookup(self.live, path, self.shape), self.shape)
        for path in self.wanted.whole_lists:
            body = put(body, path, lookup(self._merged(body), path, self.shape), self.shape)
        resent: ApiObject = body
        return resent

    def _resent(self, path: FieldPath) -> Any:
        """Leaving out an ignored field would delete what we own of it, or all of it inside an atomic list."""
        value = lookup(self.live, path, self.shape)
        if value is MISSING:
            return MISSING
        holders = (
            (lookup(self.live, path[:end], self.shape), shape_at(self.shape, path[:end])) for end in range(len(path))
        )
        if not all(is_granular(*holder) for holder in holders):
            return value
        owned = self._ours.at(path) if self._ours else None
        if self._ours and self._ours.api_version != self.live["apiVersion"]:
            return value
        return MISSING if owned is None else select(value, owned, shape_at(self.shape, path))

    @cached_property
    def _ours(self) -> Owner | None:
        return applier(self.owners, self.wanted.manager)

    def _gives_way(self, owner: Owner) -> bool:
        """Whether its fields are ours to take: a person's or the previous tool's are, a controller's are not."""
        by_hand = owner.by_hand and not self.wanted.partial
        return not owner.subresource and (by_hand or owner.name in self.inherited.managers)

    @cached_property
    def dropped(self) -> tuple[FieldPath, ...]:
        """Live fields that we applied and the configuration no longer declares."""
        # An interrupted write, or a list that state holds nothing of, may have given us fields that `sent` lacks.
        if not (self.is_edited or self.wanted.sensitive or not self.record.returned):
            return ()
        fields = field_set(self.record.sent, self.shape)
        if self._ours and self._ours.api_version == self.live["apiVersion"]:
            fields = union(self._ours.fields, fields)
        search = Search(self._kept, with_shared=True, partial=self.wanted.partial)
        found = search.undeclared(fields, self.declared, lambda: self.live, self.shape)
        return tuple(path for path in found if not self.is_held_by_controller(path))

    @cached_property
    def strays(self) -> tuple[FieldPath, ...]:
        """Undeclared fields that were added by hand, or left by the tool that we took over from."""
        if self.wanted.partial:
            return ()
        search = Search(self._kept, with_shared=False)
        return tuple(
            path
            for owner in self.owners
            if self._gives_way(owner)
            for path in search.undeclared(owner.fields, self.declared, lambda: self.bare, self.shape)
            if path not in self.dropped and not self.is_held_by_controller(path)
        )

    @cached_property
    def _disguised(self) -> dict[FieldPath, FieldPath]:
        """Undeclared fields that we, a person or the previous tool wrote through another API version."""
        writers = [owner for owner in self.owners if owner is self._ours or self._gives_way(owner)]
        return {
            shown: real
            for shown, real in disguised_fields(self.live).items()
            if lookup(self.declared, shown, self.shape) is MISSING
            and not self.wanted.partial
            and not any(is_under(shown, kept) or is_under(real, kept) for kept in self._kept)
            and any(owner.at(real) is not None for owner in writers)
        }

    @property
    def _kept(self) -> tuple[FieldPath, ...]:
        return (*self.ignored, *self.inherited.values, *self.pinned)

    def is_held_by_controller(self, path: FieldPath) -> bool:
        """What a controller added inside a list item, such as a container, does not keep the item there."""
        held = (*path, ".") if path[-1][0] == "k" else path
        others = (owner for owner in self.owners if owner is not self._ours and not self._gives_way(owner))
        return any(owner.at(held) is not None and (self.wanted.partial or not owner.by_hand) for owner in others)

    @cached_property
    def removals(self) -> tuple[FieldPath, ...]:
        paths = (*self.dropped, *self.strays, *self._disguised, *self.clashes)
        if not self.wanted.partial and (paths or self.is_edited or self.has_drifted):
            also = echoes(paths, self.body, self.live, self.shape)
            paths += tuple(path for path in also if not any(is_under(path, kept) for kept in self._kept))
            paths = with_emptied(paths, self.body, self.live, self.shape)
        return tuple(dict.fromkeys(paths))

    @cached_property
    def emptyings(self) -> list[dict[str, Any]]:
        """A JSON patch for the collections that are declared empty and are not, which applying would make null."""
        holders = () if self.wanted.partial else dict.fromkeys(path[:-1] for path in self.removals)
        return [
            {"op": "replace", "path": json_pointer(to_api_path(holder, self.live, self.shape)), "value": empty}
            for holder in holders
            if (empty := lookup(self.body, holder, self.shape)) in ({}, [])
            and is_emptied(holder, self.removals, self.live, self.shape)
        ]

    @property
    def removes_only_ours(self) -> bool:
        """Whether leaving the removals out of the body is enough for the server to drop them."""
        if self.emptyings:
            return False
        return bool(self.wanted.whole_lists) or all(
            [owner for owner in self.owners if owner.at(path) is not None] == [self._ours] for path in self.removals
        )

    def hand_over(self) -> list[dict[str, Any]] | None:
        """The `managedFields` under which applying the body removes what it should; None if they are so already.

        The previous tool's other fields, mostly defaults, become nobody's: were they ours, leaving them out
        of the body would delete them, and that would restart pods.
        """
        if self.wanted.whole_lists:
            return None
        taken = field_set(project(self.live, self.body, self.shape), self.shape)
        for path in self.removals:
            value = lookup(self.live, path, self.shape)
            taken = union(taken, rooted(path, field_set(value, shape_at(self.shape, path))))
        api_version = self.live["apiVersion"]
        previous = self._ours.fields if self._ours and self._ours.api_version == api_version else {}
        ours = {"manager": self.wanted.manager, "operation": "Apply", "apiVersion": api_version}
        ours |= {"fieldsType": "FieldsV1", "fieldsV1": union(previous, _without_names(taken))}
        entries = reassigned(self.owners, ours, self._keeps)
        others_stay = entries[1:] == [owner.entry for owner in self.owners if owner is not self._ours]
        return None if others_stay and self.removes_only_ours else entries

    def _keeps(self, owner: Owner) -> Callable[[FieldPath], bool] | None:
        def is_not_removed(path: FieldPath) -> bool:
            return not any(is_under(path, removal) for removal in (*self.removals, *self._disguised.values()))

        def is_someone_elses(path: FieldPath) -> bool:
            is_open = self.wanted.partial or not SHARED_STEPS.isdisjoint(path)
            is_declared = lookup(self.body, path, self.shape) is not MISSING
            is_ignored = any(is_under(path, ignored) for ignored in self.ignored)
            return is_not_removed(path) and (is_open or is_ignored) and not is_declared

        if self.wanted.partial and not self._gives_way(owner):
            return None
        return is_someone_elses if owner.name in self.inherited.managers else is_not_removed

    def predicted(self) -> ApiObject:
        """The object after the update, as far as that can be told without the server."""
        return self._merged(self.body)

    def _merged(self, body: ApiObject) -> ApiObject:
        kept = self.live
        for path in self.removals:
            kept = put(kept, path, MISSING, self.shape)
        merged: ApiObject = merge(kept, body, self.shape)
        return merged

    def recorded(self, result: ApiObject, status: Status = Status.READY) -> Record:
        """The record once the server has answered the body with this result."""
        return replace(
            self.record,
            api_version=self.wanted.object["apiVersion"],
            uid=result["metadata"].get("uid", ""),
            manager=self.wanted.manager,
            sent=self._storable(self.declared),
            returned=self._storable_live(self._declared_part(result)),
            sensitive=self.wanted.sensitive,
            inherited=self.inherited,
            status=status,
        )


def _without_names(fields: dict[str, Any]) -> dict[str, Any]:
    """Nobody owns the fields that say which object this is."""
    metadata = {step: below for step, below in fields["f:metadata"].items() if step not in ("f:name", "f:namespace")}
    rest = {step: below for step, below in fields.items() if step not in ("f:apiVersion", "f:kind", "f:metadata")}
    return rest | ({"f:metadata": metadata} if metadata else {})
