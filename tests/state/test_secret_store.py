import re
import time
from contextlib import ExitStack

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.model import Put
from tests.state.samples import bulky, names, record, save
from tests.support.clusters import eventually
from tests.support.proxy import Before, LoseReply, Respond


@pytest.fixture
def listed(kubectl, namespace):
    def items(kind="secrets", role=None):
        found = kubectl.get(kind, "-n", namespace, "-l", f"hclk8s-role={role}" if role else "hclk8s-role!=history")
        return found["items"] if found else []

    return items


def cut_off(proxy, path="/leases"):
    """A refusal that is not retried, so the test need not sit out the backoff."""
    return proxy.inject(Respond(403), path=path, times=None)


def test_large_states_and_batches_are_split_and_outdated_secrets_go(secret_store, listed):
    store = secret_store()
    save(store, bulky("a"))
    with store.lock("apply"):
        store.append([Put(bulky("b"))])
    assert secret_store().read().records == {each.key: each for each in (bulky("a"), bulky("b"))}
    assert len(listed()) == 4
    with store.lock("destroy"):
        state = store.read()
        state.records.clear()
        store.save(state)
    assert len(listed()) == 1


def test_a_save_that_fails_before_its_last_write_changes_nothing(secret_store, proxy, listed):
    save(secret_store(), record("a"))
    store = secret_store(proxy.kubeconfig)
    with store.lock("apply"):
        state = store.read()
        state.play(Put(bulky("b")))
        proxy.inject(Respond(403), method="PUT", path="/secrets/")
        with pytest.raises(DiagnosticError, match="Cannot write the state"):
            store.save(state)
        with pytest.raises(DiagnosticError, match="may not have been saved"):
            store.append([Put(record("c"))])
    assert listed(role="piece")
    assert names(save(secret_store())) == ["a"]
    assert not listed(role="piece")


def test_an_append_costs_one_small_request_whatever_the_state_holds(secret_store, proxy):
    save(secret_store(), bulky("a"))
    store = secret_store(proxy.kubeconfig)
    with store.lock("apply"):
        proxy.clear()
        store.append([Put(record("b"))])
        (request,) = [each for each in proxy.requests if "/leases" not in each.path]
    assert len(request.body) < 2000


def test_reading_is_one_request_and_no_write(secret_store, proxy):
    save(secret_store(), bulky("a"))
    assert names(secret_store(proxy.kubeconfig).read()) == ["a"]
    assert [request.method for request in proxy.requests] == ["GET"]


def test_the_reply_to_every_write_can_be_lost(secret_store, proxy, listed):
    seen = set()

    def first_attempt(request):
        attempt = (request.method, request.path, request.body)
        is_new = attempt not in seen and b'"renewTime"' not in request.body
        seen.add(attempt)
        return request.is_write and is_new

    proxy.inject(LoseReply(), method="POST", path="/leases")
    proxy.inject(LoseReply(), method="PUT", path="/leases", times=2)
    lost = proxy.inject(LoseReply(), when=first_attempt, times=None)
    store = secret_store(proxy.kubeconfig)
    with store.lock("apply"):
        store.append([Put(bulky("a"))])
        assert secret_store().read().played == 1
        store.save(store.read())
    state = secret_store().read()
    assert (names(state), state.serial, len(listed())) == (["a"], 1, 2)
    assert lost.hits >= 7
    assert listed("leases")[0]["spec"] == {}


def test_a_label_added_to_the_head_is_no_conflict(secret_store, kubectl, namespace, listed):
    store = secret_store()
    with store.lock("apply"):
        kubectl("label", "secrets", "--all", "-n", namespace, "backup=daily")
        store.save(store.read())
    assert listed()[0]["metadata"]["labels"]["backup"] == "daily"


@pytest.mark.parametrize("role", ["piece", "journal"])
def test_a_missing_secret_is_damage(secret_store, kubectl, namespace, listed, role):
    store = secret_store()
    save(store, bulky("a"))
    with store.lock("apply"):
        store.append([Put(record("b"))])
        store.append([Put(record("c"))])
    name = listed(role=role)[0]["metadata"]["name"]
    kubectl("delete", "secret", "-n", namespace, name)
    with pytest.raises(DiagnosticError, match=f"damaged.*{name}.*missing"):
        store.read()


def test_names_that_read_alike_are_different_states(secret_store):
    places = [("a-b", "c"), ("a", "b-c"), ("A_b", "c"), ("~", "é" * 300)]
    for number, (workspace, suffix) in enumerate(places):
        save(secret_store(workspace=workspace, suffix=suffix), record(f"r{number}"))
    for number, (workspace, suffix) in enumerate(places):
        assert names(secret_store(workspace=workspace, suffix=suffix).read()) == [f"r{number}"]


def test_labels_are_added_but_never_terraforms(secret_store, listed):
    save(secret_store(labels={"team": "shop", "tfstate": "true"}))
    for each in (*listed(), *listed("leases")):
        assert each["metadata"]["labels"]["team"] == "shop"
        assert "tfstate" not in each["metadata"]["labels"]


def test_a_lease_has_a_15_second_term_and_is_renewed(secret_store, listed):
    with secret_store().lock("apply"):
        first = listed("leases")[0]["spec"]
        assert first["leaseDurationSeconds"] == 15
        eventually(lambda: listed("leases")[0]["spec"]["renewTime"] > first["renewTime"])
    assert listed() == []


def test_an_unrenewed_lease_is_taken_over_and_its_holder_stops_writing(secret_store, proxy):
    old, notices = secret_store(proxy.kubeconfig, term=2), []
    with old.lock("apply"):
        old.append([Put(record("a"))])
        cut_off(proxy)
        assert names(save(secret_store(notify=notices.append), record("b"))) == ["a", "b"]
        with pytest.raises(DiagnosticError, match="could not be renewed"):
            old.append([Put(record("c"))])
        proxy.clear()
        with pytest.raises(DiagnosticError, match="taken over"):
            old.confirm_lock()
    assert names(secret_store().read()) == ["a", "b"]
    assert "lapses in 2 s" in notices[0]


def test_a_holder_goes_on_after_an_outage_in_which_nobody_took_over(secret_store, proxy):
    store = secret_store(proxy.kubeconfig, term=1)
    with store.lock("apply"):
        cut_off(proxy)
        time.sleep(1)
        with pytest.raises(DiagnosticError, match="could not be renewed"):
            store.confirm_lock()
        proxy.clear()
        store.append([Put(record("a"))])
    assert names(store.read()) == ["a"]


def test_a_clock_that_is_far_ahead_does_not_keep_a_dead_lock(secret_store, kubectl, namespace, listed):
    save(secret_store())
    spec = '{"holderIdentity": "dead", "leaseDurationSeconds": 1, "renewTime": "2999-01-01T00:00:00.000000Z"}'
    name = listed("leases")[0]["metadata"]["name"]
    kubectl("patch", "lease", name, "-n", namespace, "--type=merge", "-p", f'{{"spec": {spec}}}')
    assert save(secret_store()).serial == 2


def test_a_save_that_was_in_flight_during_a_takeover_fails(secret_store, proxy, listed):
    save(secret_store(), record("a"))
    old, new = secret_store(proxy.kubeconfig), secret_store()

    def take_over(_):
        new.force_unlock(listed("leases")[0]["spec"]["holderIdentity"])
        stack.enter_context(new.lock("apply"))
        new.append([Put(record("b"))])

    with ExitStack() as stack, old.lock("apply"):
        proxy.inject(Before(take_over), method="PUT", path="/secrets/")
        with pytest.raises(DiagnosticError, match="Another run"):
            old.save(old.read())
    assert names(new.read()) == ["a", "b"]


@pytest.mark.parametrize("by", ["force-unlock", "kubectl"])
def test_a_lock_that_is_forced_open_stops_its_holder(secret_store, kubectl, namespace, by):
    holder, other = secret_store(term=5), secret_store()

    def has_stopped():
        try:
            holder.confirm_lock()
        except DiagnosticError:
            return True

    with holder.lock("apply"):
        with pytest.raises(DiagnosticError, match="not the lock's ID") as raised:
            other.force_unlock("guess")
        if by == "kubectl":
            kubectl("delete", "leases", "--all", "-n", namespace)
        else:
            other.force_unlock(re.search(r"with ID ([\w-]+)", str(raised.value))[1])
        eventually(has_stopped, timeout=10)
        assert save(other).serial == 1


def test_a_missing_namespace_is_found_at_the_lock(secret_store):
    with pytest.raises(DiagnosticError, match="namespace must exist"):
        save(secret_store(namespace="no-such-namespace"))


def test_the_documented_rights_are_enough_and_fewer_are_found_at_the_lock(secret_store, account, namespace):
    def rule(group, resource, *verbs):
        return {"apiGroups": [group], "resources": [resource], "verbs": verbs}

    leases = rule("coordination.k8s.io", "leases", "get", "create", "update")
    writer = account([rule("", "secrets", "get", "list", "create", "update", "delete"), leases], namespace)
    save(secret_store(writer), bulky("a"))
    assert names(secret_store(account([rule("", "secrets", "list")], namespace)).read()) == ["a"]
    no_create = secret_store(account([rule("", "secrets", "get", "list", "update"), leases], namespace))
    with pytest.raises(DiagnosticError, match=r"Cannot lock.*forbidden"), no_create.lock("apply"):
        pytest.fail("the lock was granted")
