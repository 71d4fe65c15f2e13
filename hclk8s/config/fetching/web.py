"""HTTP requests for modules and providers."""

from __future__ import annotations

import base64
import netrc
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse
from typing import IO, Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error

MAX_PACKAGE_BYTES = 1 << 30
_TIMEOUT_SECONDS = 60
_STATUS_ADVICE = {
    **dict.fromkeys((401, 403), " A private registry needs a token, in TF_TOKEN_<host> or from `terraform login`."),
    404: " Check the source's spelling.",
}


class NotFound(DiagnosticError):
    """The server answered 404."""


def without_secrets(text: str) -> str:
    """The text with the user, password and query of each URL in it left out."""
    return re.sub(r"(\w://)(?:[^/\s]*@)?([^\s?']*)(?:\?[^\s']*)?", r"\1\2", text)


@contextmanager
def get(url: str, token: str = "", *, is_download: bool = False) -> Iterator[HTTPResponse]:
    """The response, after redirects. Credentials go only to the host that was asked. A download's may be in netrc."""
    is_missing = False
    try:
        with build_opener(_Redirects).open(_request(url, token, is_download), timeout=_TIMEOUT_SECONDS) as response:
            yield response
        return
    except HTTPError as failure:
        failure.close()
        is_missing = failure.code == 404
        reason = f"the server answered {failure.code}.{_STATUS_ADVICE.get(failure.code, '')}"
    except (URLError, OSError) as failure:
        reason = f"{getattr(failure, 'reason', None) or failure}."
    except (HTTPException, ValueError) as failure:
        # These quote the URL or the header that they are about.
        reason = f"the request or the answer is not valid HTTP ({type(failure).__name__})."
    raise (NotFound if is_missing else DiagnosticError)(
        Diagnostic("Cannot download", f"{without_secrets(url)}: {reason}")
    )


class _Redirects(HTTPRedirectHandler):
    def redirect_request(self, req: Request, *others: Any, **keywords: Any) -> Request | None:
        following = super().redirect_request(req, *others, **keywords)
        if (
            following
            and req.has_header("Authorization")
            and urlsplit(req.full_url)[:2] == urlsplit(following.full_url)[:2]
        ):
            following.add_unredirected_header("Authorization", req.get_header("Authorization", ""))
        return following


def _netrc_login(host: str) -> str:
    with suppress(OSError, netrc.NetrcParseError):  # Its error would quote the file.
        hosts = netrc.netrc(os.environ.get("NETRC") or os.path.expanduser("~/.netrc")).hosts
        if found := hosts.get(host) or hosts.get("default"):
            return f"{quote(found[0], safe='')}:{quote(found[2] or '', safe='')}"
    return ""


def _request(url: str, token: str, is_download: bool) -> Request:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise error("Cannot download", f"{without_secrets(url)} is not an HTTP or HTTPS address.")
    login, _, host = parts.netloc.rpartition("@")
    login = login or (_netrc_login(host) if is_download else "")
    request = Request(parts._replace(netloc=host).geturl(), headers={"User-Agent": "hclk8s"})
    if login or token:
        basic = base64.b64encode(unquote(login if ":" in login else f"{login}:").encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {basic}" if login else f"Bearer {token}")
    return request


def save(url: str, file: IO[bytes]) -> None:
    with get(url, is_download=True) as response:
        while chunk := response.read(1 << 20):
            file.write(chunk)
            check_package_size(file.tell())
    file.seek(0)


def check_package_size(size: int) -> None:
    if size > MAX_PACKAGE_BYTES:
        raise error("Module too large", f"The limit is {MAX_PACKAGE_BYTES >> 30} GiB, packed or unpacked.")


@contextmanager
def speaking_to(host: str, role: str) -> Iterator[None]:
    """Turn the failure to find something in a server's JSON into an error that names the server."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise error("Cannot download", f"{host} does not answer as a {role} does.") from None
