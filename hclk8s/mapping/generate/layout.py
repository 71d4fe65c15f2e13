"""Laying imported blocks out in files as a person would: one for each application, and long values apart."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from hclk8s.base.structs import replace
from hclk8s.hcl.writer import Item, NewAttribute, Raw, quote, write_blocks
from hclk8s.mapping.generate.generator import Generated
from hclk8s.mapping.objects import ApiObject, Identity, dig

#: Up to this many objects are read easily in one file.
_FEW_OBJECTS = 10
_LONGEST_VALUE, _MOST_LINES = 4000, 60
_APPLICATION_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/name", "app", "k8s-app")
_LONGEST_NAME = 60


def laid_out(
    generated: Generated, objects: Mapping[Identity, ApiObject], stem: str, is_free: Callable[[str], bool]
) -> dict[str, str]:
    """By relative path, the text of each file. `stem` is a free name, and so is whatever `is_free` accepts."""
    applications = _applications(objects) if len(objects) > _FEW_OBJECTS else {}
    is_split = len(set(applications.values())) > 1
    identities = {address: identity for identity, address in generated.addresses.items()}
    blocks, values = defaultdict(list), dict[str, str]()
    for block in generated.blocks:
        identity = identities.get((block.labels[0], block.labels[-1])) if block.labels else None
        own = f"{stem}-{applications[identity]}" if is_split and identity in applications else stem
        if block.labels[:1] == ("kubernetes_config_map_v1",) and is_free(
            "files/" + (folder := f"{stem}/{block.labels[1]}")
        ):
            block = replace(block, items=[_with_files(each, f"files/{folder}", values) for each in block.items])
        blocks[own if is_free(f"{own}.*") else stem].append(block)
    return values | {f"{name}.tf": write_blocks(some) for name, some in blocks.items()}


def _applications(objects: Mapping[Identity, ApiObject]) -> dict[Identity, str]:
    """By its labels or its pods', or else by the application whose name its own begins with."""
    found = {}
    for identity, each in objects.items():
        places = (
            dig(each, "metadata", "labels"),
            dig(each, "spec", "template", "metadata", "labels"),
            dig(each, "spec", "selector"),
        )
        names = (dig(labels, key) for labels in places for key in _APPLICATION_LABELS)
        if name := next(filter(None, names), identity.name if dig(each, "spec", "template") else ""):
            found[identity] = "-".join(re.findall("[a-z0-9]+", str(name).lower()))[:_LONGEST_NAME]
    named = sorted({*found.values(), ""}, key=len, reverse=True)
    for identity in objects.keys() - found.keys():
        found[identity] = next(name for name in named if not name or f"{identity.name}-".startswith(f"{name}-"))
    return {identity: name for identity, name in found.items() if name}


def _with_files(item: Item, folder: str, files: dict[str, str]) -> Item:
    if not isinstance(item, NewAttribute) or item.name != "data" or not isinstance(item.value, dict):
        return item
    data = dict(item.value)
    for key, text in item.value.items():
        is_long = isinstance(text, str) and (len(text) > _LONGEST_VALUE or text.count("\n") > _MOST_LINES)
        # Editors and git change these two in a file, and two keys may differ only in case.
        is_safe = (
            is_long and not re.search("\r|\ufeff", text) and f"{folder}/{key}".lower() not in map(str.lower, files)
        )
        if is_safe:
            files[path := f"{folder}/{key}"] = text
            data[key] = Raw('file("${path.module}/' + quote(path)[1:] + ")")
    return replace(item, value=data)
