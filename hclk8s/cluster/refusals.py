"""What the server meant by a refusal. Anything destructive needs positive evidence from here."""

import re
from enum import Enum, auto
from http import HTTPStatus

from hclk8s.cluster.errors import ApiError, Cause
from hclk8s.cluster.retries import MALFORMED, WEBHOOK_DOWN
from hclk8s.mapping.objects import ApiPath


class Refusal(Enum):
    MISSING_NAMESPACE = auto()
    MISSING_KIND = auto()
    QUOTA = auto()
    #: An escalation, or a role, service account or class that is not there yet.
    ROLE = auto()
    NO_RIGHTS = auto()
    #: Also a webhook that does not support dry runs.
    WEBHOOK_DOWN = auto()
    ALREADY_EXISTS = auto()
    #: The `resourceVersion` or UID that was sent is no longer the object's.
    STALE = auto()
    FIELD_CONFLICT = auto()
    INVALID = auto()
    OTHER = auto()


#: Status, words in the message, and their meaning. The first row that fits decides.
_WORDINGS: tuple[tuple[int, str, Refusal], ...] = (
    *((500, words, Refusal.WEBHOOK_DOWN) for words in WEBHOOK_DOWN),
    *((500, words, Refusal.INVALID) for words in MALFORMED),
    (400, "does not support dry run", Refusal.WEBHOOK_DOWN),
    (400, "strict decoding error|cannot be handled as a", Refusal.INVALID),
    (403, "exceeded quota|failed quota|status unknown for quota|insufficient quota to", Refusal.QUOTA),
    (403, "attempting to grant RBAC permissions not currently held", Refusal.ROLE),
    (403, "error looking up service account|no PriorityClass with name|RuntimeClass .* not found", Refusal.ROLE),
    (403, 'User ".*" cannot [a-z]+ (resource|path)', Refusal.NO_RIGHTS),
    # A binding to a role that is not there is reported under the binding's kind and the role's name.
    (404, r'^(cluster)?role(binding)?s\.rbac\.authorization\.k8s\.io ".*" not found', Refusal.ROLE),
    (404, r"^the server could not find the requested resource|: '404 page not found'$", Refusal.MISSING_KIND),
    (409, "the object has been modified|Precondition failed|uid mismatch", Refusal.STALE),
)

_IMMUTABLE = (
    r"is immutable|are immutable|immutable field"
    r"|cannot be (modified|cleared) once set|cannot be set once created|may not change once set"
    r"|can ?not be less than (previous value|status\.capacity)"
    r"|pod updates may not change fields other than|updates to statefulset spec for fields other than"
    r"|cannot change roleRef|updates to \w+ are forbidden|may not be changed in an update"
)
_QUOTED = r'"(?:[^"\\]|\\.)*"'
#: A difference in one of these means another object, which a replacement would destroy.
_IDENTIFYING = r"metadata\.(uid|name|namespace|creationTimestamp|deletion\w+|resourceVersion)"
#: Paths that the server misspells.
_REAL_FIELDS = {"volumeMode": "spec.volumeMode", "spec.persistentvolumesource": "spec", "Value": "value"}
_STEP = r"\[([^\]]*)\]|([^.\[\]]+)"


def classify(error: ApiError) -> Refusal:
    if any(cause.reason == "FieldManagerConflict" for cause in error.causes):
        return Refusal.FIELD_CONFLICT
    if error.reason == "AlreadyExists":
        return Refusal.ALREADY_EXISTS
    if error.reason == "NotFound" and error.details.get("kind") == "namespaces":
        return Refusal.MISSING_NAMESPACE
    for status, words, refusal in _WORDINGS:
        if error.status == status and re.search(words, error.message):
            return refusal
    if error.status == HTTPStatus.UNPROCESSABLE_ENTITY:
        return Refusal.STALE if any(cause.field == "metadata.uid" for cause in error.causes) else Refusal.INVALID
    return Refusal.STALE if error.reason == "Conflict" else Refusal.OTHER


def immutable_fields(error: ApiError, *, has_stand_ins: bool = False) -> tuple[str, ...]:
    """The fields that only a new object could have; none if the server objects to anything else as well.

    If the request had stand-ins for unknown values, its other objections may be about those, and do not count.
    """
    causes = list(filter(_is_immutability, error.causes))
    if error.status != HTTPStatus.UNPROCESSABLE_ENTITY or (len(causes) < len(error.causes) and not has_stand_ins):
        return ()
    return tuple(dict.fromkeys(_REAL_FIELDS.get(cause.field, cause.field) for cause in causes))


def _is_immutability(cause: Cause) -> bool:
    # The message quotes the value that was sent, which could itself say "is immutable".
    complaint = re.sub(_QUOTED, "", cause.message)
    return bool(cause.field and not re.fullmatch(_IDENTIFYING, cause.field) and re.search(_IMMUTABLE, complaint))


def field_path(field: str) -> ApiPath:
    """`spec.ports[0].name` or `data[a.b]` as steps. It stops at a list item that is named by its keys."""
    steps: list[str | int] = []
    for bracketed, name in re.findall(_STEP, "" if field == "<nil>" else _REAL_FIELDS.get(field, field)):
        if "=" in bracketed:
            break
        steps.append(int(bracketed) if bracketed.isdecimal() else bracketed or name)
    return tuple(steps)
