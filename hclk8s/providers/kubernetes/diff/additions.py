"""What another program has added inside a list or map that server-side apply can only replace whole."""

from typing import Any

from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.presence import is_present


def has_only_additions(ours: Any, live: Any, shape: Shape) -> bool:
    """Whether the live value holds all of ours, in our order."""
    if isinstance(ours, dict) and isinstance(live, dict):
        return all(
            has_only_additions(value, live[name], shape.child(name)) if name in live else not value
            for name, value in ours.items()
        )
    if isinstance(ours, list) and isinstance(live, list):
        return len(_places(ours, live, shape)) == len(ours)
    return is_present(ours, live, shape)


def _places(ours: list[Any], live: list[Any], shape: Shape) -> list[int]:
    """Where each of our items is in the live list, up to the first that is not there."""
    places: list[int] = []
    for place, item in enumerate(live):
        if len(places) < len(ours) and has_only_additions(ours[len(places)], item, shape.child(0)):
            places.append(place)
    return places


def with_additions(new: Any, old: Any, live: Any, shape: Shape) -> Any:
    """Our new value, with whatever the live one has besides our old value."""
    if isinstance(new, dict) and isinstance(old, dict) and isinstance(live, dict):
        added = {name: value for name, value in live.items() if name not in old}
        return added | {
            name: with_additions(value, old.get(name), live.get(name), shape.child(name)) for name, value in new.items()
        }
    if not (isinstance(new, list) and isinstance(old, list) and isinstance(live, list)):
        return new
    places, merged = _places(old, live, shape), []
    for index, item in enumerate(new):
        # An edited item is known only by its position, which means something only if none came or went.
        was = (
            old.index(item) if item in old else index if len(new) == len(old) and old[index] not in new else len(places)
        )
        merged.append(with_additions(item, old[was], live[places[was]], shape.child(0)) if was < len(places) else item)
    return merged + [item for place, item in enumerate(live) if place not in places and item not in merged]
