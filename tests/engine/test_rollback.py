"""What `apply -rollback-on-failure` undoes, and what it leaves and names."""

import json
import shutil

import pytest

from hclk8s.cluster.client import Cluster
from hclk8s.engine.model.events import Finished, Notice
from hclk8s.engine.model.options import PlanOptions
from hclk8s.operations.project import Project
from tests.support.blocks import config_map, deployment, manifest, metadata, widget, widget_definition

CLAIM = 'spec = { accessModes = ["ReadWriteOnce"], resources = { requests = { storage = "1Gi" } } }'
ENV = 'env {\n name = "P"\n value_from {\n secret_key_ref {\n name = "web"\n key = "password"\n }\n }\n }'


def secret(data):
    return f'resource "kubernetes_secret_v1" "web" {{\n {metadata()}\n data = {data}\n}}\n'


def failing(*after):
    provisioner = 'provisioner "local-exec" { command = "exit 3" }'
    return f'resource "terraform_data" "last" {{\n depends_on = [{", ".join(after)}]\n {provisioner}\n}}\n'


def rolled_back(folder, listener=lambda project, event: None, **options):
    """By address, whether each change was undone, and the detail."""
    with Project(folder.path, folder.settings, listener=lambda event: listener(project, event)) as project:
        applied = project.apply(project.plan(PlanOptions(**options)), rollback_on_failure=True)
    assert applied.errors
    return applied.rollback and {str(each.address): each[1:] for each in applied.rollback}


def contents(by_hand):
    """Each object's content and owners, without what the cluster changes by itself."""
    found = {}
    for each in json.loads(by_hand("get", "cm,secret,deploy", "-ojson", "--show-managed-fields"))["items"]:
        about = each.pop("metadata")
        owners = [one for one in about["managedFields"] if not one.get("subresource")]
        owners = {(one["manager"], one["operation"]): one["fieldsV1"] for one in owners}
        found[each["kind"], about["name"]] = each | {"status": None, "labels": about.get("labels"), "owners": owners}
    return found


def test_a_failed_rollout_leaves_the_earlier_cluster_state_and_outputs(folder, by_hand, cli, failing_image):
    output = 'output "mode" { value = kubernetes_config_map_v1.web.data }\n'
    earlier = config_map() + config_map("dropped") + config_map("moved") + secret('{ password = "first-password" }')
    earlier += deployment(container=ENV, extra="") + output
    folder.write(earlier).apply()
    before, outputs = contents(by_hand), folder.state["outputs"]
    later = config_map(data='{ b = "2" }') + config_map("new") + config_map("moved", "elsewhere")
    later += secret('{ password = "second-password", more = "x" }')
    later += deployment(failing_image(), container=ENV + '\n args = ["-v"]', extra='timeouts { update = "1s" }')
    later += output
    due = folder.write(later).actions()

    result = cli(folder.path, "apply", "-auto-approve", "-rollback-on-failure")

    assert (result.code, "0 not rolled back" in result.out) == (1, True)
    assert (contents(by_hand), folder.state["outputs"], folder.actions()) == (before, outputs, due)
    assert "-password" not in result.out + result.err + folder.state_text
    assert folder.write(earlier).plan().is_empty


def test_data_later_edits_and_other_providers_stay_and_are_named(folder, by_hand, live):
    folder.write(config_map("same") + config_map("other")).apply()
    names = ("same", "other", "guarded", "filled")
    folder.write(
        config_map("same", data='{ a = "2" }')
        + config_map("other", data='{ a = "2" }')
        + config_map("guarded", extra="lifecycle { prevent_destroy = true }")
        + config_map("filled")
        + manifest("claim", "v1", "PersistentVolumeClaim", CLAIM)
        + failing("kubernetes_manifest.claim", *(f"kubernetes_config_map_v1.{each}" for each in names))
    )

    def edit(project, event):
        if isinstance(event, Notice) and "Rolling back" in event.text:
            for name, key in (("same", "a"), ("other", "theirs"), ("filled", "theirs")):
                by_hand("patch", "cm", name, "-p", json.dumps({"data": {key: "mine"}}))

    outcomes = rolled_back(folder, edit)

    assert {name.split(".")[1]: detail.replace(folder.namespace, "NS") for name, (_, detail) in outcomes.items()} == {
        "same": "kubectl-patch has since changed data.a of ConfigMap NS/same",
        "other": "ConfigMap NS/other is as it was",
        "filled": "kubectl-patch has since changed ConfigMap NS/filled",
        "guarded": "ConfigMap NS/guarded has lifecycle.prevent_destroy",
        "claim": "PersistentVolumeClaim NS/claim holds data",
        "last": "only Kubernetes objects and Helm releases are rolled back",
    }
    assert (live("cm", "same")["data"], live("cm", "other")["data"]) == ({"a": "mine"}, {"a": "1", "theirs": "mine"})
    assert all((live("pvc", "claim"), live("cm", "guarded"), live("cm", "filled")))


def test_a_restart_and_a_patch_are_undone(folder, by_hand):
    by_hand("create", "cm", "theirs", "--from-literal=a=theirs")
    patch = config_map("theirs", extra="force = true", type_name="kubernetes_config_map_v1_data")
    earlier = secret('{ password = "first-password" }') + deployment(container=ENV, extra="")
    folder.write(earlier).apply()
    before = contents(by_hand)
    last = failing("kubernetes_deployment_v1.web", "kubernetes_config_map_v1_data.theirs")
    folder.write(earlier.replace("first", "second") + patch + last)

    assert sum(is_undone for is_undone, _ in rolled_back(folder, restart_consumers=True).values()) == 3
    assert contents(by_hand) == before
    assert folder.write(earlier).actions() == {"terraform_data.last": "delete"}


@pytest.mark.parametrize("moment", [Finished, Notice])
def test_an_interruption_starts_no_rollback_and_stops_one(folder, live, moment):
    folder.write(config_map()).apply()
    folder.write(config_map(data='{ a = "2" }') + failing("kubernetes_config_map_v1.web"))

    outcomes = rolled_back(folder, lambda project, event: isinstance(event, moment) and project.stop.set())

    assert (outcomes and outcomes["kubernetes_config_map_v1.web"]) == (
        None if moment is Finished else (False, "the rollback was interrupted")
    )
    assert (live("cm")["data"], list(folder.actions())) == ({"a": "2"}, ["terraform_data.last"])


def test_a_failure_ends_the_waits_of_a_saved_plan_and_json_names_each_change(folder, cli, live):
    never_ready = 'wait {\n fields = { "data.absent" = "*" }\n }'
    folder.write(manifest("web", "v1", "ConfigMap", "", extra=never_ready) + failing().replace("exit", "sleep 1; exit"))
    cli(folder.path, "plan", "-out=saved").checked()

    result = cli(folder.path, "apply", "-json", "-rollback-on-failure", "saved")

    messages = [each["rollback"] for each in map(json.loads, result.out.splitlines()) if each["type"] == "rollback"]
    undone = {each["resource"]["addr"]: each["undone"] for each in messages}
    assert (result.code, undone, live("cm")) == (
        1,
        {"kubernetes_manifest.web": True, "terraform_data.last": False},
        None,
    )


@pytest.mark.parametrize("request_name", ["create", "json_patch"])
def test_the_state_is_true_if_a_rollback_is_killed_after_a_request(folder, live, monkeypatch, request_name):
    earlier = config_map() + config_map("dropped")
    folder.write(earlier).apply()
    later = config_map(data='{ b = "2" }')
    folder.write(later + failing("kubernetes_config_map_v1.web"))
    send, state, left = getattr(Cluster, request_name), folder.path / "state", folder.path / "left"

    def die(*arguments, **keywords):
        send(*arguments, **keywords)
        shutil.copytree(state, left, dirs_exist_ok=True)
        raise RuntimeError

    with monkeypatch.context() as patch, pytest.raises((RuntimeError, ExceptionGroup)):
        patch.setattr(Cluster, request_name, die)
        rolled_back(folder)
    shutil.rmtree(state)
    left.rename(state)

    folder.write(later).settle()
    assert (live("cm")["data"], live("cm", "dropped")) == ({"b": "2"}, None)


def test_a_replacement_that_cannot_be_undone_is_not_left_half_done(folder):
    slow = 'provisioner "local-exec" {\n when = destroy\n command = "sleep 1"\n }'
    block = f'resource "terraform_data" "slow" {{\n triggers_replace = 1\n {slow}\n}}\n'
    folder.write(block).apply()
    rolled_back(folder.write(block.replace("= 1", "= 2") + failing().replace("exit", "sleep 0.3; exit")))
    assert folder.actions() == {"terraform_data.last": "replace"}


def test_a_workload_that_stays_keeps_the_renamed_object_that_it_reads(folder, by_hand, live):
    source = "env_from {\n config_map_ref { name = kubernetes_config_map_v1.web.metadata[0].name }\n }"

    def version(number):
        settings = config_map(name=f"web-{number}", extra="lifecycle { create_before_destroy = true }")
        return (
            settings
            + secret(f'{{ password = "{number}" }}')
            + deployment(f"web:{number}", container=f"{ENV}\n{source}")
        )

    def edit(project, event):
        if isinstance(event, Notice) and "Rolling back" in event.text:
            by_hand("set", "image", "deploy/web", "app=web:hotfix")

    folder.write(version(1)).apply()
    outcomes = rolled_back(folder.write(version(2) + failing("kubernetes_deployment_v1.web")), edit)

    assert "web stays, and needs" in outcomes["kubernetes_config_map_v1.web"][1]
    assert live("cm", "web-2")


def test_a_claimed_volume_does_not_go_back_to_a_policy_that_deletes_it(folder, by_hand):
    def volume(policy):
        spec = f"""spec = {{
          capacity = {{ storage = "1Gi" }}, accessModes = ["ReadWriteOnce"], persistentVolumeReclaimPolicy = "{policy}"
          csi = {{ driver = "example.test", volumeHandle = "data" }}, claimRef = {{ namespace = "NS", name = "data" }}
        }}"""
        return manifest("data", "v1", "PersistentVolume", spec, "NS").replace(', namespace = "NS" }', " }")

    folder.write(volume("Delete")).apply()
    rolled_back(folder.write(volume("Retain") + failing("kubernetes_manifest.data")))

    assert by_hand("get", "pv", folder.namespace, "-ojsonpath={.spec.persistentVolumeReclaimPolicy}") == "Retain"


def test_the_earlier_configuration_does_not_delete_what_the_failed_run_imported(folder, by_hand, live):
    folder.write(config_map("forgotten") + 'resource "terraform_data" "old" {}').apply()
    later = "removed {\n from = kubernetes_config_map_v1.forgotten\n lifecycle { destroy = false }\n}\n"
    later += 'resource "terraform_data" "new" {}\nmoved {\n from = terraform_data.old\n to = terraform_data.new\n}\n'
    for name, value in (("same", "1"), ("edited", "theirs")):
        by_hand("create", "cm", name, f"--from-literal=a={value}")
        later += config_map(name) + f'import {{\n to = kubernetes_config_map_v1.{name}\n id = "NS/{name}"\n}}\n'

    outcomes = rolled_back(folder.write(later + failing("kubernetes_config_map_v1.edited")))

    undone = {name.split(".")[1]: is_undone for name, (is_undone, _) in outcomes.items()}
    assert undone == {"same": True, "edited": True, "forgotten": False, "new": False, "last": False}
    assert (live("cm", "edited")["data"], folder.plan().counts.imported) == ({"a": "theirs"}, 2)
    assert folder.write("").actions() == {"terraform_data.last": "delete", "terraform_data.new": "delete"}


def test_a_custom_object_gets_back_a_field_that_the_run_dropped_from_its_definition(folder, by_hand):
    earlier = widget_definition() + widget()
    folder.write(earlier).apply()
    later = widget_definition('width = { type = "integer" }') + widget("width = terraform_data.pause.output")
    later += """resource "terraform_data" "pause" {
      input      = 2
      depends_on = [kubernetes_manifest.definition]
      provisioner "local-exec" { command = "sleep 0.5" }
    }
    """

    outcomes = rolled_back(folder.write(later + failing("kubernetes_manifest.web")))

    spec = by_hand("get", f"widgets.{folder.namespace}.example.test", "web", "-ojsonpath={.spec}")
    assert (json.loads(spec), outcomes["kubernetes_manifest.web"][0]) == ({"size": 1}, True)
    assert set(folder.write(earlier).actions()) == {"terraform_data.last", "terraform_data.pause"}
