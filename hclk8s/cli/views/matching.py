"""Which item of a list became which, so that an insertion or a reorder does not look like a change to them all."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from hclk8s.cli.views.listing import decoded_json, is_multiline
from hclk8s.hcl.values import Value, equality_key

#: What tells items apart, best first, in a block's spelling and in a manifest's.
IDENTIFIERS = (
    "name",
    *("container_port", "containerPort", "port"),
    *("mount_path", "mountPath", "device_path", "devicePath"),
    *("host", "path", "ip", "key", "topology_key", "topologyKey"),
)


class Pair(NamedTuple):
    """An item's index before and after. It has none where it is absent."""

    old: int | None
    new: int | None
    is_moved: bool = False


def identifier(*lists: Sequence[Value]) -> str | None:
    """The attribute that all items have, and no two of one list share. A sensitive one does not count."""

    def identifies(name: str, items: Sequence[Value]) -> bool:
        found = [each.get(name) if isinstance(each, dict) else None for each in items]
        return all(type(each) in (str, int) for each in found) and len(set(found)) == len(found)

    return next((name for name in IDENTIFIERS if all(identifies(name, items) for items in lists)), None)


def pairs(before: Sequence[Value], after: Sequence[Value]) -> list[Pair]:
    if len(before) == len(after) == 1 and isinstance(before[0], dict):
        return [Pair(0, 0)]
    if name := identifier(before, after):
        return list(_by_key([each[name] for each in before], [each[name] for each in after]))
    return list(_by_content(before, after))


def _runs(before: Sequence[Hashable], after: Sequence[Hashable]) -> Iterator[tuple[bool, range, range]]:
    """Stretches of both lists, and whether they are the same."""
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        yield tag == "equal", range(old_start, old_end), range(new_start, new_end)


def _by_key(before: list[Hashable], after: list[Hashable]) -> Iterator[Pair]:
    old_places, staying = {key: index for index, key in enumerate(before)}, set(after)
    for is_same, old, new in _runs(before, after):
        yield from (Pair(index, None) for index in old if before[index] not in staying)
        for index in new:
            was = old_places.get(after[index])
            yield Pair(was, index, was is not None and not is_same)


def _by_content(before: Sequence[Value], after: Sequence[Value]) -> Iterator[Pair]:
    for is_same, old, new in _runs(list(map(equality_key, before)), list(map(equality_key, after))):
        items = [*before[old.start : old.stop], *after[new.start : new.stop]]
        if is_same or all(isinstance(each, dict) for each in items) or _are_documents(items):
            yield from (Pair(*indexes) for indexes in zip_longest(old, new))
        else:
            yield from (Pair(index, None) for index in old)
            yield from (Pair(None, index) for index in new)


def _are_documents(items: Sequence[Value]) -> bool:
    """Such texts are compared line by line. Shown whole they would be folded, and the change with them."""
    return all(type(each) is str for each in items) and any(is_multiline(each) or decoded_json(each) for each in items)
