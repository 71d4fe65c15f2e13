"""`plan -generate-config-out`: resource blocks for the import blocks that have none."""

import os
from pathlib import Path

from hclk8s.cluster.reading import Unreadable
from hclk8s.config.addresses import InstanceAddress, ProviderAddress
from hclk8s.engine.instances.declaring import find_type
from hclk8s.engine.instances.roles import SIGNING_TYPES, TOKEN_TYPES
from hclk8s.engine.language.keyed_addresses import Import
from hclk8s.engine.language.nodes import CLUSTER_PROVIDERS
from hclk8s.engine.moving.drafting import configuration_with, drafted, exists_already, write_new_file
from hclk8s.engine.moving.walking import Walked, completed, walked
from hclk8s.engine.planning.context import Binding
from hclk8s.engine.project import Project
from hclk8s.engine.session import Session, built_in_kind
from hclk8s.engine.walk import all_of
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.objects import ApiObject, Identity, identity_of
from hclk8s.mapping.untyped import PATCH_TYPES

_NOT_WHOLE_OBJECTS = PATCH_TYPES | TOKEN_TYPES | SIGNING_TYPES


def generate_config(project: Project, path: Path) -> list[InstanceAddress]:
    """The instances that got a block. From then on the project plans with the new file, wherever that is."""
    if os.path.lexists(path):
        raise exists_already(path)
    text, addresses = completed(_generated(project))
    if addresses:
        configuration = configuration_with(project, path.name if path.suffix == ".tf" else f"{path.name}.tf", text)
        write_new_file(path, text)
        project.configuration = configuration
    return addresses


async def _generated(project: Project) -> tuple[str, list[InstanceAddress]]:
    async with walked(project, project.graph(), project.state(), Binding()) as walk:
        if walk.problems:
            raise DiagnosticError(*walk.problems)
        by_provider: dict[ProviderAddress, dict[InstanceAddress, Import]] = {}
        for address, block, provider in walk.run.evaluation.unmatched_imports():
            by_provider.setdefault(provider, {})[address] = block
        texts = [await _blocks(walk, provider, imports) for provider, imports in by_provider.items()]
    return "\n".join(texts), [address for imports in by_provider.values() for address in imports]


async def _blocks(walk: Walked, provider: ProviderAddress, imports: dict[InstanceAddress, Import]) -> str:
    if walk.run.subject.configuration.root.provider_type(provider.name) not in CLUSTER_PROVIDERS:
        address, block = next(iter(imports.items()))
        raise error("Cannot generate this block", f"{address} is no Kubernetes object.", block.span)
    session = walk.session(provider)
    objects = await all_of([_located(session, address, block) for address, block in imports.items()])
    addresses: dict[Identity, InstanceAddress] = {}
    for (address, block), live in zip(imports.items(), objects, strict=True):
        if (first := addresses.setdefault(identity_of(live), address)) != address:
            raise error(f"{identity_of(live)} is imported twice", f"{first} is the same object.", block.span)
    return (await drafted(walk, session, objects, addresses=addresses)).text


async def _located(session: Session, address: InstanceAddress, block: Import) -> ApiObject:
    try:
        return await _live_object(session, address, block.id)
    except DiagnosticError as failure:
        raise failure.at(block.span, str(address)) from None


async def _live_object(session: Session, address: InstanceAddress, import_id: str) -> ApiObject:
    if address.module:
        raise error("Cannot generate this block", "Blocks are generated only for the root module. Write it by hand.")
    if address.type in _NOT_WHOLE_OBJECTS:
        raise error("Cannot generate this block", f"A {address.type} is not a whole object. Write it by hand.")
    resource_type = await find_type(session, address, None)
    if resource_type is None:
        raise error("Unknown resource type", f'There is no resource type "{address.type}".')
    api_version, identity = resource_type.parse_id(import_id)
    kind = built_in_kind(api_version, identity.kind) or await session.served_kind(api_version, identity.kind)
    if kind is None:
        raise error(f"Cannot import {identity}", f'The cluster serves no kind "{identity.kind}" in {api_version}.')
    identity = identity._replace(namespace=(identity.namespace or "default") if kind.namespaced else "")
    live = await session.live(kind, identity)
    if live is None or isinstance(live, Unreadable):
        raise error(f"Cannot import {identity}", live.reason if live else "It does not exist in the cluster.")
    return live
