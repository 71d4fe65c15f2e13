"""The kubeconfig's `oidc` auth provider. The Python client's demands a token and a secret that kubectl does without."""

import base64
import json
import re
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from hclk8s.base.files import replace_file
from hclk8s.cluster.kubeconfig import Origin, load_kubeconfig
from hclk8s.hcl.diagnostics import error

_EXPIRY_MARGIN, _TIMEOUT = 10, 30
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_TOKENS = ("id-token", "refresh-token")
_REFRESHING = threading.Lock()


def id_token(config: dict[str, Any], origin: Origin | None = None) -> str:
    """Refreshed if need be. New tokens are kept in `config` and in the kubeconfig, as kubectl keeps them.

    A refresh token may work only once, so dropping its successor would log the user out.
    """
    with _REFRESHING:
        if origin and not _is_valid(config):
            # Another provider block, or a plugin, may have used the refresh token since it was read.
            config |= load_kubeconfig([origin.path]).entry("user", origin.user)["auth-provider"].get("config") or {}
        if _is_valid(config):
            return str(config["id-token"])
        if not all(map(config.get, ("idp-issuer-url", "client-id", "refresh-token"))):
            detail = "It has none that is valid, and cannot refresh one. Log in again."
            raise error('The auth provider "oidc" gave no token', detail)
        earlier = dict(config)
        _refresh(config)
        if origin:
            with suppress(OSError):  # A kubeconfig that is mounted read-only still serves this run.
                _store(origin.path.resolve(), {earlier[key]: config[key] for key in _TOKENS if earlier.get(key)})
        return str(config["id-token"])


def _is_valid(config: dict[str, Any]) -> bool:
    return _expiry(config.get("id-token") or "") > time.time() + _EXPIRY_MARGIN


def _store(path: Path, successors: Mapping[str, str]) -> None:
    """Change only the tokens' own text, so that the file keeps its comments and layout."""
    content, mode = path.read_bytes(), path.stat().st_mode
    for old, new in successors.items():
        value = rb"""(-token["']?\s*:\s*)(["']?)%s\2(?=[\s,}]|\Z)""" % re.escape(str(old).encode())
        content = re.sub(value, rb"\1" + json.dumps(new).encode().replace(b"\\", b"\\\\"), content)
    replace_file(path, content)
    path.chmod(mode)


def _refresh(config: dict[str, Any]) -> None:
    from hclk8s.base.http import Client, HttpError, Tls

    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"], "client_id": config["client-id"]}
    form |= {"client_secret": config["client-secret"]} if config.get("client-secret") else {}
    try:
        authority = base64.b64decode(config.get("idp-certificate-authority-data", "")).decode()
        tls = Tls(authority_file=config.get("idp-certificate-authority"), authority_pem=authority)
        with closing(Client(timeout=_TIMEOUT, tls=tls)) as client:
            issuer = client.send("GET", f"{config['idp-issuer-url'].rstrip('/')}/.well-known/openid-configuration")
            # The form holds the secrets, so it goes only where the issuer has said.
            endpoint, body = issuer.json()["token_endpoint"], urlencode(form).encode()
            answer = client.send("POST", endpoint, body=body, headers=_FORM, follow=False).json()
        config["id-token"] = answer["id_token"]
        config["refresh-token"] = answer.get("refresh_token") or config["refresh-token"]
    except (HttpError, ValueError, LookupError, TypeError) as failure:
        cause = f"The request failed: {failure}" if isinstance(failure, HttpError) else "Its answer holds no token"
        raise error("Cannot refresh the OIDC token", f"{cause}. Log in again.") from None


def _expiry(token: str) -> float:
    try:
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    except (ValueError, LookupError, TypeError):
        return 0
