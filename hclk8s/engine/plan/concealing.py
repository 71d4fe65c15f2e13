"""Hiding another state's secrets in the values that a plan starts from.

A concealed value carries its mark through the configuration. A state that Terraform wrote has no such marks, so
there a secret is recognised by its place in the block, or else by its text.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import getitem

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.changes import Change, OutputChange
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import CONCEALED, Value, concealed_like, marked_at, marked_paths, unmark_deep

#: A shorter text turns up in too much else.
_SHORTEST_RECOGNISED = 4
_HIDDEN_ID = "(sensitive value)"


def remote_secrets(values: Mapping[InstanceAddress, Value]) -> set[str]:
    """The texts that the remote states among these instances conceal."""
    states = (each for address, each in values.items() if address.type == "terraform_remote_state")
    return set().union(*map(_concealed_texts, states))


def with_earlier_values_concealed(change: Change, secrets: Collection[str]) -> Change:
    if not secrets:
        return change
    before = _earlier(change.before, change.after, secrets)
    return replace(
        change, before=before, prior_attributes=_earlier(change.prior_attributes, change.attributes, secrets)
    )


def with_earlier_outputs_concealed(outputs: Sequence[OutputChange], secrets: Collection[str]) -> list[OutputChange]:
    return [each._replace(before=_earlier(each.before, each.after, secrets)) for each in outputs]


def with_import_concealed(change: Change) -> Change:
    """Hide the ID of an import, and the attributes that repeat it."""
    if not change.import_id:
        return change
    hidden = partial(_by_text, secrets=[change.import_id])
    return replace(
        change,
        import_id=_HIDDEN_ID,
        before=hidden(change.before),
        after=hidden(change.after),
        prior_attributes=hidden(change.prior_attributes),
        attributes=hidden(change.attributes),
    )


def _earlier(before: Value, after: Value, secrets: Collection[str]) -> Value:
    """A text that the block itself has in plain sight, such as a user name that is also an image's, is no secret."""
    if before is None:
        return None
    before = concealed_like(before, after)
    in_sight = [each for _, each in leaves(after) if isinstance(each, str)]
    # A secret that has been rotated is known only by its place, and other attributes may repeat it.
    telling = (each for each in {*secrets, *_concealed_texts(before)} if len(each) >= _SHORTEST_RECOGNISED)
    return _by_text(before, [secret for secret in telling if not any(secret in text for text in in_sight)])


def _concealed_texts(value: Value) -> set[str]:
    plain = unmark_deep(value)[0]
    return {str(each) for path in marked_paths(value, CONCEALED) for _, each in leaves(reduce(getitem, path, plain))}


def _by_text(value: Value, secrets: Collection[str]) -> Value:
    texts = ((path, each) for path, each in leaves(value) if isinstance(each, str))
    return marked_at(value, [path for path, text in texts if any(secret in text for secret in secrets)], CONCEALED)
