"""What holds in every backend but the local one, with OpenTofu as the witness."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.locking.holder import this_run, this_user
from tests.sharing.teams import save, word_in, write
from tests.support.backends import SERVERS
from tests.support.clusters import eventually
from tests.support.servers import free_ports

EVERY = ["kubernetes", *SERVERS]
TERM = 0.5


def backends(*, but=()):
    return pytest.mark.parametrize("backend", [each for each in EVERY if each not in but])


def refusal(store, **options):
    with pytest.raises(DiagnosticError, match="is locked") as raised, store.lock("apply", **options):
        pytest.fail("the lock was granted")
    return str(raised.value)


def has_stopped(store):
    try:
        store.confirm_lock()
    except DiagnosticError:
        return True


@backends()
def test_each_tool_reads_what_the_other_wrote(team):
    assert not team.store().read().exists
    first = save(team.store(), "ours é")
    assert team.tofus_word() == "ours é"
    team.tofu_applies("theirs")
    assert word_in(team.store()) == "theirs"
    last = save(team.store(), "unlocked", exclusive=False)
    assert team.tofus_word() == "unlocked"
    assert (last.lineage, list(last.records)) == (first.lineage, ["terraform_data.a"])


@backends(but=["s3-unlocked"])
def test_opentofus_lock_keeps_us_out_and_never_lapses(team, backend):
    team.tofu_applies("one")
    with team.tofu_asking():
        said = refusal(team.store(term=TERM / 4), timeout=TERM)
    assert ("PostgreSQL process" if backend == "pg" else this_user()) in said
    save(team.store(), "two")


@backends(but=["s3-unlocked"])
def test_we_force_opentofus_lock_open(team):
    team.tofu_applies("one")
    with team.tofu_asking():
        lock_id = re.search(r"with ID ([\w-]+)", refusal(team.store()))[1]
        with pytest.raises(DiagnosticError, match="not the lock's ID"):
            team.store().force_unlock("guess")
        team.store().force_unlock(lock_id)
        save(team.store(), "two")
    with pytest.raises(DiagnosticError, match="not locked"):
        team.store().force_unlock(lock_id)
    team.tofu_applies("three")


@backends(but=["s3-unlocked"])
def test_our_lock_keeps_opentofu_out_until_opentofu_forces_it(team, backend):
    team.tofu_applies("one")
    store = team.store(term=TERM)
    with store.lock("apply"):
        write(store, "two")
        said = team.tofu("plan", check=False).err
        assert "Error acquiring the state lock" in said
        if backend == "pg":  # OpenTofu neither looks up the holder there, nor has a way to end its lock.
            return
        assert this_user() in said
        time.sleep(TERM)  # The ID that it showed must outlast renewals.
        with store._lease._renewing:  # With DynamoDB, OpenTofu fails if one falls between its two requests.
            team.tofu_forces(re.search(r"Lock Info:\s+ID: +(\S+)", said)[1])
        eventually(lambda: has_stopped(store), timeout=10)
        team.tofu_applies("three")
        with pytest.raises(DiagnosticError, match="lock was lost"):
            write(store, "late")
    assert word_in(team.store()) == "three"


@backends()
def test_a_run_that_lives_keeps_its_lock_and_is_named(team):
    holder = team.store(term=TERM)
    with holder.lock("apply"):
        said = refusal(team.store(term=10))
        assert this_user()[:20] in said
        with holder._lease._renewing:  # An http server would take a renewal that is under way for a write.
            team.store().force_unlock(re.search(r"with ID ([\w-]+)", said)[1])
        other = team.store()
        with other.lock("apply"):
            write(other, "next")
            with pytest.raises(DiagnosticError):
                write(holder, "late")
    assert word_in(team.store()) == "next"


@backends(but=["pg"])
def test_a_killed_runs_lock_is_taken_over_after_a_term(team):
    save(team.store(), "one")
    dead, ours = team.store().place.lock, this_run("apply")
    assert dead.acquire(ours) is None
    heir, started = team.store(term=TERM), time.monotonic()
    with heir.lock("apply"):
        assert time.monotonic() - started >= TERM
        assert not dead.renew(ours.renewed(1))
        dead.release(ours)
        assert team.store().place.lock.holder()
        write(heir, "two")
    team.tofu_applies("three")


@backends(but=["s3-dynamodb", "s3-both", "s3-unlocked"])  # moto lets two win a race.
def test_runs_that_race_take_turns(team):
    def count(store):
        for _ in range(2):
            with store.lock("apply", 60):
                write(store, (word_in(store) or "") + "x")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(count, [team.store() for _ in range(3)]))
    assert word_in(team.store()) == "xxxxxx"


@backends(but=["s3-both", "s3-unlocked"])
def test_a_run_without_the_lock_overwrites_nothing(team):
    for word in ("first", "second"):
        unlocked = team.store()
        with unlocked.lock("apply", exclusive=False):
            team.tofu_applies(word)
            with pytest.raises(DiagnosticError, match="Another run has written"):
                write(unlocked, "late")
        assert word_in(team.store()) == word


@backends(but=["s3-both", "s3-unlocked", "gitlab", "http"])
def test_either_tool_lists_and_deletes_the_others_workspaces(team):
    team.tofu("workspace", "new", "theirs")
    team.tofu("workspace", "select", "default")
    for name in ("default", "ours"):
        save(team.store(name), name)
    assert [each.serial for each in team.store("ours").history.entries()] == [1]
    assert team.tofu("workspace", "list").out.split() == ["*", "default", "ours", "theirs"]
    assert {*team.service().workspaces()} - {"default"} == {"ours", "theirs"}
    team.tofu("workspace", "delete", "ours")
    theirs = team.store("theirs")
    with theirs.lock("workspace delete"):
        theirs.delete()
    assert team.tofu("workspace", "list").out.split() == ["*", "default"]
    assert {*team.service().workspaces()} <= {"default"}
    team.tofu("workspace", "new", "theirs")


@backends(but=["kubernetes", "s3-dynamodb", "s3-unlocked", "pg"])
def test_the_reply_to_any_write_can_be_lost(team):
    far, relay = team.at(team.place.but(**{"retry_wait_min": 0} if team.place.type == "http" else {})).relayed()

    def lose_every_other(request, forward):
        reply, key = forward(), (request.method, request.target)
        if request.method == "GET" or "history" in request.target:
            return reply
        lost.symmetric_difference_update([key])
        return None if key in lost else reply

    lost, relay.interfere = set(), lose_every_other
    assert save(far.store(), "one").serial == 1
    assert team.tofus_word() == "one"
    team.tofu_applies("two")


@pytest.mark.parametrize(
    ("backend", "wrong", "cause"),
    [
        ("s3", {"secret_key": "hunter2"}, "Signature"),
        ("s3", {"bucket": "absent"}, "NoSuchBucket"),
        ("gcs", {"access_token": "hunter2"}, "credentials"),
        ("gcs", {"bucket": "absent"}, "bucket does not exist"),
        ("azurerm", {"access_key": "hunter22"}, "Authorization"),
        ("azurerm", {"access_key": None, "sas_token": "sv=2020-10-02&sig=hunter2"}, "Auth"),
        ("azurerm", {"container_name": "absent"}, "ContainerNotFound"),
        ("pg", {"conn_str": "hunter2"}, "not a connection string"),
        ("gitlab", {"password": "hunter2"}, "401"),
    ],
)
def test_a_refusal_names_the_backend_and_is_never_an_empty_state(new_team, backend, wrong, cause):
    team = new_team(backend, **wrong)
    with pytest.raises(DiagnosticError, match=f'(?s)Backend "{team.place.type}".*{cause}') as raised:
        team.store().read()
    assert "hunter2" not in str(raised.value)


@backends(but=["kubernetes", "s3-dynamodb", "s3-both", "s3-unlocked", "gitlab"])
def test_a_backend_that_is_down_is_an_error(team, monkeypatch):
    monkeypatch.setattr("hclk8s.state.backends.gcs._RETRY_SECONDS", 0.1)
    impatient = {"s3": {"max_retries": 0}, "http": {"retry_max": 0}}.get(team.place.type, {})
    address = re.search(r"127\.0\.0\.1:\d+", repr(team.place))[0]
    store = team.at(team.place.but(**impatient).moved(address, f"127.0.0.1:{free_ports()[0]}")).store()
    with pytest.raises(DiagnosticError, match="Cannot read the state"):
        store.read()
    with pytest.raises(DiagnosticError, match="Cannot lock the state") as raised:
        save(store, "one")
    assert "made-up" not in str(raised.value)
