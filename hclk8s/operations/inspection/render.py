"""A configuration's objects, as another tool could apply them, worked out with no cluster."""

import asyncio
import base64
import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from hclk8s.config.addresses import InstanceAddress, ProviderAddress
from hclk8s.config.library_errors import at_callers
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import Node
from hclk8s.engine.model.options import PlanOptions
from hclk8s.engine.provider import Providers, Survey
from hclk8s.engine.run.context import Phase
from hclk8s.engine.validate import survey
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, error, warning
from hclk8s.hcl.trees import leaves, with_value, without_paths
from hclk8s.hcl.values import Unknown
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.shape import Shape
from hclk8s.operations.project import Project
from hclk8s.operations.runs.native import offline_support
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import SECRET
from hclk8s.providers.kubernetes.blocks.needs import is_holder, needs_of
from hclk8s.providers.kubernetes.blocks.request_types import REQUEST_TYPES
from hclk8s.providers.kubernetes.diff.fields import Index
from hclk8s.providers.kubernetes.diff.secrecy import sensitive_fields
from hclk8s.providers.kubernetes.provider import KubernetesProvider
from hclk8s.providers.kubernetes.stored.secret_keys import is_secret_key
from hclk8s.state.model import State

PLACEHOLDER = "withheld"
#: No cluster serves a version that ends so. A merely invalid object would not do: for one of those, `kubectl apply
#: --force` deletes the live object.
_UNSERVED = "-withheld"
#: The server parses these keys of a Secret.
_JSON_KEYS = frozenset({".dockerconfigjson", ".dockercfg"})

#: A block, or the place of one of its instances among the declarations.
_Vertex: TypeAlias = Node | int


class Rendered(NamedTuple):
    #: In an order in which they can be applied one by one.
    objects: list[ApiObject]
    warnings: list[Diagnostic]


def render(project: Project, options: PlanOptions, *, show_sensitive: bool = False) -> Rendered:
    if not any(project.configuration.files.values()):
        raise error("No configuration files", f"{project.folder} has no .tf file.")
    graph = project.selected_graph(State(), options, offline_support)
    found, declarations = asyncio.run(surveyed_objects(project.providers(graph, Phase.RENDER)))
    selected = [each for each in declarations if graph.includes(each.address)]
    whole = [each for each in selected if not each.is_patch]
    providers = {each.address: found.providers.run.evaluation.provider_of(each.node, each.address) for each in selected}
    errors = [each for each in found.diagnostics if each.severity is Severity.ERROR]
    if errors := errors or [
        *(problem for each in whole for problem in _unknowns(each)),
        *_duplicates(whole, providers),
    ]:
        raise DiagnosticError(*at_callers(errors, project.configuration))
    ordered = _in_apply_order(whole, graph)
    objects = [each.desired.object if show_sensitive else _withheld(each) for each in ordered]
    altered = [each for each, shown in zip(ordered, objects, strict=True) if shown != each.desired.object]
    warnings = [
        *project.inputs.warnings,
        *found.diagnostics,
        *_remarks(selected, altered, graph),
        *_several_clusters(set(providers.values())),
    ]
    return Rendered(objects, warnings)


async def surveyed_objects(providers: Providers) -> tuple[Survey, list[Declaration]]:
    return await survey(providers), providers.get(KubernetesProvider).declarations


def _unknowns(declaration: Declaration) -> Iterator[Diagnostic]:
    for path, value in leaves(declaration.desired.object):
        if isinstance(value, Unknown):
            steps = declaration.type.argument_path(path, declaration.desired.object)
            name = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
            detail = f"{name} needs a cluster. Set it from a variable, or leave this resource out with -exclude."
            yield declaration.says("A value is known only after apply", detail, path)


def _duplicates(
    declarations: Sequence[Declaration], providers: Mapping[InstanceAddress, ProviderAddress]
) -> Iterator[Diagnostic]:
    first: dict[object, Declaration] = {}
    for each in declarations:
        if each.identity and (other := first.setdefault((providers[each.address], each.identity), each)) is not each:
            yield each.says("Two blocks describe one object", f"{other.address} is {each.identity} too.")


def _in_apply_order(declarations: Sequence[Declaration], graph: Graph) -> list[Declaration]:
    """Namespaces and definitions come first. Where Kubernetes' needs contradict a reference, the reference wins."""
    places = {each.identity: index for index, each in enumerate(declarations)}
    before: dict[_Vertex, set[_Vertex]] = {}
    instances: dict[Node, list[int]] = defaultdict(list)
    for index, each in enumerate(declarations):
        instances[each.node].append(index)
    for node in graph.nodes:
        own = instances[node]
        for index in own:
            needs = needs_of(declarations[index].desired.object, declarations[index].kind)
            before[index] = {*node.dependencies, *(places[each] for each in needs if each in places)}
        before[node] = {*node.dependencies, *own}
    ordered = [declarations[vertex] for vertex in _sorted(before) if isinstance(vertex, int)]
    return sorted(ordered, key=lambda each: not (each.identity and is_holder(each.identity)))


def _sorted(before: dict[_Vertex, set[_Vertex]]) -> Iterator[_Vertex]:
    """As near to the given order as the edges allow. In a cycle, the given order decides."""
    vertices = list(before)
    followers = defaultdict(list)
    for rank, vertex in enumerate(vertices):
        for earlier in before[vertex]:
            followers[earlier].append(rank)
    unmet = [len(before[vertex]) for vertex in vertices]
    ready, done = [rank for rank, count in enumerate(unmet) if not count], set[int]()
    remaining = (rank for rank in range(len(vertices)) if rank not in done)
    while len(done) < len(vertices):
        rank = heapq.heappop(ready) if ready else next(remaining)
        done.add(rank)
        yield vertices[rank]
        for follower in followers[vertices[rank]]:
            unmet[follower] -= 1
            if not unmet[follower] and follower not in done:
                heapq.heappush(ready, follower)


def _withheld(declaration: Declaration) -> ApiObject:
    """Free text becomes a placeholder. Any other value is left out, since no placeholder would be of its kind.

    Applying either would destroy the real value, so an object that lacks one is made unfit for that.
    """
    desired, shape = declaration.desired, declaration.shape
    shown, dropped = desired.object, []
    is_secret = shown["apiVersion"] == "v1" and shown["kind"] == SECRET[1]
    reveals = declaration.redactor.reveals
    copies = (path for path, value in leaves(shown) if isinstance(value, str) and reveals(value))
    fields = sensitive_fields((*desired.sensitive, *desired.write_only, *copies), desired.object, shape)
    for base in map(Index(desired.object, shape).api_path, fields):
        for path, value in leaves(dig(desired.object, *base), base):
            leaf = _shape_at(shape, path)
            if is_secret_key(path[-1], declaration):
                dropped.append(path)
            elif isinstance(value, str) and leaf.type in ("string", "bytes", "any") and not leaf.schema.get("enum"):
                text = "{}" if is_secret and path[-1] in _JSON_KEYS else PLACEHOLDER
                is_encoded = leaf.type == "bytes" or (is_secret and path[0] == "data")
                shown = with_value(shown, path, base64.b64encode(text.encode()).decode() if is_encoded else text)
            else:
                dropped.append(path)
    if fields:
        shown = shown | {"apiVersion": shown["apiVersion"] + _UNSERVED}
    result: ApiObject = without_paths(shown, dropped)
    return result


def _shape_at(shape: Shape, path: ApiPath) -> Shape:
    for step in path:
        shape = shape.items if isinstance(step, int) else shape.child(step)
    return shape


def _remarks(selected: Sequence[Declaration], altered: Sequence[Declaration], graph: Graph) -> Iterator[Diagnostic]:
    requests = [name for name in graph.resources if name.mode == "managed" and name.type in REQUEST_TYPES]
    releases = [
        name
        for name, node in graph.resources.items()
        if (name.mode, name.type, node.provider_type) == ("managed", "helm_release", "helm")
    ]
    lists: dict[tuple[str, str], Sequence[object]] = {
        (
            "The objects of Helm releases are left out",
            'Helm needs the cluster to say what a chart installs, and render uses none. "hclk8s plan" shows those of',
        ): releases,
        (
            "Sensitive values are withheld",
            f"Without -show-sensitive, these have {_UNSERVED} after their apiVersion, and cannot be applied",
        ): [each.address for each in altered],
        ("Some resources are left out", "These patch an object or make a request, and are no object themselves"): [
            *(each.address for each in selected if each.is_patch),
            *requests,
        ],
        ("Some objects have no name yet", 'With generate_name, these need "kubectl create", not "kubectl apply"'): [
            each.address for each in selected if each.name_prefix is not None
        ],
    }
    for (summary, detail), addresses in lists.items():
        if addresses:
            yield warning(summary, f"{detail}: {', '.join(map(str, addresses))}.")


def _several_clusters(providers: set[ProviderAddress]) -> Iterator[Diagnostic]:
    if len({each.keyed_alias for each in providers}) > 1:
        detail = (
            f"The objects are those of {', '.join(sorted(map(str, providers)))}. Choose one cluster's with -target."
        )
        yield warning("The objects may belong to several clusters", detail)
