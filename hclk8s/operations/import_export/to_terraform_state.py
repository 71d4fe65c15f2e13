"""The state as Terraform would have written it: with the secrets of native resources, and without our notes."""

from hclk8s.base.structs import replace
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.hcl.diagnostics import warning
from hclk8s.mapping.catalog import Catalog
from hclk8s.operations.import_export.to_terraform import Printout, type_obstacle
from hclk8s.operations.project import Project
from hclk8s.state.document.checks import read_json, write_json
from hclk8s.state.document.reading import OUR_KEY
from hclk8s.state.document.writing import write_document
from hclk8s.state.records import ObjectRecord, PluginRecord


def terraform_state(project: Project) -> Printout:
    """The secrets come from the configuration and the cluster. Its serial is raised, so that it can be pushed."""
    state, catalog = project.state(), Catalog()
    if not all(isinstance(each, PluginRecord) for each in state.records.values()):
        plan = project.plan(PlanOptions(Mode.REFRESH_ONLY, describe=True))
        state = plan.state
        for change in plan.changes:
            if change.describe and change.record and change.record.key in state.records:
                state.records[change.record.key] = change.describe(change.record, True)
    left_out = dict.fromkeys(state.intents.keys() - state.records.keys(), "a run ended while making it; apply first")
    for key, record in state.records.items():
        if isinstance(record, ObjectRecord) and (obstacle := type_obstacle(record, catalog)):
            left_out[key] = obstacle
    records = {key: each for key, each in state.records.items() if key not in left_out}
    document = read_json(write_document(replace(state, records=records, serial=state.serial + 1, is_shared=True)))
    del document[OUR_KEY]
    warnings = [warning(f"{key} is left out", f"{why[0].upper()}{why[1:]}.") for key, why in sorted(left_out.items())]
    return Printout(write_json(document, readable=True).decode(), warnings)
