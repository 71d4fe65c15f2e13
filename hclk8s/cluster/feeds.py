"""A few watches that all waits share: one for each kind and namespace, or for a whole kind once there are many."""

import threading
from collections.abc import Callable
from http import HTTPStatus

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.watch import Watch
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import ApiObject, Kind

_NAMESPACES_PER_KIND = 3
_MOST_WATCHES = 32
_REOPEN_SECONDS = 1.0


class _Feed:
    def __init__(self) -> None:
        #: Set while events flow.
        self.watch: Watch | None = None
        self.refused = False


class Feeds:
    """Events are only a short cut. Whatever no open watch covers is left to polling."""

    def __init__(
        self,
        cluster: Cluster,
        on_event: Callable[[Kind, str, ApiObject], None],
        on_open: Callable[[Kind, str], None],
    ) -> None:
        self._cluster, self._on_event, self._on_open = cluster, on_event, on_open
        self._feeds: dict[tuple[Kind, str], _Feed] = {}
        self._closed = threading.Event()
        self._lock = threading.Lock()

    def covers(self, kind: Kind, namespace: str) -> bool:
        return any((feed := self._feeds.get((kind, scope))) and feed.watch for scope in (namespace, ""))

    def follow(self, kind: Kind, namespace: str) -> None:
        with self._lock:
            whole = self._feeds.get((kind, ""))
            if (kind, namespace) in self._feeds or (whole and not whole.refused):
                return
            if not whole and sum(each == kind for each, _ in self._feeds) >= _NAMESPACES_PER_KIND:
                namespace = ""
            if sum(not feed.refused for feed in self._feeds.values()) < _MOST_WATCHES:
                feed = self._feeds[kind, namespace] = _Feed()
                threading.Thread(target=self._run, args=(feed, kind, namespace), name="watch", daemon=True).start()

    def _run(self, feed: _Feed, kind: Kind, namespace: str) -> None:
        while not feed.refused:
            try:
                # Starting from a version spares us an event for every object that exists already.
                now = self._cluster.page(kind, namespace, limit=1, metadata_only=True).resource_version
                watch = feed.watch = self._cluster.watch(kind, namespace, resource_version=now)
                if self._closed.is_set():
                    watch.stop()
                self._on_open(kind, namespace)
                for event, live in watch:
                    self._on_event(kind, event, live)
            except ApiError as refusal:
                feed.refused = refusal.status in (HTTPStatus.FORBIDDEN, HTTPStatus.METHOD_NOT_ALLOWED)
            except DiagnosticError:
                pass  # Polling takes over, and reports the failure if it lasts.
            finally:
                feed.watch = None
            if self._closed.wait(_REOPEN_SECONDS):
                return

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for feed in self._feeds.values():
                if watch := feed.watch:
                    watch.stop()
