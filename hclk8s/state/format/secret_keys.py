"""Taking the text of Secrets out of the instance keys of a state that Terraform, or an earlier release, wrote."""

from dataclasses import replace

from hclk8s.config.addresses import InstanceAddress, parse_written_target, public_addresses
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.model import State
from hclk8s.state.records import Record


def with_public_keys(state: State) -> State:
    """The state as today's configurations address it. Its journal must have been played, as that has the old keys."""
    values = (state.terraform and state.terraform.values) or {}
    kept = {text: address for text in values if "Secret" in text and (address := _address(text))}
    records = [*state.records.values(), *state.intents.values()]
    moves = public_addresses([*(record.address for record in records), *kept.values()])
    if not moves:
        return state

    def moved(records: dict[str, Record]) -> dict[str, Record]:
        found = (replace(each, address=moves.get(each.address, each.address)) for each in records.values())
        return {each.key: each for each in found}

    origin = state.terraform
    if origin and kept:
        names = {text: str(moves[address]) for text, address in kept.items() if address in moves}
        origin = origin._replace(values={names.get(text, text): each for text, each in values.items()})
    return replace(
        state, records=moved(state.records), intents=moved(state.intents), terraform=origin, is_outdated=True
    )


def _address(text: str) -> InstanceAddress | None:
    try:
        target = parse_written_target(text)
    except DiagnosticError:
        return None
    return InstanceAddress(target.module, target.mode, target.type, target.name, target.key) if target.mode else None
