"""From a block to a declaration: finding its type and its kind's schema, wherever those come from."""

import re
from contextlib import suppress

from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import ArgumentError, Arguments, UnknownArgumentError
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.provider import Block
from hclk8s.engine.run.walk import Postponed, Round
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.evaluator import evaluate
from hclk8s.hcl.values import is_known, unmark
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.names import type_name_of
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.shape import ANY_SHAPE
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import PATCH_TYPES, untyped_resource
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, kind_of
from hclk8s.state.records import ObjectRecord, Record

_VERSIONED_TYPE = re.compile(r"kubernetes_\w+_v\d+((alpha|beta)\d+)?")
_MODE_NAMES = {"managed": "resource type", "data": "data source", "ephemeral": "ephemeral resource type"}


class UnknownTypeError(DiagnosticError):
    """Neither the bundle, the configuration nor the cluster has the type."""

    #: The name is that of a custom resource, and like no type that we know: a cluster may well have it.
    plausible = False


def known_type(catalog: Catalog, address: InstanceAddress, api_version: str | None = None) -> ResourceType | None:
    if address.mode == "data":
        return catalog.data_source(address.type, api_version)
    if address.mode == "ephemeral":
        return catalog.ephemeral_resource(address.type)
    return untyped_resource(address.type, catalog) or catalog.resource_type(address.type, api_version)


async def find_type(reader: ClusterReader, address: InstanceAddress, api_version: str | None) -> ResourceType | None:
    """The cluster is asked only about a type that the bundle and the configuration lack."""
    found = known_type(reader.catalog, address, api_version)
    if found is None and reader.connector and _VERSIONED_TYPE.fullmatch(address.type):
        for served in await reader.served():
            if type_name_of(served.kind) == address.type:
                await reader.learn(served.kind.api_version, served.kind.name)
        found = known_type(reader.catalog, address, api_version)
    return found


async def declare(
    block: Block, reader: ClusterReader, arguments: Arguments | None = None, record: Record | None = None
) -> Declaration:
    """Evaluate a block, unless its arguments are given. Its `record` only saves time.

    A custom resource raises `Postponed` to wait for a definition elsewhere in the configuration: in the first round
    for one that would replace the cluster's, and until the last round if the cluster has none.
    """
    node, walk_round = block.node, block.round
    if walk_round is not Round.FIRST:
        await reader.borrow_definitions()
    api_version = _chosen_version(block, arguments)
    resource_type = await _type_of(block.address, api_version, reader, walk_round)
    if arguments is None:
        try:
            arguments = block.decode(resource_type.schema)
        except UnknownArgumentError:
            if not isinstance(resource_type, TypedResource):
                raise
            await _learn_newer(reader, resource_type.api_version, resource_type.kind_name)
            resource_type = await _type_of(block.address, api_version, reader, walk_round)
            arguments = block.decode(resource_type.schema)
    declaration = _encoded(node, block.address, resource_type, arguments, reader)
    api_version, kind_name = declaration.desired.object["apiVersion"], declaration.desired.object["kind"]
    if isinstance(api_version, str) and isinstance(kind_name, str) and not built_in_kind(api_version, kind_name):
        if walk_round is Round.FIRST:
            raise Postponed
        if declaration.kind is None:
            await reader.learn(api_version, kind_name)
            declaration = encoded_again(declaration, reader)
        if declaration.kind is None and walk_round is not Round.LAST:
            raise Postponed
    if declaration.desired.unknown_fields:
        await _learn_newer(reader, api_version, kind_name)
        declaration = encoded_again(declaration, reader)
    _note_definition(declaration, reader, record)
    return declaration


def encoded_again(declaration: Declaration, reader: ClusterReader) -> Declaration:
    """The same block, in the light of what the catalog has learnt since."""
    node, address = declaration.node, declaration.address
    return _encoded(node, address, declaration.type, declaration.arguments, reader)


async def check(declaration: Declaration, reader: ClusterReader) -> Declaration:
    """Raise what the schema has against the object. The result may have the cluster's newer schema."""
    problems = declaration.schema_problems()
    if declaration.kind and any(problem.unknown_field for problem in problems):
        await _learn_newer(reader, declaration.kind.api_version, declaration.kind.name)
        identity, declaration = declaration.identity, encoded_again(declaration, reader)
        declaration = declaration.named(identity) if identity else declaration
        problems = declaration.schema_problems()
    if problems:
        raise declaration.refused_by_schema(problems)
    return declaration


async def _learn_newer(reader: ClusterReader, api_version: str, kind_name: str) -> None:
    """A newer cluster may have a field that the bundle lacks. With no cluster to ask, the name is simply wrong."""
    with suppress(DiagnosticError):
        await reader.learn(api_version, kind_name)


def _encoded(
    node: ResourceNode,
    address: InstanceAddress,
    resource_type: ResourceType,
    arguments: Arguments,
    reader: ClusterReader,
) -> Declaration:
    catalog = reader.catalog
    try:
        desired = resource_type.encode(arguments)
    except ArgumentError as failure:
        raise failure.located(node.resource.body) from None
    api_version, kind_name = desired.object["apiVersion"], desired.object["kind"]
    kind = catalog.kind(api_version, kind_name) if isinstance(api_version, str) and isinstance(kind_name, str) else None
    shape = catalog.shape(api_version, kind_name) if kind else ANY_SHAPE
    declaration = Declaration(
        node, address, resource_type, arguments, desired, kind, shape, reader.redactor, reader.strict, reader.view
    )
    declaration.teach()
    return declaration


def _note_definition(declaration: Declaration, reader: ClusterReader, record: Record | None) -> None:
    identity, api_object = declaration.identity, declaration.desired.object
    is_definition = identity and kind_of(identity) == DEFINITION and declaration.address.mode == "managed"
    if not is_definition or declaration.is_patch:
        return
    # What the server has accepted needs no check, which is a tenth of a plan of the benchmark's platform folder.
    is_accepted = isinstance(record, ObjectRecord) and bool(record.returned) and record.sent == api_object
    if is_accepted or (is_known(api_object.get("spec")) and not declaration.schema_problems()):
        reader.define({"metadata": {"name": api_object["metadata"]["name"]}, "spec": api_object["spec"]})


def _chosen_version(block: Block, arguments: Arguments | None) -> str | None:
    """`api_version` chooses between groups that share a kind, so it is needed before the schema is."""
    chooser = block.node.resource.body.attributes.get("api_version")
    if chooser is None or block.address.type in PATCH_TYPES:
        return None
    chosen = evaluate(chooser.expression, block.scope) if arguments is None else arguments.get("api_version")
    return text if isinstance(text := unmark(chosen)[0], str) else None


async def _type_of(
    address: InstanceAddress, api_version: str | None, reader: ClusterReader, walk_round: Round
) -> ResourceType:
    found = known_type(reader.catalog, address, api_version)
    is_custom = isinstance(found, TypedResource) and not built_in_kind(found.api_version, found.kind_name)
    if walk_round is Round.FIRST and (found is None or is_custom):
        raise Postponed
    try:
        found = found or await find_type(reader, address, api_version)
    except DiagnosticError:
        # Where the cluster cannot be asked, a likely typing mistake is the more useful thing to report.
        if not _nearest_type(address, reader.catalog):
            raise
    if found:
        return found
    if walk_round is not Round.LAST:
        raise Postponed
    down = (await reader.discovery()).unavailable if reader.connected else []
    raise _unknown_type(address, reader.catalog, down)


def _nearest_type(address: InstanceAddress, catalog: Catalog) -> str | None:
    from difflib import get_close_matches

    from hclk8s.mapping.data_sources import QUERY_SOURCES

    others = QUERY_SOURCES if address.mode == "data" else (*PATCH_TYPES, "kubernetes_manifest", "kubectl_manifest")
    # All names begin alike, which would make any two seem near.
    names = {name.removeprefix("kubernetes_"): name for name in (*catalog.type_names(), *others)}
    names.pop(address.type.removeprefix("kubernetes_"), None)
    nearest = get_close_matches(address.type.removeprefix("kubernetes_"), names, n=1, cutoff=0.85)
    return names[nearest[0]] if nearest else None


def _unknown_type(address: InstanceAddress, catalog: Catalog, down: list[str]) -> UnknownTypeError:
    nearest = _nearest_type(address, catalog)
    advice = (
        f'Did you mean "{nearest}"?'
        if nearest
        else "A custom resource is kubernetes_<kind in snake case>_<version>, and needs its "
        "CustomResourceDefinition in the cluster or in this configuration."
    )
    if down and not nearest:
        advice += f" It may also belong to an API that is down: {', '.join(down)}."
    what = _MODE_NAMES[address.mode]
    failure = UnknownTypeError(Diagnostic(f"Unknown {what}", f'There is no {what} "{address.type}". {advice}'))
    failure.plausible = not nearest and bool(_VERSIONED_TYPE.fullmatch(address.type))
    return failure
