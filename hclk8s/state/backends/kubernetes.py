"""The kubernetes backend: the document in Secrets, locked by a Lease."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError, Unreachable
from hclk8s.cluster.kinds import LEASE, SECRET
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.mapping.objects import ApiObject, Kind, dig
from hclk8s.state.backends.kubernetes_layout import (
    COPY_ANNOTATION,
    PIECE_BYTES,
    Layout,
    cut,
    digest_of,
    joined,
    piece_in,
    secret_with,
    workspace_of,
    workspaces_selector,
)
from hclk8s.state.backends.place import ABSENT, ANY_VERSION, Place, Stored
from hclk8s.state.backends.record_lock import RACES, RecordLock
from hclk8s.state.backends.service import Refused, RequestFailed, Service, in_parallel
from hclk8s.state.locking.holder import Holder, LockInfo, load_holder

_LOCK_INFO = "app.terraform.io/lock-info"
_ADVICE = {
    "NotFound": " The backend's namespace must exist before the first apply.",
    "Forbidden": " The backend needs get, list, create and update on Secrets, and get, create and update on Leases.",
}


class Kubernetes(Service):
    type = "kubernetes"

    def __init__(
        self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str], cluster: Cluster
    ) -> None:
        super().__init__(arguments, folder, environ)
        (self.suffix,) = self.required("secret_suffix")
        self.namespace: str = arguments.get("namespace") or "default"
        self.cluster = cluster
        self.description = f'the Secrets for "{self.suffix}" in namespace {self.namespace} at {self.cluster.server}'

    def place(self, workspace: str) -> Place:
        return _SecretPlace(
            self.cluster, Layout(self.namespace, self.suffix, workspace, self.arguments.get("labels") or {})
        )

    def workspaces(self) -> list[str]:
        found = self.cluster.list(SECRET, self.namespace, labels=workspaces_selector(self.suffix), metadata_only=True)
        return sorted(set(map(workspace_of, found)))

    def close(self) -> None:
        self.cluster.close()

    @contextmanager
    def failing_to(self, action: str) -> Iterator[None]:
        with super().failing_to(action):
            try:
                yield
            except (ApiError, Unreachable) as failure:
                cause, reason = (
                    (failure.message, failure.reason) if isinstance(failure, ApiError) else (failure.why, "")
                )
                detail = f'Backend "kubernetes", {self.description}: {cause.rstrip(".")}.{_ADVICE.get(reason, "")}'
                raise RequestFailed(Diagnostic(f"Cannot {action} the state", detail)) from None


class _LeaseLock(RecordLock):
    """A holder's stamp is the Lease. Terraform reads neither its times nor its duration, so we set none."""

    def __init__(self, cluster: Cluster, layout: Layout) -> None:
        self._cluster, self._layout = cluster, layout
        #: Set when the workspace is deleted, since the Lease then goes with it.
        self.is_obsolete = False

    @property
    def is_held(self) -> bool:
        return self._held is not None

    def _read(self) -> ApiObject | None:
        return self._cluster.get(LEASE, self._layout.namespace, self._layout.lease)

    def holder(self) -> Holder | None:
        return _holder_of(self._read())

    def _write(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        lease = over.stamp if over else self._read()
        return None if over is None and _holder_of(lease) else _holder_of(self._set(lease, ours))

    def _remove(self, holder: Holder) -> bool:
        if self.is_obsolete:
            with suppress(ApiError):  # Deleting is a right of its own, and a Lease that nobody holds does no harm.
                uid = holder.stamp["metadata"]["uid"]
                self._cluster.delete(LEASE, self._layout.namespace, self._layout.lease, uid=uid)
                return True
        return self._set(holder.stamp, None) is not None

    def _set(self, lease: ApiObject | None, holder: LockInfo | None) -> ApiObject | None:
        """Return None if the Lease is no longer as it was seen."""
        metadata = lease["metadata"] if lease else self._layout.metadata(self._layout.lease)
        annotations = {name: text for name, text in metadata.get("annotations", {}).items() if name != _LOCK_INFO}
        if holder:
            annotations[_LOCK_INFO] = holder.dump().decode()
        body = {
            "apiVersion": LEASE.api_version,
            "kind": LEASE.name,
            "metadata": metadata | {"annotations": annotations},
        }
        body["spec"] = {"holderIdentity": holder.id} if holder else {}
        return _guarded_write(self._cluster, LEASE, body)


def _holder_of(lease: ApiObject | None) -> Holder | None:
    """Terraform takes an empty identity for a holder too."""
    if (identity := dig(lease, "spec", "holderIdentity")) is None:
        return None
    info = load_holder((dig(lease, "metadata", "annotations", _LOCK_INFO) or "").encode()).info
    return Holder(info if info.id == identity else LockInfo(identity), identity, info.info, lease)


class _SecretPlace(Place):
    """A version is a digest of the first piece, which has the serial. So a new label on its Secret is no conflict.

    A document of several pieces is stored by the write of the first. Before that, the later ones are copied to Secrets
    of our own, which a reader turns to if Terraform's do not fit the first.
    """

    lock: _LeaseLock

    def __init__(self, cluster: Cluster, layout: Layout) -> None:
        self._cluster, self._layout = cluster, layout
        self.description = f"Secret {layout.namespace}/{layout.part(0)}"
        self.lock, self.shelf = _LeaseLock(cluster, layout), _SecretShelf(cluster, layout)
        #: The first piece's Secret, as it was last seen.
        self._head: ApiObject | None = None

    def get(self) -> Stored:
        head = self._read_head()
        for _ in range(RACES):
            if not (first := piece_in(head)):
                return Stored()
            if whole := self._completed(first, dig(head, "metadata", "annotations", COPY_ANNOTATION)):
                return Stored(whole, _version_of(head))
            if piece_in(head := self._read_head()) == first:
                break
        raise Refused(
            f"{self.description} does not decompress. It is damaged, or Terraform has not finished writing its parts"
        )

    def _read_head(self) -> ApiObject | None:
        try:
            head = self._cluster.get(SECRET, self._layout.namespace, self._layout.part(0))
        except ApiError as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN:
                raise
            # OpenTofu reads by name and Terraform by listing, so an account may have either right alone.
            named = f"metadata.name={self._layout.part(0)}"
            head = next(iter(self._cluster.list(SECRET, self._layout.namespace, fields=named)), None)
        if head and (owner := self._layout.other_owner(head)):
            raise Refused(f"{self.description} has the state of {owner}, whose name is the same")
        self._head = head
        return head

    def _completed(self, first: bytes, copy: str | None) -> bytes | None:
        """The document that begins with that piece. The lock's holder also finishes a write that was cut off."""
        for pieces in self._candidates(first, copy):
            if (found := joined(pieces)) is not None:
                if copy and self.lock.is_held:
                    self._write_parts(pieces[: found.pieces])
                return found.content
        return None

    def _candidates(self, first: bytes, copy: str | None) -> Iterator[list[bytes]]:
        yield [first]
        yield [first, *_in_order(self._listed(self._layout.parts_selector), self._layout.part)]
        if copy:
            copies = self._listed(self._layout.copies_selector)
            yield [first, *_in_order(copies, lambda number: self._layout.copy(copy, number))]

    def put(self, content: bytes, expected: str) -> str | None:
        pieces = cut(content)
        copy = digest_of(b"".join(pieces))
        self._write_copies(copy, pieces)
        before = self._head
        for _ in range(RACES):
            if expected not in (ANY_VERSION, _version_of(before)):
                before = self._read_head()
                if piece_in(before) == pieces[0]:  # Our write, whose reply was lost.
                    break
                if expected != _version_of(before):
                    return None
            has_parts = len(pieces) > 1 or len(piece_in(before)) == PIECE_BYTES
            metadata = self._layout.part_metadata(0, before, copy if has_parts else None)
            if written := _guarded_write(self._cluster, SECRET, secret_with(pieces[0], metadata, before)):
                self._head = written
                break
            before = self._read_head()
        else:
            raise Refused(f"something else keeps changing {self.description}")
        if any(dig(each, "metadata", "annotations", COPY_ANNOTATION) for each in (before, self._head)):
            self._write_parts(pieces)
        return _version_of(self._head)

    def _write_copies(self, copy: str, pieces: Sequence[bytes]) -> None:
        def write(number: int) -> None:
            metadata = self._layout.own_metadata(self._layout.copy(copy, number), "copy")
            try:
                _guarded_write(self._cluster, SECRET, secret_with(pieces[number], metadata))
            except ApiError as refusal:  # An account that may write only Terraform's Secrets runs Terraform's risk.
                if refusal.status != HTTPStatus.FORBIDDEN:
                    raise

        in_parallel(write, range(1, len(pieces)))

    def _write_parts(self, pieces: Sequence[bytes]) -> None:
        """Make Terraform's later Secrets hold just these pieces. Then the copies have served."""
        found = self._listed(self._layout.parts_selector)

        def write(number: int) -> None:
            name = self._layout.part(number)
            if piece_in(before := found.get(name)) == pieces[number]:
                return
            secret = secret_with(pieces[number], self._layout.part_metadata(number, before, None), before)
            now = _guarded_write(self._cluster, SECRET, secret) or self._cluster.get(
                SECRET, self._layout.namespace, name
            )
            if piece_in(now) != pieces[number]:
                raise Refused(f"something else has written Secret {name}")

        in_parallel(write, range(1, len(pieces)))
        surplus = (each for name, each in found.items() if self._layout.number_of(name) >= max(len(pieces), 1))
        _delete_all(self._cluster, surplus)
        with suppress(ApiError):
            _delete_all(self._cluster, self._listed(self._layout.copies_selector, metadata_only=True).values())

    def _listed(self, selector: str, *, metadata_only: bool = False) -> dict[str, ApiObject]:
        found = self._cluster.list(SECRET, self._layout.namespace, labels=selector, metadata_only=metadata_only)
        return {each["metadata"]["name"]: each for each in found}

    def delete(self) -> None:
        _delete_all(self._cluster, filter(None, [self._read_head()]))
        self._head, self.lock.is_obsolete = None, True
        self._write_parts([])


class _SecretShelf:
    """One Secret for each entry."""

    def __init__(self, cluster: Cluster, layout: Layout) -> None:
        self._cluster, self._layout, self._prefix = cluster, layout, layout.history_prefix

    def names(self) -> list[str]:
        selector = self._layout.history_selector
        found = self._cluster.list(SECRET, self._layout.namespace, labels=selector, metadata_only=True)
        return [each["metadata"]["name"].removeprefix(self._prefix) for each in found]

    def get(self, name: str) -> bytes | None:
        return piece_in(self._cluster.get(SECRET, self._layout.namespace, self._prefix + name), "entry") or None

    def put(self, name: str, content: bytes) -> None:
        if len(content) > PIECE_BYTES:
            raise Refused("twenty copies of so large a state would burden the cluster")
        secret = secret_with(content, self._layout.own_metadata(self._prefix + name, "history"), key="entry")
        if not _guarded_write(self._cluster, SECRET, secret):
            self._cluster.replace(SECRET, secret)

    def delete(self, names: Sequence[str]) -> None:
        namespace = self._layout.namespace
        in_parallel(lambda name: self._cluster.delete(SECRET, namespace, self._prefix + name, uid=None), names)


def _guarded_write(cluster: Cluster, kind: Kind, body: ApiObject) -> ApiObject | None:
    """Replace the version that the body names, or create if it names none. Return None if that is not what is there."""
    exists = "resourceVersion" in body["metadata"]
    try:
        return (
            cluster.replace(kind, body)
            if exists
            else cluster.create(kind, body, namespace=body["metadata"]["namespace"])
        )
    except ApiError as refusal:
        if refusal.status == HTTPStatus.CONFLICT or (exists and refusal.reason == "NotFound"):
            return None
        raise


def _delete_all(cluster: Cluster, secrets: Iterable[ApiObject]) -> None:
    metadata = (each["metadata"] for each in secrets)
    in_parallel(lambda each: cluster.delete(SECRET, each["namespace"], each["name"], uid=each["uid"]), metadata)


def _in_order(secrets: Mapping[str, ApiObject], name_of: Callable[[int], str]) -> list[bytes]:
    """The pieces from number 1 on, up to the first that is missing."""
    return [piece_in(secrets[name]) for name in takewhile(secrets.__contains__, map(name_of, count(1)))]


def _version_of(head: ApiObject | None) -> str:
    return digest_of(piece) if (piece := piece_in(head)) else ABSENT
