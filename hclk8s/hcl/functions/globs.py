"""The patterns of `fileset`: `*`, `**`, `?`, `[a-z]`, `[^a-z]`, `{a,b}` and backslash escapes."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.limits import check_elements

_TOKEN = re.compile(r"\\.|\[[!^]?+(?>(?:\\.|[^\]\\])+)\]|.", re.DOTALL)
_MOST_ALTERNATIVES = 10_000


def matching_files(root: str, pattern: str) -> set[str]:
    """The paths of the regular files that match, hidden ones and linked ones included."""
    found: set[str] = set()
    for alternative in _alternatives(_TOKEN.findall(pattern)):
        segments = posixpath.normpath("./" + "".join(map(_for_fnmatch, alternative))).split("/")
        paths = {root}
        for segment in [*segments, "*"] if segments[-1] == "**" else segments:
            paths = {each for path in paths for each in _step(path, segment)}
            check_elements(len(paths))
        found.update(filter(os.path.isfile, paths))
    return found


def _alternatives(tokens: Sequence[str]) -> list[list[str]]:
    """Every way to choose among the braces."""
    current: list[list[str]] = [[]]
    enclosing: list[tuple[list[list[str]], list[list[str]]]] = []  # What precedes each open brace, and its choices.
    for token in tokens:
        if token == "{":
            enclosing.append((current, []))
            current = [[]]
        elif token == "," and enclosing:
            enclosing[-1][1].extend(current)
            current = [[]]
        elif token == "}" and enclosing:
            before, choices = enclosing.pop()
            if len(before) * len(choices + current) > _MOST_ALTERNATIVES:
                raise CallError(f"the pattern has more than {_MOST_ALTERNATIVES:,} alternatives, which is the limit", 1)
            current = [head + tail for head in before for tail in choices + current]
        else:
            for each in current:
                each.append(token)
    if enclosing:
        raise CallError("invalid pattern: a { is not closed", 1)
    return current


def _for_fnmatch(token: str) -> str:
    if token in ("[", "\\"):
        raise CallError("invalid pattern: a [ is not closed, or a backslash escapes nothing", 1)
    if token.startswith("\\"):
        return f"[{token[1]}]" if token[1] in "*?[" else token[1]
    return re.sub(r"\\(.)", r"\1", re.sub(r"^\[\^", "[!", token))


def _step(folder: str, segment: str) -> Iterator[str]:
    if segment == "**":
        yield from _folders_under(folder)
    elif not any(each in segment for each in "*?["):
        yield posixpath.join(folder, segment)
    elif os.path.isdir(folder):
        yield from (posixpath.join(folder, name) for name in os.listdir(folder) if fnmatchcase(name, segment))


def _folders_under(root: str) -> Iterator[str]:
    """Links are followed, but not back into a folder that is being walked."""
    pending: list[tuple[str, frozenset[str]]] = [(root, frozenset())] if os.path.isdir(root) else []
    while pending:
        folder, ancestors = pending.pop()
        real = os.path.realpath(folder)
        if real not in ancestors:
            yield folder
            with os.scandir(folder) as entries:
                pending += [(each.path, ancestors | {real}) for each in entries if os.path.isdir(each)]
