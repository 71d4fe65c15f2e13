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
import textwrap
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


def written(block: Block, name: str) -> str:
    """An argument's expression as it stands in the source, less the generator's markers."""
    text = block.body.attributes[name].span.text.split("=", 1)[1].strip()
    first, *rest = (line for line in text.split("\n") if not line.lstrip().startswith("#"))
    return "\n".join([first, *textwrap.dedent("\n".join(rest)).splitlines()])


def description(block: Block) -> str:
    return str(evaluate(block.body.attributes["description"].expression, Scope({}, {})))


def tables(sources: list[Source]) -> Iterator[str]:
    blocks = [block for source in sources for block in parse_file(source).blocks]
    long_types = []
    yield "| Input | Type | Default | |\n| --- | --- | --- | --- |"
    for block in (block for block in blocks if block.type == "variable"):
        name, arguments, type_ = block.labels[0], block.body.attributes, written(block, "type")
        if "object(" in type_:
            long_types.append(f"{name} = {type_}")
        shown = "below" if "object(" in type_ else f"`{type_}`"
        default = f"`{written(block, 'default')}`" if "default" in arguments else "required"
        sensitive = " Sensitive." if "sensitive" in arguments and written(block, "sensitive") == "true" else ""
        yield f"| `{name}` | {shown} | {default} | {description(block)}{sensitive} |"
    if long_types:
        yield "\n".join(["\n<details><summary>Types</summary>\n\n```hcl", *long_types, "```\n\n</details>"])
    if outputs := [block for block in blocks if block.type == "output"]:
        yield "\n| Output | |\n| --- | --- |"
        yield from (f"| `{block.labels[0]}` | {description(block)} |" for block in outputs)


def reference(sources: dict[Path, Source]) -> Iterator[str]:
    modules = sorted({path.parent for path in sources})
    summaries = {module: sources[module / "main.tf"].text.split("\n")[0].removeprefix("# ") for module in modules}
    yield "\n## Reference\n\n| Module | |\n| --- | --- |"
    yield from (f"| [`{module.name}`](#{module.name}) | {summaries[module]} |" for module in modules)
    yield "\n### Every module\n\n`persistent-volume` has no `namespace`, and `cluster-role` has its own.\n"
    yield from tables([sources[LIBRARY / "config-map" / COMMON]])
    workloads = ", ".join(f"`{module.name}`" for module in modules if module / POD in sources)
    yield f"\n### Every workload\n\nThese belong to {workloads}.\n"
    yield from tables([sources[LIBRARY / "deployment" / POD]])
    for module in modules:
        shared = " It also has [every workload's inputs and outputs](#every-workload)." * (module / POD in sources)
        yield f"\n### {module.name}\n\n{summaries[module]}{shared}\n"
        own = [path for path in sources if path.parent == module and path.name not in (COMMON, POD)]
        yield from tables([sources[path] for path in own])


def generated_files() -> dict[Path, str]:
    """Every file that has a generated part, as it should be."""
    sources = {path: filled(path) for path in sorted(LIBRARY.glob("*/*.tf"))}
    guide = PAGE.read_text(encoding="utf-8").split(REFERENCE_MARKER)[0]
    page = guide + REFERENCE_MARKER + "\n".join(reference(sources)) + "\n"
    return {PAGE: page} | {path: source.text for path, source in sources.items()}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
