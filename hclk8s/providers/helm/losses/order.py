"""The order that releases need among themselves and beside native blocks, where no reference gives one."""

from hclk8s.engine.model.changes import CREATING, DELETING, WRITING, Action
from hclk8s.engine.run.steps import Edges, Stage, Step, Strength
from hclk8s.mapping.objects import Identity
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.losses.matching import name_in
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import NAMESPACE, kind_of
from hclk8s.providers.kubernetes.blocks.needs import is_holder


def order_releases(edges: Edges) -> None:
    changes = list(enumerate(edges.changes))
    releases = {index: each for index, each in changes if isinstance(each, ReleaseChange)}
    releases = {index: each for index, each in releases.items() if each.action in (*WRITING, *DELETING)}
    givers = {name: index for index, each in releases.items() for name in _objects(each, Action.DELETE)}
    removed = ((index, each.record) for index, each in changes if each.action is Action.DELETE and each.record)
    givers |= {name: index for index, each in removed if isinstance(name := each.object_key, Identity)}
    for index, change in releases.items():
        # Helm deletes an object that it has dropped even if another release has taken it by then.
        for giver in {givers.get(name, index) for name in _objects(change, Action.CREATE, Action.UPDATE)} - {index}:
            first = Stage.REPLAN if change.schedule.is_provisional else Stage.WRITE
            edges.add(_let_go(edges, giver), Step(first, index), Strength.HOLDING)
    for place, holder in ((index, each) for index, each in changes if isinstance(each, ObjectChange) and releases):
        old, new = holder.record and holder.record.identity, holder.identity
        for index, change in releases.items():
            if holder.action in CREATING and new and change.action in WRITING and _is_inside(change, new, is_new=True):
                edges.add(edges.done(place), Step(Stage.WRITE, index), Strength.HOLDING)
            if holder.action in DELETING and old and _is_inside(change, old, is_new=False):
                edges.add(_let_go(edges, index), Step(Stage.DELETE, place), Strength.HOLDING)


def _objects(change: ReleaseChange, *actions: Action) -> list[Identity]:
    return [each.identity for each in change.objects if each.action in actions]


def _let_go(edges: Edges, index: int) -> Step:
    """The step after which a block has deleted what it gives up."""
    return Step(Stage.GONE, index) if edges.changes[index].action in DELETING else edges.done(index)


def _is_inside(change: ReleaseChange, holder: Identity, *, is_new: bool) -> bool:
    """Whether the release comes into a namespace or to a definition's group, or else leaves one."""
    if not is_holder(holder):
        return False
    objects = _objects(change, Action.CREATE if is_new else Action.DELETE)
    if kind_of(holder) != NAMESPACE:
        return any(holder.name.partition(".")[2] == each.group for each in objects)
    home = name_in(change.attributes if is_new else change.prior_attributes)
    is_moving = change.action in (CREATING if is_new else DELETING)
    return holder.name in [*(each.namespace for each in objects), *([home.namespace] if home and is_moving else [])]
