"""Paths by key, and the merge that stands in for the server where no dry run is possible."""

import pytest

from hclk8s.mapping.catalog import Catalog
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, describe, lookup, merge, put, same, without
from hclk8s.providers.kubernetes.diff.ownership import Owner
from hclk8s.providers.kubernetes.diff.secrecy import sensitive_fields

POD = Catalog().shape("v1", "Pod")
APP = ("f:spec", "f:containers", 'k:{"name":"app"}')


def pod(*names, **spec):
    return {"spec": {"containers": [{"name": name} for name in names], **spec}}


def test_a_path_follows_its_item_when_another_is_put_before_it():
    path = Index(pod("app"), POD).field_path(("spec", "containers", 0, "name"))
    assert lookup(pod("sidecar", "app"), path, POD) == "app"
    assert describe(path) == "spec.containers[name=app].name"


def test_a_key_that_the_server_defaults_is_filled_in():
    tree = put(pod("app"), (*APP, "f:ports"), [{"containerPort": 80}], POD)
    path = Index(tree, POD).field_path(("spec", "containers", 0, "ports", 0))
    assert path[-1] == 'k:{"containerPort":80,"protocol":"TCP"}'


def test_put_changes_no_input_and_makes_no_list_item():
    tree = pod("other")
    assert put(tree, (*APP, "f:image"), "web:1", POD) == tree == pod("other")
    assert put(tree, ("f:spec", "f:containers"), MISSING, POD) == {"spec": {}}
    assert tree == pod("other")


def test_leaving_out_an_indexed_item_keeps_the_others_in_place():
    tree = pod(tolerations=[{"key": "a"}, {"key": "b"}])
    assert without(tree, [("f:spec", "f:tolerations", "i:0")], POD)["spec"]["tolerations"] == [None, {"key": "b"}]


@pytest.mark.parametrize(
    ("live", "body", "merged"),
    [("axb", "ab", "axb"), ("axb", "ba", "bxa"), ("xa", "na", "xna"), ("ax", "an", "axn"), ("", "ab", "ab")],
)
def test_a_merge_keeps_others_items_and_the_bodys_order(live, body, merged):
    assert merge(pod(*live), pod(*body), POD) == pod(*merged)


def test_true_is_not_one():
    assert not same({"on": True}, {"on": 1})


def test_the_servers_escapes_in_a_key_are_understood():
    owner = Owner({"fieldsV1": {"f:env": {'k:{"name":"a\\u0026b"}': {}}}})
    assert owner.at(("f:env", 'k:{"name":"a&b"}')) == {}


def test_a_sensitive_key_withholds_its_list_and_a_sensitive_map_only_its_values():
    tree = pod("app", nodeSelector={"disk": "fast"})
    paths = sensitive_fields([("spec", "containers", 0, "name"), ("spec", "nodeSelector")], tree, POD)
    assert paths == (APP[:2], ("f:spec", "f:nodeSelector", "f:disk"))
