"""The requests that put one object back as it was. These run on the workers' threads."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from msgspec import Struct

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.refusals import Refusal, classify
from hclk8s.engine.model.undoing import NotUndone
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.blocks.kinds import CLAIM, JOB, kind_of
from hclk8s.providers.kubernetes.blocks.sending import patch_between
from hclk8s.providers.kubernetes.diff.fields import describe
from hclk8s.providers.kubernetes.diff.ownership import owners_of
from hclk8s.providers.kubernetes.diff.reverting import content, edited_since, reverted, reverted_owners

#: A busy controller may write an object's status between any read and the write that follows.
_MOST_RACES = 20
#: A definition that has just been made again takes a moment to be served, and one that has gone back, to be in force.
_PAUSES = (0.1, 0.2, 0.5, 1, 2, 4)
#: Each object before a write and after it, oldest first.
Edits = Sequence[tuple[ApiObject, ApiObject]]


class Restorer(Struct, frozen=True):
    cluster: Cluster
    kind: Kind
    shape: Shape
    identity: Identity
    manager: str
    #: The server's refusals may quote an earlier value, which the redactor has never met.
    is_secretive: bool = False
    #: The definition of its kind may just have gone back.
    is_redefined: bool = False

    def read(self) -> ApiObject | None:
        return self.cluster.get(self.kind, self.identity.namespace, self.identity.name)

    def same_object(self, written: ApiObject) -> ApiObject:
        now = self.read()
        if (
            now is None
            or now["metadata"].get("deletionTimestamp")
            or now["metadata"]["uid"] != written["metadata"]["uid"]
        ):
            raise NotUndone(f"someone has deleted or replaced {self.identity} since")
        return now

    def target(self, edits: Edits, now: ApiObject) -> ApiObject:
        """The object without the edits. Raises if that would overwrite a later one, or delete data."""
        target = now
        for before, after in reversed(edits):
            if paths := edited_since(before, after, target, self.shape):
                names = {each.name for each in owners_of(now) if any(map(each.touches, paths))} - {self.manager}
                who, fields = " and ".join(sorted(names)) or "someone", ", ".join(map(describe, paths))
                raise NotUndone(
                    f"{who} has since changed {'fields' if self.is_secretive else fields} of {self.identity}"
                )
            target = reverted(before, after, target, self.shape)
        retention = dig(target, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
        if retention == "Delete" and target["spec"]["replicas"] < now["spec"]["replicas"]:
            raise NotUndone(f"scaling {self.identity} down would delete claims")
        policy, earlier = (dig(each, "spec", "persistentVolumeReclaimPolicy") for each in (now, target))
        # Its claim may be on its way out, though the volume is still bound.
        if policy == "Retain" and earlier != policy and dig(now, "spec", "claimRef"):
            raise NotUndone(f"the earlier reclaim policy could delete the data of {self.identity}")
        return target

    def rehearse(self, edits: Edits) -> None:
        """Raise if `revert` would."""
        now = self.same_object(edits[-1][1])
        if operations := patch_between(now, self.target(edits, now)):
            with self._explaining():
                self.cluster.json_patch(self.kind, *self.identity[2:], operations, manager=self.manager, dry_run=True)

    def revert(self, edits: Edits) -> Edits:
        """Take the edits back in one request, which is returned as an edit itself."""
        return [self._patched(edits[-1][1], lambda now: self.target(edits, now))]

    def revert_owners(self, edits: Edits) -> ApiObject:
        """The server gives whatever a request changes to its sender, so ownership takes a request of its own."""

        def target(now: ApiObject) -> ApiObject:
            for before, after in reversed(edits):
                now = reverted_owners(before, after, now)
            # An empty list would leave the managers as they are.
            return now | {"metadata": now["metadata"] | {"managedFields": now["metadata"]["managedFields"] or [{}]}}

        return self._patched(edits[-1][1], target, of_owners=True)[1]

    def make_again(self, before: ApiObject) -> ApiObject:
        with self._explaining():
            made = self._create(_as_new(before))
        owners = [each.entry for each in owners_of(before) if each.subresource != "status"]
        with suppress(NotUndone):  # The object is there, and ours, whoever owns its fields.
            return self.revert_owners([(made | {"metadata": made["metadata"] | {"managedFields": owners}}, made)])
        return made

    def _create(self, body: ApiObject) -> ApiObject:
        create = partial(self.cluster.create, self.kind, body, namespace=self.identity.namespace, manager=self.manager)
        for pause in _PAUSES:
            try:
                return create()
            except ApiError as refusal:
                # An attempt whose reply got lost may have made it.
                if (
                    refusal.retried
                    and (live := self.read())
                    and self.manager in (each.name for each in owners_of(live))
                ):
                    return live
                if not self._may_pass(refusal):
                    raise
            time.sleep(pause)
        return create()

    def _may_pass(self, refusal: ApiError) -> bool:
        cause = classify(refusal)
        return cause is Refusal.MISSING_KIND or (cause is Refusal.INVALID and self.is_redefined)

    def _patched(
        self, written: ApiObject, target_of: Callable[[ApiObject], ApiObject], *, of_owners: bool = False
    ) -> tuple[ApiObject, ApiObject]:
        pauses = iter(_PAUSES)
        for _ in range(_MOST_RACES):
            now = self.same_object(written)
            if (target := target_of(now)) == now:
                return now, now
            operations = (
                [{"op": "add", "path": "/metadata/managedFields", "value": target["metadata"]["managedFields"]}]
                if of_owners
                else patch_between(now, target)
            )
            guard = {"op": "replace", "path": "/metadata/resourceVersion", "value": now["metadata"]["resourceVersion"]}
            with self._explaining():
                try:
                    where = self.kind, self.identity.namespace, self.identity.name
                    return now, self.cluster.json_patch(*where, [*operations, guard], manager=self.manager)
                except ApiError as refusal:
                    if self._may_pass(refusal) and (pause := next(pauses, None)):
                        time.sleep(pause)
                    elif classify(refusal) is not Refusal.STALE:
                        raise
        raise NotUndone(f"{self.identity} keeps changing faster than it can be written")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except ApiError as refusal:
            fields = ", ".join(each.field for each in refusal.causes if each.field) or f"status {refusal.status}"
            said = fields if self.is_secretive else refusal.message.partition("\n")[0]
            raise NotUndone(f"the server refuses the earlier {self.identity}: {said}") from None


def _as_new(before: ApiObject) -> ApiObject:
    """The object without what tied it to its own UID, which a new one would be refused for or never get past."""
    body, kind = content(before), kind_of(identity_of(before))
    metadata = body["metadata"]
    if kind == JOB and not body["spec"].get("manualSelector"):
        template = body["spec"]["template"]
        template = template | {"metadata": _without(template["metadata"], "labels", "controller-uid")}
        spec = {name: each for name, each in body["spec"].items() if name != "selector"} | {"template": template}
        return body | {"metadata": _without(metadata, "labels", "controller-uid"), "spec": spec}
    if kind == CLAIM and dig(metadata, "annotations", "pv.kubernetes.io/bound-by-controller"):
        spec = {name: each for name, each in body["spec"].items() if name != "volumeName"}
        metadata = _without(_without(metadata, "annotations", "pv.kubernetes.io/"), "annotations", "selected-node")
        return body | {"metadata": metadata, "spec": spec}
    return body


def _without(metadata: ApiObject, field: str, word: str) -> ApiObject:
    return metadata | {field: {key: each for key, each in (metadata.get(field) or {}).items() if word not in key}}
