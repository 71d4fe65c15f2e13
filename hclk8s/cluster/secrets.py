"""Teaching the redactor the data of the Secrets that a run meets."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.base.settings_or_secrets import SECRET_NAME, is_setting
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import unmark
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.objects import ApiObject, dig

#: Helm's record of a release is large and compressed, so nothing quotes it.
_RELEASE_TYPE = "helm.sh/release.v1"
#: In a URL or a file of settings, from where a template may take it. A path or a variable's name is no password.
_PASSWORD_WITHIN = re.compile(
    r"""(?i)://[^\s:/@]*:([^\s/@$]+)@|(?:password|token)["']? ?[:=] ?["']?([^\s"',;&/$<{][^\s"',;&]{7,})"""
)


def learn_secrets(api_object: ApiObject, redactor: Redactor) -> None:
    """Take in a Secret or a list of them, and pass over any other object."""
    if api_object.get("apiVersion") == "v1" and (kind := api_object.get("kind")) in ("Secret", "SecretList"):
        secrets = [api_object] if kind == "Secret" else api_object.get("items") or []
        data = cache(lambda: [found for each in secrets for found in (*_data(each), *_last_applied(each))])

        def texts(wanted: Secrecy) -> Iterator[str]:
            yield from (text for text, secrecy in data() if secrecy is wanted)

        for secrecy in (Secrecy.DERIVED, Secrecy.SECRET_DATA, Secrecy.PASSWORD):
            redactor.learn(texts(secrecy), secrecy)
        redactor.learn_names(texts_in([dig(each, "metadata", "namespace") for each in secrets]))


def _data(secret: ApiObject) -> Iterator[tuple[str, Secrecy]]:
    """Data that is no text can only be quoted as it is encoded."""
    if secret.get("type") != _RELEASE_TYPE and isinstance(data := unmark(secret.get("data"))[0], dict):
        for name, value in data.items():
            for encoded in texts_in(value):
                text = encoded
                with suppress(ValueError):
                    text = base64.b64decode(encoded.replace("\n", ""), validate=True).decode()
                yield text, _secrecy(name, text)
                yield from ((each[1] or each[2], Secrecy.SECRET_DATA) for each in _PASSWORD_WITHIN.finditer(text))


def _last_applied(secret: ApiObject) -> Iterator[tuple[str, Secrecy]]:
    """kubectl's copy may have earlier data, and a refusal that quotes the Secret quotes that too."""
    for text in texts_in(dig(secret, "metadata", "annotations", LAST_APPLIED)):
        with suppress(ValueError):
            copy = json.loads(text)
            yield from ((each, Secrecy.DERIVED) for each in texts_in([dig(copy, "data"), dig(copy, "stringData")]))


def _secrecy(name: str, text: str) -> Secrecy:
    """A setting is kept out of messages, which may quote a whole Secret, but is no secret in another object."""
    if is_setting(name, text):
        return Secrecy.DERIVED
    return Secrecy.PASSWORD if SECRET_NAME.search(name) else Secrecy.SECRET_DATA
