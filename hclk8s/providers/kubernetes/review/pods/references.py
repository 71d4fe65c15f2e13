"""Whether what a pod refers to will be there: Secrets, ConfigMaps, their keys, claims, its account and classes."""

from hclk8s.cluster.kinds import CLAIM, SERVICE_ACCOUNT, STORAGE_CLASS, VOLUME
from hclk8s.cluster.pod_needs import ADMISSION_FIELDS, KINDS, Need, needs_of_workload, place_of
from hclk8s.engine.model.changes import Change
from hclk8s.hcl.diagnostics import did_you_mean, quoted_key
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, Kind, dig
from hclk8s.providers.kubernetes.blocks.kinds import TOKEN_SECRET_TYPE
from hclk8s.providers.kubernetes.review.pods.future import Future, identity_in
from hclk8s.providers.kubernetes.review.pods.limits import amounts
from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject, keys_of
from hclk8s.providers.kubernetes.review.pods.supply import Supply
from hclk8s.providers.kubernetes.review.pods.workloads import Obstacle, Workload
from hclk8s.providers.stand_ins.marks import is_stand_in
from hclk8s.providers.stand_ins.typos import near_name

#: Nobody puts anything in this namespace, so what it has is what an operator gives to every one, as Istio does its CA.
_BARE = "kube-node-lease"


class References:
    def __init__(self, future: Future, supply: Supply) -> None:
        self._future, self._supply = future, supply

    async def of(self, workload: Workload) -> list[Obstacle]:
        spec = dig(workload.known, *workload.spec_path) or {}
        templates = [dig(each, "metadata", "name") for each in workload.claim_templates]
        volumes = [each for each in spec.get("volumes", ()) if each.get("name") not in templates]
        needs = dict.fromkeys(
            needs_of_workload({"apiVersion": "v1", "kind": "Pod", "spec": spec | {"volumes": volumes}})
        )
        found = [await self._unmet(each, workload, spec) for each in needs]
        if workload.is_touched:
            found += await self._unprovisioned_templates(workload, spec)
        return list({each.text: each for each in reversed(found) if each}.values())[::-1]

    async def _unmet(self, need: Need, workload: Workload, spec: ApiObject) -> Obstacle | None:
        future, kind = self._future, KINDS[need.kind]
        wanted = identity_in(kind, workload.namespace, need.name)
        planned, user = future.planned.get(wanted), workload.change
        write = planned if planned and planned.is_written else None
        if (kind, need.name) == (SERVICE_ACCOUNT, "default") or not (workload.is_touched or write):
            return None
        found = await future.then(kind, wanted)
        if found is None:
            obstacle = await self._absent(kind, wanted, user, f"It needs {wanted}", workload.planned)
        elif not isinstance(found, dict):
            return None
        elif write and write.before is None and workload.precedes(write):
            text = f"It needs {wanted}, which Helm creates only after this hook has ended."
            obstacle = Obstacle(text)
        elif kind is CLAIM:
            is_waiting = not write and dig(found, "status", "phase") == "Pending"
            obstacle = await self.unprovisioned(found, user) if is_waiting else None
        elif key := self._absent_key(need, wanted, found, workload.planned):
            return self._without_key(key, wanted, found, (*workload.spec_path, *place_of(need, spec, key)))
        else:
            return None
        is_refusal = kind in ADMISSION_FIELDS.values()
        path = (*workload.spec_path, *place_of(need, spec))
        return obstacle and obstacle._replace(path=path, is_refusal=is_refusal)

    async def _absent(
        self, kind: Kind, wanted: Identity, user: Change | None, opening: str, asker: PlannedObject | None = None
    ) -> Obstacle | None:
        future = self._future
        if future.may_gain(kind, wanted.namespace, wanted.name) or self._supply.is_promised(wanted, asker):
            return None
        described = future.beside(wanted)
        if removal := described.get(wanted):
            successors = (name for name, each in described.items() if each.after and each.change is removal.change)
            renamed = next(successors, None) if removal.change.supersedes else None
            fate = f'renames to "{renamed.name}"' if renamed else "deletes"
            return Obstacle(f"{opening}, which this plan {fate}.", cause=removal)
        if future.is_new(wanted.namespace) and isinstance(
            await future.now(kind, wanted._replace(namespace=_BARE)), dict
        ):
            return None
        names = {name.name for name, each in described.items() if each.after}
        if not future.is_rehearsal:
            listed = await future.all_now(kind, wanted.namespace, metadata_only=True) or ()
            names |= {each["metadata"]["name"] for each in listed} - {name.name for name in described}
        text = f"{opening}, which neither exists nor is in this plan."
        if slip := near_name(wanted.name, names):
            return Obstacle(f'{text} Did you mean "{slip}"?')
        if future.is_rehearsal:  # It gets a stand-in.
            return None
        if supplier := self._supply.possible_supplier(wanted, user):
            return Obstacle(f"{text} Perhaps {supplier} makes it.", is_doubtful=True)
        return Obstacle(text + did_you_mean(wanted.name, names))

    def _absent_key(self, need: Need, wanted: Identity, found: ApiObject, asker: PlannedObject | None) -> str | None:
        keys = keys_of(found)
        if keys is None or (key := next((each for each in need.keys if each not in keys), None)) is None:
            return None
        # An object with no data at all is there for a program to fill.
        is_blank = not keys and not self._had_key(wanted, key)
        is_filled = is_blank or found.get("type") == TOKEN_SECRET_TYPE or self._supply.is_promised(wanted, asker)
        is_patched = any(each.amend for each in self._future.nameless)
        return None if is_filled or is_patched or (self._future.is_rehearsal and is_stand_in(found)) else key

    def _had_key(self, wanted: Identity, key: str) -> bool:
        planned = self._future.planned.get(wanted)
        return bool(planned and planned.before and key in (keys_of(planned.before) or ()))

    def _without_key(self, key: str, wanted: Identity, found: ApiObject, path: ApiPath) -> Obstacle:
        opening, keys = f"It needs the key {quoted_key(key)} of {wanted}", keys_of(found) or ()
        # Any other key of a Secret may itself be secret.
        advice = did_you_mean(key, filter(None, [near_name(key, keys)]) if wanted.kind == "Secret" else keys)
        if self._had_key(wanted, key):
            return Obstacle(f"{opening}, which this plan removes.{advice}", path, self._future.planned[wanted])
        return Obstacle(f"{opening}, which has no such key.{advice}", path)

    async def _unprovisioned_templates(self, workload: Workload, spec: ApiObject) -> list[Obstacle | None]:
        templates: dict[ApiPath, ApiObject] = {}
        for index, each in enumerate(workload.claim_templates):
            last = (dig(workload.known, "spec", "ordinals", "start") or 0) + workload.replicas - 1
            claim = identity_in(CLAIM, workload.namespace, f"{dig(each, 'metadata', 'name')}-{workload.name}-{last}")
            if await self._future.then(CLAIM, claim) is None:
                metadata = {"namespace": claim.namespace, "name": claim.name}
                templates["spec", "volumeClaimTemplates", index] = each | {"metadata": metadata}
        for index, volume in enumerate(spec.get("volumes", ())):
            if template := dig(volume, "ephemeral", "volumeClaimTemplate"):
                templates[(*workload.spec_path, "volumes", index, "ephemeral", "volumeClaimTemplate")] = template
        return [await self.unprovisioned(each, workload.change, path) for path, each in templates.items()]

    async def unprovisioned(self, claim: ApiObject, user: Change | None, path: ApiPath = ()) -> Obstacle | None:
        """What keeps a new claim from being bound, if its class does not exist and no volume matches."""
        future, name = self._future, dig(claim, "spec", "storageClassName")
        if not (name and isinstance(name, str)) or dig(claim, "spec", "volumeName") is not None:
            return None
        wanted = identity_in(STORAGE_CLASS, "", name)
        if await future.then(STORAGE_CLASS, wanted) is not None or future.may_gain(VOLUME, ""):
            return None
        volumes = await future.all_then(VOLUME)
        if volumes is None or any(_may_bind(each, claim) for each in volumes):
            return None
        opening = f"No volume matches its claim, and that names {wanted}"
        obstacle = await self._absent(STORAGE_CLASS, wanted, user, opening)
        return obstacle and obstacle._replace(path=(*path, "spec", "storageClassName"))


def _may_bind(volume: ApiObject, claim: ApiObject) -> bool:
    offer, wish = volume["spec"], claim["spec"]
    if holder := offer.get("claimRef"):
        return all(holder.get(each) == dig(claim, "metadata", each) for each in ("namespace", "name"))
    size, asked = (
        amounts(each).get("storage", 0) for each in (offer.get("capacity"), dig(wish, "resources", "requests"))
    )
    has_modes = {*wish.get("accessModes", ())} <= {*offer.get("accessModes", ())}
    return offer.get("storageClassName") == wish["storageClassName"] and size >= asked and has_modes
