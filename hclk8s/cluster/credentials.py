"""Who we are to the cluster: fetched at first use, and renewed once for all threads."""

import math
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from kubernetes.client.configuration import Configuration
from kubernetes.config.config_exception import ConfigException
from msgspec import Struct

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import showing
from hclk8s.cluster.kubeconfig import ORIGIN, Entry
from hclk8s.cluster.target import Target
from hclk8s.cluster.tls import KeyPair, client_key_pair
from hclk8s.hcl.diagnostics import DiagnosticError, error

#: What the Python client turns into an Authorization header. It never sees a key, as it would write it to disk.
_LOADER_KEYS = ("auth-provider", "token", "tokenFile", "username", "password")
#: Token files are rotated, and auth providers' tokens run out.
_RELOAD_SECONDS = 60
#: A token is renewed this long before it expires, so that it does not expire on the way.
_EXPIRY_MARGIN = 10
#: For this long, a plugin's failure is given to every thread that asks, rather than produced again by each.
_FAILURE_SECONDS = 10


class Credential(Struct, frozen=True, eq=False):
    headers: Mapping[str, str]
    pair: KeyPair | None = None
    renew_at: float = math.inf

    __repr__ = showing("pair", "renew_at")


class Credentials:
    def __init__(self, target: Target, folder: Path, environ: Mapping[str, str], redactor: Redactor) -> None:
        self._target, self._folder, self._environ, self._redactor = target, folder, environ, redactor
        self._pair = client_key_pair(target.user)
        self._lock = threading.Lock()
        self._current = Credential({}, renew_at=-math.inf)
        self._failure: DiagnosticError | None = None
        self._failed_at = -math.inf

    def current(self) -> Credential:
        credential = self._current
        return credential if time.time() < credential.renew_at else self.renew(credential)

    def renew(self, stale: Credential) -> Credential:
        """A successor to a credential that ran out or was refused, which another thread may have fetched already."""
        with self._lock:
            if self._current is stale:
                if self._failure and time.monotonic() - self._failed_at < _FAILURE_SECONDS:
                    raise DiagnosticError(*self._failure.diagnostics)
                try:
                    self._current = self._fetch()
                except DiagnosticError as failure:
                    self._failure, self._failed_at = failure, time.monotonic()
                    raise
            return self._current

    def _fetch(self) -> Credential:
        user = self._target.user
        pair, renew_at, authorization = self._pair, math.inf, ""
        if any(key in user for key in _LOADER_KEYS):
            authorization, renew_at = _load_authorization(user), time.time() + _RELOAD_SECONDS
        elif "exec" in user and not pair:  # As in kubectl, any other credential comes before the plugin.
            from hclk8s.cluster.exec_plugin import run_plugin

            token, pair, expiry = run_plugin(
                user["exec"], self._target.cluster, self._folder, self._environ, self._redactor
            )
            authorization = f"Bearer {token.strip()}" if token else ""
            if expiry is not None:
                now = time.time()
                renew_at = max(expiry - min(_EXPIRY_MARGIN, (expiry - now) / 2), now + 1)
        if not (authorization.isascii() and authorization.isprintable()):
            raise error("Invalid token", "It holds a line break or another character that no token has.")
        self._redactor.learn(authorization.split()[-1:])  # A proxy's refusal may quote it.
        return Credential({"Authorization": authorization} if authorization else {}, pair, renew_at)


def _load_authorization(user: Entry) -> str:
    entry = {key: user[key] for key in _LOADER_KEYS if key in user}
    if "tokenFile" in entry:
        entry.pop("token", None)  # kubectl prefers the file, which may have been rotated.
    if entry.keys() == {"token"}:
        return "Bearer " + str(entry["token"]).replace("\ufeff", "").strip()
    if (provider := entry.get("auth-provider", {})).get("name") == "oidc":
        from hclk8s.cluster.oidc import id_token

        return f"Bearer {id_token(provider.setdefault('config', {}), provider.get(ORIGIN))}"
    from kubernetes.config.kube_config import KubeConfigLoader

    loaded = Configuration()
    try:
        document = {
            "current-context": "chosen",
            "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
            "clusters": [{"name": "chosen", "cluster": {}}],
            "users": [{"name": "chosen", "user": entry}],
        }
        KubeConfigLoader(document).load_and_set(loaded)
    except Exception as failure:  # Auth providers raise whatever their libraries do, in words that may quote a token.
        said = str(failure) if isinstance(failure, ConfigException | OSError) else type(failure).__name__
        raise error("Cannot load the kubeconfig's credentials", said) from None
    if provider and "BearerToken" not in loaded.api_key:
        raise error(
            f'The auth provider "{provider.get("name")}" gave no token',
            "Log in again, or switch the kubeconfig to an exec credential plugin.",
        )
    return " ".join(part.strip() for part in loaded.api_key.get("BearerToken", "").replace("\ufeff", "").split(" ", 1))


def impersonation_headers(user: Entry) -> list[tuple[str, str]]:
    headers = [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    headers += [
        (name, user[key]) for key, name in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid")) if key in user
    ]
    for key, values in user.get("as-user-extra", {}).items():
        name = f"Impersonate-Extra-{quote(str(key), safe='')}"
        headers += [(name, value) for value in (values if isinstance(values, list) else [values])]
    if not all(isinstance(value, str) and value.isprintable() for _, value in headers):
        raise error("Invalid impersonation in the kubeconfig", "Users, groups and extras must be one line of text.")
    # The server reads a header as UTF-8, and http.client writes it as Latin-1.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]
