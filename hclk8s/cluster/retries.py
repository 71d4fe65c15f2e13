"""Which failures are worth another attempt, and how long to go on."""

import random
from http import HTTPStatus

from msgspec import Struct

from hclk8s.cluster.errors import ApiError

#: Mistakes in the object, which server-side apply reports as 500.
MALFORMED = ("duplicate entries for key", "failed to create typed patch object", "failed to create typed live object")
#: The object cannot be converted to a version that its `managedFields` names. That is a 500 too.
UNCONVERTIBLE = ("request to convert CR to an invalid group/version", "failed to convert")
#: A webhook that is down is also a 500, which the caller can do more about than wait.
WEBHOOK_DOWN = ("failed calling webhook", "conversion webhook for")

_PASSING = frozenset({408, 429, 500, 502, 503, 504})


class Patience(Struct, frozen=True):
    """Seconds."""

    #: For one answer. An admission webhook may take 30.
    answer: float = 35
    #: For a connection and its handshake, and for the first answer of all.
    contact: float = 4
    #: For retrying when the cluster has never answered: the address is probably wrong.
    stranger: float = 1.5
    #: For retrying when it has: an API server takes this long to restart.
    outage: float = 60
    #: For retrying a 5xx that names no time to come back.
    failure: float = 20


def is_passing(refusal: ApiError) -> bool:
    return refusal.status in _PASSING and not any(
        words in refusal.message for words in MALFORMED + UNCONVERTIBLE + WEBHOOK_DOWN
    )


def is_aggregated_api_down(refusal: ApiError) -> bool:
    """The API server itself is fine then, and the other one is often down for days."""
    return refusal.status == HTTPStatus.SERVICE_UNAVAILABLE and (
        refusal.message.endswith(": 'service unavailable'") or "error trying to reach service" in refusal.message
    )


def pause(attempt: int, retry_after: str = "") -> float:
    """Seconds to wait after the given attempt, counted from 1, with jitter so that threads spread out."""
    backoff = min(0.1 * 2.0 ** min(attempt - 1, 10), 3) * random.uniform(0.75, 1.25)
    return max(backoff, int(retry_after)) if retry_after.isdecimal() else backoff
