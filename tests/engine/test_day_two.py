"""What a plan says of the chores that come after the first apply, and what an apply does about them."""

import json
import re

import pytest

from hclk8s.cli.views.folding import Detail
from hclk8s.cli.views.markdown import plan_markdown
from hclk8s.engine.model.options import PlanOptions
from hclk8s.providers.kubernetes.blocks.workloads import RESTARTED_AT
from tests.support.blocks import config_map, deployment, manifest, metadata, widget, widget_definition
from tests.support.clusters import unique_name
from tests.support.proxy import Respond

ENV = 'env {\n name = "P"\n value_from {\n secret_key_ref {\n name = "web"\n key = "password"\n }\n }\n }'


def secret(password="first-password", other="a"):
    return (
        f'resource "kubernetes_secret_v1" "web" '
        f'{{\n {metadata()}\n data = {{ password = "{password}", other = "{other}" }}\n}}\n'
    )


def pods(kubectl, folder):
    found = kubectl.get("pods", "-n", folder.namespace)["items"]
    return {each["metadata"]["uid"] for each in found if "deletionTimestamp" not in each["metadata"]}


def test_a_plan_fits_its_reader(folder, cli):
    fields = '{ for n in range(1000) : "a${n}" => { type = "object", properties = { b = { type = "string" } } } }'
    folder.write(widget_definition("FIELDS").replace("{ FIELDS }", fields) + config_map(data='{ mode = "fast" }'))
    folded, whole, concise = (
        cli(folder.path, "plan", *flags).checked().out for flags in ([], ["-verbose"], ["-concise"])
    )
    assert (folded.count("\n") < 300 < 4000 < whole.count("\n"), '"fast"' in folded, "lines folded" in folded) == (
        True,
        True,
        True,
    )
    assert (concise.count("will be created"), concise.count("\n") < 10) == (2, True)


def test_a_comment_fits_and_begins_with_what_is_destroyed(folder, cli):
    folder.write(config_map("old")).apply()
    data = '{ for n in range(30) : "k${n}" => "é${sha256(n)}" }'
    for count, note in ((60, "The differences of"), (1500, "Every difference is left out")):
        plan = folder.write(config_map(name="m${count.index}", data=data, extra=f"count = {count}")).plan()
        for detail in Detail:
            comment = plan_markdown(plan, detail)
            assert len(comment.encode()) < 65_000
            assert (
                0 < comment.index("Will be destroyed") < comment.index("Workspace: default") < comment.index("Details")
            )
        assert note in plan_markdown(plan)
    assert (
        "### The plan failed" in cli(folder.write('output "a" { value = var.b }').path, "plan", "--format=markdown").out
    )


def test_an_upgrade_of_a_definition_says_what_breaks(folder, by_hand, kubectl):
    before = 'size = { type = "integer" }, coupon = { type = "string" }'
    folder.write(widget_definition(before)).apply()
    theirs = {"apiVersion": f"{folder.namespace}.example.test/v1", "kind": "Widget", "spec": {"coupon": "FREE"}}
    kubectl.apply(theirs | {"metadata": {"name": "theirs", "namespace": folder.namespace}})
    folder.write(
        widget_definition('size = { type = "integer" }').replace(
            "properties = { size", 'required = ["size"], properties = { size'
        )
    )
    said = folder.warnings()
    assert f"drops spec.coupon, set in 1 Widget ({folder.namespace}/theirs)" in said
    assert "requires spec.size, missing in 1 Widget" in said
    assert "stops serving v1" in folder.edit("served = true", "served = false").warnings()
    assert "compatible" not in folder.write(widget_definition(before + ', more = { type = "string" }')).warnings()


def test_consumers_of_a_secret_are_named_and_restarted_on_request(folder, cli, kubectl):
    workload = deployment(container=ENV, extra="")
    folder.write(secret() + workload).apply()
    before = pods(kubectl, folder)
    assert folder.write(secret(other="b") + workload).warnings() == ""
    assert (
        f"these keep it: Deployment {folder.namespace}/web."
        in folder.write(secret("second-password") + workload).warnings()
    )
    assert "Will restart their pods" in cli(folder.path, "plan", "-restart-consumers", "-out=saved").checked().out
    cli(folder.path, "apply", "saved").checked()
    assert pods(kubectl, folder).isdisjoint(before)
    plan = folder.plan(restart_consumers=True)
    assert (plan.is_empty, [each.undeclared for each in plan.changes]) == (True, [(), ()])


@pytest.fixture
def rotation_cut_short(folder, proxy):
    """Fails a run that rotates a Secret under `-restart-consumers`, at the write to the given path."""

    def fail_at(path):
        workload = deployment(container=ENV)
        folder.use(proxy.kubeconfig).write(secret() + workload).apply()
        proxy.inject(Respond(403), method="PATCH", path=path, when=lambda request: request.is_write, times=9)
        assert folder.write(secret("second-password") + workload).attempt(restart_consumers=True).errors
        proxy.clear()

    return fail_at


def restarted_at(live):
    return live("deployment")["spec"]["template"]["metadata"].get("annotations", {}).get(RESTARTED_AT)


def test_a_restart_that_a_run_did_not_reach_is_owed_until_it_is_made(rotation_cut_short, folder, live, cli):
    rotation_cut_short("/deployments/web")
    assert (restarted_at(live), folder.actions()) == (None, {"kubernetes_deployment_v1.web": "update"})
    folder.apply(targets=("kubernetes_secret_v1.web",))
    assert (
        "Will restart their pods" in cli(folder.path, "plan", "-out=saved", env=folder.settings.environ).checked().out
    )
    cli(folder.path, "apply", "saved", env=folder.settings.environ).checked()
    assert restarted_at(live)
    assert folder.plan().is_empty
    assert "owed_restarts" not in folder.state["hclk8s"]


def test_a_restart_by_hand_settles_what_is_owed(rotation_cut_short, folder, by_hand):
    rotation_cut_short("/deployments/web")
    by_hand("rollout", "restart", "deployment/web")
    assert folder.plan().is_empty


def test_a_change_that_did_not_happen_owes_no_restart(rotation_cut_short, folder):
    rotation_cut_short("/secrets/web")
    assert folder.edit("second-password", "first-password").plan().is_empty


def late(value, turn):
    return f'resource "terraform_data" "late" {{ input = ["{value}", {turn}] }}\n'


LATE = "${terraform_data.late.output[0]}"


def test_a_late_image_that_comes_out_the_same_does_not_stand_in_for_the_restart(folder, live):
    workload = deployment(LATE, container=ENV)
    folder.write(late("web:1", 1) + secret() + workload).apply()
    assert "these keep it" in folder.write(late("web:1", 2) + secret("second-password") + workload).warnings()
    folder.apply(restart_consumers=True)
    assert restarted_at(live)


def test_a_late_value_restarts_only_if_it_comes_out_otherwise(folder, live):
    rest = secret(LATE) + deployment(container=ENV)
    folder.write(late("first-password", 1) + rest).apply()
    folder.write(late("first-password", 2) + rest).apply(restart_consumers=True)
    assert (restarted_at(live), folder.plan().is_empty) == (None, True)
    folder.write(late("second-password", 3) + rest).apply(restart_consumers=True)
    assert restarted_at(live)


def test_a_secret_that_is_made_again_under_target_owes_its_restart(folder, by_hand, live):
    folder.write(secret() + deployment(container=ENV)).apply()
    by_hand("delete", "secret/web")
    with folder.edit("first-password", "second-password").project() as project:
        plan = project.plan(PlanOptions(restart_consumers=True, targets=("kubernetes_secret_v1.web",)))
        by_hand("rollout", "restart", "deployment/web")
        assert not project.apply(plan).errors
    assert folder.actions() == {"kubernetes_deployment_v1.web": "update"}


@pytest.fixture
def database(folder, kubectl):
    def write(size, storage_class="standard"):
        body = f"""spec = {{
          serviceName = "db", selector = {{ matchLabels = {{ app = "db" }} }}
          persistentVolumeClaimRetentionPolicy = {{ whenDeleted = "Delete" }}
          template = {{
            metadata = {{ labels = {{ app = "db" }} }}
            spec     = {{ containers = [{{ name = "db", image = "db:1" }}] }}
          }}
          volumeClaimTemplates = [{{
            metadata = {{ name = "data" }}
            spec = {{
              accessModes = ["ReadWriteOnce"], storageClassName = "{storage_class}"
              resources   = {{ requests = {{ storage = "{size}" }} }}
            }}
          }}]
        }}"""
        return folder.write(manifest("db", "apps/v1", "StatefulSet", body, extra="wait { rollout = true }"))

    return write


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_a_larger_template_grows_the_claims_around_the_running_pods(
    database, folder, by_hand, kubectl, live, proxy, is_cut_short
):
    database("1Gi").apply()
    by_hand("scale", "statefulset/db", "--replicas=2")
    by_hand("rollout", "restart", "statefulset/db")
    by_hand("rollout", "status", "statefulset/db")
    before = pods(kubectl, folder)
    (change,) = database("5Gi").plan().changes
    assert (change.restarts_pods, "pods, which keep running" in change.reason) == (False, True)
    if is_cut_short:
        proxy.inject(Respond(403), method="PATCH", path="/statefulsets/db", when=lambda request: request.is_write)
        assert folder.use(proxy.kubeconfig).attempt().errors
        assert live("statefulset", "db") is None
    folder.settle()
    by_hand("rollout", "status", "statefulset/db")
    assert pods(kubectl, folder) == before
    assert {live("pvc", f"data-db-{n}")["spec"]["resources"]["requests"]["storage"] for n in (0, 1)} == {"5Gi"}


def test_claims_of_a_class_that_cannot_grow_are_not_touched(database, kubectl):
    name = unique_name("fixed")
    kubectl.apply(
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": name},
            "provisioner": "a.test/b",
        }
    )
    database("1Gi", name).apply()
    assert "will not change spec.volumeClaimTemplates" in database("5Gi", name).refusal()


def test_a_failed_release_shows_its_log_what_serves_and_what_changed(folder, proxy, failing_image):
    def release(image):
        return folder.write(secret() + deployment(image, container=ENV, extra='timeouts { update = "4s" }'))

    release("web:1").apply()
    proxy.inject(Respond(200, body=b"starting\ncannot log in with first-password\n"), path="/log", times=None)
    for image in (failing_image("crashing"), failing_image("crashing")):
        said = str(release(image).use(proxy.kubeconfig).attempt().errors[0])
        assert "| cannot log in with (sensitive value)" in said
        assert "exited with status" in said
        assert "1 old pod still serves, with web:1." in said
        assert f'image: "web:1" -> "{image}"' in said


def test_a_new_selector_warns_of_downtime_and_of_what_stops_matching(folder):
    selector = 'selector = { matchLabels = { app = "web" } }'
    others = manifest("service", "v1", "Service", 'spec = { selector = { app = "web" }, ports = [{ port = 80 }] }')
    others += manifest("budget", "policy/v1", "PodDisruptionBudget", f"spec = {{ minAvailable = 1, {selector} }}")
    others += manifest("all", "networking.k8s.io/v1", "NetworkPolicy", "spec = { podSelector = {} }")
    folder.write(deployment(extra="") + others).apply()
    said = folder.write(deployment(extra="").replace('app = "web"', 'app = "shop"') + others).warnings()
    assert "Its one pod stops before new ones start" in said
    assert sorted(re.findall(r"(\w+) \S+ will stop matching", said)) == ["PodDisruptionBudget", "Service"]


def test_saved_definitions_check_custom_resources_with_no_cluster(folder, cli, offline_cli):
    folder.write(widget_definition()).apply()
    cli(folder.path, "crds", "schemas").checked()
    folder.write(widget("sise = 1"))
    for command in ("validate", "render"):
        assert 'Did you mean "size"' in offline_cli(folder.path, command, "-crds=schemas").err
    assert "size: 1" in offline_cli(folder.write(widget()).path, "render", "-crds=schemas").checked().out


@pytest.mark.parametrize(
    "wrong",
    [
        'resources = { limits = { memory = "1GB" } }',
        'labels = { "a b" = "c" }',
        'mounts = { "/a" = { volume = "none" } }',
    ],
)
def test_a_wrong_input_to_a_library_module_is_reported_at_its_line(folder, wrong):
    folder.write(
        f'module "web" {{\nsource = "hclk8s/deployment"\nname = "web"\nnamespace = "NS"\nimage = "web:1"\n{wrong}\n}}'
    )
    assert set(re.findall(r"^(\S+\.tf:\d+)", folder.refusal(), re.MULTILINE)) == {"main.tf:6"}


def test_a_new_state_folder_keeps_out_of_git_and_an_old_one_is_left_alone(folder, cli):
    assert "keeps it out of git" in cli(folder.write(config_map()).path, "apply", "-auto-approve").checked().err
    (folder.path / "state" / ".gitignore").unlink()
    folder.write(config_map(data="{}")).apply()
    assert not (folder.path / "state" / ".gitignore").exists()
    assert (
        "resource_version" in cli(folder.path, "state", "show", "-live", "kubernetes_config_map_v1.web").checked().out
    )


def test_a_large_import_is_laid_out_by_application(folder, cli, kubectl):
    def named(name, data):
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "data": data,
            "metadata": {"name": name, "namespace": folder.namespace, "labels": {"app": name[:3]}},
        }

    text = "a ${line}\n" * 100
    kubectl.apply(
        named("web-big", {"site.conf": text}),
        *(named(f"{app}-{n}", {"a": "1"}) for app in ("web", "api") for n in range(6)),
    )
    cli(folder.write("").path, "import", f"{folder.namespace}/*").checked()
    assert sorted(
        each.stem.rpartition("-")[2] for each in folder.path.glob("imported*.tf") if "config_map" in each.read_text()
    ) == ["api", "web"]
    assert [each.read_text() for each in folder.path.rglob("site.conf")] == [text]
    assert folder.plan().is_empty


def test_convert_sets_helms_hooks_aside(tmp_path, offline_cli):
    def named(name, annotations):
        return json.dumps(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "annotations": annotations}}
        )

    text = "\n---\n".join(
        [named("wipe", {"helm.sh/hook": "pre-delete"}), named("kept", {"helm.sh/resource-policy": "keep"})]
    )
    result = offline_cli(tmp_path, "convert", "--namespace=shop", "-", stdin=text).checked()
    assert ("wipe" in result.out, "ConfigMap wipe (pre-delete)" in result.err) == (False, True)
    assert ("prevent_destroy = true" in result.out, '"shop"' in result.out) == (True, True)


def test_a_kubectl_manifest_over_an_existing_object_is_an_import_and_an_update(folder, by_hand, live):
    by_hand("create", "configmap", "web", "--from-literal=a=old")
    body = (
        '{ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "web", namespace = "NS" }, data = { a = "new" } }'
    )
    read = (
        'api_version = "v1"\nkind = "ConfigMap"\nname = kubectl_manifest.a.name\n'
        'namespace = "NS"\nfields = { a = "data[\\"a\\"]" }'
    )
    folder.write(
        f'resource "kubectl_manifest" "a" {{ yaml_body = yamlencode({body}) }}\ndata "kubectl_manifest" "a" '
        f'{{\n{read}\n}}\nephemeral "kubectl_manifest" "a" {{\n{read}\n}}\n'
        f'output "a" {{ value = data.kubectl_manifest.a.results.a }}'
    )
    assert folder.plan().counts[:3] == (1, 0, 1)
    assert folder.apply().outputs == {"a": "new"}
    assert folder.plan().is_empty


def test_a_kustomization_is_built(folder, cli, kubectl):
    folder.write("configMapGenerator: [{name: web, literals: [a=1]}]\nnamespace: NS\n", "kustomization.yaml")
    folder.write(
        'data "kubectl_kustomize_documents" "a" { target = "." }\n'
        'output "a" { value = yamldecode(data.kubectl_kustomize_documents.a.documents[0]).metadata.name }'
    )
    assert '"web-' in cli(folder.path, "plan", env={"PATH": kubectl.program.parent}).checked().out
