"""Standing by while a rehearsal waits for workloads, so that the wait ends as soon as its outcome is certain."""

import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, field

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.inspection import inspect_namespace
from hclk8s.cluster.kinds import CLAIM, POD, STORAGE_CLASS, VOLUME
from hclk8s.cluster.pod_needs import claims_of_workload
from hclk8s.cluster.readiness import DONE, progress
from hclk8s.cluster.troubles import Trouble
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, Identity, dig, identity_of
from hclk8s.providers.stand_ins.marks import MANAGER, marked
from hclk8s.providers.stand_ins.supplies import Supplies

#: Seconds between two looks.
PAUSE = 0.4
#: By topic, the seconds that a trouble must last. No registry recovers in the sandbox, and no node is added.
_PATIENCE = {"image": 0, "crash": 0, "creation": 2, "quota": 4}
_PATIENCE_OTHERWISE = 20
#: The controller manager binds a claim, or asks for a volume, within this many seconds.
_BINDING = 1.5
_NO_PROVISIONER = "kubernetes.io/no-provisioner"


class Attendant(Struct, eq=False):
    """Its methods run on the workers' threads."""

    supplies: Supplies
    _first_seen: dict[tuple[Identity, str], float] = field(default_factory=dict)

    @property
    def cluster(self) -> Cluster:
        return self.supplies.cluster

    def attend(self, lives: Sequence[ApiObject]) -> None:
        """Help workloads and claims along. Raises if one will never be ready."""
        unready = [each for each in lives if not is_ready(each)]
        for namespace in {each["metadata"]["namespace"] for each in unready}:
            batch = [each for each in unready if each["metadata"]["namespace"] == namespace]
            for live, finding in zip(batch, inspect_namespace(self.cluster, namespace, batch), strict=True):
                for name in claims_of_workload(live):
                    if claim := self.cluster.get(CLAIM, namespace, name):
                        self._bind(claim)
                if finding.trouble:
                    self._weigh(identity_of(live), finding.trouble)

    def finish(self, pod: ApiObject) -> None:
        """The simulated node ends only the pods of Jobs. This one is waited for until it ends."""
        if dig(pod, "status", "phase") == "Running" and is_ready(pod) and pod["spec"]["restartPolicy"] != "Always":
            end_pod(self.cluster, pod, "Succeeded")

    def has_outlasted(self, identity: Identity) -> bool:
        """Whether the object has been in trouble for longer than any takes to show in its status."""
        return self._age(identity, "any") > _PATIENCE_OTHERWISE

    def _age(self, identity: Identity, topic: str) -> float:
        return time.monotonic() - self._first_seen.setdefault((identity, topic), time.monotonic())

    def _weigh(self, identity: Identity, trouble: Trouble) -> None:
        is_passing = trouble.topic == "quota" and trouble.patience is None
        if is_passing or (self.supplies.awaits_others and _PATIENCE.get(trouble.topic) != 0):
            # A controller's pause between attempts grows with the time for which it has failed.
            self._first_seen[identity, trouble.topic] = time.monotonic() + self._age(identity, "held")
            return
        # A controller that was refused for want of something that has come since takes a while to try again.
        is_outdated = any(words in trouble.reason for words in ("not found", "was found", "status unknown"))
        topic = "" if trouble.topic == "creation" and is_outdated else trouble.topic
        if self._age(identity, trouble.topic) >= _PATIENCE.get(topic, _PATIENCE_OTHERWISE):
            raise error(f"{identity} will not become ready", f"{trouble.reason[0].upper()}{trouble.reason[1:]}")

    def _bind(self, claim: ApiObject) -> None:
        """Make up the volume for a claim that nothing provisions."""
        identity, spec = identity_of(claim), claim["spec"]
        if is_ready(claim) or self.supplies.outlook.awaits(VOLUME.name) or self._age(identity, "unbound") < _BINDING:
            return
        class_name, named = spec.get("storageClassName") or "", spec.get("volumeName")
        storage_class = self.cluster.get(STORAGE_CLASS, "", class_name) if class_name else None
        if storage_class and storage_class["provisioner"] != _NO_PROVISIONER and not named:
            return
        if self.supplies.outlook.supplier_of(Identity(STORAGE_CLASS.group, STORAGE_CLASS.name, "", class_name)):
            return
        for volume in self.cluster.list(VOLUME):
            is_offered = volume["spec"].get("storageClassName", "") == class_name and "claimRef" not in volume["spec"]
            is_own = identity_of(volume) in self.supplies.outlook.defined
            if volume["metadata"]["name"] == named or (is_offered and is_own and not named):
                if dig(storage_class, "volumeBindingMode") != "WaitForFirstConsumer":
                    self._weigh(identity, Trouble("unbound", f"{identity_of(volume)} does not match it."))
                return
        volume = _volume_for(claim)
        with suppress(ApiError):  # Another step's wait may have made it.
            self.cluster.create(VOLUME, volume, namespace="", manager=MANAGER)
        subject = str(identity_of(volume)) if named else "A PersistentVolume"
        self.supplies.pretences.add(Pretence(Pretended.EXPECTED, subject, f"for {identity}"))


def is_ready(live: ApiObject) -> bool:
    return progress(live, Wait(ready=True)).state is DONE


def end_pod(cluster: Cluster, pod: ApiObject, phase: str) -> None:
    _, _, namespace, name = identity_of(pod)
    with suppress(ApiError):  # It may have gone.
        cluster.merge_patch(POD, namespace, name, {"status": {"phase": phase}}, manager=MANAGER, subresource="status")


def _volume_for(claim: ApiObject) -> ApiObject:
    """It has the simulated node's driver, so that the node deletes it after the claim."""
    metadata, wanted = claim["metadata"], claim["spec"]
    name = wanted.get("volumeName") or f"stand-in-{metadata['uid']}"
    spec = {key: wanted[key] for key in ("accessModes", "storageClassName", "volumeMode") if key in wanted} | {
        "capacity": {"storage": wanted["resources"]["requests"]["storage"]},
        "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        "csi": {"driver": "sandbox.hclk8s", "volumeHandle": name},
        "persistentVolumeReclaimPolicy": "Delete",
    }
    return marked({"apiVersion": "v1", "kind": VOLUME.name, "metadata": {"name": name}, "spec": spec})
