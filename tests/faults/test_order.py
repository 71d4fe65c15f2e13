"""What goes first, and what a failure holds back."""

import random
from graphlib import TopologicalSorter

from hclk8s.engine.apply.cycles import reached, untangled
from tests.faults.samples import block, is_write, quota, recorded
from tests.support.blocks import config_map
from tests.support.clusters import eventually
from tests.support.proxy import Respond


def service(label, port):
    return block("service", label, f'spec {{\n type = "NodePort"\n port {{\n port = 80\n {port}\n }}\n }}')


def test_a_failure_stops_only_what_depends_on_it(folder, proxy, objects):
    def after(label, earlier):
        return config_map(label, extra=f"depends_on = [kubernetes_config_map_v1.{earlier}]")

    proxy.inject(Respond(403), when=is_write, path="/bad")
    folder.write(config_map("bad") + after("child", "bad") + after("grandchild", "child"))
    applied = folder.write(config_map("good") + after("heir", "good"), "good.tf").attempt()
    assert [each.address for each in applied.errors] == ["kubernetes_config_map_v1.bad"]
    assert (list(objects.data()), len(recorded(folder)), applied.counts.added) == (["good", "heir"], 2, 2)
    assert folder.settle().counts.added == 3


def test_what_an_object_used_outlives_a_failure_to_delete_it(folder, proxy, objects):
    folder.write(config_map("used") + config_map(data="{ a = kubernetes_config_map_v1.used.id }")).apply()
    proxy.inject(Respond(403), method="DELETE", path="/web")
    assert folder.write("locals {}").attempt().errors
    assert list(objects.data()) == ["used", "web"]


def test_a_dropped_object_goes_only_after_its_user_has_been_updated(folder, proxy, objects):
    folder.write(config_map("used") + config_map(data="{ a = kubernetes_config_map_v1.used.id }")).apply()
    proxy.inject(Respond(403), when=is_write, path="/web")
    assert folder.write(config_map()).attempt().errors
    assert list(objects.data()) == ["used", "web"]
    assert folder.settle().counts.destroyed == 1


def test_a_quota_can_be_raised_and_used_in_one_apply(folder, objects):
    folder.write(quota('{ secrets = "0" }')).apply()
    folder.write(quota('{ secrets = "1" }') + block("secret", "first")).settle()
    folder.write(quota('{ secrets = "1" }') + block("secret", "second")).settle()
    assert list(objects("Secret")) == ["second"]


def test_a_new_quota_does_not_refuse_what_is_created_beside_it(folder):
    many = block("secret", "many", "count = 30", "many-${count.index}")
    assert folder.write(quota('{ secrets = "50" }') + many).apply().counts.added == 31


def test_a_role_can_be_created_and_bound_in_one_apply_by_an_account_that_is_no_admin(folder, account, namespace):
    rights = [
        {
            "apiGroups": ["rbac.authorization.k8s.io"],
            "resources": ["roles", "rolebindings"],
            "verbs": ["get", "create", "patch"],
        },
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
    ]
    role = block("role", "reader", 'rule {\n api_groups = [""]\n resources = ["pods"]\n verbs = ["get"]\n }')
    target = 'role_ref {\n api_group = "rbac.authorization.k8s.io"\n kind = "Role"\n name = "reader"\n }\n'
    binding = block("role_binding", "reader", target + 'subject {\n kind = "ServiceAccount"\n name = "default"\n }')
    assert folder.use(account(rights, namespace)).write(role + binding).settle().counts.added == 2


def test_a_node_port_can_be_freed_and_taken_in_one_apply(folder, objects):
    folder.write(service("old", "")).apply()
    port = eventually(lambda: objects("Service")["old"]["spec"]["ports"][0]["nodePort"])
    assert "already allocated" in folder.write(service("new", f"node_port = {port}"), "new.tf").refusal()
    folder.write("").settle()
    assert {name: each["spec"]["ports"][0]["nodePort"] for name, each in objects("Service").items()} == {"new": port}


def test_an_edge_gives_way_only_to_a_path_of_edges_at_least_as_strong():
    chance, dropped_in_all = random.Random(1), 0
    for _ in range(200):
        before = {
            later: {earlier: chance.randint(1, 4 if earlier < later else 3) for earlier in chance.sample(range(9), 2)}
            for later in range(9)
        }
        kept, dropped = untangled(before, 4)
        assert len(list(TopologicalSorter(kept).static_order())) == 9
        assert sum(map(len, kept.values())) + len(dropped) == 18
        for earlier, later in dropped:
            strength = before[later][earlier]
            strong = {step: {each for each in kept[step] if before[step][each] >= strength} for step in kept}
            assert later in reached(strong, earlier)
        dropped_in_all += len(dropped)
    assert dropped_in_all
