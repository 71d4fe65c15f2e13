"""The results as Markdown tables, and as a chart."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.charts import ChartRow
from benchmarks.growth import Case
from benchmarks.measuring import Measure
from benchmarks.side_by_side import Row
from benchmarks.tenfold import Pair
from hclk8s.base.wording import counted

_COLOURS = {"hclk8s": "#1a7f5a", "OpenTofu": "#b7791f", "kubectl": "#5470a8"}
_WIDTH, _LABELS, _BAR, _LONGEST_BAR = 760, 250, 18, 390


def _cell(measure: Measure | None) -> str:
    return (
        f"{measure.seconds:.2f} s, {measure.megabytes:.0f} MB, {counted(measure.requests, 'request')}"
        if measure
        else ""
    )


def _table(*lines: Sequence[str]) -> str:
    head, *body = lines
    return "\n".join("| " + " | ".join(line) + " |" for line in (head, ["---"] * len(head), *body))


def side_by_side_table(rows: Sequence[Row]) -> str:
    def line(row: Row) -> list[str]:
        ratio = f"**{row.tofu.seconds / row.ours.seconds:.1f} times**" if row.tofu else ""
        floor = f"{row.floor.seconds:.2f} s" if row.floor else ""
        floor += f", {row.tofu.seconds / row.floor.seconds:.1f} times" if row.floor and row.tofu else ""
        return [row.work, _cell(row.ours), _cell(row.tofu), ratio, _cell(row.kubectl), floor]

    return _table(["Work", "hclk8s", "OpenTofu", "Speed against OpenTofu", "kubectl", "Floor"], *map(line, rows))


def charts_table(rows: Sequence[ChartRow]) -> str:
    def peer(measure: Measure | None, ours: Measure) -> str:
        return (
            f"{measure.cpu_seconds:.1f} s, {measure.cpu_seconds / ours.cpu_seconds:.1f} times ours" if measure else ""
        )

    lines = ([work, f"{ours.cpu_seconds:.1f} s", *(peer(each, ours) for each in peers)] for work, ours, *peers in rows)
    return _table(["Plan", "hclk8s", "OpenTofu", "With the experiment"], *lines)


def growth_table(cases: Sequence[Case]) -> str:
    lines = ([case.work, _cell(case.apply), _cell(case.plan)] for case in cases)
    return _table(["Work", "First apply (one run)", "Plan"], *lines)


def tenfold_table(pairs: Sequence[Pair]) -> str:
    lines = (
        [work, _cell(small), _cell(large), f"{large.seconds / small.seconds:.1f} times"] for work, small, large in pairs
    )
    return _table(["Work (one run)", "That much", "Ten times as much", "Time grows"], *lines)


def conditions(runs: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Medians of {runs} turns on {os.cpu_count()} cores ({model[1] if model else platform.machine()}) with "
        f"{gigabytes:.0f} GiB, which the API server and etcd share; Python {platform.python_version()}."
    )


def chart(rows: Sequence[Row]) -> str:
    compared = [row for row in rows if row.tofu]
    scale = _LONGEST_BAR / max(each.seconds for row in compared for each in row[1:4] if each)
    parts, top = [], 44
    for row in compared:
        parts.append(f'<text x="12" y="{top + 13}">{row.work}</text>')
        for (program, colour), measure in zip(_COLOURS.items(), row[1:4], strict=True):
            if measure:
                length = measure.seconds * scale
                parts.append(
                    f'<rect x="{_LABELS}" y="{top}" width="{length:.1f}" height="{_BAR - 3}" fill="{colour}"/>'
                )
                parts.append(
                    f'<text x="{_LABELS + length + 6:.1f}" y="{top + 12}">{program} {measure.seconds:.2f} s</text>'
                )
                top += _BAR
        top += 14
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top}"',
            '  font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            '<text x="12" y="24" font-weight="bold">Seconds, for 1,010 objects unless it says otherwise</text>',
            *parts,
            "</svg>\n",
        ]
    )


def between_marks(page: str, name: str, text: str) -> str:
    """The page with new text between `<!-- name -->` and `<!-- end -->`."""
    return re.sub(
        rf"(<!-- {name} -->\n).*?(<!-- end -->)", lambda found: f"{found[1]}{text}\n{found[2]}", page, flags=re.DOTALL
    )
