"""The versions of modules and providers, and the constraints that choose among them."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from hclk8s.hcl.diagnostics import error

_VERSION = r"v?(\d{1,18})(?:\.(\d{1,18}))?(?:\.(\d{1,18}))?(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?"


class Version(NamedTuple):
    """Compares as semantic versions do: a pre-release comes before its release."""

    numbers: tuple[int, ...]
    is_release: bool
    prerelease: tuple[tuple[bool, int, str], ...]


_COMPARISONS: Mapping[str, Callable[[Version, Version], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "~>": operator.ge,
}


def _parse_version(text: str) -> Version | None:
    found = re.fullmatch(_VERSION, text)
    if not found:
        return None
    *numbers, prerelease = found.groups()
    parts = prerelease.split(".") if prerelease else ()
    # Identifiers that are numbers compare by length, then digit by digit, and come before words.
    order = tuple((not part.isdigit(), len(part) if part.isdigit() else 0, part) for part in parts)
    return Version(tuple(int(each or 0) for each in numbers), not prerelease, order)


class _Clause(NamedTuple):
    comparison: str
    version: Version
    # How many leading numbers must stay as they are; more than none only for `~>`.
    pinned: int

    def allows(self, version: Version) -> bool:
        same_series = version.numbers[: self.pinned] == self.version.numbers[: self.pinned]
        return same_series and _COMPARISONS[self.comparison](version, self.version)


def _parse_clause(text: str) -> _Clause:
    found = re.fullmatch(r"\s*(~>|[<>!]=|[<>=])?\s*(\S+)\s*", text)
    version = _parse_version(found[2]) if found else None
    if not found or not version:
        raise error("Invalid version constraint", f'{text.strip()!r} is not like "1.2.0", ">= 1.2" or "~> 1.2".')
    dots = re.split("[-+]", found[2])[0].count(".")
    return _Clause(found[1] or "=", version, max(dots, 1) if found[1] == "~>" else 0)


def newest_allowed(versions: Iterable[str], constraint: str) -> str | None:
    """The newest of these versions that meets the constraint. A pre-release does only if it is named exactly."""
    clauses = [_parse_clause(each) for each in constraint.split(",")] if constraint.strip() else []
    named = [clause.version for clause in clauses if clause.comparison == "="]
    allowed = [
        (version, text)
        for text in versions
        if (version := _parse_version(text))
        and (version.is_release or version in named)
        and all(clause.allows(version) for clause in clauses)
    ]
    return max(allowed)[1] if allowed else None


def newest_module_version(versions: Iterable[str], constraint: str) -> str | None:
    """For a module, unlike a provider, "~> 1" has no upper bound. The result has no "v", as Terraform records it."""
    unbounded = re.sub(r"~>(\s*v?\d+\s*(?:,|$))", r">=\1", constraint)
    return (found := newest_allowed(versions, unbounded)) and found.removeprefix("v")


#: How a lock file orders the clauses that name one version. `~>` is listed with the numbers that it pins.
_CLAUSE_ORDER = ((">", 0), (">=", 0), ("=", 0), ("~>", 2), ("~>", 1), ("<=", 0), ("<", 0), ("!=", 0))


def normalised(constraints: Iterable[str]) -> str:
    """All the constraints as one, in the only spelling that Terraform accepts in a lock file."""
    spelt = {}
    for text in (each for constraint in constraints for each in constraint.split(",") if each.strip()):
        comparison, version, pinned = _parse_clause(text)
        numbers = ".".join(map(str, version.numbers[: 2 if pinned == 1 else 3]))
        prerelease = "" if version.is_release else "-" + ".".join(part for *_, part in version.prerelease)
        place = version, _CLAUSE_ORDER.index((comparison, pinned))
        spelt[place] = f"{comparison} {numbers}{prerelease}".removeprefix("= ")
    return ", ".join(spelt[place] for place in sorted(spelt))


def is_met_before(constraint: str, series: tuple[int, int]) -> bool:
    """Whether any version that is older than the series meets the constraint."""
    # If one does, then so does the first of all, one that a clause names, or the next after that.
    named = [found for each in constraint.split(",") if (found := re.search(_VERSION, each))]
    later = (f"{each[1]}.{each[2] or 0}.{int(each[3] or 0) + 1}" for each in named)
    versions = ["0.0.0", *(each[0] for each in named), *later]
    return newest_module_version(versions, f"{constraint}, < {series[0]}.{series[1]}") is not None


def meets(version: str, constraints: str) -> bool:
    return not constraints or newest_allowed([version], constraints) is not None
