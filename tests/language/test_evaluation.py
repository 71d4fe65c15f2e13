"""What the cases cannot show: places in errors, validation, and blocks that only Terraform can run."""

import pytest

from hclk8s.engine.model.options import Mode, PlanOptions, Settings
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.operations.project import Project
from tests.config.folders import write


@pytest.fixture
def run(tmp_path):
    """Writes the text, applies it, and gives the plan."""

    def apply(text="", settings=None, **options):
        with Project(write(tmp_path, text), settings or Settings(environ={})) as project:
            plan = project.plan(PlanOptions(**options))
            assert not project.apply(plan).errors
            return plan

    return apply


@pytest.fixture
def refusal(run):
    def refused(*args, **options):
        with pytest.raises(DiagnosticError) as raised:
            run(*args, **options)
        return raised.value.diagnostics

    return refused


def addresses(plan):
    return [str(each.address) for each in plan.changes]


def test_a_long_chain_needs_no_deep_stack(run):
    links = "".join(f"l{number} = local.l{number + 1} + 1\n" for number in range(2000))
    (output,) = run(f'output "o" {{ value = local.l0 }}\nlocals {{\n{links}l2000 = 0\n}}\n').outputs
    assert output.after == 2000


@pytest.mark.parametrize(
    "text",
    [
        'resource "terraform_data" "a" { count = 1e12 }',
        'module "m" {\n source = "./m"\n count = 1000\n}\n-- m/a.tf --\nresource "terraform_data" "a" { count = 1000 }',
    ],
)
def test_too_many_instances_are_refused(refusal, text):
    (problem,) = refusal(text)
    assert "100,000" in problem.detail


def test_validating_checks_a_body_with_no_instances_and_needs_no_inputs(tmp_path):
    text = 'variable "v" {}\nresource "terraform_data" "a" {\n count = 0\n input = [var.v, count.index]\n%s}\n'
    assert Project(write(tmp_path, text % "")).validate() == []
    (problem,) = Project(write(tmp_path, text % "wrong = 1\n")).validate()
    assert problem.summary == "Unsupported argument"


def test_an_error_in_a_modules_template_names_the_place_and_the_instance(refusal):
    (problem,) = refusal("""\
        module "m" {
          source   = "./m"
          for_each = { good = { port = 1 }, bad = {} }
          settings = each.value
        }
        -- m/main.tf --
        variable "settings" {}
        resource "terraform_data" "a" {
          count = 1
          input = templatefile("${path.module}/t.tftpl", { settings = var.settings })
        }
        -- m/t.tftpl --
        server
          listen ${settings.port}
        """)
    assert (str(problem.span), problem.address) == ("m/t.tftpl:2:12", 'module.m["bad"].terraform_data.a[0]')


def test_an_ignored_secret_outlives_an_update(run):
    text = """\
        resource "terraform_data" "a" {
          input            = %d
          triggers_replace = sensitive("%s")
          lifecycle { ignore_changes = [%s] }
        }
        """
    run(text % (1, "first", ""))
    assert [each.action for each in run(text % (2, "second", "triggers_replace")).changes] == ["update"]
    assert run(text % (2, "first", "")).is_empty
    assert [each.action for each in run(text % (2, "second", "")).changes] == ["replace"]


def test_a_provider_that_is_only_declared_is_no_obstacle_but_a_data_source_is_read(run, refusal):
    text = """\
        terraform {
          required_version = "< 0.1"
          required_providers { helm = { source = "hashicorp/helm", version = "0.0.1" } }
        }
        provider "helm" {
          kubernetes { token = "a" }
        }
        provider "kubernetes" {}
        resource "null_resource" "a" {}
        """
    assert addresses(run(text)) == ["null_resource.a"]
    assert "aws, for data.aws_eks_cluster_auth.this" in str(refusal(text + 'data "aws_eks_cluster_auth" "this" {}'))


def test_a_context_replaces_a_connection_that_a_cloud_data_source_feeds(run, refusal, kubectl, kubeconfig, namespace):
    text = f"""\
        data "aws_eks_cluster" "this" {{ name = "prod" }}
        locals {{ endpoint = data.aws_eks_cluster.this.endpoint }}
        provider "kubernetes" {{ host = local.endpoint }}
        resource "kubernetes_config_map_v1" "a" {{
          metadata {{
            name      = "a"
            namespace = "{namespace}"
          }}
        }}
        """
    assert "data.aws_eks_cluster.this" in refusal(text)[0].detail
    context = kubectl("config", "current-context").strip()
    run(settings=Settings(environ={"KUBECONFIG": str(kubeconfig)}, contexts={"": context}))
    assert kubectl.get("configmap", "a", "-n", namespace)


def test_one_error_lists_all_the_missing_plugins(run, refusal):
    run('resource "terraform_data" "old" {}')
    (problem,) = refusal("""\
        resource "random_pet" "name" {}
        resource "helm_release" "chart" {
          for_each = toset(split("-", random_pet.name.id))
        }
        data "aws_region" "here" {}
        resource "terraform_data" "user" {
          input = data.aws_region.here.name
          provisioner "local-exec" { command = "true" }
        }
        removed {
          from = terraform_data.old
          lifecycle { destroy = true }
          provisioner "local-exec" {
            when    = destroy
            command = "true"
          }
        }
        resource "terraform_data" "free" {}
        """)
    others = ("random_pet.name", "helm_release.chart", "data.aws_region.here", "terraform_data.user")
    for name in (*others[:3], "hclk8s init"):
        assert name in problem.detail
    assert addresses(run(excludes=(*others, "terraform_data.old"))) == ["terraform_data.free"]


@pytest.mark.parametrize(("count", "mode"), [(0, Mode.NORMAL), (1, Mode.DESTROY)])
def test_nothing_is_deleted_without_its_provisioner(run, refusal, count, mode):
    text = 'resource "terraform_data" "a" {\n count = %d\n provisioner "local-exec" {\n when = %s\n }\n}\n'
    run('resource "terraform_data" "a" { count = 1 }')
    assert '"command" is required' in refusal(text % (count, "destroy"), mode=mode)[0].detail
    assert [each.action for each in run(text % (count, 'create\n command = "false"'), mode=mode).changes] == ["delete"]


@pytest.mark.parametrize(
    ("value", "limit"),
    [
        ("!" * 300 + "true", "200 levels"),
        ("true ? 1 : " * 300 + "1", "200 levels"),
        ('"' + "%{for a in range(1000)}" * 3 + "x" + "%{endfor}" * 3 + '"', "1,000,000"),
    ],
    ids=["negations", "conditionals", "template loops"],
)
def test_an_expression_past_a_limit_is_refused(refusal, value, limit):
    (problem,) = refusal(f'output "o" {{ value = {value} }}')
    assert limit in problem.detail


def test_too_many_dynamic_blocks_are_refused_once(tmp_path):
    loop = 'dynamic "%s" {\n for_each = range(1000)\n content {\n name = "a"\n %s }\n}\n'
    text = 'resource "kubernetes_pod_v1" "a" {\n metadata { name = "a" }\n spec {\n %s }\n}\n'
    (problem,) = Project(write(tmp_path, text % (loop % ("container", loop % ("env", ""))))).validate()
    assert "100,000 dynamic blocks" in problem.detail


@pytest.mark.parametrize(
    ("argument", "warnings"),
    [
        ('[{ nmaes = ["a"] }]', ['Did you mean "names"?']),
        ("[{ other = 1 }]", ['no "other"']),
        ("[local.misspelt]", ['Did you mean "names"?']),
        ("[local.larger]", []),
        ("[sensitive(local.misspelt)]", []),
    ],
)
def test_an_attribute_that_a_type_drops_is_pointed_out(run, argument, warnings):
    plan = run(f"""\
        locals {{
          misspelt = {{ name = ["a"] }}
          larger   = {{ names = ["a"], name = "a", id = 1 }}
        }}
        module "m" {{
          source = "./m"
          rules  = {argument}
        }}
        -- m/main.tf --
        variable "rules" {{ type = list(object({{ names = optional(list(string)) }})) }}
        """)
    for expected, found in zip(warnings, plan.warnings, strict=True):
        assert expected in found.detail


def test_a_built_in_module_refuses_a_misspelt_attribute(refusal):
    (problem,) = refusal("""\
        module "m" {
          source = "hclk8s/cluster-role"
          name   = "reader"
          rules  = [{ access = "read", resources = ["secrets"], name = ["one"] }]
        }
        """)
    assert (problem.span.text, problem.detail[-21:]) == ("name", 'Did you mean "names"?')
