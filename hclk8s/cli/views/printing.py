"""Standard output that another program reads."""

import re
import sys

import click


def print_exactly(text: str) -> None:
    """Data for another program: UTF-8 with nothing added. Only a terminal gets its control characters spelt out."""
    if sys.stdout.isatty():
        text = re.sub(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)
    click.echo(text.encode(errors="surrogateescape"), nl=False)


def print_json(data: object, indent: int | None = None) -> None:
    from hclk8s.hcl.plain import write_exact

    separators = (",", ": " if indent else ":")
    print_exactly(write_exact(data, indent=indent, separators=separators, ensure_ascii=False) + "\n")
