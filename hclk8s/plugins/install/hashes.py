"""The two hashes that a lock file gives for a package."""

import base64
import hashlib
import time
from pathlib import Path

from hclk8s.base.caches import read_cache, write_cache

#: A file that changed this recently could change again with no trace in its timestamps.
_SETTLED_NANOSECONDS = 2 * 10**9


def archive_hash(archive: Path) -> str:
    return f"zh:{_sha256(archive)}"


def folder_hash(folder: Path) -> str:
    """The hash of the files' names and contents. Raises `OSError`.

    It is remembered for as long as no file's change time has moved. Unlike the modification time, that cannot be set.
    """
    files = dict(sorted((path.relative_to(folder).as_posix(), path) for path in folder.rglob("*") if not path.is_dir()))
    facts = {name: path.stat() for name, path in files.items()}
    key = repr(
        [
            (name, each.st_dev, each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns)
            for name, each in facts.items()
        ]
    )
    if remembered := read_cache("plugins", key):
        return remembered.decode()
    is_settled = all(time.time_ns() - each.st_ctime_ns > _SETTLED_NANOSECONDS for each in facts.values())
    listing = "".join(f"{_sha256(path)}  {name}\n" for name, path in files.items())
    digest = b"h1:" + base64.b64encode(hashlib.sha256(listing.encode(errors="surrogateescape")).digest())
    if is_settled:
        write_cache("plugins", key, digest)
    return digest.decode()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
