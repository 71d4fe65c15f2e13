"""Waiting for any number of objects with three threads and a few watches."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.feeds import Feeds
from hclk8s.cluster.goals import Exists, Goal, Gone, Ready
from hclk8s.cluster.inspection import inspect_namespace
from hclk8s.cluster.kinds import NAMESPACE, SERVICE_ACCOUNT
from hclk8s.cluster.reading import Unreadable, read_objects
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, Identity, Kind

#: Seconds. New waits gather for one tick, and are then read together.
_TICK = 0.05
_POLL = 1.0
#: An object under a watch is read too, now and then: a proxy may hold events back without a sign.
_RESYNC = 15.0
#: Most waits end before anyone needs a reason.
_FIRST_INSPECTION = 0.5
_INSPECTION = 2.0


class Waiter:
    """Futures are completed, and reports made, on the waiter's threads, so callbacks must be quick."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._feeds = Feeds(cluster, self._on_event, self._on_watch_open)
        self._goals: dict[tuple[Kind, str, str], list[Goal]] = {}
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._started = False
        self._next_inspection: dict[str, float] = {}

    def until_ready(
        self, kind: Kind, live: ApiObject, wait: Wait, timeout: float, report: Callable[[str], None]
    ) -> Future[ApiObject]:
        """`live` is the server's answer to the write. A Namespace is ready once it has its default account."""
        if kind == NAMESPACE and wait == Wait(ready=True):
            account = Identity("", SERVICE_ACCOUNT.name, live["metadata"]["name"], "default")
            return self._add(Exists(SERVICE_ACCOUNT, account, timeout, result=live))
        goal = Ready(kind, live, wait, timeout, report)
        with self._blaming([goal]):
            goal.see(live)
        return self._add(goal)

    def until_gone(
        self, kind: Kind, identity: Identity, uid: str | None, timeout: float, report: Callable[[str], None]
    ) -> Future[None]:
        return self._add(Gone(kind, identity, uid or "", timeout, report))

    def close(self) -> None:
        """Waits that are still open fail."""
        self._closed.set()
        self._feeds.close()
        with self._lock:
            for goal in self._open_goals():
                goal.abandon()

    def _add(self, goal: Goal) -> Future[Any]:
        with self._lock:
            if self._closed.is_set():
                goal.abandon()
            if goal.future.done():
                return goal.future
            self._goals.setdefault((goal.kind, goal.identity.namespace, goal.identity.name), []).append(goal)
            if not self._started:
                self._started = True
                # Apart, so that a request that hangs holds up no deadline.
                for duty in (self._enforce_deadlines, self._read, self._inspect):
                    threading.Thread(target=self._repeat, args=(duty,), name="wait", daemon=True).start()
        return goal.future

    def _open_goals(self) -> list[Goal]:
        with self._lock:
            remaining = {key: [each for each in goals if not each.future.done()] for key, goals in self._goals.items()}
            self._goals = {key: goals for key, goals in remaining.items() if goals}
            return [goal for goals in self._goals.values() for goal in goals]

    def _repeat(self, duty: Callable[[list[Goal]], None]) -> None:
        while not self._closed.wait(_TICK):
            goals = self._open_goals()
            with self._blaming(goals):
                duty(goals)

    @contextmanager
    def _blaming(self, goals: list[Goal]) -> Iterator[None]:
        """On these threads, an exception has nowhere to go but the futures that it concerns."""
        try:
            yield
        except Exception as failure:
            with self._lock:
                for goal in goals:
                    goal.fail(failure)

    def _enforce_deadlines(self, goals: list[Goal]) -> None:
        now = time.monotonic()
        with self._lock:
            for goal in goals:
                if now - goal.began >= goal.timeout:
                    goal.time_out()

    def _read(self, goals: list[Goal]) -> None:
        now = time.monotonic()
        due: defaultdict[Kind, list[Goal]] = defaultdict(list)
        for goal in goals:
            age = now - goal.read_at
            if age >= _POLL and (age >= _RESYNC or not self._feeds.covers(goal.kind, goal.identity.namespace)):
                goal.read_at = now
                due[goal.kind].append(goal)
        for kind, batch in due.items():
            with self._blaming(batch):
                self._read_batch(kind, batch)

    def _read_batch(self, kind: Kind, goals: list[Goal]) -> None:
        found = read_objects(self._cluster, [(kind, goal.identity) for goal in goals])
        for goal in goals:
            live = found[goal.identity]
            with self._blaming([goal]), self._lock:
                if isinstance(live, Unreadable):
                    raise error(f"Cannot wait for {goal.identity} to {goal.aim}", live.reason)
                goal.see(live)
            if not goal.future.done():
                self._feeds.follow(kind, goal.identity.namespace)

    def _on_watch_open(self, kind: Kind, namespace: str) -> None:
        for goal in self._open_goals():
            if goal.kind == kind and namespace in ("", goal.identity.namespace):
                goal.read_at = float("-inf")

    def _on_event(self, kind: Kind, event: str, live: ApiObject) -> None:
        key = (kind, live["metadata"].get("namespace", ""), live["metadata"].get("name", ""))
        with self._lock:
            for goal in list(self._goals.get(key, ())):
                with self._blaming([goal]):
                    goal.see_event(live, deleted=event == "DELETED")

    def _inspect(self, goals: list[Goal]) -> None:
        slow: defaultdict[str, list[Ready]] = defaultdict(list)
        rollouts = [goal for goal in goals if isinstance(goal, Ready)]
        for goal in rollouts:
            if time.monotonic() - goal.began >= _FIRST_INSPECTION:
                slow[goal.identity.namespace].append(goal)
        for namespace, batch in slow.items():
            batch = [goal for goal in batch if not goal.future.done()]
            if not batch or self._closed.is_set() or time.monotonic() < self._next_inspection.get(namespace, 0):
                continue
            lives = [goal.live for goal in batch]
            findings = inspect_namespace(self._cluster, namespace, lives)
            # The more namespaces there are, the less often each is looked at.
            self._next_inspection[namespace] = time.monotonic() + max(_INSPECTION, len(slow) / 2)
            with self._lock:
                starting = {goal for goal in rollouts if goal.is_starting}
                for goal, live, finding in zip(batch, lives, findings, strict=True):
                    if live["metadata"].get("generation") == goal.live["metadata"].get("generation"):
                        goal.weigh(finding, others_starting=len(starting) > (goal in starting))
