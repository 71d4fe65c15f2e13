"""A state in Terraform's format, which OpenTofu plans as unchanged."""

from collections.abc import Iterator

from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.model.outputs import output_values
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.hcl.plain import to_exact, write_exact
from hclk8s.hcl.types import ANY, ObjectType, Type, type_of
from hclk8s.hcl.values import every_marked_path, is_known, unmark_deep
from hclk8s.mapping.catalog import Catalog
from hclk8s.operations.import_export.from_terraform import Printout
from hclk8s.operations.import_export.takeover import is_native, records_of
from hclk8s.operations.import_export.to_terraform import type_obstacle
from hclk8s.operations.plugins.listing import full_source
from hclk8s.operations.project import Project
from hclk8s.plugins.protocol.values import to_stored
from hclk8s.providers.terraform_state.provider import STATE_ADVICE
from hclk8s.state.model import State
from hclk8s.state.records import ObjectRecord, PluginRecord, Record, Status
from hclk8s.state.terraform.writing import version_4_document

#: The Kubernetes provider's types whose schema has version 1. That of all others is 0.
_AT_VERSION_1 = frozenset(
    {
        "kubernetes_cron_job",
        "kubernetes_daemonset",
        "kubernetes_daemon_set_v1",
        "kubernetes_ingress",
        "kubernetes_manifest",
        "kubectl_manifest",
    }
    | {
        f"kubernetes_{kind}{suffix}"
        for kind in ("deployment", "job", "pod", "replication_controller", "service", "stateful_set")
        for suffix in ("", "_v1")
    }
)
#: The attributes that have no fixed type, and so are stored together with their type.
_UNTYPED = {"kubernetes_manifest": ("manifest", "object"), "terraform_data": ("input", "output", "triggers_replace")}


def terraform_state(project: Project) -> Printout:
    """It holds what we manage, and what is still Terraform's."""
    state = project.state()
    ownership, warnings = project.ownership(state), []
    if ownership.is_blind:
        detail = f"Its state cannot be read here. {STATE_ADVICE}"
        warnings.append(warning("Terraform's own resources are left out", detail))
    terraform = ownership.terraform()
    left = {
        theirs for ours, theirs in ownership.theirs.items() if ours.mode == "managed" and ownership.is_terraforms(ours)
    }
    theirs = (
        each for each in (terraform.instances if terraform else ()) if each.address in left and not is_native(each)
    )
    hosted = [
        each
        for each in (*state.records.values(), *records_of(theirs, project.configuration))
        if isinstance(each, PluginRecord)
    ]
    instances = [*((each, _hosted_type(project, each)) for each in hosted), *_native(project, state, warnings)]
    for key in state.intents.keys() - state.records.keys():
        warnings.append(warning(f"{key} is left out", "A run ended while making it. Apply first."))
    origin = terraform or state.terraform
    lineage, serial = (
        (origin.lineage, origin.serial + 1) if origin and origin.lineage else (state.lineage, state.serial)
    )
    document = version_4_document(instances, output_values(state.outputs), lineage, serial)
    return Printout(write_exact(document, indent=2) + "\n", warnings)


def _hosted_type(project: Project, record: PluginRecord) -> Type:
    plugin = project.plugins.find(record.source)
    schema = plugin and plugin.schema.types["managed"].get(record.address.type)
    return schema.object.type if schema else ANY


def _native(project: Project, state: State, warnings: list[Diagnostic]) -> Iterator[tuple[PluginRecord, Type]]:
    """Our state holds no secret and no default of a native object, so its attributes come from a refresh."""
    records, catalog = [each for each in state.records.values() if not isinstance(each, PluginRecord)], Catalog()
    changes = project.plan(PlanOptions(Mode.REFRESH_ONLY, describe=True)).changes if records else []
    by_address = {change.moved_from or change.address: change for change in changes if change.record}
    for record in records:
        change = None if record.deposed else by_address.get(record.address)
        if change is None or change.unchecked or not is_known(change.attributes):
            detail = "It has no block, awaits deletion, or cannot be read. Apply first."
            warnings.append(warning(f"{record.key} is left out", detail))
        elif isinstance(record, ObjectRecord) and (lack := type_obstacle(record, catalog)):
            warnings.append(warning(f"{record.key} is left out", f"{lack[0].upper()}{lack[1:]}."))
        elif change.action is not Action.FORGET:
            yield _as_terraform_has_it(project, change, record)


def _as_terraform_has_it(project: Project, change: Change, record: Record) -> tuple[PluginRecord, Type]:
    address, (plain, _) = change.address, unmark_deep(change.attributes)
    if address.type == "kubernetes_manifest":
        # The provider gives this the cluster's own type as it reads the state, and then refreshes it.
        plain = plain | {"object": plain["manifest"]}
    untyped = {name: to_stored(plain.get(name), ANY) for name in _UNTYPED.get(address.type, ())}
    exported = PluginRecord(
        address,
        change.provider or address.type.partition("_")[0],
        status=Status.TAINTED if record.status is Status.TAINTED else Status.READY,
        dependencies=record.dependencies,
        source=full_source(project, project.configuration.provider_source(address.resource)),
        schema_version=int(address.type in _AT_VERSION_1),
        attributes=to_exact(plain) | untyped,
        sensitive_paths=tuple(
            path for path in every_marked_path(change.attributes) if path[0] not in ("object", "output")
        ),
    )
    return exported, ObjectType({name: ANY if name in untyped else type_of(each) for name, each in plain.items()})
