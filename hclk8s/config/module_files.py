"""Which files of a folder are a module's."""

import os
from pathlib import Path

_EXTENSIONS = (".tf", ".tf.json", ".tofu", ".tofu.json")


def configuration_files(folder: Path) -> list[str]:
    """The names of a module's files, in order. Raises `OSError` if the folder cannot be listed."""
    with os.scandir(folder) as entries:
        # Editors leave hidden lock and swap files; their other leavings end in ~ or #.
        names = {e.name for e in entries if e.name.endswith(_EXTENSIONS) and e.name[0] != "." and not e.is_dir()}
    return sorted(name for name in names if _tofu_twin(name) not in names)


def _tofu_twin(name: str) -> str | None:
    """The file that is read instead of this one, if it exists."""
    stem, found, rest = name.rpartition(".tf")
    return f"{stem}.tofu{rest}" if found and rest in ("", ".json") else None
