"""A plugin's actions: what a plan keeps of one, and invoking it."""

from collections.abc import Callable

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.consistency import refuse_departures
from hclk8s.engine.model.invocations import Invocation
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import Value, is_known, marks_within, unmark_deep
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.hosted.arguments import displayed
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.marks import marked_like, without_write_only

_HIDDEN = "Its output is hidden, since it has sensitive arguments."


def invocation_of(address: InstanceAddress, source: str, schema: ObjectSchema, config: Value) -> Invocation:
    kept = without_write_only(schema, config)
    kept = marked_like(schema, unmark_deep(kept)[0], kept)
    return Invocation(address, source, kept, displayed(schema, kept))


def invoke(calls: Calls, config: Value, planned: Invocation, show: Callable[[str], None]) -> None:
    """`config` keeps its marks. This runs on a worker's thread."""
    assert calls.block
    plain = unmark_deep(config)[0]
    if not is_known(plain):
        raise error("A value is still unknown", "It depends on something that this plan leaves out.")
    refuse_departures(planned.config, without_write_only(calls.schema, plain), calls.block.body)
    calls.validate(plain)
    # It may print a secret in a form that the redactor does not know.
    is_secret = bool(marks_within(config) | marks_within(planned.config))
    if is_secret:
        show(_HIDDEN)
    answer = calls.client.invoke(calls.address.type, plain, (lambda _: None) if is_secret else show)
    if is_secret:  # A failure quotes the output.
        answer = answer._replace(problems=[each._replace(detail=_HIDDEN) for each in answer.problems])
    calls.checked(answer)
