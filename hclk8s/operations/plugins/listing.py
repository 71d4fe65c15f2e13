"""What `providers` and `providers schema` say of a folder's providers."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from hclk8s.cluster.arguments import PROVIDER_SCHEMAS
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.blocks import MODES
from hclk8s.config.model import Module
from hclk8s.config.schema import BlockSchema
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.data_sources import QUERY_SOURCES
from hclk8s.mapping.untyped import MANIFEST_TYPES, PATCH_TYPES
from hclk8s.operations.project import Project
from hclk8s.operations.runs.native import native_provider
from hclk8s.operations.runs.requirements import required_plugins
from hclk8s.plugins.schema import PluginSchema, TypeSchema, object_schema
from hclk8s.providers.builtin.types import BUILTIN_TYPES
from hclk8s.providers.kubernetes.blocks.declaring import known_type
from hclk8s.state.document.providers import BUILT_IN


def full_source(project: Project, written: str) -> str:
    return BUILT_IN if written in ("terraform", BUILT_IN) else str(project.plugins.resolved(written))


def provider_lines(project: Project) -> Iterator[str]:
    yield "Providers required by configuration:"
    for path, module in project.configuration.modules.items():
        indent = "  " * len(path)
        yield f"{indent}module.{path[-1]}" if path else "."
        for name in _local_names(module):
            version = module.required_providers[name].version if name in module.required_providers else ""
            remark = " (built in)" if native_provider(module.provider_type(name)) else ""
            source = full_source(project, module.provider_source(name))
            yield f"{indent}  provider[{source}]{version and ' '}{version}{remark}"
    if in_state := sorted({each.provider_source for each in project.store.peek().records.values()} - {""}):
        yield from ("", "Providers required by state:", *(f"  provider[{each}]" for each in in_state))


def _local_names(module: Module) -> list[str]:
    used = (each.provider.name for each in (*module.resources.values(), *module.actions.values()))
    return sorted({*module.required_providers, *(each.name for each in module.providers), *used})


def provider_schemas(project: Project) -> dict[str, PluginSchema]:
    """By source. A native provider's is the one that hclk8s checks blocks against."""
    configuration = project.configuration
    required = required_plugins(configuration, project.store.peek().records.values(), project.plugins.resolved)
    found = {str(source): project.plugins.find(str(source)) for source in required}
    if missing := [source for source, plugin in found.items() if plugin is None]:
        raise error("Plugins are not installed", f'Run "hclk8s init" to install {", ".join(missing)}.')
    written = {
        module.provider_source(name) for module in configuration.modules.values() for name in _local_names(module)
    }
    native = {full_source(project, each): _native_schema(each.rpartition("/")[2]) for each in written}
    hosted = {source: plugin.schema for source, plugin in found.items() if plugin}
    return dict(sorted(({name: each for name, each in native.items() if each.types["managed"]} | hosted).items()))


def _native_schema(provider_type: str) -> PluginSchema:
    catalog, types = Catalog(), {}
    names = (*catalog.type_names(), *PATCH_TYPES, *MANIFEST_TYPES, *QUERY_SOURCES, *BUILTIN_TYPES)
    own = sorted(
        {
            name
            for name in names
            if name.startswith(f"{provider_type}_") and (native_provider(provider_type) or name in BUILTIN_TYPES)
        }
    )
    for mode in MODES.values():
        tables: Mapping[str, Any] = QUERY_SOURCES if mode == "data" else BUILTIN_TYPES if mode == "managed" else {}
        known = {}
        for name in own:
            with suppress(DiagnosticError):  # A kind that several API groups have has no one schema.
                known[name] = tables.get(name) or known_type(catalog, InstanceAddress((), mode, name, ""))
        types[mode] = {name: TypeSchema(object_schema(each.schema)) for name, each in known.items() if each}
    provider = object_schema(PROVIDER_SCHEMAS.get(provider_type, BlockSchema()))
    return PluginSchema(provider, types, {}, plans_deletions=False, can_move=False, is_optional=True)
