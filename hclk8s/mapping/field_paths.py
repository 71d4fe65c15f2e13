"""The spellings by which untyped resources name a field, or a whole object."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import ApiPath, Identity, group_of

_STEP = r'(?:^|\.)(?P<name>[^\s.\[\]"]+)|\.?\[\s*(?:(?P<index>[0-9]{1,9})|"(?P<key>(?:[^"\\]|\\.)*)")\s*\]'


def parse_path(text: str) -> ApiPath | None:
    """A path such as `status.conditions[0].type` or `metadata.labels["a.b/c"]`; None if the text is not one."""
    steps: list[str | int] = []
    position = 0
    while position < len(text):
        match = re.compile(_STEP).match(text, position)
        if not match:
            return None
        if match["key"] is not None:
            steps.append(re.sub(r"\\(.)", r"\1", match["key"]))
        else:
            step = match["name"] or match["index"]
            steps.append(int(step) if re.fullmatch("[0-9]{1,9}", step) else step)
        position = match.end()
    return tuple(steps) or None


def dotted_paths(text: str, tree: Any) -> Iterator[ApiPath]:
    """The places that `webhooks.0.caBundle` or `metadata.labels.a.b/c` names. Only the tree can tell a key's dots."""
    children = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
    for step, child in children:
        if text == str(step):
            yield (step,)
        elif text.startswith(f"{step}."):
            yield from ((step, *rest) for rest in dotted_paths(text.removeprefix(f"{step}."), child))


def parse_object_id(text: str, catalog: Catalog) -> tuple[str, Identity]:
    """The API version and identity in `apiVersion=…,kind=…,name=…,namespace=…`, whose parts come in any order."""
    parts = dict(part.strip().partition("=")[::2] for part in text.split(","))
    namespace = parts.pop("namespace", "")
    if parts.keys() != {"apiVersion", "kind", "name"} or not all(parts.values()):
        raise invalid_id("apiVersion=v1,kind=ConfigMap,namespace=default,name=settings")
    return locate_object(catalog, parts["apiVersion"], parts["kind"], namespace, parts["name"])


def locate_object(
    catalog: Catalog, api_version: str, kind_name: str, namespace: str, name: str
) -> tuple[str, Identity]:
    """The namespace is as given if the catalog lacks the kind."""
    if kind := catalog.kind(api_version, kind_name):
        namespace = (namespace or "default") if kind.namespaced else ""
    return api_version, Identity(group_of(api_version), kind_name, namespace, name)


def invalid_id(example: str) -> DiagnosticError:
    return error("Invalid import ID", f'The ID of this resource type looks like "{example}".')


def self_link(api_version: str, kind_name: str, namespace: str, name: str) -> str:
    """The kubectl provider's name for an object. Its plurals are often wrong, and configurations depend on them."""
    plural = kind_name.lower() + ("es" if kind_name.endswith("s") else "s")
    scope = ("namespaces", namespace) if namespace else ()
    return "/".join(
        part for part in ("/api" if api_version == "v1" else "/apis", api_version, *scope, plural, name) if part
    )
