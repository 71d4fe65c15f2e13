"""The kubeconfig's `oidc` auth provider. The Python client's demands a token and a secret that kubectl does without."""

import base64
import json
import time
from contextlib import closing
from typing import Any
from urllib.parse import urlencode

from hclk8s.hcl.diagnostics import error

_EXPIRY_MARGIN, _TIMEOUT = 10, 30
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def id_token(config: dict[str, Any]) -> str:
    """Refreshed if need be. New tokens are kept in `config`, and never written to the kubeconfig."""
    if _expiry(config.get("id-token") or "") > time.time() + _EXPIRY_MARGIN:
        return str(config["id-token"])
    if not all(map(config.get, ("idp-issuer-url", "client-id", "refresh-token"))):
        raise error(
            'The auth provider "oidc" gave no token', "It has none that is valid, and cannot refresh one. Log in again."
        )
    _refresh(config)
    return str(config["id-token"])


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
