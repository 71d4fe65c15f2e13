"""New blocks for live objects, and a new file for them."""

from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path

from hclk8s.base.files import replace_file
from hclk8s.config.addresses import InstanceAddress, Target, parse_provider_address
from hclk8s.config.loader import load_configuration
from hclk8s.config.model import Configuration
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.generate.generator import Generated, generate
from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.operations.import_export.walking import Walked
from hclk8s.operations.project import Project
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind


async def drafted(
    walk: Walked,
    reader: ClusterReader,
    objects: Sequence[ApiObject],
    *,
    typed: bool = False,
    addresses: Mapping[Identity, InstanceAddress] | None = None,
) -> Generated:
    """Blocks that refer to each other, and to those that the root module has. `addresses` fixes some of them."""
    kinds = {(each["apiVersion"], each["kind"]) for each in objects}
    await all_of([reader.learn(*kind) for kind in kinds if not built_in_kind(*kind)])
    autoscaler = built_in_kind("autoscaling/v2", "HorizontalPodAutoscaler")
    assert autoscaler
    scalable = {dig(each, "metadata", "namespace") for each in objects if dig(each, "spec", "replicas") is not None}
    existing = {
        change.identity: change.address
        for change, declaration, its_reader in walk.objects
        # An instance's key may come and go with a variable, so only a single block is safe to refer to.
        if change.identity and its_reader is reader and not change.address.module and change.address.key is None
        if not declaration.is_patch
    }
    known = {**existing, **(addresses or {})}
    return generate(
        objects,
        reader.catalog,
        typed=typed,
        secrets="ignore",
        taken=taken_names(walk),
        addresses={identity: (address.type, address.name) for identity, address in known.items()},
        keys={identity: address.key for identity, address in known.items() if address.key is not None},
        provider_alias=parse_provider_address(reader.provider).keyed_alias,
        autoscalers=await reader.listed(autoscaler, filter(None, scalable)),
    )


def taken_names(walk: Walked) -> set[str]:
    """A name that only the state, or a moved or removed block, still knows would bring its past along."""
    root = walk.run.configuration.root
    mentioned: list[InstanceAddress | Target] = [
        *(record.address for record in (*walk.state.records.values(), *walk.state.intents.values())),
        *(target for move in root.moved for target in (move.source, move.destination)),
        *(removal.target for removal in root.removed),
        *(block.resource for block in root.imports),
    ]
    names = {f"{each.type}.{each.name}" for each in mentioned if not each.module}
    names |= {f"{each.type}.{each.name}" for each in root.resources}
    return names | {f"local.{name}" for name in root.locals} | {f"var.{name}" for name in root.variables}


def configuration_with(project: Project, file_name: str, text: str) -> Configuration:
    """The project's configuration, as it would be with one more file."""
    snapshot = project.configuration.snapshot()
    snapshot["files"]["."][file_name] = text
    return load_configuration(project.folder, snapshot, environ=project.settings.environ, workspace=project.workspace)


def project_with(project: Project, file_name: str, text: str) -> Project:
    """It shares the project's connections and store, so only the project is to be closed."""
    extended = copy(project)
    extended.configuration = configuration_with(project, file_name, text)
    return extended


def exists_already(path: Path) -> DiagnosticError:
    return error("The file exists already", f"hclk8s does not overwrite {path}. Remove it, or choose another name.")


def write_new_file(path: Path, text: str) -> None:
    """The file is empty or whole at every moment, and takes the place of no other."""
    try:
        path.touch(exist_ok=False)
        try:
            mode = path.stat().st_mode
            replace_file(path, text.encode())
            path.chmod(mode)
        except BaseException:
            path.unlink()
            raise
    except FileExistsError:
        raise exists_already(path) from None
    except OSError as failure:
        raise error("Cannot write the configuration", f"{path}: {failure.strerror}.") from None
