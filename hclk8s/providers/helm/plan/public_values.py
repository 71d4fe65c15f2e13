"""The public parts of a document of `values` that is sensitive only because a secret went into it."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from hclk8s.base.redaction import Redactor
from hclk8s.base.settings_or_secrets import is_setting
from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import SECRET_KEYS, ListValue, Marked, Value, ValuePath, equal, mark, sensitive, unmark
from hclk8s.mapping.objects import dig
from hclk8s.mapping.yaml_documents import read_documents
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.state.records import PluginRecord

#: State says only that a whole document is sensitive, so a record notes which of its values were public.
_NOTE = "public values"
_OF_AN_IMAGE = frozenset({"image", "repository", "registry", "tag", "digest"})

#: Gives a document's tree as it may be shown, with its secret parts marked, or None if it must stay whole.
_Opener = Callable[[str, Value], Value]


def opened(release: Value, redactor: Redactor) -> Value:
    """A block's arguments, with a tree in place of each such document."""

    def by_outline(text: str, tree: Value) -> Value:
        outline = _parsed(redactor.outline_of(text))
        return outline and _marked_where_different(tree, outline, redactor)

    return _with_documents(release, by_outline)


def opened_earlier(earlier: Value, record: object, release: Value, redactor: Redactor) -> Value:
    """The same for what state has. `release` is the block now, opened.

    A value that is public now may have been secret then, so it takes the record's note, or an unchanged value, or
    the look of a setting, to show an earlier one.
    """
    noted = record.notes.get(_NOTE, "[]") if isinstance(record, PluginRecord) else "[]"
    now = dict(_public(release))
    known = {*map(json.dumps, json.loads(noted)), *map(_spelt, now.items())}

    def is_public(path: ValuePath, value: Value) -> bool:
        if _spelt((path, value)) in known:
            return True
        return noted == "[]" and path in now and (path[-1] in _OF_AN_IMAGE or is_setting(str(path[-1]), str(value)))

    def by_record(text: str, tree: Value) -> Value:
        return _marked_unless(is_public, tree) if known else None

    return _with_documents(opened(earlier, redactor), by_record)


def with_values_opened(change: ReleaseChange, redactor: Redactor) -> ReleaseChange:
    """The change, with its `values` shown as far as they are public. Plain ones become trees too, to compare."""
    after = opened(change.after, redactor)
    if equal(dig(change.before, "values"), dig(change.after, "values")) or not any(_public(after)):
        return change
    before = opened_earlier(change.before, change.record, after, redactor)
    return replace(change, before=_with_plain_parsed(before), after=_with_plain_parsed(after))


def _with_plain_parsed(release: Value) -> Value:
    if not isinstance(documents := dig(release, "values"), list):
        return release
    return release | {"values": ListValue(_parsed(each) or each for each in documents)}


def notes_of(release: Value, redactor: Redactor) -> Mapping[str, str]:
    public = ",".join(map(_spelt, _public(opened(release, redactor))))
    return {_NOTE: f"[{public}]"} if public else {}


def _with_documents(release: Value, opener: _Opener) -> Value:
    documents = dig(release, "values")
    if not (isinstance(documents, list) and any(type(each) is Marked for each in documents)):
        return release

    def shown(document: Value) -> Value:
        tree = _parsed(document.value) if type(document) is Marked else None
        return (tree and opener(document.value, tree)) or document

    return release | {"values": ListValue(map(shown, documents))}


def _parsed(text: Value) -> Value:
    try:
        documents = read_documents(text) if isinstance(text, str) else []
        return from_plain(documents[0].data) if len(documents) == 1 and isinstance(documents[0].data, dict) else None
    except (DiagnosticError, ValueError, ArithmeticError):
        return None


def _marked_where_different(tree: Value, outline: Value, redactor: Redactor) -> Value:
    """A loop over a sensitive collection gives its elements with no marks, so the redactor is asked too."""
    below = partial(_marked_where_different, redactor=redactor)
    if isinstance(tree, dict) and isinstance(outline, dict) and tree.keys() == outline.keys():
        return {key: below(each, outline[key]) for key, each in tree.items()}
    if isinstance(tree, list) and isinstance(outline, list) and len(tree) == len(outline):
        return list(map(below, tree, outline))
    is_secret = isinstance(tree, str) and redactor.is_secret(tree)
    return tree if equal(tree, outline) and not is_secret else _hidden(tree)


def _marked_unless(is_public: Callable[[ValuePath, Value], bool], tree: Value, path: ValuePath = ()) -> Value:
    below = partial(_marked_unless, is_public)
    if not any(is_public(*each) for each in leaves(tree, path)):
        return _hidden(tree) if path else None
    if isinstance(tree, dict):
        return {key: below(each, (*path, key)) for key, each in tree.items()}
    return [below(each, (*path, index)) for index, each in enumerate(tree)] if isinstance(tree, list) else tree


def _hidden(tree: Value) -> Value:
    if isinstance(tree, dict | list) and not tree:
        return tree
    return mark(sensitive(tree), (SECRET_KEYS,) if isinstance(tree, dict) else ())


def _public(release: Value) -> Iterator[tuple[ValuePath, Value]]:
    documents = dig(release, "values")
    for tree in documents if isinstance(documents, list) else ():
        if isinstance(tree, dict):
            yield from ((path, each) for path, each in leaves(tree) if not unmark(each)[1])


def _spelt(leaf: tuple[ValuePath, Value]) -> str:
    return json.dumps(leaf, default=str)
