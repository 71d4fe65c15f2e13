"""Import blocks that give Terraform what our state holds, and what stands in its way."""

from collections.abc import Iterator
from typing import NamedTuple

from hclk8s.config.loader import LIBRARY
from hclk8s.config.model import Configuration, ResourceName
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.hcl.syntax import Body
from hclk8s.hcl.writer import NewAttribute, NewBlock, Raw, write_blocks
from hclk8s.mapping.blocks import Block
from hclk8s.mapping.catalog import UNVERSIONED_AUTOSCALER, Catalog
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import MANIFEST_TYPES, PATCH_TYPES
from hclk8s.operations.project import Project
from hclk8s.providers.kubernetes.blocks.declaring import known_type
from hclk8s.providers.kubernetes.blocks.kinds import RUNS_PODS, kind_of
from hclk8s.providers.kubernetes.plan.matching import import_id
from hclk8s.state.records import ObjectRecord, PluginRecord, Record

_NOT_IMPORTED = "Terraform cannot import these"
_NOT_EXPRESSED = "These blocks need a change for Terraform"
_RESTARTED = "Terraform will add its defaults to these, which restarts or replaces their pods"
_WITHOUT_IMPORTER = frozenset({"kubernetes_endpoint_slice_v1"})


class Printout(NamedTuple):
    text: str
    warnings: list[Diagnostic]


def import_blocks(project: Project) -> Printout:
    """It asks nothing of a cluster."""
    state, catalog = project.state(), Catalog()
    blocks = []
    remarks: dict[str, list[str]] = {
        _NOT_IMPORTED: [],
        _RESTARTED: [],
        _NOT_EXPRESSED: list(_unexpressed(project.configuration, catalog)),
    }
    for record in sorted(state.records.values(), key=lambda each: each.address.sort_key()):
        if obstacle := _obstacle(record, catalog):
            remarks[_NOT_IMPORTED].append(f"{record.address}: {obstacle}")
            continue
        assert isinstance(record, ObjectRecord)
        if kind_of(record.identity) in RUNS_PODS and record.inherited.unsent:
            remarks[_RESTARTED].append(str(record.address))
        named = import_id(record.address.type, record.api_version, record.identity)
        blocks.append(NewBlock("import", (), [NewAttribute("to", Raw(str(record.address))), NewAttribute("id", named)]))
    unsure = sorted(state.intents.keys() - state.records.keys())
    remarks[_NOT_IMPORTED] += [f"{key}: a run ended while making it; apply first" for key in unsure]
    return Printout(write_blocks(blocks), [warning(what, "\n".join(lines)) for what, lines in remarks.items() if lines])


def _obstacle(record: Record, catalog: Catalog) -> str:
    type_name = record.address.type
    if record.deposed:
        return f"the replaced {record.object_name or 'object'} is still to be deleted; apply first"
    if isinstance(record, PluginRecord):
        return "its plugin's import ID is not known; --format=state hands it over"
    if not isinstance(record, ObjectRecord):
        return "it lives only in state, so Terraform will make it anew"
    if type_name in PATCH_TYPES:
        return "the provider imports no patch; Terraform will apply it again, and needs force = true to change it"
    if type_name in _WITHOUT_IMPORTER:
        return "the provider cannot import this type; write it as a kubernetes_manifest and apply first"
    return type_obstacle(record, catalog)


def type_obstacle(record: ObjectRecord, catalog: Catalog) -> str:
    """Why the real provider cannot manage the object under its type, if it cannot."""
    if (type_name := record.address.type) in MANIFEST_TYPES or record.is_patch:
        return ""
    found = known_type(catalog, record.address)
    if not (isinstance(found, TypedResource) and found.in_provider):
        return "the provider has no such type; write it as a kubernetes_manifest and apply first"
    if found.warning or (type_name == UNVERSIONED_AUTOSCALER and record.api_version != found.api_version):
        return f"the provider uses a removed API for this type; change to the {record.api_version} type and apply first"
    return ""


def _unexpressed(configuration: Configuration, catalog: Catalog) -> Iterator[str]:
    for path, module in configuration.modules.items():
        prefix = "".join(f"module.{name}." for name in path)
        if module.folder.startswith(LIBRARY.as_posix()):
            yield f'{prefix[:-1]}: it is built into hclk8s; make it a local module with "hclk8s library copy"'
        for name, resource in module.resources.items():
            found = _typed(name, catalog)
            address = f"{prefix}{'' if name.mode == 'managed' else name.mode + '.'}{name.type}.{name.name}"
            if found and not found.in_provider and name.mode == "data":
                yield f"{address}: the provider has no such data source; kubernetes_resource reads any kind"
            elif found and found.in_provider and (ours := sorted(set(_own_arguments(resource.body, found.root)))):
                yield f"{address}: the provider has no {', '.join(ours)}"
            elif found and found.kind_name == "Secret" and {"immutable", "binary_data"} <= {*resource.body.attributes}:
                yield f"{address}: the provider imports binary_data as data; ignore both, or it is replaced"


def _typed(name: ResourceName, catalog: Catalog) -> TypedResource | None:
    return catalog.data_source(name.type) if name.mode == "data" else catalog.resource_type(name.type)


def _own_arguments(body: Body, block: Block, prefix: str = "") -> Iterator[str]:
    yield from (
        prefix + name for name in body.attributes if name in block.fields and not block.fields[name].in_provider
    )
    for nested in body.blocks:
        is_dynamic = nested.type == "dynamic" and bool(nested.labels)
        name = nested.labels[0] if is_dynamic else nested.type
        field = block.fields.get(name)
        if field and not field.in_provider:
            yield prefix + name
        elif field and field.block:
            for content in nested.body.blocks if is_dynamic else [nested]:
                yield from _own_arguments(content.body, field.block, f"{prefix}{name}.")
