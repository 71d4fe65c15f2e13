"""A release's values: which are secret, and making an upgrade use the block's where the plugin would use others."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.trees import leaves, texts_in
from hclk8s.hcl.values import Marked, Value, marks_within, unmark, unmark_deep
from hclk8s.mapping.objects import dig
from hclk8s.mapping.yaml_documents import read_documents
from hclk8s.plugins.client import Answer

SETTERS = ("set", "set_sensitive", "set_wo")
#: Helm cuts `a,b=c` at a comma into assignments, and `{a,b}` into a list. A backslash protects the next character.
_ITEM = re.compile(r"(?:\\.|[^,{}\\])+", re.DOTALL)
#: It takes what follows a comma for a name, such as `a.b[0]=`, whose steps its errors quote.
_STEP = re.compile(r"(?:\\.|[^=.\[\]\\])+", re.DOTALL)
_YAML_KEY = re.compile(r"""(?:^[\s-]*|(?<=[{,]) *)["']?[\w./-]+["']?:(?=\s|$)""")


def secret_values(release: Value) -> Iterator[str]:
    """Every value in the sensitive arguments of a release, which must carry its marks."""
    for name in ("values", "set_list", *SETTERS):
        entries, marks = unmark(dig(release, name))
        if isinstance(entries, list):
            for entry in entries:
                if marks or marks_within(entry) or name in ("set_sensitive", "set_wo"):
                    plain = unmark_deep(entry)[0]
                    if name != "values":
                        yield from (piece for text in texts_in(dig(plain, "value")) for piece in _pieces(text))
                    elif isinstance(plain, str):
                        yield from _texts_in_yaml(plain)
                    else:  # It has been opened, and has marks on its secret parts.
                        yield from _scalars([each.value for _, each in leaves(entry) if type(each) is Marked])


def _texts_in_yaml(document: str) -> Iterator[str]:
    """Of one that does not parse, Helm's error may quote any word, as the `word` of `*word`."""
    try:
        yield from _scalars([each.data for each in read_documents(document)])
    except DiagnosticError:
        for line in document.splitlines():
            rest = _YAML_KEY.sub(" ", line)
            yield from (*re.findall(r"[\w-]+", rest), *(each.strip("*&!\"'{}[],") for each in rest.split()))


def _scalars(tree: Value) -> Iterator[str]:
    """YAML reads a password in braces as a key with no value."""
    for path, each in leaves(tree):
        if each is None:
            yield from texts_in(path[-1] if isinstance(path[-1], str) else None)
        elif not isinstance(each, bool):
            yield str(each)


def _pieces(text: str) -> set[str]:
    """The value of a setter, and what Helm may make of it."""
    items = _ITEM.findall(text)
    pieces = {text, *items}
    for later in items[1:]:
        pieces |= {later.partition("=")[2], *_STEP.findall(later)}
    return {text, *(re.sub(r"\\(.)", r"\1", each, flags=re.DOTALL) for each in pieces)} - {""}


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
