"""Writing one object, so that only what was approved is done. These run on the workers' threads."""

from collections.abc import Callable
from functools import partial
from http import HTTPStatus

from msgspec import Struct

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError, Unreachable
from hclk8s.cluster.refusals import Refusal, classify
from hclk8s.cluster.retries import is_passing
from hclk8s.engine.run.journal import Journal
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.mapping.objects import ApiObject, Identity, Kind, identity_of
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.sending import conceding_unconvertible, send_creation, send_result, send_update
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.differences import moved_paths
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, describe, has_repeated_key
from hclk8s.providers.kubernetes.diff.hand_over import HandOver
from hclk8s.providers.kubernetes.diff.records import recognised
from hclk8s.providers.kubernetes.diff.reverting import Write
from hclk8s.state.records import FieldPath, ObjectRecord

#: A busy controller may write an object's status between any read and the write that follows.
_MOST_RACES = 20
#: The server's caches take a moment to learn of a definition, a role or a quota that was just written.
_LAGGING = (Refusal.MISSING_KIND, Refusal.ROLE, Refusal.QUOTA, Refusal.WEBHOOK_DOWN)
#: A quota that is too new to have been counted refuses everything, whichever step or run made it.
_UNCOUNTED = "status unknown for quota"
_PAUSES = (0.1, 0.2, 0.5, 1, 2, 4, 8)


class MovedError(DiagnosticError):
    """The cluster is not as the plan saw it, and nothing was written."""

    def __init__(self, identity: Identity, how: str) -> None:
        super().__init__(Diagnostic(f"{identity} has moved since the plan", f"{how} Plan again."))


def refuse_if_moved(planned: Comparison, fresh: ApiObject | None) -> Comparison:
    """The comparison with the fresh object, unless that would make the plan's difference another."""
    identity = identity_of(planned.live)
    if fresh is None:
        raise MovedError(identity, "It was deleted.")
    if fresh["metadata"].get("uid") != planned.live["metadata"].get("uid"):
        raise MovedError(identity, "It was deleted and made again.")
    comparison = planned.with_live(fresh)
    if paths := moved_paths(planned, comparison):
        raise MovedError(identity, _what_moved(comparison, paths))
    return comparison


def _what_moved(comparison: Comparison, paths: list[FieldPath]) -> str:
    managers = {owner.name for owner in comparison.owners for path in paths if path and owner.touches(path)}
    fields = ", ".join(filter(None, map(describe, paths))) or "The order of a list"
    return f"{fields} changed" + (f", by {', '.join(sorted(managers))}." if managers else ".")


class Writer(Struct):
    cluster: Cluster
    kind: Kind
    journal: Journal
    #: Whether an earlier step was to cure what the server had against this write.
    follows_cure: bool = False
    #: False for as long as it is certain that the cluster is untouched.
    may_have_written: bool = False

    def create(self, declaration: Declaration, intent: ObjectRecord) -> ApiObject:
        is_in_doubt = self.journal.keeps_writes and declaration.claims_existing
        before = self.read(intent.identity) if is_in_doubt else None
        created = self._create(declaration, intent)
        self.keep(intent, before, created)
        return created

    def keep(self, record: ObjectRecord, before: ApiObject | None, after: ApiObject | None) -> None:
        self.journal.keep_write((record.address, record.deposed), Write(before, after))

    def _create(self, declaration: Declaration, intent: ObjectRecord) -> ApiObject:
        body, is_resumed = declaration.desired.object, self.may_have_written
        try:
            return self._persistently(lambda: send_creation(declaration, self.kind, body, self.cluster))
        except ApiError as refusal:
            identity = identity_of(body)
            # An attempt whose reply got lost may have made it, and so taken its name, its quota or its port.
            live = self.read(identity) if self.may_have_written else None
            if live and not declaration.claims_existing and recognised(intent, live):
                # What an earlier run asked for need not be what this one does.
                any_version = {"metadata": {"uid": live["metadata"]["uid"]}}
                again = partial(send_update, self.kind, body, any_version, self.cluster, intent.manager, force=False)
                if is_resumed and has_repeated_key(body, declaration.shape):
                    return self.update(Comparison(declaration.wanted(), intent, live), force=False)[1]
                return self._persistently(again) if is_resumed else live
            if classify(refusal) in (Refusal.STALE, Refusal.ALREADY_EXISTS, Refusal.FIELD_CONFLICT):
                raise MovedError(identity, "Someone else has created it.") from None
            raise

    def update(self, planned: Comparison, *, force: bool, is_blind: bool = False) -> tuple[Comparison, ApiObject]:
        """The comparison that was sent, and the server's answer. `is_blind` if the object cannot be read."""
        comparison = planned
        for _ in range(_MOST_RACES):
            try:
                return comparison, self._send(comparison, force, is_blind)
            except ApiError as refusal:
                if relabelling := conceding_unconvertible(comparison, refusal):
                    planned, comparison = planned.conceding(relabelling.concessions), relabelling
                    continue
                if is_blind or classify(refusal) is not Refusal.STALE:
                    raise
                fresh = self.read(identity_of(planned.live))
                if fresh and refusal.retried and _has_landed(planned, fresh):
                    self.keep(planned.record, comparison.live, fresh)
                    planned = planned.with_live(fresh)
                comparison = refuse_if_moved(planned, fresh)
        raise MovedError(identity_of(planned.live), "It keeps changing faster than it can be written.")

    def _send(self, comparison: Comparison, force: bool, is_blind: bool) -> ApiObject:
        live, manager = comparison.live, comparison.wanted.manager
        if not is_blind and not comparison.can_be_applied:
            result = comparison.predicted()
            return self._edit(comparison, live, partial(send_result, self.kind, comparison, result, self.cluster))
        hand_over = HandOver(comparison)
        if not is_blind and (entries := hand_over.entries()):
            metadata = live["metadata"]
            operations = [
                *hand_over.emptyings,
                {"op": "add", "path": "/metadata/managedFields", "value": entries},
                {"op": "replace", "path": "/metadata/resourceVersion", "value": metadata["resourceVersion"]},
            ]
            where = self.kind, metadata.get("namespace", ""), metadata["name"]
            live = self._edit(comparison, live, partial(self.cluster.json_patch, *where, operations, manager=manager))
        update = partial(send_update, self.kind, comparison.body, live, self.cluster, manager, force)
        return self._edit(comparison, live, update)

    def _edit(self, comparison: Comparison, live: ApiObject, write: Callable[[], ApiObject]) -> ApiObject:
        result = self._persistently(write)
        self.keep(comparison.record, live, result)
        return result

    def read(self, identity: Identity) -> ApiObject | None:
        return self.cluster.get(self.kind, identity.namespace, identity.name)

    def _persistently(self, write: Callable[[], ApiObject]) -> ApiObject:
        self.journal.confirm()
        for pause in _PAUSES:
            try:
                return self._attempt(write)
            except ApiError as refusal:
                if refusal.retried or not self._may_pass(refusal, pause):
                    raise
            self.journal.confirm(after=pause)
        return self._attempt(write)

    def _may_pass(self, refusal: ApiError, pause: float) -> bool:
        category = classify(refusal)
        # A definition's new schema takes the server a moment to enforce.
        is_brief = pause < 1 and category in (Refusal.INVALID, Refusal.OTHER) and "." in self.kind.group
        return _UNCOUNTED in refusal.message or (self.follows_cure and (category in _LAGGING or is_brief))

    def _attempt(self, write: Callable[[], ApiObject]) -> ApiObject:
        try:
            result = write()
        except ApiError as refusal:
            is_vague = is_passing(refusal) and refusal.status != HTTPStatus.TOO_MANY_REQUESTS
            self.may_have_written |= refusal.retried or is_vague
            raise
        except Unreachable:
            self.may_have_written = True
            raise
        self.may_have_written = True
        return result


def _has_landed(planned: Comparison, fresh: ApiObject) -> bool:
    """Whether all that moved is our own doing: anyone else who changes a field takes it over."""
    comparison = planned.with_live(fresh)
    ours = [owner for owner in comparison.owners if owner.name == planned.wanted.manager]
    now = Index(fresh, planned.shape)
    return fresh["metadata"]["uid"] == planned.live["metadata"]["uid"] and all(
        now.at(path) is MISSING or planned.wanted.whole_lists or any(each.touches(path) for each in ours)
        for path in moved_paths(planned, comparison)
        if path
    )
