"""What a block asks for: an API object, and how to write it and wait for it."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from hclk8s.mapping.objects import ApiObject, ApiPath


class Wait(Struct, frozen=True):
    """What must all hold before a written object counts as done."""

    #: The kind's own rule: rolled out, complete, bound, given an address, established.
    ready: bool = False
    #: Acceptable values of `status.phase`.
    phases: tuple[str, ...] = ()
    #: Pairs of type and status that `status.conditions` must hold.
    conditions: tuple[tuple[str, str], ...] = ()
    #: Fields, each with a regular expression to match, or `*` for any value.
    fields: tuple[tuple[ApiPath, str], ...] = ()


class Timeouts(Struct, frozen=True):
    """Seconds to wait. No `delete` means that a deletion is not waited for."""

    create: float = 600
    update: float = 600
    delete: float | None = None


class Revision(NamedTuple):
    """An argument such as `data_wo_revision`, and its value."""

    argument: str
    number: int


class Desired(Struct, frozen=True):
    #: Plain JSON with no marks; `Unknown` stands wherever a value is not known yet.
    object: ApiObject
    #: Secret data and sensitive values, which must reach neither state nor output.
    sensitive: tuple[ApiPath, ...] = ()
    #: Values that no argument declares, sent because the provider always sends them.
    implied: tuple[ApiPath, ...] = ()
    #: Fields that are sent on create and keep their live value afterwards.
    ignored: tuple[ApiPath, ...] = ()
    #: Fields that others may change without that being drift, but that are sent when the configuration changes.
    computed: tuple[ApiPath, ...] = ()
    #: Fields made from an argument that has no field of its own, and that the provider drops.
    derived: tuple[ApiPath, ...] = ()
    #: Write-only fields, with the revision that must change before they are sent again.
    write_only: Mapping[ApiPath, Revision] = field(default_factory=dict)
    wait_on_create: Wait | None = None
    wait_on_update: Wait | None = None
    #: Whether a new namespace is done only once its default service account exists.
    wait_for_default_account: bool = False
    #: Whether to approve a signing request after making it.
    auto_approve: bool = False
    #: Whether a Job that has finished and gone stays gone, until its block changes.
    run_once: bool = False
    timeouts: Timeouts = Timeouts()
    #: The field manager and conflict policy, where the block or its provider names them.
    manager: str | None = None
    force_conflicts: bool | None = None
    #: The manifest as it is written, if the provider applies it client-side, and so looks for a copy on the object.
    written: ApiObject | None = None
    #: Whether destroying the block leaves the object in the cluster.
    keep_on_destroy: bool = False
    #: Whether any change replaces the object.
    replace_on_change: bool = False
    #: The policy to delete with, where the block names one.
    propagation: str | None = None
    #: Declared fields that the schema lacks, which the block allows and `object` leaves out.
    unknown_fields: tuple[ApiPath, ...] = ()
    #: How many further YAML documents the block holds, which are not applied.
    extra_documents: int = 0
