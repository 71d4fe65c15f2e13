import json
import shutil

import pytest

from hclk8s.config.loader import load_configuration
from hclk8s.hcl.diagnostics import DiagnosticError
from tests.config.folders import load, write


def test_one_run_reports_the_mistakes_of_every_file_and_module(tmp_path):
    text = """\
        variable "a" {}
        variable "a" {}
        resourse "a" "b" {}
        module "m" { source = "./m" }
        -- other.tf --
        locals { a = }
        -- m/main.tf --
        output "o" {}
        """
    with pytest.raises(DiagnosticError, match='Did you mean "resource"') as raised:
        load(tmp_path, text)
    places = {(each.span.source.name, each.span.line) for each in raised.value.diagnostics}
    assert places == {("main.tf", 2), ("main.tf", 3), ("other.tf", 1), ("m/main.tf", 1)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('module "m" { source = "./" }', "Module calls itself"),
        ('module "m" { source = "./gone" }', "Cannot read the module's folder"),
        ('module "m" { source = "modules/m" }', 'must start with "./"'),
        ('module "m" { source = "acme/app/kubernetes" }', 'Run "hclk8s init"'),
        ('module "m" { source = "hclk8s/nothing" }', "Unknown built-in module"),
        ('module "m" { source = a.b.c }', "only variables, locals and path"),
        ('module "m" { source = local.a }\nlocals { a = local.a }', "depends on itself"),
        ('module "m" { source = sensitive("./m") }', "cannot be sensitive"),
        ('resource "a" {}', "Missing block label"),
        ('resource "a" "b c" {}', "Invalid resource name"),
        ('variable "count" {}', "Invalid variable name"),
        ('variable "v" { default = var.w }', "Variables not allowed"),
        ('data "a" "b" {\n lifecycle { prevent_destroy = true }\n}', "Unsupported argument"),
        ('terraform {\n backend "s3" {}\n cloud {}\n}', "Duplicate backend"),
        ("removed { from = a.b[0] }", "Instance keys not allowed"),
        ('import {\n to = data.a.b\n id = "x"\n}', "Invalid import address"),
        ("moved {\n from = a.b\n to = a.c\n}\nmoved {\n from = a.c\n to = a.b\n}", "Cyclic"),
        ("moved {\n from = a.b\n to = a.c\n}\nmoved {\n from = a.b\n to = a.d\n}", "Ambiguous"),
    ],
)
def test_a_mistake_is_named_and_placed(tmp_path, text, message):
    with pytest.raises(DiagnosticError, match=message) as raised:
        load(tmp_path, text)
    assert raised.value.diagnostics[0].span


@pytest.mark.parametrize(("levels", "calls", "message"), [(52, "a", "50 levels"), (40, "ab", "100,000")])
def test_a_tree_of_modules_has_limits(tmp_path, levels, calls, message):
    for level in range(levels):
        blocks = [f'module "{name}" {{ source = "../{level + 1}" }}\n' for name in calls]
        variables = [f'variable "v{number}" {{ default = 1 }}\n' for number in range(20 * (level > 30))]
        write(tmp_path / str(level), "".join(blocks + variables))
    write(tmp_path / str(levels), "")
    with pytest.raises(DiagnosticError, match=message):
        load_configuration(tmp_path / "0")


def test_an_override_replaces_blocks_but_merges_lifecycle(tmp_path):
    text = """\
        resource "a" "b" {
          kept {}
          dynamic "port" {}
          lifecycle {
            prevent_destroy = true
          }
        }
        terraform {
          backend "s3" {}
        }
        -- override.tf --
        resource "a" "b" {
          port {}
          lifecycle {
            ignore_changes = [metadata[0].labels["x"], spec.0.replicas]
          }
        }
        terraform {
          backend "local" {}
        }
        """
    root = load(tmp_path, text).root
    (resource,) = root.resources.values()
    assert [block.type for block in resource.body.blocks] == ["kept", "port"]
    assert resource.lifecycle.prevent_destroy
    assert resource.lifecycle.ignore_changes == (("metadata", 0, "labels", "x"), ("spec", 0, "replicas"))
    assert root.backend.type == "local"


def test_a_snapshot_needs_neither_files_nor_variables(tmp_path):
    text = 'variable "s" {}\nmodule "m" { source = var.s }\n-- m/main.tf --\nlocals { a = 1 }\n'
    loaded = load(tmp_path / "root", text, options=[("var", "s=./m")])
    snapshot = json.loads(json.dumps(loaded.snapshot()))
    shutil.rmtree(tmp_path / "root")
    assert load_configuration(tmp_path / "root", snapshot).modules == loaded.modules
