"""What to do about one block that describes an object, or some fields of one."""

import shlex
from dataclasses import dataclass, replace

from hclk8s.cluster.readiness import DONE, FAILED, progress
from hclk8s.cluster.reading import Unreadable
from hclk8s.cluster.refusals import Refusal, field_path
from hclk8s.engine.changes import Action, Change
from hclk8s.engine.declaration import Declaration
from hclk8s.engine.declaring import check
from hclk8s.engine.diff.adoption import adopted
from hclk8s.engine.diff.comparison import Comparison
from hclk8s.engine.diff.differences import essence
from hclk8s.engine.diff.fields import same
from hclk8s.engine.kinds import HOLDS_DATA, RUNS_ONCE, RUNS_PODS, SECRET, SERVICE, STATEFUL_SET, kind_of
from hclk8s.engine.planning.context import Planned, Planning
from hclk8s.engine.planning.presentation import as_declared, as_found, found_attributes, show_update
from hclk8s.engine.planning.preview import Doubt, Preview, guessed, preview_creation, preview_update
from hclk8s.engine.records import (
    FORMER_KEYS,
    IMPORTED,
    PARTIAL,
    is_tentative,
    is_unadopted,
    recognised,
    remembered_object,
    settings_for,
)
from hclk8s.engine.sessions import Session
from hclk8s.engine.waits import wait_for
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import UNKNOWN, Value, is_known
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, dig
from hclk8s.mapping.trees import leaves, with_value
from hclk8s.mapping.untyped import MANIFEST_TYPES
from hclk8s.state.model import Record, Status

#: A dry run makes these up, and the real write will get others.
_ALLOCATED = frozenset({"nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs"})


def import_id(type_name: str, api_version: str, identity: Identity) -> str:
    if type_name not in MANIFEST_TYPES:
        return identity.id
    if type_name == "kubectl_manifest":
        return "//".join(filter(None, (api_version, identity.kind, identity.name, identity.namespace)))
    namespace = f",namespace={identity.namespace}" if identity.namespace else ""
    return f"apiVersion={api_version},kind={identity.kind},name={identity.name}{namespace}"


def _id_for(declaration: Declaration, identity: Identity) -> str:
    return import_id(declaration.address.type, declaration.desired.object["apiVersion"], identity)


def exists_already(declaration: Declaration, identity: Identity, *, was_ours: bool = False) -> DiagnosticError:
    command = shlex.join(["hclk8s", "import", str(declaration.address), _id_for(declaration, identity)])
    why = (
        "Someone deleted the object that state knows, and made another of its name."
        if was_ours
        else "It is not in state."
    )
    return declaration.error(f"{identity} already exists", f"{why} To manage it, import it:\n  {command}")


@dataclass(slots=True)
class ObjectPlanner:
    planning: Planning
    session: Session
    declaration: Declaration
    change: Change
    #: Why the instance must be replaced whatever its difference, if it must.
    forced: str
    import_id: str

    async def plan(self) -> Planned:
        own = self.planning.prior.at(self.change.address)
        self.declaration = self.declaration.continuing(own)
        record = await self._record(own)
        self.change.identity = self.declaration.identity
        if record is None:
            await self._create(replacing=own)
        else:
            await self._reconcile(record)
        return self._planned

    @property
    def _planned(self) -> Planned:
        return Planned(self.change, self.declaration, self.session)

    async def _record(self, own: Record | None) -> Record | None:
        """The record of the object that the block describes. An object is the same whichever block spells it."""
        prior, identity = self.planning.prior, self.declaration.identity
        namesakes = prior.about(identity) if identity and not self.declaration.is_partial else []
        # A block that this plan leaves out may still describe its object.
        others = (each for each in namesakes if self._is_in_plan(each))
        for record in (own, *others):
            if (
                record
                and record.identity == identity
                and await self.planning.run.sessions.shares_cluster(record, self.session)
            ):
                prior.claim(record)
                if record is not own:
                    self.change.moved_from = prior.moved_from.get(record.address, record.address)
                    status = Status.READY if record.status is Status.AWAITING_DELETION else record.status
                    return replace(record, address=self.change.address, status=status)
                return record
        return await self._imported() if own is None else None

    def _is_in_plan(self, record: Record) -> bool:
        subject, address = self.planning.run.subject, record.address.resource
        return bool(self.planning.binding) or subject.graph.includes(record.address) or not subject.block(address)

    async def _imported(self) -> Record | None:
        declaration, binding = self.declaration, self.planning.binding
        identity = declaration.identity
        if self.import_id:
            _, identity = declaration.type.parse_id(self.import_id)
            if declaration.kind and not declaration.kind.namespaced:
                identity = identity._replace(namespace="")
            named = Record(self.change.address, identity=identity)
            self.declaration = declaration = declaration.continuing(named)
            if declaration.identity not in (None, identity):
                detail = f"The ID names {identity}, but the block describes {declaration.identity}."
                raise declaration.error("The block describes another object", detail + " Apply would replace it.")
            self.declaration = declaration.named(identity)
        elif not (binding and identity and not declaration.is_partial and binding.selects(identity)):
            return None
        live = await self.session.live(declaration.kind, identity) if declaration.kind else None
        if isinstance(live, Unreadable):
            raise declaration.error(f"Cannot import {identity}", live.reason)
        if live is None and self.import_id:
            raise declaration.error(f"Cannot import {identity}", "It does not exist in the cluster.")
        if live is None:
            return None
        self.change.import_id = self.import_id or _id_for(declaration, identity)
        return self._foreign_record(identity, live)

    def _foreign_record(self, identity: Identity, live: ApiObject) -> Record:
        settings = {IMPORTED: True, PARTIAL: self.declaration.is_partial}
        return Record(self.change.address, identity=identity, uid=live["metadata"]["uid"], settings=settings)

    async def _reconcile(self, record: Record) -> None:
        assert record.identity
        kind, options = self.declaration.kind, self.planning.options
        live = await (self.session.live(kind, record.identity) if kind else self.session.live_for(record))
        if isinstance(live, Unreadable):
            await self._unseen(record, live)
        elif live is None and not options.refresh and not is_tentative(record):
            await self._unseen(record, None)
        elif live is None:
            await self._recreate(record)
        elif ours := recognised(record, live) or self._rebound(record, live):
            await self._compare(ours, live)
        else:
            await self._create(replacing=None)

    def _rebound(self, record: Record, live: ApiObject) -> Record | None:
        """Another object has the name of the record's. None if that is for the block to claim afresh."""
        assert record.identity
        binding = self.planning.binding
        if self.declaration.claims_existing or is_tentative(record):
            return None
        if self.import_id or (binding and binding.selects(record.identity)):
            self.change.import_id = self.import_id or _id_for(self.declaration, record.identity)
        elif not self.planning.run.subject.settings.accept_cluster:
            if self.planning.is_passive:
                return None
            raise exists_already(self.declaration, record.identity, was_ours=True)
        return self._foreign_record(record.identity, live)

    async def _unseen(self, record: Record, unreadable: Unreadable | None) -> None:
        """All that is known of the object is what state remembers, so only a change to the block is planned."""
        remembered = remembered_object(record)
        comparison = Comparison(self.declaration.wanted(record, remembered), record, remembered)
        self.change.unchecked = unreadable is not None
        self.change.work.record = record
        if self.forced:
            await self._replace(record, remembered, self.forced)
        elif record.sent and comparison.is_edited and not self.planning.is_passive:
            self.declaration = await check(self.declaration, self.session)
            self.change.work.live = remembered
            self._update(guessed(comparison, Doubt(Refusal.NO_RIGHTS)))
            self.change.drift = ()
        else:
            self._set_attributes(remembered)

    async def _recreate(self, record: Record) -> None:
        assert record.identity
        if is_tentative(record):
            # The request may yet arrive, so a generated name stays the same.
            self.change.work.record = record
        else:
            self.change.reason = "it was deleted from the cluster"
            self._refuse_empty_secret(record)
            self._forget_generated_name()
        await self._create(replacing=None)

    def _forget_generated_name(self) -> None:
        declaration = self.declaration
        self.declaration = replace(declaration, desired=declaration.type.encode(declaration.arguments))
        self.change.identity = self.declaration.identity

    def _refuse_empty_secret(self, record: Record) -> None:
        assert record.identity
        declaration = self.declaration
        is_imported_secret = kind_of(record.identity) == SECRET and record.settings.get(IMPORTED)
        if not is_imported_secret or declaration.desired.object.get("data") or self.planning.is_passive:
            return
        if ("f:data",) in declaration.wanted(record, remembered_object(record) | {"data": {}}).ignored:
            command = shlex.join(["hclk8s", "state", "rm", str(record.address)])
            raise declaration.error(
                f"{record.identity} would be made again with no data",
                "Its block ignores its data, so hclk8s never had the values. Restore the Secret and import it, "
                f"or declare its data. If an empty Secret is what you want, first run:\n  {command}",
            )

    async def _create(self, replacing: Record | None) -> None:
        """The server is asked about it later, together with the others: no reference has to wait for that."""
        if not self.planning.is_passive:
            self.declaration = await check(self.declaration, self.session)
            self.change.after = as_declared(self.declaration)
        self.change.action = Action.CREATE
        self.change.attributes = self.declaration.attributes(None, everything=self.planning.options.describe)
        if replacing:
            await self._supersede(replacing)

    async def _supersede(self, old: Record) -> None:
        """The block described another object before."""
        home = await self.planning.run.sessions.home_of(old) if old.identity else self.session
        live = await home.live_for(old) if old.identity else None
        ours = old if isinstance(live, Unreadable) else live and recognised(old, live)
        if not ours:
            return
        assert old.identity
        if self.declaration.identity_named("") is None or self.declaration.is_name_unknown:
            self._refuse_losing_data(old.identity, "Its name or namespace is known only after apply")
        shown = live if isinstance(live, dict) else remembered_object(old)
        change, new = self.change, self.declaration.identity
        change.action, change.work.record, change.work.live = Action.REPLACE, ours, shown
        change.work.supersedes, change.restarts_pods = True, kind_of(old.identity) in RUNS_PODS
        change.before = as_found(self.declaration.type, ours, shown, self.declaration.shape)
        change.prior_attributes = self._attributes_of(ours, shown)
        if new == old.identity:
            change.reason = "its provider now reaches another cluster"
            return
        places = {"kind": ("kind",), "namespace": ("metadata", "namespace"), "name": ("metadata", "name")}
        api_object = self.declaration.desired.object
        if self.declaration.name_prefix is not None:
            places["name"] = ("metadata", "generateName")
        change.replace_paths = tuple(
            self.declaration.type.argument_path(path, api_object)
            for part, path in places.items()
            if (dig(api_object, *path) or "") != getattr(old.identity, part)
        )

    async def _compare(self, record: Record, live: ApiObject) -> None:
        declaration, change = self.declaration, self.change
        wanted = declaration.wanted(record, live)
        if is_unadopted(record) and (is_known(wanted.object) or not self.planning.is_passive):
            record = adopted(
                record, wanted, declaration.desired, declaration.type, live, record.settings.get(FORMER_KEYS, ())
            )
        if record.inherited.faults:
            faults = declaration.type.provider_faults(declaration.desired, live)
            self.planning.run.warnings += [
                declaration.warning("Left as Terraform made it", text, path) for path, text in faults
            ]
        change.work.record, change.work.live = record, live
        comparison = Comparison(wanted, record, live)
        if self.planning.binding:
            self._keep(comparison, refreshed=False)
        elif reason := self.forced or self._reason_to_replace(record, live):
            await self._replace(record, live, reason)
        elif comparison.is_unchanged:
            self._keep(comparison, refreshed=True)
        elif not self.planning.options.refresh and not comparison.is_edited and comparison.secrets_match:
            self._keep(comparison, refreshed=False)
        elif self.planning.is_passive:
            show_update(change, declaration, comparison, guessed(comparison, None).after)
            self._keep(comparison, refreshed=False)
        else:
            await self._preview(comparison)

    def _reason_to_replace(self, record: Record, live: ApiObject) -> str:
        assert record.identity
        if self.planning.is_passive or self.declaration.is_partial:
            return ""
        if record.status is Status.TAINTED and _takes_data_along(record.identity, live):
            detail = f"Replacing it would delete what it holds, so that takes -replace={record.address}."
            self.planning.run.warnings.append(self.declaration.warning(f"{record.identity} is tainted", detail))
        elif record.status is Status.TAINTED:
            return "it is tainted"
        if live["metadata"].get("deletionTimestamp"):
            return "it is being deleted"
        if record.status is Status.PENDING and kind_of(record.identity) in RUNS_ONCE:
            wait = wait_for(self.declaration, first=True)
            return "it failed" if wait and progress(live, wait).state is FAILED else ""
        return ""

    def _keep(self, comparison: Comparison, *, refreshed: bool) -> None:
        record, live, declaration = comparison.record, comparison.live, self.declaration
        if refreshed and (comparison.is_edited or comparison.has_drifted or _differs_in_kind(comparison)):
            record = comparison.recorded(live, record.status)
        if record.status is Status.PENDING and not self.planning.is_passive:
            wait = wait_for(declaration, first=True)
            if wait and (state := progress(live, wait)).state is not DONE:
                self.change.action, self.change.reason = Action.WAIT, state.reason
            else:
                record = replace(record, status=Status.READY)
        if refreshed or (self.change.import_id and record.sent):
            imported = bool(record.settings.get(IMPORTED))
            settings = settings_for(declaration.desired, partial=declaration.is_partial, imported=imported)
            record = record if settings == record.settings else replace(record, settings=settings)
        if self.change.import_id:
            record = replace(record, api_version=live["apiVersion"])
            self.change.before = self.change.after = as_found(declaration.type, record, live, declaration.shape)
        self.change.work.record = record
        self._set_attributes(live, changing=self.change.action is Action.WAIT)

    def _attributes_of(self, record: Record, live: ApiObject) -> Value:
        declaration = self.declaration
        secrets = (*record.sensitive, *declaration.wanted().sensitive)
        return found_attributes(declaration.type, secrets, live, declaration.shape)

    def _set_attributes(self, live: ApiObject, *, changing: bool = False) -> None:
        everything = self.planning.options.describe
        self.change.attributes = self.declaration.attributes(live, changing=changing, everything=everything)
        self.change.prior_attributes = self.change.attributes

    async def _preview(self, comparison: Comparison) -> None:
        self.declaration = await check(self.declaration, self.session)
        if self.declaration.shape is not comparison.shape and not comparison.wanted.whole_lists:
            record, live = comparison.record, comparison.live
            comparison = Comparison(self.declaration.wanted(record, live), record, live)
        if self.declaration.kind is None or comparison.live["apiVersion"] != comparison.wanted.object["apiVersion"]:
            preview = guessed(comparison, Doubt(Refusal.MISSING_KIND, self.declaration.unserved()))
        else:
            preview = await preview_update(self.declaration, comparison, self.session)
        is_same = same(essence(preview.after), essence(comparison.live))
        if preview.immutable or (self.declaration.desired.replace_on_change and not is_same):
            await self._replace_for(preview)
        elif is_same and (preview.doubt is None or preview.doubt.refusal in (Refusal.NO_RIGHTS, Refusal.WEBHOOK_DOWN)):
            self._keep(comparison, refreshed=True)
        else:
            self._update(preview)

    def _update(self, preview: Preview) -> None:
        change, comparison = self.change, preview.comparison
        change.action, change.work.clashes = Action.UPDATE, comparison.clashes
        show_update(change, self.declaration, comparison, preview.after)
        self._set_attributes(_without_made_up(preview), changing=True)
        change.prior_attributes = self._attributes_of(comparison.record, comparison.live)
        if preview.doubt:
            self.planning.doubts.append((self._planned, preview.doubt))

    async def _replace_for(self, preview: Preview) -> None:
        declaration, comparison = self.declaration, preview.comparison
        assert comparison.record.identity
        identity, fields = comparison.record.identity, ", ".join(preview.immutable)
        paths = [field_path(field) for field in preview.immutable]
        if declaration.is_partial:
            raise declaration.error(f"{identity} cannot be patched", f"The server will not change {fields}.")
        why = f"The server will not change {fields}" if fields else "force_new is set"
        self._refuse_losing_data(identity, why, comparison.live, paths[0] if paths else ())
        await self._replace(
            comparison.record, comparison.live, f"{fields} cannot change" if fields else "force_new is set"
        )
        show_update(self.change, declaration, comparison, preview.after)
        self.change.restarts_pods = kind_of(identity) in RUNS_PODS
        self.change.replace_paths = tuple(declaration.type.argument_path(path, preview.after) for path in paths)

    def _refuse_losing_data(
        self, identity: Identity, why: str, live: ApiObject | None = None, path: ApiPath = ()
    ) -> None:
        if _takes_data_along(identity, live or {}) and not (self.forced or self.planning.is_passive):
            flag = shlex.quote(f"-replace={self.change.address}")
            raise self.declaration.error(
                f"{identity} cannot be changed in place",
                f"{why}, and replacing it would delete what it holds. If that is what you want, run again with {flag}.",
                path,
            )

    async def _replace(self, record: Record, live: ApiObject, reason: str) -> None:
        assert record.identity
        self._refuse_empty_secret(record)
        self._forget_generated_name()
        await self._create(replacing=None)
        change, declaration = self.change, self.declaration
        change.action, change.reason = Action.REPLACE, reason
        change.work.record, change.work.live = record, live
        change.before = as_found(declaration.type, record, live, declaration.shape)
        change.prior_attributes = self._attributes_of(record, live)
        change.restarts_pods = kind_of(record.identity) in RUNS_PODS
        if change.identity == record.identity:
            # Only the block's own setting counts here, not one that has spread from what depends on it.
            change.create_before_destroy = declaration.node.resource.lifecycle.create_before_destroy
        if change.identity != record.identity or declaration.is_partial:
            return
        if change.create_before_destroy:
            raise declaration.error(
                f"{record.identity} cannot be created before it is destroyed",
                f"It must be replaced, as {reason}, and two objects cannot have one name. "
                "Give it a new name, use generate_name, or remove create_before_destroy.",
            )
        if declaration.kind and (doubt := await preview_creation(declaration, self.session, replacing=True)):
            self.planning.doubts.append((self._planned, doubt))


def _differs_in_kind(comparison: Comparison) -> bool:
    """Whether the record is out of date in something other than field values."""
    record, wanted = comparison.record, comparison.wanted
    return (record.manager, record.sensitive, record.inherited) != (
        wanted.manager,
        wanted.sensitive,
        comparison.inherited,
    )


def _takes_data_along(identity: Identity, live: ApiObject) -> bool:
    if kind_of(identity) == STATEFUL_SET:
        return bool(dig(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete")
    return kind_of(identity) in HOLDS_DATA


def _without_made_up(preview: Preview) -> ApiObject:
    after, comparison = preview.after, preview.comparison
    assert comparison.record.identity
    if kind_of(comparison.record.identity) != SERVICE:
        return after
    real = {
        value for tree in (comparison.live, comparison.body) for path, value in leaves(tree) if _ALLOCATED & {*path}
    }
    for path, value in leaves(preview.after):
        if _ALLOCATED & {*path} and value not in real:
            after = with_value(after, path, UNKNOWN)
    return after
