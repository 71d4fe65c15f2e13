#!/usr/bin/env python3
"""Fill in the generated parts of the library's modules, and the reference in docs/library.md.

usage: generate_library.py

HCL cannot share variable declarations or nested blocks between modules, and a module that needs no other folder
can be copied or called by any path. So what modules have in common is written once, in hclk8s/library/_shared/,
and pasted between these lines:

    # BEGIN generated from _shared/FRAGMENT.hcl KEY=value
    # END generated

A fragment takes in another with `# include FRAGMENT KEY=value`. Values are quoted as in a shell, and replace
`$KEY` and `${KEY}`.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.formatter import format_source
from hclk8s.hcl.parser import parse_file
from hclk8s.hcl.syntax import Block

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = ROOT / "hclk8s" / "library"
PAGE = ROOT / "docs" / "library.md"
REFERENCE_MARKER = "<!-- The rest is written by scripts/generate_library.py. -->\n"

REGION = re.compile(r"^( *# BEGIN generated from _shared/(\w+)\.hcl(.*)\n)(?:.*\n)*?( *# END generated\n)", re.M)
INCLUDE = re.compile(r"^ *# include (\w+)(.*)\n", re.M)
PLACEHOLDER = re.compile(r"\$\{([A-Z]+)\}|\$([A-Z]+)\b")

# Files whose inputs the reference gives once, and not under each module.
COMMON, POD = "common.tf", "pod.tf"


def fragment(name: str, arguments: str) -> str:
    values = dict(argument.split("=", 1) for argument in shlex.split(arguments))
    text = (LIBRARY / "_shared" / f"{name}.hcl").read_text(encoding="utf-8")
    text = PLACEHOLDER.sub(lambda found: values[found[1] or found[2]], text)
    return INCLUDE.sub(lambda found: fragment(found[1], found[2]), text)


def filled(path: Path) -> Source:
    text = REGION.sub(lambda found: found[1] + fragment(found[2], found[3]) + found[4], path.read_text("utf-8"))
    return Source(str(path), format_source(Source(str(path), text)))


def is_sensitive(block: Block) -> bool:
    argument = block.body.attributes.get("sensitive")
    return argument is not None and evaluate(argument.expression, Scope({}, {})) is True


def spelt(block: Block) -> str:
    name = f"`{block.labels[0]}`"
    if block.type == "variable" and "default" not in block.body.attributes:
        name = f"**{name}**"
    return f"{name} (sensitive)" if is_sensitive(block) else name


def row(title: str, summary: str, sources: list[Source]) -> str:
    blocks = [block for source in sources for block in parse_file(source).blocks]
    inputs, outputs = (
        ", ".join(spelt(each) for each in blocks if each.type == kind) for kind in ("variable", "output")
    )
    return f"| {title} | {summary} | {inputs} | {outputs} |"


def reference(sources: dict[Path, Source]) -> Iterator[str]:
    modules = sorted({path.parent for path in sources})
    workloads = ", ".join(f"`{module.name}`" for module in modules if module / POD in sources)
    exceptions = "`persistent-volume` has no `namespace`, and `cluster-role` has its own."
    yield "\n| Module | What it is | Inputs | Outputs |\n| --- | --- | --- | --- |"
    yield row("Every module", exceptions, [sources[LIBRARY / "config-map" / COMMON]])
    yield row("Every workload", workloads, [sources[LIBRARY / "deployment" / POD]])
    for module in modules:
        summary = sources[module / "main.tf"].text.split("\n")[0].removeprefix("# ")
        own = [source for path, source in sources.items() if path.parent == module and path.name not in (COMMON, POD)]
        yield row(f"[`{module.name}`](../hclk8s/library/{module.name})", summary, own)


def generated_files() -> dict[Path, str]:
    """Every file that has a generated part, as it should be."""
    sources = {path: filled(path) for path in sorted(LIBRARY.glob("*/*.tf"))}
    guide = PAGE.read_text(encoding="utf-8").split(REFERENCE_MARKER)[0]
    page = guide + REFERENCE_MARKER + "\n".join(reference(sources)) + "\n"
    return {PAGE: page} | {path: source.text for path, source in sources.items()}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
