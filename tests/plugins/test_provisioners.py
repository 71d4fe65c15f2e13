"""`local-exec`, and the provisioners that are refused."""

import pytest

from hclk8s.engine.model.options import Mode
from tests.support.blocks import config_map


def noted(text, arguments=""):
    return f'provisioner "local-exec" {{\n command = "echo {text} >> notes"\n {arguments}\n}}\n'


def notes(folder):
    return (folder.path / "notes").read_text().splitlines()


def data(*parts):
    return f'resource "terraform_data" "a" {{\n input = "one"\n {"".join(parts)}}}\n'


def test_they_run_in_order_after_a_creation_and_before_a_deletion(fake):
    extra = (
        noted("made ${self.id}")
        + noted("again ${fake_thing.b.id}")
        + noted("gone ${self.name} ${each.key}", "when = destroy")
    )
    fake.write(
        f'resource "fake_thing" "a" {{\n for_each = toset(["k"])\n name = "a"\n size = "1"\n {extra}}}\n'
        f'resource "fake_thing" "b" {{ name = "b" }}'
    ).settle()
    fake.edit('"1"', '"2"').settle()
    fake.destroy()
    assert notes(fake) == ["made id-a", "again id-b", "gone a k"]


def test_one_runs_for_a_kubernetes_object(folder):
    name = "${self.metadata[0].name}"
    folder.write(
        config_map(extra=noted(f"{name} ${{length(self.metadata[0].uid)}}") + noted(name, "when = destroy"))
    ).settle()
    folder.destroy()
    assert notes(folder) == ["web 36", "web"]


def test_a_failure_taints_a_new_object_and_keeps_an_old_one(plain):
    plain.write(data(noted("$(test -e ok || kill $$)"), noted("$(test -e done || kill $$)", "when = destroy")))
    assert "The provisioner has failed" in str(plain.attempt().errors)
    assert plain.plan().changes[0].reason == "it is tainted"
    (plain.path / "ok").touch()
    plain.settle()
    assert plain.attempt(mode=Mode.DESTROY).errors
    assert list(plain.records) == ["terraform_data.a"]
    assert plain.edit("when =", "on_failure = continue\n when =").destroy().warnings
    assert plain.records == {}


def test_a_run_that_is_killed_leaves_it_due(plain, offline_cli):
    plain.write(data(noted("$(test -e notes || kill -9 $PPID)")))
    assert offline_cli(plain.path, "apply", "-auto-approve").code == -9
    assert plain.actions() == {"terraform_data.a": "replace"}


def test_its_arguments_and_its_output(plain, offline_cli):
    (plain.path / "inner").mkdir()
    program = (
        'interpreter = ["/bin/sh", "-ec"]\n working_dir = "inner"\n environment = { WORD = "a $b" }\n quiet = true'
    )
    plain.write(
        data(
            f'provisioner "local-exec" {{\n command = "echo $WORD $(basename $PWD) >&2"\n {program}\n}}\n',
            noted('${sensitive("hunter2")} | tee'),
        )
    )
    result = offline_cli(plain.path, "apply", "-auto-approve").checked()
    assert "terraform_data.a (local-exec): a $b inner\n" in result.out
    assert [word for word in ("Executing", "hunter2") if word in result.out + result.err] == []


def test_a_destroy_provisioner_gets_a_sensitive_trigger_even_from_a_removed_block(plain):
    on_destroy = noted("${self.triggers.key}", "when = destroy")
    plain.write(
        f'resource "null_resource" "a" {{\n triggers = {{ key = sensitive("hunter2") }}\n {on_destroy}}}'
    ).settle()
    plain.write(f"removed {{\n from = null_resource.a\n lifecycle {{ destroy = true }}\n {on_destroy}}}").settle()
    assert notes(plain) == ["hunter2"]


def test_a_secret_that_state_lacks_is_never_passed_as_empty(plain):
    plain.write('resource "null_resource" "a" { triggers = { key = sensitive("hunter2") } }').apply()
    on_destroy = noted("${jsonencode(self.triggers)}", "when = destroy")
    plain.write(f"removed {{\n from = null_resource.a\n lifecycle {{ destroy = true }}\n {on_destroy}}}")
    assert "state does not hold" in str(plain.attempt().errors)


@pytest.mark.parametrize("block", ['"file" { destination = "a" }', '"remote-exec" { inline = ["true"] }'])
def test_remote_ones_are_refused_by_name_before_any_change(plain, block):
    assert (
        f"The {block.split()[0]} provisioner is not supported" in plain.write(data(f"provisioner {block}\n")).refusal()
    )
