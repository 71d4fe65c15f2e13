"""What matters most in a release's change, worked out from that change alone."""

import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from hclk8s.cli.views.rights import BINDINGS, ROLES, Right, rights_gained, role_of, subjects_gained, text_of
from hclk8s.engine.model.changes import Action
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import Value, ValuePath, equal
from hclk8s.mapping.objects import Identity, dig
from hclk8s.providers.helm.changes import Chart, Hook, ObjectDifference, ReleaseChange

_VERSION_LABELS = frozenset({"helm.sh/chart", "chart", "app.kubernetes.io/version", "version"})
#: What they hold is no workload's own: a schema, or a file that is given to one.
_WITHOUT_IMAGES = frozenset({"CustomResourceDefinition", "ConfigMap", "Secret"})


class ImageChange(NamedTuple):
    """Either is empty if the container comes or goes."""

    before: str
    after: str
    users: tuple[Identity, ...]


class Grant(NamedTuple):
    binding: Identity
    role: str
    subjects: tuple[str, ...]


class HookRun(NamedTuple):
    event: str
    identity: Identity
    #: For each container, its image and its command line.
    commands: tuple[str, ...]


class ReleaseSummary(Struct, frozen=True, kw_only=True):
    chart_before: Chart | None = None
    chart_after: Chart | None = None
    provisional_because: str = ""
    #: It is an update that Helm has no part in.
    keeps_revision: bool = False
    images: tuple[ImageChange, ...] = ()
    restarts: tuple[Identity, ...] = ()
    added: tuple[Identity, ...] = ()
    removed: tuple[Identity, ...] = ()
    changed: tuple[Identity, ...] = ()
    #: These change in nothing but labels that carry a version.
    relabelled: tuple[Identity, ...] = ()
    rights: tuple[tuple[Identity, Right], ...] = ()
    #: Roles that are given to somebody, other than those that the change makes itself.
    grants: tuple[Grant, ...] = ()
    hooks: tuple[HookRun, ...] = ()


def summary_of(change: ReleaseChange) -> ReleaseSummary:
    def having(action: Action) -> list[ObjectDifference]:
        return [each for each in change.objects if each.action is action]

    updated, created = having(Action.UPDATE), having(Action.CREATE)
    relabelled = [each.identity for each in updated if is_only_relabelled(each, change)]
    as_objects = [ObjectDifference(each.identity, Action.CREATE, None, each.manifest) for each in change.hooks]
    written = {each.identity: each for each in (*updated, *created, *as_objects)}
    roles = {name: each for name, each in written.items() if name[:2] in ROLES}
    new_roles = {f"{name.kind} {name.name}" for name, each in roles.items() if each.action is Action.CREATE}
    grants = (
        Grant(name, role_of(each.after), tuple(subjects_gained(each.before, each.after)))
        for name, each in written.items()
        if name[:2] in BINDINGS
    )
    return ReleaseSummary(
        chart_before=change.chart_before,
        chart_after=change.chart_after,
        provisional_because=change.provisional_because,
        keeps_revision=change.action is Action.UPDATE and not change.runs_helm,
        images=_image_changes([*updated, *created]),
        restarts=tuple(named(each.identity, each.after) for each in change.objects if each.restarts_pods),
        added=tuple(named(each.identity, each.after) for each in created),
        removed=tuple(each.identity for each in having(Action.DELETE)),
        changed=tuple(
            each.identity
            for each in updated
            if each.identity not in relabelled and (each.is_taken_over or not equal(each.before, each.after))
        ),
        relabelled=tuple(relabelled),
        rights=tuple((name, right) for name, each in roles.items() for right in rights_gained(each.before, each.after)),
        grants=tuple(each for each in grants if each.subjects and each.role not in new_roles),
        hooks=tuple(map(_run_of, change.hooks)),
    )


def named(identity: Identity, manifest: Value) -> Identity:
    """A name that is random in each preview will be yet another at apply."""
    name = dig(manifest, "metadata", "name")
    return identity if name is None or isinstance(name, str) else identity._replace(name=text_of(name))


def is_only_relabelled(difference: ObjectDifference, change: ReleaseChange) -> bool:
    if difference.action is not Action.UPDATE or difference.drift or difference.is_taken_over:
        return False
    old, new = change.chart_before, change.chart_after
    versions = ((old.version, new.version), (old.app_version, new.app_version)) if old and new else ()

    def is_version_label(path: ValuePath, before: Value, after: Value) -> bool:
        if path[-3:-1] != ("metadata", "labels") or not (isinstance(before, str) and isinstance(after, str)):
            return False
        return path[-1] in _VERSION_LABELS or any(was and before.replace(was, now) == after for was, now in versions)

    found = list(_differences(difference.before, difference.after, ()))
    return bool(found) and all(is_version_label(*each) for each in found)


def _differences(before: Value, after: Value, path: ValuePath) -> Iterator[tuple[ValuePath, Value, Value]]:
    if isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys():
        for name, each in before.items():
            yield from _differences(each, after[name], (*path, name))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, each in enumerate(before):
            yield from _differences(each, after[index], (*path, index))
    elif not equal(before, after):
        yield path, before, after


def _image_changes(objects: Iterable[ObjectDifference]) -> tuple[ImageChange, ...]:
    users: dict[tuple[str, str], dict[Identity, None]] = {}
    for each in objects:
        if each.identity.kind not in _WITHOUT_IMAGES:
            old, new = _images(each.before), _images(each.after)
            for place in old | new:
                if not equal(before := old.get(place, ""), after := new.get(place, "")):
                    users.setdefault((text_of(before), text_of(after)), {})[named(each.identity, each.after)] = None
    return tuple(ImageChange(*images, tuple(names)) for images, names in users.items())


def _images(manifest: Value) -> dict[ValuePath, Value]:
    """By place, in which a container is known by its name. A custom resource may have an `image` anywhere."""

    def place(path: ValuePath) -> ValuePath:
        name = dig(manifest, *path[:-1], "name")
        return (*path[:-2], name) if isinstance(path[-2], int) and isinstance(name, str) else path

    return {place(path): each for path, each in leaves(manifest) if path[1:][-1:] == ("image",) and each is not None}


def _run_of(hook: Hook) -> HookRun:
    paths = (path[:-1] for path, _ in leaves(hook.manifest) if path[1:][-1:] == ("image",))
    containers = [dig(hook.manifest, *path) for path in paths if hook.identity.kind not in _WITHOUT_IMAGES]
    return HookRun(hook.event, named(hook.identity, hook.manifest), tuple(map(_command, containers)))


def _command(container: Value) -> str:
    words = [each for name in ("command", "args") for _, each in leaves(container.get(name) or [])]
    line = " ".join(shlex.quote(each) if isinstance(each, str) else text_of(each) for each in words)
    return f"{text_of(container['image'])}: {line}" if line else text_of(container["image"])
