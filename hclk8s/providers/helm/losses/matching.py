"""A release is its cluster, namespace and name: which record is about the one that a block describes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from hclk8s.base.structs import replace
from hclk8s.cluster.fingerprint import same_cluster
from hclk8s.config.addresses import InstanceAddress, ModuleStep
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import Block, PlanRequest, Survey
from hclk8s.engine.run.prior import PriorState
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.values import Value, is_known, unmark
from hclk8s.mapping.objects import dig
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.state.records import RELEASE_TYPE, PluginRecord, Record, ReleaseName


def name_in(release: Value) -> ReleaseName | None:
    """The name that a release's attributes give it, unless only apply knows that."""
    release = unmark(release)[0]
    namespace, name = (unmark(dig(release, each))[0] for each in ReleaseName._fields)
    return ReleaseName(namespace, name) if isinstance(namespace, str) and isinstance(name, str) else None


def described_name(node: ResourceNode, scope: Scope, releases: Releases) -> ReleaseName | None:
    """The name that a block gives, without the plugin's help. It is None if that cannot be told yet."""
    arguments = node.resource.body.attributes
    try:
        given = {each: evaluate(arguments[each].expression, scope) for each in ReleaseName._fields if each in arguments}
    except DiagnosticError:
        return None  # Decoding the block reports it.
    if unmark(given.get("namespace"))[0] in (None, ""):
        given["namespace"] = releases.run.settings.environ.get("HELM_NAMESPACE") or "default"
    return name_in(given)


class Matching:
    """The releases that the blocks of one walk have described so far."""

    def __init__(self, releases: Releases) -> None:
        self._releases, self._run = releases, releases.run
        self._described: dict[ReleaseName, list[Block]] = defaultdict(list)

    async def matched(self, request: PlanRequest) -> PlanRequest:
        """The request with just the record of the block's release, wherever state has it, or else with its own."""
        block, prior = request.block, request.prior
        self._releases.rounds[block.address] = block.round
        own = prior.at(block.address)
        name = described_name(block.node, block.scope, self._releases)
        if own and isinstance(own.object_key, ReleaseName) and _ignores_name(block):
            name = own.object_key
        if name is None or (own and not isinstance(own, PluginRecord)):
            return request
        await self._refuse_second_block(block, name)
        if own and own.object_key == name:
            return request
        for record in prior.about(name):
            if await self._is_in_cluster(record, block):
                if not self._run.graph.includes(record.address) and self._run.configuration.block(
                    record.address.resource
                ):
                    raise _described_twice(name, record.address)
                prior.claim(record)
                origin = prior.moved_from.get(record.address, record.address)
                return _with_only(request, replace(record, deposed=""), origin)
        # It stays unclaimed, since another block may describe its release now.
        return _with_only(request, own, prior.moved_from.get(block.address)) if own and own.object_key else request

    def settled(self, request: PlanRequest, matched: PlanRequest, change: Change) -> Change:
        """Claim the block's own record after all, unless the change puts another release in the place of that."""
        own = request.prior.at(request.block.address)
        if matched is request or own is None or change.record is None or change.record.object_key != own.object_key:
            return change
        if change.action is Action.REPLACE:
            cause = Reason(Why.RENAMED) if change.why is Why.IMMUTABLE else change.cause
            return replace(change, cause=cause, supersedes=True)
        request.prior.claim(own)
        return change

    async def _refuse_second_block(self, block: Block, name: ReleaseName) -> None:
        earlier = [each for each in self._described[name] if each.address != block.address]
        self._described[name].append(block)
        for other in earlier:
            if other.provider == block.provider or await self._are_one_cluster(other.provider, block.provider):
                raise _described_twice(name, other.address)

    async def _are_one_cluster(self, *providers: str) -> bool:
        readers = [await self._reached(each) for each in providers]
        known = [each.fingerprint for each in readers if each and each.fingerprint]
        return len(known) == len(providers) and same_cluster(*known)

    async def _reached(self, provider: str) -> ClusterReader | None:
        reader = self._releases.clusters.by_provider[provider]
        if reader.awaited:
            return None
        await reader.cluster()
        return reader

    async def _is_in_cluster(self, record: Record, block: Block) -> bool:
        if record.provider == block.provider:
            return True
        reader = await self._reached(block.provider)
        return reader is not None and await self._releases.clusters.shares_cluster(record, reader)


def with_doubt_of_unknown_name(change: HostedChange, config: Value) -> HostedChange:
    """A name or namespace that only apply knows may come out the same, so the gate waits for it."""
    is_doubtful = not any(is_known(dig(config, *path)) for path in change.replace_paths)
    if change.cause and change.why is Why.IMMUTABLE and is_doubtful:
        return replace(change, cause=change.cause._replace(is_certain=False))
    return change


def surveyed_releases(whole: Survey, releases: Releases) -> Iterator[tuple[InstanceAddress, ReleaseName | None]]:
    """Each instance in the whole configuration, with the name that it gives, as far as that can be told."""
    run = whole.providers.run
    for node in run.graph.resources.values():
        if node.address[1:3] != ("managed", RELEASE_TYPE):
            continue
        whole_block = InstanceAddress(tuple(map(ModuleStep, node.address.module)), *node.address[1:])
        found: list[tuple[InstanceAddress, ReleaseName | None]] = [(whole_block, None)]
        with suppress(DiagnosticError):
            found = [(each.address, described_name(node, each.scope, releases)) for each in run.evaluation.expand(node)]
        yield from found


def _ignores_name(block: Block) -> bool:
    lifecycle = block.node.resource.lifecycle
    return lifecycle.ignore_all or any(path[0] in ReleaseName._fields for path in lifecycle.ignore_changes)


def _with_only(request: PlanRequest, record: Record, origin: InstanceAddress | None) -> PlanRequest:
    address = request.block.address
    origin = origin or address
    moves = {origin: address} if origin != address else None
    return replace(request, prior=PriorState([replace(record, address=origin)], moves))


def _described_twice(name: ReleaseName, other: InstanceAddress) -> DiagnosticError:
    detail = f"{other} describes it too, and each would undo what the other applies. Give one of them another name."
    return error(f"Two blocks describe the release {name}", detail)
