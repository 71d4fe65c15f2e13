"""The cache on disk, under the user's cache directory and private to that user.

An entry that is missing, damaged or impossible to write costs only time. One that another user owns is never read.
"""

import hashlib
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from hclk8s.base.files import replace_file

#: The bounds of each kind of cache.
MAX_BYTES, MAX_ENTRIES = 128 * 1024 * 1024, 4_000
_TURN_SECONDS = 0.5
# RuntimeError is for a user with no home directory.
_UNAVAILABLE = (OSError, RuntimeError)


def cache_folder(name: str) -> Path:
    """The folder for one kind of cache, made if need be. Raises `OSError` if it cannot be."""
    folder = _place(name)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def is_in_cache(name: str, key: str) -> bool:
    """Whether there is an entry, sound or not. Raises `OSError` if there can be no cache."""
    return _entry(cache_folder(name), key).exists()


def read_cache(name: str, key: str) -> bytes | None:
    """Return what `write_cache` stored under the key, or None if that cannot be used."""
    try:
        with (path := _entry(_place(name), key)).open("rb") as stream:
            if hasattr(os, "geteuid") and os.fstat(stream.fileno()).st_uid != os.geteuid():
                return None
            checksum, content = stream.read(4), stream.read()
    except _UNAVAILABLE:
        return None
    with suppress(OSError):
        os.utime(path)  # Pruning goes by last use.
    return content if checksum == _checksum(path, content) else None


def write_cache(name: str, key: str, content: bytes) -> None:
    """Store the content if that is possible. This never fails."""
    with suppress(*_UNAVAILABLE):
        path = _entry(cache_folder(name), key)
        _prune_once(path.parent)
        replace_file(path, _checksum(path, content) + content, durable=False)


@contextmanager
def in_turn(name: str) -> Iterator[None]:
    """Let another process that is making an entry of this cache finish first, unless that takes it long."""
    deadline = time.monotonic() + _TURN_SECONDS
    with ExitStack() as stack:
        with suppress(ImportError, *_UNAVAILABLE):
            import fcntl

            stack.callback(os.close, folder := os.open(cache_folder(name), os.O_RDONLY))
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.002)
        yield


def _place(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hclk8s", name)


def _entry(folder: Path, key: str) -> Path:
    return folder / hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def _checksum(entry: Path, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(entry.name.encode())).to_bytes(4)


@cache
def _prune_once(folder: Path) -> None:
    """Delete the least recently used entries that are past the bounds. What this run adds is left to the next."""
    total = 0
    with suppress(FileNotFoundError):  # Another run is at work here.
        entries = sorted(((each.stat(), each) for each in folder.iterdir()), key=lambda pair: -pair[0].st_mtime)
        for count, (status, path) in enumerate(entries):
            total += status.st_size
            if count >= MAX_ENTRIES or total > MAX_BYTES:
                path.unlink(missing_ok=True)
