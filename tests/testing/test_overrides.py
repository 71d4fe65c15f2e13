"""What keeps a test from making or losing a real object, and from passing by chance."""

from tests.support.plugins import SMALL, plugin_flags
from tests.testing.test_command import passes, verdicts, write

MODULES = """
module "m" {
  source   = "./m"
  for_each = toset(["a", "b"])
}
"""
CHILD = """
resource "terraform_data" "x" { count = 2 }
output "ids" { value = join(" ", terraform_data.x[*].id) }
"""


def override(target, value):
    return f"override_resource {{\ntarget = {target}\nvalues = {{ id = {value} }}\n}}\n"


def statuses(cli, folder):
    result = cli(folder, "test", "-json")
    return {name.partition(".")[0]: status for name, status in verdicts(result).items()}, result.out


def test_a_target_covers_the_instances_that_it_does_not_tell_apart(tmp_path, offline_cli):
    """The order of precedence is that of OpenTofu 1.13's addrs/override_trie.go."""
    everywhere = override("module.m.terraform_data.x", '"any"')
    keyed = override("module.m[*].terraform_data.x[1]", 'upper("one")')
    keyed += override('module.m["b"].terraform_data.x[*]', "var.word") + 'variables { word = "b" }\n'
    ids = '"${module.m["a"].ids} ${module.m["b"].ids}"'
    files = {
        "pass_earliest_key": everywhere + keyed + passes("a", f'{ids} == "any ONE b b"'),
        "pass_run_first": keyed + passes("a", f'{ids} == "any any any any"', everywhere),
        "error_no_such_key": override('module.m[0].terraform_data.x["0"]', '""') + 'run "a" {}',
        "error_one_instance": 'override_module { target = module.m["a"] }\nrun "a" {}',
    }
    write(tmp_path, {"main.tf": MODULES, "m/main.tf": CHILD} | {f"{name}.tftest.hcl": files[name] for name in files})
    found, said = statuses(offline_cli, tmp_path)
    assert found == {name: name.partition("_")[0] for name in files}, said


def test_no_real_object_is_left_and_no_undecided_check_passes(tmp_path, offline_cli):
    """The verdicts on checks are those of OpenTofu 1.11.5."""
    module = """
    variable "read" { default = "made" }
    resource "local_file" "f" {
      filename = "made"
      content  = "x"
    }
    check "c" {
      data "local_file" "d" { filename = var.read }
      assert {
        condition     = local_file.f.id != "never"
        error_message = "No."
      }
    }
    """
    files = {
        "error_unknown": 'run "a" {\ncommand = plan\nvariables { read = "main.tf" }\n}',
        "pass_read_last": 'run "a" {}',
        "pass_expected": 'run "a" {\ncommand = plan\nexpect_failures = [check.c]\n}',
        "error_unreadable": 'run "a" {}\nrun "b" {\nvariables { read = "missing" }\n}',
        "error_swapped": 'run "a" {}\nrun "b" {\noverride_resource { target = local_file.f }\n}',
        "error_misspelt": 'mock_provider "locals" {}\nrun "a" {}',
    }
    write(tmp_path, {"main.tf": module} | {f"{name}.tftest.hcl": files[name] for name in files})
    offline_cli(tmp_path, "init", *plugin_flags(SMALL))
    found, said = statuses(offline_cli, tmp_path)
    assert found == {name: name.partition("_")[0] for name in files}, said
    assert ("is mocked in this run" in said, "Misspelt" in said, (tmp_path / "made").exists()) == (True, True, False)
