"""How a command line is read, and how any command fails."""

import json
import shlex
import subprocess
import sys

import click
import pytest

from hclk8s.cli import main
from hclk8s.cli.invocation.flags import canonical
from hclk8s.version import VERSION


def all_commands(group=main.program, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*path, name)
        if isinstance(command, click.Group):
            yield from all_commands(command, (*path, name))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("plan -out=p", "plan --out=p"),
        ("plan --out p", "plan --out=p"),
        ("plan -var a=-b -var=c=d", "plan --var=a=-b --var=c=d"),
        ("plan -lock=false -refresh false -input", "plan --lock=false --refresh=false --input=true"),
        ("plan -destroy=true -json -json=false", "plan --destroy"),
        ("plan -no-color -v --context=a:b/c", "--no-color --verbose --context=a:b/c plan"),
        ("-chdir=x state rm a -dry-run b", "--chdir=x state rm --dry-run -- a b"),
        ("state -sandbox list", "--sandbox state list"),
        ("output -raw true", "output --raw -- true"),
        ("fmt -check - -- -diff", "fmt --check -- - -diff"),
        ("plan -help", "plan --help"),
    ],
)
def test_every_spelling_has_one_meaning(typed, expected):
    assert canonical(main.program, typed.split(), {}) == expected.split()


def test_flags_from_the_environment_come_before_those_typed():
    environ = {
        "TF_CLI_ARGS": "-no-color",
        "TF_CLI_ARGS_plan": "-var 'a=b c' -destroy",
        "TF_CLI_ARGS_state_list": "-id=x",
        "TF_CLI_ARGS_force_unlock": "-force",
    }
    typed = ["plan", "-var=a=d", "-destroy=false"]
    assert canonical(main.program, typed, environ) == ["--no-color", "plan", "--var=a=b c", "--var=a=d"]
    assert canonical(main.program, ["state", "list"], environ)[-1] == "--id=x"
    assert canonical(main.program, ["force-unlock"], environ)[-1] == "--force"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "Main commands"),
        ("plna", 'Did you mean "plan"?'),
        ("state lst", 'Did you mean "list"?'),
        ("plan -detailed-exit-code", 'Did you mean "-detailed-exitcode"?'),
        ("plan -out", "-out needs a value"),
        ("plan -out=main.tf", "name of a configuration"),
        ("plan -out=main.tofu.json", "name of a configuration"),
        ("state list -state=prod.tfvars", "no name for a state"),
        ("""import a_b.c["d"]""", """hclk8s import 'a_b.c["d"]' NAMESPACE"""),
        ("workspace select a&b", "workspace new 'a&b'"),
        ("plan -lock=maybe", "true or false"),
        ("plan -lock-timeout=30", "such as 30s"),
        ("plan -parallelism=0", "range"),
        ("plan -destroy -refresh-only", "not both"),
        ("plan -destroy -replace=a.b", "cannot be combined"),
        ("plan --context=eu=", "name of a context"),
        ("plan -detailed-exitcode extra", "extra argument"),
        ("-chdir=nowhere plan", "does not exist"),
        ("apply -target=a.b saved", "applied as it is"),
        ("apply .", "-chdir=."),
        ("apply missing", "No such file"),
        ("state push missing", "No such file"),
        ("state show", "Missing argument"),
        ("output -raw", "one output"),
    ],
)
def test_a_mistake_exits_1_and_says_why(typed, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main.run(typed.split()) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("command", [(), *all_commands()], ids=" ".join)
def test_every_help_has_an_example_and_fits_80_columns(command, capsys):
    assert main.run([*command, "-help"]) == 0
    text = capsys.readouterr().out
    assert "hclk8s " in text.partition("Example")[2]
    assert max(map(len, text.splitlines())) <= 80


def test_the_manual_names_every_command_and_flag(request):
    manual = "".join(path.read_text() for path in (request.config.rootpath / "docs").glob("*.md"))
    words = set()
    for path in all_commands():
        command = main.program
        for name in path:
            command = command.get_command(click.Context(command), name)
        words |= {path[-1], *(each.opts[0] for each in command.params if isinstance(each, click.Option))}
    assert [word for word in sorted(words) if word not in manual] == []


@pytest.mark.parametrize("arguments", [["--help"], ["version"], ["plan", "--help"], ["state", "--help"]])
def test_help_and_version_load_no_engine(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "hclk8s", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "hclk8s.cli.main" in imported
    assert [name for name in ("hclk8s.engine", "hclk8s.config", "rich", "asyncio") if name in imported] == []


def test_version(offline_cli, tmp_path):
    assert offline_cli(tmp_path, "-version").checked().out == f"hclk8s v{VERSION}\n"
    assert offline_cli(tmp_path, "version", "-json").json()["version"] == VERSION


def test_a_shell_completes_commands_and_flags(offline_cli, tmp_path):
    def completions(line):
        words = {"_HCLK8S_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": line.count(" ")}
        return offline_cli(tmp_path, env=words).checked().out.split()

    assert "_HCLK8S_COMPLETE=bash_complete" in offline_cli(tmp_path, "completion", "bash").checked().out
    assert completions("hclk8s state pu") == ["plain,pull", "plain,push"]
    assert completions("hclk8s apply -auto") == ["plain,-auto-approve"]


def test_the_last_of_var_and_var_file_wins(offline_cli, tmp_path):
    (tmp_path / "main.tf").write_text('variable "a" {}\n')
    (tmp_path / "a.tfvars").write_text('a = "file"\n')

    def value(*flags):
        return json.loads(offline_cli(tmp_path, "console", *flags, stdin="var.a").checked().out)

    assert value("-var", "a=flag", "-var-file=a.tfvars") == "file"
    assert value("-var-file", "a.tfvars", "--var=a=flag") == "flag"


def test_chdir_moves_the_paths_and_not_path_cwd(offline_cli, tmp_path):
    folder = tmp_path / "é x"
    folder.mkdir()
    (folder / "main.tf").write_text('output "cwd" { value = path.cwd }\n')
    offline_cli(tmp_path, "-chdir=é x", "plan", "-out=p", "-state=own.json").checked()
    offline_cli(tmp_path, "-chdir=é x", "apply", "-state=own.json", "p").checked()
    assert offline_cli(folder, "output", "-state=own.json", "-raw", "cwd").checked().out == str(tmp_path.resolve())


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (RecursionError(), "Too deeply nested"),
        (ExceptionGroup("", [KeyError("hunter2")]), "Internal error"),
        (OSError(28, "No space left on device"), "No space left"),
        (KeyboardInterrupt(), "Interrupted"),
    ],
)
def test_no_failure_shows_a_traceback(failure, message, capsys, monkeypatch, tmp_path):
    def fail(_):
        raise failure

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hclk8s.operations.project.Project.validate", fail)
    assert main.run(["validate"]) == 1
    said = capsys.readouterr().err
    assert message in said
    assert "Traceback" not in said
    assert "hunter2" not in said


@pytest.mark.parametrize("command", ["plan", "graph", "--help"])
def test_a_closed_pipe_is_quiet(command, offline_cli, tmp_path):
    (tmp_path / "main.tf").write_text('output "a" { value = 1 }\n')
    with offline_cli.start(tmp_path, command) as process:
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_plan_is_saved_over_a_plan_but_not_over_the_state(offline_cli, tmp_path):
    (tmp_path / "main.tf").write_text('output "a" { value = 1 }\n')
    offline_cli(tmp_path, "apply", "-auto-approve").checked()
    state = (tmp_path / "state" / "default.json").read_bytes()
    assert "is not a plan" in offline_cli(tmp_path, "plan", "-out=state/default.json").err
    assert (tmp_path / "state" / "default.json").read_bytes() == state
    (tmp_path / "p").touch()
    for _ in range(2):
        offline_cli(tmp_path, "plan", "-out=p").checked()


def test_the_printed_command_applies_the_saved_plan(offline_cli, tmp_path):
    (tmp_path / "main.tf").write_text('output "a" { value = 1 }\n')
    command = offline_cli(tmp_path, "plan", "-out=-a b", "-state=own.json").checked().out.splitlines()[-1]
    offline_cli(tmp_path, *shlex.split(command)[1:]).checked()
    assert offline_cli(tmp_path, "output", "-state=own.json", "-raw", "a").checked().out == "1"
