"""Merging the blocks of override files into the blocks that they name."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from hclk8s.base.structs import replace
from hclk8s.config.blocks import NESTED
from hclk8s.config.bodies import block_name, with_blocks
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import constant
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.syntax import Block, Body
from hclk8s.hcl.types import STRING

_NOT_OVERRIDABLE = ("moved", "removed", "import", "check", "language")


def is_override(file_name: str) -> bool:
    stem = file_name.removesuffix(".json").rpartition(".")[0]
    return stem == "override" or stem.endswith("_override")


def apply_overrides(blocks: Sequence[Block], overrides: Sequence[Block], problems: Problems) -> list[Block]:
    """The blocks with the overrides merged in. Neither list holds `locals` or `terraform` blocks."""
    merged = list(blocks)
    if not overrides:
        return merged
    positions: dict[Hashable, int] = {}
    for position, block in enumerate(blocks):
        with problems:
            positions[_identity(block)] = position
    for override in overrides:
        with problems:
            if override.type in _NOT_OVERRIDABLE:
                raise error(f"Cannot override {override.type} blocks", "Put it in an ordinary file.", override.span)
            identity = _identity(override)
            if identity in positions:
                merged[positions[identity]] = _merge(merged[positions[identity]], override)
            elif override.type == "provider" and "alias" not in override.body.attributes:
                # A default provider configuration exists even without a block.
                positions[identity] = len(merged)
                merged.append(override)
            else:
                detail = f'No ordinary file has {override.type} "{".".join(override.labels)}" for this block to change.'
                raise error(f"Missing {override.type} to override", detail, override.span)
    return merged


def _identity(block: Block) -> Hashable:
    alias = block.body.attributes.get("alias") if block.type == "provider" else None
    return block.type, block.labels, constant(alias, STRING) if alias else None


def _merge(base: Block, override: Block) -> Block:
    """An argument replaces its namesake, and nested blocks replace all of their type. Only `lifecycle` merges."""
    nested = {**NESTED.get(base.type, {}), "dynamic": 1}
    old, new = with_blocks(base.body, nested), with_blocks(override.body, nested)
    replaced = {*new.attributes, *map(block_name, new.blocks)}
    lifecycle = next((block for block in old.blocks if block.type == "lifecycle"), None)
    attributes = {name: each for name, each in old.attributes.items() if name not in replaced} | new.attributes
    blocks = (
        *(block for block in old.blocks if block_name(block) not in replaced),
        *(_merge(lifecycle, block) if lifecycle and block.type == "lifecycle" else block for block in new.blocks),
    )
    return replace(base, body=Body(attributes, blocks, old.span, old.is_json or new.is_json))
