"""`import NAMESPACE/NAME`: bind the blocks that describe the selected objects, and write blocks for the others."""

import re
from collections.abc import Container, Iterator
from contextlib import nullcontext
from itertools import chain, count
from pathlib import Path

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, ResourceAddress, parse_provider_address
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError, Severity, did_you_mean, error
from hclk8s.mapping.generate.generator import Generated
from hclk8s.mapping.generate.layout import laid_out
from hclk8s.mapping.generate.selection import reason_to_leave_out
from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.operations.import_export.new_blocks import drafted, project_with, write_new_file
from hclk8s.operations.import_export.outcome import Outcome, claimed_elsewhere
from hclk8s.operations.import_export.releases import ReleaseImport
from hclk8s.operations.import_export.selection import Pattern, SearchResult, Selection, chosen_kinds, find
from hclk8s.operations.import_export.walking import Walked, completed, in_order, walked
from hclk8s.operations.project import Project
from hclk8s.operations.runs.native import support_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.plan.context import Planned
from hclk8s.providers.kubernetes.review.describers import (
    Description,
    describes_whole_object,
    description_of,
    vague_description,
)
from hclk8s.state.model import State

_LONGEST_STEM = 100


class Request(Struct, frozen=True):
    #: With no patterns, it is about the whole of the context's namespace.
    selection: Selection
    #: The alias of the provider block whose cluster is meant.
    alias: str = ""
    typed: bool = False
    #: Whether to take what Helm, Argo CD or Flux manage.
    include_managed: bool = False
    dry_run: bool = False


def import_objects(project: Project, request: Request) -> Outcome:
    """All or nothing: the new blocks are evaluated and bound before either they or the state are written."""
    with nullcontext() if request.dry_run else project.locked("import"):
        importer = _Importer(project, request)
        state, outcome = completed(importer.run(project.state())), importer.outcome
        if outcome.imported and not request.dry_run:
            _write(project, state, outcome)
    return outcome


def _write(project: Project, state: State, outcome: Outcome) -> None:
    """The files go first. Objects in state with no block would be deleted; blocks alone are bound by a rerun."""
    written: list[Path] = []
    try:
        for name, text in outcome.files.items():
            (path := project.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_new_file(path, text)
            written.append(path)
        project.store.save(state)
    except DiagnosticError:
        # A save whose answer was lost may have happened all the same.
        if written and project.store.read().serial == state.serial:
            for path in written:
                path.unlink()
        raise


class _Importer:
    def __init__(self, project: Project, request: Request) -> None:
        self.project, self.request, self.selection = project, request, request.selection
        self.outcome = Outcome()

    async def run(self, state: State) -> State:
        project, outcome = self.project, self.outcome
        selects = self.selection.matches if self.selection.patterns else lambda _: True
        async with walked(project, project.graph(support_of), state, selects=selects) as walk:
            reader = await self._reader(walk)
            if not self.selection.patterns:
                whole = Pattern((await reader.cluster()).namespace or "default", "*")
                self.selection = replace(self.selection, patterns=(whole,))
            found = await find(reader, self.selection)
            described = await self._described(walk, reader, found)
            bound = [each for each in described if each.change.import_id]
            state = await self._record(walk, state, bound)
            new = await self._undescribed(walk, reader, found, described)
            generated = await drafted(walk, reader, list(new.values()), typed=self.request.typed) if new else None
            releases = ReleaseImport(project, outcome)
            if not (self.selection.kinds or self.selection.labels or self.request.include_managed):
                await releases.find(walk, reader, self.selection)
            has_releases = bool(releases.described or releases.new)
            outcome.unsearched = found.unsearched
            outcome.warnings += claimed_elsewhere([*new.values(), *(each.change.live or {} for each in bound)])
            outcome.warnings += [replace(each, severity=Severity.WARNING) for each in walk.problems]
            outcome.warnings += dict.fromkeys(walk.run.warnings)
            if not (bound or new or has_releases or outcome.managed):
                raise DiagnosticError(*walk.problems, *self._nothing_found().diagnostics)
        extended = project
        if generated:
            outcome.text, file = generated.text, _free_name(project.folder, self.selection)
            extended = project_with(project, file.name, generated.text)
            state = await self._bind_generated(extended, state, generated, new)
            outcome.files = laid_out(generated, new, file.stem, lambda pattern: not any(project.folder.glob(pattern)))
        if has_releases:
            file = _free_name(project.folder, self.selection, "releases", beside=outcome.files)
            state = await releases.bind(state, extended, file.name, generated.addresses if generated else {})
            if not (outcome.imported or outcome.managed):
                raise DiagnosticError(*outcome.warnings, *self._nothing_found().diagnostics)
        if project.stop.is_set():
            raise Stopped
        return state

    async def _reader(self, walk: Walked) -> ClusterReader:
        """Return the reader for the cluster to import from."""
        default = parse_provider_address(f"kubernetes.{self.request.alias}".removesuffix("."))
        alias, providers = default.alias, self.project.configuration.root.providers
        aliases = sorted(name.alias for name in providers if name.name == "kubernetes")
        if alias and alias not in aliases:
            detail = f'No kubernetes provider block has the alias "{alias}".{did_you_mean(alias, aliases)}'
            raise error("Unknown provider alias", detail)
        using = {each.reader.provider: each.reader for each in walk.objects if self._is_selected(each)}
        if alias or str(default) in using:
            return walk.reader(default)
        if using:
            return using[min(using)]
        if aliases and "" not in aliases and default not in walk.run.graph.providers:
            raise error("Which cluster?", f"Choose a provider block with --provider: {', '.join(aliases)}.")
        return walk.reader(default)

    def _is_selected(self, planned: Planned) -> bool:
        """Whether the block describes an object that exists and has a selected name."""
        change, record = planned.change, planned.change.record
        is_live = change.live is not None and record is not None and record.identity == change.identity
        is_whole = is_live and not planned.declaration.is_patch
        return is_whole and change.identity is not None and self.selection.matches(change.identity)

    async def _described(self, walk: Walked, reader: ClusterReader, found: SearchResult) -> list[Planned]:
        selection = self.selection
        kinds = {(kind.group, kind.name) for kind in await chosen_kinds(reader, selection.kinds)}
        described = []
        for planned in in_order(filter(self._is_selected, walk.objects)):
            identity, live = planned.change.identity, planned.change.live
            assert identity
            is_found = dig(found.objects.get(identity), "metadata", "uid") == dig(live, "metadata", "uid")
            is_narrowed = selection.labels or self.request.alias or (selection.kinds and identity[:2] not in kinds)
            if is_found or not is_narrowed:
                described.append(planned)
        return described

    async def _record(self, walk: Walked, state: State, bound: list[Planned]) -> State:
        by_uid: dict[str, InstanceAddress] = {}
        for change, declaration, _ in bound:
            assert change.identity
            first = by_uid.setdefault(dig(change.live, "metadata", "uid"), change.address)
            if first != change.address:
                raise declaration.error(f"{change.identity} is described twice", f"{first} describes it too.")
            self.outcome.imported.append((change.address, change.object_name))
        return await walk.with_imports(state, [each.change for each in bound])

    async def _undescribed(
        self, walk: Walked, reader: ClusterReader, found: SearchResult, described: list[Planned]
    ) -> dict[Identity, ApiObject]:
        """The objects to write blocks for. The outcome is told why each of the others is not among them."""
        outcome, new = self.outcome, {}
        uids = {dig(each.change.live, "metadata", "uid") for each in described}
        outcome.managed += [
            each.change.identity for each in described if each.change.identity and not each.change.import_id
        ]
        names = {each.change.identity.id for each in described if each.change.identity}
        suspects = list(_suspects(walk, reader))
        for identity, live in found.objects.items():
            if live["metadata"]["uid"] in uids:
                continue
            if await walk.holder_of(identity, live["metadata"]["uid"], reader):
                outcome.managed.append(identity)
                continue
            reason = reason_to_leave_out(live, self.request.include_managed)
            reason = reason or next(
                (
                    f"{each.address} may describe it, so import it by address"
                    for each in suspects
                    if each.may_describe(identity)
                ),
                None,
            )
            if not reason and parse_provider_address(reader.provider).module:
                reason = f"only a block in its module could use {reader.provider}"
            patterns = (each for each in self.selection.patterns if each.matches(identity))
            if not reason and identity.id in names and not self.selection.kinds and all(p.is_exact for p in patterns):
                reason = "no block describes it, and --kind would write one"
            if reason:
                outcome.left_out.setdefault(reason, []).append(identity)
            else:
                new[identity] = live
        return new

    async def _bind_generated(
        self, project: Project, state: State, generated: Generated, new: dict[Identity, ApiObject]
    ) -> State:
        graph = project.graph(support_of)
        wanted = {ResourceAddress((), "managed", *generated.addresses[identity]): identity for identity in new}
        graph = graph.only(graph.resources[address] for address in wanted)
        async with walked(project, graph, state, selects=new.__contains__) as walk:
            if walk.problems:
                raise DiagnosticError(*walk.problems)
            bound = in_order(each for each in walk.objects if each.change.address.resource in wanted)
            for change, _, _ in bound:
                identity = wanted[change.address.resource]
                if not change.import_id or dig(change.live, "metadata", "uid") != new[identity]["metadata"]["uid"]:
                    detail = f'It was deleted just now, or provider "{change.provider}" reaches another cluster.'
                    raise error(f"Cannot import {identity}", detail + " Nothing was changed.")
            return await self._record(walk, state, bound)

    def _nothing_found(self) -> DiagnosticError:
        outcome, selection = self.outcome, self.selection
        asked = ", ".join(map(str, selection.patterns))
        asked += f" of kind {', '.join(selection.kinds)}" if selection.kinds else ""
        asked += f" with the labels {selection.labels}" if selection.labels else ""
        lines = [f"All that matches {asked} is left out." if outcome.left_out else f"No object matches {asked}."]
        if not outcome.left_out and not all(pattern.namespace for pattern in selection.patterns):
            lines[0] += " An object in a namespace is NAMESPACE/NAME."
        return error("Nothing to import", "\n".join([*lines, *outcome.omissions()]))


def _suspects(walk: Walked, reader: ClusterReader) -> Iterator[Description]:
    """The blocks that may describe an object, though the walk could not tell which."""
    for change, declaration, _ in walk.objects:
        if change.identity is None and not declaration.is_patch:
            yield description_of(declaration)
    for node in walk.run.graph.resources.values():
        if node not in walk.planner.walk.visited and describes_whole_object(node):
            yield vague_description(node, reader.catalog)


def _free_name(folder: Path, selection: Selection, subject: str = "", beside: Container[str] = ()) -> Path:
    """It has no underscore, so it cannot be taken for an override file."""
    named = str(selection.patterns[0]) if len(selection.patterns) == 1 else ""
    stem = "-".join(re.findall("[a-z0-9]+", f"imported {named} {subject}".lower()))[:_LONGEST_STEM]
    stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
    free = (each for each in stems if f"{each}.tf" not in beside and not any(folder.glob(f"{each}.*")))
    return folder / f"{next(free)}.tf"
