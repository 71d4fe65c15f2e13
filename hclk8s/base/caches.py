"""Where caches live: under the user's cache directory, private to that user."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """The folder for one kind of cache, made if need be. Raises `OSError` if it cannot be."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hclk8s"
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / name).mkdir(mode=0o700, exist_ok=True)
    return root / name
