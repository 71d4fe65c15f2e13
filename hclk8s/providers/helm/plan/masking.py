"""Marking the secrets in a release's objects, where Helm has left them no marks."""

import re
from collections.abc import Iterable, Iterator, Mapping

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.hcl.trees import leaves, texts_in
from hclk8s.hcl.values import Value, ValuePath, is_known
from hclk8s.mapping.manifest_object import IDENTITY_PATHS, is_secret
from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.mapping.shape import Shape
from hclk8s.providers.helm.installed.objects import Manifest
from hclk8s.providers.kubernetes.diff.fields import to_field_paths
from hclk8s.providers.kubernetes.diff.secrecy import marked
from hclk8s.state.records import FieldPath

_DIGEST = re.compile(r"[0-9a-f]{32,}")


class Masking:
    def __init__(
        self, secrets: Iterable[str], manifests: Iterable[Manifest], redactor: Redactor, *, is_exact: bool = False
    ) -> None:
        """`secrets` are the release's sensitive values, old and new. The run's redactor learns them too.

        In a preview that `is_exact`, whatever is unknown is random, and so may be a password.
        """
        texts = set(secrets)
        redactor.learn(texts, Secrecy.DERIVED)
        self._given, self._redactor, self._is_exact = Redactor(), redactor, is_exact
        self._given.learn(texts)
        self._has_secrets = bool(texts) or any(is_secret(each.object) for each in manifests)

    def learn_random(self, manifests: Mapping[Identity, Manifest], foreseen: Mapping[Identity, ApiObject]) -> None:
        """Keep what only one preview gave out of messages, such as the server's answer to a dry run of it."""
        for name, each in manifests.items():
            paths = _unknown_paths(foreseen.get(name))
            self._redactor.learn(texts_in([dig(each.object, *path) for path in paths]), Secrecy.DERIVED)

    def masked(self, before: Value, after: Value, shape: Shape) -> tuple[Value, Value]:
        """What is secret on either side is marked on both. What was random the last time is marked too."""
        paths = [path for each in (before, after) if each for path in self._secret_paths(each, shape)]
        random = to_field_paths(_unknown_paths(after), after, shape) if self._is_exact and before and after else ()
        return before and marked(before, [*paths, *random], shape), after and marked(after, paths, shape)

    def _secret_paths(self, api_object: ApiObject, shape: Shape) -> tuple[FieldPath, ...]:
        known = ((path, each) for path, each in leaves(api_object) if path not in IDENTITY_PATHS and is_known(each))
        return to_field_paths([path for path, each in known if self._is_secret(path, str(each))], api_object, shape)

    def _is_secret(self, path: ValuePath, text: str) -> bool:
        """A digest may be that of a secret, as in the annotation that restarts pods when one changes.

        A chart may also copy a word from a Secret, its own or one that it looks up, which is too short to be searched
        for in other text.
        """
        if self._has_secrets and (self._given.mentions(text) or _DIGEST.fullmatch(text)):
            return True
        is_free_text = path[0] == "data" or path[-1] == "value" or not {"args", "command"}.isdisjoint(path)
        return is_free_text and self._redactor.is_secret(text.rpartition("=")[2])


def _unknown_paths(api_object: Value) -> Iterator[ValuePath]:
    return (path for path, each in leaves(api_object) if not is_known(each) and path not in IDENTITY_PATHS)
