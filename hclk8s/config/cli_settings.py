"""The CLI settings of Terraform and OpenTofu: where they are, and their tokens, hosts and plugin cache."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import urljoin

from hclk8s.base.platforms import this_platform
from hclk8s.config.fetching.web import Patience, get, speaking_to
from hclk8s.config.settings_syntax import Section, parse_settings
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.parser import read_source


def comparable_host(host: str) -> str:
    return host.lower().removesuffix(":443")


class CliSettings:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.home = Path(environ.get("HOME") or os.path.expanduser("~"))
        #: The one file to read, if a variable names it.
        self.named_file = environ.get("TF_CLI_CONFIG_FILE") or environ.get("TERRAFORM_CONFIG")
        self._services: dict[tuple[str, str], str] = {}

    def blocks(self, block_type: str) -> list[Section]:
        return _blocks(self._files, block_type)

    def only_block(self, block_type: str) -> Section | None:
        found = self.blocks(block_type)
        if len(found) > 1:
            raise found[1].mistake(f"There is a {block_type} block already, at {found[0].path}:{found[0].line}.")
        return found[0] if found else None

    def token(self, host: str) -> str:
        host = comparable_host(host)
        for name, token in self.environ.items():
            if name.startswith("TF_TOKEN_") and name[9:].replace("__", "-").replace("_", ".").lower() == host:
                return token
        block = self._of_host("credentials", host)
        return (block and block.get("token", str)) or self._from_helper(host)

    def _from_helper(self, host: str) -> str:
        for name, block in self._labelled("credentials_helper")[-1:]:
            name = f"terraform-credentials-{name}"
            folders = [each / inner for each in self._own_plugin_folders for inner in ("", this_platform())]
            found = [path for each in folders for path in (*each.glob(name), *sorted(each.glob(f"{name}_v*"))[::-1])]
            program = found[0] if found else folders[0] / name
            command = [str(program), *(block.strings("args") or ()), "get", host]
            try:
                answer = subprocess.run(
                    command, env=dict(self.environ), capture_output=True, check=True, stdin=subprocess.DEVNULL
                )
                return str(json.loads(answer.stdout).get("token") or "")
            except (OSError, subprocess.CalledProcessError, ValueError, AttributeError):
                raise error("The credentials helper has failed", f"{program} gave no answer for {host}.") from None
        return ""

    def service_url(self, host: str, service: str) -> str:
        """Where the host offers a service such as `modules.v1`, with no slash at the end."""
        if (host, service) not in self._services:
            discovery = f"https://{host}/.well-known/terraform.json"
            if block := self._of_host("host", comparable_host(host)):
                # The block stands for the host's whole answer, so it also keeps us from services that it leaves out.
                given = [url for _, each in block.sections("services") if (url := each.get(service, str))]
                if not given:
                    raise block.mistake(f'The block for {host} has no service "{service}".')
                url = urljoin(discovery, given[-1])
            else:
                page = get(discovery, self.token(host), patience=self.registry_patience)
                with speaking_to(host, f'server of "{service}"'):
                    url = urljoin(page.url, json.loads(page.content)[service])
            self._services[host, service] = url.rstrip("/")
        return self._services[host, service]

    @cached_property
    def registry_patience(self) -> Patience:
        def chosen(variable: str, name: str, default: int) -> int:
            given = (block.get(name, int) for block in self.blocks("registry_protocols"))
            return self._count(variable) or next((each for each in given if each is not None), default)

        retries = chosen("TF_REGISTRY_DISCOVERY_RETRY", "retry_count", 1)
        seconds = chosen("TF_REGISTRY_CLIENT_TIMEOUT", "request_timeout_seconds", 0)
        return Patience(retries, seconds) if seconds > 0 else Patience(retries)

    @property
    def download_retries(self) -> int:
        return self._count("TF_PROVIDER_DOWNLOAD_RETRY") or 2

    @property
    def plugin_cache(self) -> Path | None:
        written = next(filter(None, (each.get("plugin_cache_dir", str) for each in self._files)), "")
        expanded = re.sub(r"\$(?:(\w+)|\{([^}]*)\})", lambda found: self.environ.get(found[1] or found[2], ""), written)
        text = self.environ.get("TF_PLUGIN_CACHE_DIR") or expanded
        return Path(text) if text else None

    @property
    def trusts_plugin_cache(self) -> bool:
        """Whether a cached plugin is taken although the lock file has no hash to check it by."""
        name = "plugin_cache_may_break_dependency_lock_file"
        is_set = self.environ.get(f"TF_{name.upper()}", "") not in ("", "0")
        return is_set or any(each.get(name, bool) for each in self._files)

    @property
    def implied_mirrors(self) -> list[Path]:
        """The user's and the system's folders of plugins, in the order of OpenTofu's `provider_source.go`."""
        if sys.platform == "darwin":
            shared = [each / "Library/Application Support/io.terraform" for each in (self.home, Path("/"))]
        else:
            own = self.environ.get("XDG_DATA_HOME") or self.home / ".local/share"
            others = (self.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
            shared = [Path(each, "terraform") for each in (own, *others) if Path(each).is_absolute()]
        return [*self._own_plugin_folders, *(each / "plugins" for each in shared)]

    @property
    def _own_plugin_folders(self) -> list[Path]:
        return [each / "plugins" for each in self._own_folders("XDG_DATA_HOME")]

    def _own_folders(self, variable: str) -> list[Path]:
        xdg = self.environ.get(variable)
        return [self.home / ".terraform.d", *([Path(xdg, "opentofu")] if xdg else [])]

    def _count(self, variable: str) -> int:
        text = self.environ.get(variable, "")
        return int(text) if text.isdecimal() else 0

    def _of_host(self, block_type: str, host: str) -> Section | None:
        return {comparable_host(name): block for name, block in self._labelled(block_type)}.get(host)

    def _labelled(self, block_type: str) -> list[tuple[str, Section]]:
        """The later ones win. Logins count even in a file that OpenTofu passes over, since Terraform may read that."""
        return [each for block in _blocks([*self._passed_over, *self._files], block_type) for each in block.sections()]

    @cached_property
    def _files(self) -> list[Section]:
        return [_read(path) for path in self._paths[0]]

    @cached_property
    def _passed_over(self) -> list[Section]:
        return [_read(path) for path in self._paths[1]]

    @cached_property
    def _paths(self) -> tuple[list[Path], list[Path]]:
        """The files that OpenTofu reads, which are the first main file and those of the first folder, and the rest."""
        if self.named_file:
            return [Path(self.named_file)] if os.path.exists(self.named_file) else [], []
        folders = self._own_folders("XDG_CONFIG_HOME")
        usual = (self.home / ".tofurc", self.home / ".terraformrc", *(each / "tofurc" for each in folders[1:]))
        mains = [path for path in usual if os.path.exists(path)]
        listed = [sorted([*each.glob("*.tfrc"), *each.glob("*.tfrc.json")]) for each in folders if os.path.isdir(each)]
        first, *others = listed or [[]]
        return [*mains[:1], *first], [*mains[1:], *(path for each in others for path in each)]


def _blocks(files: list[Section], block_type: str) -> list[Section]:
    return [block for file in files for _, block in file.sections(block_type)]


def _read(path: Path) -> Section:
    return _read_pipe(path) if path.is_fifo() else parse_settings(path, read_source(path, str(path)).text)


@cache
def _read_pipe(path: Path) -> Section:
    """A second reading would find it empty, and its limits would be lost."""
    return parse_settings(path, path.read_text("utf-8-sig", errors="replace"))
