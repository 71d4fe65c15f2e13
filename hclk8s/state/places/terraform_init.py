"""What `terraform init` remembers of a folder's backend."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hclk8s.hcl.diagnostics import error
from hclk8s.state.document.checks import Damage, expect, expect_fields, read_json
from hclk8s.state.places.workdir import data_folder, read_optional


class InitialisedBackend(NamedTuple):
    """The block's arguments, with those of -backend-config over them. Every argument is there, null if unset."""

    type: str
    arguments: dict[str, Any]
    block_hash: int

    def was_made_from(self, block_arguments: Mapping[str, Any]) -> bool:
        """Whether the block is as Terraform saw it, by the checksum that Terraform uses for the same question."""
        block = dict.fromkeys(self.arguments) | dict(block_arguments)
        if "exec" in block:
            plugins = [_Object({"args": None, "env": None} | each) for each in block["exec"] or ()]
            # OpenTofu keeps this block in a list, and Terraform by itself.
            block["exec"] = plugins if isinstance(self.arguments.get("exec"), list) else next(iter(plugins), None)
        return zlib.crc32(f"<{_hashed(self.type)};{_hashed(_Object(block))};>".encode()) == self.block_hash


class _Object(dict[str, Any]):
    """Hashed as an object, where a plain dict is hashed as a map."""


def _hashed(value: Any) -> str:
    """The text from which cty computes a value's hash."""
    if isinstance(value, _Object):
        return "<" + "".join(f"{_hashed(value[name])};" for name in sorted(value)) + ">"
    if isinstance(value, dict):
        return "{" + "".join(f"{_hashed(key)}:{_hashed(value[key])};" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + "".join(f"{_hashed(item)};" for item in value) + "]"
    if isinstance(value, bool):
        return "T" if value else "F"
    return "~" if value is None else json.dumps(value, ensure_ascii=False)


def initialised_file(folder: Path, environ: Mapping[str, str]) -> Path:
    return data_folder(folder, environ) / "terraform.tfstate"


def initialised_backend(folder: Path, environ: Mapping[str, str]) -> InitialisedBackend | None:
    path = initialised_file(folder, environ)
    content = read_optional(path)
    if not content:
        return None
    try:
        backend = expect(read_json(content), dict).get("backend")
        if backend is None:
            return None
        expect_fields(backend, {"type": str, "config": dict, "hash": int})
    except Damage as damage:
        advice = 'Run "hclk8s init -reconfigure", with any -backend-config that Terraform was given.'
        raise error("Terraform's record of its backend is damaged", f"{path}: {damage}. {advice}") from None
    return InitialisedBackend(backend["type"], backend["config"], backend["hash"])
