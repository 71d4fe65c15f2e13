"""Hiding the secrets in a plan's values that carry no marks: copies, and what a state of Terraform's holds."""

from collections.abc import Sequence
from functools import cache, partial

from hclk8s.base.redaction import MASK, Redactor
from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action, Change, Drift, OutputChange
from hclk8s.engine.model.redacting import concealed_where, without_copies
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import CONCEALED, Value, ValuePath, concealed_like, marks_within, unmark_deep


def with_secrets_concealed(
    changes: Sequence[Change], outputs: Sequence[OutputChange], redactor: Redactor, *, is_described: bool
) -> tuple[list[Change], list[OutputChange]]:
    """An unchanged instance shows nothing, and so costs nothing, unless the plan `is_described`."""
    earlier = partial(_earlier, redactor=redactor)
    changes = [
        replace(
            each,
            before=earlier(each.before, each.after),
            prior_attributes=earlier(each.prior_attributes, each.attributes),
        )
        if is_described or each.is_visible
        else each
        for each in changes
    ]
    outputs = [each._replace(before=earlier(each.before, each.after)) for each in outputs]
    return (
        [
            _concealed(each, redactor, is_described) if is_described or each.is_visible or each.undeclared else each
            for each in changes
        ],
        [each if each.action is Action.NONE else _concealed_output(each, redactor) for each in outputs],
    )


def with_import_concealed(change: Change) -> Change:
    """Hide the ID of an import, and the attributes that repeat it."""
    if not change.import_id:
        return change
    secrets = [change.import_id, *filter(None, texts_in(change.import_identity))]
    hidden = partial(concealed_where, is_secret=lambda text: any(each in text for each in secrets))
    return replace(
        change,
        import_id=MASK,
        import_identity=hidden(change.import_identity),
        before=hidden(change.before),
        after=hidden(change.after),
        prior_attributes=hidden(change.prior_attributes),
        attributes=hidden(change.attributes),
    )


def _earlier(before: Value, after: Value, redactor: Redactor) -> Value:
    """Another state's secret that has been rotated is known only by its place, and other attributes may repeat it."""
    if before is None or CONCEALED not in marks_within(after):
        return before
    redactor.learn(texts_in(concealed_like(unmark_deep(before)[0], after), only_marked=True))
    return concealed_like(before, after)


def _concealed_output(output: OutputChange, redactor: Redactor) -> OutputChange:
    """What an output is now is the author's to show. Nothing says so of what it was."""
    if output.before is None:
        return output
    shown = set().union(*map(redactor.reveals, texts_in(output.after))) if not marks_within(output.after) else set()
    return output._replace(before=concealed_where(output.before, lambda text: redactor.reveals(text) - shown))


def _concealed(change: Change, redactor: Redactor, is_described: bool) -> Change:
    """Apply reads attributes, and the arguments of a deferred read, so these only gain marks."""
    marked = partial(concealed_where, is_secret=cache(redactor.reveals), is_secret_key=cache(redactor.reveals_as_key))

    def path(steps: ValuePath) -> ValuePath:
        return tuple(redactor.without_copies(each) if isinstance(each, str) else each for each in steps)

    def fields(drift: tuple[Drift, ...]) -> tuple[Drift, ...]:
        return tuple(each._replace(path=path(each.path)) for each in drift)

    if change.action is Action.READ:
        change = replace(change, after=marked(change.after))
    else:
        change = change.with_differences(partial(without_copies, redactor=redactor))
    if is_described:
        change = replace(change, prior_attributes=marked(change.prior_attributes), attributes=marked(change.attributes))
    return replace(
        change,
        cause=change.cause and change.cause._replace(subject=redactor.without_copies(change.cause.subject)),
        import_id=redactor.without_copies(change.import_id),
        import_identity=marked(change.import_identity),
        replace_paths=tuple(map(path, change.replace_paths)),
        drift=fields(change.drift),
        undeclared=fields(change.undeclared),
    )
