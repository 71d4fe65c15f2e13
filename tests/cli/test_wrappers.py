"""`hclk8s-tofu`, and what Terragrunt, Atlantis and terraform-exec ask of it."""

import json
import re
import shutil
import sys
from pathlib import Path

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import Toolset
from tests.support.commands import environment, run

TERRAGRUNT = Toolset("terragrunt", {"terragrunt": "1.0.6"})
PROGRAM = Path(sys.executable).with_name("hclk8s-tofu")
UNIT = """
terraform { source = "../module" }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
}
"""
MODULE = (
    'variable "word" {}\nresource "terraform_data" "a" { input = "${var.word}!" }\n'
    'output "word" { value = terraform_data.a.output }\n'
)


def test_the_version_is_what_wrappers_match_and_says_what_it_is():
    for flag in ("version", "-version", "--version", "-v"):
        said = run([PROGRAM, flag]).checked().out
        assert re.match(r"(\S+)\s(v?\d+\.\d+\.\d+)", said).groups() == ("OpenTofu", "v1.11.5")
        assert re.search(r"(?:Terraform|OpenTofu) v(.*?)(\s.*)?\n", said)[1] == "1.11.5"
        assert "This is hclk8s" in said
    assert run([PROGRAM, "version", "-json"]).json()["terraform_version"] == "1.11.5"


def test_terragrunt_runs_two_dependent_units_and_its_cache_holds_nothing_of_worth(tmp_path):
    files = {
        "module/main.tf": MODULE,
        "first/terragrunt.hcl": UNIT + 'inputs = { word = "hello" }',
        "second/terragrunt.hcl": UNIT
        + 'dependency "first" { config_path = "../first" }\ninputs = { word = dependency.first.outputs.word }',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)

    def terragrunt(*words, unit=""):
        variables = environment({"TG_TF_PATH": PROGRAM, "TG_NON_INTERACTIVE": "true"})
        return (
            run([install(TERRAGRUNT) / "bin" / "terragrunt", *words], folder=tmp_path / unit, env=variables)
            .checked()
            .out
        )

    terragrunt("run", "--all", "apply")
    for cache in list(tmp_path.glob("*/.terragrunt-cache")):
        shutil.rmtree(cache)
    terragrunt("run", "--all", "--", "plan", "-detailed-exitcode")
    assert terragrunt("output", "-raw", "word", unit="second") == "hello!!"
    assert terragrunt("run", "--all", "destroy").count("1 destroyed") == 2


def test_the_flags_and_lines_of_atlantis_and_terraform_exec(tmp_path):
    def tofu(line):
        return run([PROGRAM, *line.split()], folder=folder, env=environment({"TF_VAR_word": "a"})).checked().out

    (tmp_path / "main.tf").write_text(MODULE)
    (folder := tmp_path / "copy").mkdir()
    assert [json.loads(line)["type"] for line in tofu("init -json -from-module=..").splitlines()][:2] == [
        "version",
        "init_output",
    ]
    assert "Plan: 1 to add, 0 to change, 0 to destroy." in tofu("plan -input=false -refresh -allow-deferral -out saved")
    assert "terraform_data.a" in tofu("graph -plan=saved")
    tofu("apply -input=false -backup=- -state-out=after.json saved")
    assert "No changes. Your infrastructure matches the configuration." in tofu("plan -refresh=false")
    tofu("workspace new -state=after.json other")
    tofu("state rm -backup=before.json terraform_data.a")
    assert "a!" in (folder / "before.json").read_text()
    assert "Import" in tofu("import -config=. -allow-missing-config terraform_data.a some-id")
    assert json.loads(tofu("metadata functions -json"))["function_signatures"]["upper"]["return_type"] == "string"
