"""Reaching a container in Azure, by the first way of logging in that the backend's arguments allow."""

import base64
import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from hclk8s.base.http import Client, Tls, bearer_token
from hclk8s.state.backends.service import (
    ATTEMPTS,
    CONNECT_SECONDS,
    READ_SECONDS,
    Refused,
)

#: For an emulator or a private endpoint: the address of the account's blob service.
ENDPOINT_VARIABLE = "HCLK8S_AZURE_ENDPOINT"


class _Cloud(NamedTuple):
    storage: str
    login: str
    management: str
    #: The audience of a token from GitHub.
    audience: str = "api://AzureADTokenExchange"


_CLOUDS = {
    "public": _Cloud("core.windows.net", "login.microsoftonline.com", "https://management.azure.com"),
    "usgovernment": _Cloud(
        "core.usgovcloudapi.net",
        "login.microsoftonline.us",
        "https://management.usgovcloudapi.net",
        "api://AzureADTokenExchangeUSGov",
    ),
    "china": _Cloud(
        "core.chinacloudapi.cn",
        "login.chinacloudapi.cn",
        "https://management.chinacloudapi.cn",
        "api://AzureADTokenExchangeChina",
    ),
}
_CLOUDS |= dict.fromkeys(("global", "canary"), _CLOUDS["public"])
_CLOUDS |= dict.fromkeys(("usgovernmentl4", "usgovernmentl5", "dod"), _CLOUDS["usgovernment"])


class AzureLogin:
    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        self._given, self._folder, self._environ = arguments, folder, environ
        self._account = arguments["storage_account_name"]
        # Terraform honours this variable, and the SDK's HTTP library does not.
        self._verify: str | bool = environ.get("SSL_CERT_FILE") or True
        self._timeout = float(arguments.get("timeout_seconds") or READ_SECONDS)
        logging.getLogger("azure").addHandler(logging.NullHandler())

    def container(self) -> Any:
        with _without_aiohttp():
            from azure.storage.blob import ContainerClient

        given = self._given
        credential: Any
        if given.get("access_key") or not (given.get("sas_token") or given.get("use_azuread_auth")):
            credential = {"account_name": self._account, "account_key": given.get("access_key") or self._account_key()}
        else:
            credential = given.get("sas_token") or self._identity()
        return ContainerClient(
            self._environ.get(ENDPOINT_VARIABLE) or self._blob_endpoint(),
            given["container_name"],
            credential,
            connection_verify=self._verify,
            connection_timeout=CONNECT_SECONDS,
            read_timeout=self._timeout,
            retry_total=ATTEMPTS - 1,
            initial_backoff=0.5,
            increment_base=1,
            random_jitter_range=0.5,
        )

    def _blob_endpoint(self) -> str:
        """An account in a DNS zone has an address that cannot be told from its name."""
        if not self._given.get("lookup_blob_endpoint"):
            return f"https://{self._account}.blob.{self._cloud.storage}"
        if not self._given.get("resource_group_name"):
            raise Refused("lookup_blob_endpoint needs resource_group_name")
        return str(self._ask_management("GET")["properties"]["primaryEndpoints"]["blob"])

    @cached_property
    def _cloud(self) -> _Cloud:
        if host := self._given.get("metadata_host"):
            found = self._json("GET", f"https://{host}/metadata/endpoints?api-version=2022-09-01")
            login = found.get("authentication", {}).get("loginEndpoint", "")
            return _Cloud(found["suffixes"]["storage"], login, found.get("resourceManager", "").rstrip("/"))
        if (name := (self._given.get("environment") or "public").lower()) not in _CLOUDS:
            raise Refused(f"its environment must be one of {', '.join(_CLOUDS)}")
        return _CLOUDS[name]

    def _identity(self) -> Any:
        from azure import identity

        given = self._given
        tenant, client = given.get("tenant_id", ""), self._text("client_id", "client_id_file_path")
        options: dict[str, Any] = {"authority": self._cloud.login, "connection_verify": self._verify}
        if given.get("metadata_host"):  # Such a cloud is unknown to the public one, which would be asked about it.
            options["disable_instance_discovery"] = True
        if given.get("client_certificate") or given.get("client_certificate_path"):
            certificate = base64.b64decode(given.get("client_certificate", ""))
            certificate = certificate or self._path(given["client_certificate_path"]).read_bytes()
            options |= {"certificate_data": certificate, "password": given.get("client_certificate_password")}
            return identity.CertificateCredential(tenant, client, **options)
        if secret := self._text("client_secret", "client_secret_file_path"):
            return identity.ClientSecretCredential(tenant, client, secret, **options)
        # A block that a pipeline shares with people has use_oidc, and their machines have no token.
        if given.get("use_oidc") and any(map(given.get, ("oidc_token", "oidc_token_file_path", "oidc_request_url"))):
            return identity.ClientAssertionCredential(tenant, client, self._oidc_token, **options)
        if given.get("use_msi"):
            if given.get("msi_endpoint") and not self._environ.get("MSI_ENDPOINT"):
                return _ManagedIdentity(given["msi_endpoint"], client)
            return identity.ManagedIdentityCredential(client_id=client or None)
        if given.get("use_aks_workload_identity"):
            return identity.WorkloadIdentityCredential(tenant_id=tenant or None, client_id=client or None, **options)
        if given.get("use_cli", True):
            return identity.AzureCliCredential(tenant_id=tenant)
        raise Refused("the block gives no way to log in")

    def _oidc_token(self) -> str:
        if token := self._text("oidc_token", "oidc_token_file_path"):
            return token
        if not (url := self._given.get("oidc_request_url")):
            raise Refused("its oidc_token_file_path names an empty file")
        given, token = self._given, self._given.get("oidc_request_token", "")
        if connection := given.get("ado_service_connection_id") or given.get("ado_pipeline_service_connection_id"):
            query = {"api-version": "7.1", "serviceConnectionId": connection}
            return str(self._json("POST", url, token, **query)["oidcToken"])
        return str(self._json("GET", url, token, audience=self._cloud.audience)["value"])

    def _account_key(self) -> str:
        """Without use_azuread_auth, an identity serves only to fetch the account's key."""
        if not self._given.get("resource_group_name"):
            raise Refused("it needs access_key, sas_token, use_azuread_auth or resource_group_name")
        return str(self._ask_management("POST", "/listKeys")["keys"][0]["value"])

    def _ask_management(self, method: str, action: str = "") -> Any:
        """Make a request about the storage account."""
        management, identity, group = self._cloud.management, self._identity(), self._given["resource_group_name"]
        token = identity.get_token(f"{management}/.default").token
        subscription = self._given.get("subscription_id") or _subscription_of_cli()
        path = f"subscriptions/{quote(subscription, '')}/resourceGroups/{quote(group, '')}"
        path += f"/providers/Microsoft.Storage/storageAccounts/{quote(self._account, '')}"
        return self._json(method, f"{management}/{path}{action}?api-version=2023-01-01", token)

    def _json(self, method: str, url: str, token: str = "", **query: str) -> Any:
        if query:
            url += ("&" if "?" in url else "?") + urlencode(query)
        # The second variable is the one that the SDK, and Azure's own command line, go by.
        tls = Tls(authority_file=self._environ.get("SSL_CERT_FILE") or self._environ.get("REQUESTS_CA_BUNDLE"))
        with closing(Client(bearer_token(token), timeout=self._timeout, tls=tls)) as client:
            return client.send(method, url, headers={"Content-Type": "application/json"}).json()

    def _text(self, name: str, file_name: str) -> str:
        text, path = self._given.get(name, "").strip(), self._given.get(file_name)
        in_file = self._path(path).read_text("utf-8-sig").strip() if path else ""
        if text and in_file and text != in_file:
            raise Refused(f"its {name} differs from the one in {file_name}")
        return str(text or in_file)

    def _path(self, text: str) -> Path:
        return self._folder / os.path.expanduser(text)


class _ManagedIdentity(NamedTuple):
    """A credential that asks `msi_endpoint`. The SDK's own takes another address only from the process's variables."""

    endpoint: str
    client_id: str

    def get_token(self, scope: str, **_: object) -> Any:
        from azure.core.credentials import AccessToken

        query = {"api-version": "2018-02-01", "resource": scope.removesuffix(".default")}
        query |= {"client_id": self.client_id} if self.client_id else {}
        with closing(Client({}, timeout=READ_SECONDS)) as client:
            found = client.send("GET", f"{self.endpoint}?{urlencode(query)}", headers={"Metadata": "true"}).json()
        return AccessToken(found["access_token"], int(time.time()) + int(found.get("expires_in") or 0))


@contextmanager
def _without_aiohttp() -> Iterator[None]:
    """The SDK imports that if it can, only for its asynchronous clients. It would add 0.12 s to a plan of 0.95 s."""
    modules: dict[str, Any] = sys.modules
    is_hidden = modules.setdefault("aiohttp", None) is None
    try:
        yield
    finally:
        if is_hidden:
            modules.pop("aiohttp", None)


def _subscription_of_cli() -> str:
    command = ["az", "account", "show", "--query=id", "--output=tsv"]
    try:
        return subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        raise Refused('it needs subscription_id, since "az account show" names none') from None
