"""How much input is accepted, and the refusals that name each limit."""

from hclk8s.hcl.diagnostics import DiagnosticError, Span, error

MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_NESTING = 200
MAX_MODULE_DEPTH = 50
MAX_INSTANCES = 100_000
# Far more than fit in an object that a cluster would store.
MAX_DYNAMIC_BLOCKS = 100_000
MAX_ELEMENTS = 1_000_000
MAX_STRING_LENGTH = 4 * MAX_FILE_BYTES
MAX_EXPONENT = 4_000


class LimitError(DiagnosticError):
    """Input past a limit. `try` and `can` let it through: a fallback would give a result that Terraform does not."""

    def at(self, span: Span | None, address: str = "") -> DiagnosticError:
        return LimitError(*super().at(span, address).diagnostics)


def _refusal(summary: str, detail: str, span: Span | None = None) -> LimitError:
    return LimitError(*error(summary, detail, span).diagnostics)


def file_too_large(name: str) -> LimitError:
    return _refusal("File too large", f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MiB a file.")


def nested_too_deeply(span: Span | None = None) -> LimitError:
    return _refusal("Nested too deeply", f"The limit is {MAX_NESTING} levels of nesting.", span)


def modules_too_deep(span: Span | None = None) -> LimitError:
    detail = f"The limit is {MAX_MODULE_DEPTH} levels of modules. Does a module call itself?"
    return _refusal("Modules nested too deeply", detail, span)


def too_many_instances(span: Span | None = None) -> LimitError:
    return _refusal("Too many instances", f"The limit is {MAX_INSTANCES:,} resource instances.", span)


def too_many_blocks(span: Span | None = None) -> LimitError:
    return _refusal("Too many blocks", f"The limit is {MAX_DYNAMIC_BLOCKS:,} dynamic blocks in a resource.", span)


def too_many_elements(span: Span | None = None) -> LimitError:
    return _refusal("Value too large", f"The limit is {MAX_ELEMENTS:,} elements in a value.", span)


def string_too_long(span: Span | None = None) -> LimitError:
    return _refusal("String too long", f"The limit is {MAX_STRING_LENGTH:,} characters in a string.", span)


def number_out_of_range() -> LimitError:
    return _refusal("Number out of range", f"The limit is {MAX_EXPONENT:,} digits either side of the point.")


def check_elements(count: int, span: Span | None = None) -> None:
    """Call this before building a value of that many elements."""
    if count > MAX_ELEMENTS:
        raise too_many_elements(span)


def check_string_length(length: int, span: Span | None = None) -> None:
    """Call this before building a string of that length."""
    if length > MAX_STRING_LENGTH:
        raise string_too_long(span)
