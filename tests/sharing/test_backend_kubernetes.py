"""What is particular to the kubernetes backend."""

import base64
import json
import random

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.locking.holder import this_run
from tests.model.peers import Peer
from tests.sharing.teams import save, word_in, write
from tests.support.proxy import LoseReply, Respond

HEAD = "tfstate-default-app"


@pytest.fixture
def backend():
    return "kubernetes"


@pytest.fixture
def secrets(kubectl, namespace):
    """The names of those that have the label."""
    return lambda label: kubectl(
        "get", "secrets", "-n", namespace, "-l", label, "-o=jsonpath={.items[*].metadata.name}"
    ).split()


def through(team, kubeconfig):
    return team.at(team.place._replace(environ=dict.fromkeys(team.place.environ, str(kubeconfig))))


def bulky(pieces, seed=0):
    """A word that takes so many Secrets."""
    return base64.b64encode(random.Random(seed).randbytes((pieces << 20) - 700_000)).decode()


def terraform(team, *words):
    """Unlike OpenTofu, it finds a state by its labels, and reads several Secrets."""
    done = Peer("terraform")(team.folder, team.place.environ, *words)
    assert done.code == 0, done.output
    return done


def terraforms_word(team):
    terraform(team, "init")
    return json.loads(terraform(team, "state", "pull").out)["outputs"]["word"]["value"]


def test_terraform_finds_the_state_and_takes_no_other_secret_for_it(new_team, secrets):
    team = new_team("kubernetes", labels={"team": "shop"})
    save(team.store(), "one")
    terraform(team, "init")
    terraform(team, "plan")
    assert (terraforms_word(team), word_in(team.store())) == ("one", "one")
    assert (secrets("tfstate"), len(secrets("team=shop"))) == ([HEAD], 2)


def test_a_large_state_is_cut_up_as_terraform_does_it(team, secrets):
    save(team.store(), bulky(3))
    assert secrets("!hclk8s-history") == [HEAD, f"{HEAD}-part-1", f"{HEAD}-part-2"]
    assert terraforms_word(team) == bulky(3)
    document = json.loads(team.store().place.get().content)
    document["serial"], document["outputs"]["word"]["value"] = 2, bulky(2, seed=1)
    (team.folder / "next.json").write_text(json.dumps(document))
    terraform(team, "state", "push", "next.json")
    assert word_in(team.store()) == bulky(2, seed=1)
    save(team.store(), "small")
    assert (terraforms_word(team), secrets("!hclk8s-history")) == ("small", [HEAD])


@pytest.mark.parametrize(
    ("method", "path", "pieces", "is_stored"),
    [
        ("POST", "secrets", 2, False),
        ("PUT", f"secrets/{HEAD}\\?", 2, False),
        ("PUT", "part-1", 2, True),
        ("DELETE", "part-1", 1, True),
    ],
)
def test_a_large_write_that_is_cut_off_leaves_one_whole_state(team, proxy, secrets, method, path, pieces, is_stored):
    old, new = bulky(2), bulky(pieces, seed=1)
    save(team.store(), old)
    proxy.inject(Respond(422), method=method, path=path)
    with pytest.raises(DiagnosticError, match="Cannot write the state"):
        save(through(team, proxy.kubeconfig).store(), new)
    assert word_in(team.store()) == (new if is_stored else old)
    with team.store().lock("apply"):  # The next holder mends it for Terraform, even if it changes nothing.
        pass
    assert terraforms_word(team) == (new if is_stored else old)
    assert (len(secrets("tfstate")), secrets("hclk8s-copy")) == (pieces, [])


def test_a_missing_part_is_damage(team, by_hand):
    save(team.store(), bulky(2))
    by_hand("delete", "secret", f"{HEAD}-part-1")
    with pytest.raises(DiagnosticError, match="does not decompress"):
        team.store().read()


def test_the_reply_to_any_write_can_be_lost(team, proxy):
    seen = set()

    def is_first_attempt(request):
        key = request.method, request.path, request.body
        return request.is_write and key not in seen and not seen.add(key)

    proxy.inject(LoseReply(), when=is_first_attempt, times=None)
    for word in (bulky(2), "small"):
        save(through(team, proxy.kubeconfig).store(), word)
    assert (team.tofus_word(), team.store().read().serial) == ("small", 2)
    team.tofu_applies("two")


def test_what_others_add_to_the_secret_is_no_conflict_and_stays(team, by_hand, live):
    save(store := team.store(), "one")
    with store.lock("apply"):
        by_hand("label", "secret", HEAD, "backup=daily")
        by_hand("label", "lease", f"lock-{HEAD}", "backup=daily")
        write(store, "two")
    assert live("secret", HEAD)["metadata"]["labels"]["backup"] == "daily"
    assert live("lease", f"lock-{HEAD}")["spec"] == {}


def test_a_lease_that_is_deleted_is_lost(team, by_hand, live):
    lock, ours = team.store().place.lock, this_run("apply")
    assert lock.acquire(ours) is None
    by_hand("delete", "lease", f"lock-{HEAD}")
    assert not lock.renew(ours.renewed(1))
    assert live("lease", f"lock-{HEAD}") is None


def test_names_that_terraform_refuses_are_kept_apart(team):
    names = ["Prod_1", "prod-1", "prod_1", "p" * 100]
    for name in names:
        save(team.store(name), name)
    assert [word_in(team.store(name)) for name in names] == names
    assert team.service().workspaces() == sorted(names)


def test_another_backends_secret_of_the_same_name_is_refused(team):
    save(team.at(team.place.but(secret_suffix="b-app")).store("a"), "one")
    with pytest.raises(DiagnosticError, match='workspace "a" with secret_suffix "b-app"'):
        team.store("a-b").read()


def test_a_missing_namespace_is_found_at_the_lock(new_team):
    with pytest.raises(DiagnosticError, match=r"Cannot lock.*namespace must exist"):
        save(new_team("kubernetes", namespace="no-such-namespace").store(), "one")


def test_the_rights_that_serve_opentofu_serve_us(team, account, namespace):
    def rule(resource, *verbs, names=()):
        group = "coordination.k8s.io" if resource == "leases" else ""
        return {"apiGroups": [group], "resources": [resource], "verbs": verbs, "resourceNames": names}

    team.tofu_applies("one")
    named = [rule("secrets", "get", "update", names=[HEAD]), rule("leases", "get", "update", names=[f"lock-{HEAD}"])]
    limited = through(team, account([*named, rule("secrets", "list")], namespace))
    limited.tofu_applies("two")
    limited.hclk8s("apply", "-auto-approve", "-var=word=three").checked()
    reader = through(team, account([rule("secrets", "list")], namespace)).store()
    assert word_in(reader) == "three"
    with pytest.raises(DiagnosticError, match=r"Cannot lock.*forbidden"):
        save(reader, "four")


def test_a_cluster_that_fails_is_never_an_empty_state(team, proxy):
    proxy.inject(Respond(404, body=b"not here"), times=None)
    with pytest.raises(DiagnosticError, match='Cannot read the state: Backend "kubernetes"'):
        through(team, proxy.kubeconfig).store().read()
