"""Terraform's own settings file, with its tokens, hosts and ways to install providers."""

import json
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import urljoin

from hclk8s.config.bodies import with_blocks
from hclk8s.config.fetching.web import get, speaking_to
from hclk8s.config.static_forms import constant
from hclk8s.hcl.diagnostics import DiagnosticError, Source, error
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.syntax import Block, Body
from hclk8s.hcl.types import STRING, ListType, MapType, Type
from hclk8s.hcl.values import Value

_BLOCKS = {"credentials": 1, "credentials_helper": 1, "host": 1, "provider_installation": 0}


class CliSettings:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self._services: dict[tuple[str, str], str] = {}

    def token(self, host: str) -> str:
        for name, token in self.environ.items():
            if name.startswith("TF_TOKEN_") and name[9:].replace("__", "-").replace("_", ".").lower() == host:
                return token
        return self._of_host("credentials", host, "token", STRING) or self._from_helper(host)

    def _from_helper(self, host: str) -> str:
        for block in self._blocks("credentials_helper")[-1:]:
            program = Path(
                self.environ.get("HOME", ""),
                ".terraform.d",
                "plugins",
                f"terraform-credentials-{''.join(block.labels)}",
            )
            command = [program, *(self.argument(block.body, "args", ListType(STRING)) or ()), "get", host]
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
            url = (self._of_host("host", host, "services", MapType(STRING)) or {}).get(service)
            if url is None:
                page = get(f"https://{host}/.well-known/terraform.json", self.token(host))
                with speaking_to(host, f'server of "{service}"'):
                    url = urljoin(page.url, json.loads(page.content)[service])
            self._services[host, service] = url.rstrip("/")
        return self._services[host, service]

    @property
    def plugin_cache(self) -> Path | None:
        given = [self.argument(body, "plugin_cache_dir", STRING) for body in reversed(self._bodies)]
        text = self.environ.get("TF_PLUGIN_CACHE_DIR") or next(filter(None, given), "")
        expanded = re.sub(r"\$(\w+)", lambda found: self.environ.get(found[1], ""), text)
        return Path(expanded).absolute() if text else None

    @property
    def installation(self) -> Body | None:
        """The body of the `provider_installation` block."""
        blocks = self._blocks("provider_installation")
        return blocks[-1].body if blocks else None

    @staticmethod
    def argument(body: Body, name: str, wanted: Type) -> Value:
        with _quoting_nothing():
            return constant(body.attributes[name], wanted) if name in body.attributes else None

    def _of_host(self, block_type: str, host: str, name: str, wanted: Type) -> Value:
        blocks = [each for each in self._blocks(block_type) if each.labels and each.labels[0].lower() == host]
        return self.argument(blocks[-1].body, name, wanted) if blocks else None

    def _blocks(self, block_type: str) -> list[Block]:
        return [block for body in self._bodies for block in body.blocks if block.type == block_type]

    @cached_property
    def _bodies(self) -> list[Body]:
        chosen, home = self.environ.get("TF_CLI_CONFIG_FILE"), self.environ.get("HOME")
        paths = [Path(chosen)] if chosen else _usual_files(home, self.environ.get("XDG_CONFIG_HOME"))
        with _quoting_nothing():
            sources = [read_source(path, str(path)) for path in paths if path.is_file()]
            # The file is in the old HCL, where this block has quoted names. As a map, today's syntax reads it alike.
            texts = [
                Source(each.name, re.sub(r"\bdev_overrides\s*\{", "dev_overrides = {", each.text)) for each in sources
            ]
            return [with_blocks(parse_file(each, has_secrets="credentials" in each.text), _BLOCKS) for each in texts]


def _usual_files(home: str | None, xdg: str | None) -> list[Path]:
    """The later ones win."""
    folders = [Path(place, name) for place, name in ((xdg, "opentofu"), (home, ".terraform.d")) if place]
    found = [
        path
        for folder in folders
        for pattern in ("*.tfrc", "*.tfrc.json", "tofurc")
        for path in sorted(folder.glob(pattern))
    ]
    return found + [Path(home, name) for name in (".terraformrc", ".tofurc") if home]


@contextmanager
def _quoting_nothing() -> Iterator[None]:
    """Only the place of a mistake is told, since the line may hold a token."""
    try:
        yield
    except DiagnosticError as failure:
        problem = failure.diagnostics[0]
        raise error(
            "Cannot read Terraform's settings", f"{problem.span or problem.detail}: {problem.summary}."
        ) from None
