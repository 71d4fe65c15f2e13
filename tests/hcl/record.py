"""Record OpenTofu's answers to the language cases: `python tests/hcl/record.py`, with `tofu` on the PATH.

A line of `cases/*.jsonl` needs only `expr`, and a `type` if the value is to pass through a variable of that type. This
adds `error`, or `json` (the value, with "(unknown)" for each unknown part) and the `sensitive` paths. Each
`formatting/NAME.in` gets a `NAME.out` from `tofu fmt`.
"""

import json
import shutil
import subprocess
import tempfile
from decimal import Decimal
from pathlib import Path

HERE = Path(__file__).parent
UNKNOWNS = """
resource "terraform_data" "later" {
  input = { number = 1, bool = true, list = tolist(["a"]), map = tomap({ a = "b" }), object = { a = 1 } }
}
locals {
  any    = jsondecode(terraform_data.later.id)
  string = terraform_data.later.output.map.a
  number = terraform_data.later.output.number
  bool   = terraform_data.later.output.bool
  list   = terraform_data.later.output.list
  map    = terraform_data.later.output.map
  object = terraform_data.later.output.object
}
"""


def tofu(folder, *arguments):
    return subprocess.run(["tofu", *arguments], cwd=folder, capture_output=True, text=True, check=False).stdout


def write_case(folder, name, case):
    text, value = "", case["expr"]
    if "type" in case:
        (folder / name).mkdir()
        module = f'variable "v" {{\n type = {case["type"]}\n}}\noutput "v" {{\n value = var.v\n}}\n'
        (folder / name / "main.tf").write_text(module)
        text, value = f'module "{name}" {{\n source = "./{name}"\n v = {value}\n}}\n', f"module.{name}.v"
    text += f'locals {{\n {name} = {value}\n}}\nresource "terraform_data" "{name}" {{\n input = [local.{name}]\n}}\n'
    (folder / f"{name}.tf").write_bytes(text.encode())


def drop_failures(folder, *command):
    """Run the command, and delete the cases that it blames. Says whether there were any."""
    messages = (json.loads(line) for line in tofu(folder, *command, "-json").splitlines() if line.startswith("{"))
    errors = [each["diagnostic"] for each in messages if each.get("diagnostic", {}).get("severity") == "error"]
    for name in {Path(each["range"]["filename"]).parts[0].removesuffix(".tf") for each in errors}:
        (folder / f"{name}.tf").unlink()
    return bool(errors)


def as_json(value, unknown):
    if unknown is True:
        return '"(unknown)"'
    if isinstance(value, dict):
        unknown = unknown or {}
        keys = sorted({*value, *unknown})
        return "{" + ",".join(f"{json.dumps(key)}:{as_json(value.get(key), unknown.get(key))}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_json, value, unknown or [False] * len(value))) + "]"
    return format(value, "f") if isinstance(value, Decimal) else json.dumps(value)


def true_paths(flags):
    if isinstance(flags, bool):
        return [[]] if flags else []
    entries = flags.items() if isinstance(flags, dict) else enumerate(flags)
    return [[step, *path] for step, each in entries for path in true_paths(each)]


def answer(change):
    if change is None:
        return {"error": True}
    unknown, sensitive = (change[part].get("input", [False])[0] for part in ("after_unknown", "after_sensitive"))
    result = {"json": as_json(change["after"]["input"][0], unknown)}
    return result | {"sensitive": paths} if (paths := true_paths(sensitive)) else result


def record_cases(path, folder):
    lines = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    cases = {f"c{n}": {key: line[key] for key in ("type", "expr") if key in line} for n, line in enumerate(lines)}
    (folder / "main.tf").write_text(UNKNOWNS)
    for name, case in cases.items():
        write_case(folder, name, case)
    while drop_failures(folder, "init") or drop_failures(folder, "plan", "-out=plan"):
        pass
    plan = json.loads(tofu(folder, "show", "-json", "plan"), parse_float=Decimal)
    changes = {each["name"]: each["change"] for each in plan["resource_changes"]}
    recorded = (json.dumps(case | answer(changes.get(name)), ensure_ascii=False) for name, case in cases.items())
    path.write_text("\n".join(recorded) + "\n", encoding="utf-8")


if __name__ == "__main__":
    for cases_file in sorted(HERE.glob("cases/*.jsonl")):
        with tempfile.TemporaryDirectory() as scratch:
            record_cases(cases_file, Path(scratch))
    for source in sorted(HERE.glob("formatting/*.in")):
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copyfile(source, Path(scratch, "main.tf"))
            subprocess.run(["tofu", "fmt", "-list=false"], cwd=scratch, check=True)
            shutil.copyfile(copy, source.with_suffix(".out"))
