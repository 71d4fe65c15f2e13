"""Keeping a map's key out of state where the key itself is made of a secret. Other keys are stored.

The record has a mask in its place. So it differs from its block, and each plan compares the two with the live object.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from hclk8s.base.structs import replace
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import Marked, Value, marks_within, unmark_deep
from hclk8s.mapping.catalog import bundled_catalog
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.shape import ANY_SHAPE
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.diff.fields import lookup
from hclk8s.providers.kubernetes.diff.secrecy import WITHHELD
from hclk8s.state.records import ObjectRecord

_STEP = "f:" + WITHHELD


def is_secret_key(key: str | int, declaration: Declaration) -> bool:
    """Whether the key's own expression was sensitive, which makes its whole map or document sensitive."""
    if not (isinstance(key, str) and declaration.redactor.reveals(key)):
        return False
    marked = (each.value for _, each in leaves(declaration.arguments) if type(each) is Marked)
    return any(_has_key(each, key) for each in marked) and not _is_literal(key, declaration)


def _has_key(value: Value, key: str) -> bool:
    """A text may be a manifest."""
    return any(
        key in path or (isinstance(each, str) and _stands_as_key(key, each))
        for path, each in leaves(unmark_deep(value)[0])
    )


def _is_literal(key: str, declaration: Declaration) -> bool:
    """Whether it is written out in the block, or is a plain name that some Secret merely holds."""
    source = declaration.node.resource.body.span.text
    return _stands_as_key(key, source) or not declaration.redactor.reveals_as_key(key)


def _stands_as_key(key: str, text: str) -> bool:
    return bool(re.search(rf"""(?:^|[\s{{,]|\\n)(\\?["']|){re.escape(key)}\1\s*[=:]""", text))


def without_secret_keys(record: ObjectRecord, declaration: Declaration) -> ObjectRecord:
    """A patch keeps them, since only its keys say which entries are its own."""
    if record.is_patch or not (record.sensitive and marks_within(declaration.arguments)):
        return record
    keys = {path[-1][2:] for path in record.sensitive if path[-1][0] == "f"}
    if not (keys := {key for key in keys if is_secret_key(key, declaration)}):
        return record
    attributes = _masked(dict(record.attributes), keys)
    for name in attributes.keys() & {"yaml_body", "yaml_body_parsed"}:
        attributes[name] = attributes[name] and declaration.redactor.without_copies(attributes[name])
    paths = ((*path[:-1], _STEP) if path[-1][2:] in keys else path for path in record.sensitive)
    return replace(
        record,
        sent=_masked(record.sent, keys),
        returned=_masked(record.returned, keys),
        sensitive=tuple(dict.fromkeys(paths)),
        attributes=attributes,
        sensitive_attributes=_masked(list(record.sensitive_attributes), keys),
    )


def _masked(tree: Any, keys: Collection[str]) -> Any:
    if isinstance(tree, dict):
        return {_masked(key, keys): _masked(each, keys) for key, each in tree.items()}
    if isinstance(tree, list):
        return [_masked(each, keys) for each in tree]
    return WITHHELD if isinstance(tree, str) and tree in keys else tree


def unstored_keys(record: ObjectRecord, live: ApiObject) -> Iterator[str]:
    """The live keys for which the record has a mask. Once the secret has changed, nothing else knows them."""
    for holder in (path[:-1] for path in record.sensitive if path[-1] == _STEP):
        catalog, names = bundled_catalog(), (record.api_version, record.identity.kind)
        shape = catalog.shape(*names) if catalog.kind(*names) else ANY_SHAPE
        held, sent = (lookup(each, holder, shape) for each in (live, record.sent))
        if isinstance(held, dict) and isinstance(sent, dict):
            yield from held.keys() - sent.keys()
