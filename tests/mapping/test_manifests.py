from fractions import Fraction

import pytest

from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import EPHEMERAL, UNKNOWN, mark, sensitive, unmark
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.desired import Timeouts, Wait
from hclk8s.mapping.objects import Identity
from hclk8s.mapping.untyped import untyped_resource
from tests.support.varied_objects import as_created

MANIFEST = untyped_resource("kubernetes_manifest", Catalog())
KUBECTL = untyped_resource("kubectl_manifest", Catalog())
DEPLOYMENT_YAML = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, creationTimestamp: null, annotations: {a.b/c: d}}
spec: {replicas: 2, template: {spec: {containers: [{name: c, env: [{name: K, value: v}]}]}}}
status: {}
"""


def manifest(kind="ConfigMap", api_version="v1", metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", **(metadata or {})}, **fields}


def encoded(value, **arguments):
    return MANIFEST.encode({"manifest": value, **arguments})


def test_scalars_take_the_schemas_types_and_nulls_go():
    ports = [{"port": "80", "targetPort": "8080"}, None, {"port": 81, "targetPort": "http", "protocol": "UDP"}]
    spec = {"ports": ports, "publishNotReadyAddresses": "true", "type": None, "selector": {"v": Fraction(3, 2)}}
    assert encoded(manifest("Service", metadata={"labels": {"a": 1, "b": True}}, spec=spec)).object == manifest(
        "Service",
        metadata={"labels": {"a": "1", "b": "true"}, "namespace": "default"},
        spec={
            "ports": [{"port": 80, "targetPort": 8080, "protocol": "TCP"}, ports[2]],
            "publishNotReadyAddresses": True,
            "selector": {"v": "1.5"},
        },
    )


def test_a_misspelt_field_is_kept_for_validation_to_report():
    assert encoded(manifest(dta={"a": 1})).object["dta"] == {"a": 1}


def test_what_the_server_sets_is_not_sent():
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": "{}"}
    metadata = {"uid": "u", "creationTimestamp": "2020", "namespace": "ignored", "annotations": annotations}
    assert encoded(manifest("Namespace", metadata=metadata, status={"phase": "Active"})).object == manifest("Namespace")


def test_an_unknown_kind_is_encoded_as_written():
    written = manifest("Gadget", "example.test/v1", spec={"size": "1"})
    assert encoded(written).object == written


def test_secret_data_is_folded_and_hidden():
    desired = encoded(manifest("Secret", data={"a": "YQ\n==\n", "b": "eA=="}, stringData={"b": 5, "c": UNKNOWN}))
    assert desired.object["data"] == {"a": "YQ==", "b": "NQ==", "c": UNKNOWN}
    assert "stringData" not in desired.object
    assert desired.sensitive == (("data", "a"), ("data", "b"), ("data", "c"))
    assert encoded(manifest("Secret", stringData=UNKNOWN)).sensitive == (("data",),)


def test_a_sensitive_manifest_still_says_which_object_it_is():
    desired = encoded(sensitive(manifest(data={"a": "b"})))
    assert desired.object["metadata"]["name"] == "a"
    assert desired.sensitive == (("data", "a"),)


@pytest.mark.parametrize("value", [UNKNOWN, manifest(UNKNOWN), manifest(metadata={"name": UNKNOWN})])
def test_an_unknown_identity_is_no_error(value):
    api_object = encoded(value).object
    assert UNKNOWN in (api_object["kind"], api_object["metadata"]["name"])
    assert MANIFEST.attributes({"manifest": value}, None)["manifest"] == value


@pytest.mark.parametrize(
    ("arguments", "place", "cause"),
    [
        ({"manifest": "kind: Pod"}, ("manifest",), "yamldecode"),
        ({"manifest": {"kind": "Pod"}}, ("manifest", "apiVersion"), "apiVersion"),
        ({"manifest": manifest(metadata={"name": None})}, ("manifest", "metadata"), "metadata.name"),
        ({"manifest": manifest(data={"a": mark("x", [EPHEMERAL])})}, ("manifest", "data", "a"), "write-only"),
        ({"timeouts": [{"create": "10"}]}, ("timeouts", 0, "create"), "10m"),
        ({"computed_fields": ["a..b"]}, ("computed_fields", 0), "A path looks like"),
        ({"wait": [{"fields": {"a": "("}}]}, ("wait", 0, "fields", "a"), "RE2"),
        ({"wait": [{"condition": [{}]}]}, ("wait", 0, "condition", 0), "Ready"),
    ],
)
def test_a_mistake_is_placed(arguments, place, cause):
    with pytest.raises(ArgumentError, match=cause) as caught:
        MANIFEST.encode({"manifest": manifest(), **arguments})
    assert caught.value.problems[0][0] == place


def test_the_blocks_that_steer_the_run():
    desired = encoded(
        manifest(),
        computed_fields=["metadata.labels", "metadata.annotations", 'metadata.labels["a.b/c"]', "spec.list[0].x"],
        wait=[{"rollout": True, "condition": [{"type": "Ready", "status": "False"}], "fields": {"status.ip": "*"}}],
        wait_for={"fields": {"status.phase": "^Up$"}},
        field_manager=[{"name": "me", "force_conflicts": False}],
        timeouts=[{"create": "1h30m", "delete": "1.5s"}],
    )
    fields = ((("status", "ip"), "*"), (("status", "phase"), "^Up$"))
    assert desired.wait_on_create == desired.wait_on_update == Wait(True, (), (("Ready", "False"),), fields)
    assert desired.computed == (("metadata", "labels", "a.b/c"), ("spec", "list", 0, "x"))
    assert (desired.manager, desired.force_conflicts, desired.timeouts) == ("me", False, Timeouts(5400, 600, 1.5))
    assert encoded(manifest()).wait_on_create is None


def test_object_reads_back_as_in_the_provider(kubectl):
    arguments = {"manifest": manifest("Service", spec={"ports": [{"port": 80}]})}
    planned = MANIFEST.attributes(arguments, None)["object"]
    assert (planned["metadata"]["name"], planned["spec"]["ports"][0]["port"]) == ("a", 80)
    assert planned["spec"]["clusterIP"] == planned["metadata"]["uid"] == planned["status"] == UNKNOWN

    (live,) = as_created(kubectl, "default", [MANIFEST.encode(arguments).object])
    spec = MANIFEST.attributes(arguments, live)["object"]["spec"]
    assert (spec["clusterIP"], spec["externalName"]) == (live["spec"]["clusterIP"], None)
    assert spec["ports"][0]["targetPort"] == "80"
    assert spec["sessionAffinityConfig"] == {"clientIP": {"timeoutSeconds": None}}

    changing = MANIFEST.attributes(arguments, live, changing=True)["object"]
    assert (changing["status"], changing["metadata"]["uid"]) == (UNKNOWN, live["metadata"]["uid"])


@pytest.mark.parametrize("declared", [True, False])
def test_object_hides_secret_data(declared):
    live = manifest("Secret", data={"a": "YQ=="})
    values = MANIFEST.attributes({"manifest": live} if declared else {}, live)
    assert values["object"]["data"] == {"a": sensitive("YQ==")}


def test_ignore_changes_names_fields():
    secret = manifest("Secret", data={"a": "YQ=="})
    assert MANIFEST.api_paths(("manifest", "stringData", "a"), secret) == [("data", "a")]
    assert MANIFEST.api_paths(("manifest", "list", 3, "a"), secret) == []
    assert MANIFEST.api_paths(("manifest",), secret) == [("metadata", "labels"), ("metadata", "annotations"), ("data",)]
    with pytest.raises(ArgumentError, match='Did you mean "manifest"'):
        MANIFEST.api_paths(("manifst",), secret)


def test_addresses_that_the_cluster_picked_are_inherited():
    desired = encoded(manifest("Service", spec={"ports": [{"port": 80}]}))
    live = manifest("Service", spec={"clusterIP": "x", "ports": [{"port": 80, "protocol": "TCP", "nodePort": 30000}]})
    assert MANIFEST.inheritable(desired, live) == [("spec", "clusterIP"), ("spec", "ports", 0, "nodePort")]


def test_import_ids():
    assert MANIFEST.parse_id("kind=Job,name=a,apiVersion=batch/v1") == (
        "batch/v1",
        Identity("batch", "Job", "default", "a"),
    )
    assert KUBECTL.parse_id("v1//Namespace//a") == ("v1", Identity("", "Namespace", "", "a"))
    assert KUBECTL.parse_id("v1//Pod//a//b")[1] == Identity("", "Pod", "b", "a")
    for resource in (MANIFEST, KUBECTL):
        with pytest.raises(DiagnosticError, match="looks like"):
            resource.parse_id("default/a")


def test_kubectl_manifest_arguments():
    arguments = {
        "yaml_body": DEPLOYMENT_YAML,
        "override_namespace": "other",
        "ignore_fields": ["spec.replicas", "metadata.annotations.a.b/c", "absent"],
        "sensitive_fields": ["spec.template.spec.containers.0.env.0.value"],
        "apply_only": True,
        "force_new": True,
        "force_conflicts": False,
        "wait_for": [{"field": [{"key": "status.list.[0].ip", "value": "1.2"}]}],
    }
    desired = KUBECTL.encode(arguments)
    assert desired.object["metadata"] == {"name": "web", "namespace": "other", "annotations": {"a.b/c": "d"}}
    assert "status" not in desired.object
    assert desired.computed == (("spec", "replicas"), ("metadata", "annotations", "a.b/c"))
    assert desired.sensitive == (("spec", "template", "spec", "containers", 0, "env", 0, "value"),)
    assert desired.wait_on_update == Wait(ready=True, fields=((("status", "list", 0, "ip"), r"^1\.2$"),))
    assert (desired.keep_on_destroy, desired.replace_on_change) == (True, False)
    assert KUBECTL.encode(arguments | {"apply_only": False}).replace_on_change
    assert (desired.force_conflicts, desired.timeouts.delete) == (None, None)

    values = KUBECTL.attributes(arguments, None)
    assert values["id"] == "/apis/apps/v1/namespaces/other/deployments/web"
    assert "value: (sensitive value)" in values["yaml_body_parsed"]
    assert unmark(values["yaml_body"])[1]
    assert KUBECTL.attributes(arguments, {"metadata": {"uid": "u"}})["uid"] == "u"


def test_kubectl_manifest_keeps_what_kubectl_would_send():
    values = "apiVersion: a/v1\nkind: Release\nmetadata: {name: a, labels: }\nspec: {values: {unset: null}}"
    assert KUBECTL.encode({"yaml_body": values}).object == manifest("Release", "a/v1", spec={"values": {"unset": None}})
    data = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {blank: , number: 1}"
    assert KUBECTL.encode({"yaml_body": data}).object["data"] == {"blank": "", "number": 1}
    assert KUBECTL.encode({"yaml_body": UNKNOWN}).object["kind"] == UNKNOWN


TWO_IN_A_LIST = "apiVersion: v1\nkind: SecretList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]"


@pytest.mark.parametrize(
    ("text", "cause"), [("", "holds 0"), (TWO_IN_A_LIST, "kubectl_file_documents"), ("a: [", "line 2")]
)
def test_yaml_body_holds_one_object(text, cause):
    with pytest.raises(ArgumentError, match=cause):
        KUBECTL.encode({"yaml_body": text})
