"""Finding a release's secrets in its rendered objects, where they carry no marks."""

import base64
import json
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import Value, marks_within, unmark, unmark_deep
from hclk8s.mapping.manifest_object import IDENTITY_PATHS, is_secret
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.shape import Shape
from hclk8s.mapping.yaml_documents import read_documents
from hclk8s.providers.helm.rendering import SETTERS
from hclk8s.providers.hosted.marks import scrubbed
from hclk8s.providers.kubernetes.diff.fields import to_field_paths
from hclk8s.state.records import FieldPath

#: A shorter secret is recognised only as a whole value, since it would be found inside nearly any text.
_SHORTEST_WITHIN = 4
#: A Secret also holds names and ports, which are no secret elsewhere.
_SHORTEST_STORED = 12
_DIGEST = re.compile(r"[0-9a-f]{32,}")


def secret_values(release: Value) -> set[str]:
    """Every value in the sensitive arguments of a release, which must carry its marks."""
    found: set[str] = set()
    for name in ("values", "set_list", *SETTERS):
        entries, marks = unmark(release.get(name))
        for entry in entries if isinstance(entries, list) else ():
            plain = unmark_deep(entry)[0]
            if marks or marks_within(entry) or name in ("set_sensitive", "set_wo"):
                found.update(_texts(_parsed(plain) if name == "values" else dig(plain, "value")))
    return found | {re.sub(r"\\(.)", r"\1", each) for each in found}


def _parsed(document: Value) -> Any:
    with suppress(DiagnosticError):
        return [each.data for each in read_documents(document)] if isinstance(document, str) else None
    return document


def _texts(tree: Any) -> Iterator[str]:
    return (
        str(each)
        for _, each in leaves(tree)
        if isinstance(each, str | int | float) and not isinstance(each, bool) and each != ""
    )


class Secrecy:
    def __init__(self, secrets: Iterable[str], objects: Iterable[ApiObject]) -> None:
        """What the objects' own Secrets hold is secret wherever else it stands, too."""
        self.secrets = set(secrets)
        for each in filter(is_secret, objects):
            for text in _texts(each.get("data")):
                with suppress(ValueError):
                    self.secrets |= {
                        plain for plain in [base64.b64decode(text).decode()] if len(plain) >= _SHORTEST_STORED
                    }
        self._parts = {part for each in self.secrets if len(each) >= _SHORTEST_WITHIN for part in _spellings(each)}
        self._wholes = self.secrets | {base64.b64encode(each.encode()).decode() for each in self.secrets}

    def paths_in(self, api_object: ApiObject, shape: Shape) -> tuple[FieldPath, ...]:
        paths = [
            path
            for path, each in leaves(api_object)
            if self._tells(each) or (is_secret(api_object) and path[0] == "data")
        ]
        return to_field_paths((path for path in paths if path not in IDENTITY_PATHS), api_object, shape)

    def scrubbed(self, message: str) -> str:
        return scrubbed(message, self._parts)

    def _tells(self, value: Any) -> bool:
        """A digest may be that of a secret, as in the annotation that restarts pods when one changes."""
        text = str(value)
        return (
            text in self._wholes
            or any(part in text for part in self._parts)
            or bool(self.secrets and _DIGEST.fullmatch(text))
        )


def _spellings(secret: str) -> Iterator[str]:
    """Plain, quoted, in a URL, and in base64 at each of the three offsets that it can have in a longer text."""
    yield from (
        secret,
        json.dumps(secret)[1:-1],
        urllib.parse.quote(secret, safe=""),
        *(line.strip() for line in secret.splitlines() if len(line) > 16),
    )
    for offset, unsure in ((0, 0), (1, 2), (2, 3)):
        content = b"\0" * offset + secret.encode()
        if len(part := base64.b64encode(content).decode()[unsure : len(content) * 4 // 3]) >= _SHORTEST_WITHIN:
            yield part
