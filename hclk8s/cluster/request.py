"""Building a request, apart from sending it."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import orjson

from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.objects import Kind

JSON = "application/json"

#: DEL, the C1 controls, the Unicode line breaks and the non-characters, in UTF-8. JSON may hold them as they are,
#: but the server reads an apply as YAML, which refuses some and folds the others into spaces.
_UNSAFE_IN_YAML = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbb\xbf|\xef\xbf[\xbe\xbf]")


class Request(NamedTuple):
    method: str
    path: str
    body: bytes | None = None
    content_type: str = JSON
    accept: str = JSON
    #: Whether carrying it out twice does no more than carrying it out once.
    repeatable: bool = True
    #: Whether a failure is worth retrying at all.
    patient: bool = True
    #: For a watch: how long the server will keep the answer open.
    stream_seconds: int = 0

    def __repr__(self) -> str:
        """Without the body, which may hold secrets."""
        return f"{self.method} {self.path}"


def segment(text: str, what: str) -> str:
    """Text as one step of a URL's path. What would address something else is refused, as the server decodes `%2F`."""
    if text in ("", ".", "..") or "/" in text:
        raise error(f"Invalid {what} {text!r}", 'It may not be empty, "." or "..", or contain "/".')
    return quote(text, safe=":")


def api_path(api_version: str) -> str:
    group, slash, version = api_version.rpartition("/")
    root = f"/apis/{segment(group, 'API group')}" if slash else "/api"
    return f"{root}/{segment(version, 'API version')}"


def collection_path(kind: Kind, namespace: str) -> str:
    """With no namespace, the objects in all of them."""
    scope = f"/namespaces/{segment(namespace, 'namespace')}" if namespace and kind.namespaced else ""
    return f"{api_path(kind.api_version)}{scope}/{segment(kind.plural, 'resource')}"


def object_path(kind: Kind, namespace: str, name: str, subresource: str = "") -> str:
    if kind.namespaced and not namespace:
        raise error(f"{kind.name} {name!r} needs a namespace")
    path = f"{collection_path(kind, namespace)}/{segment(name, 'name')}"
    return f"{path}/{segment(subresource, 'subresource')}" if subresource else path


def with_query(path: str, parameters: Mapping[str, str | int]) -> str:
    """Empty parameters are left out."""
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def name_selector(name: str) -> str:
    return "metadata.name=" + re.sub(r"([\\,=])", r"\\\1", name)


def encode(body: Any) -> bytes:
    try:
        content = orjson.dumps(body)
    except orjson.JSONEncodeError as failure:
        raise error("The object cannot be sent as JSON", f"{failure}.") from None
    if content.isascii() and b"\x7f" not in content:
        return content
    return _UNSAFE_IN_YAML.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), content)
