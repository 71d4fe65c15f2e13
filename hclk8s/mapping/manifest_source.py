"""The data source and ephemeral resource `kubectl_manifest`, which read any one object."""

import json
import re
from typing import Any

from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import MapValue, Value, sensitive
from hclk8s.mapping.manifest_object import is_secret
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.yaml_documents import write_document


def manifest_results(found: ApiObject | None, given: dict[str, Any]) -> dict[str, Value]:
    if found is None:
        raise ArgumentError((("name",), "The object does not exist", f"There is no {given['kind']} {given['name']}."))
    texts: dict[str, Value] = {
        "yaml": write_document(found),
        "json": json.dumps(found, sort_keys=True, separators=(",", ":")),
    }
    results = {name: _field(found, name, path) for name, path in given.get("fields", {}).items()}
    texts["results"] = MapValue(results, STRING)
    uid = found["metadata"]["uid"]
    return {name: sensitive(each) if is_secret(found) else each for name, each in texts.items()} | {
        "uid": uid,
        "id": uid,
    }


def _field(found: ApiObject, name: str, path: str) -> str:
    """A path is like `a.b.0`, `a.b.[0]`, `a.b[0]` or `a["x.y/z"]`."""
    value: Any = found
    for quoted, plain in re.findall(r'\["([^"]*)"\]|([^.\[\]]+)', path):
        value = dig(value, int(plain) if isinstance(value, list) and plain.isdecimal() else quoted or plain)
    if value is None:
        raise ArgumentError((("fields", name), "The field does not exist", f"The object has nothing at {path}."))
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, separators=(",", ":"))
