"""Why a plan proposes a change, where the difference does not show it."""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import NamedTuple


class Why(StrEnum):
    # Reasons to replace.
    REQUESTED = auto()
    TRIGGERED = auto()
    TAINTED = auto()
    FAILED = auto()
    TERMINATING = auto()
    RENAMED = auto()
    OTHER_CLUSTER = auto()
    IMMUTABLE = auto()
    #: The server refuses the update, and that is not ground enough for a replacement.
    UPDATE_REFUSED = auto()
    FORCE_NEW = auto()
    NEW_TRIGGER_VALUE = auto()
    NEW_REQUEST = auto()
    CONTAINER_REPLACED = auto()
    GROWING_CLAIMS = auto()
    # Reasons to delete or forget.
    DESTROY = auto()
    NO_BLOCK = auto()
    DEPOSED = auto()
    ROLLED_BACK = auto()
    APPLY_ONLY = auto()
    SKIP_DESTROY = auto()
    OTHER_WORKSPACE = auto()
    HELD_BY_OTHER = auto()
    UNKNOWN_PATCH = auto()
    # Reasons to create, update, read or wait.
    GONE = auto()
    VANISHED = auto()
    EXPIRED = auto()
    UNREADABLE_SECRETS = auto()
    DEPENDENCY_PENDING = auto()
    ARGUMENTS_UNKNOWN = auto()
    NOT_READY = auto()
    DRIFTED = auto()
    CHART_EDITED = auto()
    DEFINITIONS_DIFFER = auto()
    CONSUMES = auto()
    STUCK_PODS = auto()


class Reason(NamedTuple):
    why: Why
    #: The field, object or instance that the reason is about, if it is about one.
    subject: str = ""
    #: False if the reason rests on a value that is known only after apply, and may turn out not to hold.
    is_certain: bool = True

    def __str__(self) -> str:
        return _WORDS[self.why].format(self.subject)


#: The Python API offers these words as `Change.reason`. No decision reads them. An empty one goes without saying.
_WORDS: Mapping[Why, str] = {
    Why.REQUESTED: "-replace names it",
    Why.TRIGGERED: "replace_triggered_by names {}",
    Why.TAINTED: "it is tainted",
    Why.FAILED: "it failed",
    Why.TERMINATING: "it is being deleted",
    Why.RENAMED: "",
    Why.OTHER_CLUSTER: "its provider now reaches another cluster",
    Why.IMMUTABLE: "{} cannot change",
    Why.UPDATE_REFUSED: "{} cannot change",
    Why.FORCE_NEW: "force_new is set",
    Why.NEW_TRIGGER_VALUE: "",
    Why.NEW_REQUEST: "what it asks for has changed",
    Why.CONTAINER_REPLACED: "{} is replaced",
    Why.GROWING_CLAIMS: "its claims grow, so it is made again around its pods, which keep running",
    Why.CONSUMES: "its pods would keep the old value of {}",
    Why.STUCK_PODS: "a broken pod of an earlier revision holds up its rollout",
    Why.DESTROY: "",
    Why.NO_BLOCK: "the configuration no longer has it",
    Why.DEPOSED: "another object has taken its place",
    Why.ROLLED_BACK: "the apply that created it has failed",
    Why.APPLY_ONLY: "apply_only is set",
    Why.SKIP_DESTROY: "lifecycle.destroy is false",
    Why.OTHER_WORKSPACE: "workspace {} holds it too",
    Why.HELD_BY_OTHER: "{} has it too",
    Why.UNKNOWN_PATCH: "nothing says which fields Terraform patched in",
    Why.GONE: "it was deleted from the cluster",
    Why.VANISHED: "it was deleted outside hclk8s",
    Why.EXPIRED: "it is gone, and its ttl_seconds_after_finished removes it once it has finished, so it runs again",
    Why.UNREADABLE_SECRETS: "its sensitive values cannot be compared, so they are sent again",
    Why.DEPENDENCY_PENDING: "it depends on a change",
    Why.ARGUMENTS_UNKNOWN: "its arguments are not known yet",
    Why.DRIFTED: "what it installed was changed outside hclk8s",
    Why.CHART_EDITED: "the files of its chart have changed",
    Why.DEFINITIONS_DIFFER: "its chart's CRDs differ from the cluster's",
    Why.NOT_READY: "{}",
}
