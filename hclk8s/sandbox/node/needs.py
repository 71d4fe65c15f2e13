"""What a pod needs before it can start: ConfigMaps, Secrets, their keys, and claims."""

from collections.abc import Iterator
from typing import NamedTuple

from hclk8s.mapping.objects import ApiObject, dig


class Need(NamedTuple):
    kind: str  # "ConfigMap" or "Secret"
    name: str
    keys: tuple[str, ...] = ()

    def complaint(self, found: ApiObject | None, namespace: str) -> str:
        """What a kubelet says if the object that it found does not meet this need; else empty."""
        if found is None:
            return f'{self.kind.lower()} "{self.name}" not found'
        present = {*(found.get("data") or ()), *(found.get("binaryData") or ())}
        absent = [key for key in self.keys if key not in present]
        return f"couldn't find key {absent[0]} in {self.kind} {namespace}/{self.name}" if absent else ""


_KINDS = {
    "configMap": "ConfigMap",
    "configMapRef": "ConfigMap",
    "configMapKeyRef": "ConfigMap",
    "secret": "Secret",
    "secretRef": "Secret",
    "secretKeyRef": "Secret",
}


def needs_of_container(container: ApiObject) -> Iterator[Need]:
    for source in container.get("envFrom", ()):
        yield from _needs_of(source)
    for variable in container.get("env", ()):
        yield from _needs_of(variable.get("valueFrom", {}))


def needs_of_volume(volume: ApiObject) -> Iterator[Need]:
    for source in dig(volume, "projected", "sources") or [volume]:
        # Nearly every pod mounts this one, which the control plane always supplies.
        yield from (need for need in _needs_of(source) if need.name != "kube-root-ca.crt")


def claims_of(pod: ApiObject) -> Iterator[str]:
    for volume in pod["spec"].get("volumes", ()):
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            yield f"{pod['metadata']['name']}-{volume['name']}"


def _needs_of(source: ApiObject) -> Iterator[Need]:
    for field, kind in _KINDS.items():
        reference = source.get(field)
        if reference and not reference.get("optional"):
            keys = tuple(item["key"] for item in reference.get("items", [reference]) if "key" in item)
            yield Need(kind, reference.get("name") or reference.get("secretName", ""), keys)
