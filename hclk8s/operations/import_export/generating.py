"""`plan -generate-config-out`: resource blocks for the import blocks that have none."""

import os
from functools import partial
from pathlib import Path

from hclk8s.cluster.arguments import PROVIDER_SCHEMAS
from hclk8s.cluster.reading import Unreadable
from hclk8s.config.addresses import InstanceAddress, ProviderAddress
from hclk8s.engine.graph.keyed_addresses import Import
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.writer import NewBlock, write_blocks
from hclk8s.mapping.objects import ApiObject, Identity, identity_of
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.operations.import_export.new_blocks import configuration_with, drafted, exists_already, write_new_file
from hclk8s.operations.import_export.walking import Walked, completed, walked
from hclk8s.operations.project import Project
from hclk8s.operations.runs.native import support_of
from hclk8s.providers.builtin.types import BUILTIN_TYPES
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.declaring import find_type
from hclk8s.providers.kubernetes.blocks.request_types import REQUEST_TYPES
from hclk8s.providers.kubernetes.plan.identities import id_from_identity
from hclk8s.state.model import State
from hclk8s.state.records import PluginRecord

_NOT_WHOLE_OBJECTS = PATCH_TYPES | REQUEST_TYPES


def generate_config(project: Project, path: Path) -> list[InstanceAddress]:
    """The instances that got a block. From then on the project plans with the new file, wherever that is."""
    if os.path.lexists(path):
        raise exists_already(path)
    text, addresses = completed(_generated(project, project.state()))
    if addresses:
        configuration = configuration_with(project, path.name if path.suffix == ".tf" else f"{path.name}.tf", text)
        write_new_file(path, text)
        project.configuration = configuration
    return addresses


async def _generated(project: Project, state: State) -> tuple[str, list[InstanceAddress]]:
    async with walked(project, project.graph(support_of), state) as walk:
        if walk.problems:
            raise DiagnosticError(*walk.problems)
        by_provider: dict[ProviderAddress, dict[InstanceAddress, Import]] = {}
        for address, block, provider in walk.run.evaluation.unmatched_imports():
            by_provider.setdefault(provider, {})[address] = block
        texts = [await _blocks(walk, provider, imports) for provider, imports in by_provider.items()]
    return "\n".join(texts), [address for imports in by_provider.values() for address in imports]


async def _blocks(walk: Walked, provider: ProviderAddress, imports: dict[InstanceAddress, Import]) -> str:
    if walk.run.configuration.root.provider_type(provider.name) not in PROVIDER_SCHEMAS:
        return write_blocks(await all_of([_hosted_block(walk, provider, *each) for each in imports.items()]))
    reader = walk.reader(provider)
    objects = await all_of([_located(reader, address, block) for address, block in imports.items()])
    addresses: dict[Identity, InstanceAddress] = {}
    for (address, block), live in zip(imports.items(), objects, strict=True):
        if (first := addresses.setdefault(identity_of(live), address)) != address:
            raise error(f"{identity_of(live)} is imported twice", f"{first} is the same object.", block.span)
    return (await drafted(walk, reader, objects, addresses=addresses)).text


async def _hosted_block(walk: Walked, provider: ProviderAddress, address: InstanceAddress, block: Import) -> NewBlock:
    from hclk8s.providers.hosted.generating import generated_block
    from hclk8s.providers.hosted.provider import HostedProvider

    source = walk.run.configuration.root.provider_source(provider.name)
    record = PluginRecord(address, str(provider), source=source)
    hosted = (
        None
        if address.module or address.key is not None or address.type in BUILTIN_TYPES
        else walk.planner.providers.of_record(record)
    )
    if not isinstance(hosted, HostedProvider):
        raise error("Cannot generate this block", f"Write the block for {address} by hand.", block.span)
    try:
        _, calls = await hosted.connected_for(record)
        is_implied = str(provider) == address.type.partition("_")[0]
        return await walk.run.workers.run(
            partial(generated_block, calls, block.id, "" if is_implied else str(provider), block.identity)
        )
    except DiagnosticError as failure:
        raise failure.at(block.span, str(address)) from None


async def _located(reader: ClusterReader, address: InstanceAddress, block: Import) -> ApiObject:
    try:
        return await _live_object(reader, address, block)
    except DiagnosticError as failure:
        raise failure.at(block.span, str(address)) from None


async def _live_object(reader: ClusterReader, address: InstanceAddress, block: Import) -> ApiObject:
    if address.module:
        raise error("Cannot generate this block", "Blocks are generated only for the root module. Write it by hand.")
    if address.type in _NOT_WHOLE_OBJECTS:
        raise error("Cannot generate this block", f"A {address.type} is not a whole object. Write it by hand.")
    resource_type = await find_type(reader, address, None)
    if resource_type is None:
        raise error("Unknown resource type", f'There is no resource type "{address.type}".')
    import_id = block.id if block.identity is None else id_from_identity(block.identity, resource_type, address.type)
    api_version, identity = resource_type.parse_id(import_id)
    kind = built_in_kind(api_version, identity.kind) or await reader.served_kind(api_version, identity.kind)
    if kind is None:
        raise error(f"Cannot import {identity}", f'The cluster serves no kind "{identity.kind}" in {api_version}.')
    identity = identity._replace(namespace=(identity.namespace or "default") if kind.namespaced else "")
    live = await reader.live(kind, identity)
    if live is None or isinstance(live, Unreadable):
        raise error(f"Cannot import {identity}", live.reason if live else "It does not exist in the cluster.")
    return live
