"""An earlier state in each backend: read as it is, migrated by the first write, and never lost on the way."""

import json
import threading
import time
from unittest.mock import Mock

import pytest
from filelock import FileLock

from hclk8s.base.redaction import Redactor
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.encryption.sealing import UNSEALED
from hclk8s.state.legacy import earlier
from hclk8s.state.legacy.earlier import EarlierState
from hclk8s.state.legacy.migration import earlier_finder
from hclk8s.state.places.outputs import remote_outputs
from hclk8s.state.records import Status
from tests.legacy.earlier import CLAIM, CONFIG_MAP, KEPT, PASSWORD, SECRET, Stack, hostless
from tests.support.servers import free_ports

LOCAL = ["local", "local-block", "local-path", "state-flag"]
SHARED = ["kubernetes", "s3", "gcs", "azurerm", "pg", "gitlab", "http"]
WITH_WORKSPACES = ["local", "local-block", "local-path", "s3", "gcs", "azurerm", "pg"]


def assert_whole(state):
    """The claim and the ConfigMap's update are only in the journal."""
    assert state.records.keys() == {CONFIG_MAP, SECRET, f"{CLAIM}[0]", PASSWORD, KEPT}
    assert state.records[CONFIG_MAP].returned["data"] == {"release": "2"}
    assert state.records[f"{CLAIM}[0]"].status is Status.PENDING
    assert len(state.records[PASSWORD].attributes["result"]) == 12
    assert state.outputs["kept"].value == state.records[KEPT].id


def assert_retired(stack):
    """The earlier releases refuse any version above 2."""
    found = stack.earlier()
    assert json.loads(found["state"]).get("version", 4) > 2
    assert not [name for name in found if "journal" in name]
    assert_whole(stack.store().read_file(found["backup"], "the backup"))
    assert stack.store().merge() is None


@pytest.mark.parametrize("is_sealed", [False, True], ids=["plain", "sealed"])
@pytest.mark.parametrize("backend", LOCAL + SHARED)
def test_it_is_read_as_it_is_and_the_first_write_migrates_it(new_stack, backend, is_sealed):
    stack = new_stack(backend).install(is_sealed)
    before, state = stack.earlier(), stack.store().read()
    assert_whole(state)
    assert stack.earlier() == before

    stack.migrate()
    after = stack.store().read()
    assert (after.lineage, hostless(after), after.serial > state.serial) == (state.lineage, hostless(state), True)
    assert_retired(stack)
    assert {name for name in before if "history" in name} <= stack.earlier().keys()
    assert (b"bcrypt_hash" not in stack.earlier()["backup"] + stack.store().place.get().content) == is_sealed


@pytest.mark.parametrize("backend", WITH_WORKSPACES)
def test_a_workspace_is_listed_and_migrated(new_stack, backend):
    stack = new_stack(backend, workspace="prod").install()
    assert stack.backend().workspaces() == ["default", "prod"]
    assert not stack.backend().store("default").read().exists
    assert_whole(stack.migrate())
    assert stack.backend().workspaces() == ["default", "prod"]
    store = stack.store()
    with store.lock("workspace delete"):
        store.delete()
    assert stack.backend().workspaces() == ["default"]


@pytest.mark.parametrize("backend", ["local", "kubernetes", "s3", "pg"])
def test_the_history_stays_readable(new_stack, backend):
    stack = new_stack(backend).install()
    stack.migrate()
    store = stack.store()
    assert [each.serial for each in store.history.entries()] == [4, 2, 1]
    assert store.read_file(store.history.content(2), "history").records[CONFIG_MAP].sent["data"] == {"release": "1"}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", ["back_up", "retire"])
@pytest.mark.parametrize("backend", ["local", "local-block", "kubernetes", "s3", "gitlab"])
def test_a_run_that_ends_between_two_steps_loses_nothing(new_stack, backend, step, monkeypatch):
    stack, back_up = new_stack(backend).install(), EarlierState.back_up

    def end(self):
        if step == "back_up":
            back_up(self)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(EarlierState, step, end)
        stack.migrate()
    assert_whole(stack.store().read())
    stack.migrate()
    assert_retired(stack)


def test_what_an_earlier_release_writes_before_the_mark_is_not_passed_over(new_stack, monkeypatch):
    stack = new_stack("local-block").install()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(EarlierState, "retire", Mock(side_effect=Killed))
        stack.migrate()
    with (stack.folder / "state" / "default.json.journal").open("a") as journal:
        print(json.dumps([{"remove": KEPT}]), file=journal)
    with pytest.raises(DiagnosticError, match="hclk8s takeover"):
        stack.store().read()


def test_a_running_earlier_release_keeps_the_migration_out_of_a_file(new_stack):
    stack = new_stack("local").install()
    with FileLock(stack.folder / "state" / ".default.json.lock"), pytest.raises(DiagnosticError, match="is locked"):
        stack.migrate()
    assert_whole(stack.migrate())


def lease(renewal):
    holder = {"id": "older", "operation": "apply", "who": "user@host", "process": 7, "since": "2030-01-01 00:00:00 UTC"}
    return json.dumps({"holder": holder, "renewal": str(renewal), "term": 15}).encode()


@pytest.mark.parametrize("backend", ["s3", "pg", "gitlab"])
def test_an_earlier_releases_lease_holds_while_it_is_renewed_and_no_longer(new_stack, backend, monkeypatch):
    stack, ended = new_stack(backend).install(), threading.Event()
    stack.put("lease", lease(0))

    def renew():
        while not ended.wait(0.1):
            stack.put("lease", lease(time.monotonic()))

    (renewing := threading.Thread(target=renew)).start()
    try:
        with pytest.raises(DiagnosticError, match="locked by user@host"):
            stack.migrate()
    finally:
        ended.set()
        renewing.join()
    monkeypatch.setattr(earlier, "TERM_SECONDS", 1)
    stack.migrate()
    assert_retired(stack)
    assert json.loads(stack.earlier()["lease"])["holder"] is None


@pytest.mark.parametrize("name", ["state", "journal"])
def test_a_damaged_object_stops_the_run_and_stays(new_stack, name):
    stack = new_stack("s3").install()
    name, content = next(each for each in stack.earlier().items() if each[0].startswith(name))
    stack.put(name, content[:-20])
    before = stack.earlier()
    with pytest.raises(DiagnosticError, match="damaged"):
        stack.migrate()
    assert (stack.earlier(), stack.store().place.get().content) == (before, b"")


def test_a_second_address_that_is_down_is_an_error(new_stack):
    closed = f"http://127.0.0.1:{free_ports()[0]}/ours"
    stack = new_stack(new_stack("http").place.but(retry_max=0)._replace(environ={"HCLK8S_HTTP_ADDRESS": closed}))
    with pytest.raises(DiagnosticError, match="Cannot read the state"):
        stack.store().read()


def test_an_account_that_may_not_look_has_no_earlier_state(new_stack, account, namespace):
    stack = new_stack("kubernetes").install()
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]
    stack.environ["KUBECONFIG"] = str(account(rules, namespace))
    assert earlier_finder(stack.backend().service, "default", UNSEALED, {"environ": {}}, None)() is None


def outputs(reader, backend_type, **config):
    access = {"environ": reader.environ, "redactor": Redactor()}
    return remote_outputs(backend_type, config, "default", reader.folder, access, UNSEALED)


@pytest.mark.parametrize(
    ("backend", "path"),
    [("local", "terraform.tfstate"), ("local", "state/default.json"), ("local-path", "states/shop.tfstate")],
)
def test_another_folder_reads_its_outputs_before_and_after(new_stack, backend, path, tmp_path):
    stack, reader = new_stack(backend).install(), Stack(tmp_path / "reader").install(is_sealed=True)
    expected = {"kept": stack.store().read().records[KEPT].id}
    assert outputs(reader, "local", path=str(stack.folder / path)) == expected
    stack.migrate()
    assert outputs(reader, "local", path=str(stack.folder / path)) == expected


def test_a_reader_of_the_second_address_is_told_where_the_state_has_gone(new_stack):
    stack = new_stack("http").install()
    first, second = stack.place.arguments, stack.place.but(address=stack.environ["HCLK8S_HTTP_ADDRESS"]).arguments
    expected = outputs(stack, "http", **second)
    assert expected == {"kept": stack.migrate().records[KEPT].id} == outputs(stack, "http", **first)
    with pytest.raises(DiagnosticError, match=f"went to {first['address']}"):
        outputs(stack, "http", **second)
