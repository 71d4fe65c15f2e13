"""After the walk: asking the server about new objects, and judging its refusals by the plan as a whole."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from hclk8s.base.structs import replace
from hclk8s.base.wording import counted
from hclk8s.cluster.refusals import Refusal
from hclk8s.engine.gate.objections import replace_flag
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.provider import Findings
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, warning
from hclk8s.mapping.objects import Identity
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.providers.kubernetes.access.reader import built_in_kind, cluster_key
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange, object_changes
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, NAMESPACE, SERVICE, kind_of
from hclk8s.providers.kubernetes.blocks.needs import holders, is_holder
from hclk8s.providers.kubernetes.blocks.parts import kinds_brought_by, parts_written_by
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, Planned
from hclk8s.providers.kubernetes.plan.matching import exists_already
from hclk8s.providers.kubernetes.plan.preview import UnverifiedWrite, preview_creation, preview_update
from hclk8s.providers.stand_ins.marks import is_stand_in
from hclk8s.state.records import ObjectRecord

_WRITES = (Action.CREATE, Action.UPDATE, Action.REPLACE)
_GRANTS = {
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ServiceAccount",
    "PriorityClass",
    "RuntimeClass",
}
_LIMITS = {"ResourceQuota", "LimitRange"}
_ADMISSION = "admissionregistration.k8s.io"
_NAMED_AT_MOST = 3

#: Why the server has not checked an object, by what it said instead.
_EXCUSES: Mapping[Refusal | None, str] = {
    None: "some of their values are known only after apply",
    Refusal.MISSING_NAMESPACE: "their namespace does not exist yet",
    Refusal.MISSING_KIND: "their kind does not exist yet",
    Refusal.NO_RIGHTS: "this account may not write them, not even in a dry run",
    Refusal.WEBHOOK_DOWN: "a webhook is down, or takes no dry run",
}
#: These say nothing against the object. Another stack may make a namespace before this plan is applied.
_NOT_ITS_FAULT = (Refusal.NO_RIGHTS, Refusal.WEBHOOK_DOWN, Refusal.MISSING_NAMESPACE)
_CURED = "it refuses them for a reason that this plan may cure"


class DryRunReview:
    def __init__(self, planning: ClusterPlanning, changes: Sequence[Change]) -> None:
        self._planning, self._is_rehearsal = planning, planning.run.pretences is not None
        self._released = {part.identity for each in changes for part in parts_written_by(each)}
        self._released_kinds = {kind for each in changes for kind in kinds_brought_by(each)}
        by_address = {each.change.address: each for each in planning.objects}
        self._unverified = [(by_address[address], each) for address, each in planning.unverified_writes]
        self._acting: dict[tuple[str, Identity], ObjectChange] = {}
        self._by_kind: dict[tuple[str, str], list[ObjectChange]] = defaultdict(list)
        self._acting_resources = {
            str(each.address.resource)
            for each in changes
            if each.action is not Action.NONE and each.action is not Action.READ and each.provider
        }
        # An object's own change comes last, and so wins over a patch on it.
        for change in sorted(object_changes(changes), key=lambda each: each.address.type not in PATCH_TYPES):
            if change.action is not Action.NONE and change.identity:
                self._acting[self._cluster(change), change.identity] = change
                self._by_kind[self._cluster(change), change.identity.kind].append(change)

    def _cluster(self, change: ObjectChange) -> str:
        reader = self._planning.clusters.by_provider.get(change.provider)
        return cluster_key(reader.fingerprint if reader else None)

    def _holder_changes(self, planned: Planned) -> list[ObjectChange]:
        declaration, cluster = planned.declaration, self._cluster(planned.change)
        found = (self._acting.get((cluster, each)) for each in holders(declaration.desired.object, declaration.kind))
        return [change for change in found if change and change.action in _WRITES]

    async def ask(self) -> None:
        """Make sure that each new object does not exist yet, and that the server would take it."""
        new = (each for each in self._planning.objects if each.change.is_new and not each.reader.awaited)
        await all_of([self._ask(planned) for planned in new])
        self._unverified = await all_of([_offering_replacement(*each) for each in self._unverified])

    async def _ask(self, planned: Planned) -> None:
        _, declaration, reader = planned
        identity, kind = declaration.identity, declaration.kind
        made = [
            each.identity
            for each in self._holder_changes(planned)
            if each.action is Action.CREATE
            and each.identity
            and is_holder(each.identity)
            and each.address.type not in PATCH_TYPES
        ]
        if made:
            # A holder that turns out to exist is an error of its own.
            missing = Refusal.MISSING_NAMESPACE if kind_of(made[0]) == NAMESPACE else Refusal.MISSING_KIND
            unverified: UnverifiedWrite | None = UnverifiedWrite(missing)
        elif identity is None and declaration.identity_named("") is None:
            unverified = UnverifiedWrite(None)
        elif kind is None:
            named = identity or declaration.identity_named("")
            is_coming = self._is_rehearsal or (named and kind_of(named) in self._released_kinds)
            failure = None if is_coming or self._may_appear(planned) else declaration.unserved()
            unverified = UnverifiedWrite(Refusal.MISSING_KIND, failure)
        else:
            live = await reader.live(kind, identity) if identity else None
            if self._is_rehearsal and is_stand_in(live):
                return  # Apply makes it fit a patch, or has it give way to the block's own object.
            if identity and isinstance(live, dict) and not declaration.claims_existing:
                raise exists_already(
                    declaration, identity, other_workspace=self._planning.workspace_known_to_hold(live)
                )
            unverified = await (
                self._ask_patch(planned, live)
                if declaration.is_patch
                else preview_creation(declaration, reader, replacing=False, warnings=self._planning.run.warnings)
            )
            if identity and unverified and unverified.refusal is Refusal.STALE:
                raise exists_already(declaration, identity)
        if unverified:
            self._unverified.append((planned, unverified))

    def _may_appear(self, planned: Planned) -> bool:
        """An operator that an earlier step installs may bring the kind, or make the object that is patched."""
        return not self._acting_resources.isdisjoint(planned.change.schedule.dependencies)

    async def _ask_patch(self, planned: Planned, live: object) -> UnverifiedWrite | None:
        change, declaration, reader = planned
        identity = declaration.identity
        if identity and isinstance(live, dict):
            record = ObjectRecord(change.address, identity=identity)
            comparison = Comparison(declaration.wanted(record, live), record, live)
            preview = await preview_update(declaration, comparison, reader)
            if preview.immutable:
                raise declaration.error(
                    f"{identity} cannot be patched", f"The server will not change {preview.immutable[0]}."
                )
            return preview.unverified
        is_planned = any(
            each.change.identity == identity and not each.declaration.is_patch for each in self._planning.objects
        )
        has_stand_in = self._is_rehearsal and identity not in self._released
        if live is None and identity and not (is_planned or has_stand_in or self._may_appear(planned)):
            raise declaration.unpatchable()
        return UnverifiedWrite(Refusal.OTHER)

    def judge(self, *, is_whole: bool) -> Findings:
        """Return the errors, the warnings about what the server has not checked, and what must wait for a cure.

        Unless the plan `is_whole`, a block that could not be planned might have cured anything but an invalid object.
        """
        errors: list[Diagnostic] = []
        waiting = []
        unchecked: dict[str, list[str]] = defaultdict(list)
        for planned, unverified in (each for each in self._unverified if not each[0].reader.awaited):
            cures = self._cures(planned, unverified) if unverified.failure else self._holder_changes(planned)
            if cures:
                waiting.append(planned.change.following(cure.address for cure in cures))
            is_excused = unverified.refusal in _NOT_ITS_FAULT or self._is_own_quota(planned, unverified)
            if unverified.failure and not cures and not is_excused:
                errors += unverified.failure.diagnostics if is_whole or unverified.refusal is Refusal.INVALID else ()
            else:
                unchecked[_EXCUSES.get(unverified.refusal, _CURED)].append(str(planned.change.address))
        warnings = [_not_checked(excuse, addresses) for excuse, addresses in unchecked.items()]
        return Findings(errors, warnings, self._with_released(waiting))

    def _with_released(self, revisions: list[ObjectChange]) -> list[ObjectChange]:
        """A new kubectl_manifest is planned again at apply if a release makes its object, which it then updates."""
        latest = {each.key: each for each in revisions}
        for change, _, _ in self._planning.objects:
            is_new = change.address.type == "kubectl_manifest" and change.action is Action.CREATE
            if is_new and change.identity in self._released:
                latest[change.key] = latest.get(change.key, change).as_provisional()
        return list(latest.values())

    def _is_own_quota(self, planned: Planned, unverified: UnverifiedWrite) -> bool:
        """The object that it replaces still counts against the quota."""
        change = planned.change
        return (
            unverified.refusal is Refusal.QUOTA
            and change.action is Action.REPLACE
            and not change.schedule.create_before_destroy
        )

    def _cures(self, planned: Planned, unverified: UnverifiedWrite) -> list[ObjectChange]:
        change, declaration = planned.change, planned.declaration
        identity = declaration.identity or declaration.identity_named("")
        if identity is None or unverified.refusal not in _CURES:
            return []
        holding = self._holder_changes(planned)
        kinds = (changes for (cluster, _), changes in self._by_kind.items() if cluster == self._cluster(change))
        message = str(unverified.failure)
        cures = _CURES[unverified.refusal]
        return [
            other
            for changes in kinds
            for other in changes
            if other.identity
            and (other is not change or "already allocated" in message)
            and (
                cures(identity, other.identity, other, message)
                or (other in holding and _holder_cures(other.identity, unverified))
            )
        ]


async def _offering_replacement(planned: Planned, unverified: UnverifiedWrite) -> tuple[Planned, UnverifiedWrite]:
    """A custom resource's rules can refuse a change in any words, so the test is whether a new object would pass."""
    change, declaration, reader = planned
    kind, is_update = declaration.kind, change.action is Action.UPDATE and not declaration.is_patch
    if not (unverified.failure and unverified.refusal in (Refusal.INVALID, Refusal.OTHER) and is_update and kind):
        return planned, unverified
    if built_in_kind(kind.api_version, kind.name) or await preview_creation(declaration, reader, replacing=True):
        return planned, unverified
    offer = f"The server would take a new object. To delete this one and make that, add {replace_flag(change.address)}."
    *others, last = unverified.failure.diagnostics
    failure = DiagnosticError(*others, replace(last, detail=f"{last.detail}\n\n{offer}"))
    return planned, replace(unverified, failure=failure)


def _holder_cures(holder: Identity, unverified: UnverifiedWrite) -> bool:
    """A new definition may allow anything; a namespace's labels decide only what is admitted."""
    return kind_of(holder) == DEFINITION or unverified.refusal in (Refusal.OTHER, Refusal.MISSING_NAMESPACE)


def _frees_quota(refused: Identity, other: Identity, change: ObjectChange, message: str) -> bool:
    makes_room = change.action in (Action.DELETE, Action.REPLACE) and other.kind == refused.kind
    return other.namespace == refused.namespace and (
        makes_room or (other.kind in _LIMITS and change.action is not Action.CREATE)
    )


def _frees_port(refused: Identity, other: Identity, change: ObjectChange, message: str) -> bool:
    is_service = kind_of(other) == kind_of(refused) == SERVICE and change.action is not Action.CREATE
    return (is_service and "already allocated" in message) or _changes_admission(refused, other, change, message)


def _changes_admission(refused: Identity, other: Identity, change: ObjectChange, message: str) -> bool:
    is_policy = other.group == _ADMISSION and change.action is not Action.CREATE
    is_limit = other.kind in _LIMITS and other.namespace == refused.namespace and "forbidden" in message
    return is_limit or (is_policy and ("admission webhook" in message or "AdmissionPolicy" in message))


def _grants(refused: Identity, other: Identity, change: ObjectChange, message: str) -> bool:
    return other.kind in _GRANTS and change.action in _WRITES and other.namespace in ("", refused.namespace)


def _nothing_else(refused: Identity, other: Identity, change: ObjectChange, message: str) -> bool:
    return False


#: For each kind of refusal, whether another change in the plan may put an end to it.
_CURES: Mapping[Refusal | None, Callable[[Identity, Identity, ObjectChange, str], bool]] = {
    Refusal.MISSING_NAMESPACE: _nothing_else,
    Refusal.MISSING_KIND: lambda refused, other, change, _: (
        other.kind == "APIService" and other.name.endswith("." + refused.group)
    ),
    Refusal.QUOTA: _frees_quota,
    Refusal.ROLE: _grants,
    Refusal.INVALID: _frees_port,
    Refusal.OTHER: _changes_admission,
}


def _not_checked(excuse: str, addresses: list[str]) -> Diagnostic:
    more = len(addresses) - _NAMED_AT_MOST
    names = ", ".join(sorted(addresses)[:_NAMED_AT_MOST]) + (f" and {more} more" if more > 0 else "")
    count = counted(len(addresses), "object")
    return warning(
        f"The server has not checked {count}", f"They are planned from the schema, because {excuse}: {names}."
    )
