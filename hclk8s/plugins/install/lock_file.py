"""`.terraform.lock.hcl`, which hclk8s, Terraform and OpenTofu all read and write."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hclk8s.base.files import replace_file
from hclk8s.config.bodies import content_of
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import constant
from hclk8s.config.versions import newest_allowed
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.syntax import Block
from hclk8s.hcl.types import STRING, ListType
from hclk8s.hcl.writer import NewAttribute, NewBlock, Raw, quote, write_blocks
from hclk8s.plugins.sources import ProviderSource

LOCK_FILE = ".terraform.lock.hcl"
_HEADING = '# "hclk8s init" keeps this file, as "terraform init" and "tofu init" do. Commit it.\n'


class Locked(NamedTuple):
    version: str
    constraints: str = ""
    hashes: frozenset[str] = frozenset()


def read_lock_file(folder: Path) -> dict[ProviderSource, Locked]:
    if not os.path.lexists(folder / LOCK_FILE):
        return {}
    body, problems = parse_file(read_source(folder / LOCK_FILE, LOCK_FILE)), Problems()
    locked = {}
    for block in content_of(Block("file", (), body, body.span), (), {"provider": 1}, problems).blocks:
        content = content_of(block, Locked._fields, {}, problems)
        given = {
            name: constant(each, ListType(STRING) if name == "hashes" else STRING)
            for name, each in content.attributes.items()
        }
        if not newest_allowed([version := given.get("version") or ""], version):
            raise error("Invalid version in the lock file", "It must be a version such as 1.2.3.", block.span)
        source = ProviderSource.parse(block.labels[0], block.span)
        locked[source] = Locked(version, given.get("constraints") or "", frozenset(given.get("hashes") or ()))
    problems.raise_errors()
    return locked


def write_lock_file(folder: Path, locked: Mapping[ProviderSource, Locked]) -> None:
    blocks = []
    for source, (version, constraints, hashes) in sorted(locked.items()):
        listed = Raw("[\n" + "".join(f"{quote(each)},\n" for each in sorted(hashes)) + "]")
        arguments = {"version": version, "constraints": constraints, "hashes": listed}
        blocks.append(
            NewBlock("provider", [str(source)], [NewAttribute(*each) for each in arguments.items() if each[1]])
        )
    path = Path(os.path.realpath(folder / LOCK_FILE))
    replace_file(path, f"{_HEADING}\n{write_blocks(blocks)}".encode())
    path.chmod(0o644)
