"""The order in which the provider sends a set. In a pod template, any other order would restart the pods."""

from collections.abc import Iterable
from zlib import crc32

from hclk8s.config.decode import Arguments
from hclk8s.hcl.types import NUMBER
from hclk8s.hcl.values import Value, unmark_deep
from hclk8s.mapping.blocks import Block, Field


def ordered_values(field: Field, values: Iterable[Value]) -> list[Value]:
    return sorted(values, key=lambda value: _rank(f"{value}{field.hash_suffix}"))


def ordered_blocks(block: Block, blocks: Iterable[Arguments]) -> list[tuple[int, Arguments]]:
    """Each distinct block with its place in the configuration."""
    by_text = {_block_text(block, unmark_deep(each)[0]): (index, each) for index, each in enumerate(blocks)}
    return [by_text[text] for text in sorted(by_text, key=lambda text: _rank(text.partition("\0")[0]))]


def _rank(text: str) -> str:
    return str(crc32(text.encode()))  # Compared as text, so 10 comes before 9.


def _block_text(block: Block, arguments: Arguments) -> str:
    """What the provider hashes. After a NUL come the arguments that it lacks, which tell blocks apart too."""
    parts = []
    for name in sorted(name for name, field in block.fields.items() if field.in_provider):
        field = block.fields[name]
        if field.block is None:
            parts.append(f"{name}:{arguments.get(name, field.default or (0 if field.type is NUMBER else ''))};")
        else:
            nested = (
                _block_text(field.block, each) for _, each in ordered_blocks(field.block, arguments.get(name, ()))
            )
            parts.append(f"{name}:{{{''.join(f'<{text}>;' for text in nested)}}};")
    others = sorted((name, repr(value)) for name, value in arguments.items() if not block.fields[name].in_provider)
    return "".join(parts) + (f"\0{others}" if others else "")
