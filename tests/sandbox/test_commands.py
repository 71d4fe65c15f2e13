import sys

import pytest
from click.testing import CliRunner

from hclk8s.cli.commands.sandbox import sandbox as commands
from hclk8s.sandbox.images import Failure
from tests.support.clusters import unique_name
from tests.support.commands import run


def invoke(sandbox, *args):
    return CliRunner().invoke(commands, args, env={"HCLK8S_SANDBOX": str(sandbox.folder)})


@pytest.mark.parametrize("command", [commands, *commands.commands.values()], ids=lambda command: command.name)
def test_help_has_an_example(command):
    assert "Example:" in CliRunner().invoke(command, ["--help"]).output


def test_importing_the_commands_loads_nothing_heavy():
    loaded = (
        run([sys.executable, "-c", "import sys, hclk8s.cli.commands.sandbox; print(*sys.modules)"])
        .checked()
        .out.split()
    )
    assert not {"rich", "rattler", "psutil", "hclk8s.sandbox.control"} & set(loaded)


@pytest.mark.parametrize("command", ["up", "status"])
def test_a_running_sandbox_says_that_no_container_runs(sandbox, command):
    result = invoke(sandbox, command)
    assert (result.exit_code, result.stderr) == (0, "")
    assert sandbox.server in result.stdout
    assert "no container runs" in result.stdout


def test_env_sets_a_shell_up_for_kubectl(sandbox):
    script = invoke(sandbox, "env").stdout + "kubectl get nodes --output=name"
    assert "node/sandbox" in run(["sh", "-c", script]).checked().out


def test_an_image_is_failed_listed_and_restored(sandbox):
    image = unique_name("image")
    invoke(sandbox, "fail-image", "--crash", image)
    assert sandbox.status().failing_images[image] is Failure.CRASHING
    assert image in invoke(sandbox, "status").stdout
    invoke(sandbox, "fail-image", "--undo", image)
    assert image not in sandbox.status().failing_images


def test_with_no_sandbox_each_command_says_so(unstarted_sandbox):
    status, down = (invoke(unstarted_sandbox, command) for command in ("status", "down"))
    assert (status.exit_code, down.exit_code) == (1, 0)
    assert "There is no sandbox" in status.stdout
    assert "There is no sandbox" in down.stdout
    for args in (["env"], ["fail-image", "web"]):
        assert "hclk8s sandbox up" in str(invoke(unstarted_sandbox, *args).exception)
    assert not unstarted_sandbox.folder.exists()
