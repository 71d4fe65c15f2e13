"""Ctrl-C and SIGTERM."""

import itertools
import signal
import threading

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from tests.faults.samples import claim, is_write, recorded
from tests.support.blocks import config_map
from tests.support.clusters import eventually
from tests.support.proxy import Before, Hang

CHAIN = config_map("first") + config_map("second", extra="depends_on = [kubernetes_config_map_v1.first]")
EITHER = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])


def interrupt(process, number):
    """Returns once the process has taken note."""
    process.send_signal(number)
    assert any("Interrupt again" in line for line in process.stderr)


@EITHER
def test_one_signal_lets_requests_finish_and_saves_the_state(folder, proxy, start, objects, number):
    folder.write(CHAIN)
    released = threading.Event()
    held = proxy.inject(Before(lambda _: released.wait(60)), when=is_write)
    process = start("apply", "-auto-approve")
    eventually(lambda: held.hits)
    interrupt(process, number)
    released.set()
    assert "Interrupted" in process.stderr.read()
    assert process.wait() == 1
    assert list(objects.data()) == ["first"]
    assert not (folder.path / "state" / "default.json.journal").exists()
    assert folder.actions() == {"kubernetes_config_map_v1.second": "create"}


@EITHER
def test_a_second_signal_stops_at_once(folder, proxy, start, objects, number):
    folder.write(CHAIN)
    hang = proxy.inject(Hang(), when=is_write)
    process = start("apply", "-auto-approve")
    eventually(lambda: hang.hits)
    interrupt(process, number)
    process.send_signal(number)
    assert process.wait() == 1
    assert len(proxy.writes) == 1, "the request's timeout passed, and it was sent again"
    folder.settle()
    assert list(objects.data()) == ["first", "second"]


def test_a_signal_ends_a_wait_and_the_rollout_stays_pending(folder, start):
    folder.write(claim(storage_class="none", extra='timeouts { create = "1h" }'))
    process = start("apply", "-auto-approve")
    eventually(lambda: recorded(folder) and folder.actions() == {"kubernetes_persistent_volume_claim_v1.data": "wait"})
    interrupt(process, signal.SIGINT)
    assert process.wait(60) == 1
    assert folder.actions() == {"kubernetes_persistent_volume_claim_v1.data": "wait"}


def test_a_signal_ends_the_wait_for_a_lock(folder, start):
    with folder.write(CHAIN).project() as holder, holder.locked("apply"):
        process = start("apply", "-auto-approve", "-lock-timeout=1h")
        assert any("locked by" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1


def test_a_stop_at_any_request_ends_in_good_order(folder, proxy, objects):
    folder.write(config_map("updated") + config_map("deleted")).apply()
    folder.write(config_map("updated", data='{ a = "2" }') + CHAIN)
    for requests in itertools.count():
        with folder.project() as project, project.locked("apply"):
            proxy.clear()
            proxy.inject(Before(lambda _: project.stop.set()), skip=requests)
            try:
                problems = project.apply(project.plan()).errors
            except DiagnosticError as failure:
                problems = failure.diagnostics
        if not problems:
            break
        assert [each.summary for each in problems] == ["Interrupted"]
        assert recorded(folder) == {f"kubernetes_config_map_v1.{name}" for name in objects.data()}
    assert requests > 4
    assert folder.plan().is_empty
