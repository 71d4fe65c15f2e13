"""From a block to a declaration: finding its type and its kind's schema, wherever those come from."""

import re
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import ArgumentError, Arguments, UnknownArgumentError, decode
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.kinds import DEFINITION, kind_of
from hclk8s.engine.language.evaluation import Instance
from hclk8s.engine.language.nodes import ResourceNode
from hclk8s.engine.session import Session, built_in_kind
from hclk8s.engine.walk import Postponed
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.evaluator import evaluate
from hclk8s.hcl.values import is_known, unmark
from hclk8s.mapping.catalog import Catalog, type_name_of
from hclk8s.mapping.data_sources import QUERY_SOURCES
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.shape import ANY_SHAPE
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import PATCH_TYPES, untyped_resource

_VERSIONED_TYPE = re.compile(r"kubernetes_\w+_v\d+((alpha|beta)\d+)?")
_MODE_NAMES = {"managed": "resource type", "data": "data source", "ephemeral": "ephemeral resource type"}


class UnknownTypeError(DiagnosticError):
    """Neither the bundle, the configuration nor the cluster has the type."""

    #: The name is that of a custom resource, and like no type that we know: a cluster may well have it.
    plausible = False


@dataclass(frozen=True, slots=True)
class Patience:
    """Whether a block may still wait for a custom resource definition elsewhere in the configuration."""

    #: For one that would replace the cluster's.
    for_newer: bool = False
    #: For any at all.
    for_missing: bool = False


def known_type(catalog: Catalog, address: InstanceAddress, api_version: str | None = None) -> ResourceType | None:
    if address.mode == "data":
        return catalog.data_source(address.type, api_version)
    if address.mode == "ephemeral":
        return catalog.ephemeral_resource(address.type)
    return untyped_resource(address.type, catalog) or catalog.resource_type(address.type, api_version)


async def find_type(session: Session, address: InstanceAddress, api_version: str | None) -> ResourceType | None:
    """The cluster is asked only about a type that the bundle and the configuration lack."""
    found = known_type(session.catalog, address, api_version)
    if found is None and session.connector and _VERSIONED_TYPE.fullmatch(address.type):
        for served in await session.served():
            if type_name_of(served.kind) == address.type:
                await session.learn(served.kind.api_version, served.kind.name)
        found = known_type(session.catalog, address, api_version)
    return found


async def declare(
    node: ResourceNode, instance: Instance, session: Session, patience: Patience, arguments: Arguments | None = None
) -> Declaration:
    """Evaluate an instance, unless its arguments are given. May raise `Postponed`."""
    if not patience.for_newer:
        await session.borrow_definitions()
    api_version = _chosen_version(node, instance, arguments)
    resource_type = await _type_of(instance.address, api_version, session, patience)
    if arguments is None:
        try:
            arguments = decode(node.resource.body, resource_type.schema, instance.scope)
        except UnknownArgumentError:
            if not isinstance(resource_type, TypedResource):
                raise
            await _learn_newer(session, resource_type.api_version, resource_type.kind_name)
            resource_type = await _type_of(instance.address, api_version, session, patience)
            arguments = decode(node.resource.body, resource_type.schema, instance.scope)
    declaration = _encoded(node, instance.address, resource_type, arguments, session)
    api_version, kind_name = declaration.desired.object["apiVersion"], declaration.desired.object["kind"]
    if isinstance(api_version, str) and isinstance(kind_name, str) and not built_in_kind(api_version, kind_name):
        if patience.for_newer:
            raise Postponed
        if declaration.kind is None:
            await session.learn(api_version, kind_name)
            declaration = encoded_again(declaration, session)
        if declaration.kind is None and patience.for_missing:
            raise Postponed
    if declaration.desired.unknown_fields:
        await _learn_newer(session, api_version, kind_name)
        declaration = encoded_again(declaration, session)
    _note_definition(declaration, session)
    return declaration


def encoded_again(declaration: Declaration, session: Session) -> Declaration:
    """The same block, in the light of what the catalog has learnt since."""
    node, address = declaration.node, declaration.address
    return _encoded(node, address, declaration.type, declaration.arguments, session)


async def check(declaration: Declaration, session: Session) -> Declaration:
    """Raise what the schema has against the object. The result may have the cluster's newer schema."""
    problems = declaration.schema_problems()
    if declaration.kind and any(problem.unknown_field for problem in problems):
        await _learn_newer(session, declaration.kind.api_version, declaration.kind.name)
        identity, declaration = declaration.identity, encoded_again(declaration, session)
        declaration = declaration.named(identity) if identity else declaration
        problems = declaration.schema_problems()
    if problems:
        raise declaration.refused_by_schema(problems)
    return declaration


async def _learn_newer(session: Session, api_version: str, kind_name: str) -> None:
    """A newer cluster may have a field that the bundle lacks. With no cluster to ask, the name is simply wrong."""
    with suppress(DiagnosticError):
        await session.learn(api_version, kind_name)


def _encoded(
    node: ResourceNode, address: InstanceAddress, resource_type: ResourceType, arguments: Arguments, session: Session
) -> Declaration:
    catalog = session.catalog
    try:
        desired = resource_type.encode(arguments)
    except ArgumentError as failure:
        raise failure.located(node.resource.body) from None
    api_version, kind_name = desired.object["apiVersion"], desired.object["kind"]
    kind = catalog.kind(api_version, kind_name) if isinstance(api_version, str) and isinstance(kind_name, str) else None
    shape = catalog.shape(api_version, kind_name) if kind else ANY_SHAPE
    return Declaration(node, address, resource_type, arguments, desired, kind, shape, session.strict)


def _note_definition(declaration: Declaration, session: Session) -> None:
    identity, api_object = declaration.identity, declaration.desired.object
    is_definition = identity and kind_of(identity) == DEFINITION and declaration.address.mode == "managed"
    is_whole = is_definition and not declaration.is_partial and is_known(api_object.get("spec"))
    if is_whole and not declaration.schema_problems():
        session.define({"metadata": {"name": api_object["metadata"]["name"]}, "spec": api_object["spec"]})


def _chosen_version(node: ResourceNode, instance: Instance, arguments: Arguments | None) -> str | None:
    """`api_version` chooses between groups that share a kind, so it is needed before the schema is."""
    chooser = node.resource.body.attributes.get("api_version")
    if chooser is None or instance.address.type in PATCH_TYPES:
        return None
    chosen = evaluate(chooser.expression, instance.scope) if arguments is None else arguments.get("api_version")
    return text if isinstance(text := unmark(chosen)[0], str) else None


async def _type_of(
    address: InstanceAddress, api_version: str | None, session: Session, patience: Patience
) -> ResourceType:
    found = known_type(session.catalog, address, api_version)
    is_custom = isinstance(found, TypedResource) and not built_in_kind(found.api_version, found.kind_name)
    if patience.for_newer and (found is None or is_custom):
        raise Postponed
    try:
        found = found or await find_type(session, address, api_version)
    except DiagnosticError:
        # Where the cluster cannot be asked, a likely typing mistake is the more useful thing to report.
        if not _nearest_type(address, session.catalog):
            raise
    if found:
        return found
    if patience.for_missing:
        raise Postponed
    down = (await session.discovery()).unavailable if session.connected else []
    raise _unknown_type(address, session.catalog, down)


def _nearest_type(address: InstanceAddress, catalog: Catalog) -> str | None:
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
