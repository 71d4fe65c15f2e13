"""Hashes of text and of files, and UUIDs."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable
from functools import partial

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.functions.family import Family, Run
from hclk8s.hcl.functions.filesystem import opened
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import Unknown, Value

FAMILY = Family()


def _define_pair(name: str, algorithm: str, spell: Callable[[bytes], str]) -> None:
    new = partial(getattr(hashlib, algorithm), usedforsecurity=False)

    @FAMILY.define(STRING, returns=STRING, name=name)
    def of_text(text: str) -> str:
        return spell(new(text.encode()).digest())

    @FAMILY.define(STRING, returns=STRING, name=f"file{name}")
    def of_file(run: Run, path: str) -> str:
        with opened(run, path) as stream:
            return spell(hashlib.file_digest(stream, new).digest())


for _algorithm in ("md5", "sha1", "sha256", "sha512"):
    _define_pair(_algorithm, _algorithm, bytes.hex)
for _algorithm in ("sha256", "sha512"):
    _define_pair(f"base64{_algorithm}", _algorithm, lambda digest: base64.b64encode(digest).decode())


@FAMILY.define(returns=STRING)
def uuid(run: Run) -> Value:
    from uuid import uuid4

    return str(uuid4()) if run.applying else Unknown(STRING)


@FAMILY.define(STRING, STRING, returns=STRING)
def uuidv5(namespace: str, name: str) -> str:
    from uuid import NAMESPACE_DNS, NAMESPACE_OID, NAMESPACE_URL, NAMESPACE_X500, UUID, uuid5

    named = {"dns": NAMESPACE_DNS, "url": NAMESPACE_URL, "oid": NAMESPACE_OID, "x500": NAMESPACE_X500}
    try:
        return str(uuid5(named.get(namespace) or UUID(namespace), name))
    except ValueError:
        raise CallError("the namespace must be dns, url, oid, x500 or a UUID", 0, quoting=f'"{namespace}"') from None
