"""An object as a plan will leave it, whether a block or a release describes it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from hclk8s.base.structs import showing
from hclk8s.engine.model.changes import Action, Change
from hclk8s.hcl.diagnostics import Span
from hclk8s.hcl.trees import without_paths
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, dig
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.changes import object_changes
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import merge
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, Planned
from hclk8s.state.records import ObjectRecord

KEYED_FIELDS = ("data", "binaryData")
_PATCHED_MAPS: tuple[ApiPath, ...] = (("data",), ("binaryData",), ("metadata", "labels"))


def _nowhere(_path: ApiPath) -> None:
    return None


class PlannedObject(Struct, frozen=True, eq=False):
    change: Change
    reader: ClusterReader
    #: None while its name is unknown.
    identity: Identity | None
    #: The object now, and after the plan. Each is None where it does not exist, and `after` may hold unknown values.
    before: ApiObject | None
    after: ApiObject | None
    #: The place in the configuration that gives one of its fields.
    locate: Callable[[ApiPath], Span | None] = _nowhere
    is_written: bool = True
    restarts_pods: bool = False
    #: For a release's hook, when it first runs.
    hook_event: str = ""
    #: For a patch: what it makes of the object.
    amend: Callable[[ApiObject], ApiObject] | None = None

    __repr__ = showing()


def objects_of_blocks(planning: ClusterPlanning, changes: Sequence[Change]) -> Iterator[PlannedObject]:
    for planned in planning.as_of(changes).objects:
        if planned.change.action not in (Action.DELETE, Action.FORGET):
            yield _described(planned)
    for change in object_changes(changes):
        record = change.record
        is_removed = change.action is Action.DELETE or (change.action is Action.REPLACE and change.is_new)
        if is_removed and record and (reader := planning.clusters.by_provider.get(record.provider)):
            amend = partial(_patched, record, None) if record.is_patch else None
            block = planning.run.configuration.block(change.address.resource)
            locate = partial(at_block, block.span if block else None)
            yield PlannedObject(change, reader, record.identity, change.live, None, locate, amend=amend)


def at_block(span: Span | None, _path: ApiPath) -> Span | None:
    return span


def _described(planned: Planned) -> PlannedObject:
    change, declaration, reader = planned
    record, live = change.record, None if change.is_new else change.live
    described = partial(
        PlannedObject,
        change,
        reader,
        change.identity,
        live,
        locate=declaration.span_at,
        is_written=change.action not in (Action.NONE, Action.WAIT),
        restarts_pods=change.restarts_pods,
    )
    if change.action in (Action.NONE, Action.WAIT):
        # A patch that stays as it is must not stand for its target, which another block may be changing.
        return described(live or declaration.desired.object, amend=dict if declaration.is_patch else None)
    if declaration.is_patch:
        return described(None, amend=partial(_patched, record, declaration))
    if change.action is Action.UPDATE and record and live and declaration.identity:
        return described(Comparison(declaration.wanted(record, live), record, live).predicted())
    return described(declaration.desired.object)


def _patched(record: ObjectRecord | None, declaration: Declaration | None, target: ApiObject) -> ApiObject:
    """The target without the entries that the patch gave before, and with what it gives now."""
    given = [(*path, key) for path in _PATCHED_MAPS for key in dig(record and record.sent, *path) or ()]
    rest: ApiObject = without_paths(target, given)
    return merge(rest, declaration.desired.object, declaration.shape) if declaration else rest


def keys_of(api_object: ApiObject) -> set[str] | None:
    """The keys of a Secret or a ConfigMap. None if only apply can tell."""
    maps = [api_object[name] for name in (*KEYED_FIELDS, "stringData") if api_object.get(name) is not None]
    return {key for each in maps for key in each} if all(isinstance(each, dict) for each in maps) else None
