import pytest

from hclk8s.hcl.diagnostics import DiagnosticError, Severity
from hclk8s.hcl.values import UNKNOWN
from tests.config.folders import load
from tests.engine.language.walking import walk


def test_a_long_chain_needs_no_deep_stack(tmp_path):
    links = "".join(f"l{number} = local.l{number + 1} + 1\n" for number in range(2000))
    text = f'output "o" {{ value = local.l0 }}\nlocals {{\n{links}l2000 = 0\n}}\n'
    assert walk(load(tmp_path, text)).outputs == {"o": 2000}


@pytest.mark.parametrize(
    "text",
    [
        'resource "terraform_data" "a" { count = 1e12 }',
        'module "m" {\n source = "./m"\n count = 1000\n}\n-- m/a.tf --\nresource "terraform_data" "a" { count = 1000 }',
    ],
)
def test_too_many_instances_are_refused(tmp_path, text):
    with pytest.raises(DiagnosticError, match="100,000") as raised:
        walk(load(tmp_path, text))
    assert len(raised.value.diagnostics) == 1


def test_an_instance_that_is_not_published_is_unknown(tmp_path):
    text = 'resource "terraform_data" "a" { count = 1 }\noutput "o" { value = terraform_data.a }\n'
    assert walk(load(tmp_path, text), publish=False).outputs == {"o": [UNKNOWN]}


def test_validating_checks_a_body_with_no_instances_and_needs_no_inputs(tmp_path):
    text = 'variable "v" {}\nresource "terraform_data" "a" {\n count = 0\n input = [var.v, count.index]\n%s}\n'
    assert list(walk(load(tmp_path, text % ""), validating=True).instances) == ["terraform_data.a"]
    with pytest.raises(DiagnosticError, match="Unsupported argument"):
        walk(load(tmp_path, text % "wrong = 1\n"), validating=True)


def test_a_failed_check_is_a_warning(tmp_path):
    text = 'check "c" {\n assert {\n condition = path.root == ""\n error_message = "No."\n}\n}\n'
    (warning,) = walk(load(tmp_path, text)).evaluation.warnings
    assert (warning.severity, warning.address, warning.detail) == (Severity.WARNING, "check.c", "No.")


def test_imports_are_bound_to_instances(tmp_path):
    text = """\
        module "m" {
          source   = "./m"
          for_each = { a = 1 }
        }
        import {
          for_each = ["x", "y"]
          to       = module.m["a"].terraform_data.r[each.key]
          id       = "ns/${each.value}"
        }
        import {
          to = kubernetes_x.new
          id = "new"
        }
        -- m/main.tf --
        resource "terraform_data" "r" { count = 2 }
        """
    result = walk(load(tmp_path, text))
    node, _ = result.instances['module.m["a"].terraform_data.r[0]']
    found = {address.key: each.id for address, each in result.evaluation.imports(node).items()}
    assert found == {0: "ns/x", 1: "ns/y"}
    ((address, each, provider),) = result.evaluation.unmatched_imports()
    assert (str(address), each.id, str(provider)) == ("kubernetes_x.new", "new", "kubernetes")


def test_triggers_are_resolved_for_each_instance(tmp_path):
    text = """\
        resource "terraform_data" "a" { count = 2 }
        resource "terraform_data" "b" {
          count = 2
          lifecycle {
            replace_triggered_by = [terraform_data.a, terraform_data.a[count.index].input["k"][0].name]
          }
        }
        """
    result = walk(load(tmp_path, text))
    triggers = result.evaluation.triggers(*result.instances["terraform_data.b[1]"])
    assert [(str(address), path) for address, path in triggers] == [
        ("terraform_data.a", ()),
        ("terraform_data.a[1]", ("input", "k", 0, "name")),
    ]
