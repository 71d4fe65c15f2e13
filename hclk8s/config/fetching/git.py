"""Cloning a module with the user's own git, so that their credentials and settings apply."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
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
    if unknown := sorted(parameters.keys() - {"ref", "depth"}):
        raise error("Invalid module source", f'A git source takes "ref" and "depth", but not {unknown[0]!r}.')
    if ref.startswith("-") or not ref.isprintable():
        raise error("Invalid module source", f"{ref!r} is not the name of a branch, tag or commit.")
    if not re.fullmatch("[0-9]*", depth):
        raise error("Invalid module source", '"depth" must be a whole number.')
    if depth.strip("0"):
        branch = [f"--branch={ref}"] if ref else []
        _git(destination.parent, "clone", f"--depth={depth}", *branch, "--", url, destination.name)
    else:
        _git(destination.parent, "clone", "--", url, destination.name)
        if ref:
            _git(destination, "checkout", ref, "--")
    if (destination / ".gitmodules").exists():
        _git(destination, "submodule", "update", "--init", "--recursive")


def _git(folder: Path, command: str, *arguments: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        result = subprocess.run(
            ["git", command, "--quiet", *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise error("Cannot download the module", "Its source is a git repository, and git is not installed.") from None
    if result.returncode:
        raise error("Cannot download the module", f"git {command} failed: {without_secrets(result.stderr.strip())}")
