"""Passing what a run reports through its redactor: diagnostics, events, and the values that a plan shows."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from hclk8s.base.redaction import MASK, Redactor
from hclk8s.base.structs import replace
from hclk8s.engine.model.events import Event, Finished, Notice, Printed, Waiting
from hclk8s.engine.model.options import Settings
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Source, Span
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import (
    CONCEALED,
    SECRET_KEYS,
    Marked,
    SetValue,
    Value,
    concealed,
    mark,
    marks_within,
    with_entries,
    with_items,
)

#: A Secret may hold a word such as "selector", which is no reason to hide every object that has such a field.
_FIELD_NAME = re.compile("[A-Za-z_]+")


def scrubbed(diagnostics: Iterable[Diagnostic], redactor: Redactor) -> list[Diagnostic]:
    """A condition's message is the author's, and is withheld if it is sensitive. So it may say what is public."""
    return [
        replace(
            each,
            summary=redactor.scrub(each.summary),
            detail=(redactor.without_copies if each.is_false_condition else redactor.scrub)(each.detail),
            span=each.span and _starred(each.span, redactor),
        )
        for each in diagnostics
    ]


def _starred(span: Span, redactor: Redactor) -> Span:
    """The same place, in a source that has no secret on the line which is quoted."""
    text = span.source.text
    start = text.rfind("\n", 0, span.start) + 1
    end = text.find("\n", span.start) % (len(text) + 1)
    if (line := redactor.starred(text[start:end])) == text[start:end]:
        return span
    return replace(span, source=Source(span.source.name, text[:start] + line + text[end:]))


@contextmanager
def scrubbing(redactor: Redactor) -> Iterator[None]:
    """Scrub the errors that are raised inside. They keep their type, and lose the exceptions that led to them."""
    try:
        yield
    except DiagnosticError as failure:
        failure.args = failure.diagnostics = tuple(scrubbed(failure.diagnostics, redactor))
        raise failure from None


def scrubbed_event(event: Event, redactor: Redactor) -> Event:
    match event:
        case Notice() | Printed():
            return replace(event, text=redactor.scrub(event.text))
        case Waiting():
            return replace(event, reason=redactor.scrub(event.reason))
        case Finished():
            return replace(event, id=redactor.without_copies(event.id))
    return event


def scrubbed_logs(settings: Settings, redactor: Redactor) -> Settings:
    def scrubbing_log(log: Callable[[str], None] | None) -> Callable[[str], None] | None:
        return (lambda line: log(redactor.scrub(line))) if log else None

    return replace(settings, log=scrubbing_log(settings.log), plugin_log=scrubbing_log(settings.plugin_log))


def concealed_where(
    value: Value, is_secret: Callable[[str], object], is_secret_key: Callable[[str], object] | None = None
) -> Value:
    """Mark each string, and each map with a key, that is taken for secret. What the value says stays the same."""
    return _rewritten(value, lambda text: concealed(text) if is_secret(text) else text, is_secret_key or is_secret)


def without_copies(before: Value, after: Value, redactor: Redactor) -> tuple[Value, Value]:
    """The two sides of a difference, for showing only: a secret within a string is masked, and the rest is left.

    Where one secret gives way to another, the two masks would look unchanged, so such strings are marked whole.
    """
    if not redactor.seeks_copies():
        return before, after
    reveals = cache(redactor.reveals)
    old, new = (set().union(*map(reveals, texts_in(each))) if before and after else set() for each in (before, after))
    exchanged = old ^ new if old - new and new - old else set()

    def shown(text: str) -> Value:
        if not (secrets := reveals(text)):
            return text
        masked = redactor.without_copies(text)
        return concealed(text) if masked == MASK or secrets & exchanged else masked

    is_secret_key = cache(redactor.reveals_as_key)
    return _rewritten(before, shown, is_secret_key), _rewritten(after, shown, is_secret_key)


def _rewritten(value: Value, rewrite: Callable[[str], Value], is_secret_key: Callable[[str], object]) -> Value:
    """Rewrite the strings that are in sight. The keys of a marked map are in sight too."""

    def visit(value: Value, *, is_marked: bool) -> Value:
        if type(value) is str:
            return value if is_marked else rewrite(value)
        if type(value) is Marked:
            return mark(visit(value.value, is_marked=True), value.marks)
        if isinstance(value, dict):
            entries = {key: visit(each, is_marked=is_marked) for key, each in value.items()}
            of_secrets = is_marked or all(type(each) is Marked for each in value.values())
            has_secret_key = any(is_secret_key(key) for key in value if of_secrets or not _FIELD_NAME.fullmatch(key))
            return mark(with_entries(value, entries), (CONCEALED, SECRET_KEYS) if has_secret_key else ())
        if not isinstance(value, list):
            return value
        items = [visit(each, is_marked=is_marked) for each in value]
        if type(value) is SetValue:  # Its elements can have no marks of their own.
            return value if items == value else mark(value, marks_within(items) | {CONCEALED})
        return with_items(value, items)

    return visit(value, is_marked=False)
