"""State is tied to its cluster, one for each provider configuration."""

import pytest

from hclk8s.base.structs import replace
from hclk8s.engine.model.options import Mode
from tests.faults.samples import apply_saved, generated, recorded, refusal, save
from tests.support.blocks import config_map
from tests.support.commands import Kubectl
from tests.support.proxy import FaultProxy


@pytest.fixture
def other(second_sandbox, namespace, tmp_path_factory):
    """A proxy to another cluster, which has a namespace of the same name. `names()` are its ConfigMaps."""
    kubectl = Kubectl(second_sandbox.kubeconfig)
    kubectl("create", "namespace", namespace)
    with FaultProxy(second_sandbox, tmp_path_factory.mktemp("other")) as proxy:
        proxy.by_hand = lambda *args: kubectl(*args, "-n", namespace)
        proxy.names = lambda: proxy.by_hand("get", "configmaps", "-o=jsonpath={..metadata.name}").split()
        yield proxy


def alias(name, proxy):
    return f'provider "kubernetes" {{\n alias = "{name}"\n config_path = "{proxy.kubeconfig}"\n}}\n'


def through(name, label="web"):
    return config_map(label, "web", extra=f"provider = kubernetes.{name}")


def test_another_cluster_is_refused_before_any_write(folder, other, run):
    folder.write(config_map()).apply()
    state = folder.state_text
    folder.use(other.kubeconfig)
    for options in ({}, {"mode": Mode.DESTROY}, {"mode": Mode.REFRESH_ONLY}, {"refresh": False}):
        assert "This is another cluster" in refusal(folder.attempt, **options)
    result = run("apply", "-auto-approve")
    assert result.code == 1
    assert "-accept-cluster" in result.err
    assert (other.writes, folder.state_text) == ([], state)


def test_a_saved_plan_is_refused_by_another_cluster(folder, other):
    save(folder.write(generated("made", "{}")))
    assert "This is another cluster" in refusal(apply_saved, folder.use(other.kubeconfig))
    assert not other.writes


def test_a_new_address_of_the_same_cluster_is_no_move(folder, kubeconfig):
    folder.write(config_map()).apply()
    assert folder.use(kubeconfig).plan().is_empty


def test_a_real_move_can_be_confirmed(folder, other, run, proxy, objects):
    folder.write(config_map("restored") + config_map("lost")).apply()
    other.by_hand("create", "configmap", "restored", "--from-literal=a=1")
    folder.use(other.kubeconfig)
    assert "1 added, 0 changed, 0 destroyed" in run("apply", "-auto-approve", "-accept-cluster").checked().out
    assert folder.plan().is_empty
    assert other.names() == list(objects.data()) == ["lost", "restored"]
    assert "This is another cluster" in folder.use(proxy.kubeconfig).refusal()


def test_an_empty_state_is_tied_to_no_cluster(folder, other):
    folder.write(config_map()).apply()
    folder.destroy()
    folder.use(other.kubeconfig).settle()
    assert other.names() == ["web"]


def test_aliases_drive_two_clusters(folder, proxy, other, objects):
    folder.write(alias("east", proxy) + alias("west", other), "providers.tf")
    folder.write(through("east", "one") + through("west", "two")).settle()
    assert other.names() == list(objects.data()) == ["web"]
    folder.write(through("east", "one")).settle()
    assert (other.names(), list(objects.data())) == ([], ["web"])


@pytest.mark.parametrize("accepting", [False, True])
def test_a_block_that_changes_cluster_leaves_no_orphan(folder, proxy, other, objects, accepting):
    folder.write(alias("east", proxy) + alias("west", other), "providers.tf").write(through("east")).apply()
    folder.settings = replace(folder.settings, accept_cluster=accepting)
    folder.write(through("west")).settle()
    assert (other.names(), objects.data(), len(recorded(folder))) == (["web"], {}, 1)


def test_swapped_aliases_are_refused(folder, proxy, other):
    folder.write(alias("east", proxy) + alias("west", other), "providers.tf")
    folder.write(through("east", "one") + through("west", "two")).apply()
    assert "another cluster" in folder.write(alias("west", proxy) + alias("east", other), "providers.tf").refusal()


def test_two_aliases_for_one_cluster_cannot_describe_one_object(folder, proxy):
    folder.write(alias("east", proxy) + alias("west", proxy) + through("east", "one") + through("west", "two"))
    assert "Two blocks describe one object" in folder.refusal()


def test_a_renamed_alias_changes_nothing(folder, other):
    folder.write(alias("west", other) + through("west")).apply()
    other.clear()
    folder.edit("west", "europe").settle()
    assert not other.writes
    folder.destroy()
    assert not other.names()


def test_a_removed_alias_is_never_replaced_by_the_default_cluster(folder, other, objects):
    folder.write(alias("west", other) + through("west") + config_map("home", "web")).apply()
    assert "Provider configuration not present" in folder.write(config_map("home", "web")).refusal()
    folder.write(alias("west", other), "providers.tf").settle()
    assert (other.names(), list(objects.data())) == ([], ["web"])


@pytest.mark.parametrize(
    ("name", "order"), [("web", ""), ("new", ""), ("new", "lifecycle { create_before_destroy = true }")]
)
def test_an_alias_is_renamed_in_the_edit_that_replaces_its_object(folder, other, name, order):
    def frozen(provider, name, value):
        extra = f"provider = kubernetes.{provider}\n immutable = true\n {order}"
        return alias(provider, other) + config_map("web", name, f'{{ a = "{value}" }}', extra)

    folder.write(frozen("west", "web", 1)).apply()
    assert folder.write(frozen("europe", name, 2)).settle().counts.destroyed == 1
    assert other.names() == [name]
    folder.write(frozen("asia", name, 2)).destroy()
    assert not other.names()
