"""Which names are typos, which kinds are mistakes, and which data sources only ask whether something exists."""

import pytest

from hclk8s.providers.stand_ins.existence import is_relied_on
from hclk8s.providers.stand_ins.kinds import guessed_kind, objection_to_kind
from hclk8s.providers.stand_ins.typos import near_name


@pytest.mark.parametrize("pair", ["shop shpo", "shop shp", "payments payment", "my-app my_app", "db-secret db-secrat"])
def test_a_slip_is_near(pair):
    defined, used = pair.split()
    assert near_name(used, [defined]) == defined


@pytest.mark.parametrize(
    "pair", ["app-1 app-2", "app app2", "prod preprod", "team-a team-b", "gp2 gp3", "ebs-sc efs-sc", "shop shop"]
)
def test_a_sibling_is_not_near(pair):
    defined, used = pair.split()
    assert near_name(used, [defined]) is None


@pytest.mark.parametrize(
    ("api_version", "name", "is_mistake"),
    [
        ("policy/v1beta1", "PodSecurityPolicy", True),
        ("batch/v1beta1", "CronJob", True),
        ("rbac.k8s.io/v1", "Role", True),
        ("networking.k8.io/v1", "Ingress", True),
        ("app/v1", "Deployment", True),
        ("gateway.networking.k8s.io/v1", "Gateway", False),
        ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", False),
        ("serving.knative.dev/v1", "Service", False),
    ],
)
def test_only_a_kind_that_some_cluster_may_have_gets_a_stand_in(api_version, name, is_mistake):
    assert bool(objection_to_kind(guessed_kind(api_version, name, may_be_namespaced=True), ())) == is_mistake


@pytest.mark.parametrize(
    ("name", "plural", "is_namespaced"),
    [("Gateway", "gateways", True), ("ClusterPolicy", "clusterpolicies", False), ("NodeClass", "nodeclasses", False)],
)
def test_the_plural_and_scope_follow_from_the_name(name, plural, is_namespaced):
    assert guessed_kind("a.example/v1", name, may_be_namespaced=True)[3:] == (plural, is_namespaced)


@pytest.mark.parametrize(
    ("text", "is_needed"),
    [
        ('a = base64encode(data.t.x.data["k"])', True),
        ('a = try(data.t.x.data["k"], "")', False),
        ('a = try(b, "")\nc = data.t.x.data.k', True),
        ("count = data.t.x.id == null ? 1 : 0\na = data.t.x.data.k", False),
        ("a = can(data.t.x.data.k) ? data.t.x.data.k : 1", False),
        ('a = data.t.x.data["k"] == "" ? 1 : 0', True),
        ("count = length(data.t.x.status) > 0 ? 1 : 0", False),
        ("a = data.t.xy.data.k", False),
    ],
)
def test_a_data_source_that_is_tested_or_has_a_fallback_is_not_relied_on(text, is_needed):
    assert is_relied_on("data.t.x", text) == is_needed
