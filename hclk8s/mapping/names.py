"""How API names become argument names and type names."""

import re
from collections.abc import Iterable, Set

from hclk8s.mapping.objects import Kind

# In order: IPv6, the API of openAPIV3Schema, clusterIPs, the HTTP of HTTPGet, and an ordinary word.
_WORD = re.compile(r"IPv[46]|API(?=V[0-9])|[A-Z]{2,}s(?![a-z])|[A-Z]{2,}[0-9]*(?![a-z])|[A-Z][a-z0-9]*|[a-z0-9]+")


def snake_case(api_name: str) -> str:
    return "_".join(_WORD.findall(api_name)).lower()


def type_name_of(kind: Kind) -> str:
    return f"kubernetes_{snake_case(kind.name)}_{snake_case(kind.version)}"


def argument_names(api_names: Iterable[str], taken: Set[str]) -> dict[str, str]:
    """An argument name for each field. One that is taken gains underscores: a field `count` is `count_`."""
    names: dict[str, str] = {}
    used = set(taken)
    # A field that is in snake case already keeps its name against one that only becomes it.
    for api_name in sorted(api_names, key=lambda name: (not name.islower() or not name.isidentifier(), name)):
        name = snake_case(api_name)
        if not name[:1].isalpha():
            name = f"_{name}"
        while name in used:
            name += "_"
        used.add(name)
        names[api_name] = name
    return names


def provider_field(argument: str, api_names_by_lower_case: dict[str, str]) -> str | None:
    """The field that one of the provider's arguments stands for: the same letters, or else their plural."""
    letters = argument.replace("_", "")
    candidates = (letters, f"{letters}s", f"{letters}es", f"{letters[:-1]}ies")
    return next((api_names_by_lower_case[each] for each in candidates if each in api_names_by_lower_case), None)
