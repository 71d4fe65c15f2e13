"""The tutorial, followed to the letter in one shell."""

import re
import sys
from pathlib import Path

from tests.support.commands import environment, run

TUTORIAL = Path(__file__).parent.parent / "docs" / "tutorial.md"
DIVIDER = "--- the next step ---"


def test_the_tutorials_commands_print_what_it_says(tmp_path, unstarted_sandbox):
    commands, expected = [], []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        if language == "hcl":
            (tmp_path / "main.tf").write_text(text)
        elif language == "sh":
            commands.append(text)
            expected.append([])
        else:
            expected[-1] = text.splitlines()
    script = f"echo '{DIVIDER}'\n".join(commands)
    env = environment({"HCLK8S_SANDBOX": unstarted_sandbox.folder})
    # Only the sandbox's own kubectl is to be found, as on a fresh machine.
    env["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    printed = run(["bash", "-ec", "exec 2>&1\n" + script], folder=tmp_path, env=env).checked().out
    assert sum(map(len, expected)) > len(commands)
    for output, lines in zip(printed.split(DIVIDER), expected, strict=True):
        assert [line for line in lines if line not in output] == [], output
