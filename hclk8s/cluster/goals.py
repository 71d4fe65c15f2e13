"""What one wait is for, and what each sighting of its object means for it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from hclk8s.cluster.inspection import Finding
from hclk8s.cluster.readiness import DONE, FAILED, deletion_obstacle, progress
from hclk8s.cluster.troubles import HOPELESS_TOPICS, Trouble
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig, identity_of

_HEALTHY = frozenset((name, "True") for name in ("Ready", "ContainersReady", "Available", "Complete"))


class Goal(ABC):
    """Not thread-safe: the waiter calls one method at a time."""

    aim: str

    def __init__(self, kind: Kind, identity: Identity, timeout: float, report: Callable[[str], None] | None) -> None:
        self.kind, self.identity, self.timeout = kind, identity, timeout
        self.future: Future[Any] = Future()
        self.began = time.monotonic()
        #: When the object was last read. Changes before a watch began are seen only by reading.
        self.read_at = float("-inf")
        self._report, self._reported = report, ""
        self._status = ""

    @property
    def reason(self) -> str:
        return self._status

    @abstractmethod
    def see(self, live: ApiObject | None) -> None:
        """The object as it is, or None if there is none."""

    @abstractmethod
    def see_event(self, live: ApiObject, deleted: bool) -> None:
        """Unlike a read, an event may be old news, even of an earlier object of the same name."""

    def succeed(self, result: ApiObject | None) -> None:
        with suppress(InvalidStateError):  # The caller may have cancelled it.
            self.future.set_result(result)

    def fail(self, failure: BaseException) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(failure)

    def time_out(self) -> None:
        summary = f"Timed out after {self.timeout:g}s waiting for {self.identity} to {self.aim}"
        self.fail(error(summary, _sentence(self.reason)))

    def abandon(self) -> None:
        self.fail(error(f"Stopped waiting for {self.identity} to {self.aim}", _sentence(self.reason)))

    def _tell(self) -> None:
        if self._report and self.reason != self._reported and not self.future.done():
            self._reported = self.reason
            self._report(self.reason)


class Exists(Goal):
    aim = "exist"

    def __init__(self, kind: Kind, identity: Identity, timeout: float, result: ApiObject) -> None:
        super().__init__(kind, identity, timeout, None)
        self._result = result

    def see(self, live: ApiObject | None) -> None:
        if live is not None:
            self.succeed(self._result)

    def see_event(self, live: ApiObject, deleted: bool) -> None:
        self.see(None if deleted else live)


class Gone(Goal):
    aim = "be deleted"

    def __init__(self, kind: Kind, identity: Identity, uid: str, timeout: float, report: Callable[[str], None]) -> None:
        super().__init__(kind, identity, timeout, report)
        self._uid = uid

    def see(self, live: ApiObject | None) -> None:
        if live is None or (self._uid and live["metadata"]["uid"] != self._uid):
            self.succeed(None)
        else:
            self._status = deletion_obstacle(live)
            self._tell()

    def see_event(self, live: ApiObject, deleted: bool) -> None:
        if self._uid in ("", live["metadata"]["uid"]):
            self.see(None if deleted else live)


class Ready(Goal):
    aim = "be ready"

    def __init__(self, kind: Kind, live: ApiObject, wait: Wait, timeout: float, report: Callable[[str], None]) -> None:
        super().__init__(kind, identity_of(live), timeout, report)
        self.live, self._wait = live, wait
        self.trouble: Trouble | None = None
        self._troubled_since = 0.0

    @property
    def reason(self) -> str:
        return f"{self._status}; {self.trouble.reason}" if self.trouble else self._status

    @property
    def is_starting(self) -> bool:
        """Whether it is on its way, and may be what another workload is failing for want of."""
        return not self.future.done() and (self.trouble is None or self.trouble.topic not in HOPELESS_TOPICS)

    def see(self, live: ApiObject | None) -> None:
        if live is not None and _is_older(live, self.live):
            return
        if live is None or live["metadata"]["uid"] != self.live["metadata"]["uid"]:
            self._vanished()
            return
        if live["metadata"].get("generation") != self.live["metadata"].get("generation"):
            self.trouble = None
        self.live = live
        state, self._status = progress(live, self._wait)
        if state is DONE:
            self.succeed(live)
        elif state is FAILED:
            self._give_up()
        self._tell()

    def see_event(self, live: ApiObject, deleted: bool) -> None:
        if live["metadata"]["uid"] == self.live["metadata"]["uid"]:
            self.see(live)
            if deleted:
                self._vanished()

    def _vanished(self) -> None:
        # As for the provider, a finished Job that its time to live removed between two looks has passed.
        if self.kind.name == "Job" and dig(self.live, "spec", "ttlSecondsAfterFinished") is not None:
            self.succeed(self.live)
        else:
            self._status = "it was deleted while it was waited for"
            self._give_up()

    def weigh(self, finding: Finding, others_starting: bool) -> None:
        trouble, now = finding.trouble, time.monotonic()
        if finding.is_idle and not (self._wait.conditions or self._wait.fields):
            self.succeed(self.live)
        held = trouble is not None and (trouble.patience is None or (trouble.curable and others_starting))
        if not (trouble and self.trouble and trouble.topic == self.trouble.topic) or held:
            self._troubled_since = now
        self.trouble = trouble
        # Someone who waits for a field or a condition may be waiting for the very failure.
        wants_health = self._wait.ready or self._wait.phases or not _HEALTHY.isdisjoint(self._wait.conditions)
        if trouble and wants_health and not held and now - self._troubled_since >= (trouble.patience or 0):
            self._give_up()
        self._tell()

    def _give_up(self) -> None:
        self.fail(error(f"{self.identity} will not become ready", _sentence(self.reason)))


def _is_older(one: ApiObject, other: ApiObject) -> bool:
    """Events and reads overtake each other, and a sighting from before our write would be of the old rollout."""
    first, second = one["metadata"], other["metadata"]
    versions = first.get("resourceVersion", ""), second.get("resourceVersion", "")
    if all(each.isdecimal() for each in versions):
        return int(versions[0]) < int(versions[1])
    return bool(first["uid"] == second["uid"] and first.get("generation", 0) < second.get("generation", 0))


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}." if text else ""
