"""The order that releases need among themselves and beside native blocks, where no reference gives one."""

from hclk8s.cluster.kinds import POD
from hclk8s.engine.model.changes import CREATING, DELETING, WRITING, Action, Change
from hclk8s.engine.run.steps import Edges, Stage, Step, Strength
from hclk8s.hcl.values import unmark, unmark_deep
from hclk8s.mapping.objects import Identity
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.losses.matching import name_in
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange, object_changes
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, NAMESPACE, RUNS_PODS, SECRET, kind_of
from hclk8s.providers.kubernetes.blocks.needs import is_holder, needs_of
from hclk8s.providers.kubernetes.blocks.parts import kinds_brought_by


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
            edges.add(_let_go(edges, giver), _first_step(edges, index), Strength.HOLDING)
        _order_contents(edges, index, change)
    for place, holder in ((index, each) for index, each in changes if isinstance(each, ObjectChange) and releases):
        old, new = holder.record and holder.record.identity, holder.identity
        for index, change in releases.items():
            if holder.action in CREATING and new and change.action in WRITING and _is_inside(change, new, is_new=True):
                first = Step(Stage.WRITE, index) if kind_of(new) == NAMESPACE else _first_step(edges, index)
                edges.add(edges.done(place), first, Strength.HOLDING)
            if holder.action in DELETING and old and _is_inside(change, old, is_new=False):
                edges.add(_let_go(edges, index), Step(Stage.DELETE, place), Strength.HOLDING)


def _order_contents(edges: Edges, place: int, holder: ReleaseChange) -> None:
    """A release that makes a namespace or defines a kind comes before whatever else is in those.

    That is, unless a block makes the namespace too, or the release's pods would wait for the object.
    """
    declared = (each.identity for each in object_changes(edges.changes) if each.action in CREATING and each.identity)
    kinds = kinds_brought_by(holder)
    namespaces = _namespaces_made(holder) - {each.name for each in declared if kind_of(each) == NAMESPACE}
    needed = _needs(holder) if namespaces else set()
    dropped = {each.name.partition(".")[2] for each in _objects(holder, Action.DELETE) if kind_of(each) == DEFINITION}
    for index, change in enumerate(edges.changes) if kinds or namespaces or dropped else ():
        if index != place and change.action in WRITING and needed.isdisjoint(_written(change)):
            own_kinds, own_namespaces = kinds_brought_by(change), _namespaces_made(change)
            if any(
                kind_of(each) in kinds - own_kinds or each.namespace in namespaces - own_namespaces
                for each in _written(change)
            ):
                edges.add(edges.done(place), _first_step(edges, index), Strength.HOLDING)
        old = change.record.identity if isinstance(change, ObjectChange) and change.record else None
        if old and old.group in dropped and change.action is holder.action is Action.DELETE:
            edges.add(Step(Stage.GONE, index), Step(Stage.DELETE, place), Strength.HOLDING)


def _namespaces_made(change: Change) -> set[str]:
    """`create_namespace` makes none if that exists, and the release may then be waiting for something in it."""
    if not isinstance(change, ReleaseChange):
        return set()
    made = {each.name for each in _objects(change, Action.CREATE) if kind_of(each) == NAMESPACE}
    home = name_in(change.attributes)
    is_in_new_cluster = change.action is Action.CREATE and change.awaits_provider
    if home and is_in_new_cluster and unmark(change.attributes.get("create_namespace"))[0] is True:
        made.add(home.namespace)
    return made


def _needs(change: ReleaseChange) -> set[Identity]:
    manifests = (unmark_deep(each.after)[0] for each in change.objects if kind_of(each.identity) in RUNS_PODS)
    # Any kind but a definition has its fields searched for names.
    return {name for each in manifests if each for name in needs_of(each, POD) if not is_holder(name)}


def _written(change: Change) -> list[Identity]:
    """A release also writes its own record, in its namespace."""
    if isinstance(change, ObjectChange):
        return [change.identity] if change.identity else []
    if not isinstance(change, ReleaseChange):
        return []
    record = [Identity(*SECRET, home.namespace, "")] if (home := name_in(change.attributes)) else []
    return [*record, *_objects(change, Action.CREATE), *(each.identity for each in change.hooks)]


def _first_step(edges: Edges, index: int) -> Step:
    return Step(Stage.REPLAN if edges.changes[index].schedule.is_provisional else Stage.WRITE, index)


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
