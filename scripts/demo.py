"""Show plan, apply, drift, import, destroy and a rollback with two of the examples, on a sandbox of its own."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from hclk8s.sandbox.control import Sandbox
from hclk8s.sandbox.toolsets import CONTROL_PLANE

ROOT = Path(__file__).resolve().parent.parent
STATE = "-state=../../state/demo.json"
ADDRESS = "kubernetes_horizontal_pod_autoscaler.example"

# Each example's steps: what to say, then each command with the exit code that it must give.
AUTOSCALER = {
    "Start a local cluster": [("hclk8s sandbox up", 0)],
    "Plan: one autoscaler to add": [(f"hclk8s plan {STATE} -detailed-exitcode", 2)],
    "Apply it, and the next plan is empty": [
        (f"hclk8s apply {STATE} -auto-approve", 0),
        (f"hclk8s plan {STATE} -detailed-exitcode", 0),
    ],
    "Someone changes it by hand: the plan says who, and apply puts it right": [
        ("""kubectl patch hpa terraform-example -p '{"spec":{"maxReplicas":20}}'""", 0),
        (f"hclk8s plan {STATE} -detailed-exitcode", 2),
        (f"hclk8s apply {STATE} -auto-approve", 0),
    ],
    "Forget it and import it: the plan is empty again": [
        (f"hclk8s state rm {STATE} {ADDRESS}", 0),
        (f"hclk8s import {STATE} {ADDRESS} default/terraform-example", 0),
        (f"hclk8s plan {STATE} -detailed-exitcode", 0),
    ],
    "Destroy it": [(f"hclk8s destroy {STATE} -auto-approve", 0), ("kubectl get hpa", 0)],
}
SAFETY_NET = {
    "A Deployment and its settings": [(f"hclk8s apply {STATE} -auto-approve -concise", 0)],
    "A misspelt name: the server would accept it, but the plan says that the pods will not start": [
        (f"hclk8s plan {STATE} -concise -var settings=shop-setings", 0),
    ],
    "A release whose image is missing: the apply fails, and undoes itself": [
        ("hclk8s sandbox fail-image shop:2", 0),
        (f"hclk8s apply {STATE} -auto-approve -concise -var release=2 -rollback-on-failure", 1),
        (f"hclk8s plan {STATE} -detailed-exitcode", 0),
    ],
}
EXAMPLES = {"autoscaler": AUTOSCALER, "safety-net": SAFETY_NET}


def environment_for(sandbox: Sandbox) -> dict[str, str]:
    """The user's variables, less any that could choose another cluster, state or set of flags."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name == "HCLK8S_PROGRAMS" or not name.startswith(("KUBE", "TF_", "HCLK8S_"))
    }
    return {
        **kept,
        "HCLK8S_SANDBOX": str(sandbox.folder),
        "KUBECONFIG": str(sandbox.kubeconfig),
        "KUBECACHEDIR": str(sandbox.folder / "kubectl-cache"),
        "no_proxy": ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])),
    }


def run(command: str, expected: int, folder: Path, sandbox: Sandbox) -> None:
    click.secho(f"\n$ {command}", bold=True)
    programs = {"hclk8s": [sys.executable, "-m", "hclk8s"], "kubectl": [str(CONTROL_PLANE.prefix / "bin" / "kubectl")]}
    name, *arguments = shlex.split(command)
    code = subprocess.run([*programs[name], *arguments], cwd=folder, env=environment_for(sandbox)).returncode
    if code != expected:
        sys.exit(f"The demo stops here: that command exited with {code}, not {expected}.")


def remove_state() -> None:
    for path in (ROOT / "state").glob("demo.json*"):
        path.unlink()
    shutil.rmtree(ROOT / "state" / ".demo.json.history", ignore_errors=True)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="hclk8s-demo-") as folder:
        sandbox = Sandbox(Path(folder) / "sandbox")
        remove_state()
        try:
            for example, steps in EXAMPLES.items():
                for title, commands in steps.items():
                    click.secho(f"\n== {title}", fg="cyan", bold=True)
                    for command, expected in commands:
                        run(command, expected, ROOT / "examples" / example, sandbox)
        finally:
            sandbox.down()
            remove_state()
    click.secho("\nDone. The demo's cluster and state are removed.", fg="green")


if __name__ == "__main__":
    main()
