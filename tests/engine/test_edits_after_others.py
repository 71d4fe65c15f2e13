"""Edits to an object that OpenTofu made, or that another type of block or a person has written since."""

import json
import shutil

import pytest

from tests.model.spellings import Expression, Spelling, resource
from tests.support.blocks import deployment, manifest
from tests.support.commands import Tofu
from tests.support.plugins import KUBECTL

CONTAINER = "spec[0].template[0].spec[0].container"
KUBECTL_PROVIDER = 'terraform {\n required_providers {\n kubectl = { source = "hashicorp/kubectl" }\n }\n}\n'


def workload(spelling, *containers, ignored="", **spec):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": list(containers)}}
    spec |= {"paused": True, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    metadata = {"name": "web", "namespace": "NS"}
    api_object = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
    return resource(spelling, "web", api_object, f"lifecycle {{ ignore_changes = [{ignored}] }}")


def service(spelling, **labels):
    metadata, spec = {"name": "web", "namespace": "NS", "labels": labels}, {"ports": [{"port": 80}]}
    return resource(spelling, "web", {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})


def container(name="app", image="web:1", **rest):
    return {"name": name, "image": image, **rest}


def env(*pairs):
    return [{"name": name, "value": value} for name, value in pairs]


@pytest.fixture
def containers(live):
    return lambda: live("deployment")["spec"]["template"]["spec"]["containers"]


@pytest.fixture
def images(containers):
    return lambda: {each["name"]: each["image"] for each in containers()}


def test_the_first_edit_drops_a_repeated_key_that_opentofu_made(folder, tofu, containers):
    made = env(("MODE", "slow"), ("ZONE", "a"), ("MODE", "fast"))
    folder.write(workload(Spelling.TYPED, container(env=made)))
    tofu(folder.path, "apply", "-auto-approve")
    folder.write(workload(Spelling.TYPED, container(env=made[:2]))).settle()
    assert containers()[0]["env"] == made[:2]


def test_a_manifest_that_forces_nothing_conflicts_only_with_others(folder, kubeconfig, live, by_hand):
    def blocks(value, settings):
        metadata = {name: {"name": name, "namespace": "NS"} for name in settings}
        return KUBECTL_PROVIDER + "".join(
            resource(
                Spelling.KUBECTL,
                name,
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata[name], "data": {value: "", "a": value}},
                *lines,
            )
            for name, lines in settings.items()
        )

    unforced = ("server_side_apply = true", "force_conflicts = false")
    named = (*unforced, 'field_manager = "ours"')
    folder.write(blocks("one", {"same": unforced, "named": named, "renamed": unforced, "client-side": ()}))
    Tofu(kubeconfig, KUBECTL)(folder.path, "apply", "-auto-approve")
    edited = {"same": unforced, "named": named, "renamed": named, "client-side": unforced}
    folder.write(blocks("two", edited)).settle()
    assert [live("configmap", name)["data"] for name in edited] == [{"two": "", "a": "two"}] * 4
    by_hand("patch", "configmap", "same", "--field-manager=rival", "-p", '{"data": {"a": "theirs"}}')
    assert "rival" in folder.refusal()


def test_a_renamed_container_keeps_its_ignored_image_as_in_opentofu(folder, tofu, by_hand, images):
    def write(name):
        return folder.write(workload(Spelling.TYPED, container(name), ignored=f"{CONTAINER}[0].image"))

    write("first")
    tofu(folder.path, "apply", "-auto-approve")
    by_hand("set", "image", "deployment/web", "first=web:9")
    write("second").settle()
    assert images() == {"second": "web:9"}
    write("third").settle()
    assert images() == {"third": "web:9"}
    write("fourth")
    tofu(folder.path, "apply", "-auto-approve")
    assert images() == {"fourth": "web:9"}


def test_a_new_container_takes_no_ignored_image_from_one_that_stays(folder, by_hand, images):
    ignored = ", ".join(f"manifest.spec.template.spec.containers[{index}].image" for index in range(3))
    folder.write(workload(Spelling.MANIFEST, container(), ignored=ignored)).apply()
    sidecar = '{"spec": {"template": {"spec": {"containers": [{"name": "mesh", "image": "mesh:1"}]}}}}'
    by_hand("patch", "deployment", "web", "--field-manager=mesh", "-p", sidecar)
    declared = container("before", "before:1"), container(), container("after", "after:1")
    folder.write(workload(Spelling.MANIFEST, *declared, ignored=ignored)).settle()
    assert images() == {"before": "before:1", "app": "web:1", "after": "after:1", "mesh": "mesh:1"}


def test_a_port_with_another_number_keeps_what_is_ignored_of_it(folder, live, by_hand):
    ignored = "lifecycle { ignore_changes = [manifest.spec.ports[0].appProtocol, manifest.spec.ports[1].port] }"
    ports = '[{ name = "a", port = 80 }, { name = "b", port = 90 }]'
    folder.write(manifest("web", "v1", "Service", f"spec = {{ ports = {ports} }}", extra=ignored)).apply()
    by_hand("patch", "service", "web", "-p", '{"spec": {"ports": [{"port": 80, "appProtocol": "http"}]}}')
    folder.edit("port = 80", "port = 81").edit("port = 90", "port = 91").settle()
    found = [(each["port"], each.get("appProtocol")) for each in live("service")["spec"]["ports"]]
    assert found == [(81, "http"), (90, None)]


def test_an_ignored_secret_stays_one_under_another_name(folder, cli, containers):
    def write(name, value):
        ignored = f"{CONTAINER}[0].env[0].value"
        return folder.write(workload(Spelling.TYPED, container(env=env((name, value))), ignored=ignored))

    write("OLD", Expression('sensitive(join("", ["salted", "caramel"]))')).apply()
    write("NEW", "plain")
    applied = cli(folder.path, "apply", "-auto-approve").checked()
    assert containers()[0]["env"] == env(("NEW", "saltedcaramel"))
    assert "saltedcaramel" not in applied.out + folder.state_text


def test_a_replacement_shows_the_image_that_a_renamed_container_gets(folder, by_hand, images):
    ignored = f"{CONTAINER}[0].image"
    folder.write(workload(Spelling.TYPED, container("old"), ignored=ignored)).apply()
    by_hand("set", "image", "deployment/web", "old=web:9")
    [change] = folder.edit('"old"', '"new"').edit('"app" = "web"', '"app" = "api"').plan().changes
    folder.settle()
    [shown] = change.after["spec"][0]["template"][0]["spec"][0]["container"]
    assert {shown["name"]: shown["image"]} == images() == {"new": "web:1"}


RECREATE, SURGE = {"type": "Recreate"}, {"rollingUpdate": {"maxSurge": "50%"}}


@pytest.mark.parametrize(
    ("first", "theirs", "second", "expected"),
    [
        (RECREATE, RECREATE, None, "RollingUpdate"),
        (RECREATE, None, RECREATE, "Recreate"),
        (None, SURGE, RECREATE, "Recreate"),
        (None, RECREATE, SURGE, "RollingUpdate"),
    ],
)
def test_no_strategy_stops_a_plan_whoever_set_it(folder, by_hand, live, first, theirs, second, expected):
    def write(strategy):
        return folder.write(workload(Spelling.MANIFEST, container(), **({"strategy": strategy} if strategy else {})))

    write(first).apply()
    edit = [{"op": "replace", "path": "/spec/strategy", "value": theirs}]
    by_hand("patch", "deployment", "web", "--field-manager=script", "--type=json", "-p", json.dumps(edit))
    write(second).settle()
    assert live("deployment")["spec"]["strategy"]["type"] == expected


def test_a_service_loses_what_its_type_rules_out(folder, by_hand, live):
    folder.write(manifest("web", "v1", "Service", 'spec = { type = "ClusterIP", ports = [{ port = 80 }] }')).apply()
    exposed = {"spec": {"type": "LoadBalancer", "loadBalancerSourceRanges": ["127.0.0.0/8"]}}
    by_hand("patch", "service", "web", "--field-manager=script", "-p", json.dumps(exposed))
    folder.settle()
    assert live("service")["spec"]["type"] == "ClusterIP"


def test_the_pull_policy_follows_the_tag_after_another_type_of_block_or_a_person(folder, by_hand, containers):
    folder.write(workload(Spelling.MANIFEST, container())).apply()
    folder.write(workload(Spelling.TYPED, container(image="web:latest"))).settle()
    assert containers()[0]["imagePullPolicy"] == "Always"
    by_hand("set", "image", "deployment/web", "app=web:2")
    assert folder.edit("web:latest", "web:2").plan().is_empty
    folder.edit("web:2", "web:3").settle()
    assert containers()[0]["imagePullPolicy"] == "IfNotPresent"


@pytest.mark.parametrize("earlier", [[Spelling.TYPED], [Spelling.MANIFEST, Spelling.TYPED, Spelling.MANIFEST]])
def test_an_older_state_hides_no_label_of_another_type_of_block(folder, live, earlier):
    state, older = folder.path / "state" / "default.json", folder.path / "older"
    for spelling in earlier:
        folder.write(service(spelling, a="1")).apply()
    shutil.copy(state, older)
    folder.write(service(spelling, a="1", b="2")).apply()
    shutil.copy(older, state)
    folder.write(service(Spelling.MANIFEST, a="1")).settle()
    assert live("service")["metadata"]["labels"] == {"a": "1"}


def test_a_sensitive_manifest_becomes_a_typed_block(folder, images):
    folder.write(workload(Spelling.KUBECTL, container(image=Expression('sensitive("web:1")')))).apply()
    folder.write(deployment("web:2")).settle()
    assert images() == {"app": "web:2"}
