"""What every store promises."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.document.reading import read_document
from hclk8s.state.document.writing import write_document
from hclk8s.state.model import Intend, Put
from hclk8s.state.places.transfer import pull_state, push_state
from tests.state.samples import in_file, names, record, save, varied_state

BACKENDS = ["local", "cluster", "s3", "gcs", "azurerm", "pg", "gitlab", "http"]


@pytest.fixture(params=BACKENDS)
def run(request, tmp_path, store_at, new_place):
    """Each call gives another run's view of the same state."""
    if request.param == "local":
        return lambda: in_file(tmp_path / "state" / "default.json")
    if request.param == "cluster":
        return partial(request.getfixturevalue("secret_store"), term=5)
    return partial(store_at, *new_place(request.param), term=5)


#: For what the store decides alike for every backend.
only_local = pytest.mark.parametrize("run", ["local"], indirect=True)


def write(store, *entries):
    """Store the entries as a run does while it works. It holds the lock."""
    state = store.read()
    for entry in entries:
        state.play(entry)
    return store.write(state)


def test_a_lock_alone_makes_no_state(run):
    with run().lock("apply"):
        pass
    assert not run().read().exists


def test_saves_count_up_within_one_lineage(run):
    first, second = save(run(), record("a")), save(run(), record("b"))
    assert (first.serial, second.serial, second.lineage) == (1, 2, first.lineage)
    assert run().read().records == second.records
    assert names(second) == ["a", "b"]


@only_local
def test_a_save_that_changes_nothing_writes_nothing(run):
    token = save(run(), record("a")).token
    assert save(run()).token == run().read().token == token


@only_local
def test_a_first_run_that_never_saved_keeps_its_lineage_and_intents(run):
    store = run()
    with store.lock("apply"):
        lineage = store.read().lineage
        write(store, Intend(record("a")), Intend(record("b")))
        write(store, Put(record("a")))
    state = run().read()
    assert (state.exists, state.lineage, names(state)) == (True, lineage, ["a"])
    saved = save(run())
    assert (saved.lineage, list(run().read().intents)) == (lineage, [record("b").key])


def test_a_reader_that_races_a_writer_never_goes_back(run):
    store, reader, done = run(), run(), threading.Event()

    def watch():
        counts = []
        while not done.is_set():
            seen = names(reader.read())
            assert seen == [f"r{number:02}" for number in range(len(seen))]
            counts.append(len(seen))
        return counts

    with ThreadPoolExecutor(1) as pool, store.lock("apply"):
        watching = pool.submit(watch)
        try:
            for number in range(30):
                write(store, Put(record(f"r{number:02}")))
        finally:
            done.set()
        counts = watching.result()
    assert counts == sorted(counts) != []


def test_a_second_run_is_told_who_holds_the_lock(run):
    with run().lock("destroy"), pytest.raises(DiagnosticError, match=r"locked by .*@.*since"):
        save(run())


def test_a_second_run_can_wait_for_the_lock(run):
    def wait():
        store = run()
        with store.lock("apply", 60):
            return names(store.read())

    store = run()
    with ThreadPoolExecutor(1) as pool, store.lock("apply"):
        waiting = pool.submit(wait)
        time.sleep(0.8)
        write(store, Put(record("a")))
        assert not waiting.done()
    assert waiting.result() == ["a"]


@only_local
def test_a_state_read_before_another_runs_save_is_not_saved(run):
    store = run()
    outdated = store.read()
    save(run(), record("a"))
    with store.lock("apply"), pytest.raises(DiagnosticError, match="Another run"):
        store.save(outdated)
    assert names(run().read()) == ["a"]


def test_a_run_without_the_lock_overwrites_nothing(run):
    save(run(), record("a"))
    careless = run()
    with careless.lock("apply", exclusive=False):
        state = careless.read()
        state.play(Put(record("c")))
        save(run(), record("b"))
        with pytest.raises(DiagnosticError, match="Another run"):
            careless.save(state)
    assert names(run().read()) == ["a", "b"]


def test_a_deleted_state_is_gone(run):
    store = run()
    save(store, record("a"))
    with store.lock("delete"):
        store.delete()
    assert not run().read().exists


def test_forcing_a_free_lock_is_an_error(run):
    save(run())
    with pytest.raises(DiagnosticError, match="not locked"):
        run().force_unlock("some-id")


def push(store, content, **options):
    with store.lock("state push"):
        return push_state(store, content, "pushed.json", **options)


@only_local
def test_a_pulled_state_can_be_pushed_back(run):
    assert pull_state(run()) == b""
    saved = save(run(), record("a"))
    assert push(run(), pull_state(run())).records == saved.records


@only_local
def test_push_refuses_what_could_undo_changes_unless_forced(run):
    old = write_document(save(run(), record("a")))
    edited = read_document(write_document(save(run(), record("b"))), "pulled")
    edited.records.clear()
    for content, reason in [
        (old, "newer"),
        (write_document(edited), "same serial"),
        (write_document(varied_state()), "lineage"),
    ]:
        with pytest.raises(DiagnosticError, match=reason):
            push(run(), content)
    assert push(run(), old, force=True).serial == 3
    assert names(run().read()) == ["a"]
    push(run(), write_document(varied_state()), force=True)
    assert run().read().lineage == varied_state().lineage


def test_the_last_twenty_states_are_kept(run, request):
    store = run()
    with store.lock("apply"):
        state = store.read()
        for number in range(22):
            state.play(Put(record(f"r{number}")))
            state = store.save(state)
    if request.node.callspec.id in ("gitlab", "http"):
        with pytest.raises(DiagnosticError, match="keeps no history"):
            store.history.entries()
        return
    assert [(each.serial, each.resources) for each in run().history.entries()] == [(n, n) for n in range(22, 2, -1)]
    assert len(read_document(run().history.content(3), "old").records) == 3
    with pytest.raises(DiagnosticError, match="no serial 2"):
        store.history.content(2)
