"""Run the benchmark and print its tables."""

import compileall
import tempfile
from pathlib import Path

import click

import hclk8s
from benchmarks import report
from benchmarks.growth import CASES
from benchmarks.rig import Rig
from benchmarks.side_by_side import side_by_side

DOCS = Path(__file__).parent.parent / "docs"
SIDE_BY_SIDE = "side_by_side"


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([SIDE_BY_SIDE, *CASES]))
@click.option("--runs", default=3, show_default=True, type=click.IntRange(1), help="How many runs make a median.")
@click.option("--peers/--no-peers", default=True, help="Whether to run OpenTofu and kubectl too.")
@click.option("--record", is_flag=True, help="Put each complete table, and the chart, in docs/.")
def main(parts: tuple[str, ...], runs: int, peers: bool, record: bool) -> None:
    """Measure some PARTS, or all of them."""
    # Installing a wheel compiles its modules, and an editable install should not be the slower for it.
    compileall.compile_dir(Path(hclk8s.__file__).parent, quiet=1)
    parts = parts or (SIDE_BY_SIDE, *CASES)
    tables = {}
    with tempfile.TemporaryDirectory(prefix="hclk8s-bench-") as root:
        rig = Rig(Path(root), runs)
        try:
            if SIDE_BY_SIDE in parts:
                rows = side_by_side(rig, with_peers=peers)
                click.echo(table := f"{report.side_by_side_table(rows)}\n\n{report.conditions(runs)}\n")
                if record and peers:
                    tables["side by side"] = table
                    (DOCS / "performance.svg").write_text(report.chart(rows))
            cases = []
            for name in (part for part in parts if part in CASES):
                click.echo(f"Measuring: {name}", err=True)
                rig.new_cluster()
                cases += CASES[name](rig)
        finally:
            rig.sandbox.down()
    if cases:
        click.echo(table := report.growth_table(cases))
        if record and set(parts) >= set(CASES):
            tables["growth"] = table
    for name, table in tables.items():
        page = DOCS / "performance.md"
        page.write_text(report.between_marks(page.read_text(), name, table))


main()
