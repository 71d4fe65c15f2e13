"""The client for every HTTP request but those to the Kubernetes API. Import it on first use: `requests` is large.

It sends through the adapter of `requests` and not through a session. A session would add a login from netrc to any
request, trust certifi in place of the system, and follow a 301 or 302 to a write with a GET, which looks like success.
"""

import base64
import ssl
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import urllib3
from msgspec import Struct
from requests import Request, RequestException, Response
from requests.adapters import HTTPAdapter
from requests.sessions import SessionRedirectMixin
from requests.utils import get_environ_proxies

from hclk8s.base.structs import showing

_MAX_REDIRECTS = 10
_REDIRECT_RULES = SessionRedirectMixin()


class HttpError(Exception):
    """A request has failed. The message quotes no URL, header or body, since any of them may hold a secret."""


class StatusError(HttpError):
    def __init__(self, method: str, response: Response) -> None:
        self.status = response.status_code
        advice = ". Check the credentials" if self.status in (401, 403) else ""
        super().__init__(f"the server answered {method} with {self.status} {response.reason}{advice}")


class Tls(Struct, frozen=True, kw_only=True, dict=True):
    """How to verify a server, and the certificate to show it. With no authority given, the system's are trusted."""

    authority_file: str | None = None
    authority_pem: str | None = None
    verifies: bool = True
    certificate_pem: str | None = None
    key_pem: str | None = None

    __repr__ = showing("authority_file", "authority_pem", "verifies", "certificate_pem")

    @cached_property
    def context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.authority_file or None, cadata=self.authority_pem or None)
        if not self.verifies:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
        if self.certificate_pem:
            with tempfile.NamedTemporaryFile("w") as chain:  # The ssl module reads a key only from a file.
                print(self.certificate_pem, self.key_pem or "", sep="\n", file=chain, flush=True)
                context.load_cert_chain(chain.name)
        return context


class Client:
    """Any thread may use it. Proxies come from `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`."""

    def __init__(
        self,
        credentials: Mapping[str, str] | None = None,
        *,
        timeout: float | tuple[float, float],
        tls: Tls | None = None,
        retries: int = 0,
        pauses: tuple[float, float] = (1, 30),
    ) -> None:
        """`credentials` are headers that follow no redirect to another host. `pauses` bound those between retries."""
        self._credentials, self._timeout, self._retries = dict(credentials or {}), timeout, retries
        policy = urllib3.Retry(
            total=None,
            connect=retries,
            read=retries,
            status=retries,
            other=0,
            allowed_methods=None,
            status_forcelist=(429, 500, 502, 503, 504),
            backoff_factor=pauses[0] / 2,
            backoff_max=pauses[1],
            raise_on_status=False,
        )
        self._adapter = _Adapter(tls or Tls(), policy)

    def send(
        self,
        method: str,
        url: str,
        *allowed: int,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        follow: bool = True,
    ) -> Response:
        """Return the whole response. Its status must be one of those allowed, or with none given, a success."""
        retries = self._retries
        while True:
            with _explaining_failures(), self._exchange(method, url, allowed, body, headers or {}, follow) as response:
                try:
                    _ = response.content
                    return response
                except RequestException:  # The adapter's own retries end where the body begins.
                    if (retries := retries - 1) < 0:
                        raise

    @contextmanager
    def stream(self, url: str) -> Iterator[Response]:
        """Give the successful response to a GET, with its body still to be read."""
        with _explaining_failures(), self._exchange("GET", url, (), None, {}, follow=True) as response:
            yield response

    def close(self) -> None:
        """Close the connections. A later request opens them again."""
        self._adapter.close()

    def _exchange(
        self,
        method: str,
        url: str,
        allowed: tuple[int, ...],
        body: bytes | None,
        headers: Mapping[str, str],
        follow: bool,
    ) -> Response:
        credentials = self._credentials
        for _ in range(_MAX_REDIRECTS + 1):
            url, login = _split_login(url)
            credentials = login | credentials
            response = self._send_once(Request(method, url, {**headers, **credentials}, data=body))
            if response.status_code in (allowed or range(200, 300)):
                return response
            response.close()
            if not (follow and (location := _REDIRECT_RULES.get_redirect_target(response))):
                raise StatusError(method, response)
            previous, url = url, urljoin(url, location)
            if _REDIRECT_RULES.should_strip_auth(previous, url):
                credentials = {}
            if response.status_code == HTTPStatus.SEE_OTHER:
                method, body, headers = "GET", None, {}
        raise HttpError("the server redirects without end")

    def _send_once(self, request: Request) -> Response:
        prepared, asked = request.prepare(), urlsplit(str(request.url))
        prepared.headers.setdefault("User-Agent", "hclk8s")
        # Preparing respells a query, which may be signed.
        prepared.url = urlsplit(str(prepared.url))._replace(query=asked.query).geturl()
        proxy = get_environ_proxies(prepared.url).get(asked.scheme)
        proxies = {asked.scheme: proxy} if proxy else {}
        return self._adapter.send(prepared, stream=True, timeout=self._timeout, proxies=proxies)


def basic_login(user: str, password: str) -> dict[str, str]:
    """Return the header for a login. It is in UTF-8, as Terraform's is, where that of `requests` is in Latin-1."""
    return {"Authorization": f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"}


def bearer_token(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def _split_login(url: str) -> tuple[str, dict[str, str]]:
    """Return the URL without its user and password, and the header that stands for them."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise HttpError("the address is not an HTTP or HTTPS one")
    login, _, host = parts.netloc.rpartition("@")
    user, _, password = login.partition(":")
    return parts._replace(netloc=host).geturl(), basic_login(unquote(user), unquote(password)) if login else {}


class _Adapter(HTTPAdapter):
    """Leaves all of TLS to our context."""

    def __init__(self, tls: Tls, retries: urllib3.Retry) -> None:
        super().__init__(max_retries=retries)
        self._tls = tls

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, self._tls.verifies)
        return host, pool | ({"ssl_context": self._tls.context} if host["scheme"] == "https" else {})

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """Add nothing. The inherited method adds certifi's authorities to those that were chosen."""


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as failure:
        raise HttpError(_cause_of(failure)) from None


def _cause_of(failure: BaseException) -> str:
    """Return the system's own words, if it had any. Those of the libraries quote the URL or a header."""
    if isinstance(failure, OSError) and not isinstance(failure, RequestException):
        return str(failure)
    if failure.__context__:
        return _cause_of(failure.__context__)
    return f"the request or the answer is not valid HTTP ({type(failure).__name__})"
