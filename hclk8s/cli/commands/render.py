"""`render`: the objects as YAML or JSON, on standard output or in a folder."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hclk8s.base.wording import counted
from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import crds_option, input_option, selection_options, variable_options
from hclk8s.cli.views.printing import print_exactly

if TYPE_CHECKING:
    from hclk8s.mapping.objects import ApiObject


@click.command()
@option("--format", "form", type=click.Choice(["yaml", "json"]), default="yaml", help="JSON is one List.")
@switch("-json", "as_json", help="The same as --format=json.")
@option("-out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Write one file an object.")
@switch("-show-sensitive", help="Print Secret data and sensitive values, in place of placeholders.")
@crds_option
@selection_options
@variable_options
@input_option
@pass_invocation
def render(
    invocation: Invocation,
    form: str,
    as_json: bool,
    out: Path | None,
    show_sensitive: bool,
    targets: tuple[str, ...],
    excludes: tuple[str, ...],
) -> None:
    """Print the configuration's objects in apply order, with no cluster and no state.

    A value that is known only after apply is an error. An object whose sensitive values are withheld
    cannot be applied.

    \b
    Example:
      hclk8s render -show-sensitive | kubectl apply --dry-run=server -f -
      hclk8s render -out=manifests
    """
    from hclk8s import PlanOptions
    from hclk8s.operations.inspection import render as rendering

    form = "json" if as_json else form
    with invocation.project(offline=True) as project:
        options = PlanOptions(targets=targets, excludes=excludes)
        objects, warnings = rendering.render(project, options, show_sensitive=show_sensitive)
    invocation.report(warnings)
    if out:
        _write_files(invocation.path(out), objects, form, private=show_sensitive)
        invocation.terminal.out(f"Wrote {counted(len(objects), 'file')} to {out}.")
    elif form == "json":
        print_exactly(_text({"apiVersion": "v1", "kind": "List", "items": objects}, form))
    else:
        print_exactly("---\n".join(_text(each, form) for each in objects))


def _text(api_object: ApiObject, form: str) -> str:
    from hclk8s.mapping.yaml_documents import write_document

    return json.dumps(api_object, indent=2, ensure_ascii=False) + "\n" if form == "json" else write_document(api_object)


def _write_files(folder: Path, objects: Sequence[ApiObject], form: str, *, private: bool) -> None:
    """Numbered, since kubectl takes a folder's files in the order of their names."""
    from hclk8s.base.files import replace_file
    from hclk8s.hcl.diagnostics import error

    width = max(3, len(str(len(objects))))
    files = {f"{number:0{width}}-{_slug(each)}.{form}": each for number, each in enumerate(objects, 1)}
    folder.mkdir(parents=True, exist_ok=True)
    manifests = (path.name for path in sorted(folder.iterdir()) if path.suffix in (".yaml", ".yml", ".json"))
    if others := [name for name in manifests if name not in files]:
        detail = f"{folder} has {others[0]}, which would be applied along with the new files. Empty it first."
        raise error("The folder holds other manifests", detail)
    for name, api_object in files.items():
        content = _text(api_object, form).encode()
        if private:
            replace_file(folder / name, content, durable=False)
        else:
            (folder / name).write_bytes(content)


def _slug(api_object: ApiObject) -> str:
    metadata = api_object["metadata"]
    parts = api_object["kind"], metadata.get("namespace"), metadata.get("name") or metadata.get("generateName")
    return re.sub(r"[^a-z0-9.-]", "_", "-".join(filter(None, parts)).lower())[:200]
