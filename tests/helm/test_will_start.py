"""The review of pods, for a release's workloads and hooks."""

import json
import shutil

from tests.pods.objects import alarms, an, blocks, reading, workload


def chart(shop, *objects):
    templates = shop.path / "chart" / "templates"
    shutil.rmtree(templates)
    templates.mkdir()
    text = "\n---\n".join(map(json.dumps, objects))
    (templates / "all.yaml").write_text(text.replace("NS", shop.namespace))


def hook(name, **fields):
    job = workload(name, "Job", **fields)
    job["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    return job


def test_a_releases_pods_and_hooks_and_what_its_upgrade_drops(shop, kubectl):
    secret, web = an("Secret", "db", data={"a": "YQ==", "b": "Yg=="}), workload(**reading("db", "a"))
    chart(
        shop,
        *(secret, web, workload("typo", **reading("db", "c")), workload("by-block", **reading("native", "a"))),
        *(
            hook("early", **reading("db", "a")),
            hook("issue", args=["--name=tls"]),
            workload("tls", **reading("tls", "a")),
        ),
    )
    plan = shop.release(before=blocks(an("Secret", "native", stringData={"a": "a"}))).plan()
    assert alarms(plan).keys() == {"Deployment typo", "Job early"}
    assert {each.address for each in plan.warnings if "will not" in each.summary} == {"helm_release.shop"}

    settings = an("ConfigMap", "settings")
    chart(shop, secret, web, settings)
    shop.release("wait = false").apply()
    kubectl.apply(workload("theirs", namespace=shop.namespace, envFrom=[{"configMapRef": {"name": "settings"}}]))
    chart(shop, secret | {"data": {"b": "Yg=="}}, web)
    found = alarms(shop.plan())
    assert found.keys() == {"Deployment web", "Deployment theirs"}
    assert (
        "which this plan removes" in found["Deployment web"] and "which this plan deletes" in found["Deployment theirs"]
    )
