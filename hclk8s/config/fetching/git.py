"""Cloning a module with the user's own git or Mercurial, so that their credentials and settings apply."""

from __future__ import annotations

import base64
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hclk8s.config.fetching.web import without_secrets
from hclk8s.hcl.diagnostics import error

# Git has other transports, and some run a command that the URL names.
_SCHEMES = ("https://", "http://", "ssh://", "git://", "file://")
# A git hook sets these, and they would point our commands at the user's own repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def clone(url: str, parameters: Mapping[str, str], destination: Path) -> None:
    ref, depth = parameters.get("ref", ""), parameters.get("depth", "")
    if not url.startswith(_SCHEMES) or not url.isprintable():
        raise error("Invalid module source", f"A git URL must start with one of {', '.join(_SCHEMES)}.")
    if unknown := sorted(parameters.keys() - {"ref", "depth", "sshkey"}):
        raise error("Invalid module source", f'A git source takes "ref", "depth" and "sshkey", but not {unknown[0]!r}.')
    if ref.startswith("-") or not ref.isprintable():
        raise error("Invalid module source", f"{ref!r} is not the name of a branch, tag or commit.")
    if not re.fullmatch("[0-9]*", depth):
        raise error("Invalid module source", '"depth" must be a whole number.')
    with _with_key(parameters.get("sshkey", "")) as variables:

        def git(folder: Path, command: str, *arguments: str) -> None:
            _run(["git", command, "--quiet", *arguments], folder, variables)

        if depth.strip("0"):
            branch = [f"--branch={ref}"] if ref else []
            git(destination.parent, "clone", f"--depth={depth}", *branch, "--", url, destination.name)
        else:
            git(destination.parent, "clone", "--", url, destination.name)
            if ref:
                git(destination, "checkout", ref, "--")
        if (destination / ".gitmodules").exists():
            git(destination, "submodule", "update", "--init", "--recursive")


def clone_mercurial(url: str, parameters: Mapping[str, str], destination: Path) -> None:
    if not url.startswith(_SCHEMES) or not url.isprintable():
        raise error("Invalid module source", "A Mercurial source must be a URL.")
    if unknown := sorted(parameters.keys() - {"rev"}):
        raise error("Invalid module source", f'A Mercurial source takes "rev", but not {unknown[0]!r}.')
    if not (revision := parameters.get("rev", "")).isprintable():
        raise error("Invalid module source", f"{revision!r} is not the name of a revision.")
    wanted = [f"--updaterev={revision}"] if revision else []
    _run(["hg", "clone", "--noninteractive", *wanted, "--", url, destination.name], destination.parent, {})


@contextmanager
def _with_key(encoded: str) -> Iterator[dict[str, str]]:
    """Give the variables with which git logs in by this private key. Its file lasts no longer than they are needed."""
    if not encoded:
        yield {}
        return
    try:
        key = base64.b64decode(encoded.replace(" ", "+"))  # A query makes a space of a plus.
    except ValueError:
        raise error("Invalid module source", '"sshkey" must be a private key in Base64.') from None
    with tempfile.NamedTemporaryFile() as file:
        file.write(key)
        file.flush()
        yield {"GIT_SSH_COMMAND": f"{os.environ.get('GIT_SSH_COMMAND') or 'ssh'} -i {shlex.quote(file.name)}"}


def _run(command: list[str], folder: Path, variables: Mapping[str, str]) -> None:
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        result = subprocess.run(
            command,
            cwd=folder,
            env={**environment, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise error("Cannot download the module", f"Its source needs {command[0]}, which is not installed.") from None
    if result.returncode:
        detail = f"{command[0]} {command[1]} failed: {without_secrets(result.stderr.strip())}"
        raise error("Cannot download the module", detail)
