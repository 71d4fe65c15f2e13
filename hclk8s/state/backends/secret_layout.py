"""How a state and its journal are laid out in Secrets. No request is made here.

A payload (a saved state, or one batch of the journal) is compressed and cut into pieces. The first piece goes into
an anchor Secret, with a manifest that counts the others. Those are written before it, so the one write of the anchor
makes the whole payload appear.
"""

import base64
import gzip
import hashlib
import re
import uuid
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from hclk8s.base.immutable import immutable
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.format.current import (
    VERSION,
    damaged,
    header_from_json,
    header_to_json,
    load_state,
    replay,
)
from hclk8s.state.format.documents import Damage, expect_fields, read_json, write_json
from hclk8s.state.format.secret_keys import with_public_keys
from hclk8s.state.model import State, Version

WORKSPACE_ANNOTATION = "hclk8s-workspace"

#: A Secret holds 1 MiB.
_PIECE_BYTES = 900 * 1024
#: Terraform finds its state by these, so a backend's `labels` may not put them on ours.
_TERRAFORM_LABELS = ("tfstate", "tfstateSecretSuffix", "tfstateWorkspace")


class Manifest(NamedTuple):
    version: Version
    generation: str  # random, new with each save; shared by a saved state and its journal
    payload: str  # random; names the further pieces
    pieces: int  # 0 in the head of a state that was never saved
    writer: str  # the ID of the lock under which it was written
    format_version: int = VERSION  # of the payload, which taking the lock does not rewrite


def random_name() -> str:
    return uuid.uuid4().hex[:12]


def _digest(*texts: str) -> str:
    return hashlib.sha256(write_json(texts)).hexdigest()[:16]


def heads_selector(suffix: str) -> str:
    """Selects one Secret for each workspace."""
    return f"hclk8s-backend={_digest(suffix)},hclk8s-role=head"


def secret_bytes(secret: ApiObject, key: str) -> bytes:
    return base64.b64decode(dig(secret, "data", key) or "")


def split(content: bytes) -> list[bytes]:
    packed = gzip.compress(content, compresslevel=3, mtime=0)
    return [packed[start : start + _PIECE_BYTES] for start in range(0, len(packed), _PIECE_BYTES)]


@immutable(slots=False)
class Layout:
    namespace: str
    suffix: str
    workspace: str
    labels: Mapping[str, str]

    @property
    def head(self) -> str:
        """The anchor of the saved state. The digest tells apart the names that read alike once made fit for a name."""
        readable = "-".join(re.findall("[a-z0-9]+", f"{self.workspace} {self.suffix}".lower()))[:100]
        return f"hclk8s-{readable}-{_digest(self.suffix, self.workspace)}"

    @property
    def selector(self) -> str:
        return f"hclk8s-state={_digest(self.suffix, self.workspace)}"

    def batch(self, generation: str, number: int) -> str:
        return f"{self.head}-journal-{generation}-{number}"

    def metadata(self, name: str, role: str) -> dict[str, Any]:
        labels = {key: value for key, value in self.labels.items() if key not in _TERRAFORM_LABELS} | {
            "app.kubernetes.io/managed-by": "hclk8s",
            "hclk8s-backend": _digest(self.suffix),
            "hclk8s-state": _digest(self.suffix, self.workspace),
            "hclk8s-role": role,
        }
        annotations = {WORKSPACE_ANNOTATION: self.workspace}
        return {"name": name, "namespace": self.namespace, "labels": labels, "annotations": annotations}

    def anchor(self, name: str, manifest: Manifest, first_piece: bytes) -> ApiObject:
        fields = manifest._asdict()
        document = header_to_json(fields.pop("version"), fields.pop("format_version")) | fields
        role = "head" if name == self.head else "journal"
        return self._secret(name, role, manifest, {"manifest": write_json(document), "piece": first_piece})

    def piece(self, manifest: Manifest, number: int, content: bytes) -> ApiObject:
        return self._secret(self._piece_name(manifest, number), "piece", manifest, {"piece": content})

    def manifest(self, anchor: ApiObject) -> Manifest:
        name = self._describe(anchor)
        try:
            data = read_json(secret_bytes(anchor, "manifest"))
            version = header_from_json(data, name)
            expect_fields(data, {"generation": str, "payload": str, "pieces": int, "writer": str})
        except Damage as damage:
            raise damaged(name, damage.within("manifest")) from None
        return Manifest(version, data["generation"], data["payload"], data["pieces"], data["writer"], data["version"])

    def assemble(self, secrets: Mapping[str, ApiObject], sealing: Sealing) -> tuple[State, int]:
        """The state in Secrets that include its head, and the number of batches in its journal."""
        anchor = secrets[self.head]
        head = self.manifest(anchor)
        try:
            if head.version.serial:
                state = load_state(self._payload(anchor, secrets), self._describe(anchor), sealing=sealing)
            else:
                state = State(head.version.lineage)
            prefix = self.batch(head.generation, 0).removesuffix("0")
            batches = sum(name.startswith(prefix) for name in secrets)
            for number in range(batches):
                anchor = _required(secrets, self.batch(head.generation, number))
                replay(state, self._payload(anchor, secrets), self.manifest(anchor).format_version, sealing)
        except Damage as damage:
            raise damaged(self._describe(anchor), damage) from None
        return with_public_keys(state), batches

    def _payload(self, anchor: ApiObject, secrets: Mapping[str, ApiObject]) -> bytes:
        manifest = self.manifest(anchor)
        further = [_required(secrets, self._piece_name(manifest, number)) for number in range(1, manifest.pieces)]
        try:
            return gzip.decompress(b"".join(secret_bytes(secret, "piece") for secret in (anchor, *further)))
        except (OSError, EOFError, zlib.error):
            raise Damage("its content does not decompress") from None

    def _piece_name(self, manifest: Manifest, number: int) -> str:
        return f"{self.head}-piece-{manifest.payload}-{number}"

    def _secret(self, name: str, role: str, manifest: Manifest, data: Mapping[str, bytes]) -> ApiObject:
        metadata = self.metadata(name, role)
        metadata["labels"] |= {"hclk8s-generation": manifest.generation, "hclk8s-serial": str(manifest.version.serial)}
        encoded = {key: base64.b64encode(content).decode() for key, content in data.items()}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": encoded}

    def _describe(self, secret: ApiObject) -> str:
        return f"Secret {self.namespace}/{secret['metadata']['name']}"


def garbage_selector(layout: Layout, head: Manifest) -> str:
    """What `head` has outdated. Never what a later save wrote, should this run have lost its lock by now."""
    outdated = f"hclk8s-generation!={head.generation},hclk8s-serial<{head.version.serial + 1}"
    return f"{layout.selector},hclk8s-role!=head,{outdated}"


def _required(secrets: Mapping[str, ApiObject], name: str) -> ApiObject:
    if name not in secrets:
        raise Damage(f"Secret {name}, which belongs to it, is missing")
    return secrets[name]
