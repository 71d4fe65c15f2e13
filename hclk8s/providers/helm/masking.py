"""Marking the secrets in a release's objects, where Helm has left them no marks."""

import re
from collections.abc import Iterable

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import Value, is_known
from hclk8s.mapping.manifest_object import IDENTITY_PATHS, is_secret
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.shape import Shape
from hclk8s.providers.helm.objects import Manifest
from hclk8s.providers.kubernetes.diff.fields import (
    to_field_paths,
)
from hclk8s.providers.kubernetes.diff.secrecy import marked
from hclk8s.state.records import FieldPath

_DIGEST = re.compile(r"[0-9a-f]{32,}")


class Masking:
    def __init__(self, secrets: Iterable[str], manifests: Iterable[Manifest], redactor: Redactor) -> None:
        """`secrets` are the release's sensitive values, old and new. The run's redactor learns them too."""
        texts = set(secrets)
        redactor.learn(texts, Secrecy.DERIVED)
        self._given = Redactor()
        self._given.learn(texts)
        self._has_secrets = bool(texts) or any(is_secret(each.object) for each in manifests)

    def masked(self, before: Value, after: Value, shape: Shape) -> tuple[Value, Value]:
        """What is secret on either side is marked on both."""
        paths = [path for each in (before, after) if each for path in self._secret_paths(each, shape)]
        return before and marked(before, paths, shape), after and marked(after, paths, shape)

    def _secret_paths(self, api_object: ApiObject, shape: Shape) -> tuple[FieldPath, ...]:
        """A digest may be that of a secret, as in the annotation that restarts pods when one changes."""
        if not self._has_secrets:
            return ()
        texts = (
            (path, str(each)) for path, each in leaves(api_object) if path not in IDENTITY_PATHS and is_known(each)
        )
        paths = (path for path, text in texts if self._given.mentions(text) or _DIGEST.fullmatch(text))
        return to_field_paths(paths, api_object, shape)
