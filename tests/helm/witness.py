"""Helm as the witness of a plan: what it says of a release's objects must be what then happens to the live ones."""

from typing import NamedTuple

from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import PlanOptions
from hclk8s.hcl.values import is_known, unmark_deep
from tests.helm.witness_fields import fields, untrue_changes, untrue_values
from tests.helm.witness_live import as_stored, snapshot

_ROLLING = {"Deployment", "StatefulSet", "DaemonSet"}


class Testimony(NamedTuple):
    """What a plan said, and the cluster before and after its apply."""

    objects: list
    hooks: list
    warnings: str
    before: dict
    after: dict


def witnessed(folder, api, namespace=None, *, on_plan=None, **options):
    """Plan and apply, and fail unless the plan was true and the next one is empty. See `snapshot` for `namespace`."""
    before = snapshot(api, namespace)
    with folder.project() as project, project.locked("apply"):
        plan = project.plan(PlanOptions(**options))
        if on_plan:
            on_plan(project, plan)
        releases = [each for each in plan.changes if each.address.type == "helm_release"]
        for each in releases:
            assert not each.obstacle, f"There is no preview, because {each.obstacle}"
        applied = project.apply(plan)
    assert not applied.errors, "\n".join(map(str, applied.errors))
    testimony = Testimony(
        [each for release in releases for each in release.objects],
        [each for release in releases for each in release.hooks],
        "\n".join(map(str, plan.warnings)),
        before,
        snapshot(api, namespace),
    )
    found = disagreements(testimony)
    following = folder.plan(**options | {"replace": ()})
    if not following.is_empty:
        left = [(str(each.address), each.reason, each.drift) for each in following.changes if each.is_visible]
        found.append(f"The next plan is not empty: {left}")
    assert not found, "\n".join(found)
    return testimony


def disagreements(testimony):
    """One line for each thing that the plan said and did not happen, or that happened and it did not say."""
    before, after = (_present(each) for each in (testimony.before, testimony.after))
    new = {name for name, each in after.items() if _uid(each) != _uid(before.get(name))}
    gone = {name for name, each in before.items() if _uid(each) != _uid(after.get(name))}
    unclaimed = new - {each.identity for each in (*testimony.objects, *testimony.hooks)}
    found, planned = [], set()
    for each in testimony.objects:
        name = _real_name(each.identity, each.after, unclaimed)
        planned.add((name, each.action))
        if each.action is Action.DELETE:
            problems = [] if name in gone else ["was to be deleted, and was not"]
        elif each.action is Action.CREATE:
            problems = _of_creation(each.after, after[name]) if name in new else ["was to be created, and was not"]
        elif name in before and name in after and name not in new:
            problems = _of_update(each, before[name], after[name])
        else:
            problems = ["was to be updated in place, and was not"]
        found += _lines(name, problems, testimony.warnings)
    hooks = {_real_name(each.identity, each.manifest, unclaimed): each.manifest for each in testimony.hooks}
    for name, manifest in hooks.items():
        if name in new:
            found += _lines(name, _of_creation(manifest, after[name]), testimony.warnings)
        elif name in after or "hook-succeeded" not in str(_plain(manifest)["metadata"]["annotations"]):
            found += _lines(name, ["was to run as a hook, and did not"])
    for name in sorted((before.keys() | after.keys()) - hooks.keys()):
        if name in new and (name, Action.CREATE) not in planned:
            found += _lines(name, ["was created, which was not planned"])
        if name in gone and (name, Action.DELETE) not in planned:
            found += _lines(name, ["was deleted, which was not planned"])
        if name not in new | gone and (name, Action.UPDATE) not in planned and before[name] != after[name]:
            found += _lines(name, untrue_changes({}, {}, fields(before[name]), fields(after[name])))
    return found


def _of_creation(manifest, live):
    return untrue_values(fields(_plain(manifest)), fields(live))


def _of_update(difference, before, after):
    said_before, said_after = _plain(difference.before), _plain(difference.after)
    was, now = fields(before), fields(after)
    yield from untrue_values(fields(said_after), now)
    yield from untrue_changes(fields(said_before), fields(said_after), was, now)
    if before == after and is_known(said_after):
        yield "was to change, and did not"
    if difference.identity.kind in _ROLLING and is_known(said_after):
        has_restarted = before["spec"]["template"] != after["spec"]["template"]
        if has_restarted != difference.restarts_pods:
            yield f"restarted its pods: {has_restarted}, though the plan said {difference.restarts_pods}"


def _lines(name, problems, warnings=""):
    """A field that the server drops is no disagreement if the plan warned of that very field."""
    _, kind, _, short_name = name
    for each in problems:
        if isinstance(each, str):
            yield f"{kind} {short_name} {each}"
            continue
        path, words = each
        if not ("is absent" in words and short_name in warnings and f".{path[-1]}" in warnings):
            yield f"{kind} {short_name}: {'.'.join(map(str, path))} {words}"


def _real_name(identity, manifest, unclaimed):
    """An object whose name only apply knows is one of its kind that appeared, and that nothing else stands for."""
    if manifest is None or is_known(_plain(manifest).get("metadata", {}).get("name")):
        return identity
    name = min((each for each in unclaimed if each[:3] == identity[:3]), default=identity)
    unclaimed.discard(name)
    return name


def _plain(manifest):
    return as_stored(unmark_deep(manifest)[0])


def _present(objects):
    return {name: each for name, each in objects.items() if "deletionTimestamp" not in each["metadata"]}


def _uid(api_object):
    return api_object and api_object["metadata"]["uid"]
