"""Making up what a step's pods lack, unless the lack is a mistake or the run will still supply it."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import CONFIG_MAP, SECRET
from hclk8s.cluster.pod_needs import KINDS, Need, needs_of_workload
from hclk8s.cluster.refusals import Refusal, classify
from hclk8s.cluster.suppliers import names_in_commands
from hclk8s.engine.model.changes import Change
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, error
from hclk8s.hcl.made_up import made_up_text
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import TOKEN_SECRET_TYPE
from hclk8s.providers.stand_ins.marks import MANAGER, is_stand_in
from hclk8s.providers.stand_ins.objects import bare_object
from hclk8s.providers.stand_ins.outlook import Outlook
from hclk8s.providers.stand_ins.typos import near_name

_WITH_KEYS = (SECRET.name, CONFIG_MAP.name)
#: Seconds in which no step has got on, after which one that was to supply something is taken to have failed.
_STANDSTILL = 45


class Supplies(Struct, eq=False, dict=True):
    """For the workloads of one change. Its methods run on the workers' threads."""

    cluster: Cluster
    change: Change
    outlook: Outlook
    pretences: set[Pretence]
    workloads: Sequence[ApiObject]
    #: Those of the workloads that are a release's hooks.
    hooks: Sequence[ApiObject] = ()

    def __post_init__(self) -> None:
        #: What is not known to be there yet, with the keys that are read of it.
        self.lacking: dict[Identity, set[str]] = defaultdict(set)
        self._users: dict[Identity, str] = {}
        #: Whether another step has yet to write something that is lacking.
        self.awaits_others = False
        for workload in self.workloads:
            for need in needs_of_workload(workload):
                kind = KINDS[need.kind]
                namespace = workload["metadata"].get("namespace", "default") if kind.namespaced else ""
                identity = Identity(kind.group, kind.name, namespace, need.name)
                self.lacking[identity].update(need.keys)
                self._users[identity] = f"{workload['kind']} {workload['metadata'].get('name', '')}"

    def supply_once(self) -> list[Diagnostic]:
        """For pods that nothing waits for. The real apply would pass, so a mistake fails no step."""
        for identity in list(self.lacking):
            if self.outlook.supplier_of(identity):
                del self.lacking[identity]
        try:
            self.supply()
        except DiagnosticError as mistake:
            address = str(self.change.address)
            self.pretences.add(Pretence(Pretended.STUCK, address))
            return [replace(each, severity=Severity.WARNING, address=address) for each in mistake.diagnostics]
        return []

    def supply(self) -> None:
        """Raises if a pod lacks something by mistake."""
        awaited = None
        for identity, keys in list(self.lacking.items()):
            kind, supplier = KINDS[identity.kind], self.outlook.supplier_of(identity)
            live = self.cluster.get(kind, identity.namespace, identity.name)
            need = Need(kind.name, identity.name, tuple(sorted(keys)))
            if supplier and supplier.address == self.change.address:
                is_met = live is not None and self._has_keys(identity, need, live, is_final=False)
            elif supplier and need.complaint(live, identity.namespace):
                is_met, awaited = False, (identity, supplier)
                self._refuse_deadlock(identity, supplier)
                if failed := self.outlook.failure_before(supplier):
                    raise self._mistake(identity, f"That will not be written, since {failed} has failed.")
            elif live is None:
                is_met = self._create(kind, identity, need)
            else:
                is_met = self._has_keys(identity, need, live, is_final=True)
            if is_met:
                del self.lacking[identity]
        self.awaits_others = awaited is not None
        if awaited is None:
            self.outlook.moved_at = time.monotonic()
        elif time.monotonic() - self.outlook.moved_at > _STANDSTILL:
            raise self._mistake(awaited[0], f"{awaited[1].address} was to write it, and has not.")

    def check_keys(self, objects: Iterable[ApiObject]) -> None:
        """Raises if one of a release's own objects will lack a key. An empty one is for its operator to fill."""
        for each in objects:
            identity = identity_of(each)
            need = Need(identity.kind, identity.name, tuple(sorted(self.lacking.get(identity, ()))))
            complaint = need.complaint(each, identity.namespace)
            if complaint and _has_data(each) and not self._hook_naming(identity):
                raise self._mistake(identity, f"The kubelet would say: {complaint}.")

    def _refuse_deadlock(self, identity: Identity, supplier: Change) -> None:
        """Between two objects, the order of the steps lets the wait give way. With a release it cannot."""
        is_ordered = isinstance(supplier, ObjectChange) and isinstance(self.change, ObjectChange)
        if not is_ordered and str(self.change.address.resource) in supplier.schedule.dependencies:
            raise self._mistake(identity, f"{supplier.address} writes it only once {self.change.address} is ready.")

    def _create(self, kind: Kind, identity: Identity, need: Need) -> bool:
        if identity.name == "default" and kind.name == "ServiceAccount":
            return True  # The controller manager is about to make it.
        maker = self._maker_of(identity)
        if not maker and (near := near_name(identity.name, self._neighbours(kind, identity))):
            raise self._mistake(identity, f'Nothing defines it. Did you mean "{near}"?')
        body = bare_object(kind.api_version, identity) | _data_for(need)
        try:
            self.cluster.create(kind, body, namespace=identity.namespace, manager=MANAGER)
        except ApiError as refusal:
            if classify(refusal) in (Refusal.MISSING_NAMESPACE, Refusal.ALREADY_EXISTS):
                return False
            raise
        self._list(identity)
        return True

    def _has_keys(self, identity: Identity, need: Need, live: ApiObject, *, is_final: bool) -> bool:
        """Fill in the keys, if a program would have. Unless the object `is_final`, this change may yet write them."""
        if is_stand_in(live):
            self._list(identity)
        complaint = need.complaint(live, identity.namespace)
        if not complaint or live.get("type") == TOKEN_SECRET_TYPE:
            return True
        was_filled = any(each["manager"] == MANAGER for each in live["metadata"].get("managedFields", ()))
        is_blank = not _has_data(live) and (_is_of_a_release(live) or self._maker_of(identity))
        if not (was_filled or is_blank or is_stand_in(live) or self._hook_naming(identity)):
            if is_final:
                raise self._mistake(identity, f"The kubelet would say: {complaint}.")
            return False
        absent = need._replace(keys=need.absent_from(live))
        self.cluster.merge_patch(KINDS[need.kind], identity.namespace, need.name, _data_for(absent), manager=MANAGER)
        if not is_stand_in(live):
            self.pretences.add(Pretence(Pretended.SUPPLIED, f"The keys of {identity}", f"for {self.change.address}"))
        return True

    def _maker_of(self, identity: Identity) -> str:
        """The operator's object or the hook that names it, other than as something that the hook needs."""
        if identity.kind not in _WITH_KEYS:
            return ""
        custom = self.outlook.mentions.get(identity.name)
        is_near = custom and custom.namespace in ("", identity.namespace)
        return self._hook_naming(identity) or (str(custom) if is_near else "")

    def _hook_naming(self, identity: Identity) -> str:
        for hook in self.hooks:
            if identity.name in names_in_commands(hook):
                return f"the hook {hook['metadata'].get('name', '')}"
        return ""

    def _neighbours(self, kind: Kind, identity: Identity) -> set[str]:
        """The plan does not list the objects of a release that it leaves as it is."""
        listed = self.cluster.list(kind, identity.namespace, metadata_only=True)
        installed = {each["metadata"]["name"] for each in listed if _is_of_a_release(each)}
        return (installed | {each.name for each in self.outlook.defined if each[:3] == identity[:3]}) - {identity.name}

    def _list(self, identity: Identity) -> None:
        maker = self._maker_of(identity) or ("a hook" if self.hooks and identity.kind in _WITH_KEYS else "")
        remark = f"for {self.change.address}" + (f", in place of {maker}" if maker else "")
        self.pretences.add(Pretence(Pretended.SUPPLIED if maker else Pretended.EXPECTED, str(identity), remark))

    def _mistake(self, identity: Identity, why: str) -> Exception:
        return error(f"{self._users[identity].strip()} will not start", f"It needs {identity}. {why}")


def _data_for(need: Need) -> ApiObject:
    values = {key: made_up_text(need.kind, need.name, key) for key in need.keys}
    return {"stringData" if need.kind == SECRET.name else "data": values} if values else {}


def _has_data(api_object: ApiObject) -> bool:
    return bool(api_object.get("data") or api_object.get("binaryData"))


def _is_of_a_release(live: ApiObject) -> bool:
    return dig(live, "metadata", "annotations", "meta.helm.sh/release-name") is not None
