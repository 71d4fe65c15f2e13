"""The names, labels and contents of the kubernetes backend's objects. No request is made here.

Terraform takes every Secret that has its labels for a piece of the state, and overwrites a state that lacks one of
them. So its Secrets get them all, and those that are ours alone get none of the three that it lists by.
"""

import base64
import gzip
import hashlib
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.state.document.checks import write_json

#: All that a Secret holds.
PIECE_BYTES = 1 << 20
#: On the first piece's Secret, after a write that took several: it names the copies of the later pieces.
COPY_ANNOTATION = "hclk8s-copy"

_WORKSPACE_ANNOTATION = "hclk8s-workspace"
_STATE, _SUFFIX, _WORKSPACE = "tfstate", "tfstateSecretSuffix", "tfstateWorkspace"
_MANAGED_BY = "app.kubernetes.io/managed-by"
_FIT = re.compile(r"(?=.{1,63}$)[a-z0-9]+((-+|\.)[a-z0-9]+)*")


class Layout(NamedTuple):
    namespace: str
    suffix: str
    workspace: str
    #: The block's.
    labels: Mapping[str, str]

    def part(self, number: int) -> str:
        first = f"tfstate-{_fitted(self.workspace)}-{_fitted(self.suffix)}"
        return f"{first}-part-{number}" if number else first

    def number_of(self, name: str) -> int:
        """It is 0 for a name that is not a later part's."""
        found = re.fullmatch(rf"{re.escape(self.part(0))}-part-(\d+)", name)
        return int(found[1]) if found else 0

    @property
    def lease(self) -> str:
        return f"lock-{self.part(0)}"

    @property
    def _identity(self) -> dict[str, str]:
        usual = {_STATE: "true", _SUFFIX: _fitted(self.suffix), _WORKSPACE: _fitted(self.workspace)}
        return {name: self.labels.get(name, value) for name, value in usual.items()}

    @property
    def parts_selector(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self._identity.items())

    def other_owner(self, secret: ApiObject) -> str:
        """Workspace "a" with suffix "b-c" has the same Secret as workspace "a-b" with suffix "c"."""
        labels = self._identity | (dig(secret, "metadata", "labels") or {})
        if labels[_SUFFIX] == self._identity[_SUFFIX] or labels[_WORKSPACE] == self._identity[_WORKSPACE]:
            return ""
        return f'workspace "{labels[_WORKSPACE]}" with secret_suffix "{labels[_SUFFIX]}"'

    def metadata(self, name: str) -> dict[str, Any]:
        """For an object that Terraform would make."""
        labels = {_MANAGED_BY: "terraform", **self._identity, **self.labels}
        return {"name": name, "namespace": self.namespace, "labels": labels}

    def part_metadata(self, number: int, before: ApiObject | None, copy: str | None) -> dict[str, Any]:
        """What others have added to the Secret stays."""
        old, new = dig(before, "metadata") or {}, self.metadata(self.part(number))
        renamed = self.workspace if self.workspace != _fitted(self.workspace) else None
        ours = {"encoding": "gzip", COPY_ANNOTATION: copy, _WORKSPACE_ANNOTATION: renamed}
        annotations = {name: text for name, text in (old.get("annotations", {}) | ours).items() if text is not None}
        return {**old, **new, "labels": old.get("labels", {}) | new["labels"], "annotations": annotations}

    # Secrets that are ours alone.

    @property
    def _digest(self) -> str:
        return digest_of(write_json([self.suffix, self.workspace]))

    @property
    def _own_prefix(self) -> str:
        return f"hclk8s-{_readable(f'{self.workspace} {self.suffix}')[:100]}-{self._digest}"

    def copy(self, copy: str, number: int) -> str:
        return f"{self._own_prefix}-copy-{copy}-{number}"

    @property
    def history_prefix(self) -> str:
        return f"{self._own_prefix}-history-"

    @property
    def copies_selector(self) -> str:
        return f"hclk8s-copy={self._digest}"

    @property
    def history_selector(self) -> str:
        return f"hclk8s-history={self._digest}"

    def own_metadata(self, name: str, role: str) -> dict[str, Any]:
        labels = {key: value for key, value in self.labels.items() if key not in self._identity}
        labels |= {_MANAGED_BY: "hclk8s", f"hclk8s-{role}": self._digest}
        return {"name": name, "namespace": self.namespace, "labels": labels}


def workspaces_selector(suffix: str) -> str:
    return f"{_STATE}=true,{_SUFFIX}={_fitted(suffix)},{_WORKSPACE}"


def workspace_of(secret: ApiObject) -> str:
    return str(
        dig(secret, "metadata", "annotations", _WORKSPACE_ANNOTATION) or secret["metadata"]["labels"][_WORKSPACE]
    )


def _fitted(name: str) -> str:
    """Terraform refuses a name that cannot be in both a label and a Secret's name. We derive one that can."""
    return name if _FIT.fullmatch(name) else f"{_readable(name)[:40]}-x{digest_of(name.encode())}".lstrip("-")


def _readable(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def secret_with(
    piece: bytes, metadata: Mapping[str, Any], before: ApiObject | None = None, key: str = _STATE
) -> ApiObject:
    data = (dig(before, "data") or {}) | {key: base64.b64encode(piece).decode()}
    return {**(before or {}), "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}


def piece_in(secret: ApiObject | None, key: str = _STATE) -> bytes:
    return base64.b64decode(dig(secret, "data", key) or "")


def cut(content: bytes) -> list[bytes]:
    """OpenTofu reads only the first piece, so a document that may just fit in that is compressed harder."""
    packed = gzip.compress(content, compresslevel=3, mtime=0)
    if PIECE_BYTES < len(packed) < 2 * PIECE_BYTES:
        packed = gzip.compress(content, compresslevel=9, mtime=0)
    return [packed[start : start + PIECE_BYTES] for start in range(0, len(packed), PIECE_BYTES)]


class Joined(NamedTuple):
    content: bytes
    #: How many of the pieces it took. The others are left from a larger document.
    pieces: int


def joined(pieces: Sequence[bytes]) -> Joined | None:
    """None if the pieces are too few, or of several writes, which gzip's checksum shows."""
    stream, content = zlib.decompressobj(wbits=31), []
    try:
        for piece in pieces:
            content.append(stream.decompress(piece))
            if stream.eof:
                return Joined(b"".join(content), len(content))
    except zlib.error:
        pass
    return None
