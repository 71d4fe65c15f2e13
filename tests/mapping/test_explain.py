import json

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.trees import with_value
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.explain import explain, kind_of
from tests.support.varied_objects import VARIED

CATALOG = Catalog()


def arguments(path, catalog=CATALOG, document=None):
    return {each.name: each for each in explain(catalog, path, document).arguments}


@pytest.mark.parametrize(
    ("asked", "path"),
    [
        ("kubernetes_deployment", "kubernetes_deployment"),
        ("Deployment", "kubernetes_deployment_v1"),
        ("deploy.spec.template.spec.containers", "kubernetes_deployment_v1.spec.template.spec.container"),
        ("deployments.apps.spec", "kubernetes_deployment_v1.spec"),
        ("hpa", "kubernetes_horizontal_pod_autoscaler_v2"),
        ("kubernetes_horizontal_pod_autoscaler_v1", "kubernetes_horizontal_pod_autoscaler_v1"),
        ("event", "kubernetes_event_v1"),
        ("kubernetes_manifest.wait.condition", "kubernetes_manifest.wait.condition"),
        ("data.kubernetes_resources", "kubernetes_resources"),
        ("data.kubernetes_secret", "kubernetes_secret"),
    ],
)
def test_what_a_path_may_be(asked, path):
    explanation = explain(CATALOG, asked)
    assert ".".join(explanation.path) == path
    assert explanation.arguments


def test_arguments_have_types_and_api_names():
    pod = arguments("pod.spec")
    assert (pod["container"].type, pod["container"].api_name) == ("repeatable block", "containers")
    assert (pod["node_selector"].type, pod["node_selector"].in_provider) == ("map of string", True)
    assert (pod["host_users"].type, pod["host_users"].in_provider) == ("bool", False)
    assert pod["enable_service_links"].default is True
    assert arguments("pod.spec.container")["name"].required
    assert not arguments("pod.metadata")["uid"].settable


def test_the_cluster_describes_them(kubectl):
    path = "kubernetes_deployment_v1.spec.template.spec.container.image_pull_policy"
    document = json.loads(kubectl("get", "--raw", f"/openapi/v3/apis/{kind_of(CATALOG, path).api_version}"))
    subject = explain(CATALOG, path, document).subject
    assert subject.description.startswith("Image pull policy")
    assert subject.choices == ("Always", "IfNotPresent", "Never")
    assert explain(CATALOG, path).subject.description == ""


def test_custom_kinds_and_their_groups():
    catalog = Catalog()
    assert kind_of(catalog, "gadgets") is None
    catalog.add_definition(VARIED[-1])
    assert arguments("gadgets.spec", catalog)["size"].type == "number"
    catalog.add_definition(with_value(VARIED[-1], ("spec", "group"), "other.test"))
    with pytest.raises(DiagnosticError, match=r"gadget\.other\.test"):
        explain(catalog, "gadget")
    assert explain(catalog, "kubernetes_gadget_v1.other.test.spec").kind.group == "other.test"


@pytest.mark.parametrize(
    ("asked", "advice"), [("deploymnt", '"deployment"'), ("pod.spec.contaner", '"container"'), ("", "No type")]
)
def test_a_mistake_gets_a_suggestion(asked, advice):
    with pytest.raises(DiagnosticError, match=advice):
        explain(CATALOG, asked)
