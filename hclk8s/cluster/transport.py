"""The one place where requests are sent: credentials, timeouts, retries and the log."""

import math
import re
import ssl
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from typing import NamedTuple

import urllib3
from urllib3 import exceptions

from hclk8s.base.redaction import Redactor
from hclk8s.cluster.credentials import Credential, Credentials
from hclk8s.cluster.errors import ApiError, Unreachable
from hclk8s.cluster.request import Request
from hclk8s.cluster.retries import Patience, is_aggregated_api_down, is_passing, pause
from hclk8s.cluster.route import Route

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')
#: Once the cluster is found to be down, requests fail at once for this long, rather than each wait it out.
_DOWN_SECONDS = 10
_AGGREGATED_API_ATTEMPTS = 4


class _Setback(NamedTuple):
    """An attempt that failed, and for how many seconds since the first attempt another is worthwhile."""

    error: ApiError | Unreachable
    patience: float
    maybe_done: bool = False
    retry_after: str = ""


class Transport:
    def __init__(
        self,
        route: Route,
        credentials: Credentials | None,
        headers: Sequence[tuple[str, str]],
        patience: Patience,
        log: Callable[[str], None] | None,
        redactor: Redactor,
    ) -> None:
        self.server, self.redactor = route.server, redactor
        self.ca_digest = route.trust.digest
        self.warnings: list[str] = []
        self._route, self._credentials, self._patience, self._log = route, credentials, patience, log
        self._headers = [("User-Agent", "hclk8s"), *headers]
        if not route.is_local:
            self._headers.append(("Accept-Encoding", "gzip"))
        self._repeats_headers = len(dict(self._headers)) < len(self._headers)
        self._answered_at = -math.inf
        self._down_until, self._down_because = -math.inf, ""
        self._closed = threading.Event()
        self._lock = threading.Lock()

    def send(self, request: Request) -> urllib3.BaseHTTPResponse:
        """A successful answer, or `ApiError` or `Unreachable` once retrying has been given up."""
        began = time.monotonic()
        if began < self._down_until and request.patient:
            raise Unreachable(self.server, self._down_because)
        retried, attempt = False, 0
        while True:
            attempt += 1
            outcome = self._attempt(request, attempt, retried)
            if not isinstance(outcome, _Setback):
                return outcome
            retried = retried or (outcome.maybe_done and request.method != "GET")
            delay = pause(attempt, outcome.retry_after)
            # One attempt that hangs can use up all the time, and still deserves a second.
            in_time = time.monotonic() + delay - began < outcome.patience or (
                attempt == 1 and outcome.maybe_done and outcome.patience > 0 and not outcome.retry_after
            )
            if not (in_time and request.patient) or (retried and not request.repeatable) or self._closed.wait(delay):
                break
        if isinstance(outcome.error, Unreachable) and outcome.patience and request.patient:
            self._note_if_down(outcome.error)
        raise outcome.error

    def _attempt(self, request: Request, attempt: int, retried: bool) -> urllib3.BaseHTTPResponse | _Setback:
        credential = self._credentials.current() if self._credentials else Credential({})
        try:
            response = self._exchange(request, credential)
            if response.status == HTTPStatus.UNAUTHORIZED and self._credentials:
                response.drain_conn()
                response = self._exchange(request, self._credentials.renew(credential))
            if response.status < HTTPStatus.MULTIPLE_CHOICES:
                return response
            body = response.data
        except (exceptions.HTTPError, OSError) as failure:
            return self._no_answer(failure)
        refusal = ApiError.from_answer(response.status, body, str(request), retried=retried)
        if not is_passing(refusal):
            return _Setback(refusal, 0)
        # Only the API server adds an Audit-Id; a load balancer's 503 may be worded the same.
        if "Audit-Id" in response.headers and is_aggregated_api_down(refusal):
            return _Setback(refusal, self._patience.failure if attempt < _AGGREGATED_API_ATTEMPTS else 0, True)
        retry_after = response.headers.get("Retry-After", "")
        throttled = response.status == HTTPStatus.TOO_MANY_REQUESTS
        patience = self._patience.outage if throttled or retry_after else self._patience.failure
        return _Setback(refusal, patience, not throttled, retry_after)

    def _exchange(self, request: Request, credential: Credential) -> urllib3.BaseHTTPResponse:
        pairs = [*self._headers, *credential.headers.items(), ("Accept", request.accept)]
        if request.body is not None:
            pairs.append(("Content-Type", request.content_type))
        headers: Mapping[str, str] = urllib3.HTTPHeaderDict(pairs) if self._repeats_headers else dict(pairs)
        patience = self._patience
        is_first_contact = self._answered_at < 0 and request.method == "GET"
        wait = request.stream_seconds + (patience.contact if is_first_contact else patience.answer)
        timeout = urllib3.Timeout(connect=patience.contact if self._answered_at < 0 else patience.answer, read=wait)
        began, result = time.monotonic(), "no answer"
        try:
            response = self._route.open(
                request.method,
                request.path,
                request.body,
                headers,
                credential.pair,
                timeout,
                stream=bool(request.stream_seconds),
            )
            result = str(response.status)
        finally:
            if self._log:
                self._log(f"{request} {result} {(time.monotonic() - began) * 1000:.0f}ms")
        self._answered_at, self._down_until = time.monotonic(), -math.inf
        if "Warning" in response.headers:
            self._collect_warnings(response.headers["Warning"])
        return response

    def _collect_warnings(self, header: str) -> None:
        for quoted in _WARNING.findall(header.encode("latin-1").decode(errors="replace")):
            text = re.sub(r"\\(.)", r"\1", quoted)
            with self._lock:
                if text not in self.warnings:
                    self.warnings.append(text)

    def _no_answer(self, failure: Exception) -> _Setback:
        cause: BaseException = failure
        while deeper := cause.__cause__ or next((each for each in cause.args if isinstance(each, Exception)), None):
            cause = deeper
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = (
                f"Its certificate is not trusted: {cause.verify_message.rstrip('.')}."
                " Check the cluster CA certificate and the TLS server name."
            )
            return _Setback(Unreachable(self.server, why), 0)
        said = "No answer came in time" if isinstance(cause, TimeoutError) else getattr(cause, "strerror", 0) or cause
        through = "The proxy failed: " if isinstance(failure, exceptions.ProxyError) else ""
        patience = self._patience.stranger if self._answered_at < 0 else self._patience.outage
        # A refused connection is one of urllib3's connect timeouts, too.
        unsent = isinstance(failure, exceptions.ConnectTimeoutError | exceptions.ProxyError)
        return _Setback(Unreachable(self.server, f"{through}{said}."), patience, not unsent)

    def _note_if_down(self, failure: Unreachable) -> None:
        """One request that always fails must not stop the others, so ask for something harmless first."""
        if self._closed.is_set() or time.monotonic() < self._down_until:
            return
        if self._answered_at >= 0:
            probe = self._attempt(Request("GET", "/version"), 1, retried=False)
            if not isinstance(probe, _Setback) or isinstance(probe.error, ApiError):
                return
        self._down_until, self._down_because = time.monotonic() + _DOWN_SECONDS, failure.why

    def close(self) -> None:
        self._closed.set()
        self._route.close()
