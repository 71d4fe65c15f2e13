"""The remote backend and the cloud block. Terraform's state can be read there, and nothing can be written."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, urlencode, urljoin

from hclk8s.config.cli_settings import CliSettings
from hclk8s.hcl.diagnostics import error
from hclk8s.state.backends.http_client import HttpClient
from hclk8s.state.backends.service import (
    Refused,
    Service,
)


class Cloud(Service):
    type = "remote or cloud"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        (organization,) = self.required("organization")
        self._host = (arguments.get("hostname") or "app.terraform.io").lower()
        self._settings = CliSettings(environ)
        chosen = arguments.get("workspaces") or {}
        self._chosen = chosen[0] if isinstance(chosen, list) else chosen
        self.description = f"{self._host}/{organization}/{self._chosen.get('name') or self._chosen.get('prefix') or ''}"
        self._organization = f"organizations/{quote(organization, '')}"
        if not (token := arguments.get("token") or self._settings.token(self._host)):
            variable = "TF_TOKEN_" + self._host.replace("-", "__").replace(".", "_")
            raise error(
                f"There is no token for {self._host}",
                f'Set {variable}, or run "terraform login". To do without, set HCLK8S_BACKEND.',
            )
        self._client = HttpClient({}, {"Authorization": f"Bearer {token}"})

    @cached_property
    def _api(self) -> str:
        return self._settings.service_url(self._host, "tfe.v2")

    def terraform_name(self, workspace: str) -> str:
        return str(self._chosen.get("name") or (self._chosen.get("prefix") or "") + workspace)

    def terraform_state(self, workspace: str) -> bytes:
        name = self.terraform_name(workspace)
        found = self._client.send("GET", f"{self._api}/{self._organization}/workspaces/{quote(name, '')}", 200, 404)
        if found.status == 404:  # That is also its answer to a token without the right.
            raise Refused(f'there is no workspace "{name}", or this token may not read it')
        url = f"{self._api}/workspaces/{quote(found.json()['data']['id'], '')}/current-state-version"
        if (version := self._client.send("GET", url, 200, 404)).status == 404:
            return b""
        download = urljoin(url, version.json()["data"]["attributes"]["hosted-state-download-url"])
        return self._client.send("GET", download, 200).data

    def terraform_workspaces(self) -> list[str]:
        prefix, tags = self._chosen.get("prefix") or "", self._chosen.get("tags") or ()
        search = {"search[name]": prefix} if prefix else {"search[tags]": ",".join(tags)}
        names: list[str] = []
        page = None if self._chosen.get("name") else 1
        while page:
            query = urlencode(search | {"page[number]": page})
            found = self._client.send("GET", f"{self._api}/{self._organization}/workspaces?{query}", 200).json()
            names += [each["attributes"]["name"] for each in found["data"]]
            page = found.get("meta", {}).get("pagination", {}).get("next-page")
        return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]

    def terraform_lock(self, workspace: str) -> None:
        return None

    def get(self, name: str) -> None:
        return None

    def names(self, prefix: str) -> list[str]:
        return []

    def put(self, name: str, content: bytes, expected: str) -> NoReturn:
        self.delete(name)

    def delete(self, name: str) -> NoReturn:
        raise error(
            "This backend is read only",
            f"hclk8s reads Terraform's state at {self.description}, and cannot keep its own there. "
            "Say where to keep it with HCLK8S_BACKEND, such as HCLK8S_BACKEND=kubernetes.",
        )
