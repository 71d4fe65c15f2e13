"""What to record of an object that someone else made, so that taking it over changes nothing."""

from collections.abc import Iterable
from contextlib import suppress

from hclk8s.base.structs import replace
from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.trees import known_part
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import ApiObject, ApiPath
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.mapping.untyped import MANIFEST_TYPES
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import MISSING, PathSet, field_set, lookup, put, to_field_paths
from hclk8s.providers.kubernetes.diff.former_managers import terraforms_own
from hclk8s.providers.kubernetes.diff.managers import TERRAFORM_TOOLS, Author, author_of
from hclk8s.providers.kubernetes.diff.ownership import Owner, applier, leaves, owners_of
from hclk8s.providers.kubernetes.diff.patch_managers import with_free_manager
from hclk8s.providers.kubernetes.diff.removals import declares_all
from hclk8s.providers.kubernetes.diff.revisions import sent_revisions
from hclk8s.providers.kubernetes.diff.secrecy import sensitive_fields
from hclk8s.providers.kubernetes.diff.wanted import Wanted
from hclk8s.state.records import FieldPath, Inherited, ObjectRecord

#: The managers of the commands with which people make objects.
_MAKERS = {"kubectl", "kubectl-create", "kubectl-client-side-apply", "kubectl-expose", "kubectl-run", "kubectl-replace"}
#: What people go on doing to an object by hand, as against what made it.
_AFTERTHOUGHTS = {"kubectl-rollout", "kubectl-label", "kubectl-annotate"}


def adopted(
    record: ObjectRecord,
    wanted: Wanted,
    desired: Desired,
    resource_type: ResourceType,
    live: ApiObject,
) -> ObjectRecord:
    """The record, as if we had applied the configuration ourselves.

    The labels, annotations and patched entries that Terraform is known to have declared are recorded as sent,
    so that they go if the configuration has dropped them since.
    """
    shape, former_keys = wanted.shape, set(record.takeover.keys if record.takeover else ())
    bare = without_defaults(live, shape)
    owners = owners_of(live)
    wanted = with_free_manager(wanted, record, live, owners) if wanted.spare_manager else wanted
    own = applier(owners, wanted.manager)
    others = [
        each
        for each in owners
        if not (each.subresource or each.author is Author.CLUSTER or each.name == wanted.manager)
    ]
    is_manifest = record.takeover is not None and record.address.type in MANIFEST_TYPES
    if is_manifest:
        predecessors = terraforms_own(others, record, has_own=own is not None)
    else:
        predecessors = [each for each in others if _is_predecessor(each, wanted)]
    if own and record.address.type == "kubernetes_manifest" and not declares_all(own.fields, wanted.object, shape):
        # The provider's updates send the whole object, defaults and all. Leaving those out must not delete them.
        predecessors.append(own)
    sharers = {each.name for each in others if each not in predecessors} if is_manifest else set()
    faults = [path for path, _ in resource_type.provider_faults(desired, live)]
    secrets = PathSet(wanted.sensitive)

    def storable(paths: Iterable[FieldPath]) -> tuple[FieldPath, ...]:
        """A path into a list that is withheld whole would spell out its sensitive keys."""
        return tuple(path for path in paths if not secrets.covers(path[:-1]))

    inherited = Inherited(
        values=storable(to_field_paths(resource_type.inheritable(desired, live), live, shape)),
        unsent=storable(path for path in wanted.implied() if _lacks(path, wanted, live, bare)),
        faults=storable(to_field_paths(faults, wanted.object, shape)),
        managers=tuple(sorted({owner.name for owner in predecessors})),
        # Hand edits to Terraform's own object are drift. An object that someone else made is theirs, edits and all.
        sharers=tuple(sorted(sharers)) if any(_may_have_made(name) for name in sharers) else (),
    )
    write_only = sent_revisions(record, desired)
    record = replace(record, inherited=inherited, sent=wanted.object, returned={}, write_only=write_only)
    record = replace(
        record, sensitive=(*record.sensitive, *_sensitive_to_terraform(record, resource_type, live, wanted))
    )
    comparison = Comparison(wanted, record, live)
    matches = comparison.matches_at(())
    record = comparison.recorded(live, record.status)
    sent = record.sent
    for path in (path for owner in filter(None, (*predecessors, own)) for path in leaves(owner.fields)):
        if (key := _shared_key(path, bare, wanted)) in former_keys and lookup(sent, path, shape) is MISSING:
            place, entry = (path[:-1], {"name": key}) if path[-2][0] == "k" else (path, "")
            sent = put(sent, place, entry, shape)
    # With nothing recorded as returned, the next plan asks the server.
    return replace(record, sent=known_part(sent), returned=record.returned if matches else {})


def _sensitive_to_terraform(
    record: ObjectRecord, resource_type: ResourceType, live: ApiObject, wanted: Wanted
) -> tuple[FieldPath, ...]:
    """The ignored fields that Terraform's state calls sensitive. Their values stay, whatever the block now says."""
    paths: list[ApiPath] = []
    if record.takeover and wanted.ignored:
        for argument in record.takeover.sensitive_arguments:
            with suppress(ArgumentError):  # It is a result, or a whole YAML body, which the schema calls sensitive.
                paths += filter(None, resource_type.api_paths(argument, live))
    return tuple(filter(PathSet(wanted.ignored).covers, sensitive_fields(paths, live, wanted.shape) if paths else ()))


def _shared_key(path: tuple[str, ...], bare: ApiObject, wanted: Wanted) -> str | None:
    """The name of the entry at a path, if it is live and in a collection that others may add to."""
    value = lookup(bare, path, wanted.shape)
    if value is MISSING or len(path) < 2:
        return None
    if path[-2] in ("f:labels", "f:annotations") or (wanted.partial and path[-2] == "f:data"):
        return path[-1][2:]
    return str(value) if wanted.partial and path[-3:-2] == ("f:env",) and path[-1] == "f:name" else None


def _lacks(path: tuple[str, ...], wanted: Wanted, live: ApiObject, bare: ApiObject) -> bool:
    """Whether the object has what should hold an always-sent value, but not that value or one of its own."""
    shape = wanted.shape
    last_item = max((end for end, step in enumerate(path, 1) if step[0] != "f"), default=0)
    return (
        lookup(live, path[:last_item], shape) is not MISSING
        and lookup(bare, path, shape) is MISSING
        and lookup(live, path, shape) != lookup(wanted.object, path, shape)
    )


def _may_have_made(manager: str) -> bool:
    return manager in _MAKERS or author_of(manager) is Author.UNKNOWN


def _is_predecessor(owner: Owner, wanted: Wanted) -> bool:
    if owner.name in TERRAFORM_TOOLS and not wanted.partial:
        return True
    declared = leaves(field_set(wanted.object, wanted.shape))
    if wanted.partial:
        declared = (path for path in declared if path[-1] != "f:name" or "f:env" in path)
    return owner.name not in _AFTERTHOUGHTS and any(owner.at(path) is not None for path in declared)
