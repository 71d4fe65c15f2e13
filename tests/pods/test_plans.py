"""What a plan says of pods that will not start. tests/model/test_will_start.py holds it to the controllers."""

import json

from hclk8s.hcl.diagnostics import Severity
from tests.pods.objects import LEVEL, alarms, an, blocks, reading, workload
from tests.rehearsal.test_pods_and_waits import Rehearsed
from tests.support.clusters import eventually, unique_name

TYPED = """
resource "kubernetes_namespace_v1" "shop" {
  metadata {
    name   = "NS-shop"
    labels = { "pod-security.kubernetes.io/enforce" = "baseline" }
  }
}
resource "kubernetes_secret_v1" "db" {
  metadata {
    name      = "db-password"
    namespace = kubernetes_namespace_v1.shop.metadata[0].name
  }
  data = { password = "hunter2-hunter2" }
}
resource "kubernetes_deployment_v1" "web" {
  metadata {
    name      = "web"
    namespace = kubernetes_namespace_v1.shop.metadata[0].name
  }
  spec {
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        node_selector = { pool = "absent" }
        container {
          name  = "app"
          image = "example.test/app:${kubernetes_namespace_v1.shop.metadata[0].uid}"
          security_context {
            privileged = true
          }
          env_from {
            secret_ref {
              name = "db-pasword"
            }
          }
        }
      }
    }
  }
}
"""


def mounting(claim):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}


def claim(name, storage_class):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return an("PersistentVolumeClaim", name, spec=spec | {"storageClassName": storage_class})


def asking(cpu):
    return {"resources": {"requests": {"cpu": cpu}}}


def test_it_points_at_the_line_in_every_form_and_strict_refuses(folder, cli):
    folder.write(TYPED)
    shown = cli(folder.path, "plan", "-out=saved").checked()
    assert "will not start" in shown.err and "Note: Deployment" in shown.err and "hunter2" not in shown.err
    document = cli(folder.path, "show", "-json", "saved").json()
    security, secret = document["will_not_start"]
    assert security["snippet"]["code"].strip() == "privileged = true"
    assert 'violates PodSecurity "baseline:latest": privileged' in security["detail"]
    assert secret["snippet"]["code"].strip() == 'name = "db-pasword"'
    assert secret["detail"].endswith('Did you mean "db-password"?')
    assert [each["summary"] for each in document["notes"]] == [
        f"Deployment {folder.namespace}-shop/web fits no present node"
    ]
    assert "will not start" in cli(folder.path, "show", "--format=markdown", "saved").checked().out
    assert "will not start" in folder.refusal(strict=True)
    folder.edit("pasword", "password").edit("privileged = true", "")
    assert [each.severity for each in folder.plan(strict=True).warnings if "Deployment" in each.summary] == [
        Severity.NOTE
    ]


def test_what_is_missing_is_named_and_what_will_come_is_not(folder):
    local = unique_name()
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/tmp"}}
    issuing = an("Ingress", "site", version="networking.k8s.io/v1", spec={"tls": [{"secretName": "site-tls"}]})
    issuing["metadata"]["annotations"] = {"cert-manager.io/issuer": "any"}
    issuing["spec"]["defaultBackend"] = {"service": {"name": "web", "port": {"number": 80}}}
    suspended, database = workload("suspended", "CronJob", **reading("absent", "a")), workload("db", "StatefulSet")
    suspended["spec"]["suspend"] = True
    database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim("", "absent")["spec"]}]
    later = workload("later", **reading("${terraform_data.it.id}", "a"))
    folder.write(
        'resource "terraform_data" "it" {}\n'
        + blocks(
            an("ConfigMap", "settings", data={"colour": "red"}),
            an("ServiceAccount", "runner"),
            an("PersistentVolume", local, None, spec=volume | {"storageClassName": local}),
            *(claim("classless", "absent"), claim("matched", local), issuing, suspended, database, later),
            workload("key", **reading("settings", "color", "configMapKeyRef")),
            workload("claim", pod=mounting("absent")),
            workload("class", pod=mounting("classless")),
            workload("account", "CronJob", pod={"serviceAccountName": "runer"}),
            workload("planned", pod={"serviceAccountName": "runner"} | mounting("matched")),
            workload("optional", **reading("absent", "a", optional=True)),
            workload("idle", replicas=0, **reading("absent", "a")),
            workload("issued", **reading("site-tls", "tls.crt")),
        )
    )
    found = alarms(folder.plan())
    expected = {
        "Deployment key": 'Did you mean "colour"?',
        "Deployment claim": f"PersistentVolumeClaim {folder.namespace}/absent",
        "Deployment class": "StorageClass absent",
        "StatefulSet db": "StorageClass absent",
        "CronJob account": 'Did you mean "runner"?',
    }
    assert found.keys() == expected.keys()
    assert all(words in found[name] for name, words in expected.items()), found


def with_custom_object(folder, kind, *secrets):
    """The plan of an object named "db", its definition, and a workload for each Secret."""
    group = f"{unique_name()}.example.test"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": "issueds"},
        "versions": versions,
    }
    definition = an("CustomResourceDefinition", f"issueds.{group}", None, "apiextensions.k8s.io/v1", spec=spec)
    text = blocks(
        definition,
        an(kind, "db", version=f"{group}/v1", spec={"secretName": "named"}),
        *(workload(name, **reading(name, "a")) for name in secrets),
    )
    return folder.write(text.replace(f"_issueds.{group}", "")).plan()


def test_an_object_that_only_watches_a_workload_supplies_nothing(folder):
    plan = with_custom_object(folder, "ServiceMonitor", "db", "db-app")
    assert alarms(plan).keys() == {"Deployment db", "Deployment db-app"}


def test_an_operators_object_supplies_its_secret(folder):
    plan = with_custom_object(folder, "Issued", "named", "db-app", "other")
    assert list(alarms(plan)) == ["Deployment other"]
    assert [each.summary.split("/")[1] for each in plan.warnings if each.severity is Severity.NOTE] == [
        "db-app may have to wait"
    ]


def test_what_a_plan_takes_from_workloads_that_it_does_not_touch(folder, kubectl):
    secret, settings = an("Secret", "db", stringData={"user": "a", "password": "hunter2"}), an("ConfigMap", "settings")
    ours = workload("ours", envFrom=[{"configMapRef": {"name": "settings"}}])
    folder.write(blocks(secret, settings, ours)).apply(wait=False)
    kubectl.apply(
        workload("theirs", namespace=folder.namespace, **reading("db", "password")),
        workload("unharmed", namespace=folder.namespace, **reading("db", "user")),
        workload("broken-already", namespace=folder.namespace, **reading("absent", "a")),
    )
    folder.edit(', "password": "hunter2"', "").edit(
        '{"name": "settings", "namespace"', '{"name": "options", "namespace"'
    )
    found = alarms(folder.plan())
    assert found.keys() == {"Deployment ours", "Deployment theirs"}
    assert 'which this plan renames to "options". Its pods run today' in found["Deployment ours"]
    assert f'the key "password" of Secret {folder.namespace}/db, which this plan removes' in found["Deployment theirs"]
    labels = 'api_version = "v1"\nkind = "Namespace"\nmetadata { name = "NS" }\n'
    labels += f"labels = {json.dumps({LEVEL: 'restricted'})}"
    found = alarms(
        folder.write(blocks(secret, settings, ours) + f'resource "kubernetes_labels" "it" {{\n{labels}\n}}').plan()
    )
    assert len(found) == 4 and all("violates PodSecurity" in each for each in found.values())


def test_a_quota_is_judged_as_it_will_be(folder, live):
    def plan(hard, *workloads):
        quota = an("ResourceQuota", "room", spec={"hard": {"requests.cpu": hard}})
        return alarms(folder.write(blocks(quota, *workloads)).plan())

    web = workload(replicas=2, **asking("10m"))
    assert plan("20m", web) == {}
    folder.apply(wait=False)
    eventually(lambda: live("deployment")["status"].get("availableReplicas") == 2)
    rolled = workload(replicas=2, args=["new"], **asking("10m"))
    assert (
        "rolling update needs 30m of requests.cpu, and there is room for 20m" in plan("20m", rolled)["Deployment web"]
    )
    assert plan("30m", rolled) == {}
    assert "room for 10m (of 10m). Its pods run today" in plan("10m", web)["Deployment web"]
    one, two = (workload(name, **asking("10m")) for name in ("one", "two"))
    assert plan("20m", one, two) == {}
    assert plan("30m", web, one, two).keys() == {"Deployment one", "Deployment two"}


def test_a_sensitive_name_or_key_is_not_spelt(folder):
    text = 'locals { word = sensitive(join("", ["hun", "ter2-hunter2"])) }\n' + blocks(
        an("Secret", "db", stringData={"a": "b"}),
        workload("name", **reading("${local.word}", "a")),
        workload("key", **reading("db", "${local.word}")),
    )
    found = alarms(folder.write(text).plan())
    assert len(found) == 2 and "hunter2" not in str(found)


def test_a_right_that_is_lacking_raises_no_alarm(folder, account):
    rules = [{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["*"]}]
    folder.use(account(rules, folder.namespace)).write(blocks(workload(**reading("absent", "a"))))
    assert alarms(folder.plan()) == {}


def test_an_unchanged_plan_does_not_look_at_pods(folder, cli):
    folder.write(blocks(workload(**reading("absent", "a")))).apply(wait=False)
    result = cli(folder.path, "plan", env={"PYTHONPROFILEIMPORTTIME": 1}).checked()
    assert "review.reviewing" in result.err and "review.pods" not in result.err and "will not start" not in result.err


def test_a_rehearsal_warns_of_a_typo_and_not_of_what_gets_a_stand_in(tmp_path, kubeconfig, namespace):
    absent = workload("absent", pod={"serviceAccountName": "elsewhere"}, **reading("elsewhere", "a"))
    text = blocks(an("Secret", "password", stringData={"a": "b"}), absent, workload("typo", **reading("pasword", "a")))
    assert list(alarms(Rehearsed(tmp_path, kubeconfig, namespace).write(text).plan())) == ["Deployment typo"]
