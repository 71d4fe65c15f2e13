"""Gzip with the same bytes as Go's, which Terraform uses.

Any gzip unpacks to the same text, but zlib's bytes differ, and that would show as a change to every object that
holds them. The format is RFC 1951's.
"""

from __future__ import annotations

import struct
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, groupby
from operator import itemgetter

from hclk8s.hcl.functions.deflate_matches import Block, Repeat, blocks

# Past this, Python takes too long and zlib does the work. An object in a cluster holds 1 MiB at most.
_LONGEST_EXACT = 2 << 20
_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"

_END_OF_BLOCK = 256
_LENGTH_BITS = [max(0, code // 4 - 1) for code in range(28)] + [0]
_LENGTH_STARTS = [*accumulate((1 << bits for bits in _LENGTH_BITS[:27]), initial=3), 258]
_DISTANCE_BITS = [max(0, code // 2 - 1) for code in range(30)]
_DISTANCE_STARTS = list(accumulate((1 << bits for bits in _DISTANCE_BITS), initial=1))
_FIXED_LITERALS = dict(enumerate([8] * 144 + [9] * 112 + [7] * 24 + [8] * 8))
_FIXED_DISTANCES = dict.fromkeys(range(30), 5)
_HEADER_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)

# Bits are text here, in the order in which they are sent. A symbol comes with the extra bits that follow its code.
Symbol = tuple[int, str]


def gzip(data: bytes) -> bytes:
    trailer = struct.pack("<II", zlib.crc32(data), len(data))
    if len(data) > _LONGEST_EXACT:
        return _HEADER + zlib.compress(data, wbits=-zlib.MAX_WBITS) + trailer
    bits = ""
    for block in blocks(data):
        bits += _smallest_form(block, len(bits))
    bits += _stored(b"", len(bits))  # Terraform flushes before it closes.
    bits += _stored(b"", len(bits), last=True)
    return _HEADER + int(bits[::-1], 2).to_bytes(len(bits) // 8, "little") + trailer


def _bits(number: int, width: int) -> str:
    return f"{number:0{width}b}"[::-1] if width else ""


def _stored(raw: bytes, offset: int, *, last: bool = False) -> str:
    content = struct.pack("<HH", len(raw), len(raw) ^ 0xFFFF) + raw
    return _bits(last, 3) + "0" * (-(offset + 3) % 8) + _bits(int.from_bytes(content, "little"), 8 * len(content))


def _symbols(token: int | Repeat) -> tuple[Symbol, Symbol | None]:
    if isinstance(token, int):
        return (token, ""), None
    length = bisect_right(_LENGTH_STARTS, token.length) - 1
    distance = bisect_right(_DISTANCE_STARTS, token.distance) - 1
    return (
        (_END_OF_BLOCK + 1 + length, _bits(token.length - _LENGTH_STARTS[length], _LENGTH_BITS[length])),
        (distance, _bits(token.distance - _DISTANCE_STARTS[distance], _DISTANCE_BITS[distance])),
    )


def _smallest_form(block: Block, offset: int) -> str:
    pairs = [_symbols(token) for token in (*block.tokens, _END_OF_BLOCK)]

    def encoded(literal_lengths: Mapping[int, int], distance_lengths: Mapping[int, int]) -> str:
        literals, distances = _codes(literal_lengths), _codes(distance_lengths)
        return "".join(
            literals[code] + extra + (distances[distance[0]] + distance[1] if distance else "")
            for (code, extra), distance in pairs
        )

    used_distances = [distance[0] for _, distance in pairs if distance]
    literals = _code_lengths((code for (code, _), _ in pairs), 15)
    distances = _code_lengths(used_distances or [0], 15)
    fixed = "010" + encoded(_FIXED_LITERALS, _FIXED_DISTANCES)
    dynamic = "001" + _tables(literals, distances) + encoded(literals, distances)
    # A block with no repeat is still charged for one distance.
    fixed_cost, dynamic_cost = len(fixed) + 5 * (not used_distances), len(dynamic) + (not used_distances)
    if block.raw and len(block.raw) <= 0xFFFF and (len(block.raw) + 5) * 8 < min(fixed_cost, dynamic_cost):
        return _stored(block.raw, offset)
    return dynamic if dynamic_cost < fixed_cost else fixed


def _tables(literals: Mapping[int, int], distances: Mapping[int, int]) -> str:
    """The part of a dynamic block that says how long each symbol's code is."""
    listed = [table.get(symbol, 0) for table in (literals, distances) for symbol in range(max(table) + 1)]
    runs = list(_run_length_symbols(listed))
    lengths = _code_lengths((symbol for symbol, _ in runs), 7)
    count = max(4, 1 + max(map(_HEADER_ORDER.index, lengths)))
    codes = _codes(lengths)
    return (
        _bits(max(literals) - _END_OF_BLOCK, 5)
        + _bits(max(distances), 5)
        + _bits(count - 4, 4)
        + "".join(_bits(lengths.get(symbol, 0), 3) for symbol in _HEADER_ORDER[:count])
        + "".join(codes[symbol] + extra for symbol, extra in runs)
    )


def _run_length_symbols(lengths: list[int]) -> Iterator[Symbol]:
    for length, run in groupby(lengths):
        left = len(list(run))
        if length:
            yield length, ""
            left -= 1
        for symbol, shortest, width in [(16, 3, 2)] if length else [(18, 11, 7), (17, 3, 3)]:
            while left >= shortest:
                extra = min(left - shortest, (1 << width) - 1)
                yield symbol, _bits(extra, width)
                left -= shortest + extra
        yield from [(length, "")] * left


def _code_lengths(symbols: Iterable[int], longest: int) -> dict[int, int]:
    """Optimal lengths within a bound, by package-merge. On a tie a package goes before a single symbol."""
    singles = sorted((count, [symbol]) for symbol, count in Counter(symbols).items())
    if len(singles) <= 2:
        return {members[0]: 1 for _, members in singles}
    row = singles
    for _ in range(min(longest, len(singles) - 1) - 1):
        packages = [(a[0] + b[0], a[1] + b[1]) for a, b in zip(row[::2], row[1::2], strict=False)]
        row = sorted(packages + singles, key=itemgetter(0))
    return Counter(symbol for _, members in row[: 2 * len(singles) - 2] for symbol in members)


def _codes(lengths: Mapping[int, int]) -> dict[int, str]:
    codes, code, previous = {}, 0, 0
    for length, symbol in sorted((length, symbol) for symbol, length in lengths.items()):
        code <<= length - previous
        codes[symbol] = f"{code:0{length}b}"
        code, previous = code + 1, length
    return codes
