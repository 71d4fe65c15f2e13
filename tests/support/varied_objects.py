"""Hand-written objects of many kinds, and what the API server makes of them."""

import json
from pathlib import Path

from hclk8s.mapping.yaml_documents import read_objects

VARIED = read_objects((Path(__file__).parents[1] / "mapping" / "varied_objects.yaml").read_text(encoding="utf-8"))


def label(api_object):
    return f"{api_object['kind']}-{api_object['metadata']['name']}"


def as_created(kubectl, namespace, objects):
    """The server's answer to creating each object, defaults and admission included. Nothing is stored."""
    text = kubectl(
        *("create", "--dry-run=server", "--namespace", namespace, "-f", "-", "-o", "json", "--show-managed-fields"),
        stdin="\n".join(map(json.dumps, objects)),
    )
    return read_objects(text)
