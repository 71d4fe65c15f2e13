"""What Helm itself has recorded of a release, read from its Secrets or ConfigMaps."""

import base64
import gzip
import json
import shlex
import zlib
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from msgspec import Struct

from hclk8s.base.structs import replace, showing
from hclk8s.cluster.errors import ApiError
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.objects import Kind, dig
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind

#: By the names that Helm accepts for a storage driver, where that keeps its records.
_DRIVERS = {
    **dict.fromkeys(("", "secret", "secrets"), "Secret"),
    **dict.fromkeys(("configmap", "configmaps"), "ConfigMap"),
}


class NotInspectable(Exception):
    """The release's record cannot be read. The message says why, as the end of a sentence."""

    def __init__(self, why: str, *, is_forbidden: bool = False) -> None:
        super().__init__(why)
        #: The plugin cannot read the record either, and would say that the release has gone.
        self.is_forbidden = is_forbidden


class Revision(Struct, frozen=True):
    namespace: str
    number: int
    status: str
    time: str
    manifest: str
    hooks_manifest: str
    #: The values that the user gave, secrets included.
    values: Mapping[str, Any]
    #: Its `metadata`, `templates`, `values`, `schema` and `files`. Helm records no subchart.
    chart: Mapping[str, Any]
    #: The field managers of the object that holds the record.
    writers: tuple[str, ...] = ()

    __repr__ = showing("namespace", "number", "status", "time", "writers")


def read_revision(encoded: bytes | str) -> Revision:
    """Helm encodes its record as JSON, compressed with gzip, in base64."""
    data = json.loads(gzip.decompress(base64.b64decode(encoded)))
    return Revision(
        data.get("namespace", ""),
        data["version"],
        data["info"]["status"],
        data["info"].get("last_deployed", ""),
        data.get("manifest", ""),
        "\n---\n".join(each.get("manifest", "") for each in data.get("hooks") or ()),
        data.get("config") or {},
        data.get("chart") or {},
    )


class ReleaseHistory(Struct, frozen=True):
    reader: ClusterReader
    kind: Kind
    namespace: str
    name: str
    #: The status of each revision that Helm still keeps.
    statuses: Mapping[int, str]

    @classmethod
    async def of(
        cls, reader: ClusterReader, driver: str, namespace: str, name: str, *, fresh: bool = False
    ) -> "ReleaseHistory":
        """Raises `NotInspectable`. Any other failure, such as an expired token, is an error."""
        await reader.cluster()
        if (kind := built_in_kind("v1", _DRIVERS.get(driver.lower(), ""))) is None:
            raise NotInspectable(f'Helm keeps its record with the driver "{driver}"')

        async def labels() -> list[dict[str, str]] | None:
            try:
                listed = await reader.request(
                    lambda cluster: cluster.list(kind, namespace, labels="owner=helm", metadata_only=True)
                )
            except ApiError as refusal:
                if refusal.status != HTTPStatus.FORBIDDEN:
                    raise
                return None
            return [each["metadata"]["labels"] for each in listed]

        if (found := await (labels() if fresh else reader.once(("helm", kind, namespace), labels))) is None:
            raise NotInspectable(f"this account may not list the {kind.name}s in {namespace}", is_forbidden=True)
        ours = (each for each in found if each.get("name") == name and each.get("version", "").isdigit())
        return cls(reader, kind, namespace, name, {int(each["version"]): each.get("status", "") for each in ours})

    @property
    def latest(self) -> int:
        """0 if there is no release."""
        return max(self.statuses, default=0)

    @property
    def exists(self) -> bool:
        return bool(self.statuses) and self.statuses[self.latest] != "uninstalled"

    @property
    def deployed(self) -> int:
        """The last revision that succeeded, or 0."""
        return max(
            (number for number, status in self.statuses.items() if status in ("deployed", "superseded")), default=0
        )

    def record_name(self, number: int) -> str:
        return f"sh.helm.release.v1.{self.name}.v{number}"

    async def revision(self, number: int) -> Revision:
        name = self.record_name(number)
        try:
            stored = await self.reader.fetch(self.kind, self.namespace, name)
            encoded = dig(stored, "data", "release")
            revision = read_revision(base64.b64decode(encoded) if self.kind.name == "Secret" else encoded)
            return replace(
                revision, writers=tuple(each["manager"] for each in dig(stored, "metadata", "managedFields") or ())
            )
        except ApiError as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN:
                raise
            raise NotInspectable(f"this account may not read {self.kind.name} {name}") from None
        except (ValueError, TypeError, LookupError, OSError, EOFError, zlib.error):
            raise NotInspectable(f"{self.kind.name} {name} is not a record that hclk8s can read") from None

    def refuse_pending(self) -> None:
        """Helm starts nothing while a revision is pending, and a run that was killed leaves one so for good."""
        if (status := self.statuses.get(self.latest, "")).startswith("pending"):
            words = ["rollback", self.name, str(self.deployed)] if self.deployed else ["uninstall", self.name]
            command = shlex.join(["helm", *words, "--namespace", self.namespace])
            detail = f"Helm is still at work on revision {self.latest}, or was killed. If it was killed, recover with:"
            raise error(f"The release {self.namespace}/{self.name} is {status}", f"{detail}\n  {command}")
