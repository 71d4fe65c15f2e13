"""The kubectl provider's data sources that split YAML files into documents."""

from __future__ import annotations

import glob
import hashlib
import os
import posixpath
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.hcl.calls import CallError
from hclk8s.hcl.conversion import convert
from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import ListValue, MapValue, Value, is_known, mark, marks_within, sensitive, unmark, unmark_deep
from hclk8s.mapping.field_paths import self_link
from hclk8s.mapping.manifest_object import IDENTITY_PATHS
from hclk8s.mapping.objects import dig


def file_documents(arguments: Arguments, folder: Path) -> dict[str, Value]:
    text, marks = unmark(arguments["content"])
    return _documents([("", arguments["content"])], "content") | {"id": mark(id_of([text or ""]), marks)}


def path_documents(arguments: Arguments, folder: Path) -> dict[str, Value]:
    from hclk8s.hcl.evaluator import Scope, evaluate
    from hclk8s.hcl.parser import parse_template_file

    functions = standard_functions(folder, applying=False, plan_time="")
    plain, marks = unmark(arguments.get("vars", {}))
    variables = {name: mark(value, marks) for name, value in plain.items()}
    variables |= {name: sensitive(value) for name, value in unmark(arguments.get("sensitive_vars", {}))[0].items()}
    texts = []
    for name in _matches(arguments, folder):
        try:
            text = functions["file"].call([name])
        except CallError as failure:
            raise ArgumentError((("pattern",), "Cannot read a matching file", f"{failure.message}.")) from None
        if not unmark(arguments.get("disable_template"))[0] and ("${" in text or "%{" in text):
            text = convert(evaluate(parse_template_file(Source(name, text)), Scope(variables, functions)), STRING)
        if not is_known(text):
            detail = f"{name} calls a function such as timestamp() or uuid(), whose result no plan could know."
            raise ArgumentError((("pattern",), "Invalid template", detail))
        texts.append((name, text))
    return _documents(texts, "pattern")


def kustomize_documents(arguments: Arguments, folder: Path) -> dict[str, Value]:
    """The provider has kustomize built in. Here the program is run, by itself or as a part of kubectl."""
    from hclk8s.mapping.yaml_documents import read_documents

    given = unmark_deep(arguments)[0]
    if (restrictor := {"rootOnly": "RootOnly", "none": "None"}.get(given.get("load_restrictor", "rootOnly"))) is None:
        raise ArgumentError((("load_restrictor",), "Invalid value", 'It must be "rootOnly" or "none".'))
    if not (
        command := next(
            (each for each in (["kustomize", "build"], ["kubectl", "kustomize"]) if shutil.which(each[0])), None
        )
    ):
        raise ArgumentError(
            (("target",), "kustomize is not installed", "This data source needs kustomize or kubectl on the PATH.")
        )
    words = [*command, f"--load-restrictor=LoadRestrictions{restrictor}", "--", given["target"]]
    managed_by = {"KUSTOMIZE_ENABLE_MANAGEDBY_LABEL": "on"} if given.get("add_managed_by_label") else {}
    built = subprocess.run(
        words,
        cwd=folder,
        env=os.environ | managed_by,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if built.returncode:
        raise ArgumentError((("target",), "kustomize has failed", built.stderr.strip()))
    return {
        "id": given["target"],
        "documents": ListValue([f"{each.text}\n" for each in read_documents(built.stdout)], STRING),
    }


def filename_list(arguments: Arguments, folder: Path) -> dict[str, Value]:
    matches = _matches(arguments, folder)
    return {
        "id": id_of(f"{index}{name}" for index, name in enumerate(matches)),
        "matches": ListValue(matches, STRING),
        "basenames": ListValue(map(posixpath.basename, matches), STRING),
    }


def _matches(arguments: Arguments, folder: Path) -> list[str]:
    pattern = unmark(arguments["pattern"])[0].replace("[^", "[!")
    return sorted(map(posixpath.normpath, glob.glob(pattern, root_dir=folder, include_hidden=True)))


def _documents(texts: list[tuple[str, Value]], argument: str) -> dict[str, Value]:
    """A sensitive text gives sensitive documents, under keys that `for_each` can still use."""
    from hclk8s.mapping.yaml_documents import YamlError, read_documents, unpack, write_document

    documents, manifests = [], {}
    for name, marked in texts:
        text, marks = unmark(marked)
        try:
            found = [(each, unpack(each, name)) for each in read_documents(text or "", name) if each.data != {}]
        except YamlError as failure:
            raise ArgumentError(((argument,), "Invalid YAML", f"{failure.message}.")) from None
        for position, (document, objects) in enumerate(found):
            # The provider cuts at each line that begins with "---", so one on the first line stays in its document.
            opening = (
                text[: text.index(document.text)]
                if not position and text.startswith("---") and document.text in text
                else ""
            )
            as_cut = document.text if "\n---" in opening else opening + document.text
            for api_object in objects:
                written = write_document(api_object)
                api_version, kind, object_name, namespace = (str(dig(api_object, *p) or "") for p in IDENTITY_PATHS)
                key = self_link(api_version, kind, namespace, object_name)
                if key in manifests:
                    raise ArgumentError(((argument,), "Duplicate manifest", f"Two documents describe {key}."))
                manifests[key] = mark(written, marks)
                documents.append(mark(as_cut if api_object is document.data else written, marks))
    digest = mark(id_of(unmark(each)[0] for each in documents), marks_within(documents))
    return {"id": digest, "documents": ListValue(documents, STRING), "manifests": MapValue(manifests, STRING)}


def id_of(texts: Iterable[str]) -> str:
    """A data source's `id`, which changes when its result does."""
    return hashlib.sha256("".join(texts).encode()).hexdigest()
