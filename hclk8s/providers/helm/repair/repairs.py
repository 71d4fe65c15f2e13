"""Deciding which of the changes to a release's objects are drift, and what would put each object back."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.refusals import Refusal, classify
from hclk8s.engine.model.changes import Action, Drift
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.mapping.objects import ApiObject, Identity, Kind, identity_of
from hclk8s.providers.helm.changes import Repair
from hclk8s.providers.helm.installed.coming_kinds import kinds_of
from hclk8s.providers.helm.installed.drift import Installation, Installed
from hclk8s.providers.helm.installed.edits import Edit, additions_to, edits_to
from hclk8s.providers.helm.installed.objects import Manifest
from hclk8s.providers.helm.repair.restoring import as_stored, put_back, send_creation, send_patch
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.diff.displacement import displacers
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, PathSet, canonical, lookup, same
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.state.records import FieldPath

#: The other refusals say only that this account cannot ask, or that something else must be repaired first.
_FINAL = (Refusal.INVALID, Refusal.OTHER, Refusal.MISSING_KIND)


class Inspection(NamedTuple):
    #: In the order in which Helm installs their objects.
    repairs: tuple[Repair, ...] = ()
    #: What programs have changed, which stays so.
    left_alone: tuple[Drift, ...] = ()


async def inspect(installation: Installation, run: RunContext) -> Inspection:
    """The server is asked only about objects that have drifted."""
    found = await all_of([_inspected(each, installation, run) for each in installation.objects.values()])
    return Inspection(
        tuple(repair for each in found for repair in each.repairs),
        tuple(note for each in found for note in each.left_alone),
    )


def returning_kind(manifest: Manifest, created: Iterable[Manifest]) -> Kind | None:
    """The object's kind, if its definition is among the objects that are created again."""
    names = manifest.object["apiVersion"], manifest.object["kind"]
    kinds = (kind for each in created for kind in kinds_of(each.object))
    return next((kind for kind in kinds if (kind.api_version, kind.name) == names), None)


def fingerprint(manifest: Manifest, live: ApiObject, paths: Iterable[FieldPath]) -> str:
    """A digest of the live values at the paths, and of every declared field that a person has changed."""
    by_hand = (each.path for each in edits_to(manifest.object, live, manifest.shape) if each.is_by_hand)
    held = Index(live, manifest.shape)
    return hashlib.sha256(canonical([(path, held.at(path)) for path in sorted({*paths, *by_hand})])).hexdigest()


async def _inspected(installed: Installed, installation: Installation, run: RunContext) -> Inspection:
    manifest, live, history = installed.manifest, installed.live, installation.history
    identity, is_strict = identity_of(manifest.object), run.options.strict
    if installed.is_unreadable:
        return Inspection()
    if installed.is_tidied_away and not is_strict:
        return Inspection(left_alone=(Drift((str(identity),)),))
    # What a failed revision took away is not drift, and the upgrade that follows it brings that back.
    failed = [each[identity].object if identity in each else None for each in installation.failed]
    if live is None and None in failed:
        return Inspection()
    if live is None:
        return Inspection((await _creation(manifest, installation),))
    if manifest.kind is None:
        advice = f"It is there as {live['apiVersion']}, and is not checked for drift."
        return Inspection((Repair(identity, Action.UPDATE, refusal=f"{_not_served(manifest)} {advice}"),))
    edits = [
        each
        for each in installed.edits
        if each.owner or not any(other and lookup(other, each.path, manifest.shape) is MISSING for other in failed)
    ]
    added = additions_to(manifest.object, live, manifest.shape) if is_strict else ()
    ours = _our_managers(identity, run) if edits or added else ()
    left = [] if is_strict else [each for each in edits if not each.is_by_hand or _is_by(each, ours)]
    drifted = [each for each in edits if each not in left] + [each for each in added if not _is_by(each, ours)]
    repairs = await _patches(as_stored(manifest, history), live, drifted, history.reader) if drifted else []
    notes = (each._replace(path=(str(identity), *each.path)) for each in _drift(left, manifest, live))
    return Inspection(
        tuple(each._replace(seen=fingerprint(manifest, live, each.paths)) for each in repairs), tuple(notes)
    )


def _our_managers(identity: Identity, run: RunContext) -> set[str]:
    """Another block may write to the object under any name, even kubectl's."""
    return {each.manager for each in object_records(run.prior.records) if each.identity == identity}


def _is_by(edit: Edit, managers: Collection[str]) -> bool:
    return edit.owner is not None and edit.owner.name in managers and edit.owner.entry.get("operation") == "Apply"


def _drift(edits: Iterable[Edit], manifest: Manifest, live: ApiObject) -> tuple[Drift, ...]:
    trees = [Index(each, manifest.shape) for each in (manifest.object, live)]
    return tuple(
        Drift(max((each.api_path(path) for each in trees), key=len), *((owner.name, owner.time) if owner else ()))
        for path, owner in edits
    )


def _not_served(manifest: Manifest) -> str:
    return f"The cluster no longer serves {manifest.object['kind']} in {manifest.object['apiVersion']}."


async def _creation(manifest: Manifest, installation: Installation) -> Repair:
    repair, history = Repair(identity_of(manifest.object), Action.CREATE, drift=(Drift(()),)), installation.history
    if returning_kind(manifest, (each.manifest for each in installation.objects.values() if each.is_missing)):
        return repair
    if manifest.kind is None:
        return repair._replace(refusal=_not_served(manifest))
    try:
        await history.reader.request(partial(send_creation, as_stored(manifest, history), dry_run=True))
    except ApiError as refusal:
        if classify(refusal) in _FINAL:
            return repair._replace(refusal=f"It was deleted, and the server would not create it: {refusal.message}")
    return repair


async def _patches(manifest: Manifest, live: ApiObject, edits: Sequence[Edit], reader: ClusterReader) -> list[Repair]:
    """A repair of what the server would undo, and a refused one of the rest. One refusal holds up no other."""
    whole = await _tried(manifest, live, edits, reader)
    if not (whole and whole.refusal and len(edits) > 1):
        return [whole] if whole else []
    alone = await all_of([_tried(manifest, live, [each], reader) for each in edits])
    refused = [each for each in alone if each and each.refusal]
    possible = [edit for edit, each in zip(edits, alone, strict=True) if each and not each.refusal]
    if not (refused and possible):
        return [whole]
    return [*filter(None, [await _tried(manifest, live, possible, reader)]), *refused]


async def _tried(manifest: Manifest, live: ApiObject, edits: Sequence[Edit], reader: ClusterReader) -> Repair | None:
    """None if the server or a webhook would only make the same changes again."""
    declared, shape = manifest.object, manifest.shape
    restored = [path for path, _ in edits if lookup(declared, path, shape) is not MISSING]
    touched = PathSet(restored)
    rivals = (path for path in displacers(declared, live, declared, shape) if touched.reaches_into(path[:-1]))
    removed = [*(path for path, _ in edits if path not in touched), *rivals]
    result, objection = put_back(manifest, live, restored, removed), ""
    try:
        result = await reader.request(partial(send_patch, manifest, live, result, dry_run=True))
    except ApiError as refusal:
        if classify(refusal) in _FINAL:
            objection = f"The server would not undo that: {refusal.message}"
    before, after = Index(live, shape), Index(result, shape)
    moving = {path for path in (*restored, *removed) if not same(before.at(path), after.at(path))}
    if not (drift := _drift((each for each in edits if each.path in moving), manifest, live)):
        return None
    return Repair(
        identity_of(declared),
        Action.UPDATE,
        uid=live["metadata"]["uid"],
        restored=tuple(path for path in restored if path in moving),
        removed=tuple(path for path in dict.fromkeys(removed) if path in moving),
        drift=drift,
        refusal=objection,
    )
