"""Completing the record of a release that `import` has bound, so that its block calls for no new revision.

The plugin imports neither values nor a repository. The block may take them from variables that are set only later.
"""

from collections.abc import Mapping
from typing import Any

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import Value, every_marked_path, is_known, unmark_deep
from hclk8s.mapping.yaml_documents import read_documents
from hclk8s.providers.helm.installed.drift import Installation
from hclk8s.providers.helm.values import SETTERS
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.planning import Found

IMPORTED_NOTE = "imported"
_NOT_IMPORTED = ("repository", "values")


def adopting(
    change: HostedChange, found: Found | None, config: Value, installation: Installation | None, calls: Calls
) -> tuple[HostedChange, Found | None]:
    """Take the block's repository and values for those that were installed, if the values are Helm's own."""
    record, plain = change.record, unmark_deep(config)[0]
    if not (record and IMPORTED_NOTE in record.notes and found and found.current):
        return change, found
    if not (installation and installation.current and gives_values(plain, installation.current.values)):
        return change, found
    taken = {name: plain[name] for name in _NOT_IMPORTED}
    stored, current = (each._replace(value=each.value | taken) for each in (found.stored, found.current))
    notes = {name: each for name, each in record.notes.items() if name != IMPORTED_NOTE}
    attributes = change.prior_attributes | {name: config[name] for name in _NOT_IMPORTED}
    # A revision that someone has made since the import stays out of the record, so that it is seen as drift.
    latest = stored if change.drift else current
    record = calls.record(replace(record, notes=notes), latest, every_marked_path(attributes))
    return replace(change, record=record, prior_attributes=attributes), Found(stored, current)


def gives_values(release: Value, installed: Mapping[str, Any]) -> bool:
    """Whether the release's `values` come to the installed ones, with nothing set besides."""
    if not is_known(release) or any(release.get(name) for name in ("set_list", *SETTERS)):
        return False
    merged: Any = {}
    try:
        for text in release["values"] or ():
            for document in read_documents(text or "")[:1]:
                merged = _merged(merged, document.data or {})
    except DiagnosticError:
        return False
    return bool(_typed(merged) == _typed(installed))


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: _merged(earlier.get(key), each) for key, each in later.items()}


def _typed(tree: Any) -> Any:
    """Python takes true for 1, and a template does not."""
    if isinstance(tree, dict):
        return {key: _typed(each) for key, each in tree.items()}
    return list(map(_typed, tree)) if isinstance(tree, list) else (isinstance(tree, bool), tree)
