"""What an object is compared with, and what an update must do besides."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.strictness import Strictness
from hclk8s.state.records import FieldPath


class Wanted(Struct, frozen=True):
    """A desired object, with its paths spelt by key."""

    object: ApiObject
    shape: Shape
    manager: str
    sensitive: tuple[FieldPath, ...] = ()
    #: Worked out on demand, since only an object that someone else made can lack them.
    implied: Callable[[], tuple[FieldPath, ...]] = tuple
    ignored: tuple[FieldPath, ...] = ()
    #: Left as they are live, for as long as the configuration does not change them.
    computed: tuple[FieldPath, ...] = ()
    #: It is some fields of an object that is not ours.
    partial: bool = False
    #: Lists that `shape` calls keyed and the server replaces whole, so that others' items must be sent along.
    whole_lists: tuple[FieldPath, ...] = ()
    #: Set under `-strict`, which makes drift of every undeclared field.
    strict: Strictness | None = None
    #: What a patch writes as if `manager` is taken, and whether it has already found that `manager` is not.
    spare_manager: str = ""
    has_manager: bool = False
    #: The text for kubectl's last-applied annotation, if the object is to have that.
    last_applied: str = ""


class Concessions(NamedTuple):
    """What the server has shown that an update must do besides, if it is to be accepted."""

    #: Undeclared fields that it will not have beside the new ones.
    clashes: tuple[FieldPath, ...] = ()
    #: Declared fields that a webhook rewrote, and that cannot be changed back.
    rewritten: tuple[FieldPath, ...] = ()
    #: API versions that `managedFields` names and that the object cannot be converted to, which fails any write.
    stale_versions: tuple[str, ...] = ()


NO_CONCESSIONS = Concessions()
