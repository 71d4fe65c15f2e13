"""Two values as the lines of a plan that lead from one to the other, with what is unchanged folded away."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import groupby

from hclk8s.base.wording import counted
from hclk8s.cli.views.folding import fold_difference, shortened
from hclk8s.cli.views.listing import (
    ADDED,
    CHANGED,
    REMOVED,
    SAME,
    STEP,
    Listing,
    decoded_json,
    is_blocks,
    is_multiline,
    key_text,
    scalar_text,
)
from hclk8s.cli.views.matching import IDENTIFIERS, Pair, identifier, pairs
from hclk8s.cli.views.styles import DIM, RED, YELLOW, styled
from hclk8s.hcl.values import SECRET_KEYS, Marked, Unknown, Value, ValuePath, equal, mark, unmark
from hclk8s.hcl.writer import quote

_ARROW = f" {styled(YELLOW, '->')} "
_FORCES = " " + styled(RED, "# forces replacement")
#: Unchanged lines of a text that are shown on either side of a change.
_CONTEXT = 2


class Difference:
    """Adds to `lines`. `unmarked` is left with those of the `forcing` paths that no line stands for."""

    def __init__(self, lines: list[str], forcing: Iterable[ValuePath] = ()) -> None:
        self._out, self._add = lines, lines.append
        self._added, self._removed, self._same = (Listing(lines, sign) for sign in (ADDED, REMOVED, SAME))
        self.unmarked = list(forcing)

    def entries(
        self, before: dict[str, Value], after: dict[str, Value], indent: str, path: ValuePath, *, in_block: bool
    ) -> None:
        names = sorted(before.keys() | after.keys())
        blocks = [name for name in names if in_block and _are_blocks(before.get(name), after.get(name))]
        names = [name for name in names if name not in blocks]
        changed = {name for name in names if _differs(name, before, after, in_block)}
        landmark = _landmark(after)
        shown = [name for name in names if name in changed or name == landmark]
        width = max((len(key_text(name)) for name in shown), default=0)
        for name in shown:
            head, here = f"{key_text(name).ljust(width)} = ", (*path, name)
            if name not in changed:
                self._same.value(head, after[name], indent)
            elif name not in before:
                self._added.value(head, after[name], indent, note=self._note(here))
            elif name not in after:
                self._removed.value(head, before[name], indent, f"{_ARROW}null", self._note(here))
            else:
                self.value(head, *_by_key(before[name], after[name]), indent, here)
        folded = [self._blocks(name, before.get(name) or [], after.get(name) or [], indent, path) for name in blocks]
        self._fold(indent, attribute=len(names) - len(shown), block=sum(folded))

    def value(self, head: str, before: Value, after: Value, indent: str, path: ValuePath, tail: str = "") -> None:
        start, first = f"{indent}{CHANGED}{head}", len(self._out) + 1
        old, new = scalar_text(before), scalar_text(after)
        if type(before) is Marked and type(after) is Unknown:
            self._add(f"{start}{old}{_ARROW}{new}{tail}{self._note(path)}")
        elif type(before) is Marked or type(after) is Marked:
            # What was secret a moment ago, or is about to be, is no less so.
            self._add(f"{start}{new if type(after) is Marked else old}{tail}{self._note(path)}")
        elif old is not None and new is not None:
            self._add(f"{start}{self._arrow(old, new)}{tail}{self._note(path)}")
        elif type(after) is Unknown:
            self._add(f"{start}{new}{tail}{self._note(path)}")
        elif isinstance(before, dict) and isinstance(after, dict):
            self._add(f"{start}{{{self._note(path, within=False)}")
            self.entries(before, after, indent + STEP, path, in_block=False)
            fold_difference(self._out, first, head, indent + STEP)
            self._add(f"{indent}  }}{tail}")
        elif isinstance(before, list) and isinstance(after, list):
            self._add(f"{start}[{self._note(path, within=False)}")
            self._items(before, after, indent + STEP, path)
            fold_difference(self._out, first, head, indent + STEP)
            self._add(f"{indent}  ]{tail}")
        elif type(before) is str and type(after) is str:
            self._text(head, before, after, indent, path, tail)
        else:
            self._removed.value(head, before, indent, tail)
            self._added.value(head, after, indent, tail, self._note(path))

    def _arrow(self, old: str, new: str) -> str:
        return f"{shortened(self._out, old, new)}{_ARROW}{shortened(self._out, new, old)}"

    def _blocks(self, name: str, before: list[Value], after: list[Value], indent: str, path: ValuePath) -> int:
        """Gives how many are unchanged."""
        unchanged = 0
        for pair in pairs(before, after):
            old, new, _ = pair
            here = (*path, name, new if new is not None else old or 0)
            if new is None:
                self._removed.block(name, before[old or 0], indent, self._block_note(here))
            elif old is None:
                self._added.block(name, after[new], indent, self._block_note(here))
            else:
                self._move(f"{key_text(name)} ", pair, after, indent)
                if equal(before[old], after[new]):
                    unchanged += not pair.is_moved
                    continue
                self._add(f"{indent}{CHANGED}{key_text(name)} {{{self._block_note(here, within=False)}")
                first = len(self._out)
                self.entries(before[old], after[new], indent + STEP, here, in_block=True)
                fold_difference(self._out, first, name, indent + STEP)
                self._add(f"{indent}  }}")
        return unchanged

    def _items(self, before: list[Value], after: list[Value], indent: str, path: ValuePath) -> None:
        def is_unchanged(pair: Pair) -> bool:
            old, new, is_moved = pair
            return old is not None and new is not None and not is_moved and equal(before[old], after[new])

        for is_folded, run in groupby(pairs(before, after), is_unchanged):
            if is_folded:
                self._fold(indent, element=len(list(run)))
                continue
            for pair in run:
                old, new, _ = pair
                if new is None:
                    self._removed.value("", before[old or 0], indent, ",", self._note((*path, old or 0)))
                elif old is None:
                    self._added.value("", after[new], indent, ",", self._note((*path, new)))
                else:
                    self._move("", pair, after, indent)
                    if not equal(before[old], after[new]):
                        self.value("", before[old], after[new], indent, (*path, new), ",")

    def _move(self, head: str, pair: Pair, after: list[Value], indent: str) -> None:
        old, new, is_moved = pair
        if is_moved and old is not None and new is not None:
            name = scalar_text(after[new][identifier(after)])
            self._add(f"{indent}{CHANGED}{head}{name} moves from position {old + 1} to {new + 1}")

    def _text(self, head: str, before: str, after: str, indent: str, path: ValuePath, tail: str) -> None:
        old, new = decoded_json(before), decoded_json(after)
        if not is_multiline(before) and not is_multiline(after):
            if old is not None and type(old) is type(new) and not equal(old, new):
                self.value(f"{head}jsonencode(", old, new, indent, path, f"){tail}")
            else:
                self._add(f"{indent}{CHANGED}{head}{self._arrow(quote(before), quote(after))}{tail}{self._note(path)}")
            return
        self._add(f"{indent}{CHANGED}{head}<<-EOT{self._note(path)}")
        first = len(self._out)
        self._lines(before.removesuffix("\n").split("\n"), after.removesuffix("\n").split("\n"), indent + STEP)
        fold_difference(self._out, first, head, indent + STEP)
        if before.endswith("\n") != after.endswith("\n"):
            sign = ADDED if after.endswith("\n") else REMOVED
            self._add(f"{indent}{STEP}{sign}{styled(DIM, '# (final newline)')}")
        self._add(f"{indent}  EOT{tail}")

    def _lines(self, before: list[str], after: list[str], indent: str) -> None:
        position = 0
        for group in SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT):
            self._fold(indent, line=group[0][1] - position)
            for tag, old_start, position, new_start, new_end in group:
                for line in before[old_start:position]:
                    self._add(f"{indent}{SAME if tag == 'equal' else REMOVED}{line}")
                if tag != "equal":
                    for line in after[new_start:new_end]:
                        self._add(f"{indent}{ADDED}{line}")
        self._fold(indent, line=len(before) - position)

    def _fold(self, indent: str, **counts: int) -> None:
        if hidden := " and ".join(counted(count, noun) for noun, count in counts.items() if count):
            self._add(f"{indent}  {styled(DIM, f'# ({hidden} unchanged)')}")

    def _note(self, path: ValuePath, *, within: bool = True) -> str:
        """`within` is for a line that also stands for all that is inside its value."""
        met = [each for each in self.unmarked if (each[: len(path)] if within else each) == path]
        self.unmarked = [each for each in self.unmarked if each not in met]
        return _FORCES if met else ""

    def _block_note(self, path: ValuePath, *, within: bool = True) -> str:
        """A path may name one block, or all those of its name."""
        return max(self._note(path, within=within), self._note(path[:-1], within=False))


def _are_blocks(before: Value, after: Value) -> bool:
    sides = [each for each in (before, after) if each is not None and each != []]
    return bool(sides) and all(map(is_blocks, sides))


def _differs(name: str, before: dict[str, Value], after: dict[str, Value], in_block: bool) -> bool:
    """In a block, null is another way to leave an argument out."""
    return not equal(before.get(name), after.get(name)) or (not in_block and (name in before) != (name in after))


def _landmark(entries: dict[str, Value]) -> str | None:
    """What is shown though unchanged, because it says which item this is."""
    return next((name for name in IDENTIFIERS if type(entries.get(name)) in (str, int)), None)


def _by_key(before: Value, after: Value) -> tuple[Value, Value]:
    """Maps that are sensitive as a whole still show which key changes, unless that is secret too."""
    (old, old_marks), (new, new_marks) = unmark(before), unmark(after)
    marks = old_marks | new_marks
    if SECRET_KEYS in marks or not (marks and isinstance(old, dict) and isinstance(new, dict)):
        return before, after
    return {key: mark(each, marks) for key, each in old.items()}, {key: mark(each, marks) for key, each in new.items()}
