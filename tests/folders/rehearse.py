"""Rehearses real folders as a newcomer would: `make rehearsals FOLDERS=FOLDER PLUGINS=MIRROR`.

Each FOLDER/NAME is a root module whose calls and charts are all local. It passes if `init` and one `--sandbox apply`
succeed with no input, and the next plan is empty.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import pytest

from hclk8s.sandbox.control import Sandbox
from tests.support.isolation import isolate

EXISTING_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def run_step(words, folder, env, log, deadline):
    """Runs one command and adds its output to the log. Gives why it failed, or None."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "hclk8s", "--sandbox", *words],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output, _ = process.communicate()
    print("$ hclk8s --sandbox", *words, f"\n{output}", file=log, flush=True)
    if process.returncode == 0:
        return None
    if time.monotonic() >= deadline:
        return "out of time"
    if error := re.search(r"^Error: .*", output, re.MULTILINE):
        return error[0]
    return "not empty" if (words[0], process.returncode) == ("plan", 2) else f"exit {process.returncode}"


def first_failure(folder, plugins, log, limit):
    """Gives the step that failed and why, or None. A new sandbox is quicker to start than a used one is to empty."""
    steps = (["init", f"-plugin-dir={plugins}"], ["apply", "-auto-approve"], ["plan", "-detailed-exitcode"])
    deadline = time.monotonic() + limit
    with tempfile.TemporaryDirectory(prefix="hclk8s-rehearsal-") as scratch:
        sandbox = Path(scratch, "sandbox")
        env = os.environ | {"HCLK8S_SANDBOX": str(sandbox), "TF_DATA_DIR": f"{scratch}/data"}
        try:
            for words in steps:
                if reason := run_step(words, folder, env, log, deadline):
                    return f"{words[0]}: {reason}"
        finally:
            Sandbox(sandbox).down()
    return None


@click.command()
@click.option("--folders", type=EXISTING_FOLDER, required=True)
@click.option("--plugins", type=EXISTING_FOLDER, required=True)
@click.option("--logs", type=Path, default="build/rehearsals", help="Gets each folder's output, as NAME.log.")
@click.option("--limit", default=180, help="The seconds that one folder may take.")
@click.option("--jobs", default=2, help="How many folders run at once.")
@click.argument("names", nargs=-1)
def main(folders, plugins, logs, limit, jobs, names):
    """Rehearses the folders with those NAMES, or all of them, and prints a line for each."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise click.UsageError("Use `make rehearsals`, which leaves the network.")
    known = sorted(each.name for each in folders.iterdir() if each.is_dir())
    if unknown := sorted({*names} - {*known}):
        raise click.UsageError(f"{folders} has no {', '.join(unknown)}.")
    logs.mkdir(parents=True, exist_ok=True)

    def passes(name):
        start = time.monotonic()
        with (logs / f"{name}.log").open("w") as log:
            failure = first_failure(folders / name, plugins, log, limit)
        click.echo(f"{'FAIL' if failure else 'ok':4} {time.monotonic() - start:4.0f} s  {name}  {failure or ''}")
        return not failure

    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        isolate(patch, Path(home), Path(home, "cache"))
        with ThreadPoolExecutor(jobs) as pool:
            passed = list(pool.map(passes, names or known))
    click.echo(f"{sum(passed)} of {len(passed)} folders reach the end. Their output is in {logs}.")
    sys.exit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()
