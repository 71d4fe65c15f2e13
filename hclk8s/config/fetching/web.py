"""HTTP requests for modules and providers."""

from __future__ import annotations

import netrc
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import IO, TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.hcl.limits import MAX_FILE_BYTES

if TYPE_CHECKING:
    from requests import Response

MAX_PACKAGE_BYTES = 1 << 30
_STATUS_ADVICE = {
    **dict.fromkeys((401, 403), " A private registry needs a token, in TF_TOKEN_<host> or from `terraform login`."),
    404: " Check the source's spelling.",
}


class NotFound(DiagnosticError):
    """The server answered 404."""


def without_secrets(text: str) -> str:
    """The text with the user, password and query of each URL in it left out."""
    return re.sub(r"(\w://)(?:[^/\s]*@)?([^\s?']*)(?:\?[^\s']*)?", r"\1\2", text)


class Patience(NamedTuple):
    """How often a request that has failed is sent again, and how long a server may be silent."""

    retries: int = 0
    seconds: int = 60


_ONCE = Patience()


class Page(NamedTuple):
    #: After redirects.
    url: str
    headers: Mapping[str, str]
    content: bytes


def get(url: str, token: str = "", *, use_netrc: bool = False, patience: Patience = _ONCE) -> Page:
    """Fetch a document, or as much of it as a file may hold."""
    from hclk8s.base.http import bearer_token

    with _opened(url, netrc_login(url) if use_netrc else bearer_token(token), patience) as response:
        return Page(response.url, response.headers, response.raw.read(MAX_FILE_BYTES, decode_content=True))


def save(
    url: str, file: IO[bytes], progress: Callable[[int, int], None], login: Mapping[str, str], retries: int
) -> None:
    """Download a package. After each megabyte, `progress` is told the bytes so far and the total, or 0 if unknown."""
    with _opened(url, login, Patience(retries)) as response:
        total = response.raw.length_remaining or 0
        # Some servers call a .tar.gz an encoded .tar. Its checksum is that of the bytes as they are sent.
        while chunk := response.raw.read(1 << 20, decode_content=False):
            file.write(chunk)
            progress(file.tell(), total)


def module_saver(url: str, login: Mapping[str, str]) -> Callable[[IO[bytes]], None]:
    return lambda file: save(url, file, lambda size, _: check_package_size(size), login, 0)


@contextmanager
def _opened(url: str, login: Mapping[str, str], patience: Patience) -> Iterator[Response]:
    from hclk8s.base.http import Client, HttpError, StatusError

    client = Client(login, timeout=patience.seconds, retries=patience.retries)
    try:
        with closing(client), client.stream(url) as response:
            yield response
    except StatusError as refusal:
        advice = _STATUS_ADVICE.get(refusal.status, "")
        detail = f"{without_secrets(url)}: the server answered {refusal.status}.{advice}"
        raise (NotFound if refusal.status == 404 else DiagnosticError)(Diagnostic("Cannot download", detail)) from None
    except HttpError as failure:
        raise error("Cannot download", f"{without_secrets(url)}: {failure}.") from None


def netrc_login(url: str) -> Mapping[str, str]:
    """As in Terraform, a login in the URL comes first, and a machine's name includes its port."""
    from hclk8s.base.http import basic_login

    with suppress(OSError, ValueError, netrc.NetrcParseError):  # Its error would quote the file.
        hosts = netrc.netrc(os.environ.get("NETRC") or os.path.expanduser("~/.netrc")).hosts
        if "@" not in (host := urlsplit(url).netloc) and (found := hosts.get(host) or hosts.get("default")):
            return basic_login(found[0], found[2] or "")
    return {}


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
