"""Where `--sandbox` sends a run."""

import hashlib
import os
from pathlib import Path

from hclk8s.cli.commands.sandbox import started_sandbox


def rehearsal(folder: Path) -> tuple[Path, Path]:
    """The sandbox's kubeconfig, and the place in it for this folder's state."""
    sandbox = started_sandbox()
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    return sandbox.kubeconfig, sandbox.state_folder / f"{folder.name[:40]}-{digest}"
