"""The kubeconfig's `oidc` auth provider. The Python client's demands a token and a secret that kubectl does without."""

import base64
import json
import ssl
import time
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from hclk8s.hcl.diagnostics import error

_EXPIRY_MARGIN, _TIMEOUT = 10, 30


def id_token(config: dict[str, Any]) -> str:
    """Refreshed if need be. New tokens are kept in `config`, and never written to the kubeconfig."""
    if _expiry(config.get("id-token") or "") > time.time() + _EXPIRY_MARGIN:
        return str(config["id-token"])
    if not all(map(config.get, ("idp-issuer-url", "client-id", "refresh-token"))):
        raise error(
            'The auth provider "oidc" gave no token', "It has none that is valid, and cannot refresh one. Log in again."
        )
    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"], "client_id": config["client-id"]}
    form |= {"client_secret": config["client-secret"]} if config.get("client-secret") else {}
    try:
        authority = base64.b64decode(config.get("idp-certificate-authority-data", "")).decode() or None
        context = ssl.create_default_context(cafile=config.get("idp-certificate-authority"), cadata=authority)
        issuer = _json(f"{config['idp-issuer-url'].rstrip('/')}/.well-known/openid-configuration", None, context)
        answer = _json(issuer["token_endpoint"], urlencode(form).encode(), context)
        config["id-token"], config["refresh-token"] = (
            answer["id_token"],
            answer.get("refresh_token") or config["refresh-token"],
        )
    except (OSError, ValueError, LookupError, TypeError) as failure:
        cause = failure if isinstance(failure, OSError) else "Its answer holds no token"
        raise error("Cannot refresh the OIDC token", f"{cause}. Log in again.") from None
    return str(config["id-token"])


def _json(url: str, form: bytes | None, context: ssl.SSLContext) -> Any:
    if not url.startswith(("https://", "http://")):
        raise ValueError(url)
    with urlopen(Request(url, form), timeout=_TIMEOUT, context=context) as response:
        return json.load(response)


def _expiry(token: str) -> float:
    try:
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    except (ValueError, LookupError, TypeError):
        return 0
