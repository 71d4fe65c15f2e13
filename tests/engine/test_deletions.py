"""Single cases of what a destroy takes, checks and orders. `tests/model/test_delete_order.py` has the random ones."""

import os

import pytest

from hclk8s.engine.model.events import Finished, Operation
from hclk8s.engine.model.options import Mode
from tests.support.blocks import config_map
from tests.support.folders import Folder
from tests.support.plugins import SMALL, mirror_of


@pytest.fixture
def plain(tmp_path):
    return Folder(tmp_path, os.devnull, "NS")


def data(name, *uses, body=""):
    depends_on = ", ".join(each if "." in each else f"terraform_data.{each}" for each in uses)
    return f'resource "terraform_data" "{name}" {{\n depends_on = [{depends_on}]\n {body}\n}}\n'


def module(folder, text, body=""):
    (folder.path / "m").mkdir(exist_ok=True)
    folder.write(text, "m/main.tf")
    return f'module "m" {{\n source = "./m"\n {body}\n}}\n'


def finished(folder, text, **options):
    """Apply the text, and return the names of what was changed, in order, with a minus for a deletion."""
    folder.events.clear()
    folder.write(text).apply(**options)
    events = (each for each in folder.events if isinstance(each, Finished))
    return " ".join(("-" if each.operation is Operation.DELETE else "") + each.address.name for each in events)


def replaced(times):
    return f"triggers_replace = {times}"


@pytest.mark.parametrize(("user", "used"), ["ab", "ba"])
@pytest.mark.parametrize("was_reversed", [False, True])
def test_a_destroy_follows_a_dependency_that_was_never_applied(plain, user, used, was_reversed):
    plain.write(data(user) + (data(used, user) if was_reversed else data(used))).apply()
    assert finished(plain, data(user, used) + data(used), mode=Mode.DESTROY) == f"-{user} -{used}"


def test_a_dropped_user_goes_first_past_an_empty_block_and_a_move(plain):
    plain.write(data("old", body=replaced(1)) + data("none", "old", body="count = 0") + data("user", "none")).apply()
    moved = "moved {\n from = terraform_data.old\n to = terraform_data.new\n}\n"
    assert finished(plain, data("new", body=replaced(2)) + moved) == "-user -new new"


def test_a_doubtful_replacement_goes_before_what_it_uses(plain):
    user = data("user", body=replaced("terraform_data.used.id"))
    plain.write(data("used", body=replaced(1)) + user).apply()
    assert finished(plain, data("used", body=replaced(2)) + user) == "-user -used used user"


def test_a_new_user_of_a_module_waits_for_what_is_dropped_from_it(plain):
    plain.write(module(plain, data("a") + data("b", "a")) + data("user")).apply()
    assert finished(plain, module(plain, "") + data("user", "module.m", body="input = 1")) == "-b -a user"


def test_destroying_one_instance_of_a_module_takes_nothing_of_another(plain):
    plain.write(module(plain, data("a") + data("b", "a"), "count = 2")).apply()
    expected = {"module.m[0].terraform_data.a": "delete", "module.m[0].terraform_data.b": "delete"}
    assert plain.actions(mode=Mode.DESTROY, targets=("module.m[0]",)) == expected
    assert plain.actions(mode=Mode.DESTROY, excludes=("module.m[1]",)) == expected


def test_a_dropped_block_follows_its_module_to_instance_0(plain):
    plain.write(module(plain, data("a"))).apply()
    assert plain.write(module(plain, "", "count = 1")).actions() == {"module.m[0].terraform_data.a": "delete"}


def test_a_module_that_is_left_out_keeps_its_dropped_blocks(plain):
    plain.write(data("base") + module(plain, data("a"), "depends_on = [terraform_data.base]")).apply()
    module(plain, "")
    assert plain.actions(excludes=("terraform_data.base",)) == {}


@pytest.mark.parametrize("extra", ["", "immutable = true"])
def test_a_file_whose_block_is_renamed_is_there_afterwards(folder, extra):
    def text(name, content):
        file = f'resource "local_file" "{name}" {{\n filename = "note"\n content = "{content}"\n}}\n'
        return file + config_map(data=f"{{ a = local_file.{name}.id }}", extra=extra)

    folder.write(text("old", 1)).init(mirror_of(SMALL)).apply()
    assert finished(folder, text("new", 2)).startswith("-old new")
    assert (folder.path / "note").read_text() == "2"


def test_what_a_dropped_object_uses_outlives_the_update_of_its_user(folder):
    used = data("seed") + config_map("used", extra="depends_on = [terraform_data.seed]")
    folder.write(used + config_map(data="{ a = kubernetes_config_map_v1.used.id }")).apply()
    assert finished(folder, config_map()) == "web -used -seed"


def rule(kind, subject):
    return f'{kind} {{\n condition = {subject} == "y"\n error_message = "It is not y."\n}}\n'


#: OpenTofu's destroy refuses each of these too.
INVALID = {
    "Unsupported argument": data("b", body="count = 0\n nope = 1"),
    "Unsupported attribute": 'output "o" { value = terraform_data.a.nope }',
    "Unknown resource type": 'resource "terraform_nope" "b" {}',
    "nope.txt": 'locals { text = file("nope.txt") }',
}


@pytest.mark.parametrize("message", INVALID)
def test_a_destroy_refuses_what_does_not_validate(plain, message):
    plain.write(data("a")).apply()
    plain.write(data("a") + INVALID[message])
    for options in ({}, {"refresh": False}, {"targets": ("terraform_data.a",)}):
        assert message in plain.refusal(mode=Mode.DESTROY, **options)


def test_a_destroy_checks_the_rules_of_variables_and_not_those_of_resources(plain):
    plain.write(data("a")).apply()
    variable = f'variable "v" {{\n default = "x"\n {rule("validation", "var.v")}}}'
    assert "It is not y." in plain.write(variable).refusal(mode=Mode.DESTROY)
    guarded = data("a", body=f"lifecycle {{\n {rule('precondition', 'local.v')}}}")
    assert finished(plain, guarded + 'locals { v = "x" }', mode=Mode.DESTROY) == "-a"


def test_a_destroy_does_not_look_into_a_manifest(plain):
    plain.write(data("a") + 'resource "kubectl_manifest" "off" {\n count = 0\n yaml_body = ""\n}\n').apply()
    assert plain.destroy().counts.destroyed == 1
