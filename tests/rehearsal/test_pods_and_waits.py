"""In a rehearsal pods get what they lack, mistakes fail at once, and no wait runs to its timeout."""

import json
from contextlib import closing

import pytest

from hclk8s.base.structs import replace
from hclk8s.cli.views.rehearsal import Outcome, rehearsal_lines
from hclk8s.cluster.connection import connect
from hclk8s.cluster.discovery import Discovery
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.sandbox.images import Failure
from tests.support.folders import Folder
from tests.support.plugins import HELM_3, mirror_of

KEY = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "database", "key": "password"}}}


class Rehearsed(Folder):
    def __init__(self, path, kubeconfig, namespace):
        super().__init__(path, kubeconfig, namespace)
        self.settings = replace(self.settings, kubeconfig=str(kubeconfig), rehearsal_folder=path / "rehearsal")

    def run(self, mode=Mode.NORMAL):
        """The errors as one text, and how each subject was pretended."""
        with self.project() as project, project.locked("apply"):
            errors = project.apply(project.plan(PlanOptions(mode=mode))).errors
            listed = {each.subject.replace(self.namespace, "NS"): each.how.name for each in project.rehearsal.pretences}
        return "\n".join(map(str, errors)), listed

    def chart(self, *objects, more=""):
        (self.path / "chart" / "templates").mkdir(parents=True, exist_ok=True)
        self.write("apiVersion: v2\nname: shop\nversion: 1.0.0\n", "chart/Chart.yaml")
        self.write("\n---\n".join(map(json.dumps, objects)), "chart/templates/all.yaml")
        arguments = 'name = "shop"\n namespace = "NS"\n chart = "./chart"\n timeout = 60'
        release = f'resource "helm_release" "shop" {{\n {arguments}\n}}\n'
        return self.write(release + more).init(mirror_of(HELM_3))


@pytest.fixture
def rehearsed(tmp_path, kubeconfig, namespace):
    return Rehearsed(tmp_path, kubeconfig, namespace)


def thing(api_version, kind, name, metadata=(), **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **dict(metadata)}, **fields}


def pod(container=(), **fields):
    return {"containers": [{"name": "main", "image": "example.test/web:1", **dict(container)}], **fields}


def deployment(spec, name="web"):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": spec}
    return thing("apps/v1", "Deployment", name, spec={"selector": {"matchLabels": labels}, "template": template})


def hook(kind, spec, event="pre-install"):
    spec, metadata = spec | {"restartPolicy": "Never"}, {"annotations": {"helm.sh/hook": event}}
    if kind == "Pod":
        return thing("v1", kind, "probe", metadata, spec=spec)
    return thing("batch/v1", kind, "prepare", metadata, spec={"template": {"spec": spec}})


def block(api_object, more="", name="a", *, namespaced=True):
    metadata = api_object["metadata"] | ({"namespace": "NS"} if namespaced else {})
    body = json.dumps(json.dumps(api_object | {"metadata": metadata}))
    return f'resource "kubectl_manifest" "{name}" {{\n yaml_body = {body}\n {more}\n}}\n'


def definition(**more):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [
        {"name": name, "served": True, "storage": name == "v1", "schema": schema, "subresources": {"status": {}}}
        for name in ("v1", "v2")
    ]
    spec = {"group": "NS.example.test", "scope": "Namespaced", "names": {"kind": "Vault", "plural": "vaults"}}
    name = "vaults.NS.example.test"
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec | {"versions": versions} | more)


def test_a_release_gets_what_its_hook_its_operator_and_the_cluster_would_supply(rehearsed, live):
    volumes = [
        {"name": "a", "secret": {"secretName": "admission"}},
        {"name": "b", "persistentVolumeClaim": {"claimName": "shared"}},
    ]
    rehearsed.chart(
        hook("Job", pod({"args": ["--secret-name=admission"]})),
        hook("Pod", pod()),
        thing("v1", "Secret", "database"),
        deployment(pod({"env": [KEY]}, volumes=volumes, serviceAccountName="robot")),
    )
    assert rehearsed.run() == (
        "",
        {
            "Secret NS/admission": "SUPPLIED",
            "The keys of Secret NS/database": "SUPPLIED",
            "PersistentVolumeClaim NS/shared": "EXPECTED",
            "ServiceAccount NS/robot": "EXPECTED",
        },
    )
    assert live("deployment")["status"]["readyReplicas"] == 1
    assert rehearsed.plan().is_empty
    rehearsed.write(block(thing("v1", "Secret", "admission", stringData={"a": "b"})), "later.tf")
    assert rehearsed.run()[0] == ""
    assert live("secret", "admission")["data"] == {"a": "Yg=="}
    assert rehearsed.run(Mode.DESTROY)[0] == ""


@pytest.mark.parametrize("is_release", [False, True])
@pytest.mark.parametrize(
    ("name", "key", "said"), [("databse", "password", 'Did you mean "databse"?'), ("database", "pw", "key password")]
)
def test_a_typo_or_a_missing_key_fails(rehearsed, is_release, name, key, said):
    secret, web = thing("v1", "Secret", name, stringData={key: "x"}), deployment(pod({"env": [KEY]}))
    rehearsed.chart(secret, web) if is_release else rehearsed.write(block(secret) + block(web, name="b"))
    errors, listed = rehearsed.run()
    assert "Deployment web will not start" in errors
    assert said in errors
    assert not listed


def test_with_no_wait_a_mistake_is_a_warning_and_is_in_the_verdict(rehearsed):
    secret, web = thing("v1", "Secret", "databse"), deployment(pod({"env": [KEY]}))
    rehearsed.write(block(secret) + block(web, "wait_for_rollout = false", name="b"))
    with rehearsed.project() as project, project.locked("apply"):
        plan = project.plan(PlanOptions())
        assert any("Did you mean" in each.detail for each in project.apply(plan).warnings)
        lines = rehearsal_lines(Outcome(plan), (), project.rehearsal.pretences, project.configuration, is_whole=False)
    assert lines[-1] == "  Would have failed: the pods of kubectl_manifest.b"
    assert lines[-4].endswith("The rehearsal passed, but some pods would not start.")


def test_the_verdict_of_a_plan_names_the_pods_that_it_warned_of(rehearsed):
    rehearsed.write(block(thing("v1", "Secret", "databse")) + block(deployment(pod({"env": [KEY]})), name="b"))
    with rehearsed.project() as project, project.locked("plan"):
        outcome = Outcome(project.plan(PlanOptions()))
        lines = rehearsal_lines(outcome, (), project.rehearsal.pretences, project.configuration, is_whole=False)
    assert lines[-1] == "  Would have failed: the pods of kubectl_manifest.b"
    assert lines[-4].endswith("The rehearsal passed, but some pods would not start.")


def test_a_release_does_not_wait_for_what_has_failed(rehearsed):
    secret = thing("v1", "Secret", "database", stringData={"password": "x"}, type="kubernetes.io/tls")
    secret["stringData"]["late"] = "${terraform_data.late.id}"
    more = 'resource "terraform_data" "late" {}\n' + block(secret)
    errors = rehearsed.chart(deployment(pod({"env": [KEY]})), more=more).run()[0]
    assert "tls.crt" in errors
    assert "has not" not in errors


def test_an_empty_list_gets_an_object_only_if_one_is_picked(rehearsed):
    query = 'api_version = "v1"\n kind = "Service"\n namespace = "NS"'
    rehearsed.write(f"""
data "kubernetes_resources" "picked" {{\n {query}\n}}
data "kubernetes_resources" "looped" {{\n {query}\n}}
output "picked" {{ value = data.kubernetes_resources.picked.objects[0].spec.ports[0].name }}
output "looped" {{ value = [for each in data.kubernetes_resources.looped.objects : each.no.such[-1]] }}
""")
    errors, listed = rehearsed.run()
    assert (errors, [each[:16] for each in listed]) == ("", ["Service NS/mock-"])
    assert rehearsed.plan().is_empty


def test_a_release_cannot_wait_for_what_depends_on_it(rehearsed):
    secret = block(thing("v1", "Secret", "database", stringData={"password": "x"}), "depends_on = [helm_release.shop]")
    assert (
        "only once helm_release.shop is ready" in rehearsed.chart(deployment(pod({"env": [KEY]})), more=secret).run()[0]
    )


@pytest.mark.parametrize("in_hook", [False, True])
def test_a_failing_image_ends_helms_wait(rehearsed, failing_image, in_hook):
    spec = pod({"image": failing_image(Failure.UNPULLABLE)})
    assert "ErrImagePull" in rehearsed.chart(hook("Job", spec) if in_hook else deployment(spec)).run()[0]


def test_a_bare_pod_gets_its_account_before_the_dry_run(rehearsed):
    spec = pod(serviceAccountName="robot", restartPolicy="Never")
    wait = 'wait_for {\n field {\n key = "status.phase"\n value = "Running"\n }\n }'
    assert rehearsed.write(block(thing("v1", "Pod", "a", spec=spec), wait)).run() == (
        "",
        {"ServiceAccount NS/robot": "EXPECTED"},
    )


def test_a_pod_that_the_server_refuses_ends_the_wait(rehearsed, kubectl, namespace):
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    assert "violates PodSecurity" in rehearsed.write(block(deployment(pod()))).run()[0]


def test_what_only_an_operator_would_do_is_skipped_and_can_be_read(rehearsed, live):
    vault = thing("NS.example.test/v1", "Vault", "vault", {"namespace": "NS", "finalizers": ["example.test/hold"]})
    vault["spec"] = {"secretName": "database"}
    rehearsed.write(f"""
{block(definition(), namespaced=False)}
resource "kubernetes_manifest" "vault" {{
  manifest = {json.dumps(vault)}
  wait {{ fields = {{ "status.phase" = "^Open$", "status.address" = "*" }} }}
}}
{block(deployment(pod({"env": [KEY]})), name="web")}
resource "kubernetes_config_map_v1" "web" {{
  metadata {{
    name      = "web"
    namespace = "NS"
  }}
  data = {{ for name in ["phase", "address"] : name => kubernetes_manifest.vault.object.status[name] }}
}}
resource "kubernetes_persistent_volume_claim_v1" "a" {{
  metadata {{
    name      = "a"
    namespace = "NS"
  }}
  spec {{
    access_modes = ["ReadWriteMany"]
    volume_name  = "NS"
    resources {{ requests = {{ storage = "1Gi" }} }}
  }}
}}
""")
    assert rehearsed.run() == (
        "",
        {
            "The wait of kubernetes_manifest.vault": "SKIPPED",
            "Secret NS/database": "SUPPLIED",
            "PersistentVolume NS": "EXPECTED",
        },
    )
    data = live("configmap")["data"]
    assert (data["phase"], data["address"][:5]) == ("Open", "mock-")
    assert rehearsed.plan().is_empty
    assert rehearsed.run(Mode.DESTROY) == ("", {"The finalizer example.test/hold": "SKIPPED"})


@pytest.mark.parametrize("is_release", [False, True])
def test_a_program_that_is_not_there_blocks_nothing(tmp_path, second_sandbox, is_release):
    service = {"name": "nobody", "namespace": "default"}
    webhook = {"clientConfig": {"service": service}, "conversionReviewVersions": ["v1"]}
    spec = {"group": "m.example.test", "version": "v1", "groupPriorityMinimum": 9, "versionPriority": 9}
    spec |= {"service": service, "insecureSkipTLSVerify": True}
    api = thing("apiregistration.k8s.io/v1", "APIService", "v1.m.example.test", spec=spec)
    converted = definition(conversion={"strategy": "Webhook", "webhook": webhook})
    vault = thing("NS.example.test/v2", "Vault", "vault")
    folder = Rehearsed(tmp_path, second_sandbox.kubeconfig, "default")
    if is_release:
        folder.chart(api, converted, more=block(vault, "depends_on = [helm_release.shop]"))
    else:
        folder.write(
            block(api, namespaced=False) + block(converted, name="b", namespaced=False) + block(vault, name="c")
        )
    errors, listed = folder.run()
    assert (errors, sorted(listed)) == (
        "",
        ["The conversion webhook of vaults.NS.example.test", "The server behind APIService v1.m.example.test"],
    )
    with closing(
        connect({}, folder=tmp_path, kubeconfig=str(second_sandbox.kubeconfig), context=None, environ={}, log=None)
    ) as cluster:
        discovery = Discovery(cluster)
        discovery.all()
    assert discovery.unavailable == []
    plan = folder.plan()
    assert plan.is_empty
    assert not any(each.drift for each in plan.changes)
    assert folder.run(Mode.DESTROY)[0] == ""
