"""What a plan hands to apply, and nothing that it must not hold."""

from collections.abc import Mapping

from hclk8s.base.structs import replace
from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.model import Configuration
from hclk8s.engine.model.changes import CREATING, Action
from hclk8s.hcl.trees import known_part, with_value
from hclk8s.hcl.values import EPHEMERAL, SENSITIVE, UNKNOWN, Value, is_known, marked_paths, marks_within, sensitive
from hclk8s.mapping.objects import FIELD_MANAGER, dig
from hclk8s.providers.kubernetes.access.reader import cluster_key
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, kind_of
from hclk8s.providers.kubernetes.blocks.needs import needs_of
from hclk8s.providers.kubernetes.blocks.waits import is_first_rollout, must_wait, wait_for
from hclk8s.providers.kubernetes.diff.records import with_settings
from hclk8s.providers.kubernetes.diff.secrecy import sensitive_fields, withheld
from hclk8s.providers.kubernetes.plan.context import Planned
from hclk8s.providers.kubernetes.stored.attributes import described_by_type, without_terraforms_body
from hclk8s.providers.kubernetes.stored.secret_keys import without_secret_keys
from hclk8s.state.records import ObjectRecord, Record, Status


def finished(planned: Planned, clusters: Mapping[str, Fingerprint]) -> ObjectChange:
    change, declaration, reader = planned
    if change.identity and kind_of(change.identity) == DEFINITION and not declaration.is_patch:
        change = replace(change, definition=reader.definitions.get(change.identity.name))
    if change.action is Action.NONE:
        return replace(change, live=None)
    needs = needs_of(declaration.desired.object, declaration.kind)
    if declaration.is_patch and change.identity:
        needs += (change.identity,)
    schedule = change.schedule._replace(
        waits=must_wait(declaration) or wait_for(declaration, first=True) is not None or declaration.kind is None,
        reuses_name=change.action is Action.REPLACE and _reuses_name(change, clusters),
    )
    is_foreseen = change.action in (Action.CREATE, Action.UPDATE) and not (
        schedule.is_provisional or declaration.is_patch
    )
    has_ephemeral = EPHEMERAL in marks_within(declaration.arguments)
    return replace(
        change,
        arguments=declaration.arguments,
        after=_without_new_secrets(change.before, change.after) if has_ephemeral else change.after,
        needs=needs,
        schedule=schedule,
        intent=_foreseen_intent(change, declaration) if is_foreseen else None,
    )


def _foreseen_intent(change: ObjectChange, declaration: Declaration) -> ObjectRecord | None:
    """All that the run after a killed one needs of the write. None while the object's name is not known."""
    if change.identity is None:
        return None
    old, desired, shape = (
        change.record if change.action is Action.UPDATE else None,
        declaration.desired,
        declaration.shape,
    )
    is_first = not (old and change.live) or is_first_rollout(declaration, old, change.live)
    secrets = sensitive_fields(desired.sensitive, desired.object, shape)
    intent = ObjectRecord(
        change.address,
        change.provider,
        status=Status.PENDING if wait_for(declaration, first=is_first) else Status.READY,
        dependencies=change.schedule.dependencies,
        identity=change.identity,
        api_version=desired.object["apiVersion"],
        uid=old.uid if old else "",
        manager=desired.manager or FIELD_MANAGER,
        sent=known_part(withheld(desired.object, secrets, shape)),
        sensitive=secrets,
    )
    return without_secret_keys(with_settings(intent, desired), declaration)


def with_description(planned: Planned, configuration: Configuration) -> Planned:
    """A record that its block does not match keeps its attributes, unless they are of no use or may hold a secret."""
    change, declaration, _ = planned
    if change.describe or (record := change.record) is None:
        return planned

    def by_type(each: Record, with_secrets: bool) -> Record:
        source = configuration.provider_source(change.address.resource)
        return described_by_type(replace(each, source=source, attributes={}), declaration.type, declaration.arguments)

    has_other_type = change.moved_from is not None and change.moved_from.type != change.address.type
    if (has_other_type or not record.attributes) and not change.supersedes:
        return planned._replace(change=replace(change, describe=by_type))
    if (body := declaration.arguments.get("yaml_body")) and (marks_within(body) or not is_known(body)):
        return planned._replace(change=replace(change, describe=without_terraforms_body))
    return planned


def _reuses_name(change: ObjectChange, clusters: Mapping[str, Fingerprint]) -> bool:
    old = change.record
    if old is None:
        return False
    # Until apply has worked a name out, it may be the old one. A generated name never is.
    if change.identity is None:
        return "generateName" not in old.sent.get("metadata", {}) and not change.schedule.create_before_destroy
    is_one_cluster = cluster_key(clusters.get(old.provider)) == cluster_key(clusters.get(change.provider))
    return old.identity == change.identity and is_one_cluster


def _without_new_secrets(before: Value, after: Value) -> Value:
    """Make every changed secret unknown, since an object does not tell an ephemeral value from other secrets."""
    for path in marked_paths(after, SENSITIVE):
        if dig(before, *path) != dig(after, *path):
            after = with_value(after, path, sensitive(UNKNOWN))
    return after


def awaiting_cluster(change: ObjectChange) -> ObjectChange:
    """The change to an object whose cluster is known only after apply. Apply plans it again, against that cluster."""
    change = replace(change, unchecked=True, awaits_provider=True)
    return change.as_provisional() if change.action in (*CREATING, Action.UPDATE) else change
