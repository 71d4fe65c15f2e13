"""What every store promises."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.backends.local import LocalStore
from hclk8s.state.places.transfer import pull_state, push_state
from hclk8s.state.format.current import dump_state, load_state
from hclk8s.state.model import Intend, Put, Remove, State
from tests.state.samples import names, record, save, varied_state
from tests.support.backends import SERVERS


@pytest.fixture(params=["local", "cluster", *SERVERS])
def run(request, tmp_path):
    """Each call gives another run's view of the same state."""
    if request.param == "local":
        return lambda: LocalStore(tmp_path / "state" / "default.json")
    if request.param in SERVERS:
        place, remote_store = (
            request.getfixturevalue("new_place")(request.param),
            request.getfixturevalue("remote_store"),
        )
        return lambda: remote_store(place, term=5)
    secret_store = request.getfixturevalue("secret_store")
    return lambda: secret_store(term=5)


def test_a_lock_alone_makes_no_state(run):
    with run().lock("apply"):
        assert not run().read().exists
    assert run().read().version_token == State().version_token


def test_saves_count_up_within_one_lineage(run):
    first, second = save(run(), record("a")), save(run(), record("b"))
    assert (first.serial, second.serial, second.lineage) == (1, 2, first.lineage)
    assert run().read() == second
    assert names(second) == ["a", "b"]


def test_a_first_run_that_never_saved_keeps_its_lineage_and_intents(run):
    store = run()
    with store.lock("apply"):
        lineage = store.read().lineage
        store.append([Intend(record("a")), Intend(record("b"))])
        store.append([Put(record("a"))])
    state = run().read()
    assert (state.exists, state.lineage, names(state)) == (True, lineage, ["a"])
    saved = save(run())
    assert (saved.lineage, list(run().read().intents)) == (lineage, [record("b").key])


def test_the_version_token_follows_every_write(run):
    store, tokens = run(), [run().read().version_token]
    with store.lock("apply"):
        for write in (
            lambda: store.append([Put(record("a"))]),
            lambda: store.append([Remove(record("a").key)]),
            lambda: tokens.append(store.save(store.read()).version_token),
            lambda: store.append([Put(record("a"))]),
        ):
            write()
            tokens.append(run().read().version_token)
    assert len(set(tokens)) == 5


def test_appends_from_many_threads_all_arrive(run):
    store = run()
    with store.lock("apply"), ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda number: store.append([Put(record(f"r{number}"))]), range(100)))
    assert len(run().read().records) == 100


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
        watching, state = pool.submit(watch), store.read()
        try:
            for number in range(30):
                entry = Put(record(f"r{number:02}"))
                store.append([entry])
                state.play(entry)
                if number % 2:
                    state = store.save(state)
        finally:
            done.set()
        counts = watching.result()
    assert counts == sorted(counts) != []


def test_a_second_run_is_told_who_holds_the_lock(run):
    with run().lock("destroy"), pytest.raises(DiagnosticError, match=r"locked by .*@.*process \d+.*for destroy"):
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
        store.append([Put(record("a"))])
        assert not waiting.done()
    assert waiting.result() == ["a"]


def test_a_state_read_before_another_runs_save_is_not_saved(run):
    store = run()
    outdated = store.read()
    save(run(), record("a"))
    with store.lock("apply"), pytest.raises(DiagnosticError, match="Another run"):
        store.save(outdated)
    assert names(run().read()) == ["a"]


@pytest.mark.parametrize("other_saves", [True, False])
def test_a_run_without_the_lock_overwrites_nothing(run, other_saves):
    save(run(), record("a"))
    careless, other = run(), run()
    with careless.lock("apply", exclusive=False):
        state = careless.read()
        with other.lock("apply"):
            other.append([Put(record("b"))])
            if other_saves:
                other.save(other.read())
        with pytest.raises(DiagnosticError, match="Another run"):
            careless.save(state)
    assert names(run().read()) == ["a", "b"]


def test_a_deleted_state_is_gone(run):
    store = run()
    save(store, record("a"))
    with store.lock("delete"):
        store.append([Put(record("b"))])
        store.delete()
    assert not run().read().exists


def test_forcing_a_free_lock_is_an_error(run):
    save(run())
    with pytest.raises(DiagnosticError, match="not locked"):
        run().force_unlock("some-id")


def push(store, content, **options):
    with store.lock("state push"):
        return push_state(store, content, "pushed.json", **options)


def test_a_pulled_state_can_be_pushed_back_with_its_journal(run):
    store = run()
    assert pull_state(store) == b""
    before_journal = dump_state(save(store, record("a")))
    with store.lock("apply"):
        store.append([Put(record("b"))])
    with pytest.raises(DiagnosticError, match="newer"):
        push(store, before_journal)
    assert names(push(store, pull_state(store))) == ["a", "b"]


def test_push_refuses_what_could_undo_changes_unless_forced(run):
    old = dump_state(save(run(), record("a")))
    edited = load_state(dump_state(save(run(), record("b"))), "pulled")
    edited.records.clear()
    for content, reason in [
        (old, "newer"),
        (dump_state(edited), "same serial"),
        (dump_state(varied_state()), "lineage"),
    ]:
        with pytest.raises(DiagnosticError, match=reason):
            push(run(), content)
    assert push(run(), old, force=True).serial == 3
    assert names(run().read()) == ["a"]
    push(run(), dump_state(varied_state()), force=True)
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
    assert len(load_state(run().history.content(3), "old").records) == 3
    with pytest.raises(DiagnosticError, match="no serial 2"):
        store.history.content(2)
