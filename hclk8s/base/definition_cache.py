"""Parsed CustomResourceDefinitions on disk, keyed by their text and by the code that parsed them.

They are by far the largest YAML that a folder has, and hold no secret, which cannot be said of any other kind.
The cache takes a quarter off a plan of the benchmark's platform folder.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from hclk8s.base.caches import read_cache, write_cache
from hclk8s.version import VERSION

Parsed = TypeVar("Parsed")

_CACHE, _KIND = "definitions", "CustomResourceDefinition"
#: A shorter text is parsed as quickly as it is looked up.
_SHORTEST = 4_000


def parsed_once(
    text: str, parse: Callable[[], Parsed], documents: Callable[[Parsed], Iterable[Any]], by: str
) -> Parsed:
    """What `parse` makes of the text. `by` is its module, and `documents` gives the documents in its result."""
    if len(text) < _SHORTEST or _KIND not in text:
        return parse()
    key = f"{_code_digest(by)}\0{text}"
    if (saved := read_cache(_CACHE, key)) is not None:
        known: Parsed = pickle.loads(saved)
        return known
    result = parse()
    if all(isinstance(each, dict) and each.get("kind") == _KIND for each in documents(result)):
        write_cache(_CACHE, key, pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
    return result


@cache
def _code_digest(module: str) -> str:
    """It changes with each release, and with any edit to the YAML modules beside that one."""
    sources = sorted(Path(sys.modules[module].__file__ or "").parent.glob("yaml_*.py"))
    return hashlib.sha256(b"".join([f"{VERSION} {sys.version}".encode(), *map(Path.read_bytes, sources)])).hexdigest()
