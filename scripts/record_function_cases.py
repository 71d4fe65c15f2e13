#!/usr/bin/env python3
"""Record OpenTofu's answer to each case in tests/hcl/functions/cases/, with the `tofu` on PATH.

To add a case, append a line `{"expr": "..."}` to a file there and run this script, optionally naming the files.
An answer is `"error": true`, or the value's `json` and `type`, with the paths that are `unknown` or `sensitive`.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parent.parent / "tests" / "hcl" / "functions"

# What the cases may refer to. tests/hcl/functions/conftest.py gives the same names to our evaluator.
PREAMBLE = """
terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
variable "ephemeral" {
  default   = "brief"
  ephemeral = true
}
resource "terraform_data" "later" {}
locals {
  string = terraform_data.later.id
  any    = jsondecode(local.string)
  number = tonumber(local.string)
  bool   = tobool(local.string)
  list   = split(",", local.string)
}
"""


def tofu(folder: Path, *arguments: str) -> str:
    return subprocess.run(["tofu", *arguments], cwd=folder, capture_output=True, text=True, check=False).stdout


def plan(folder: Path, expressions: dict[int, str]) -> set[int]:
    """Plan all the expressions at once, one to a line, and return those that failed."""
    lines = "".join(f"  case{number} = {expression}\n" for number, expression in expressions.items())
    (folder / "cases.tf").write_text(f"locals {{\n{lines}}}\n", encoding="utf-8")
    values = ", ".join(f"case{n} = [local.case{n}, jsonencode(local.case{n})]" for n in expressions)
    outputs = "".join(f'output "case{n}" {{\n  value = local.case{n}\n  sensitive = true\n}}\n' for n in expressions)
    (folder / "answers.tf").write_text(f'resource "terraform_data" "answers" {{ input = {{ {values} }} }}\n{outputs}')
    messages = map(json.loads, tofu(folder, "plan", "-json", "-out=plan").splitlines())
    failed = set()
    for problem in (each["diagnostic"] for each in messages if each["@level"] == "error"):
        if problem.get("range", {}).get("filename") != "cases.tf":
            sys.exit(f"OpenTofu failed outside the cases: {problem}")
        failed.add(list(expressions)[problem["range"]["start"]["line"] - 2])
    return failed


def true_paths(tree: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[str | int, ...]]:
    if tree is True:
        yield path
    elif tree:
        for step, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from true_paths(branch, (*path, step))


def answers(folder: Path, expressions: list[str]) -> Iterator[dict[str, Any]]:
    valid = dict(enumerate(expressions))
    while failed := plan(folder, valid):
        valid = {number: expression for number, expression in valid.items() if number not in failed}
    shown = json.loads(tofu(folder, "show", "-json", "plan"))
    change = next(each["change"] for each in shown["resource_changes"] if each["name"] == "answers")
    for number, expression in enumerate(expressions):
        name = f"case{number}"
        if number not in valid:
            yield {"expr": expression, "error": True}
            continue
        answer = {
            "json": change["after"]["input"][name][1],
            "type": shown["planned_values"]["outputs"].get(name, {}).get("type"),
            "unknown": list(true_paths(change["after_unknown"]["input"][name][0])),
            "sensitive": list(true_paths(change["after_sensitive"]["input"][name][0])),
        }
        yield {"expr": expression} | {key: value for key, value in answer.items() if value}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(TESTS / "folder", Path(scratch) / "folder"))
        (folder / "preamble.tf").write_text(PREAMBLE)
        tofu(folder, "init")
        for path in list(map(Path, sys.argv[1:])) or sorted((TESTS / "cases").glob("*.jsonl")):
            expressions = [json.loads(line)["expr"] for line in path.read_bytes().splitlines()]
            path.write_text("".join(f"{json.dumps(each)}\n" for each in answers(folder, expressions)))
            print(f"{path.name}: {len(expressions)} cases")


if __name__ == "__main__":
    main()
