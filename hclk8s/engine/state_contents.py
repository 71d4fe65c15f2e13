"""Finding instances in a state, and saying what it knows of them, with no cluster."""

from collections.abc import Sequence

from hclk8s.config.addresses import parse_instance_address, parse_target
from hclk8s.engine.diff.secrecy import marked
from hclk8s.engine.instances.declaring import known_type
from hclk8s.engine.instances.keepsakes import ARGUMENTS, RESULT, recalled
from hclk8s.engine.instances.triggers import TRIGGERS, trigger_attributes
from hclk8s.engine.planning.presentation import found_attributes
from hclk8s.engine.records import remembered_object
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.hcl.values import Value, sensitive
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.shape import ANY_SHAPE, Shape
from hclk8s.state.model import Record, State, Status


def select(state: State, addresses: Sequence[str] = ()) -> list[Record]:
    """In the order of their addresses, with those that an interrupted run may have created."""
    records = sorted((state.intents | state.records).values(), key=lambda record: record.address.sort_key())
    targets = [parse_target(text) for text in addresses]
    for target in targets:
        if not any(target.contains(record.address) for record in records):
            advice = did_you_mean(str(target), (str(record.address) for record in records))
            raise error("Not in the state", f"The state has nothing at {target}.{advice}")
    return [each for each in records if not targets or any(target.contains(each.address) for target in targets)]


def record_at(state: State, text: str) -> Record:
    address, within = parse_instance_address(text), select(state, [text])
    found = [record for record in within if record.address == address]
    if not found:
        raise error("Choose one instance", f"{address} has instances with keys, such as {within[0].address}.")
    return min(found, key=lambda record: record.status is Status.AWAITING_DELETION)


def id_of(record: Record) -> str:
    if record.identity:
        return record.identity.id
    result = record.attributes[RESULT]
    return str(result.get("id") or result.get("name") or "")


class Reader:
    """State holds the declared fields, as the server returned them. Sensitive ones come back marked, and empty."""

    def __init__(self) -> None:
        self._catalog = Catalog()

    def shown(self, record: Record) -> dict[str, Value]:
        """Just what is set. A custom resource keeps the API's names, as only its cluster has its schema."""
        if record.identity is None:
            return _kept(record)
        concealed = marked(remembered_object(record), record.sensitive, self._shape(record))
        resource_type = known_type(self._catalog, record.address)
        return {"id": id_of(record)} | (resource_type.display(concealed) if resource_type else concealed)

    def attributes(self, record: Record) -> dict[str, Value]:
        """Every attribute, as references see them."""
        resource_type = known_type(self._catalog, record.address) if record.identity else None
        if resource_type is None:
            return self.shown(record)
        return found_attributes(resource_type, record.sensitive, remembered_object(record), self._shape(record))

    def _shape(self, record: Record) -> Shape:
        assert record.identity
        names = record.api_version, record.identity.kind
        return self._catalog.shape(*names) if self._catalog.kind(*names) else ANY_SHAPE


def _kept(record: Record) -> dict[str, Value]:
    result = record.attributes[RESULT]
    if record.address.type in TRIGGERS:
        return trigger_attributes(record.address.type, recalled(record.attributes[ARGUMENTS]), result["id"])
    answer = {name: sensitive("") if name == "token" else value for name, value in result["attributes"].items()}
    return {"id": id_of(record), **answer}
