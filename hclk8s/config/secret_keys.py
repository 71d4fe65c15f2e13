"""Instance keys that are the text of a Secret, as with `for_each` over YAML documents.

An address is shown and stored everywhere, so it holds `Secret NAMESPACE/NAME` in place of such a key. Expressions still
see the key as it was written.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from hclk8s.hcl.limits import MAX_NESTING

_Key = TypeVar("_Key", bound=int | str | None)
_Path = tuple[str | int, ...]

#: For text that is not valid YAML, such as a template that has yet to be filled in.
_SECRET_KIND = re.compile(r"""(^|[{,])\s*["']?kind["']?\s*:\s*["']?Secret\b""", re.MULTILINE)


def public_key(key: _Key) -> _Key | str:
    """The key as an address holds it."""
    if isinstance(key, str) and "Secret" in key and "kind" in key:
        return _secret_names(key) or key
    return key


def public_keys(keys: Iterable[_Key]) -> dict[_Key, str]:
    """Those of one block's keys that change, with what they become. Secrets of the same name are numbered."""
    namesakes: dict[str, list[_Key]] = defaultdict(list)
    unchanged = set()
    for key in keys:
        if (public := public_key(key)) == key:
            unchanged.add(key)
        else:
            namesakes[str(public)].append(key)
    return {
        key: f"{public} ({number})" if len(found) > 1 or public in unchanged else public
        for public, found in namesakes.items()
        for number, key in enumerate(sorted(found, key=str), 1)
    }


@lru_cache(maxsize=4096)
def _secret_names(text: str) -> str:
    """Empty if the text holds no Secret. It may have several documents, and each may be a list of objects."""
    import yaml

    scalars: dict[_Path, str] = {}
    is_valid = False
    with suppress(yaml.YAMLError, ValueError):
        scalars.update(_scalars(text))
        is_valid = True
    names = []
    for path, value in scalars.items():
        place = path[:-1]
        if (path[-1], value) == ("kind", "Secret") and all(step == "items" or type(step) is int for step in place):
            parts = (scalars.get((*place, "metadata", part)) for part in ("namespace", "name"))
            names.append(f"Secret {'/'.join(filter(None, parts))}".rstrip())
    return ", ".join(names) or ("Secret" if not is_valid and _SECRET_KIND.search(text) else "")


def _scalars(text: str) -> Iterator[tuple[_Path, str]]:
    """Each scalar with its path, which starts with the number of its document. Only scalar aliases are followed."""
    import yaml

    anchors: dict[str, str] = {}
    # The last step is an index in a list, a key in a mapping, or None in a mapping whose next key is yet to come.
    steps: list[str | int | None] = [0]
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            steps.append(0 if isinstance(event, yaml.SequenceStartEvent) else None)
            if len(steps) > MAX_NESTING:
                raise ValueError("nested too deeply")
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            steps.pop()
            value = ""
        elif isinstance(event, yaml.ScalarEvent):
            value = anchors[event.anchor or ""] = event.value
        elif isinstance(event, yaml.AliasEvent):
            value = anchors.get(event.anchor or "", "")
        else:
            continue
        if (last := steps[-1]) is None:
            steps[-1] = value
        else:
            yield tuple(["" if step is None else step for step in steps]), value
            steps[-1] = last + 1 if isinstance(last, int) else None
