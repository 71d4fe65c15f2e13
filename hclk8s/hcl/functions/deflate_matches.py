"""The first half of deflate: finding repeats, and cutting the input into blocks, with the choices that Go makes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

_WINDOW = 1 << 15
_SHORTEST, _LONGEST = 4, 258
_BLOCK_TOKENS = 1 << 14
_CANDIDATES = 128  # How many earlier positions with the same hash are tried.
_GOOD_ENOUGH = 128  # A repeat this long ends the search.
_TAKEN_AT_ONCE = 16  # A repeat this long is not weighed against one that starts a byte later.
_NEAR = 4096  # The shortest repeats pay only within this distance.


class Repeat(NamedTuple):
    length: int
    distance: int


class Block(NamedTuple):
    tokens: list[int | Repeat]
    raw: bytes | None  # The bytes that the tokens stand for, if Go would still have them at hand.


def blocks(data: bytes) -> Iterator[Block]:
    earlier = _earlier_positions(data)
    tokens: list[int | Repeat] = []
    position = start = buffer_start = 0

    def search(at: int) -> Repeat | None:
        nonlocal buffer_start
        # Go holds two windows of input, and drops the older one shortly before it reaches their end.
        buffer_end = buffer_start + 2 * _WINDOW
        if buffer_end < len(data) and buffer_end - at < _SHORTEST + _LONGEST:
            buffer_start += _WINDOW
        return _longest_repeat(data, earlier, at, max(at - _WINDOW, buffer_start))

    repeat = search(0)
    while position < len(data):
        following = None if repeat and repeat.length >= _TAKEN_AT_ONCE else search(position + 1)
        taken = repeat if repeat and not (following and following.length > repeat.length) else None
        tokens.append(taken or data[position])
        position += taken.length if taken else 1
        if len(tokens) == _BLOCK_TOKENS or position == len(data):
            yield Block(tokens, data[start:position] if start >= buffer_start else None)
            tokens, start = [], position
        repeat = search(position) if taken else following


def _earlier_positions(data: bytes) -> list[int]:
    """For each position, the nearest one before it whose four bytes hash alike, or -1."""
    latest: dict[int, int] = {}
    earlier = []
    for position in range(len(data) - _SHORTEST + 1):
        key = (int.from_bytes(data[position : position + _SHORTEST]) * 0x1E35A7BD & 0xFFFFFFFF) >> 15
        earlier.append(latest.get(key, -1))
        latest[key] = position
    return earlier


def _longest_repeat(data: bytes, earlier: list[int], position: int, oldest: int) -> Repeat | None:
    if position >= len(earlier) or earlier[position] < oldest:
        return None
    ahead = data[position : position + _LONGEST]
    best, length, candidate = None, _SHORTEST - 1, position
    for _ in range(_CANDIDATES):
        candidate = earlier[candidate]
        if candidate < oldest:
            break
        if data[candidate + length] != ahead[length]:
            continue
        difference = int.from_bytes(ahead) ^ int.from_bytes(data[candidate : candidate + len(ahead)])
        shared = len(ahead) - (difference.bit_length() + 7) // 8
        if shared > length and (shared > _SHORTEST or position - candidate <= _NEAR):
            best, length = Repeat(shared, position - candidate), shared
            if shared >= min(_GOOD_ENOUGH, len(ahead)):
                break
    return best
