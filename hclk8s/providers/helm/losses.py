"""When the replacement of a release is not yet certain."""

from dataclasses import replace

from hclk8s.engine.model.reasons import Why
from hclk8s.hcl.values import Value, is_known
from hclk8s.mapping.objects import dig
from hclk8s.providers.hosted.changes import HostedChange


def with_doubt_of_unknown_name(change: HostedChange, config: Value) -> HostedChange:
    """A name or namespace that only apply knows may come out the same, so the gate waits for it."""
    is_doubtful = not any(is_known(dig(config, *path)) for path in change.replace_paths)
    if change.cause and change.why is Why.IMMUTABLE and is_doubtful:
        return replace(change, cause=change.cause._replace(is_certain=False))
    return change
