"""Importing live objects: into blocks that exist, and into new ones."""

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.operations.import_export.by_name import Request, import_objects
from hclk8s.operations.import_export.selection import Pattern, Selection
from tests.support.blocks import config_map, deployment, manifest, metadata
from tests.support.proxy import Before, Respond

ADDRESS = "kubernetes_config_map_v1.web"
BROKEN = 'resource "kubernetes_secret_v1" "broken" { nonsense = 1 }\n'
UNKNOWN_COUNT = (
    'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { count = length(terraform_data.a.id) }\n'
)


@pytest.fixture(autouse=True)
def _web(by_hand):
    by_hand("create", "configmap", "web", "--from-literal=a=1")


def take(folder, pattern="NS/*", kinds=(), labels="", **options):
    selection = Selection((Pattern.parse(pattern.replace("NS", folder.namespace)),), kinds, labels)
    with folder.project() as project:
        return import_objects(project, Request(selection, **options))


def addresses(outcome):
    return sorted(str(address) for address, _ in outcome.imported if address.type != "kubernetes_namespace_v1")


def files(folder):
    return {each.name: each.read_text() for each in folder.path.rglob("*") if each.suffix in (".tf", ".json")}


def test_by_address_writes_nothing_to_the_cluster_and_leaves_an_empty_plan(folder, run, proxy):
    folder.write(config_map())
    assert ADDRESS in run("import", ADDRESS, "NS/web", env={"KUBECONFIG": proxy.kubeconfig}).checked().out
    assert not proxy.writes
    assert folder.plan().is_empty


def test_by_address_refuses_what_is_managed_missing_or_undeclared(folder, run):
    folder.write(
        config_map() + config_map("twin", "web") + config_map("absent") + config_map("none", extra="count = 0")
    )
    run("import", ADDRESS, "NS/web").checked()
    before = files(folder)
    for words, message in {
        (ADDRESS, "NS/web"): "Already managed",
        ("kubernetes_config_map_v1.twin", "NS/web"): f"at {ADDRESS}",
        ("kubernetes_config_map_v1.absent", "NS/absent"): "does not exist",
        ("kubernetes_config_map_v1.absent", "NS/web"): "describes another object",
        ("kubernetes_config_map_v1.none[0]", "NS/none"): "No such instance",
        ("kubernetes_config_map_v1.wep", "NS/web"): f'Did you mean "{ADDRESS}"',
        (ADDRESS,): "Give one ID",
        ("NS/absent",): "No object matches",
        ("NS/web/x",): "Invalid name",
        ("NS/*", "--kind", "deploymint"): 'Did you mean "deployment"',
        ("NS/*", "-l", "a in"): "Invalid label selector",
    }.items():
        result = run("import", *words)
        assert (result.code, message in result.err) == (1, True), result
    assert files(folder) == before


def test_an_object_that_someone_made_anew_can_be_imported_again(folder, run, by_hand):
    take(folder.write(config_map()), "NS/web")
    by_hand("delete", "configmap", "web")
    by_hand("create", "configmap", "web", "--from-literal=a=1")
    assert "hclk8s import" in folder.refusal()
    run("import", ADDRESS, "NS/web").checked()
    assert folder.plan().is_empty


@pytest.mark.parametrize("words", [(ADDRESS, "NS/web"), ("NS/web",)])
def test_unrelated_blocks_that_cannot_be_planned_are_no_obstacle(folder, run, words):
    folder.write(config_map() + BROKEN + UNKNOWN_COUNT + 'resource "helm_release" "theirs" {}')
    run("import", *words).checked()
    assert folder.write(config_map()).plan().is_empty


def test_no_block_is_written_for_what_an_unevaluated_block_may_describe(folder, by_hand):
    by_hand("create", "secret", "generic", "keys")
    outcome = take(folder.write(BROKEN))
    assert addresses(outcome) == [ADDRESS]
    assert "kubernetes_secret_v1.broken may describe it" in "".join(outcome.omissions())


def test_a_name_binds_every_block_that_describes_it_and_lists_the_rest(folder, by_hand):
    by_hand("create", "deployment", "web", "--image=web:1")
    by_hand("create", "serviceaccount", "web")
    by_hand("create", "secret", "generic", "web")
    folder.write(config_map() + manifest("account", "v1", "ServiceAccount", "", "web") + deployment())
    outcome = take(folder, "NS/web")
    assert addresses(outcome) == [ADDRESS, "kubernetes_deployment_v1.web", "kubernetes_manifest.account"]
    assert not outcome.files
    assert f"--kind would write one: Secret {folder.namespace}/web" in "".join(outcome.omissions())
    assert addresses(take(folder, "NS/web", kinds=("secrets",))) == ["kubernetes_secret_v1.web"]


def test_a_namespace_without_what_others_manage_and_a_second_run_adds_nothing(folder, run, by_hand):
    by_hand("create", "deployment", "web", "--image=web:1")
    by_hand("create", "secret", "generic", "keys", "--from-literal=password=hunter2")
    by_hand("create", "configmap", "chart")
    by_hand("label", "configmap", "chart", "app.kubernetes.io/managed-by=Helm")
    folder.write("# Mine.\n", f"imported-{folder.namespace}.tf")

    rehearsed = run("import", "NS/*", "--dry-run").checked()
    assert len(files(folder)) == 1
    said = run("import", "NS/*").checked().out
    written = files(folder)

    assert written[f"imported-{folder.namespace}.tf"] == "# Mine.\n"
    assert written[f"imported-{folder.namespace}-2.tf"] == rehearsed.out
    assert "Imported 4 objects" in said
    assert f"managed by Helm: ConfigMap {folder.namespace}/chart" in said
    assert "ReplicaSet" in said
    assert not [text for text in written.values() if "hunter2" in text or "aHVudGVyMg" in text]
    assert folder.plan().is_empty
    assert "Nothing to import" in run("import", "NS/*").checked().out
    assert files(folder) == written
    assert addresses(take(folder, include_managed=True)) == ["kubernetes_config_map_v1.chart"]

    assert "kubernetes_deployment_v1.web" in run("state", "export-terraform").err.partition("restarts")[2]

    by_hand("delete", "secret", "keys")
    assert "no data" in folder.refusal()


def test_labels_narrow_both_binding_and_generating(folder, run, by_hand):
    by_hand("create", "deployment", "api", "--image=api:1")
    by_hand("autoscale", "deployment", "api", "--max=3", "--name=scaler")
    folder.write(config_map())
    said = run("import", "NS/*", "-l", "app=api", "--kind", "deploy,cm").checked().out
    assert "Imported 1 object." in said
    assert "replicas" not in files(folder)[f"imported-{folder.namespace}.tf"]


def test_a_cluster_scoped_object_is_named_alone_and_an_alias_is_written(folder, run):
    folder.write('provider "kubernetes" { alias = "eu" }')
    assert "--provider" in run("import", "NS").err
    run("import", "NS", "--provider", "eu").checked()
    assert "provider = kubernetes.eu" in files(folder)[f"imported-{folder.namespace}.tf"]
    assert folder.plan().is_empty


def test_one_instance_of_a_provider_block_is_chosen_by_its_key(folder, run):
    folder.write('provider "kubernetes" {\n alias = "by"\n for_each = toset(["a"])\n}')
    assert 'has: kubernetes.by["a"]' in run("import", "NS/web", "--provider", 'by["b"]').err
    run("import", "NS/web", "--provider", 'by["a"]').checked()
    assert folder.plan().is_empty


def test_what_another_configuration_may_manage_gets_a_warning(folder, by_hand):
    by_hand("create", "configmap", "theirs", "--from-literal=a=1", "--field-manager=HashiCorp")
    (warned,) = take(folder).warnings
    assert warned.detail.endswith(f": ConfigMap {folder.namespace}/theirs.")


def test_a_terraform_data_is_imported_by_address(folder, run):
    folder.write('resource "terraform_data" "a" {}')
    run("import", "terraform_data.a", "some-id").checked()
    assert "some-id" in folder.state_text


def test_kinds_that_cannot_be_listed_are_named(folder, account, proxy):
    rules = [{"apiGroups": [""], "resources": ["configmaps", "services"], "verbs": ["get", "list"]}]
    folder.use(proxy.kubeconfig_for(account(rules, folder.namespace)))
    proxy.inject(Respond(404), path="/services", times=None)
    outcome = take(folder)
    assert addresses(outcome) == [ADDRESS]
    assert outcome.unsearched["their API is down"] == {"Service"}
    assert "Secret" in outcome.unsearched["this account may not read them"]


def test_a_failure_leaves_neither_file_nor_state(folder, proxy, by_hand, monkeypatch):
    def full_disk(*_):
        raise error("No space left")

    with monkeypatch.context() as patch:
        patch.setattr("hclk8s.state.store.Store.save", full_disk)
        with pytest.raises(DiagnosticError, match="No space"):
            take(folder)
    assert not files(folder)

    proxy.inject(Before(lambda *_: by_hand("delete", "configmap", "web")), path="/configmaps", skip=1)
    with pytest.raises(DiagnosticError, match="deleted just now"):
        take(folder.use(proxy.kubeconfig))
    assert not files(folder)


def test_a_generated_name_is_bound_by_address(folder, run, by_hand):
    by_hand("create", "configmap", "job-x7k2p")
    folder.write(
        f'resource "kubernetes_config_map_v1" "job" {{\n{metadata().replace("name = ", "generate_name = ")}\n}}'
    )
    folder.edit('"web"', '"job-"')
    assert "import it by address" in run("import", "NS/job-x7k2p").err
    run("import", "kubernetes_config_map_v1.job", "NS/job-x7k2p").checked()
    assert folder.settle().counts.added == 0


def import_block(to, import_id, extra=""):
    return f'import {{\n {extra}\n to = {to}\n id = "{import_id}"\n}}\n'


def test_import_blocks_get_their_resource_blocks(folder, run, by_hand):
    by_hand("create", "deployment", "plain", "--image=plain:1")
    by_hand("create", "deployment", "served", "--image=served:1", "--port=80", "--replicas=2")
    by_hand("set", "env", "deployment/served", "A=1", "B=${b}")
    for name in ("s0", "s1"):
        by_hand("create", "secret", "generic", name, f"--from-literal={name}=hunter2")
    by_hand("create", "serviceaccount", "web")
    folder.write(
        import_block(ADDRESS, "NS/web")
        + import_block("kubernetes_manifest.account", "apiVersion=v1,kind=ServiceAccount,namespace=NS,name=web")
        + import_block("kubernetes_deployment.all[each.key]", "NS/${each.key}", 'for_each = toset(["plain", "served"])')
        + import_block("kubernetes_secret_v1.all[each.key]", "NS/${each.value}", 'for_each = ["s0", "s1"]')
    )
    assert "-generate-config-out" in folder.refusal()
    planned = run("plan", "-generate-config-out=generated.tf").checked().out
    assert "6 to import, 0 to add, 0 to change, 0 to destroy" in planned
    assert "hunter2" not in files(folder)["generated.tf"] + planned
    assert "exists already" in run("plan", "-generate-config-out=generated.tf").err
    assert folder.settle().counts.imported == 6


def test_no_file_is_generated_if_an_object_is_missing(folder, run):
    folder.write(import_block(ADDRESS, "NS/web") + import_block("kubernetes_secret.absent", "NS/absent"))
    result = run("plan", "-generate-config-out=generated.tf")
    assert (result.code, list(files(folder))) == (1, ["main.tf"])
    assert "does not exist" in result.err
