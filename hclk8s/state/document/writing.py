"""Writing version 4 of Terraform's state format."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hclk8s.config.addresses import module_prefix, parse_provider_address
from hclk8s.hcl.plain import to_exact
from hclk8s.hcl.types import (
    ANY,
    CollectionType,
    MapType,
    ObjectType,
    TupleType,
    Type,
    type_from_json,
    type_of,
    type_to_json,
)
from hclk8s.hcl.values import Value, ValuePath, marks_within
from hclk8s.mapping.objects import dig
from hclk8s.state.records import PluginRecord, Status
from hclk8s.version import OPENTOFU_VERSION


def version_4_document(
    instances: Iterable[tuple[PluginRecord, Type]], outputs: Mapping[str, Value], lineage: str, serial: int
) -> dict[str, Any]:
    """Each record comes with the type of its attributes, as far as that is known."""
    resources: dict[object, dict[str, Any]] = {}
    for record, of in sorted(instances, key=lambda each: each[0].address.sort_key()):
        module, mode, type_name, name, _ = record.address
        place = {"module": module_prefix(module).removesuffix(".")} if module else {}
        provider, instance = _provider(record), _instance(record, of)
        # With for_each on a provider, OpenTofu names the provider at each instance.
        is_keyed = parse_provider_address(record.provider).key is not None
        resource = resources.setdefault(
            record.address[:4], {**place, "mode": mode, "type": type_name, "name": name, "instances": []}
        )
        (instance if is_keyed else resource)["provider"] = provider
        resource["instances"].append(instance)
    return {
        "version": 4,
        "terraform_version": OPENTOFU_VERSION,
        "serial": serial,
        "lineage": lineage,
        "outputs": {name: _output(each) for name, each in outputs.items()},
        "resources": list(resources.values()),
    }


def _provider(record: PluginRecord) -> str:
    address = parse_provider_address(record.provider)
    return f'{module_prefix(address.module)}provider["{record.source}"]{"." * bool(address.alias)}{address.keyed_alias}'


def _instance(record: PluginRecord, of: Type) -> dict[str, Any]:
    optional = {
        "status": "tainted" * (record.status is Status.TAINTED),
        "deposed": record.deposed,
        "private": record.private,
        "dependencies": list(record.dependencies),
        "create_before_destroy": record.create_before_destroy,
        "identity": record.resource_identity,
        "identity_schema_version": record.identity_version,
    }
    return {
        **({} if record.address.key is None else {"index_key": record.address.key}),
        "schema_version": record.schema_version,
        "attributes": record.attributes,
        "sensitive_attributes": [list(_steps(each, record.attributes, of)) for each in record.sensitive_paths],
        **{name: value for name, value in optional.items() if value},
    }


def _steps(path: ValuePath, data: Any, of: Type) -> Iterator[dict[str, Any]]:
    """Terraform tells an object's attribute from a map's key, which takes the types along the way."""
    for step in path:
        if of is ANY and isinstance(data, dict) and data.keys() == {"value", "type"}:
            data, of = data["value"], type_from_json(data["type"])
        if isinstance(step, int) or isinstance(of, MapType):
            yield {"type": "index", "value": {"value": step, "type": "number" if isinstance(step, int) else "string"}}
        else:
            yield {"type": "get_attr", "value": step}
        data, of = dig(data, step), _type_at(of, step)


def _type_at(of: Type, step: str | int) -> Type:
    if isinstance(of, ObjectType):
        return of.attributes.get(str(step), ANY)
    if isinstance(of, TupleType) and isinstance(step, int) and step < len(of.elements):
        return of.elements[step]
    return of.element if isinstance(of, CollectionType) else ANY


def _output(value: Value) -> dict[str, Any]:
    return {
        "value": to_exact(value),
        "type": type_to_json(type_of(value)),
        **({"sensitive": True} if marks_within(value) else {}),
    }
