"""An open watch, as a stream of events."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import orjson

from hclk8s.cluster.errors import ApiError, Unreachable
from hclk8s.mapping.objects import ApiObject

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse


class Watch:
    def __init__(self, server: str, response: BaseHTTPResponse) -> None:
        self._server, self._response = server, response

    def __iter__(self) -> Iterator[tuple[str, ApiObject]]:
        """`ADDED`, `MODIFIED` or `DELETED`, with the object, until the server ends the watch or it breaks."""
        from urllib3.exceptions import HTTPError

        try:
            for line in self._response:
                event = orjson.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError.from_status(event["object"], event["object"].get("code", 500))
                yield event["type"], event["object"]
        except (HTTPError, OSError, ValueError, KeyError):
            raise Unreachable(self._server, "A watch broke off.") from None
        finally:
            self._response.close()

    def stop(self) -> None:
        """Ends the iteration, from any thread."""
        with suppress(OSError, ValueError, RuntimeError):  # Each is a way of saying that it has ended already.
            self._response.shutdown()
