"""What stands beside a workload in a configuration neither hides an alarm nor raises one."""

from tests.pods.objects import alarms, an, blocks, reading, workload

LABELLED = """
resource "kubernetes_labels" "it" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = "settings"
    namespace = "NS"
  }
  labels     = { team = "a" }
  depends_on = [kubectl_manifest.configmap_NS_settings]
}
"""
GENERATED = """
resource "kubernetes_secret_v1" "generated" {
  metadata {
    generate_name = "token-"
    namespace     = "NS"
  }
}
"""


def test_an_unchanged_patch_does_not_hide_what_happens_to_its_target(folder):
    def text(key, *workloads):
        return blocks(an("ConfigMap", "settings", data={key: "a"}), *workloads) + LABELLED

    old, new = (workload(key, **reading("settings", key, "configMapKeyRef")) for key in ("old", "new"))
    folder.write(text("old", old)).apply(wait=False)
    assert list(alarms(folder.write(text("new", old, new)).plan())) == ["Deployment old"]


def test_neither_a_generated_name_nor_its_own_command_supplies_a_job(folder):
    job = workload("migrate", "Job", command=["migrate", "db"], **reading("db", "a"))
    text = GENERATED + blocks(job, workload(**reading("absent", "a")))
    assert alarms(folder.write(text).plan()).keys() == {"Job migrate", "Deployment web"}


def test_a_quota_counts_the_claims_of_a_stateful_set(folder):
    def plan(hard):
        database = workload("db", "StatefulSet", replicas=3)
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": spec}]
        return alarms(folder.write(blocks(an("ResourceQuota", "room", spec={"hard": hard}), database)).plan())

    assert plan({"requests.storage": "3Gi", "persistentvolumeclaims": "3"}) == {}
    assert "3Gi of requests.storage, and there is room for 2Gi" in plan({"requests.storage": "2Gi"})["StatefulSet db"]


def test_each_namespace_is_read_by_a_provider_that_works_in_it(folder, account):
    weak = account([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["*"]}])
    text = f'provider "kubernetes" {{\nalias = "weak"\nconfig_path = "{weak}"\n}}\n'
    text += 'resource "kubernetes_namespace_v1" "a" {\nprovider = kubernetes.weak\nmetadata { name = "NS-a" }\n}\n'
    text += blocks(workload(**reading("absent", "a"))).replace(
        "manifest = ", "depends_on = [kubernetes_namespace_v1.a]\nmanifest = "
    )
    assert list(alarms(folder.write(text).plan())) == ["Deployment web"]
