"""Where caches live: under the user's cache directory, private to that user."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

from hclk8s.base.files import replace_file


def cache_folder(name: str) -> Path:
    """The folder for one kind of cache, made if need be. Raises `OSError` if it cannot be."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hclk8s"
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / name).mkdir(mode=0o700, exist_ok=True)
    return root / name


def read_cache(name: str, key: str) -> bytes | None:
    """What `write_cache` stored under the key, or None if that is missing or damaged."""
    try:
        stored = _entry(name, key).read_bytes()
    except OSError:
        return None
    return stored[4:] if stored[:4] == _checksum(stored[4:]) else None


def write_cache(name: str, key: str, content: bytes) -> None:
    """A cache that cannot be written only costs time, so this never fails."""
    with suppress(OSError):
        replace_file(_entry(name, key), _checksum(content) + content, durable=False)


def _entry(name: str, key: str) -> Path:
    return cache_folder(name) / hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
