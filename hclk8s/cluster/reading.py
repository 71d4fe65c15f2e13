"""Reading many objects in few round trips, without downloading what belongs to others.

Each step reads what it can and hands the rest to narrower steps: a kind in all namespaces, then in one namespace
or under one name, then a single object. Steps run side by side.
"""

from __future__ import annotations

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from queue import Empty, SimpleQueue
from typing import TypeAlias

from msgspec import Struct

from hclk8s.cluster.client import PAGE_SIZE, Cluster
from hclk8s.cluster.discovery import Discovery
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import DEFINITION
from hclk8s.cluster.request import name_selector
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig

#: Requests in flight. So many objects, or fewer, are one round trip when read singly.
_WORKERS = 32
#: Each needs a connection, whose TLS handshake costs more than several answers from a server that is near.
#: So reading starts with a few, and doubles them whenever it has had to wait this long for any answer.
_FIRST_WORKERS, _STALL_SECONDS = 4, 0.025
#: It doubles them, too, if they have worked this long and still have more than so many requests each before them.
_TRIAL_SECONDS, _LONG_QUEUE = 0.15, 4
#: Fewer objects than this are not worth a list.
_LIST_WORTHY = 3
#: Up to this many namespaces are listed one by one, which keeps the others' objects out of sight.
_FEW_NAMESPACES = 12
#: One definition can be a megabyte, so a stranger in a list costs the server more than many requests do.
_FEW_DEFINITIONS = 100
#: A list goes on while it holds at most this many objects for each that is wanted.
_ACCEPTABLE_SURPLUS = 4
#: Room on the first page for what every namespace holds, such as `kube-root-ca.crt`.
_USUAL_STRANGERS = 4
_CANNOT_LIST = (HTTPStatus.FORBIDDEN, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.BAD_REQUEST, HTTPStatus.GONE)


class Unreadable(Struct, frozen=True):
    """We may not read the object, so it is neither known to exist nor known to be gone."""

    reason: str


Reading: TypeAlias = ApiObject | Unreadable | None
_Step: TypeAlias = Callable[[], "Sequence[_Step]"]


def read_objects(cluster: Cluster, wanted: Iterable[tuple[Kind, Identity]]) -> dict[Identity, Reading]:
    """Each object as it is now; None if it is certainly gone. Any other failure is raised.

    If a kind is no longer served in the version asked for, its objects come in the version that is.
    """
    by_kind: defaultdict[Kind, list[Identity]] = defaultdict(list)
    for kind, identity in dict.fromkeys(wanted):
        by_kind[kind].append(identity)
    reader = _Reader(cluster, singly=sum(map(len, by_kind.values())) <= _WORKERS)
    _run([step for kind, identities in by_kind.items() for step in reader.plan(kind, identities)])
    return reader.found


def _run(steps: Sequence[_Step]) -> None:
    finished: SimpleQueue[Future[Sequence[_Step]]] = SimpleQueue()
    pool = ThreadPoolExecutor(_WORKERS, "read")
    waiting, running, width = deque(steps), 0, _FIRST_WORKERS
    trial_ends = time.monotonic() + _TRIAL_SECONDS
    try:
        while waiting or running:
            while waiting and running < width:
                pool.submit(waiting.popleft()).add_done_callback(finished.put)
                running += 1
            try:
                done = finished.get(timeout=_STALL_SECONDS if waiting and width < _WORKERS else None)
            except Empty:
                is_too_narrow = True
            else:
                waiting += done.result()
                running -= 1
                is_too_narrow = len(waiting) > _LONG_QUEUE * width and time.monotonic() >= trial_ends
            if is_too_narrow:
                width, trial_ends = min(2 * width, _WORKERS), time.monotonic() + _TRIAL_SECONDS
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _grouped(identities: Iterable[Identity], key: Callable[[Identity], str]) -> list[list[Identity]]:
    groups = defaultdict(list)
    for identity in identities:
        groups[key(identity)].append(identity)
    return list(groups.values())


class _Reader:
    def __init__(self, cluster: Cluster, singly: bool) -> None:
        self.found: dict[Identity, Reading] = {}
        self._cluster, self._singly = cluster, singly
        self._unlistable: set[tuple[Kind, str]] = set()
        self._successors: dict[Kind, Kind | None] = {}
        self._lock = threading.Lock()

    def plan(self, kind: Kind, identities: list[Identity]) -> list[_Step]:
        if self._singly or (kind == DEFINITION and len(identities) <= _FEW_DEFINITIONS):
            return self._singles(kind, identities)
        if len({each.namespace for each in identities}) > _FEW_NAMESPACES:
            return [self._step(self._read_everywhere, kind, identities)]
        return self._by_namespace(kind, identities)

    def _singles(self, kind: Kind, identities: list[Identity]) -> list[_Step]:
        return [self._step(self._read_one, kind, [each]) for each in identities]

    def _by_namespace(self, kind: Kind, identities: list[Identity]) -> list[_Step]:
        steps = []
        for group in _grouped(identities, lambda each: each.namespace):
            worthy = len(group) >= _LIST_WORTHY
            steps += [self._step(self._read_namespace, kind, group)] if worthy else self._singles(kind, group)
        return steps

    def _step(
        self, read: Callable[[Kind, list[Identity]], list[_Step]], kind: Kind, identities: list[Identity]
    ) -> _Step:
        return partial(self._read_if_served, read, kind, identities)

    def _read_if_served(
        self, read: Callable[[Kind, list[Identity]], list[_Step]], kind: Kind, identities: list[Identity]
    ) -> list[_Step]:
        if kind not in self._successors:
            try:
                return read(kind, identities)
            except ApiError as refusal:
                if refusal.status != HTTPStatus.NOT_FOUND:
                    raise
                if self._successor(kind) == kind:
                    return read(kind, identities)  # Its definition may have just arrived; a second 404 is an error.
        successor = self._successors[kind]
        if successor is None:
            self.found.update(dict.fromkeys(identities))
            return []
        return read(kind, identities) if successor == kind else self.plan(successor, identities)

    def _successor(self, kind: Kind) -> Kind | None:
        """After a 404 for a whole kind: the version to read it in, or None if it has gone, and its objects with it."""
        with self._lock:
            if kind not in self._successors:
                discovery = Discovery(self._cluster)
                versions = sorted(discovery.versions(kind.group), key=lambda each: each != kind.api_version)
                served = next(filter(None, (discovery.kind(each, kind.name) for each in versions)), None)
                if served is None:
                    self._require_no_definition(kind)
                self._successors[kind] = served
            return self._successors[kind]

    def _require_no_definition(self, kind: Kind) -> None:
        """A definition that serves none of its versions still holds its objects."""
        try:
            definition = self._cluster.get(DEFINITION, "", f"{kind.plural}.{kind.group}") if kind.group else None
        except ApiError as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN:
                raise
            return
        conditions = dig(definition, "status", "conditions") or ()
        if any((each["type"], each["status"]) == ("Established", "True") for each in conditions) and not dig(
            definition, "metadata", "deletionTimestamp"
        ):
            raise error(
                f"The cluster defines {kind.name} but does not serve it",
                f"Its objects may still exist. Serve a version of {kind.plural}.{kind.group}, or delete it.",
            )

    def _read_everywhere(self, kind: Kind, identities: list[Identity]) -> list[_Step]:
        """Count first: in a busy cluster, a page of all namespaces would hold little that is ours."""
        try:
            sample = self._cluster.page(kind, limit=1, metadata_only=True)
        except ApiError as refusal:
            if refusal.status not in _CANNOT_LIST:
                raise
            return self._by_namespace(kind, identities)
        others = sample.remaining if sample.token else 0
        if others is not None and others < _ACCEPTABLE_SURPLUS * len(identities):
            return self._by_namespace(kind, self._take_from_list(kind, "", identities))
        crowded = {
            group[0].namespace
            for group in _grouped(identities, lambda each: each.namespace)
            if len(group) >= _LIST_WORTHY
        }
        steps, rest = [], [each for each in identities if each.namespace in crowded]
        for group in _grouped((each for each in identities if each.namespace not in crowded), lambda each: each.name):
            if len(group) > _FEW_NAMESPACES:
                steps.append(self._step(self._read_namesakes, kind, group))
            else:
                rest += group
        return steps + self._by_namespace(kind, rest)

    def _read_namesakes(self, kind: Kind, identities: list[Identity]) -> list[_Step]:
        return self._singles(kind, self._take_from_list(kind, "", identities, name_selector(identities[0].name)))

    def _read_namespace(self, kind: Kind, identities: list[Identity]) -> list[_Step]:
        return self._singles(kind, self._take_from_list(kind, identities[0].namespace, identities))

    def _take_from_list(
        self, kind: Kind, namespace: str, identities: list[Identity], fields: str = ""
    ) -> list[Identity]:
        """Reads pages for as long as they are worth it, and returns the objects that they left undecided."""
        missing = {(each.namespace, each.name): each for each in identities}
        token, limit = "", min(2 * len(missing) + _USUAL_STRANGERS, 2 * PAGE_SIZE)
        allowance = _ACCEPTABLE_SURPLUS * len(missing) + _USUAL_STRANGERS
        while missing:
            try:
                page = self._cluster.page(kind, namespace, limit=limit, token=token, fields=fields)
            except ApiError as refusal:
                if refusal.status not in _CANNOT_LIST:
                    raise
                if not fields and refusal.status != HTTPStatus.GONE:
                    self._unlistable.add((kind, namespace))
                break
            for item in page.items:
                if identity := missing.pop((item["metadata"].get("namespace", ""), item["metadata"]["name"]), None):
                    self.found[identity] = item
            if not page.token:
                self.found.update(dict.fromkeys(missing.values()))
                return []
            token, limit, allowance = page.token, 2 * PAGE_SIZE, allowance - len(page.items)
            if page.remaining is None:
                limit = min(limit, allowance)
            if (page.remaining or 1) > allowance or len(missing) < _LIST_WORTHY:
                break
        return list(missing.values())

    def _read_one(self, kind: Kind, identities: list[Identity]) -> list[_Step]:
        (identity,) = identities
        try:
            self.found[identity] = self._cluster.get(kind, identity.namespace, identity.name)
        except ApiError as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN:
                raise
            # Listing is a right of its own, which an account may have without the right to get.
            if (kind, identity.namespace) in self._unlistable or self._take_from_list(
                kind, identity.namespace, identities, name_selector(identity.name)
            ):
                self.found[identity] = Unreadable(refusal.message)
        return []
