"""What others do to a release's objects, and what failed upgrades leave. kubectl and `helm` are the witnesses."""

import json

import pytest

from hclk8s.engine.model.options import Mode

QUICK = "wait = false"
TCP, UDP = ({"name": each.lower(), "port": 53, "protocol": each} for each in ("TCP", "UDP"))


def manifest(kind, name, api_version="v1", **rest):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest}


def documents(*manifests):
    return "\n---\n".join(map(json.dumps, manifests))


def service(*ports):
    return manifest("Service", "dns", spec={"ports": list(ports)})


def drift_in(change):
    return {(path[0].split()[0], *path[1:], manager) for path, manager, _ in change.drift}


def actions_in(change):
    return {f"{each.identity.kind} {each.identity.name}": str(each.action) for each in change.objects}


@pytest.fixture
def carts(kubectl, namespace):
    """The name of a custom kind's definition, which serves two versions."""
    group, schema = f"{namespace}.example.test", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    versions = [
        {"name": name, "served": True, "storage": name == "v2", "schema": {"openAPIV3Schema": schema}}
        for name in ("v1", "v2")
    ]
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Cart", "plural": "carts"}, "versions": versions}
    definition = manifest("CustomResourceDefinition", f"carts.{group}", "apiextensions.k8s.io/v1", spec=spec)
    kubectl("create", "-f", "-", stdin=json.dumps(definition))
    kubectl("wait", "--for=condition=Established", f"crd/carts.{group}")
    yield f"carts.{group}"
    kubectl("delete", f"crd/carts.{group}", "--wait=false")


def cart(carts, **spec):
    return manifest("Cart", "web", carts.removeprefix("carts.") + "/v1", spec=spec)


def test_peoples_edits_are_patched_back_and_programs_are_left(shop, by_hand, live, carts, cli, proxy):
    def patch(name, body, manager="kubectl-patch"):
        by_hand("patch", name, "--type=merge", f"--field-manager={manager}", "-p", json.dumps(body))

    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]}
    job = manifest("Job", "once", "batch/v1", spec={"suspend": True, "template": {"spec": pod}})
    plain = manifest("ConfigMap", "plain", data={"a": "1"}, misspelt="dropped by the server")
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": pod["containers"]}}
    spec = {"replicas": 0, "strategy": {"type": "Recreate"}, "selector": {"matchLabels": {"a": "b"}}}
    idle = manifest("Deployment", "idle", "apps/v1", spec=spec | {"template": template})
    shop.release(QUICK, extra=documents(cart(carts, size=1, open=False), job, plain, idle)).apply()
    by_hand("rollout", "restart", "deployment/web")
    by_hand("set", "env", "deployment/web", "ADDED=1")
    by_hand("delete", "job/once")
    patch("configmap/web", {"data": {"stage": "rotated"}}, "rotator")
    change = shop.use(proxy.kubeconfig).change()
    assert (change.is_visible, {each.manager for each in change.undeclared}) == (False, {"", "rotator"})
    assert {each.method for each in proxy.requests} == {"GET"}
    shop.use(shop.kubeconfig)

    by_hand("set", "image", "deployment/web", "web=web:evil")
    by_hand("delete", "configmap/plain")
    by_hand("scale", "deployment/idle", "--replicas=1")
    patch("deployment/idle", {"spec": {"strategy": {"type": "RollingUpdate"}}})
    patch("secret/web", {"stringData": {"session": "guessable"}})
    patch("configmap/web", {"data": {"url": None}})
    patch(f"{carts}/web", {"spec": {"size": 2, "open": True}})
    assert shop.plan(refresh=False).is_empty
    said = cli(shop.path, "plan", "-out=saved").checked().out
    assert '"web:evil" -> "web:1"' in said
    assert "session = (sensitive value)" in said
    patch(f"{carts}/web", {"spec": {"size": 3}})
    assert "has changed since the plan" in cli(shop.path, "apply", "saved").err
    assert live("configmap", "plain") is None
    assert drift_in(shop.change(mode=Mode.REFRESH_ONLY)) == {
        ("Deployment", "spec", "template", "spec", "containers", 0, "image", "kubectl-set"),
        ("Deployment", "spec", "replicas", "kubectl"),
        ("Deployment", "spec", "strategy", "type", "kubectl-patch"),
        ("Secret", "data", "session", "kubectl-patch"),
        ("ConfigMap", ""),
        ("ConfigMap", "data", "url", ""),
        ("Cart", "spec", "size", "kubectl-patch"),
        ("Cart", "spec", "open", "kubectl-patch"),
    }
    shop.settle()
    container = live("deployment")["spec"]["template"]["spec"]["containers"][0]
    assert (container["image"], container["env"][0]["name"]) == ("web:1", "ADDED")
    assert (live("configmap")["data"]["stage"], live(carts)["spec"]) == ("rotated", {"size": 1, "open": False})
    assert live("secret")["data"]["session"] in shop.helm("get", "manifest", "shop")
    assert live("configmap", "plain")["metadata"]["annotations"]["meta.helm.sh/release-name"] == "shop"
    assert (live("job", "once"), live("configmap", "migration")) == (None, None)

    shop.apply(strict=True)
    assert shop.plan(strict=True).is_empty
    template = live("deployment")["spec"]["template"]
    assert ("env" in template["spec"]["containers"][0], len(template["metadata"]["annotations"])) == (False, 1)
    assert (live("configmap")["data"]["stage"], bool(live("job", "once"))) == ("installed", True)
    assert shop.revisions == ["deployed"]


def test_what_cannot_be_undone_blocks_nothing(shop, by_hand, kubectl, live, carts):
    labelled = {"metadata": {"name": "fixed", "labels": {"tier": "a"}}}
    shop.release(QUICK, extra=documents(manifest("ConfigMap", "", data={"a": "1"}) | labelled, cart(carts))).apply()
    edit = {"metadata": {"labels": {"tier": "b"}}, "data": {"a": "2"}, "immutable": True}
    by_hand("patch", "configmap/fixed", "-p", json.dumps(edit))
    unserve = [{"op": "replace", "path": "/spec/versions/0/served", "value": False}]
    kubectl("patch", f"crd/{carts}", "--type=json", "-p", json.dumps(unserve))
    shop.apply()
    assert live("configmap", "fixed")["metadata"]["labels"]["tier"] == "a"
    plan = shop.plan()
    assert plan.is_empty
    for said in (str(list(map(str, plan.warnings))), shop.refusal(strict=True)):
        assert "data.a was changed by kubectl-patch" in said
        assert "The server would not undo that" in said
        assert "no longer serves Cart" in said


def test_an_upgrade_ends_with_what_helm_leaves_undone(shop, by_hand, live, carts):
    good = [cart(carts, size=1, colour="red"), service(TCP), manifest("ConfigMap", "plain", data={"a": "1"})]
    shop.release(QUICK, extra=documents(*good)).apply()
    bad = [cart(carts, size=2, colour="red", more=1), service(TCP), manifest("ConfigMap", "plain", data={"b": "2"})]
    bad += [manifest("ConfigMap", name) for name in ("left", "kept")]
    assert shop.release(QUICK, port=99999, extra=documents(*bad)).attempt().errors
    by_hand("annotate", "configmap/kept", "helm.sh/resource-policy=keep")
    by_hand("patch", f"{carts}/web", "--type=merge", "-p", '{"spec": {"colour": "blue"}}')
    good[1] = service(TCP, UDP)
    change = shop.release(QUICK, extra=documents(*good)).change()
    assert actions_in(change) == {"ConfigMap left": "delete"} | dict.fromkeys(
        ["ConfigMap plain", "Cart web", "Service dns"], "update"
    )
    shown = next(each for each in change.objects if each.identity.kind == "Cart")
    assert shown.before["spec"] == live(carts)["spec"] == {"size": 2, "colour": "blue", "more": 1}
    shop.settle()
    assert (live(carts)["spec"], live("configmap", "plain")["data"]) == ({"size": 1, "colour": "red"}, {"a": "1"})
    assert [bool(live("configmap", name)) for name in ("left", "kept")] == [False, True]
    assert [each["name"] for each in live("service", "dns")["spec"]["ports"]] == ["tcp", "udp"]


@pytest.mark.parametrize("shop", [2, 3], indirect=True)
def test_an_upgrade_or_a_rollback_by_hand_is_drift_unless_it_is_ignored(shop, by_hand):
    shop.release(QUICK, image="web:1").apply()
    shop.helm("upgrade", "shop", "./chart", "--set=image=web:by-hand")
    assert shop.release(QUICK + "\nlifecycle { ignore_changes = [values] }", image="web:1").plan().is_empty
    shop.release(QUICK, image="web:1").apply(mode=Mode.REFRESH_ONLY)
    change = shop.change()
    assert ([each.manager for each in change.drift], actions_in(change)["Deployment web"]) == (["helm"], "update")
    shop.settle()
    shop.helm("rollback", "shop", "2")
    assert shop.actions() == {"helm_release.shop": "update"}
    by_hand("delete", "secret/web")
    assert shop.release("lifecycle { ignore_changes = all }").plan().is_empty
