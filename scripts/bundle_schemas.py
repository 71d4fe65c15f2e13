#!/usr/bin/env python3
"""Regenerate hclk8s/mapping/bundle/ from the provider's schema and a running API server.

usage: bundle_schemas.py PROVIDER_SCHEMA_JSON

The argument is the output of `tofu providers schema -json` in a folder that uses hashicorp/kubernetes.
The API server is the one that `kubectl` reaches. Only its built-in groups are read.
Names, types and nesting are kept; description text is not.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).resolve().parent.parent / "hclk8s" / "mapping" / "bundle"

KEPT_KEYWORDS = (
    "type",
    "format",
    "enum",
    "required",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-map-type",
)
KEPT_FLAGS = ("required", "optional", "computed", "sensitive", "write_only")
PROVIDER_SECTIONS = {
    "resources": "resource_schemas",
    "data_sources": "data_source_schemas",
    "ephemeral_resources": "ephemeral_resource_schemas",
}
#: Requests that are no stored kind, but that a resource type of the provider makes.
REQUEST_KINDS = {"authentication.k8s.io/v1 TokenRequest"}


def fetch(path: str) -> Any:
    return json.loads(subprocess.run(["kubectl", "get", "--raw", path], check=True, capture_output=True).stdout)


def built_in_versions() -> Iterator[tuple[str, str]]:
    for service in fetch("/apis/apiregistration.k8s.io/v1/apiservices")["items"]:
        if service["metadata"].get("labels", {}).get("kube-aggregator.kubernetes.io/automanaged") == "onstart":
            yield service["spec"].get("group", ""), service["spec"]["version"]
    yield "apiregistration.k8s.io", "v1"  # The aggregator keeps no entry for itself.


def reduce_schema(schema: dict[str, Any], references: list[str]) -> dict[str, Any]:
    """An OpenAPI schema without its prose. The definitions that it names are added to `references`."""
    reduced = {keyword: schema[keyword] for keyword in KEPT_KEYWORDS if keyword in schema}
    if reference := schema.get("allOf", [schema])[0].get("$ref"):
        reduced["$ref"] = reference.rpartition("/")[2]
        references.append(reduced["$ref"])
    if schema.get("default"):  # An empty default is only Go's zero value.
        reduced["default"] = schema["default"]
    if "properties" in schema:
        reduced["properties"] = {name: reduce_schema(each, references) for name, each in schema["properties"].items()}
    for keyword in ("items", "additionalProperties"):
        if keyword in schema:
            reduced[keyword] = reduce_schema(schema[keyword], references)
    return reduced


def api_bundle() -> dict[str, Any]:
    kinds: dict[str, Any] = {}
    schemas: dict[str, Any] = {}
    for group, version in sorted(set(built_in_versions())):
        api_version = f"{group}/{version}".lstrip("/")
        path = f"apis/{api_version}" if group else f"api/{version}"
        schemas |= fetch(f"/openapi/v3/{path}")["components"]["schemas"]
        for resource in fetch(f"/{path}")["resources"]:
            if "/" not in resource["name"] and "patch" in resource["verbs"]:
                kinds[f"{api_version} {resource['kind']}"] = {
                    "plural": resource["name"],
                    "namespaced": resource["namespaced"],
                    "short_names": resource.get("shortNames", []),
                }
    roots = {
        key: name
        for name, schema in schemas.items()
        for each in schema.get("x-kubernetes-group-version-kind", ())
        if (key := "{group}/{version} {kind}".format(**each).lstrip("/")) in kinds or key in REQUEST_KINDS
    }
    definitions: dict[str, Any] = {}
    wanted = list(roots.values())
    while wanted:
        if (name := wanted.pop()) not in definitions:
            definitions[name] = reduce_schema(schemas[name], wanted)
    return {"kinds": kinds, "roots": roots, "definitions": definitions}


class ProviderBlocks:
    """The provider's blocks, each distinct one stored once, under a name taken from its first use."""

    def __init__(self) -> None:
        self.blocks: dict[str, Any] = {}
        self._names: dict[str, str] = {}

    def add(self, name: str, block: dict[str, Any]) -> str:
        members = {key: self._attribute(key, each) for key, each in block.get("attributes", {}).items()}
        members |= {key: self._nested(key, each) for key, each in block.get("block_types", {}).items()}
        content = json.dumps(members, sort_keys=True)
        if content not in self._names:
            namesakes = sum(each.partition("#")[0] == name for each in self.blocks)
            self._names[content] = f"{name}#{namesakes + 1}" if namesakes else name
            self.blocks[self._names[content]] = members
        return self._names[content]

    def _attribute(self, name: str, attribute: dict[str, Any]) -> dict[str, Any]:
        flags = {flag: True for flag in KEPT_FLAGS if attribute.get(flag)}
        match attribute:
            case {"nested_type": nested}:
                nesting = "object" if nested["nesting_mode"] == "single" else "objects"
                return {"block": self.add(name, nested), "nesting": nesting, **flags}
            case {"type": [nesting, ["object", members]]}:  # A block that can only be read.
                attributes = {key: {"type": each, "computed": True} for key, each in members.items()}
                return {"block": self.add(name, {"attributes": attributes}), "nesting": nesting, **flags}
        return {"type": attribute["type"], **flags}

    def _nested(self, name: str, nested: dict[str, Any]) -> dict[str, Any]:
        member = {"block": self.add(name, nested["block"]), "nesting": nested["nesting_mode"]}
        member["required" if nested.get("min_items") else "optional"] = True
        if "max_items" in nested:
            member["max_items"] = nested["max_items"]
        return member


def provider_bundle(dump: dict[str, Any]) -> dict[str, Any]:
    (provider,) = (each for name, each in dump["provider_schemas"].items() if name.endswith("hashicorp/kubernetes"))
    blocks = ProviderBlocks()
    sections = {
        section: {name: blocks.add(name, each["block"]) for name, each in provider[source].items()}
        for section, source in PROVIDER_SECTIONS.items()
    }
    return {**sections, "blocks": blocks.blocks}


def write(name: str, sections: dict[str, dict[str, Any]]) -> None:
    """One entry to a line, so that a new release makes a readable diff."""
    parts = []
    for section, entries in sections.items():
        lines = (f"{json.dumps(key)}:{json.dumps(entries[key], separators=(',', ':'))}" for key in sorted(entries))
        parts.append(f'"{section}":{{\n' + ",\n".join(lines) + "\n}")
    (BUNDLE / name).write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write("provider.json", provider_bundle(json.loads(Path(sys.argv[1]).read_bytes())))
    write("api.json", api_bundle())
