"""The remote backend and the cloud block. Terraform's state can be read there, and nothing can be written."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, urlencode, urljoin

from hclk8s.base.http import Client, bearer_token
from hclk8s.config.cli_settings import CliSettings
from hclk8s.hcl.diagnostics import error
from hclk8s.state.backends.place import Lock, Place, Stored
from hclk8s.state.backends.service import ATTEMPTS, CONNECT_SECONDS, READ_SECONDS, Refused, Service
from hclk8s.state.locking.holder import Holder, LockInfo


class Cloud(Service):
    type = "cloud"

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
                f'Set {variable}, or run "terraform login".',
            )
        self._client = Client(bearer_token(token), timeout=(CONNECT_SECONDS, READ_SECONDS), retries=ATTEMPTS - 1)

    @cached_property
    def _api(self) -> str:
        return self._settings.service_url(self._host, "tfe.v2")

    def place(self, workspace: str) -> Place:
        name = self._chosen.get("name") or (self._chosen.get("prefix") or "") + workspace
        return _Workspace(self, name, f"{self._host}/{self.arguments['organization']}/{name}")

    def fetch(self, name: str) -> Stored:
        found = self._client.send("GET", f"{self._api}/{self._organization}/workspaces/{quote(name, '')}", 200, 404)
        if found.status_code == 404:  # That is also its answer to a token without the right.
            raise Refused(f'there is no workspace "{name}", or this token may not read it')
        url = f"{self._api}/workspaces/{quote(found.json()['data']['id'], '')}/current-state-version"
        if (version := self._client.send("GET", url, 200, 404)).status_code == 404:
            return Stored()
        download = urljoin(url, version.json()["data"]["attributes"]["hosted-state-download-url"])
        return Stored(self._client.send("GET", download, 200).content, version.json()["data"]["id"])

    def workspaces(self) -> list[str]:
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

    def close(self) -> None:
        self._client.close()


class Remote(Cloud):
    type = "remote"


class _Workspace(Place):
    def __init__(self, service: Cloud, name: str, description: str) -> None:
        self._service, self._name, self.description = service, name, description
        self.lock = _Unlockable(description)

    def get(self) -> Stored:
        return self._service.fetch(self._name)

    def put(self, content: bytes, expected: str) -> NoReturn:
        _refuse(self.description)

    def delete(self) -> NoReturn:
        _refuse(self.description)


class _Unlockable(Lock):
    def __init__(self, description: str) -> None:
        self._description = description

    def acquire(self, ours: LockInfo) -> NoReturn:
        _refuse(self._description)

    def renew(self, ours: LockInfo) -> bool:
        return False

    def release(self, ours: LockInfo) -> None:
        return None

    def holder(self) -> NoReturn:
        _refuse(self._description)

    def force(self, holder: Holder) -> NoReturn:
        _refuse(self._description)


def _refuse(description: str) -> NoReturn:
    raise error(
        "This backend is read only",
        f"hclk8s can read the state at {description}, but not lock or write it. Choose another place with "
        "HCLK8S_BACKEND, such as HCLK8S_BACKEND=kubernetes, and then copy the state there:\n"
        "  terraform state pull | hclk8s state import-terraform -",
    )
