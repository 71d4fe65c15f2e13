"""One block with `for_each` or `count` in place of several: what they share stands once, the rest in a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.writer import Comment, Item, NewAttribute, NewBlock, Raw
from hclk8s.mapping.generate.labels import Labels

#: What sets one instance apart, by column.
Row: TypeAlias = dict[str, Any]


def repeated(instances: Mapping[int | str, NewBlock], labels: Labels) -> list[NewBlock]:
    """The table, as a local value, and the block. The instances have one address, and differ in their keys."""
    keys = sorted(instances, key=lambda key: (isinstance(key, str), key))
    first = instances[keys[0]]
    is_counted = keys == list(range(len(keys)))
    if not is_counted and not all(isinstance(key, str) for key in keys):
        raise error(f"Cannot generate {'.'.join(first.labels)}", "Its keys must be strings, or count from 0 up.")
    name = labels.claim("local", first.labels[-1], noun="table")
    row = f"local.{name}[count.index]" if is_counted else "each.value"
    items, rows = _merged([instances[key].items for key in keys], row)
    table = rows if is_counted else dict(zip(keys, rows, strict=True))
    repetition = ("count", Raw(f"length(local.{name})")) if is_counted else ("for_each", Raw(f"local.{name}"))
    return [
        NewBlock("locals", (), [NewAttribute(name, table)]),
        NewBlock(first.type, first.labels, [NewAttribute(*repetition), *items]),
    ]


def _merged(bodies: Sequence[Sequence[Item]], row: str) -> tuple[list[Item], list[Row]]:
    """One body that says what each of these does, given its row. `row` is the expression that gives that."""
    merger = _Merger(row, len(bodies))
    return merger.body(bodies), merger.rows


class _Merger:
    def __init__(self, row: str, size: int) -> None:
        self._row, self._columns = row, Labels(["column.for"])
        self.rows: list[Row] = [{} for _ in range(size)]

    def body(self, bodies: Sequence[Sequence[Item]], within: str = "") -> list[Item]:
        attributes = [{each.name: each.value for each in body if isinstance(each, NewAttribute)} for body in bodies]
        items: list[Item] = list(dict.fromkeys(each for body in bodies for each in body if isinstance(each, Comment)))
        for name in dict.fromkeys(name for each in attributes for name in each):
            values = [each.get(name) for each in attributes]
            is_shared = len(set(map(repr, values))) == 1  # To ==, true and 1 are the same.
            items.append(NewAttribute(name, values[0] if is_shared else self._column(name, within, values)))
        blocks = [[each for each in body if isinstance(each, NewBlock)] for body in bodies]
        for name in dict.fromkeys(each.type for body in blocks for each in body):
            items += self._blocks(name, within, [[each.items for each in body if each.type == name] for body in blocks])
        return items

    def _blocks(self, name: str, within: str, bodies: list[list[Sequence[Item]]]) -> list[NewBlock]:
        if name == "lifecycle":  # It has to be written out, and is the same wherever there is one.
            return [NewBlock(name, (), _merged([body for each in bodies for body in each], "")[0])]
        if len(set(map(len, bodies))) == 1:
            return [NewBlock(name, (), self.body(alike, name)) for alike in zip(*bodies, strict=True)]
        items, rows = _merged([body for each in bodies for body in each], f"{name}.value")
        remaining = iter(rows)
        column = self._column(name, within, [[next(remaining) for _ in each] for each in bodies])
        return [NewBlock("dynamic", (name,), [NewAttribute("for_each", column), NewBlock("content", (), items)])]

    def _column(self, name: str, within: str, values: Sequence[Any]) -> Raw:
        column = self._columns.claim("column", name, qualifier=within)
        for row, value in zip(self.rows, values, strict=True):
            row[column] = value
        return Raw(f"{self._row}.{column}")
