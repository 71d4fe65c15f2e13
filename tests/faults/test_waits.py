"""Waits say why, end when failure is certain, and never hold up the step that they depend on."""

from hclk8s.engine.model.events import Finished, Operation, Started, Waiting
from hclk8s.engine.model.options import Mode
from hclk8s.sandbox.images import Failure
from tests.faults.samples import block, claim, errors, job, quota, recorded
from tests.support.blocks import config_map, deployment, manifest

WEB = "kubernetes_deployment_v1.web"
AFTER_WEB = config_map("after", extra=f"depends_on = [{WEB}]")
#: Reached only if the wait is for something that cannot happen.
BOUNDED = 'timeouts {\n create = "40s"\n}'
CLAIM_NAME = "kubernetes_persistent_volume_claim_v1.data.metadata[0].name"


def mounting(source):
    return f'volume {{\n name = "mounted"\n {source}\n }}'


def position(folder, event_type, address):
    return max(
        index for index, each in enumerate(folder.events) if type(each) is event_type and str(each.address) == address
    )


def test_an_image_that_never_becomes_ready_fails_every_run_until_it_is_fixed_in_place(folder, objects, failing_image):
    image = failing_image()
    folder.write(deployment(image, extra='timeouts { create = "3s" }') + AFTER_WEB + config_map("bystander"))
    assert "Timed out" in errors(folder.attempt())
    uid = objects("Deployment", "apps/v1")["web"]["metadata"]["uid"]
    assert folder.actions() == {WEB: "wait", "kubernetes_config_map_v1.after": "create"}
    # With an hour to wait, only knowing that it is hopeless ends this in time.
    failure = errors(folder.edit('"3s"', '"1h"').attempt())
    assert "will not become ready" in failure
    assert "ErrImagePull" in failure or "ImagePullBackOff" in failure
    assert list(objects.data()) == ["bystander"]
    assert folder.edit(image, "web:1").actions()[WEB] == "update"
    assert not folder.settle().pending
    assert objects("Deployment", "apps/v1")["web"]["metadata"]["uid"] == uid


def test_a_crashing_pod_and_a_quota_are_named_and_do_not_sit_out_the_timeout(folder, failing_image):
    hour = 'timeouts { create = "1h" }'
    crashing = deployment(
        failing_image(Failure.CRASHING), container='resources { requests = { cpu = "1" } }', extra=hour
    )
    greedy = deployment(container='resources { requests = { cpu = "3" } }', extra=hour).replace('"web"', '"greedy"')
    folder.write(quota('{ "requests.cpu" = "2" }'), "quota.tf").apply()
    by_address = {each.address: str(each) for each in folder.write(crashing + greedy).attempt().errors}
    assert "exited with status" in by_address[WEB]
    assert "exceeded quota" in by_address["kubernetes_deployment_v1.greedy"]
    assert any("exceeded quota" in each.reason for each in folder.events if isinstance(each, Waiting))


def test_a_failed_job_is_made_again(folder, objects, sandbox, failing_image):
    image = failing_image(Failure.CRASHING)
    assert "BackoffLimitExceeded" in errors(folder.write(job(image)).attempt())
    failed = objects("Job", "batch/v1")["migrate"]
    sandbox.fail_image(image, None)
    assert folder.actions() == {"kubernetes_job_v1.migrate": "replace"}
    folder.settle()
    passed = objects("Job", "batch/v1")["migrate"]
    assert passed["metadata"]["uid"] != failed["metadata"]["uid"]
    assert passed["status"]["succeeded"] == 1


def test_without_waiting_a_rollout_stays_pending(folder, objects, failing_image):
    applied = folder.write(deployment(failing_image(), extra="") + AFTER_WEB).apply(wait=False)
    assert (list(map(str, applied.pending)), list(objects.data())) == ([WEB], ["after"])
    assert folder.actions() == {WEB: "wait"}


def test_a_target_waits_only_for_itself(folder, failing_image):
    folder.write(deployment(failing_image(), extra='timeouts { create = "1s" }') + AFTER_WEB)
    assert list(map(str, folder.apply(targets=("kubernetes_config_map_v1.after",)).pending)) == [WEB]
    assert "Timed out" in errors(folder.attempt(targets=(WEB,)))


def test_a_workload_is_not_waited_for_before_the_config_map_that_refers_to_it(folder):
    mounted = config_map("settings", data=f"{{ owner = {WEB}.metadata[0].uid }}")
    workload = deployment(pod=mounting('config_map { name = "settings" }'), extra=BOUNDED)
    folder.write(workload + mounted + AFTER_WEB).settle()
    assert position(folder, Finished, WEB) < position(folder, Started, "kubernetes_config_map_v1.after")


def test_a_workload_is_not_waited_for_before_its_patch(folder, failing_image):
    patch = f"""resource "kubernetes_annotations" "patch" {{
      api_version = "apps/v1"
      kind        = "Deployment"
      metadata {{
        name      = {WEB}.metadata[0].name
        namespace = "NS"
      }}
      annotations = {{ a = "1" }}
    }}"""
    applied = folder.write(deployment(failing_image(), extra='timeouts { create = "2s" }') + patch).attempt()
    assert (applied.counts.added, len(applied.errors)) == (2, 1)


def test_a_claim_that_binds_on_first_use_does_not_hold_up_its_user(folder, objects, namespace):
    storage_class = """resource "kubernetes_storage_class_v1" "late" {
      metadata { name = "NS" }
      storage_provisioner = "example.test/disks"
      volume_binding_mode = "WaitForFirstConsumer"
    }\n"""
    workload = deployment(pod=mounting(f"persistent_volume_claim {{ claim_name = {CLAIM_NAME} }}"))
    folder.write(storage_class + claim(storage_class=namespace, extra=BOUNDED) + workload).settle()
    assert list(objects("Deployment", "apps/v1")) == ["web"]
    folder.destroy()


def test_a_renamed_claim_is_not_waited_for_before_its_user_has_moved(folder, objects):
    workload = deployment(pod=mounting(f"persistent_volume_claim {{ claim_name = {CLAIM_NAME} }}"), extra=BOUNDED)
    folder.write(workload + claim("first", extra=BOUNDED)).apply()
    folder.edit('"first"', '"second"').apply(replace=("kubernetes_persistent_volume_claim_v1.data",))
    assert folder.plan().is_empty
    assert list(objects("PersistentVolumeClaim")) == ["second"]
    assert len(recorded(folder)) == 2


def test_a_claim_that_depends_on_its_user_is_still_created_and_destroyed(folder, objects):
    workload = deployment(pod=mounting('persistent_volume_claim { claim_name = "data" }'), extra=BOUNDED)
    folder.write(workload + claim(extra=f"depends_on = [{WEB}]\n{BOUNDED}")).settle()
    folder.destroy()
    assert not objects("PersistentVolumeClaim")


def test_an_object_that_will_not_go_has_a_deadline_and_its_finalizers_are_named(folder, by_hand, objects):
    folder.write(manifest("web", "v1", "ConfigMap", "", extra='timeouts { delete = "1s" }')).apply()
    by_hand("patch", "configmap", "web", "-p", '{"metadata": {"finalizers": ["example.test/hold"]}}')
    for _ in range(2):
        failure = errors(folder.attempt(mode=Mode.DESTROY))
        assert "Timed out after 1s" in failure
        assert "example.test/hold" in failure
        assert recorded(folder) == {"kubernetes_manifest.web"}
    by_hand("patch", "configmap", "web", "--type=merge", "-p", '{"metadata": {"finalizers": null}}')
    folder.destroy()
    assert not recorded(folder)


def test_a_type_with_no_timeout_stays_in_state_while_a_finalizer_holds_it(folder, by_hand, monkeypatch):
    monkeypatch.setattr("hclk8s.providers.kubernetes.apply.deletions._HELD_SECONDS", 1)
    folder.write(block("secret", "web")).apply()
    by_hand("patch", "secret", "web", "-p", '{"metadata": {"finalizers": ["example.test/hold"]}}')
    assert "example.test/hold" in errors(folder.attempt(mode=Mode.DESTROY))
    assert not any(isinstance(each, Finished) and each.operation is Operation.DELETE for each in folder.events)
    assert recorded(folder) == {"kubernetes_secret_v1.web"}
