"""Regular expressions that users and clusters supply: RE2, which is Go's dialect and takes linear time."""

from typing import Any


def compile_pattern(pattern: str | bytes) -> Any:
    """Raises `ValueError`, with RE2's reason, if the pattern is malformed."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20  # The default is too small for `\pL{1,1000}`, which Go accepts.
    try:
        return re2.compile(pattern, options)
    except re2.error as failure:
        reason = failure.args[0]
        raise ValueError(reason.decode(errors="replace") if isinstance(reason, bytes) else reason) from None
