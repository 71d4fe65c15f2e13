"""Parsed files on disk, keyed by their content and by the code that parsed them.

Entries are pickles, which is safe because the cache is private to the user.
"""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from hclk8s.base.caches import is_in_cache, read_cache, write_cache
from hclk8s.hcl.diagnostics import Source

CACHE = "syntax"

Tree = TypeVar("Tree")


def is_cached(source: Source, parse: Callable[[Source], object]) -> bool:
    """Raises `OSError` if there can be no cache."""
    return is_in_cache(CACHE, key_for(parse.__name__, source.name, source.text))


def cached_tree(source: Source, parse: Callable[[Source], Tree]) -> Tree:
    key = key_for(parse.__name__, source.name, source.text)
    if (saved := read_cache(CACHE, key)) is not None:
        tree: Tree = pickle.loads(saved)
        return tree
    tree = parse(source)
    with suppress(RecursionError):  # A very long chain of operators is parsed each time instead.
        write_cache(CACHE, key, pickle.dumps(tree, pickle.HIGHEST_PROTOCOL))
    return tree


def key_for(*parts: str) -> str:
    """Return a key that also changes with the parser. Only the last part may hold a null character."""
    return "\0".join((_code_digest(), *parts))


@cache
def _code_digest() -> str:
    """Changes with any code that could shape a tree, so that no upgrade or edit meets an older one's entries."""
    package = Path(__file__).parent
    digest = sha256(sys.version.encode())
    for path in sorted((*package.iterdir(), *(package / "native").iterdir())):
        if path.suffix in (".py", ".lark"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
