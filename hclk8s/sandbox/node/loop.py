"""Following one kind of object, and tending each as it changes."""

import logging
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import NamedTuple

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import ApiObject, Kind

log = logging.getLogger(__name__)

_FIRST_DELAY = 0.2
_LONGEST_DELAY = 5.0


class _Task(NamedTuple):
    latest: ApiObject
    due: float
    delay: float  # until the look after this one


class Loop:
    """`tend` gets the latest form of each changed object. If it returns true or fails, it gets it again later."""

    def __init__(self, cluster: Cluster, kind: Kind, tend: Callable[[ApiObject], bool | None]) -> None:
        self._cluster = cluster
        self._kind = kind
        self._tend = tend
        self._tasks: dict[str, _Task] = {}
        self._changed = threading.Condition()

    def follow(self) -> None:
        while True:
            try:
                self._follow_until_broken()
            except DiagnosticError as problem:
                log.warning("Watching %s: %s", self._kind.plural, problem)
                time.sleep(1)

    def work(self) -> None:
        while True:
            uid, task = self._next_task()
            again = self._attempt(task.latest)
            with self._changed:
                if self._tasks.get(uid) is not task:
                    continue  # It changed or went meanwhile.
                if again:
                    delay = min(task.delay * 1.5, _LONGEST_DELAY)
                    self._tasks[uid] = _Task(task.latest, time.monotonic() + task.delay, delay)
                else:
                    del self._tasks[uid]

    def _follow_until_broken(self) -> None:
        everything = self._cluster.page(self._kind, limit=0)
        version = everything.resource_version
        with self._changed:
            self._tasks.clear()
        for api_object in everything.items:
            self._note("ADDED", api_object)
        while True:
            for change, api_object in self._cluster.watch(self._kind, resource_version=version):
                version = api_object["metadata"]["resourceVersion"]
                self._note(change, api_object)

    def _note(self, change: str, api_object: ApiObject) -> None:
        uid = api_object["metadata"]["uid"]
        with self._changed:
            if change == "DELETED":
                self._tasks.pop(uid, None)
            else:
                self._tasks[uid] = _Task(api_object, time.monotonic(), _FIRST_DELAY)
                self._changed.notify()

    def _next_task(self) -> tuple[str, _Task]:
        with self._changed:
            while True:
                first = min(self._tasks.items(), key=lambda item: item[1].due, default=None)
                if first and first[1].due <= time.monotonic():
                    return first
                self._changed.wait(first[1].due - time.monotonic() if first else None)

    def _attempt(self, api_object: ApiObject) -> bool:
        try:
            return bool(self._tend(api_object))
        except Exception as problem:  # One odd object must not stop the node for all the others.
            is_race = isinstance(problem, ApiError) and problem.status in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)
            if not is_race:
                name = api_object["metadata"]["name"]
                log.warning(
                    "%s %s: %s", self._kind.name, name, problem, exc_info=not isinstance(problem, DiagnosticError)
                )
            return True
