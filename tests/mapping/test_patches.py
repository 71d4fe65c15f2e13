import json

import pytest

from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import UNKNOWN, sensitive
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import dig, identity_of
from hclk8s.mapping.patches import PATCHES
from hclk8s.mapping.untyped import PATCH_TYPES, untyped_resource

CATALOG = Catalog()
NAMED = {"metadata": [{"name": "a"}]}
DEPLOYMENT = {"api_version": "apps/v1", "kind": "Deployment", **NAMED}
POD_SPEC = ("spec", "template", "spec")
KEY = {"name": "K", "value_from": [{"secret_key_ref": [{"name": "s", "key": "k", "optional": True}]}]}
CASES = {
    "kubernetes_labels": (DEPLOYMENT | {"labels": {"k": "v"}}, ("metadata", "labels"), {"k": "v"}),
    "kubernetes_annotations": (
        {"api_version": "batch/v1", "kind": "CronJob", **NAMED, "template_annotations": {"k": "v"}},
        ("spec", "jobTemplate", "spec", "template", "metadata", "annotations"),
        {"k": "v"},
    ),
    "kubernetes_config_map_v1_data": (NAMED | {"data": {"k": "v"}}, ("data",), {"k": "v"}),
    "kubernetes_secret_v1_data": (NAMED | {"data": {"k": "v"}}, ("data",), {"k": "dg=="}),
    "kubernetes_node_taint": (
        NAMED | {"taint": [{"key": "k", "value": "", "effect": "NoSchedule"}]},
        ("spec", "taints"),
        [{"key": "k", "effect": "NoSchedule"}],
    ),
    "kubernetes_env": (
        DEPLOYMENT | {"init_container": "c", "env": [KEY]},
        (*POD_SPEC, "initContainers"),
        [
            {
                "name": "c",
                "env": [{"name": "K", "valueFrom": {"secretKeyRef": KEY["value_from"][0]["secret_key_ref"][0]}}],
            }
        ],
    ),
}


def test_the_tables_agree():
    assert PATCHES.keys() == PATCH_TYPES == CASES.keys()


@pytest.mark.parametrize("name", CASES)
def test_a_patch_is_a_partial_object_that_shows_and_identifies_itself(name):
    arguments, place, expected = CASES[name]
    patch = untyped_resource(name, CATALOG)
    api_object = patch.encode(arguments).object
    assert dig(api_object, *place) == expected
    assert patch.parse_id(patch.attributes(arguments, None)["id"])[1] == identity_of(api_object)
    for path, value in leaves(expected, place):
        shown = patch.argument_path(path, api_object)
        assert dig(patch.display(api_object), *shown) in (value, sensitive(value))
        assert patch.api_paths(shown, api_object) == [path]


@pytest.mark.parametrize("name", CASES)
def test_any_argument_may_be_unknown(name):
    patch, arguments = untyped_resource(name, CATALOG), CASES[name][0]
    for unknown in arguments:
        given = arguments | {unknown: UNKNOWN}
        api_object = patch.encode(given).object
        assert UNKNOWN in dict(leaves(api_object)).values()
        assert patch.display(api_object).keys() <= patch.attributes(given, None).keys()


def test_secret_data_and_sensitive_variables_are_hidden():
    secret = untyped_resource("kubernetes_secret_v1_data", CATALOG)
    assert secret.encode(NAMED | {"data": {"k": "v"}}).sensitive == (("data", "k"),)
    assert secret.attributes(NAMED | {"data": {"k": "v"}}, None)["data"] == sensitive({"k": "v"})
    arguments = DEPLOYMENT | {"container": "c", "env": [{"name": "K", "value": sensitive("v")}]}
    desired = untyped_resource("kubernetes_env", CATALOG).encode(arguments)
    assert desired.sensitive == ((*POD_SPEC, "containers", 0, "env", 0, "value"),)


@pytest.mark.parametrize(
    ("name", "arguments"), [("kubernetes_annotations", DEPLOYMENT), ("kubernetes_env", DEPLOYMENT | {"env": [KEY]})]
)
def test_a_patch_needs_a_place(name, arguments):
    with pytest.raises(ArgumentError, match="Set "):
        untyped_resource(name, CATALOG).encode(arguments)


def test_env_sends_what_the_provider_does(kubectl, tofu, namespace, tmp_path):
    kubectl("-n", namespace, "create", "deployment", "a", "--image=app", "--replicas=0")
    variables = [{"name": "E"}, {"name": "K", "value_from": [{"secret_key_ref": [{"name": "s", "key": "k"}]}]}]
    arguments = DEPLOYMENT | {"metadata": [{"name": "a", "namespace": namespace}], "container": "app", "env": variables}
    (tmp_path / "main.tf.json").write_text(json.dumps({"resource": {"kubernetes_env": {"a": arguments}}}))
    tofu(tmp_path, "apply", "-auto-approve")
    place = (*POD_SPEC, "containers", 0, "env")
    sent = untyped_resource("kubernetes_env", CATALOG).encode(arguments).object
    assert dig(sent, *place) == dig(kubectl.get("-n", namespace, "deployment", "a"), *place)
