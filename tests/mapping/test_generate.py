import base64

import pytest

from hclk8s.base.structs import replace
from hclk8s.config.decode import decode
from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.formatter import format_source
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.parser import parse_file
from hclk8s.hcl.trees import without_paths
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.generate.generator import convert, generate
from hclk8s.mapping.generate.selection import reason_to_leave_out
from hclk8s.mapping.objects import Identity, dig, identity_of
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.mapping.untyped import untyped_resource
from hclk8s.mapping.yaml_documents import read_objects
from tests.support.varied_objects import VARIED, as_created, label

CATALOG = Catalog()


def evaluated(generated, catalog=CATALOG):
    """What each generated block asks for. A block can see only those above it, so a cycle would fail."""
    names = {"var": generated.variables}
    functions = standard_functions(None, applying=False, plan_time="")
    desired = []
    for block in parse_file(Source("generated.tf", generated.text)).blocks:
        if block.type == "resource":
            type_name, name = block.labels
            resource = untyped_resource(type_name, catalog) or catalog.resource_type(type_name)
            body = replace(block.body, blocks=tuple(each for each in block.body.blocks if each.type != "lifecycle"))
            arguments = decode(body, resource.schema, Scope(names, functions))
            desired.append(resource.encode(arguments))
            only = {"metadata", "manifest", "name"}
            names.setdefault(type_name, {})[name] = resource.attributes(arguments, None, only=only)
    return desired


def essence(live):
    return without_defaults(live, CATALOG.shape(live["apiVersion"], live["kind"]))


def imported(objects, **options):
    return generate(objects, CATALOG, **{"typed": False, "secrets": "ignore", **options})


def live_object(kind, name, api_version="v1", metadata=None, **fields):
    metadata = {"name": name, "namespace": "shop", "uid": "u", **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


@pytest.fixture(scope="module")
def created(kubectl):
    return as_created(kubectl, "default", VARIED)


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("source", ["cluster", "YAML"])
def test_the_blocks_make_the_objects_again(source, typed, created, kubectl):
    generated = imported(created, typed=typed) if source == "cluster" else convert(VARIED, Catalog(), typed=typed)
    assert format_source(Source("generated.tf", generated.text)) == generated.text
    originals = {label(each): each for each in created}
    sent = []
    for desired in evaluated(generated):
        original = originals[label(desired.object)]
        sent.append(without_paths(desired.object, [path for path in desired.implied if dig(original, *path) is None]))
    again = {label(each): essence(each) for each in as_created(kubectl, "default", sent)}
    expected = {name: essence(each) for name, each in originals.items()}
    expected["StorageClass-varied"]["allowVolumeExpansion"] = False
    if source == "cluster":
        del expected["Secret-keys"]["data"], expected["Deployment-tuned"]["spec"]["replicas"]
    else:
        variables = dig(expected["Deployment-web"], "spec", "template", "spec", "containers", 0, "env")
        variables[1]["valueFrom"]["resourceFieldRef"]["divisor"] = "1"  # The same as none.
    for name in expected:
        assert again[name] == expected[name]


def test_opentofu_reads_what_is_generated(created, tofu, tmp_path):
    for name, generated in (("imported", imported(created)), ("converted", convert(VARIED, Catalog(), typed=False))):
        (tmp_path / name).mkdir()
        (tmp_path / name / "main.tf").write_text(generated.text, encoding="utf-8")
    (tmp_path / "main.tf").write_text(
        'module "i" { source = "./imported" }\n'
        'module "c" {\nsource = "./converted"\nkeys_password = "a"\nkeys_blob = "YQ=="\n}\n'
    )
    assert "The configuration is valid" in tofu(tmp_path, "validate").out


def test_opentofu_gives_generated_text_the_same_meaning(tofu, kubectl, namespace, tmp_path):
    written = next(each for each in VARIED if each["kind"] == "ConfigMap")
    written = written | {"metadata": {"name": "settings", "namespace": namespace}}
    (tmp_path / "main.tf").write_text(convert([written], Catalog(), typed=False).text, encoding="utf-8")
    tofu(tmp_path, "apply", "-auto-approve")
    live = kubectl.get("-n", namespace, "configmap", "settings")
    assert (live["data"], live["binaryData"]) == (written["data"], written["binaryData"])


def test_an_import_reads_as_if_written_by_hand():
    annotations = {"deployment.kubernetes.io/revision": "3", "kubectl.kubernetes.io/last-applied-configuration": "x"}
    pod = {"containers": [{"image": "a:1", "name": "a", "envFrom": [{"configMapRef": {"name": "9-lives"}}]}]}
    template = {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "x"}}, "spec": pod}
    spec = {"replicas": 2, "progressDeadlineSeconds": 600, "template": template}
    objects = [
        live_object("Deployment", "web", "apps/v1", {"annotations": annotations}, spec=spec, status={"replicas": 2}),
        live_object("ConfigMap", "9-lives", data={"run": "echo ${A}\n  done\n"}),
    ]
    addresses = {Identity("", "Namespace", "", "shop"): ("kubernetes_namespace", "ours")}
    assert imported(objects, addresses=addresses, taken={"kubernetes_deployment_v1.web"}).text == (
        """\
resource "kubernetes_config_map_v1" "configmap_9_lives" {
  metadata {
    name      = "9-lives"
    namespace = kubernetes_namespace.ours.metadata[0].name
  }

  data = {
    run = <<-EOT
      echo $${A}
        done
    EOT
  }
}

resource "kubernetes_deployment_v1" "shop_web" {
  metadata {
    name      = "web"
    namespace = kubernetes_namespace.ours.metadata[0].name
  }

  spec {
    replicas = 2

    template {
      metadata {}

      spec {
        container {
          name  = "a"
          image = "a:1"

          env_from {
            config_map_ref {
              name = kubernetes_config_map_v1.configmap_9_lives.metadata[0].name
            }
          }
        }
      }
    }
  }
}
"""
    )


def test_replicas_are_left_to_an_autoscaler_that_is_not_imported(created):
    tuned, autoscaler = (
        next(o for o in created if label(o) == name) for name in ("Deployment-tuned", "HorizontalPodAutoscaler-web")
    )
    assert "replicas" in imported([tuned]).text
    assert "replicas" not in imported([tuned], autoscalers=[autoscaler]).text


@pytest.mark.parametrize("type_name", ["kubernetes_secret", "kubernetes_manifest", "kubectl_manifest"])
def test_a_secrets_values_reach_no_file(type_name):
    encoded = base64.b64encode(b"hunter2").decode()
    copy = {"kubectl.kubernetes.io/last-applied-configuration": f'{{"data": {{"password": "{encoded}"}}}}'}
    secret = live_object("Secret", "keys", metadata={"annotations": copy}, data={"password": encoded})
    text = imported([secret], addresses={identity_of(secret): (type_name, "mine")}, provider_alias="eu").text
    assert f'resource "{type_name}" "mine"' in text
    assert "ignore_changes" in text
    assert ".eu\n" in text
    converted = convert([secret], Catalog(), typed=False)
    assert converted.variables == {"keys_password": "hunter2"}
    assert all(value not in text + converted.text for value in ("hunter2", encoded))


def test_what_the_provider_cannot_say_needs_a_manifest_or_our_own_arguments():
    pod = live_object("Pod", "p", spec={"hostUsers": False, "containers": [{"name": "a"}]})
    assert "hostUsers" in imported([pod]).text
    assert "host_users" in imported([pod], typed=True).text


@pytest.mark.parametrize(
    "text",
    [
        '{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: n1}, data: {a: "e\\u0301\\n${b}\\n"}}',
        "{apiVersion: a.test/v1, kind: Release, metadata: {name: a}, spec: {values: {unset: null, ratio: 0.1}}}",
        "{apiVersion: a.test/v1, kind: Release, metadata: {name: a}, spec: {for: 1, '${a}': 2, 'null': [[]]}}",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: n1}, dta: {misspelt: x}}",
        "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: z, finalizers: [f]}, data: {a: YQ==, b: /w==}}",
        "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {generateName: a-}, spec: {suspend: false}}",
    ],
)
def test_convert_loses_nothing(text):
    objects = read_objects(text)
    assert [desired.object for desired in evaluated(convert(objects, Catalog(), typed=False))] == objects


def test_convert_keeps_a_pod_from_getting_a_token_that_its_account_withholds():
    objects = read_objects(
        "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {serviceAccountName: a, containers: [{name: a}]}}\n"
        "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, automountServiceAccountToken: false}"
    )
    _, pod = evaluated(convert(objects, Catalog(), typed=False))
    assert pod.object["spec"]["automountServiceAccountToken"] is False


def test_convert_types_a_custom_resource_beside_its_definition():
    gadget = {
        "apiVersion": "defaults.example.test/v1",
        "kind": "Gadget",
        "metadata": {"name": "g"},
        "spec": {"size": 1},
    }
    catalog = Catalog()
    generated = convert([gadget, VARIED[-1]], catalog, typed=True)
    assert 'resource "kubernetes_gadget_v1" "g"' in generated.text
    assert evaluated(generated, catalog)[1].object["spec"] == {"size": 1}


def test_an_account_and_its_token_make_no_cycle():
    annotations = {"kubernetes.io/service-account.name": "a"}
    token = live_object(
        "Secret", "t", metadata={"annotations": annotations}, type="kubernetes.io/service-account-token"
    )
    generated = imported([token, live_object("ServiceAccount", "a", imagePullSecrets=[{"name": "t"}])])
    assert [each.object["kind"] for each in evaluated(generated)] == ["ServiceAccount", "Secret"]
    assert "kubernetes_service_account_v1.a.metadata[0].name" in generated.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing", "no Kubernetes object"),
        ("{apiVersion: v1, kind: Pod}", "needs a string as its name"),
        ("{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: hunter2}}", "not base64"),
        ("{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: [hunter2]}}", "Secret default/a"),
        (
            "{apiVersion: v1, kind: A, metadata: {name: a}}\n---\n{apiVersion: v1, kind: A, metadata: {name: a}, b: 1}",
            "twice",
        ),
    ],
)
def test_convert_says_what_is_wrong(text, cause):
    with pytest.raises(DiagnosticError, match=cause) as caught:
        convert(read_objects(text), Catalog(), typed=False)
    assert "hunter2" not in str(caught.value)


def test_a_namespaces_own_objects_are_told_from_the_clusters(kubectl, namespace):
    kubectl("-n", namespace, "create", "deployment", "web", "--image=app")
    kubectl("-n", namespace, "expose", "deployment", "web", "--port=80")
    kubectl("-n", namespace, "create", "serviceaccount", "web")
    kubectl("-n", namespace, "rollout", "status", "deployment/web")
    objects = kubectl.get("-n", namespace, "all,configmap,serviceaccount,endpoints,endpointslice,event")["items"]
    kept = {label(each) for each in objects if reason_to_leave_out(each, include_managed=False) is None}
    assert kept == {"Deployment-web", "Service-web", "ServiceAccount-web"}
    assert {"Pod", "ReplicaSet", "ConfigMap"} <= {each["kind"] for each in objects}


@pytest.mark.parametrize(
    ("labels", "reason", "on_request"),
    [
        ({"app.kubernetes.io/managed-by": "Helm"}, "managed by Helm", True),
        ({"app.kubernetes.io/managed-by": "Helm", "helm.toolkit.fluxcd.io/name": "a"}, "managed by Flux", True),
        ({"argocd.argoproj.io/instance": "a"}, "managed by Argo CD", True),
        ({"owner": "helm"}, "Helm's record of a release", False),
        ({"hclk8s-state": "a"}, "hclk8s's own state", False),
    ],
)
def test_what_other_tools_manage_is_left_out(labels, reason, on_request):
    secret = live_object("Secret", "a", metadata={"labels": labels})
    assert reason_to_leave_out(secret, include_managed=False) == reason
    assert reason_to_leave_out(secret, include_managed=True) == (None if on_request else reason)
