"""An empty plan is true, whoever else writes to an object."""

import copy
import json
import shutil

import pytest

from tests.faults.samples import block, job
from tests.support.blocks import config_map, deployment, manifest, metadata, widget, widget_definition
from tests.support.clusters import eventually

APP = "/spec/template/spec/containers/0"
PROBE = "liveness_probe {\n tcp_socket { port = 80 }\n }"
SERVICE = block("service", "web", 'spec {\n selector = { app = "web" }\n port {\n name = "http"\n port = 80\n }\n }')
SCHEMALESS = '{ type = "object", x-kubernetes-preserve-unknown-fields = true }'


@pytest.fixture
def write_as(by_hand):
    """`write_as(manager, kind, {pointer: value})` patches the object "web". None removes a field."""

    def write(manager, kind, edits):
        operations = [
            {"op": "remove", "path": path} if value is None else {"op": "add", "path": path, "value": value}
            for path, value in edits.items()
        ]
        by_hand("patch", kind, "web", f"--field-manager={manager}", "--type=json", "-p", json.dumps(operations))

    return write


@pytest.fixture
def app(live):
    return lambda: live("deployment")["spec"]["template"]["spec"]["containers"][0]


def drifters(folder, **options):
    return {each.manager for change in folder.plan(**options).changes for each in change.drift}


@pytest.mark.parametrize("manager", ["dashboard", "k9s", "odd-program"])
@pytest.mark.parametrize("text", [SERVICE, SERVICE.replace('name = "http"', "")], ids=["named", "unnamed"])
def test_a_changed_port_is_put_back(manager, text, folder, write_as, live):
    folder.write(text).apply()
    write_as(manager, "service", {"/spec/ports/0/port": 81})
    assert manager in drifters(folder)
    folder.settle()
    assert [each["port"] for each in live("service")["spec"]["ports"]] == [80]


@pytest.mark.parametrize("manager", ["dashboard", "odd-program"])
def test_a_swapped_probe_is_put_back(manager, folder, write_as, app):
    folder.write(deployment(container=PROBE)).apply()
    probe = f"{APP}/livenessProbe"
    write_as(manager, "deployment", {f"{probe}/tcpSocket": None, f"{probe}/exec": {"command": ["true"]}})
    assert manager in drifters(folder)
    folder.settle()
    assert app()["livenessProbe"].keys() & {"exec", "tcpSocket"} == {"tcpSocket"}


def test_what_a_console_adds_goes(folder, write_as, live, app):
    folder.write(deployment()).apply()
    write_as("dashboard", "deployment", {f"{APP}/command": ["sh"]})
    write_as("k9s", "deployment", {f"{APP[:-1]}-": {"name": "debug", "image": "debug:1"}})
    assert drifters(folder) == {"dashboard", "k9s"}
    folder.settle()
    assert ("command" in app(), len(live("deployment")["spec"]["template"]["spec"]["containers"])) == (False, 1)


def test_a_dropped_probe_goes_whole(folder, write_as, app):
    folder.write(deployment(container=PROBE)).apply()
    write_as("odd-program", "deployment", {f"{APP}/livenessProbe/timeoutSeconds": 9})
    folder.edit(PROBE, "").settle()
    assert "livenessProbe" not in app()


def test_a_dropped_key_goes_though_a_console_has_edited_it(folder, write_as, live):
    folder.write(config_map(data='{ a = "1", b = "2" }')).apply()
    write_as("k9s", "configmap", {"/data/b": "3"})
    folder.edit(', b = "2"', "").settle()
    assert live("configmap")["data"] == {"a": "1"}


def test_an_older_state_hides_nothing(folder, live, tmp_path_factory):
    folder.write(config_map()).apply()
    older = shutil.copytree(folder.path, tmp_path_factory.mktemp("older") / "folder")
    folder.edit('a = "1"', 'a = "1", b = "2"').apply()
    shutil.copytree(older, folder.path, dirs_exist_ok=True)
    assert folder.settle().counts.changed == 1
    assert live("configmap")["data"] == {"a": "1"}


def test_a_strangers_field_is_named_and_kept_unless_strict(folder, write_as, app, cli):
    folder.write(deployment()).apply()
    write_as("odd-program", "deployment", {f"{APP}/command": ["sh"]})
    for form in ("--format=text", "--format=markdown"):
        assert "container[0].command, by odd-program" in cli(folder.path, "plan", form).checked().out
    assert '"manager":"odd-program"' in cli(folder.path, "plan", "-json").checked().out
    folder.edit("web:1", "web:2").settle()
    assert app()["command"] == ["sh"]
    assert cli(folder.path, "plan", "-strict", "-detailed-exitcode").code == 2
    folder.apply(strict=True)
    assert ("command" in app(), folder.plan(strict=True).is_empty) == (False, True)


def test_strict_removes_labels_and_annotations_but_not_the_excused(folder, by_hand, live):
    folder.write('provider "kubernetes" { ignore_annotations = ["^keep/"] }\n' + deployment()).apply()
    eventually(lambda: live("deployment")["metadata"].get("annotations"))
    by_hand("annotate", "deployment", "web", "keep/me=1", "nginx.ingress.kubernetes.io/allow=all")
    by_hand("label", "deployment", "web", "team=a")
    by_hand("rollout", "restart", "deployment/web")
    assert folder.plan().is_empty
    folder.apply(strict=True)
    found = live("deployment")
    assert set(found["metadata"]["annotations"]) == {"keep/me", "deployment.kubernetes.io/revision"}
    assert ("labels" in found["metadata"], "annotations" in found["spec"]["template"]["metadata"]) == (False, True)
    assert folder.plan(strict=True).is_empty


def test_strict_refuses_what_it_cannot_read(folder, account):
    folder.write(block("secret", "web")).apply()
    assert "cannot be checked" in folder.use(account("view", folder.namespace)).refusal(strict=True)


def test_an_addition_inside_an_atomic_list_stays_and_is_named(folder, write_as, live):
    kind, items = f"widgets.{folder.namespace}.example.test", f'items = {{ type = "array", items = {SCHEMALESS} }}'
    folder.write(widget('items = [{ name = "a", size = 1 }]') + widget_definition(items)).apply()
    write_as("operator", kind, {"/spec/items/0/mode": "auto"})
    plan = folder.plan()
    assert (plan.is_empty, [each.manager for change in plan.changes for each in change.undeclared]) == (
        True,
        ["operator"],
    )
    assert not folder.plan(strict=True).is_empty
    folder.edit("size = 1", "size = 2").settle()
    assert live(kind)["spec"]["items"] == [{"name": "a", "size": 2, "mode": "auto"}]


def test_only_quantities_compare_as_quantities(folder, write_as, live):
    kind = f"widgets.{folder.namespace}.example.test"
    folder.write(widget('size = "1.1"') + widget_definition("size = { x-kubernetes-int-or-string = true }")).apply()
    folder.edit('"1.1"', '"1.10"').settle()
    assert live(kind)["spec"] == {"size": "1.10"}
    write_as("operator", kind, {"/spec/size": "1.1"})
    assert drifters(folder) == {"operator"}


def test_a_null_under_a_schemaless_field_reaches_the_cluster(folder, live):
    folder.write(widget("values = { limits = { cpu = null } }") + widget_definition(f"values = {SCHEMALESS}")).settle()
    assert live(f"widgets.{folder.namespace}.example.test")["spec"] == {"values": {"limits": {"cpu": None}}}
    folder.edit("cpu = null", "cpu = 1").settle()
    folder.edit("cpu = 1", "cpu = null").settle()
    assert live(f"widgets.{folder.namespace}.example.test")["spec"] == {"values": {"limits": {"cpu": None}}}


def with_version(definition, name, properties):
    schema = f'{{ type = "object", properties = {{ spec = {{ type = "object", properties = {{ {properties} }} }} }} }}'
    version = f'{{ name = "{name}", served = true, storage = false, schema = {{ openAPIV3Schema = {schema} }} }}, '
    return definition.replace("versions = [", "versions = [" + version)


def test_a_version_that_has_left_the_definition_blocks_no_write(folder, write_as, live):
    both, group = 'size = { type = "integer" }, seen = { type = "boolean" }', f"{folder.namespace}.example.test"
    folder.write(widget() + with_version(widget_definition(both), "v1beta1", both)).apply()
    write_as("operator", f"widgets.v1beta1.{group}", {"/spec/seen": True})
    folder.write(widget() + widget_definition(both)).apply()
    folder.edit("size = 1", "size = 2").settle()
    assert live(f"widgets.v1.{group}")["spec"] == {"size": 2, "seen": True}


@pytest.mark.parametrize("in_one_apply", [False, True])
def test_a_custom_resource_moves_to_a_version_with_a_new_field(in_one_apply, folder, live, write_as):
    both, kind = 'size = { type = "integer" }, colour = { type = "string" }', f"widgets.{folder.namespace}.example.test"
    beta = widget().replace("/v1", "/v1beta1")
    old = widget_definition().replace('name = "v1"', 'name = "v1beta1"')
    new = with_version(widget_definition(both), "v1beta1", 'size = { type = "integer" }')
    folder.write(beta + old).apply()
    before = live(kind)["metadata"]["uid"]
    write_as("operator", kind, {"/metadata/labels": {"seen": "yes"}})
    if not in_one_apply:
        folder.write(beta + new).apply()
    folder.write(widget('size = 1, colour = "red"') + new).settle()
    found = live(kind.replace("widgets.", "widgets.v1."))
    assert (found["metadata"]["uid"], found["spec"]) == (before, {"size": 1, "colour": "red"})


def env(*pairs):
    return "".join(f'env {{\n name = "{name}"\n value = {value}\n }}\n' for name, value in pairs)


def test_a_list_with_a_repeated_key_applies_as_written(folder, app, live):
    ports = "".join(f'port {{\n name = "{name}"\n container_port = 80\n }}\n' for name in ("http", "metrics"))
    second = env(("MODE", '"fast"'))
    folder.write(deployment(container=env(("MODE", '"slow"')) + second + ports)).settle()
    before = live("deployment")["metadata"]["uid"]
    assert ([each["value"] for each in app()["env"]], len(app()["ports"])) == (["slow", "fast"], 2)
    folder.edit("web:1", "web:2").settle()
    folder.edit(second, "").settle()
    assert (app()["image"], app()["env"]) == ("web:2", [{"name": "MODE", "value": "slow"}])
    folder.edit(ports, second).settle()
    assert ([each["value"] for each in app()["env"]], "ports" in app()) == (["slow", "fast"], False)
    folder.edit(second, "").settle()
    folder.edit("web:2", "web:3").settle()
    assert (len(app()["env"]), live("deployment")["metadata"]["uid"]) == (1, before)


def test_a_repeated_key_that_opentofu_made_is_taken_over(folder, tofu, app):
    second = env(("MODE", '"fast"'))
    folder.write(deployment(container=env(("MODE", '"slow"')) + second))
    tofu(folder.path, "apply", "-auto-approve")
    assert folder.plan().is_empty
    assert folder.edit("web:1", "web:2").settle().counts[1:4] == (0, 1, 0)
    folder.edit(second, "").settle()
    assert (app()["image"], app()["env"]) == ("web:2", [{"name": "MODE", "value": "slow"}])


def test_an_ignored_field_of_a_new_item_is_sent(folder, app, live):
    pod = "spec[0].template[0].spec[0]"
    ignored = f"[{pod}.container[0].env[1].value, {pod}.container[1].image]"
    extra = f"wait_for_rollout = false\n lifecycle {{ ignore_changes = {ignored} }}"
    folder.write(deployment(container=env(("A", '"1"')), extra=extra)).apply()
    side = '}\n container {\n name = "side"\n image = "side:1"\n'
    folder.write(deployment(container=env(("A", '"1"'), ("B", '"2"')) + side, extra=extra)).settle()
    assert app()["env"][1] == {"name": "B", "value": "2"}
    assert live("deployment")["spec"]["template"]["spec"]["containers"][1]["image"] == "side:1"


def test_a_service_stops_being_headless_only_by_a_replacement(folder, live):
    folder.write(manifest("web", "v1", "Service", 'spec = { clusterIP = "None", ports = [{ port = 80 }] }')).apply()
    assert folder.edit('"None"', '""').settle().counts.destroyed == 1
    assert live("service")["spec"]["clusterIP"] != "None"


def test_a_headless_service_can_gain_and_lose_a_selector(folder, live):
    text = block("service", "web", 'spec {\n cluster_ip = "None"\n # selector\n }')
    folder.write(text).apply()
    before = live("service")["spec"]
    folder.edit("# selector", 'selector = { app = "web" }').settle()
    assert live("service")["spec"]["ipFamilyPolicy"] == "SingleStack"
    folder.write(text).settle()
    assert live("service")["spec"] == before


def test_a_default_is_derived_again_and_shown(folder, app):
    folder.write(manifest("web", "apps/v1", "Deployment", DEPLOYMENT_SPEC)).apply()
    [change] = folder.edit("web:latest", "web:2").plan().changes
    assert ("Always" in str(change.before), "IfNotPresent" in str(change.after)) == (True, True)
    folder.settle()
    assert app()["imagePullPolicy"] == "IfNotPresent"


DEPLOYMENT_SPEC = """spec = {
  selector = { matchLabels = { app = "web" } }
  template = {
    metadata = { labels = { app = "web" } }
    spec     = { containers = [{ name = "app", image = "web:latest" }] }
  }
}"""


def test_an_imported_image_changes_alone(folder, by_hand, cli, app):
    by_hand("create", "deployment", "web", "--image=worker")
    cli(folder.path, "import", f"{folder.namespace}/web").checked()
    [file] = folder.path.glob("*.tf")
    file.write_text(file.read_text().replace('image = "worker"', 'image = "worker:2"'))
    [change] = folder.plan().changes
    assert str(change.before).replace("'worker'", "'worker:2'", 1).count("pull") == str(change.after).count("pull")
    folder.apply(wait=False)
    assert (app()["image"], app()["imagePullPolicy"]) == ("worker:2", "Always")


def test_a_field_that_the_server_drops_is_a_warning_in_every_plan(folder):
    folder.write(deployment(pod='hostname_override = "x"'))
    assert "hostnameOverride is not in force" in folder.warnings()
    folder.settle()
    assert "hostnameOverride is not in force" in folder.warnings()
    assert "hostnameOverride is not in force" in folder.edit("web:1", "web:2").warnings()


def test_a_job_that_was_rewritten_on_create_is_updated_in_place(folder, live):
    folder.write(job("web:1").replace("web:1", "mirror/web:1")).apply()
    # To hclk8s, a webhook's rewrite is a record whose returned value is not the one that was sent.
    state = folder.state
    [notes] = state["hclk8s"]["instances"].values()
    if notes["returned"] == "sent":
        notes["returned"] = copy.deepcopy(notes["sent"])
    notes["sent"]["spec"]["template"]["spec"]["containers"][0]["image"] = "web:1"
    (folder.path / "state" / "default.json").write_text(json.dumps(state))
    before = live("job", "migrate")["metadata"]["uid"]
    [change] = (
        folder.write(job("web:1").replace(metadata("migrate"), metadata("migrate", 'labels = { a = "1" }')))
        .plan()
        .changes
    )
    assert (change.action, "controller-uid" in str(change.after)) == ("update", False)
    folder.settle()
    assert live("job", "migrate")["metadata"]["uid"] == before


def test_two_workspaces_patch_one_object_under_managers_of_their_own(folder, by_hand, cli, live):
    by_hand("create", "configmap", "web")
    data = 'data = { (terraform.workspace) = "on" }'
    patch = f'resource "kubernetes_config_map_v1_data" "flag" {{\n {metadata()}\n {data}\n}}'
    folder.write(patch).apply()
    cli(folder.path, "workspace", "new", "staging").checked()
    folder.settle()
    assert live("configmap")["data"] == {"default": "on", "staging": "on"}
    folder.destroy()
    assert live("configmap")["data"] == {"default": "on"}


@pytest.mark.parametrize("installer", ["kubectl-create", "installer"])
def test_a_manifest_taken_over_goes_on_owning_only_its_part(installer, folder, by_hand, live):
    by_hand(
        "create", "configmap", "web", "--from-literal=a=0", "--from-literal=theirs=1", f"--field-manager={installer}"
    )
    part = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web", "namespace": folder.namespace}}
    body = json.dumps(part | {"data": {"a": "0"}})
    by_hand("apply", "--server-side", "--filename=-", stdin=body)
    attributes = {"api_version": "v1", "kind": "ConfigMap", **part["metadata"], "yaml_body": body}
    instance = {"attributes": attributes | {"uid": live("configmap")["metadata"]["uid"], "server_side_apply": True}}
    resource = {"mode": "managed", "type": "kubectl_manifest", "name": "web", "instances": [instance]}
    resource["provider"] = 'provider["registry.opentofu.org/alekc/kubectl"]'
    folder.write(json.dumps({"version": 4, "lineage": "l", "serial": 1, "resources": [resource]}), "terraform.tfstate")
    extra = "server_side_apply = true\n force_conflicts = true"
    folder.write(f'resource "kubectl_manifest" "web" {{\n yaml_body = {json.dumps(body)}\n {extra}\n}}')
    assert folder.plan().is_empty
    folder.edit('\\"0\\"', '\\"2\\"').settle()
    assert live("configmap")["data"] == {"a": "2", "theirs": "1"}
