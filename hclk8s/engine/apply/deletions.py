"""Terraform's order of deletions, among themselves and against writes.

An instance uses the resources that its block refers to, and those that its record names. Users are deleted before
what they use. A deletion comes before the writes of what it uses and of what uses it, or after all of those under
`create_before_destroy`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from itertools import count, product

from hclk8s.config.addresses import ModulePath
from hclk8s.engine.model.changes import DELETING, WRITING, Action, Change
from hclk8s.engine.run.steps import Edges, Stage, Step, Strength, is_deleted_last

#: A step for each of some changes, by the change's position.
_Steps = Mapping[int, Step]


class _First(Enum):
    """Which of two comes first, where one uses the other."""

    USER = auto()
    USED = auto()


def order_deletions(edges: Edges) -> None:
    changes = edges.changes
    deleted = {index for index, each in enumerate(changes) if each.action in DELETING}
    if not deleted:
        return
    written = {index for index, each in enumerate(changes) if each.action in WRITING}
    updated = {index for index in written if changes[index].action is Action.UPDATE}
    last = {index for index in deleted if is_deleted_last(changes[index])}
    outliving = {index for index in deleted - last if (record := changes[index].record) and record.outlives_users}
    first = deleted - last - outliving

    def at(stage: Stage, indexes: set[int]) -> _Steps:
        return {index: Step(stage, index) for index in sorted(indexes)}

    def done(indexes: set[int]) -> _Steps:
        return {index: edges.done(index) for index in sorted(indexes)}

    order = _Uses(edges).order
    order(at(Stage.GONE, deleted), at(Stage.DELETE, deleted), _First.USER, Strength.CONFIGURATION)
    order(at(Stage.GONE, deleted - last), at(Stage.WRITE, written), _First.USER, Strength.PRECEDENCE)
    order(at(Stage.WRITE, written), at(Stage.GONE, first), _First.USED, Strength.PRECEDENCE)
    order(at(Stage.DELETE, last), done(written), _First.USED, Strength.TIDINESS)
    order(done(written), at(Stage.DELETE, last), _First.USER, Strength.TIDINESS)
    order(done(updated), at(Stage.DELETE, outliving), _First.USER, Strength.TIDINESS)
    order(at(Stage.WRITE, written - updated), at(Stage.GONE, outliving), _First.USED, Strength.PRECEDENCE)
    _add_successions(edges, first, written)


class _Uses:
    """Orders changes by which uses which. The instances of a used resource meet in a join."""

    def __init__(self, edges: Edges) -> None:
        self._edges, self._numbers = edges, count()
        self._moved_to: dict[str, set[str]] = defaultdict(set)
        for change in edges.changes:
            if change.moved_from and change.moved_from.resource != change.address.resource:
                self._moved_to[str(change.moved_from.resource)].add(str(change.address.resource))

    def order(self, users: _Steps, used: _Steps, first: _First, strength: Strength) -> None:
        edges, changes = self._edges, self._edges.changes

        def add(users_side: Step, used_side: Step, firmness: Strength) -> None:
            earlier, later = (users_side, used_side) if first is _First.USER else (used_side, users_side)
            edges.add(earlier, later, firmness)

        if not (instances := _by_resource(changes, used)):
            return
        modules = {name: changes[indexes[0]].address.resource.module for name, indexes in instances.items()}
        joins: dict[tuple[str, ModulePath | None], Step] = {}
        for index, step in users.items():
            address = changes[index].address
            module = address.resource.module
            for name, firmness in self._used_by(changes[index], strength).items():
                if name not in instances:
                    continue
                # One instance of a module does not use another's resources.
                within = address.module if modules[name] == module else None
                if (name, within) not in joins:
                    join = joins[name, within] = Step(Stage.JOIN, f"{name} ({next(self._numbers)})")
                    for other in instances[name]:
                        if within in (None, changes[other].address.module):
                            add(join, used[other], Strength.REFERENCE)
                add(step, joins[name, within], firmness)

    def _used_by(self, change: Change, strength: Strength) -> dict[str, Strength]:
        """The block is believed before the record, and the record before what `moved` blocks make of it."""
        stored = change.record.dependencies if change.record else ()
        moved = (each for name in self._moved_to.keys() & stored for each in self._moved_to[name])
        return (
            dict.fromkeys(sorted(moved), Strength.PREFERENCE)
            | dict.fromkeys(stored, min(strength, Strength.REVERSAL))
            | dict.fromkeys(change.schedule.dependencies, strength)
        )


def _by_resource(changes: Sequence[Change], indexes: Iterable[int]) -> dict[str, list[int]]:
    grouped: dict[str, list[int]] = {}
    for index in sorted(indexes):
        grouped.setdefault(str(changes[index].address.resource), []).append(index)
    return grouped


def _add_successions(edges: Edges, deleted: set[int], written: set[int]) -> None:
    """Where a user turns from a dropped block to a new one of the same type, delete the old before creating the new.

    A block that was renamed with no `moved` describes the same file or bucket. Terraform starts both changes at once,
    and loses the object unless the deletion wins that race.
    """
    changes = edges.changes
    dropped = _by_resource(changes, (each for each in deleted if changes[each].action is Action.DELETE))
    added = _by_resource(changes, (each for each in written if changes[each].action is Action.CREATE))
    pairs: set[tuple[str, str]] = set()
    for user in (changes[each] for each in written):
        if user.record and (lost := (dropped.keys() & user.record.dependencies).difference(user.schedule.dependencies)):
            pairs.update(
                product(lost, (added.keys() & user.schedule.dependencies).difference(user.record.dependencies))
            )
    for old, new in sorted(pairs):
        if changes[dropped[old][0]].address.type == changes[added[new][0]].address.type:
            join = Step(Stage.JOIN, f"{old} to {new}")
            for index in dropped[old]:
                edges.add(Step(Stage.GONE, index), join, Strength.SUCCESSION)
            for index in added[new]:
                edges.add(join, Step(Stage.WRITE, index), Strength.SUCCESSION)
