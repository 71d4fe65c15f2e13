"""The part of `import NAMESPACE/NAME` that takes the releases which `helm` has installed."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from msgspec import Struct, field

from hclk8s.base.structs import replace
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import CONFIG_MAP, SECRET
from hclk8s.config.addresses import InstanceAddress, parse_provider_address
from hclk8s.config.inputs import Inputs
from hclk8s.config.model import ProviderName
from hclk8s.engine.graph.evaluation import Instance
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.hcl.diagnostics import DiagnosticError, Severity, warning
from hclk8s.hcl.evaluator import evaluate
from hclk8s.hcl.values import UNKNOWN, Value, is_known, unmark
from hclk8s.hcl.writer import Raw, write_blocks
from hclk8s.mapping.generate.generator import Address
from hclk8s.mapping.generate.labels import Labels
from hclk8s.mapping.generate.release_block import InstalledRelease, ReleaseBlocks, release_blocks
from hclk8s.mapping.objects import Identity
from hclk8s.mapping.yaml_documents import YamlError, read_objects
from hclk8s.operations.import_export.new_blocks import project_with, taken_names
from hclk8s.operations.import_export.outcome import Outcome
from hclk8s.operations.import_export.selection import Selection
from hclk8s.operations.import_export.walking import Walked, walked
from hclk8s.operations.project import Project
from hclk8s.operations.runs.native import support_of
from hclk8s.providers.helm.changes import RELEASE_TYPE
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory, Revision
from hclk8s.providers.helm.plan.adopting import IMPORTED_NOTE
from hclk8s.providers.helm.repositories import repository_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader, cluster_key
from hclk8s.state.model import State
from hclk8s.state.records import PluginRecord

_NO_PLUGIN = 'Helm\'s plugin is not installed (with a block provider "helm" {}, run "hclk8s init" and import again)'
_NOT_BOUND = 'provider "helm" does not find it in this cluster'


class _Described(NamedTuple):
    """A block's release. A name or namespace that could not be worked out is unknown."""

    address: InstanceAddress
    namespace: Value
    name: Value

    def may_be(self, release: Identity) -> bool:
        return all(not is_known(ours) or ours == theirs for ours, theirs in zip(self[1:], release[2:], strict=True))


class ReleaseImport(Struct):
    project: Project
    outcome: Outcome
    #: The releases that a block describes already, and those that need one.
    described: dict[Identity, InstanceAddress] = field(default_factory=dict)
    new: dict[Identity, InstalledRelease] = field(default_factory=dict)
    _cluster: str = ""
    _alias: str = ""
    _taken: set[str] = field(default_factory=set)

    async def find(self, walk: Walked, reader: ClusterReader, selection: Selection) -> None:
        """The outcome is told why each selected release that is not to be imported is not."""
        histories = await _histories(reader, selection, self.project.settings.environ.get("HELM_DRIVER", ""))
        if not histories:
            return
        root, alias = self.project.configuration.root, parse_provider_address(reader.provider).alias
        self._cluster, self._taken = cluster_key(reader.fingerprint), taken_names(walk)
        self._alias = alias if ProviderName("helm", alias) in root.providers else ""
        held, blocks = set(self._held(walk.state)), list(_described(walk))
        has_plugin = self.project.plugins.find(root.provider_source("helm")) is not None
        for name, history in histories.items():
            if name in held:
                self.outcome.managed.append(name)
                continue
            suspects = [each for each in blocks if each.may_be(name) and str(each.address) not in walk.state.records]
            try:
                revision = await history.revision(history.deployed or history.latest)
                reason = _reason_to_leave_out(history, revision, suspects) or ("" if has_plugin else _NO_PLUGIN)
                if not reason:
                    self._take(name, revision, suspects)
            except (NotInspectable, YamlError):
                reason = "Helm's record of it cannot be read"
            if reason:
                self.outcome.left_out.setdefault(reason, []).append(name)

    def _held(self, state: State) -> Iterator[Identity]:
        for each in state.records.values():
            is_here = cluster_key(state.clusters.get(each.provider)) in ("", self._cluster)
            if isinstance(each, PluginRecord) and each.address.type == RELEASE_TYPE and is_here:
                yield _release(each.attributes["namespace"], each.attributes["name"])

    def _take(self, name: Identity, revision: Revision, blocks: list[_Described]) -> None:
        if any(each.startswith("terraform-provider-helm") for each in revision.writers):
            detail = f"Terraform or hclk8s has written it. If another state still holds {name.id}, remove it from that."
            self.outcome.warnings.append(warning("Another configuration may manage this release", detail))
        if blocks:
            self.described[name] = blocks[0].address
            return
        chart = revision.chart["metadata"]
        objects = read_objects(f"{revision.manifest}\n---\n{revision.hooks_manifest}")
        repository = repository_of(chart, self.project.settings.environ)
        self.new[name] = InstalledRelease(
            name.namespace, name.name, chart["name"], chart["version"], repository, revision.values, objects
        )

    async def bind(self, state: State, project: Project, file_name: str, others: Mapping[Identity, Address]) -> State:
        """`project` has the blocks that were generated for `others`. A failure leaves the releases out."""
        drafts = self._drafts(others)
        text = write_blocks(block for each in drafts.values() for block in each.blocks)
        variables = [name for each in drafts.values() for name in each.variables]
        inputs, project = self.project.inputs, project_with(project, file_name, text)
        # Binding evaluates no release's block, so the new variables need no value yet.
        project.inputs = Inputs(inputs.values | dict.fromkeys(variables, UNKNOWN), inputs.warnings)
        new = {name: InstanceAddress((), "managed", RELEASE_TYPE, each.label) for name, each in drafts.items()}
        addresses = self.described | new
        if (bound := await self._bound(project, state, addresses)) is None:
            self.outcome.left_out.setdefault(_NOT_BOUND, []).extend(addresses)
            return state
        self.outcome.imported += ((address, str(name)) for name, address in addresses.items())
        self.outcome.variables += variables
        if text:
            self.outcome.files[file_name] = text
            self.outcome.text = "\n".join(filter(None, (self.outcome.text, text)))
        return bound

    def _drafts(self, others: Mapping[Identity, Address]) -> dict[Identity, ReleaseBlocks]:
        labels = Labels(self._taken)
        namespaces = {
            name.name: Raw(f"{type_name}.{label}.metadata[0].name")
            for name, (type_name, label) in others.items()
            if type_name == "kubernetes_namespace_v1"
        }
        return {
            name: release_blocks(each, labels, namespace=namespaces.get(name.namespace), provider_alias=self._alias)
            for name, each in self.new.items()
        }

    async def _bound(
        self, project: Project, state: State, addresses: Mapping[Identity, InstanceAddress]
    ) -> State | None:
        from hclk8s.providers.helm.provider import HelmProvider

        graph = project.graph(support_of)
        graph = graph.only(graph.resources[each.resource] for each in addresses.values())
        ids = {address: name.id for name, address in addresses.items()}
        async with walked(project, graph, state, import_ids=ids) as walk:
            self.outcome.warnings += (replace(each, severity=Severity.WARNING) for each in walk.problems)
            changes = [change for each in ids if (change := walk.planner.changes.get(each)) and change.import_id]
            reached = walk.planner.providers.get(HelmProvider).releases.clusters.fingerprints
            clusters = {each.provider: reached[each.provider] for each in changes if each.provider in reached}
            if len(changes) < len(ids) or {cluster_key(each) for each in clusters.values()} != {self._cluster}:
                return None
            state = await walk.with_imports(state, changes)
        state.clusters |= clusters
        for key in map(str, ids):
            record = state.records[key]
            assert isinstance(record, PluginRecord)
            state.records[key] = replace(record, notes={**record.notes, IMPORTED_NOTE: "true"})
        return state


def _release(namespace: str, name: str) -> Identity:
    return Identity("", "release", namespace, name)


async def _histories(reader: ClusterReader, selection: Selection, driver: str) -> dict[Identity, ReleaseHistory]:
    """Where the records may not be listed, the search for objects has said so."""
    kind, names = CONFIG_MAP if driver.lower().startswith("configmap") else SECRET, set[Identity]()
    for namespace in {"" if "*" in each.namespace else each.namespace for each in selection.patterns if each.namespace}:
        try:
            listing = partial(
                Cluster.list, kind=kind, namespace=namespace, labels="owner=helm,name", metadata_only=True
            )
            records = await reader.request(listing)
        except ApiError:
            continue
        names |= {_release(each["metadata"]["namespace"], each["metadata"]["labels"]["name"]) for each in records}
    selected = filter(selection.matches, sorted(names))
    histories = {name: await ReleaseHistory.of(reader, kind.plural, *name[2:]) for name in selected}
    return {name: each for name, each in histories.items() if each.exists}


def _reason_to_leave_out(history: ReleaseHistory, revision: Revision, suspects: list[_Described]) -> str:
    if "helm-controller" in revision.writers:
        return "managed by Flux"
    if history.statuses[history.latest].startswith(("pending", "uninstalling")):
        return "Helm is still at work on it"
    if len(suspects) > 1 or (suspects and not is_known(list(suspects[0][1:]))):
        return f"{suspects[0].address} may describe it, so import it by address"
    return ""


def _described(walk: Walked) -> Iterator[_Described]:
    default = walk.run.settings.environ.get("HELM_NAMESPACE") or "default"
    for address, node in walk.run.graph.resources.items():
        if (address.mode, address.type) == ("managed", RELEASE_TYPE):
            if node not in walk.planner.walk.visited:
                yield _Described(InstanceAddress((), "managed", RELEASE_TYPE, address.name), UNKNOWN, UNKNOWN)
                continue
            for each in walk.run.evaluation.expand(node):
                yield _Described(
                    each.address, _argument(node, each, "namespace") or default, _argument(node, each, "name")
                )


def _argument(node: ResourceNode, instance: Instance, name: str) -> Value:
    attribute = node.resource.body.attributes.get(name)
    try:
        return unmark(evaluate(attribute.expression, instance.scope))[0] if attribute else None
    except DiagnosticError:
        return UNKNOWN
