"""Making an upgrade use the values that the block gives, where the plugin would use others."""

import json
import re
from collections.abc import Mapping
from typing import Any

from hclk8s.hcl.values import Value
from hclk8s.mapping.objects import dig
from hclk8s.plugins.client import Answer


def keeping_write_only(prior: Answer, release: Value, installed: Mapping[str, Any]) -> tuple[Answer, Value]:
    """The prior object and the configuration that make the plugin send the values which the release has now.

    It drops the values of `set_wo` from an upgrade unless `set_wo_revision` rises.
    """
    revision = release.get("set_wo_revision")
    if not (isinstance(release.get("set_wo"), list) and isinstance(revision, int) and prior.value):
        return prior, release
    if revision > (prior.value["set_wo_revision"] or 0):
        return prior, release
    entries = [as_installed(each, installed) for each in release["set_wo"]]
    return prior._replace(value=prior.value | {"set_wo_revision": revision - 1}), release | {"set_wo": entries}


def as_installed(entry: Value, installed: Mapping[str, Any]) -> Value:
    steps = re.findall(r"\[(\d+)\]|((?:\\.|[^.\[\\])+)", entry["name"]) if isinstance(entry["name"], str) else []
    value = dig(installed, *(int(index) if index else re.sub(r"\\(.)", r"\1", name) for index, name in steps))
    if isinstance(value, str):
        return entry | {"value": re.sub(r"[\\,{]", r"\\\g<0>", value), "type": "string"}
    return entry | {"value": json.dumps(value)} if isinstance(value, bool | int | float) else entry


def resetting(release: Value) -> Value:
    """Helm keeps the installed values when an upgrade gives none, so the last one could never be taken away."""
    return release if release["reuse_values"] else release | {"reset_values": True}
