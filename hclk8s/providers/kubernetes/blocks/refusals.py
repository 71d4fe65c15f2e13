"""A server's refusal, told in the configuration's terms: at the line that caused it."""

from collections.abc import Iterable

from hclk8s.cluster.errors import ApiError, Cause
from hclk8s.cluster.refusals import Refusal, classify, field_path
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, warning
from hclk8s.mapping.objects import ApiObject, ApiPath
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.state.records import ObjectRecord

_PLACES: dict[Refusal, ApiPath] = {Refusal.MISSING_NAMESPACE: ("metadata", "namespace")}
#: The server writes the second where it remarks on the object as a whole, that other rules went unchecked.
_NOWHERE = ("", "<nil>")


def explained(
    refusal: ApiError,
    declaration: Declaration,
    live: ApiObject | None = None,
    record: ObjectRecord | None = None,
    causes: Iterable[Cause] | None = None,
) -> DiagnosticError:
    declaration.teach_live(record, live)
    category, what = classify(refusal), declaration.identity or declaration.desired.object["kind"]
    if category is Refusal.FIELD_CONFLICT:
        advice = "\nThe block does not allow conflicts to be forced. Allow that, or stop declaring these fields."
        return declaration.error(f"Another manager owns fields of {what}", refusal.message + advice)
    located = [cause for cause in (refusal.causes if causes is None else causes) if cause.field not in _NOWHERE]
    if category is Refusal.INVALID and located:
        summary = f"The server rejects {what}"
        return DiagnosticError(
            *(
                declaration.says(summary, f"{cause.field}: {cause.message}", field_path(cause.field))
                for cause in located
            )
        )
    return declaration.error(refusal.diagnostics[0].summary, refusal.message, _PLACES.get(category, ()))


def server_warnings(
    texts: Iterable[str], asked: Iterable[tuple[Declaration, ObjectRecord | None, ApiObject | None]]
) -> list[Diagnostic]:
    """A warning does not say which request it is about, so it may quote any of the objects."""
    warnings = [warning("The server warns", text) for text in texts]
    if warnings:
        for declaration, record, live in asked:
            declaration.teach_live(record, live)
    return warnings
