"""Under `-strict`: the labels and annotations that nobody declared, and that are not Kubernetes' own."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hclk8s.base.patterns import compile_pattern
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import children, shape_below
from hclk8s.state.records import FieldPath

#: Narrower than all that ends in kubernetes.io, which would hide the settings of an ingress controller.
_KUBERNETES_OWN = (
    r"(kubectl|deployment|pv|volume|volume\.beta|batch|autoscaling\.alpha|control-plane\.alpha|endpoints|node|"
    r"node\.alpha|volumes|topology|statefulset|apps)\.kubernetes\.io/|deprecated\.daemonset\.|kubernetes\.io/"
    r"(change-cause|metadata\.name|service-account\.uid|legacy-token-|arch|os|hostname)"
)


class Strictness(NamedTuple):
    """The provider block's patterns for the keys that never count."""

    ignore_labels: tuple[str, ...] = ()
    ignore_annotations: tuple[str, ...] = ()

    def undeclared_keys(self, declared: Any, live: Any, shape: Shape, path: FieldPath = ()) -> Iterator[FieldPath]:
        """At any depth, in whatever part of the object is declared."""
        wanted = children(declared, shape)
        for step, child in children(live, shape).items():
            if shape.name == "ObjectMeta" and step in ("f:labels", "f:annotations"):
                patterns = self.ignore_labels if step == "f:labels" else self.ignore_annotations
                known = wanted.get(step, {})
                keys = (key for key in child if isinstance(known, dict) and key not in known)
                yield from ((*path, step, "f:" + key) for key in keys if not _is_excused(key, patterns))
            elif isinstance(child, dict | list) and (step in wanted or step == "f:metadata"):
                yield from self.undeclared_keys(wanted.get(step), child, shape_below(shape, step), (*path, step))


def _is_excused(key: str, patterns: tuple[str, ...]) -> bool:
    return bool(re.match(_KUBERNETES_OWN, key)) or any(compile_pattern(each).search(key) for each in patterns)
