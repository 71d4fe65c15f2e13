"""Teaching the redactor the data of the Secrets that a run meets."""

import base64
from collections.abc import Iterator
from contextlib import suppress

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.hcl.trees import texts_in
from hclk8s.mapping.objects import ApiObject, dig

#: Helm's record of a release is large and compressed, so nothing quotes it.
_RELEASE_TYPE = "helm.sh/release.v1"


def learn_secrets(api_object: ApiObject, redactor: Redactor) -> None:
    """Take in a Secret or a list of them, and pass over any other object."""
    if api_object.get("apiVersion") == "v1" and (kind := api_object.get("kind")) in ("Secret", "SecretList"):
        secrets = [api_object] if kind == "Secret" else api_object.get("items") or []
        redactor.learn((text for each in secrets for text in _data(each)), Secrecy.SECRET_DATA)
        redactor.learn_names(texts_in([dig(each, "metadata", "namespace") for each in secrets]))


def _data(secret: ApiObject) -> Iterator[str]:
    """Data that is no text can only be quoted as it is encoded."""
    if secret.get("type") != _RELEASE_TYPE:
        for encoded in texts_in(secret.get("data")):
            text = encoded
            with suppress(ValueError):
                text = base64.b64decode(encoded.replace("\n", ""), validate=True).decode()
            yield text
