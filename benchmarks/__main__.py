"""Run the benchmark and print its tables."""

import compileall
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import click

import hclk8s
from benchmarks import report
from benchmarks.charts import charts
from benchmarks.growth import CASES
from benchmarks.mixed import mixed
from benchmarks.platform_folder import platform
from benchmarks.rig import Rig
from benchmarks.side_by_side import side_by_side
from benchmarks.tenfold import PAIRS

DOCS = Path(__file__).parent.parent / "docs"
COMPARISONS = {"side_by_side": side_by_side, "mixed": mixed, "platform": platform}
PARTS = (*COMPARISONS, "charts", *PAIRS, *CASES)

Line = TypeVar("Line")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--runs", default=3, show_default=True, type=click.IntRange(1), help="How many runs make a median.")
@click.option("--peers/--no-peers", default=True, help="Whether to run OpenTofu and kubectl too.")
@click.option("--record", is_flag=True, help="Put each complete table, and the chart, in docs/.")
def main(parts: tuple[str, ...], runs: int, peers: bool, record: bool) -> None:
    """Measure some PARTS, or all of them."""
    # Installing a wheel compiles its modules, and an editable install should not be the slower for it.
    compileall.compile_dir(Path(hclk8s.__file__).parent, quiet=1)
    chosen = set(parts or PARTS)
    with tempfile.TemporaryDirectory(prefix="hclk8s-bench-") as root:
        rig = Rig(Path(root), runs)
        try:
            if rows := [
                row for name, each in COMPARISONS.items() if name in chosen for row in each(rig, with_peers=peers)
            ]:
                is_kept = record and peers and chosen >= COMPARISONS.keys()
                _show("side by side", f"{report.side_by_side_table(rows)}\n\n{report.conditions(runs)}\n", is_kept)
                if is_kept:
                    (DOCS / "performance.svg").write_text(report.chart(rows))
            if "charts" in chosen:
                _show("charts", report.charts_table(charts(rig, with_peers=peers)), record and peers)
            if pairs := list(_measured(rig, PAIRS, chosen)):
                _show("tenfold", report.tenfold_table(pairs), record and chosen >= PAIRS.keys())
            if cases := list(_measured(rig, CASES, chosen)):
                _show("growth", report.growth_table(cases), record and chosen >= CASES.keys())
        finally:
            rig.sandbox.down()


def _measured(rig: Rig, parts: Mapping[str, Callable[[Rig], Iterable[Line]]], chosen: set[str]) -> Iterator[Line]:
    for name, part in parts.items():
        if name in chosen:
            click.echo(f"Measuring: {name}", err=True)
            rig.new_cluster()
            yield from part(rig)


def _show(name: str, table: str, is_kept: bool) -> None:
    click.echo(table)
    if is_kept:
        page = DOCS / "performance.md"
        page.write_text(report.between_marks(page.read_text(), name, table))


main()
