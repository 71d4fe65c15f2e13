"""kubectl's copy of a manifest. From it alone a client-side apply learns which fields the manifest has dropped."""

from hclk8s.hcl.trees import with_value, without_paths
from hclk8s.hcl.values import is_known
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.manifest_object import is_secret
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.providers.kubernetes.diff.fields import canonical
from hclk8s.state.records import FieldPath

LAST_APPLIED_FIELD: FieldPath = ("f:metadata", "f:annotations", "f:" + LAST_APPLIED)
_PLACE: ApiPath = ("metadata", "annotations", LAST_APPLIED)
#: The server's limit on all of an object's annotations, less room for what others add.
_MOST_BYTES = 240 * 1024


def last_applied_text(written: ApiObject | None) -> str:
    """Empty if there is to be no copy, or no room for one. Of a Secret's data the keys are enough."""
    if written is None or not is_known(written):
        return ""
    copy = without_paths(written, [_PLACE])
    annotations = dig(copy, "metadata", "annotations") or {}
    # Without this map in the copy, kubectl would not look into it.
    copy = with_value(copy, _PLACE[:-1], annotations)
    if is_secret(copy):
        for name in ("data", "stringData"):
            if copy.get(name):
                copy[name] = dict.fromkeys(copy[name], "")
    text = canonical(copy)
    return text.decode() + "\n" if len(text) + len(canonical(annotations)) < _MOST_BYTES else ""


def with_last_applied(body: ApiObject, text: str) -> ApiObject:
    if not text or not is_known(body["metadata"].get("annotations")):
        return body
    annotated: ApiObject = with_value(body, _PLACE, text)
    return annotated
