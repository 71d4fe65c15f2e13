"""Parsed files on disk, keyed by their content and by the code that parsed them.

An entry that is missing, damaged or impossible to write costs only time. Entries are pickles, which is safe because
they are private to the user, and one that another user owns is never read.
"""

from __future__ import annotations

import gc
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

from hclk8s.base.caches import cache_folder
from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import Source

MAX_BYTES = 128 * 1024 * 1024
MAX_ENTRIES = 4_000

Tree = TypeVar("Tree")

# RuntimeError is for a user with no home directory.
_UNAVAILABLE = (OSError, RuntimeError)


def _tree_key(source: Source, parse: Callable[[Source], object]) -> str:
    return key_for(parse.__name__, source.name, source.text)


def is_cached(source: Source, parse: Callable[[Source], object]) -> bool:
    """Raises `OSError` if there can be no cache."""
    return (cache_folder("syntax") / _tree_key(source, parse)).exists()


def cached_tree(source: Source, parse: Callable[[Source], Tree]) -> Tree:
    key = _tree_key(source, parse)
    with _collector_paused():
        if (saved := read(key)) is not None:
            tree: Tree = pickle.loads(saved)
            return tree
        tree = parse(source)
        with suppress(RecursionError):  # A very long chain of operators is parsed each time instead.
            _TreePickler(buffer := BytesIO(), pickle.HIGHEST_PROTOCOL).dump(tree)
            write(key, buffer.getvalue())
        return tree


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A tree is many small objects and no garbage, so collecting while one is built only wastes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _TreePickler(pickle.Pickler):
    def reducer_override(self, node: Any) -> Any:
        """Have named tuples load without a call to their constructor, which is written in Python."""
        return (tuple.__new__, (type(node), tuple(node))) if isinstance(node, tuple) else NotImplemented


def key_for(*parts: str) -> str:
    digest = sha256(_code_digest())
    for part in parts:
        encoded = part.encode(errors="surrogatepass")
        digest.update(len(encoded).to_bytes(8))
        digest.update(encoded)
    return digest.hexdigest()


@cache
def _code_digest() -> bytes:
    """Changes with any code that could shape a tree, so that no upgrade or edit meets an older one's entries."""
    package = Path(__file__).parent
    digest = sha256(sys.version.encode())
    for path in sorted((*package.iterdir(), *(package / "native").iterdir())):
        if path.suffix in (".py", ".lark"):
            digest.update(path.read_bytes())
    return digest.digest()


def _checksum(key: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)


def read(key: str) -> bytes | None:
    try:
        path = cache_folder("syntax") / key
        with path.open("rb") as stream:
            if hasattr(os, "geteuid") and os.fstat(stream.fileno()).st_uid != os.geteuid():
                return None
            entry = stream.read()
    except _UNAVAILABLE:
        return None
    with suppress(OSError):
        os.utime(path)  # Eviction goes by last use.
    content = entry[4:]
    return content if entry[:4] == _checksum(key, content) else None


def write(key: str, content: bytes) -> None:
    with suppress(*_UNAVAILABLE):
        folder = cache_folder("syntax")
        _evict_once(folder)
        replace_file(folder / key, _checksum(key, content) + content, durable=False)


@cache
def _evict_once(folder: Path) -> None:
    """Delete the least recently used entries that are past the bounds. What this run adds is left to the next."""
    entries = sorted(((each.stat(), each) for each in folder.iterdir()), key=lambda pair: -pair[0].st_mtime)
    total = 0
    for count, (status, path) in enumerate(entries):
        total += status.st_size
        if count >= MAX_ENTRIES or total > MAX_BYTES:
            path.unlink(missing_ok=True)
