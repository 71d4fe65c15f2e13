"""Reading YAML within the limits, with every alias counted as what it stands for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from hclk8s.hcl.limits import MAX_NESTING, check_elements, check_string_length, nested_too_deeply

#: What `!!` stands for in a tag.
STANDARD_TAG = "tag:yaml.org,2002:"


class _Extent(NamedTuple):
    """How large a node is once its aliases are expanded."""

    elements: int = 1
    characters: int = 0
    depth: int = 0


#: Until a collection ends, an alias to it has no bottom.
_BOTTOMLESS = _Extent(depth=MAX_NESTING + 1)


def limited_events(text: str) -> Iterator[yaml.Event]:
    """The parser's events, until the documents together pass a limit. Raises `LimitError` or `yaml.YAMLError`."""
    try:
        yield from _within_limits(iter(yaml.CSafeLoader(text).get_event, None))
    except yaml.MarkedYAMLError as failure:
        # libyaml scans ahead of its events, so it may meet its own, higher limit before we meet ours.
        if "nesting depth" in str(failure.problem):
            raise nested_too_deeply() from None
        raise


def _within_limits(events: Iterator[Any]) -> Iterator[yaml.Event]:
    anchors: dict[str, _Extent] = {}
    # For each open collection, its anchor and the three counts as they stood when it began.
    opened: list[tuple[str | None, int, int, int]] = []
    # `deepest` is the lowest level that the innermost open collection has reached so far.
    elements = characters = deepest = 0
    for event in events:
        if type(event) is yaml.ScalarEvent:
            elements, characters = elements + 1, characters + len(event.value)
            if event.anchor:
                anchors[event.anchor] = _Extent(characters=len(event.value))
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, elements, characters, deepest))
            elements, deepest = elements + 1, len(opened)
            if event.anchor:
                anchors[event.anchor] = _BOTTOMLESS
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, elements_before, characters_before, deepest_before = opened.pop()
            if anchor:
                anchors[anchor] = _Extent(
                    elements - elements_before, characters - characters_before, deepest - len(opened)
                )
            deepest = max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            aliased = anchors.get(event.anchor or "", _Extent())  # An undefined alias is the loader's to report.
            elements, characters = elements + aliased.elements, characters + aliased.characters
            deepest = max(deepest, len(opened) + aliased.depth)
        if deepest > MAX_NESTING:
            raise nested_too_deeply()
        check_elements(elements)
        check_string_length(characters)
        yield event
