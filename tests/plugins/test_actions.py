"""Actions. Their order and their JSON are what Terraform 1.15.5 gives for the same blocks."""

import json

import pytest

from hclk8s.engine.model.events import Notice
from hclk8s.engine.model.options import Mode
from hclk8s.hcl.diagnostics import DiagnosticError
from tests.plugins.test_lifecycle import errors
from tests.support.blocks import deployment
from tests.support.plugins import SMALL, mirror_of


def action(name, script, more=""):
    config = f'config {{\n command = "sh"\n arguments = ["-c", "{script}"]\n}}'
    return f'action "local_command" "{name}" {{\n {more}\n {config}\n}}\n'


def trigger(events, *names, more=""):
    actions = ", ".join(f"action.local_command.{each}" for each in names)
    return f"action_trigger {{\n events = [{events}]\n actions = [{actions}]\n {more}\n}}\n"


def resource(name, *triggers, more=""):
    return f'resource "terraform_data" "{name}" {{\n {more}\n lifecycle {{\n{"".join(triggers)}}}\n}}\n'


ORDERED = (
    action("say", "echo ${each.key} >> log", 'for_each = toset(["a", "b"])')
    + action("tell", "echo ${terraform_data.a.output}${terraform_data.other.output} >> log; echo told")
    + resource("other", more='input = "!"')
    + resource(
        "a",
        trigger("before_create, after_update", 'say["b"]', 'say["a"]'),
        trigger("after_create", "tell"),
        trigger("after_create", 'say["a"]', more="condition = false"),
        more='input = "one"\nprovisioner "local-exec" { command = "echo made >> log" }',
    )
)


@pytest.fixture
def local(plain):
    return plain.write(action("a", "true")).init(mirror_of(SMALL))


def logged(folder):
    """What the actions have written since this was last asked."""
    words = (folder.path / "log").read_text().split()
    (folder.path / "log").write_text("")
    return words


def test_a_saved_plan_shows_its_actions_and_invokes_them_in_order(local, offline_cli):
    local.write(ORDERED)
    assert "which does not exist" in local.refusal(mode=Mode.REFRESH_ONLY, invoke="action.local_command.tell")
    with local.project() as project:
        assert project.validate() == []
    shown = offline_cli(local.path, "plan", "-out=saved", "-target=terraform_data.a").checked().out
    assert '# action.local_command.say["b"] will be invoked before terraform_data.a is created' in shown
    assert "2 to add, 0 to change, 0 to destroy. Actions: 3 to invoke." in shown
    described = json.loads(offline_cli(local.path, "show", "-json", "saved").checked().out)["action_invocations"][2]
    assert described["config_values"]["arguments"] == ["-c", None]
    assert (described["address"], described["config_unknown"]) == (
        "action.local_command.tell",
        {"arguments": [False, True]},
    )
    assert described["lifecycle_action_trigger"] == {
        "triggering_resource_address": "terraform_data.a",
        "action_trigger_event": "AfterCreate",
        "action_trigger_block_index": 1,
        "actions_list_index": 0,
    }
    assert "Actions: 3 invoked." in offline_cli(local.path, "apply", "saved").checked().out
    assert logged(local) == ["b", "a", "made", "one!"]
    local.edit('"one"', '"two"').settle()
    assert logged(local) == ["b", "a"]
    local.edit('"two"', '"three"').apply(mode=Mode.REFRESH_ONLY, invoke="action.local_command.tell")
    assert (logged(local), Notice("action.local_command.tell: told") in local.events) == (["two!"], True)
    assert local.destroy(targets=("terraform_data.a",)).counts.destroyed == 1
    assert logged(local) == []


def test_a_failure_stops_the_actions_and_the_write_that_follow(local):
    applied = local.write(
        action("fail", "exit 3")
        + action("say", "echo said >> log")
        + action("secret", "echo ${sensitive(1234)} | rev | tee /dev/stderr; exit 1")
        + resource("stopped", trigger("before_create", "fail", "say"))
        + resource("made", trigger("after_create", "fail", "say"))
        + resource("patient", trigger("before_create", "fail", "say", "secret", more="on_failure = continue"))
    ).attempt()
    assert "action.local_command.fail" in errors(applied)
    assert (set(local.records), logged(local)) == ({"terraform_data.made", "terraform_data.patient"}, ["said"])
    assert "4321" not in str([local.events, applied.warnings])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (resource("a", trigger("before_destroy", "a")), '"before_destroy" is not supported'),
        (resource("a", trigger("after_create", "a", more="on_failure = taint")), '"taint" is not supported'),
        (resource("a", trigger("after_create, after_create", "a")), "Duplicate"),
        (resource("a", trigger("after_create", "b")), "undeclared action"),
        (resource("a", trigger("after_create", "a[var.i]")), 'only to "count" and "each"'),
        (resource("a", trigger("after_create", "a[0]")), "There is no action.local_command.a[0]"),
        (resource("a", trigger("after_create", "a", more='condition = terraform_data.a.id == ""')), "not known"),
        (resource("a", trigger("before_create", "b")) + action("b", "${terraform_data.a.id}"), "Cycle"),
        (action("b", "${caller.id}"), '"caller" is not supported'),
        ('action "local_command" "b" {}', '"command" is required'),
        ('action "local_comand" "b" {}', 'Did you mean "local_command"?'),
        ('action "kubernetes_restart" "b" {}', "has no actions"),
    ],
)
def test_what_cannot_be_invoked_is_refused_at_its_line(local, text, expected):
    with pytest.raises(DiagnosticError) as refused:
        local.write(action("a", "true") + text).plan()
    assert expected in str(refused.value)
    assert all(each.span for each in refused.value.diagnostics)


def test_no_action_is_invoked_by_a_test_with_mocks_or_in_a_rehearsal(local, offline_cli, sandbox):
    local.write(action("say", "touch invoked") + resource("a", trigger("after_create", "say")))
    local.write('mock_provider "local" {}\nrun "a" {}\n', "provider.tftest.hcl")
    local.write('override_resource { target = terraform_data.a }\nrun "a" {}\n', "resource.tftest.hcl")
    assert "2 passed" in offline_cli(local.path, "test").checked().out
    said = offline_cli(local.path, "--sandbox", "apply", "-auto-approve", env={"HCLK8S_SANDBOX": sandbox.folder})
    assert "rehearsal:\n  action.local_command.say (triggered by terraform_data.a)\n" in said.checked().out
    assert not (local.path / "invoked").exists()


def test_a_creation_that_fails_leaves_its_action_due(folder):
    lifecycle = f"lifecycle {{\n{trigger('after_create', 'say')}}}"
    text = action("say", "echo said >> log") + deployment(
        container='env_from {\n secret_ref { name = "missing" }\n}', extra=f'timeouts {{ create = "1s" }}\n{lifecycle}'
    )
    assert folder.write(text).init(mirror_of(SMALL)).attempt().errors
    assert [each.occasion.event for each in folder.plan().invocations] == ["after_create"]
    assert not (folder.path / "log").exists()
