"""The paths of sensitive values, as Terraform's state spells them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hclk8s.hcl.types import ANY, CollectionType, MapType, ObjectType, TupleType, Type, type_from_json
from hclk8s.hcl.values import ValuePath
from hclk8s.mapping.objects import dig
from hclk8s.state.records import StoredPath


def stored_paths(paths: Iterable[ValuePath], attributes: Mapping[str, Any], of: Type = ANY) -> list[StoredPath]:
    """Terraform tells an object's attribute from a map's key, which takes the type of the stored attributes."""
    return [list(_steps(path, attributes, of)) for path in sorted(paths, key=str)]


def _steps(path: ValuePath, data: Any, of: Type) -> Iterator[dict[str, Any]]:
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
