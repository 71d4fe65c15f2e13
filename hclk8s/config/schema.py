"""What a block may hold: its arguments and its nested blocks."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct, field

from hclk8s.hcl.types import Type


class AttributeSchema(Struct, frozen=True):
    """An attribute that is neither required nor optional can only be read."""

    type: Type
    required: bool = False
    optional: bool = True
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False


class NestedSchema(Struct, frozen=True):
    """A `single` block, such as `timeouts`, reads as an object and not as a list of them."""

    block: BlockSchema
    min_items: int = 0
    max_items: int | None = None
    single: bool = False


class BlockSchema(Struct, frozen=True, dict=True):
    attributes: Mapping[str, AttributeSchema] = field(default_factory=dict)
    blocks: Mapping[str, NestedSchema] = field(default_factory=dict)

    @cached_property
    def required_names(self) -> tuple[str, ...]:
        """The arguments and blocks that must be there. Worked out at first use, as the mappings may be lazy."""
        return (
            *(name for name, attribute in self.attributes.items() if attribute.required),
            *(name for name, nested in self.blocks.items() if nested.min_items),
        )
