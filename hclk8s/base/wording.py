"""Turns of phrase that messages share."""


def counted(count: int, noun: str) -> str:
    """`1 object`, `1,200 objects`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
