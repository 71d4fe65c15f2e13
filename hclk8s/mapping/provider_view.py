"""A typed resource's attributes with exactly the provider's names and types.

Terraform stores the type of an output, and plans a change if that differs. So where it shares the state, a reference
has an attribute that only hclk8s has just if the configuration may ask for that by name.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cached_property, lru_cache

from hclk8s.hcl.types import ListType, ObjectType, SetType, Type
from hclk8s.hcl.values import ListValue, Marked, ObjectValue, Value, make_set, mark, unmark
from hclk8s.mapping.attributes import ONE_OBJECT
from hclk8s.mapping.blocks import Block, Field, Nesting

#: The ways to ask for an attribute: `x.name`, `x["name"]` and `lookup(x, "name")`.
_ASKING = r'\.([a-z_]\w*)|[\[,]\s*\\?"([a-z_]\w*)\\?"\s*[\]),]'
#: A reference that names its type, as far as its steps are plain. Any other may lead to a resource of any type.
_DIRECT = r"(?<![\w.])(?:data\.)?(kube(?:rnetes|ctl)_\w+)\.[\w-]+((?:\.\w+|\[[\d*]+\])*)"


class ProviderView:
    def __init__(self, sources: Iterable[str]) -> None:
        """`sources` are the texts of the configuration's files."""
        self._sources = sources

    @cached_property
    def _asked(self) -> Mapping[str, Set[str]]:
        """By resource type, the names that the configuration may ask of it."""
        text = "\n".join(self._sources)
        of_any = _names_in(re.sub(_DIRECT, "", text))
        by_type: dict[str, set[str]] = defaultdict(of_any.copy)
        for type_name, steps in set(re.findall(_DIRECT, text)):
            by_type[type_name] |= _names_in(steps)
        return by_type

    def of(self, type_name: str, root: Block, values: dict[str, Value]) -> dict[str, Value]:
        return _block(root, values, self._asked[type_name])


def _names_in(text: str) -> set[str]:
    return {dotted or quoted for dotted, quoted in re.findall(_ASKING, text)}


def _block(block: Block, values: dict[str, Value], asked: Set[str]) -> dict[str, Value]:
    types, viewed = _object_type(block).attributes, {}
    for name, value in values.items():
        if name in types:
            field = block.fields[name]
            viewed[name] = _nested(field, field.block, value, asked) if field.block else value
        elif name in asked:
            viewed[name] = value
    return ObjectValue(viewed, types)


def _nested(field: Field, block: Block, value: Value, asked: Set[str]) -> Value:
    if type(value) is Marked:
        return mark(_nested(field, block, value.value, asked), value.marks)
    if isinstance(value, dict):
        return _block(block, value, asked)
    if not isinstance(value, list):
        return value
    items, wanted = [_nested(field, block, each, asked) for each in value], _object_type(block)
    if not all(_is_plain(block, each) for each in items):
        return items
    return make_set(items, wanted) if field.nesting is Nesting.SET else ListValue(items, wanted)


def _is_plain(block: Block, item: Value) -> bool:
    """Whether a viewed block has the provider's type. One with further attributes inside has become a tuple."""
    values = unmark(item)[0]
    if not isinstance(values, dict) or values.keys() != _object_type(block).attributes.keys():
        return False
    return not any(type(unmark(each)[0]) is list for each in values.values())


@lru_cache(maxsize=4096)
def _object_type(block: Block) -> ObjectType:
    return ObjectType({name: _type(field) for name, field in block.fields.items() if field.in_provider})


def _type(field: Field) -> Type:
    if field.block is None:
        return field.type
    one = _object_type(field.block)
    return one if field.nesting in ONE_OBJECT else SetType(one) if field.nesting is Nesting.SET else ListType(one)
