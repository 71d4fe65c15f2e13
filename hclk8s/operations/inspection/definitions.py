"""Custom resource definitions in files, for the commands that have no cluster."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from hclk8s.cluster.kinds import DEFINITION
from hclk8s.config.addresses import parse_provider_address
from hclk8s.engine.plan.plans import provider_graph
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.yaml_documents import write_document
from hclk8s.operations.import_export.from_yaml import objects_in
from hclk8s.operations.import_export.walking import completed, walked
from hclk8s.operations.project import Project
from hclk8s.operations.runs.native import support_of


def read_definitions(places: Sequence[Path]) -> list[ApiObject]:
    """Any other object in the files is passed over, so an operator's whole release will do."""
    found = [each for each in objects_in(places, refuses_kustomizations=False) if each["kind"] == DEFINITION.name]
    if places and not found:
        raise error("No definitions found", f"There is no {DEFINITION.name} in {', '.join(map(str, places))}.")
    return found


def save_definitions(project: Project, folder: Path, alias: str) -> int:
    """Write one file for each definition in the provider's cluster, and return their number."""

    async def listed() -> list[ApiObject]:
        state, address = project.store.peek(), parse_provider_address(f"kubernetes.{alias}".removesuffix("."))
        graph = project.graph(support_of)
        if alias and address not in graph.providers:
            raise error("Unknown provider alias", f'No kubernetes provider block has the alias "{alias}".')
        async with walked(project, provider_graph(graph), state, selects=lambda _: False) as walk:
            if walk.problems:
                raise DiagnosticError(*walk.problems)
            return await walk.reader(address).request(lambda cluster: cluster.list(DEFINITION))

    definitions = completed(listed())
    folder.mkdir(parents=True, exist_ok=True)
    for each in definitions:
        name = each["metadata"]["name"]
        kept = {"apiVersion": DEFINITION.api_version, "kind": DEFINITION.name, "metadata": {"name": name}}
        # A webhook's address and certificate say nothing of the schema.
        spec = {part: value for part, value in each["spec"].items() if part != "conversion"}
        (folder / f"{quote(name, safe='')}.yaml").write_text(write_document(kept | {"spec": spec}), "utf-8")
    return len(definitions)
