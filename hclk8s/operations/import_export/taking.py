"""`takeover`: making ours what Terraform's state holds. Only our state is written."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress, parse_target
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.operations.import_export.takeover import is_native, origin_of, records_of
from hclk8s.operations.project import Project
from hclk8s.operations.runs.ownership import Ownership
from hclk8s.providers.terraform_state.provider import STATE_ADVICE
from hclk8s.state.model import State, TerraformOrigin
from hclk8s.state.terraform.format import TerraformState


class PlannedTakeover(NamedTuple):
    #: The state to save, and the addresses that it gains.
    state: State
    taken: list[InstanceAddress]
    #: Terraform's state could not be read, so the takeover only ends the reliance on it.
    is_blind: bool = False


def planned_takeover(project: Project, addresses: Sequence[str]) -> PlannedTakeover:
    """With no addresses, everything is taken, and Terraform's state is never read again. The caller holds the lock."""
    stored, state = project.store.read(), project.state().copy()
    ownership = project.ownership(state)
    if state.terraform and state.terraform.is_ended:
        raise error("There is nothing to take over", "Everything was taken over before.")
    if (terraform := ownership.terraform()) is None:
        return _without_terraforms_state(state, ownership, addresses)
    origin = state.terraform or origin_of(terraform)
    if terraform.lineage == origin.lineage and terraform.serial < max(origin.serial, origin.applied_serial or 0):
        raise error(
            "Terraform's state has gone back", f"{terraform.description} is older than one that hclk8s has read."
        )
    left = _left(terraform, state, ownership)
    chosen = _named(left, addresses, state) if addresses else left
    records = records_of(
        (each for each in terraform.instances if each.address in chosen.values()), project.configuration
    )
    state.records |= {record.key: record for record in records}
    taken = sorted({*(origin.taken or ()), *map(str, chosen.values())})
    state.terraform = origin._replace(
        taken=taken or None, is_ended=not addresses or None, values=origin.values if addresses else None
    )
    gained = {record.address for key, record in state.records.items() if key not in stored.records}
    return PlannedTakeover(state, sorted(gained, key=InstanceAddress.sort_key))


def _left(terraform: TerraformState, state: State, ownership: Ownership) -> dict[InstanceAddress, InstanceAddress]:
    """By its address in the configuration, each instance that is still to be taken, as Terraform's state names it."""
    native = {each.address for each in terraform.instances if is_native(each)}
    # The native ones were taken when our state was made, unless Terraform has added some since.
    is_newer = not state.terraform or state.terraform[:2] != (terraform.lineage, terraform.serial)
    held = {record.address for record in (*state.records.values(), *state.intents.values())}
    return {
        ours: theirs
        for ours, theirs in ownership.theirs.items()
        if ours.mode == "managed"
        and held.isdisjoint((ours, theirs))
        and ownership.is_terraforms(ours)
        and (is_newer or theirs not in native)
    }


def _named(
    left: dict[InstanceAddress, InstanceAddress], addresses: Sequence[str], state: State
) -> dict[InstanceAddress, InstanceAddress]:
    chosen: dict[InstanceAddress, InstanceAddress] = {}
    for target in map(parse_target, addresses):
        within = {ours: theirs for ours, theirs in left.items() if target.contains(ours) or target.contains(theirs)}
        if not within and not any(target.contains(record.address) for record in state.records.values()):
            raise error(
                "Not in Terraform's state", f"It has nothing at {target}.{did_you_mean(str(target), map(str, left))}"
            )
        chosen |= within
    return chosen


def _without_terraforms_state(state: State, ownership: Ownership, addresses: Sequence[str]) -> PlannedTakeover:
    if not ownership.is_blind:
        raise error("There is no state of Terraform's here", f"If it is somewhere else: {STATE_ADVICE}")
    known = [
        name for name in (state.terraform and state.terraform.values) or () if parse_target(name).mode == "managed"
    ]
    if addresses or known:
        raise error(
            "Terraform's state is needed",
            f"It has {', '.join(addresses or known)}, and cannot be read here. {STATE_ADVICE}",
        )
    origin = (state.terraform or TerraformOrigin("", 0))._replace(is_ended=True, values=None)
    return PlannedTakeover(replace(state, terraform=origin), [], is_blind=True)
