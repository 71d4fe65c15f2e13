"""Nothing is destroyed unasked: the gate's guards on every path that leads to a deletion."""

import json

import pytest

from hclk8s.engine.model.options import Mode
from tests.faults.samples import block, claim, job, recorded
from tests.support.blocks import config_map, deployment, manifest, widget, widget_definition

CLAIM = "kubernetes_persistent_volume_claim_v1.data"
MAP, SECRET, OWN = "kubernetes_config_map_v1", "kubernetes_secret_v1.web", "kubernetes_namespace_v1.own"
UNBOUND, PROTECTED = "wait_until_bound = false", "lifecycle { prevent_destroy = true }"
NAMESPACE = 'resource "kubernetes_namespace_v1" "own" {\n metadata { name = "NS-own" }\n}\n'
DELETES_CLAIMS = deployment(
    spec='service_name = "web"\n persistent_volume_claim_retention_policy { when_deleted = "Delete" }'
).replace("deployment", "stateful_set")


def uid(found):
    return found["metadata"]["uid"]


def yaml_map(name="web", value="1", extra="apply_only = true"):
    named = f'metadata = {{ name = "{name}", namespace = "NS" }}'
    body = f'{{ apiVersion = "v1", kind = "ConfigMap", {named}, data = {{ a = "{value}" }} }}'
    return f'resource "kubectl_manifest" "web" {{\n yaml_body = yamlencode({body})\n {extra}\n}}\n'


@pytest.mark.parametrize(
    ("text", "old", "new", "address"),
    [
        (claim(extra=UNBOUND), 'name = "data"', 'name = "typo"', CLAIM),
        (claim(extra=UNBOUND), 'namespace = "', 'namespace = "other-', CLAIM),
        (NAMESPACE, '-own"', '-typo"', OWN),
        (DELETES_CLAIMS, 'name = "web"\n namespace', 'name = "typo"\n namespace', "kubernetes_stateful_set_v1.web"),
    ],
    ids=["claim", "claim's namespace", "namespace", "stateful set"],
)
def test_what_holds_data_is_renamed_only_under_replace(text, old, new, address, folder):
    folder.write(text).apply()
    assert f"-replace={address}" in folder.edit(old, new).refusal()
    assert folder.actions(replace=(address,)) == {address: "replace"}


def test_a_trigger_does_not_replace_what_holds_data(folder):
    extra = f"{UNBOUND}\n lifecycle {{ replace_triggered_by = [terraform_data.release] }}"
    folder.write('resource "terraform_data" "release" { input = "one" }\n' + claim(extra=extra)).apply()
    assert f"-replace={CLAIM}" in folder.edit("one", "two").refusal()


def test_a_namespace_does_not_take_along_what_a_run_leaves_out(folder):
    folder.write(NAMESPACE + claim(extra=f"{UNBOUND}\n{PROTECTED}").replace("NS", "NS-own")).apply()
    assert "prevent_destroy" in folder.refusal(mode=Mode.DESTROY, excludes=(CLAIM,))
    assert "prevent_destroy" in folder.refusal(targets=(OWN,), replace=(OWN,))
    assert "prevent_destroy" in folder.refusal(replace=(OWN,))
    folder.edit(PROTECTED, "")
    assert "would be deleted with its Namespace" in folder.refusal(mode=Mode.DESTROY, excludes=(CLAIM,))
    assert "would be deleted with its Namespace" in folder.refusal(targets=(OWN,), replace=(OWN,))
    assert folder.actions(replace=(OWN,)) == {OWN: "replace", CLAIM: "replace"}


def test_a_definition_does_not_take_along_protected_objects(folder):
    protected = manifest("web", "NS.example.test/v1", "Widget", "spec = { size = 1 }", extra=PROTECTED)
    folder.write(protected + widget_definition()).apply()
    assert "prevent_destroy" in folder.refusal(mode=Mode.DESTROY, targets=("kubernetes_manifest.definition",))


def test_an_owner_does_not_take_along_what_is_to_stay(folder, by_hand, live):
    folder.write(config_map("owner") + config_map("owned")).apply()
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid(live("configmap", "owner"))}
    by_hand("patch", "configmap", "owned", "-p", json.dumps({"metadata": {"ownerReferences": [owner]}}))
    assert "would be deleted with its ConfigMap" in folder.refusal(mode=Mode.DESTROY, targets=(f"{MAP}.owner",))


def test_prevent_destroy_follows_a_renamed_block(folder):
    folder.write(config_map("menu", "web", extra=PROTECTED)).apply()
    assert "prevent_destroy" in folder.edit('"menu"', '"card"').refusal(mode=Mode.DESTROY)


@pytest.mark.parametrize(
    "options",
    [
        {"excludes": (f"{MAP}.card",)},
        {"targets": (f"{MAP}.menu",)},
        {"mode": Mode.DESTROY, "excludes": (f"{MAP}.card",)},
        {"mode": Mode.DESTROY, "targets": (f"{MAP}.menu",)},
    ],
)
def test_an_object_that_a_left_out_block_describes_stays(options, folder, live):
    folder.write(config_map("menu", "web")).apply()
    before = uid(live("configmap"))
    assert f"{MAP}.card describes it" in folder.edit('"menu"', '"card"').warnings(**options)
    folder.apply(**options)
    folder.settle()
    assert uid(live("configmap")) == before


def test_a_targeted_instance_leaves_its_old_object_to_an_untargeted_one(folder, live):
    text = config_map(name="${local.names[count.index]}", extra="count = 2") + 'locals { names = ["a", "b"] }'
    folder.write(text).apply()
    before = uid(live("configmap", "a"))
    folder.edit('["a", "b"]', '["c", "a"]').apply(targets=(f"{MAP}.web[0]",))
    folder.settle()
    assert (uid(live("configmap", "a")), live("configmap", "b"), bool(live("configmap", "c"))) == (before, None, True)


def test_an_address_that_matches_nothing_is_an_error_where_it_widens_destruction(folder):
    folder.write(config_map("menu") + config_map("keyed", extra='for_each = toset(["a"])')).apply()
    assert f'Did you mean "{MAP}.menu"' in folder.refusal(mode=Mode.DESTROY, excludes=(f"{MAP}.mneu",))
    assert "matches nothing" in folder.refusal(mode=Mode.DESTROY, excludes=(f'{MAP}.keyed["b"]',))
    assert "matches nothing" in folder.refusal(mode=Mode.DESTROY, excludes=("module.nothing",))
    assert "matches nothing" in folder.warnings(excludes=(f"{MAP}.mneu",))
    assert "matches nothing" in folder.warnings(mode=Mode.DESTROY, targets=(f"{MAP}.mneu",))
    assert "Did you mean" in folder.warnings(replace=(f"{MAP}.mneu",))
    folder.write(config_map("new"), "more.tf")
    assert "matches nothing" not in folder.warnings(mode=Mode.DESTROY, excludes=(f"{MAP}.new",))


def test_an_imported_secret_is_never_made_again_empty(folder, by_hand):
    by_hand("create", "secret", "generic", "web", "--from-literal=password=hunter2")
    importing = f'import {{\n to = {SECRET}\n id = "NS/web"\n}}\n'
    folder.write(importing + block("secret", "web", "lifecycle { ignore_changes = [data] }")).apply()
    folder.write(block("secret", "web", "lifecycle { ignore_changes = [data] }", name="other"))
    assert "would be made again with no data" in folder.refusal()
    assert "would be made again with no data" in folder.refusal(replace=(SECRET,))
    assert "does not give the values of password" in folder.write("").warnings()


def test_a_secret_that_another_program_filled_is_replaced_only_under_replace(folder, by_hand):
    folder.write(block("secret", "web", 'type = "one"\n lifecycle { ignore_changes = [data] }'))
    assert "will be created with no data" in folder.warnings()
    folder.apply()
    by_hand("patch", "secret", "web", "--field-manager=vault", "-p", '{"stringData": {"password": "hunter2"}}')
    assert f"-replace={SECRET}" in folder.edit('"one"', '"two"').refusal()
    assert folder.actions(replace=(SECRET,)) == {SECRET: "replace"}


def test_a_secret_that_the_configuration_gives_is_replaced_freely(folder):
    folder.write(block("secret", "web", 'type = "one"\n data = { a = "1" }')).apply()
    assert folder.edit('"one"', '"two"').edit("{ a =", "{ b =").actions() == {SECRET: "replace"}


def test_apply_only_never_deletes(folder, live):
    folder.write(yaml_map()).apply()
    before = uid(live("configmap"))
    assert "apply_only is set" in folder.warnings(replace=("kubectl_manifest.web",))
    folder.write(yaml_map(value="2", extra="apply_only = true\n force_new = true")).settle()
    assert (uid(live("configmap")), live("configmap")["data"]) == (before, {"a": "2"})
    assert folder.write(yaml_map("other")).plan().counts[1:] == (1, 0, 0, 1)
    folder.settle()
    assert recorded(folder) == {"kubectl_manifest.web"}
    folder.destroy()
    assert (uid(live("configmap")), bool(live("configmap", "other")), recorded(folder)) == (before, True, set())


@pytest.mark.parametrize("message", ["", ', message = "Value is immutable"', ', message = "hands off"'])
def test_a_refused_update_never_replaces_a_custom_resource(message, folder, live):
    rule = f'size = {{ type = "integer", x-kubernetes-validations = [{{ rule = "self == oldSelf"{message} }}] }}'
    folder.write(widget() + widget_definition(rule)).apply()
    assert "-replace=kubernetes_manifest.web" in folder.edit("size = 1", "size = 2").refusal()
    folder.apply(replace=("kubernetes_manifest.web",))
    assert live(f"widgets.{folder.namespace}.example.test")["spec"] == {"size": 2}


def test_drift_alone_never_replaces(folder, by_hand):
    folder.write(config_map()).apply()
    by_hand("patch", "configmap", "web", "-p", '{"immutable": true, "data": {"a": "2"}}')
    assert f"-replace={MAP}.web" in folder.refusal()


def test_replacing_an_account_makes_its_token_again(folder, live):
    annotations = 'annotations = { "kubernetes.io/service-account.name" = "robot" }\n }'
    token = block("secret", "web", 'type = "kubernetes.io/service-account-token"').replace("\n }", annotations, 1)
    folder.write(block("service_account", "robot") + token).settle()
    folder.apply(replace=("kubernetes_service_account_v1.robot",))
    annotated = live("secret")["metadata"]["annotations"]["kubernetes.io/service-account.uid"]
    assert annotated == uid(live("serviceaccount", "robot"))
    assert folder.plan().is_empty


def test_a_replacement_keeps_the_live_replicas(folder, by_hand, live):
    folder.write(deployment()).apply()
    by_hand("scale", "deployment", "web", "--replicas=3")
    assert folder.edit('app = "web"', 'app = "api"').settle().counts.destroyed == 1
    assert live("deployment")["spec"]["replicas"] == 3


def test_a_replacement_shows_the_ignored_values_that_it_resets(folder, by_hand):
    image = "spec[0].template[0].spec[0].container[0].image"
    ignoring = f"wait_for_rollout = false\n lifecycle {{ ignore_changes = [{image}] }}"
    folder.write(deployment(extra=ignoring)).apply()
    by_hand("set", "image", "deployment/web", "app=web:2")
    [change] = folder.edit('app = "web"', 'app = "api"').plan().changes
    assert ("web:2" in str(change.before), "web:1" in str(change.after)) == (True, True)


def test_a_null_resource_moves_to_terraform_data(folder):
    def text(trigger, name):
        return trigger + config_map(extra=f"lifecycle {{ replace_triggered_by = [{name}] }}")

    folder.write(text('resource "null_resource" "a" { triggers = { v = "1" } }\n', "null_resource.a")).apply()
    moved = "moved {\n from = null_resource.a\n to = terraform_data.a\n}\n"
    folder.write(moved + text('resource "terraform_data" "a" { triggers_replace = { v = "1" } }\n', "terraform_data.a"))
    assert folder.actions() == {}
    folder.settle()
    assert set(folder.edit('v = "1"', 'v = "2"').actions().values()) == {"replace"}


def test_an_expired_job_runs_again_unless_it_is_to_run_once(folder, by_hand, live):
    address = "kubernetes_job_v1.migrate"
    folder.write(job("web:1").replace("backoff_limit", "ttl_seconds_after_finished = 600\n backoff_limit")).apply()
    by_hand("delete", "job", "migrate")
    [change] = folder.plan().changes
    assert (change.action, "ttl_seconds_after_finished" in change.reason) == ("create", True)
    folder.edit('"migrate" {', '"migrate" {\n run_once = true').settle()
    assert live("job", "migrate") is None
    assert folder.plan(mode=Mode.REFRESH_ONLY).is_empty
    assert folder.actions(replace=(address,)) == {address: "create"}
    folder.edit("web:1", "web:2").settle()
    assert live("job", "migrate")


def test_an_account_that_cannot_read_sends_its_sensitive_values(folder, account, live):
    folder.write(block("secret", "web", 'data = { a = "one" }')).apply()
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["create", "patch"]}]
    folder.use(account(rules, folder.namespace)).edit("one", "two").apply()
    assert live("secret")["data"] == {"a": "dHdv"}
