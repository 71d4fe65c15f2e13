"""Instance keys that are the text of a Secret. Only a document that Terraform may read keeps that text."""

from hclk8s.base.structs import replace
from hclk8s.config.addresses import public_addresses
from hclk8s.state.model import State
from hclk8s.state.records import Record


def with_public_keys(state: State) -> State:
    """The state as configurations address it."""
    tables = state.records, state.intents, state.readings
    moves = public_addresses(each.address for table in tables for key, each in table.items() if "Secret" in key)
    if not moves:
        return state

    def moved(records: dict[str, Record]) -> dict[str, Record]:
        found = (replace(each, address=moves.get(each.address, each.address)) for each in records.values())
        return {each.key: each for each in found}

    records, intents, readings = map(moved, tables)
    written = state.written_addresses | {public: address for address, public in moves.items()}
    return replace(state, records=records, intents=intents, readings=readings, written_addresses=written)
