"""Running lark's LALR table over tokens.

lark's own loop hashes and compares a rule in Python for each reduction, and two in three of those only hand an operand
up to the next level of precedence. With it, a plan of 1,010 objects with empty caches takes 12% more processor time.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from hclk8s.hcl.native.scanner import Token


class Reduction(NamedTuple):
    rule: str
    size: int
    #: None if the rule's value is that of its only child.
    build: Callable[[list[Any]], Any] | None


#: For each state, what a token's type or a finished rule leads to: another state, or a reduction.
Table: TypeAlias = dict[int, dict[str, Any]]


class Refused(Exception):
    def __init__(self, token: Token) -> None:
        self.token = token


def drive(table: Table, start: int, end: int, tokens: Iterable[Token]) -> Any:
    """The value of the start rule. The last token must be `$END`."""
    states, values = [start], list[Any]()
    for token in tokens:
        kind = token.type
        while type(action := table[states[-1]].get(kind)) is Reduction:
            rule, size, build = action
            if build is None:
                states[-1] = table[states[-2]][rule]
            else:
                first = len(values) - size
                values[first:] = (build(values[first:]),)
                states[first + 1 :] = (table[states[first]][rule],)
            if states[-1] == end and kind == "$END":
                return values[-1]
        if action is None:
            break
        states.append(action)
        values.append(token)
    raise Refused(token)
