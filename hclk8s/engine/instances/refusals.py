"""A server's refusal, told in the configuration's terms: at the line that caused it, and without secrets."""

from collections.abc import Iterable

from hclk8s.cluster.errors import ApiError, Cause
from hclk8s.cluster.refusals import Refusal, classify, field_path
from hclk8s.engine.diff.secrecy import scrubbed, sensitive_fields
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import ApiObject, ApiPath
from hclk8s.state.model import FieldPath

_PLACES: dict[Refusal, ApiPath] = {Refusal.MISSING_NAMESPACE: ("metadata", "namespace")}
#: The server writes the second where it remarks on the object as a whole, that other rules went unchecked.
_NOWHERE = ("", "<nil>")


def explained(
    refusal: ApiError,
    declaration: Declaration,
    live: ApiObject | None = None,
    formerly_sensitive: Iterable[FieldPath] = (),
    causes: Iterable[Cause] | None = None,
) -> DiagnosticError:
    desired, shape = declaration.desired, declaration.shape
    secrets = (*sensitive_fields(desired.sensitive, desired.object, shape), *formerly_sensitive)

    def safe(message: str) -> str:
        return scrubbed(message, secrets, shape, desired.object, live or {})

    category, what = classify(refusal), declaration.identity or desired.object["kind"]
    if category is Refusal.FIELD_CONFLICT:
        advice = "\nThe block does not allow conflicts to be forced. Allow that, or stop declaring these fields."
        return declaration.error(f"Another manager owns fields of {what}", safe(refusal.message) + advice)
    located = [cause for cause in (refusal.causes if causes is None else causes) if cause.field not in _NOWHERE]
    if category is Refusal.INVALID and located:
        summary = f"The server rejects {what}"
        return DiagnosticError(
            *(
                declaration.says(summary, safe(f"{cause.field}: {cause.message}"), field_path(cause.field))
                for cause in located
            )
        )
    return declaration.error(refusal.diagnostics[0].summary, safe(refusal.message), _PLACES.get(category, ()))
