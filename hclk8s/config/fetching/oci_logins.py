"""Which login an OCI repository gets: that of the settings, of a Docker-style file, or of a credential helper.

As in OpenTofu, the one that names most of the repository's address wins, and among equals the first.
"""

from __future__ import annotations

import base64
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from hclk8s.base.structs import showing
from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.settings_syntax import Section
from hclk8s.hcl.diagnostics import error

_HELPER = "docker_credentials_helper"
_STYLES = (("username", "password"), ("access_token", "refresh_token"), (_HELPER,))


class Login(Struct, frozen=True):
    username: str = ""
    password: str = ""
    access_token: str = ""
    refresh_token: str = ""

    __repr__ = showing("username")


class _Candidate(NamedTuple):
    #: The start of the addresses that it serves, in segments. With none, it serves all.
    prefix: list[str]
    #: A login, or the name of the helper to ask for one.
    login: Login | str


def login_for(address: str, settings: CliSettings) -> Login:
    """The login for `HOST/NAME`, which is empty if there is none."""
    segments = address.split("/")
    fitting = [each for each in _candidates(settings) if segments[: len(each.prefix)] == each.prefix]
    login = max(fitting, key=lambda each: len(each.prefix)).login if fitting else Login()
    return login if isinstance(login, Login) else _ask_helper(login, segments[0], settings)


def _candidates(settings: CliSettings) -> Iterator[_Candidate]:
    seen = set()
    for prefix, block in (each for outer in settings.blocks("oci_credentials") for each in outer.sections()):
        if prefix in seen:
            raise block.mistake("There is an oci_credentials block for that address already.")
        seen.add(prefix)
        yield _Candidate(prefix.split("/"), _explicit_login(prefix, block))
    defaults = settings.only_block("oci_default_credentials") or Section(Path(), 0)
    if defaults.get(_HELPER, str) is not None:
        yield _Candidate([], defaults.required(_HELPER))
    listed = defaults.strings("docker_style_config_files")
    if defaults.get("discover_ambient_credentials", bool) is False:
        if listed is not None:
            raise defaults.mistake('"docker_style_config_files" needs "discover_ambient_credentials".')
        return
    for path in _usual_files(settings) if listed is None else [defaults.path.parent / each for each in listed]:
        try:
            yield from list(_in_docker_file(path))
        except (OSError, ValueError, TypeError, AttributeError):
            if listed is not None:
                raise defaults.mistake(f"{path} cannot be read as a Docker-style file of logins.") from None


def _explicit_login(prefix: str, block: Section) -> Login | str:
    styles = [names for names in _STYLES if any(block.get(name, str) is not None for name in names)]
    if len(styles) != 1 or any(block.get(name, str) is None for name in styles[0]):
        raise block.mistake(f"The block needs one of: {'; '.join(' and '.join(names) for names in _STYLES)}.")
    if _HELPER not in styles[0]:
        return Login(**{name: block.get(name, str) or "" for name in styles[0]})
    if "/" in prefix:
        raise block.mistake("A credential helper serves a whole registry, so the label may have no path.")
    return block.required(_HELPER)


def _usual_files(settings: CliSettings) -> Iterator[Path]:
    if sys.platform == "darwin":
        yield settings.home / ".config/containers/auth.json"
    elif runtime := settings.environ.get("XDG_RUNTIME_DIR"):
        yield Path(runtime, "containers/auth.json")
    yield Path(settings.environ.get("XDG_CONFIG_HOME") or settings.home / ".config", "containers/auth.json")
    yield settings.home / ".docker/config.json"
    yield settings.home / ".dockercfg"


def _in_docker_file(path: Path) -> Iterator[_Candidate]:
    document = json.loads(path.read_bytes())
    for prefix, entry in (document.get("auths") or {}).items():
        if entry and entry.get("auth"):
            username, _, password = base64.b64decode(entry["auth"]).decode().partition(":")
            yield _Candidate(prefix.split("/"), Login(username, password))
    yield from (_Candidate([host], str(name)) for host, name in (document.get("credHelpers") or {}).items() if name)
    if name := document.get("credsStore"):
        yield _Candidate([], str(name))


def _ask_helper(name: str, host: str, settings: CliSettings) -> Login:
    program = f"docker-credential-{name}"
    failure = error("The credentials helper has failed", f"{program} gave no answer for {host}.")
    if re.search(r"[/\\]", name):
        raise failure
    try:
        answer = subprocess.run(
            [program, "get"], input=f"https://{host}".encode(), env=settings.environ, capture_output=True, check=False
        )
        if answer.returncode and b"credentials not found" in answer.stdout:
            return Login()
        answer.check_returncode()
        found = json.loads(answer.stdout)
        username, secret = str(found["Username"]), str(found["Secret"])
    except (OSError, subprocess.CalledProcessError, ValueError, LookupError, TypeError):
        raise failure from None
    return Login(refresh_token=secret) if username == "<token>" else Login(username, secret)
