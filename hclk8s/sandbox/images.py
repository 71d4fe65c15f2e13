"""The images that the simulated node has been told to fail."""

import json
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path

from hclk8s.base.files import replace_file


class Failure(StrEnum):
    UNPULLABLE = "unpullable"
    CRASHING = "crashing"


def read_failures(path: Path) -> dict[str, Failure]:
    try:
        return {image: Failure(failure) for image, failure in json.loads(path.read_bytes()).items()}
    except (FileNotFoundError, ValueError, AttributeError):
        return {}


def write_failures(path: Path, failures: Mapping[str, Failure]) -> None:
    replace_file(path, json.dumps(failures, indent=2).encode(), durable=False)
