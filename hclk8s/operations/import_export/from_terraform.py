"""Taking a state that Terraform keeps elsewhere, and making Terraform forget what has been taken."""

from dataclasses import replace
from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.diagnostics import Diagnostic, error, warning
from hclk8s.hcl.writer import NewAttribute, NewBlock, Raw, write_blocks
from hclk8s.operations.import_export.takeover import is_native, origin_of, taken_over
from hclk8s.operations.project import Project
from hclk8s.providers.terraform_state.provider import STATE_ADVICE
from hclk8s.providers.terraform_state.values import values_to_keep
from hclk8s.state.model import State
from hclk8s.state.terraform.format import TerraformState


class Taken(NamedTuple):
    #: None if the state had been taken before, so that only other providers' values were renewed.
    instances: int | None
    left_to_terraform: list[InstanceAddress]
    warnings: list[Diagnostic]


class Printout(NamedTuple):
    text: str
    warnings: list[Diagnostic]


def import_terraform_state(project: Project, terraform: TerraformState) -> Taken:
    """It asks nothing of a cluster: the next plan checks that it is the right one."""
    kept, withheld = values_to_keep(terraform, project.graph(), project.configuration)
    with project.locked("state import-terraform"):
        stored = project.store.read()
        is_first = not (stored.records or stored.intents)
        if is_first:
            state = replace(taken_over(terraform, project.configuration, stored), clusters={})
        else:
            _refuse_unrelated(stored, terraform, project.store.description)
            state = stored
        earlier = state.terraform or origin_of(terraform)
        origin = origin_of(terraform)._replace(values=kept or None, taken=earlier.taken, is_ended=earlier.is_ended)
        project.store.save(replace(state, terraform=origin))
    warnings = []
    if withheld and project.terraform is None:
        detail = f"The configuration uses these, which may be secret and are not copied: {', '.join(withheld)}."
        warnings.append(warning("Some values stay in Terraform's state", f"{detail}\n{STATE_ADVICE}"))
    foreign = {each.address for each in terraform.instances if each.address.mode == "managed" and not is_native(each)}
    return Taken(len(state.records) if is_first else None, sorted(foreign, key=InstanceAddress.sort_key), warnings)


def _refuse_unrelated(stored: State, terraform: TerraformState, place: str) -> None:
    origin = stored.terraform
    if origin is None or origin.lineage != terraform.lineage:
        detail = f"The state in {place} holds resources, and was not made from this one. It has been left as it is."
        raise error("There is a state already", f"{detail} Use a new workspace, or -state=FILE.")
    if terraform.serial < (latest := max(origin.serial, origin.applied_serial or 0)):
        detail = f"It has serial {terraform.serial}, and hclk8s has already read serial {latest}."
        raise error("That is an older version of Terraform's state", detail)


def removed_blocks(project: Project) -> Printout:
    """For what Terraform's state holds, where that can be read, and otherwise for what ours does."""
    stored, terraform = project.store.read(), project.terraform
    if terraform:
        taken = set((stored.terraform and stored.terraform.taken) or ())
        addresses = [each.address for each in terraform.instances if is_native(each) or str(each.address) in taken]
        shared = {each.resource for each in {each.address for each in terraform.instances}.difference(addresses)}
        addresses = [each for each in addresses if each.resource not in shared]  # A removed block takes no keys.
    elif stored.terraform:
        addresses = [record.address for record in stored.records.values()]
    else:
        advice = "If it is in another backend: terraform state pull | hclk8s state import-terraform -"
        raise error("There is no state of Terraform's here", advice)
    resources = sorted({each.resource for each in addresses})
    lifecycle = NewBlock("lifecycle", (), [NewAttribute("destroy", False)])
    blocks = [NewBlock("removed", (), [NewAttribute("from", Raw(str(each))), lifecycle]) for each in resources]
    warnings = []
    if blocks and not stored.exists:
        detail = 'Run "hclk8s apply" before Terraform applies these blocks, or neither will know the objects.'
        warnings.append(warning("hclk8s has no state of its own yet", detail))
    return Printout(write_blocks(blocks), warnings)
