"""What a request can end in, other than an answer that was hoped for."""

from __future__ import annotations

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

import orjson

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError

_SUMMARIES: Mapping[int, str] = {
    HTTPStatus.UNAUTHORIZED: "The cluster did not accept the credentials",
    HTTPStatus.TOO_MANY_REQUESTS: "The cluster is too busy",
}


class Cause(NamedTuple):
    field: str
    reason: str
    message: str


class ApiError(DiagnosticError):
    """An answer with an error status. The server's message may quote the values that it was sent."""

    def __init__(
        self,
        status: int,
        reason: str,
        message: str,
        details: Mapping[str, Any] | None = None,
        *,
        retried: bool = False,
    ) -> None:
        failed = status >= HTTPStatus.INTERNAL_SERVER_ERROR
        usual = "The cluster could not serve the request" if failed else "The cluster refused the request"
        super().__init__(Diagnostic(_SUMMARIES.get(status, usual), message))
        self.status = status
        #: The reason in the API server's `Status`; empty if the answer was none, as from a proxy.
        self.reason = reason
        self.message = message
        self.details: Mapping[str, Any] = details or {}
        self.causes = tuple(
            Cause(cause.get("field", ""), cause.get("reason", ""), cause.get("message", ""))
            for cause in self.details.get("causes") or ()
        )
        #: Whether an earlier attempt at the same request may have been carried out.
        self.retried = retried

    @classmethod
    def from_status(cls, status: Mapping[str, Any], code: int, *, retried: bool = False) -> ApiError:
        message = status.get("message") or f"HTTP {code}"
        return cls(code, status.get("reason", ""), message, status.get("details"), retried=retried)

    @classmethod
    def from_answer(cls, code: int, body: bytes, request: str, *, retried: bool) -> ApiError:
        try:
            document = orjson.loads(body)
        except orjson.JSONDecodeError:
            document = None
        if isinstance(document, dict) and document.get("kind") == "Status":
            return cls.from_status(document, code, retried=retried)
        excerpt = " ".join(body[:200].decode(errors="replace").split())
        return cls(code, "", f"HTTP {code} for {request}" + (f": {excerpt!r}" if excerpt else ""), retried=retried)

    def says_absent(self, plural: str, name: str) -> bool:
        """Whether this is the API server's own word that this very object does not exist."""
        return (
            self.status == HTTPStatus.NOT_FOUND
            and self.reason == "NotFound"
            and (self.details.get("kind"), self.details.get("name")) == (plural, name)
            # The router's 404 for a path that nothing serves can carry the same details.
            and not self.message.startswith("the server could not find the requested resource")
        )


class Unreachable(DiagnosticError):
    """No usable answer came. A write may or may not have been carried out."""

    def __init__(self, server: str, why: str) -> None:
        super().__init__(Diagnostic(f"Cannot reach the cluster at {server}", why))
        self.why = why
