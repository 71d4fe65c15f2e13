"""`show -json` for the state."""

from collections.abc import Iterable, Mapping

from hclk8s.cli.json_views.resources import resource_json, values_json
from hclk8s.cli.json_views.values import Json, without_empty
from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.values import Value
from hclk8s.state.records import Record, Status
from hclk8s.version import VERSION

FORMAT_VERSION = "1.0"


def state_json(instances: Iterable[tuple[Record, Value]], outputs: Mapping[str, Value]) -> Json:
    return state_document([(record.address, recorded_json(record, value)) for record, value in instances], outputs)


def state_document(resources: list[tuple[InstanceAddress, Json]], outputs: Mapping[str, Value]) -> Json:
    if not resources and not outputs:
        return {"format_version": FORMAT_VERSION}
    return {"format_version": FORMAT_VERSION, "terraform_version": VERSION, "values": values_json(resources, outputs)}


def recorded_json(record: Record, attributes: Value) -> Json:
    remarks = {
        "depends_on": list(record.dependencies),
        "tainted": record.status is Status.TAINTED,
        "deposed_key": deposed_key(record),
    }
    return resource_json(record.address, attributes, record) | without_empty(remarks)


def deposed_key(record: Record | None) -> str:
    """What tells an object that awaits deletion from its replacement, which has the same address."""
    return record.deposed if record else ""
