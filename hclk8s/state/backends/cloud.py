"""The remote backend and the cloud block. Terraform's state can be read there, and nothing can be written."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from urllib.parse import quote, urlencode, urljoin

from hclk8s.base.http import Client, bearer_token
from hclk8s.config.cli_settings import CliSettings
from hclk8s.hcl.diagnostics import error
from hclk8s.state.backends.place import Lock, Place, Stored
from hclk8s.state.backends.service import ATTEMPTS, CONNECT_SECONDS, READ_SECONDS, Refused, Service
from hclk8s.state.locking.holder import Holder, LockInfo


class RemoteVariable(NamedTuple):
    name: str
    #: None if it is sensitive, since the server then gives it only to its own runs.
    text: str | None
    is_hcl: bool
    #: Whether it is set as TF_VAR_name, which every variables file beats.
    is_environment: bool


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
        self.has_default_workspace = bool(self._chosen.get("name"))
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

    def _name_of(self, workspace: str) -> str:
        return str(self._chosen.get("name") or workspace)

    def place(self, workspace: str) -> Place:
        name = self._name_of(workspace)
        return _Workspace(self, name, f"{self._host}/{self.arguments['organization']}/{name}")

    def _about(self, name: str) -> tuple[str, Any]:
        """A workspace's address and attributes."""
        found = self._client.send("GET", f"{self._api}/{self._organization}/workspaces/{quote(name, '')}", 200, 404)
        if found.status_code == 404:  # That is also its answer to a token without the right.
            raise Refused(f'there is no workspace "{name}", or this token may not read it')
        data = found.json()["data"]
        return f"{self._api}/workspaces/{quote(data['id'], '')}", data.get("attributes") or {}

    def variables(self, workspace: str) -> list[RemoteVariable]:
        """The input variables that a run there would get. An older server cannot list those of variable sets."""
        url, attributes = self._about(self._name_of(workspace))
        if attributes.get("execution-mode") == "local":
            return []
        listed = list(self._listed(f"{url}/all-vars", {}, 404)) or self._listed(f"{url}/vars", {}, 404)
        found = []
        for each in (item["attributes"] for item in listed):
            name, is_environment = each["key"], each["category"] == "env"
            if not is_environment or name.startswith("TF_VAR_"):
                text = None if each.get("sensitive") else each.get("value") or ""
                name = name.removeprefix("TF_VAR_") if is_environment else name
                found.append(RemoteVariable(name, text, bool(each.get("hcl")), is_environment))
        return found

    def _listed(self, url: str, query: Mapping[str, str], *meaning_none: int) -> Iterator[Any]:
        page = 1
        while page:
            reply = self._client.send("GET", f"{url}?{urlencode({**query, 'page[number]': page})}", 200, *meaning_none)
            found = reply.json() if reply.status_code == 200 else {"data": []}
            yield from found["data"]
            page = found.get("meta", {}).get("pagination", {}).get("next-page")

    def fetch(self, name: str) -> Stored:
        url = f"{self._about(name)[0]}/current-state-version"
        if (version := self._client.send("GET", url, 200, 404)).status_code == 404:
            return Stored()
        download = urljoin(url, version.json()["data"]["attributes"]["hosted-state-download-url"])
        return Stored(self._client.send("GET", download, 200).content, version.json()["data"]["id"])

    def workspaces(self) -> list[str]:
        if self._chosen.get("name"):
            return []
        prefix = self._chosen.get("prefix") or ""
        if not (prefix or self._chosen.get("tags")):  # The block leaves the name to the variable.
            return [self.environ["TF_WORKSPACE"]] if self.environ.get("TF_WORKSPACE") else []
        search = {"search[name]": prefix} if prefix else self._search()
        found = self._listed(f"{self._api}/{self._organization}/workspaces", search)
        names = (each["attributes"]["name"] for each in found)
        return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]

    def _search(self) -> dict[str, str]:
        tags = self._chosen.get("tags") or ()
        search = {"search[tags]": ",".join(tags)}
        for index, (key, value) in enumerate(tags.items() if isinstance(tags, dict) else ()):
            search |= {f"filter[tagged][{index}][key]": key, f"filter[tagged][{index}][value]": value}
        if project := self._chosen.get("project") or self.environ.get("TF_CLOUD_PROJECT"):
            projects = self._listed(f"{self._api}/{self._organization}/projects", {"filter[names]": project}, 404)
            if found := [each["id"] for each in projects if each["attributes"]["name"] == project]:
                search["filter[project][id]"] = found[0]
        return search

    def close(self) -> None:
        self._client.close()


class Remote(Cloud):
    type = "remote"

    def _name_of(self, workspace: str) -> str:
        if name := self._chosen.get("name"):
            if workspace != "default":
                raise error("This backend has one workspace", f'The block names "{name}", so "{workspace}" is none.')
            return str(name)
        prefix = self._chosen.get("prefix") or ""
        return prefix + workspace.removeprefix(prefix)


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
