"""Generated CustomResourceDefinitions."""

from collections.abc import Mapping
from pathlib import Path

import yaml

DECODED = """
resource "kubernetes_manifest" "definition" {
  for_each = fileset(path.module, "crds/*.yaml")
  manifest = yamldecode(file(each.key))
}
"""

AS_TEXT = """
resource "kubectl_manifest" "definition" {
  for_each          = fileset(path.module, "crds/*.yaml")
  yaml_body         = file(each.key)
  server_side_apply = true
}
"""


def definition(group: str, kind: str, fields: Mapping[str, object]) -> dict[str, object]:
    plural, schema = f"{kind.lower()}s", {"type": "object", "properties": fields}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
        },
    }


def widget_definition(number: int, **more_fields: object) -> dict[str, object]:
    spec = {"type": "object", "properties": {"size": {"type": "integer"}, **more_fields}}
    return definition(f"group{number}.example.test", "Widget", {"spec": spec})


def write_large_definitions(folder: Path, block: str) -> None:
    """Fifty files of nearly half a megabyte, and the block that applies them."""
    (folder / "crds").mkdir()
    (folder / "crds.tf").write_text(block)
    for number in range(50):
        text = yaml.dump(widget_definition(number, more=_described(4)), Dumper=yaml.CSafeDumper)
        (folder / "crds" / f"{number}.yaml").write_text(text)


def _described(depth: int) -> dict[str, object]:
    """A schema with six fields at each level, and descriptions as long as an operator's."""
    description = "What this field is for, when it takes effect, and what happens if it is left out.\nIt is optional."
    if not depth:
        return {"type": "string", "description": description}
    return {
        "type": "object",
        "description": description,
        "properties": {f"field{n}": _described(depth - 1) for n in range(6)},
    }
