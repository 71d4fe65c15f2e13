"""The Kubernetes provider's functions. Each imports the YAML code only when called."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hclk8s.hcl.calls import CallError, Function, Parameter
from hclk8s.hcl.plain import from_plain, to_plain
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import Value


def _manifest_decode_multi(text: str) -> Value:
    from hclk8s.mapping.yaml_documents import YamlError, read_documents

    try:
        documents = read_documents(text)
    except YamlError as failure:
        raise CallError(f"invalid YAML: {failure.message}", 0) from None
    return [from_plain(_checked(document.data)) for document in documents if document.data != {}]


def _manifest_decode(text: str) -> Value:
    manifests = _manifest_decode_multi(text)
    if not manifests:
        raise CallError("the YAML holds no manifest", 0)
    if len(manifests) > 1:
        raise CallError("the YAML holds several manifests; use manifest_decode_multi", 0)
    return manifests[0]


def _manifest_encode(value: Value) -> str:
    from hclk8s.mapping.yaml_documents import write_document

    if isinstance(value, list):
        return "".join(f"---\n{write_document(_checked(each))}" for each in to_plain(value))
    return write_document(_checked(to_plain(value)))


def _checked(manifest: Any) -> Any:
    if not isinstance(manifest, dict):
        raise CallError("a manifest must be an object", 0)
    for field in ("apiVersion", "kind", "metadata"):
        if field not in manifest:
            raise CallError(f'the manifest has no "{field}"', 0)
    return manifest


_YAML_TEXT = (Parameter("manifest", STRING),)

KUBERNETES_FUNCTIONS: Mapping[str, Function] = {
    "provider::kubernetes::manifest_decode": Function(_YAML_TEXT, _manifest_decode),
    "provider::kubernetes::manifest_decode_multi": Function(_YAML_TEXT, _manifest_decode_multi),
    "provider::kubernetes::manifest_encode": Function((Parameter("manifest"),), _manifest_encode, returns=STRING),
}
