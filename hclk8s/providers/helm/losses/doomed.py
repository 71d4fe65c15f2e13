"""What Helm would delete of a release, as those objects are now, and which of them hold data."""

from collections.abc import Iterable, Mapping

from hclk8s.cluster.errors import ApiError
from hclk8s.engine.gate.facts import Stake, Unchecked
from hclk8s.engine.model.changes import Action
from hclk8s.engine.run.context import Phase
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.values import Value, is_known, unmark_deep
from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import Hook, ReleaseChange
from hclk8s.providers.helm.installed.objects import Manifest, is_kept, manifests_in
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.losses.sweeps import Sweep
from hclk8s.providers.kubernetes.access.reader import ClusterReader, Live, built_in_kind
from hclk8s.providers.kubernetes.blocks.kinds import (
    DEFINITION,
    HOLDS_DATA,
    MAY_HOLD_DATA,
    MAY_TAKE_DATA_ALONG,
    SECRET,
    STATEFUL_SET,
    TOKEN_SECRET_TYPE,
    kind_of,
)
from hclk8s.providers.kubernetes.blocks.stakes import holds_data
from hclk8s.state.records import PluginRecord

NOT_REACHED = Unchecked("the connection to its cluster is known only after apply", until_apply=True)


async def manifests_of(history: ReleaseHistory, number: int) -> dict[Identity, Manifest]:
    """Raises `NotInspectable`."""
    if not history.exists:
        return {}
    return await manifests_in((await history.revision(number)).manifest, history.namespace, history.reader)


async def to_uninstall(releases: Releases, record: PluginRecord) -> Mapping[Identity, ApiObject] | Unchecked:
    """Helm uninstalls what its last revision has, even one that failed. The objects are as it has recorded them."""
    if releases.clusters.by_provider[record.provider].awaited:
        return NOT_REACHED
    try:
        history = await releases.history(record.provider, record.attributes)
        manifests = await manifests_of(history, history.latest)
    except NotInspectable as obstacle:
        return Unchecked(str(obstacle))
    return {name: each.object for name, each in manifests.items() if not each.is_kept}


async def to_prune(releases: Releases, change: ReleaseChange) -> Mapping[Identity, ApiObject] | Unchecked:
    """What an install or an upgrade deletes, apart from the uninstall in a replacement."""
    release, _ = unmark_deep(change.attributes)
    dropped = {each.identity: unmark_deep(each.before)[0] for each in change.objects if each.action is Action.DELETE}
    remade = {each.identity: unmark_deep(each.manifest)[0] for each in change.hooks if _deletes_data_first(each)}
    remade |= await lost_on_failure(releases, change)
    is_previewed = change.chart_after is not None or not change.runs_helm
    if change.action is Action.UPDATE and is_previewed:
        return dropped | remade
    if change.action is not Action.UPDATE and (release.get("upgrade_install") in (None, False) or _keeps_name(change)):
        return remade
    if change.awaits_provider:
        return NOT_REACHED
    # The plan can say no more of one that waits for a value, and apply will.
    waits = not is_known(change.arguments) or not releases.run.acting.isdisjoint(change.schedule.dependencies)
    try:
        history = await releases.history(change.provider, release)
        if not history.exists:
            return remade
        if not is_previewed:
            return Unchecked(change.obstacle, until_apply=waits)
        if change.action is Action.REPLACE:
            found = await manifests_of(history, history.deployed or history.latest)
            dropped = {name: each for name, each in dropped.items() if name in found}
    except NotInspectable as obstacle:
        return Unchecked(str(obstacle), until_apply=waits)
    return dropped | remade


async def lost_on_failure(releases: Releases, change: ReleaseChange) -> dict[Identity, ApiObject]:
    """Under `atomic`, Helm undoes a failure by deleting what it has taken over too. These of them may hold data."""
    if unmark_deep(change.attributes)[0].get("atomic") is not True:
        return {}
    reader, found = releases.clusters.by_provider[change.provider], {}
    for each in change.objects:
        if each.is_taken_over and kind_of(each.identity) in MAY_TAKE_DATA_ALONG:
            manifest = unmark_deep(each.after)[0]
            # A failed install is uninstalled, which goes by the manifest. A rollback goes by the live object.
            live = await _live(reader, each.identity, manifest["apiVersion"]) if change.chart_before else None
            if not (is_kept(manifest) or (isinstance(live, dict) and is_kept(live))):
                found[each.identity] = manifest
    return found


def _keeps_name(change: ReleaseChange) -> bool:
    """Whether it installs the very release that it has uninstalled."""
    return change.action is Action.REPLACE and not change.supersedes and change.is_certain


def _deletes_data_first(hook: Hook) -> bool:
    """Unless a hook has another policy, Helm deletes what has its name before creating it. It spares a definition."""
    kind = kind_of(hook.identity)
    if hook.event.endswith("-delete") or kind == DEFINITION or kind not in MAY_TAKE_DATA_ALONG:
        return False
    policy: Value = dig(unmark_deep(hook.manifest)[0], "metadata", "annotations", "helm.sh/hook-delete-policy")
    return not (policy and isinstance(policy, str)) or "before-hook-creation" in policy.lower()


async def sweep_of(releases: Releases, provider: str, recorded: Mapping[Identity, ApiObject]) -> Sweep:
    """Those of the objects that exist, or may. At apply, one that may have come to hold data is read again."""
    reader = releases.clusters.by_provider[provider]
    if releases.run.phase is Phase.APPLY:
        for name in (each for each in recorded if kind_of(each) in MAY_HOLD_DATA):
            reader.forget(name)
    found = await all_of([_live(reader, name, str(each.get("apiVersion"))) for name, each in recorded.items()])
    pairs = zip(recorded.items(), found, strict=True)
    return Sweep(
        reader, {name: live if isinstance(live, dict) else each for (name, each), live in pairs if live is not None}
    )


async def _live(reader: ClusterReader, identity: Identity, api_version: str) -> Live:
    kind = built_in_kind(api_version, identity.kind) or reader.catalog.kind(api_version, identity.kind)
    kind = kind or await reader.served_kind(api_version, identity.kind)
    if kind is None:
        kind = next(
            (each.kind for each in await reader.served() if (each.kind.group, each.kind.name) == identity[:2]), None
        )
    return await reader.live(kind, identity) if kind else None


def stake_in(sweep: Sweep, recorded: Mapping[Identity, ApiObject]) -> Stake | Unchecked:
    """What uninstalling the release loses that installing it again would not give back."""
    seen = {name: each for name, each in sweep.objects.items() if _is_live(each)}
    if any(kind_of(name) in HOLDS_DATA for name in sweep.objects) or any(map(holds_data, seen.values())):
        return Stake.DATA
    if any(kind_of(name) == SECRET and _has_foreign_data(each, recorded[name]) for name, each in seen.items()):
        return Stake.DATA
    if unread := [name for name in sweep.objects if kind_of(name) in MAY_HOLD_DATA and name not in seen]:
        return Unchecked(f"this account may not read {_listed(unread)}")
    return Stake.NOTHING


def _has_foreign_data(live: ApiObject, recorded: ApiObject) -> bool:
    """Whether a Secret has a value that the chart did not give it. The cluster fills in a token by itself."""
    given, held = recorded.get("data") or {}, live.get("data") or {}
    return live.get("type") != TOKEN_SECRET_TYPE and any(held[key] != given.get(key) for key in held)


async def data_in(sweep: Sweep) -> dict[Identity, str]:
    """The objects whose deletion deletes data, as a message names them. One that cannot be checked is among them."""
    names = {}
    for name, each in sorted(sweep.objects.items()):
        if kind_of(name) == DEFINITION:
            if await _may_have_objects(sweep.reader, each):
                names[name] = f"{name} with its objects"
        elif kind_of(name) == STATEFUL_SET:
            if not _is_live(each):
                names[name] = f"{name} (which this account may not read)"
            elif holds_data(each):
                names[name] = f"{name} with its claims"
        elif kind_of(name) in HOLDS_DATA:
            names[name] = str(name)
    return names


async def _may_have_objects(reader: ClusterReader, definition: ApiObject) -> bool:
    spec = definition.get("spec")
    served = (each["name"] for each in dig(spec, "versions") or () if each.get("served"))
    version = next(served, None) if _is_live(definition) else None
    kind = version and await reader.served_kind(f"{dig(spec, 'group')}/{version}", dig(spec, "names", "kind"))
    if not kind:
        return True
    try:
        return bool(await reader.request(lambda cluster: cluster.list(kind, metadata_only=True)))
    except ApiError:
        return True


def _is_live(api_object: ApiObject) -> bool:
    return bool(dig(api_object, "metadata", "resourceVersion"))


def _listed(names: Iterable[Identity]) -> str:
    return ", ".join(map(str, sorted(names)))
