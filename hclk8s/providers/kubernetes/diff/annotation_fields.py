"""Fields that an older API version has no place for, and shows as annotations."""

from collections.abc import Mapping

from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.state.records import FieldPath

_PREFIX = "autoscaling.alpha.kubernetes.io/"
_FIELDS: Mapping[tuple[str, str], Mapping[str, FieldPath]] = {
    ("autoscaling/v1", "HorizontalPodAutoscaler"): {
        _PREFIX + "metrics": ("f:spec", "f:metrics"),
        _PREFIX + "behavior": ("f:spec", "f:behavior"),
    }
}

#: These are parts of a status.
STATUS_ANNOTATIONS = frozenset({_PREFIX + "conditions", _PREFIX + "current-metrics"})


def annotation_fields(live: ApiObject) -> dict[FieldPath, FieldPath]:
    """Each such annotation that the object has, with the path under which the field is owned in other versions."""
    return {
        ("f:metadata", "f:annotations", "f:" + annotation): path
        for annotation, path in _FIELDS.get((live["apiVersion"], live["kind"]), {}).items()
        if dig(live, "metadata", "annotations", annotation)
    }
