"""Reading YAML within the limits, with every alias counted as what it stands for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from hclk8s.hcl.limits import MAX_NESTING, check_elements, check_string_length, nested_too_deeply

#: What `!!` stands for in a tag.
STANDARD_TAG = "tag:yaml.org,2002:"


@dataclass(slots=True)
class _Extent:
    """How large a node is once its aliases are expanded."""

    elements: int = 1
    characters: int = 0
    depth: int = 0
    anchor: str | None = None


def _events(text: str) -> Iterator[yaml.Event]:
    try:
        yield from yaml.parse(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as failure:
        # libyaml scans ahead of its events, so it may meet its own, higher limit before we meet ours.
        if "nesting depth" in str(failure.problem):
            raise nested_too_deeply() from None
        raise


def limited_events(text: str) -> Iterator[yaml.Event]:
    """The parser's events, until the documents together pass a limit. Raises `LimitError` or `yaml.YAMLError`."""
    stack = [_Extent(elements=0)]
    anchors: dict[str | None, _Extent] = {}
    elements = characters = 0
    for event in _events(text):
        finished = None
        if isinstance(event, yaml.ScalarEvent):
            finished = anchors[event.anchor] = _Extent(characters=len(event.value))
            elements, characters = elements + 1, characters + finished.characters
        elif isinstance(event, yaml.AliasEvent):
            finished = anchors.get(event.anchor) or _Extent()  # An undefined alias is the loader's to report.
            elements, characters = elements + finished.elements, characters + finished.characters
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Extent(depth=1, anchor=event.anchor))
            anchors[event.anchor] = _Extent(depth=MAX_NESTING + 1)  # Until it ends, an alias to it has no bottom.
            elements += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            finished = stack.pop()
            anchors[finished.anchor] = finished
        if finished:
            parent = stack[-1]
            parent.elements += finished.elements
            parent.characters += finished.characters
            parent.depth = max(parent.depth, finished.depth + 1)
        if len(stack) - 1 + (finished.depth if finished else 0) > MAX_NESTING:
            raise nested_too_deeply()
        check_elements(elements)
        check_string_length(characters)
        yield event
