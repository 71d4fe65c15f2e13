"""What is particular to the s3 backend."""

import base64
import hashlib
import re

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.locking.holder import this_run
from tests.sharing.teams import save, word_in, write
from tests.support.backends import aws_client

DENIED = 403, b"<Error><Code>AccessDenied</Code></Error>"


def digest_item(team):
    """A client of the table, and the arguments that name the state's digest."""
    key = {"LockID": {"S": f"states/{team.place.arguments['key']}-md5"}}
    return aws_client("dynamodb", team.place.arguments["endpoints"]["dynamodb"]), {"TableName": "locks", "Key": key}


def test_the_digest_is_right_after_a_run_and_absent_during_it(new_team, monkeypatch):
    team = new_team("s3-dynamodb")
    team.tofu_applies("one")
    (table, item), store = digest_item(team), team.store()
    with store.lock("apply"):
        write(store, "two")
        assert "Item" not in table.get_item(**item)
        assert team.tofus_word() == "two"
    assert table.get_item(**item)["Item"]["Digest"]["S"] == hashlib.md5(store.place.get().content).hexdigest()
    table.put_item(TableName="locks", Item=item["Key"] | {"Digest": {"S": "0" * 32}})
    monkeypatch.setattr("hclk8s.state.backends.s3._DIGEST_SECONDS", 0)
    with pytest.raises(DiagnosticError, match="does not have the digest"):
        store.read()


def test_opentofu_forces_an_item_whose_holder_has_any_name(new_team):
    team = new_team("s3-dynamodb")
    team.tofu("init")
    ours = this_run("apply")._replace(who="R&D <é>@host")
    assert team.store().place.lock.acquire(ours) is None
    team.tofu_forces(ours.id)
    assert team.store().place.lock.holder() is None


@pytest.mark.parametrize("half", ["s3", "s3-dynamodb"])
def test_with_both_locks_either_one_keeps_us_out_and_lapses(new_team, half):
    team = new_team("s3-both")
    only = team.at(team.place.but(**{"dynamodb_table" if half == "s3" else "use_lockfile": None}))
    theirs = this_run("apply")._replace(id="theirs")
    lock = only.store().place.lock
    assert lock.acquire(theirs) is None
    with pytest.raises(DiagnosticError, match="with ID theirs"):
        save(team.store(), "one")
    lock.release(theirs)
    assert lock.acquire(this_run("apply")) is None
    save(team.store(term=0.3), "one")
    assert team.store().place.lock.holder() is None


@pytest.mark.parametrize("backend", ["s3", "s3-unlocked"])
def test_the_rights_that_serve_opentofu_serve_us(new_team, backend):
    """It may use the state's own object, and its lock file if the block names that. It may not list."""
    near = new_team(backend)
    near.tofu_applies("one")
    team, relay = near.relayed()
    allowed = r"/main\.tfstate(\.tflock)?(\?|$)" if backend == "s3" else r"/main\.tfstate(\?|$)"
    relay.interfere = lambda request, forward: forward() if re.search(allowed, request.target) else DENIED
    team.tofu_applies("two")
    done = team.hclk8s("apply", "-auto-approve", "-var=word=three").checked()
    assert ("not kept apart" in done.out + done.err) == (backend == "s3-unlocked")
    assert team.tofus_word() == "three"
    assert team.service().workspaces() == []


def test_without_the_right_to_delete_our_runs_still_follow_each_other_at_once(new_team):
    team, relay = new_team("s3-unlocked").relayed()
    relay.interfere = lambda request, forward: DENIED if request.method == "DELETE" else forward()
    said = []
    for word in ("one", "two"):
        save(team.store(notify=said.append), word)
    assert (word_in(team.store()), said) == ("two", [])


def test_a_store_that_ignores_conditions_gives_no_lock(new_team):
    team, relay = new_team("s3-unlocked").relayed()

    def ignore_conditions(request, forward):
        """Dropping the header would spoil the signature, so the object is moved out of the way instead."""
        if request.headers["If-None-Match"]:
            bucket.delete_object(Bucket="states", Key=request.target.removeprefix("/states/"))
        return forward()

    bucket = aws_client("s3", relay.upstream)
    relay.interfere, said = ignore_conditions, []
    with pytest.raises(DiagnosticError, match="ignores conditional writes"):
        save(team.at(team.place.but(use_lockfile=True)).store(), "one")
    save(team.store(notify=said.append), "one")
    assert "not kept apart" in said[0]
    assert team.store().place.lock.holder() is None


def test_on_aws_the_conditions_alone_guard_the_lock_file(new_team, monkeypatch):
    near = new_team("s3")
    assert near.at(near.place.but(endpoints=None)).service().is_aws
    assert not near.service().is_aws
    monkeypatch.setattr("hclk8s.state.backends.s3.S3.is_aws", True)
    team, relay = near.relayed()
    save(team.store(), "one")
    assert [each.method for each in relay.requests if ".tflock" in each.target] == ["PUT", "DELETE"]
    dead, ours = team.store().place.lock, this_run("apply")
    assert dead.acquire(ours) is None
    with team.store(term=0.3).lock("apply"):
        dead.release(ours)
        assert team.store().place.lock.holder()


def test_stacks_that_differ_only_in_their_workspaces_prefix_share_nothing(new_team):
    first = new_team("s3", workspace_key_prefix="first")
    second = first.at(first.place.but(workspace_key_prefix="second"))
    store = first.store("prod")
    with store.lock("apply"):
        write(store, "one")
        assert not second.store("prod").read().exists
        for word in ("two", "three"):
            save(second.store("prod"), word)
    assert (word_in(store), [each.serial for each in store.history.entries()]) == ("one", [1])


@pytest.mark.parametrize(
    "arguments",
    [
        {"encrypt": True, "acl": "private", "state_tags": {"a": "b c"}, "lock_tags": {"d": "e"}},
        {"encrypt": True, "kms_key_id": "alias/made-up", "skip_s3_checksum": True},
        {"encrypt": True, "sse_customer_key": base64.b64encode(bytes(32)).decode()},
    ],
)
def test_objects_are_written_with_opentofus_headers(new_team, arguments):
    place = new_team("s3", **arguments)
    team, relay = place.at(place.place.moved(*map(place.place.arguments["endpoints"].get, ("s3", "sts")))).relayed()

    def written():
        puts = (each for each in relay.requests if each.method == "PUT" and "history" not in each.target)
        found = {each.target.partition("?")[0]: settings(each.headers) for each in puts}
        relay.requests.clear()
        return found

    def settings(headers):
        named = {name.lower(): value for name, value in headers.items()}
        kept = {name: value for name, value in named.items() if re.match("x-amz-(acl|tagging|server-side)", name)}
        return kept | {"has checksum": "x-amz-checksum-sha256" in named}

    aws_client("s3", relay.upstream).create_bucket(Bucket="states")
    team.tofu_applies("one")
    theirs = written()
    save(team.store(), "two")
    assert (written(), len(theirs)) == (theirs, 2)


def test_a_role_is_assumed_and_its_account_is_checked(new_team):
    team = new_team("s3", allowed_account_ids=["111122223333"])
    in_moto = team.place.moved(*map(team.place.arguments["endpoints"].get, ("s3", "sts")))
    aws_client("s3", in_moto.arguments["endpoints"]["s3"]).create_bucket(Bucket="states")
    role = {"role_arn": "arn:aws:iam::111122223333:role/ci", "duration": "20m"}
    assert not team.at(in_moto.but(assume_role=role)).store().read().exists
    with pytest.raises(DiagnosticError, match="does not allow account 123456789012"):
        team.store().read()
