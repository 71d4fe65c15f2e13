"""The name and the variables that a remote workspace gives a run. See cloud/backend_context.go in Terraform."""

import json

import pytest

from tests.support.stand_ins import handler_of, terraform_cloud
from tests.support.web import serving

BLOCK = 'terraform {\ncloud {\nhostname = "cloud.test"\norganization = "shop"\nworkspaces { name = "prod" }\n}\n}\n'
NAMES = ("plain", "listed", "in_file", "in_flag", "in_variable", "from_environment", "hidden")
MAIN = "".join(f'variable "{name}" {{ default = "default" }}\n' for name in NAMES)
MAIN += f'output "all" {{ value = [terraform.workspace, {", ".join(f"var.{name}" for name in NAMES)}] }}\n'
VARIABLES = [
    *({"key": name, "value": "remote"} for name in ("plain", "in_file", "in_flag", "in_variable", "undeclared")),
    {"key": "listed", "value": '["a", 1]', "hcl": True},
    {"key": "hidden", "value": None, "sensitive": True},
    *({"key": name, "value": "env", "category": "env"} for name in ("TF_VAR_from_environment", "TF_VAR_plain", "PATH")),
]
STATE = json.dumps({"version": 4, "lineage": "l", "serial": 1, "outputs": {"a": {"value": "b", "type": "string"}}})


@pytest.fixture
def environ(tmp_path):
    (tmp_path / "main.tf").write_text(BLOCK + MAIN)
    with serving(handler_of(terraform_cloud({"prod": STATE.encode()}, VARIABLES))) as url:
        (tmp_path / "rc").write_text(f'host "cloud.test" {{\nservices = {{ "tfe.v2" = "{url}/api/" }}\n}}\n')
        yield {"TF_CLI_CONFIG_FILE": tmp_path / "rc", "TF_TOKEN_cloud_test": "made-up"}


def test_a_plan_has_the_workspaces_name_and_variables(tmp_path, environ, offline_cli):
    assert "Give hidden with -var" in offline_cli(tmp_path, "plan", env=environ).err
    (tmp_path / "terraform.tfvars").write_text('in_file = "file"\nhidden = "file"')
    environ["TF_VAR_in_variable"] = "variable"
    offline_cli(tmp_path, "plan", "-var=in_flag=flag", "-out=saved", env=environ).checked()
    planned = offline_cli(tmp_path, "show", "-json", "saved", env=environ).json()["output_changes"]["all"]["after"]
    assert planned == ["prod", "remote", ["a", 1], "remote", "flag", "variable", "env", "file"]
    assert offline_cli(tmp_path, "workspace", "list", env=environ).out == "* prod\n"
    assert offline_cli(tmp_path, "workspace", "show", env=environ).out == "prod\n"
    assert "contradicts" in offline_cli(tmp_path, "plan", env=environ | {"TF_WORKSPACE": "dev"}).err
    offline_cli(tmp_path, "validate").checked()


@pytest.mark.parametrize(("chosen", "found"), [(None, "prod"), ("default", "default")])
def test_a_copy_of_the_state_is_found_again(tmp_path, environ, offline_cli, chosen, found):
    offline_cli(tmp_path, "init", env=environ).checked()
    own = {"HCLK8S_BACKEND": "local"}
    offline_cli(tmp_path, "init", "-migrate-state", env=environ | own | {"TF_WORKSPACE": chosen}).checked()
    assert offline_cli(tmp_path, "output", "-raw", "a", env=own).out == "b"
    assert offline_cli(tmp_path, "workspace", "show", env=own).out == f"{found}\n"


def test_only_the_projects_workspaces_with_those_tags_are_listed(tmp_path, offline_cli):
    def answer(method, path, query, headers, body):
        if path.endswith("/projects"):
            return 200, {"data": [{"id": f"id-{name}", "attributes": {"name": name}} for name in ("web-old", "web")]}
        name = "-".join(query[f"filter{each}"] for each in ("[project][id]", "[tagged][0][key]", "[tagged][0][value]"))
        return 200, {"data": [{"attributes": {"name": name}}]}

    (tmp_path / "main.tf").write_text(BLOCK.replace('name = "prod"', 'tags = { tier = "a" }'))
    with serving(handler_of(answer)) as url:
        (tmp_path / "rc").write_text(f'host "cloud.test" {{\nservices = {{ "tfe.v2" = "{url}/api/" }}\n}}\n')
        environ = {"TF_CLI_CONFIG_FILE": tmp_path / "rc", "TF_TOKEN_cloud_test": "made-up", "TF_CLOUD_PROJECT": "web"}
        assert offline_cli(tmp_path, "workspace", "list", env=environ).out == "  id-web-tier-a\n"
