"""A secret stays hidden when its block no longer says that it is one, and when Terraform has written the state."""

import json
import re

import pytest

from tests.secrets.search import leaks, word, written
from tests.support.blocks import config_map, manifest, metadata
from tests.support.commands import Tofu
from tests.support.plugins import SMALL, mirror_of

KEPT = """
resource "terraform_data" "a" {
  input = VALUE
  lifecycle { ignore_changes = [input] }
}
resource "terraform_data" "part" {
  input = { a = VALUE, b = "ROUND" }
  lifecycle { ignore_changes = [input["a"]] }
}
resource "time_offset" "a" {
  offset_days = ROUND
  triggers    = { a = VALUE }
  lifecycle { ignore_changes = [triggers] }
}
resource "time_offset" "all" {
  offset_days = 1
  triggers    = { a = VALUE }
  lifecycle { ignore_changes = all }
}
"""
OBJECTS = config_map(data='{ a = VALUE, b = "ROUND" }', extra="lifecycle { ignore_changes = [data] }") + manifest(
    "whole",
    "v1",
    "ConfigMap",
    'data = { a = VALUE, b = "ROUND" }',
    extra="lifecycle { ignore_changes = [manifest.data.a] }",
)


COPIES = """
resource "terraform_data" "copy" {
  input = [kubernetes_config_map_v1.web.data, kubernetes_manifest.whole.object.data, time_offset.a.triggers, ROUND]
}
"""


@pytest.mark.parametrize(("first", "later"), [("ours", '"plain"'), ("tofu", None)], ids=["made plain", "taken out"])
def test_an_argument_under_ignore_changes(session, kubeconfig, later, first):
    def write(value, number):
        text = 'terraform {\n backend "local" {}\n}\n' + KEPT + OBJECTS + (COPIES if number else "")
        if value is None:
            text = re.sub(r"a = VALUE, |(input|triggers) +=( VALUE| { a = VALUE })", "", text)
        session.write(text.replace("VALUE", value or "").replace("ROUND", str(number)))

    write(f'sensitive("{word("old")}")', 0)
    if first == "tofu":
        Tofu(kubeconfig, SMALL)(session.folder.path, "apply", "-auto-approve")
    session.folder.init(mirror_of(SMALL))
    if first == "ours":
        session.folder.apply()
    for number in (0, 1):
        write(later, number)
        session.plan_in_every_form()
        session("apply", "saved")
        session("show")
    session.show_in_every_form()
    session("console", stdin="[kubernetes_config_map_v1.web, kubernetes_manifest.whole.object.data, time_offset.a]")
    session.plan_in_every_form("-destroy")
    assert leaks(session.printed, ["old"]) == {}
    objects = [each for each in json.loads(session("state", "pull"))["resources"] if "kubernetes" in each["type"]]
    assert leaks({"state": json.dumps(objects)}, ["old"]) == {}


def test_opentofu_agrees_on_what_is_sensitive_under_ignore_changes(session):
    tofu, kept = Tofu(None, SMALL), KEPT[KEPT.index('resource "time_offset"') :]
    session.write(kept.replace("VALUE", 'sensitive("a")').replace("ROUND", "1"))
    tofu(session.folder.path, "apply", "-auto-approve")
    session.write(kept.replace("VALUE", '"b"').replace("ROUND", "2"))
    session.folder.init(mirror_of(SMALL)).settle()
    tofu(session.folder.path, "plan", "-detailed-exitcode")


def test_after_opentofu(session, tofu, by_hand):
    outputs = {
        "password": {"value": word("remote"), "type": "string", "sensitive": True},
        "plain": {"value": "in sight", "type": "string"},
    }
    state = {"version": 4, "terraform_version": "1.11.5", "serial": 1, "lineage": "other", "outputs": outputs}
    session.write(json.dumps(state), "other.tfstate")
    session.write(f"""
        data "terraform_remote_state" "other" {{
          backend = "local"
          config  = {{ path = "other.tfstate" }}
        }}
        locals {{ other = data.terraform_remote_state.other.outputs }}
        output "url" {{ value = "https://shop:${{local.other.password}}@db" }}
        output "plain" {{ value = local.other.plain }}
        resource "terraform_data" "a" {{ input = local.other.password }}
        resource "kubernetes_secret_v1" "web" {{
          {metadata()}
          data = {{ given = "1" }}
        }}
        resource "kubernetes_job_v1" "web" {{
          {metadata()}
          wait_for_completion = false
          spec {{
            template {{
              metadata {{ labels = {{ a = sensitive("{word("label")}") }} }}
              spec {{
                container {{
                  name  = "app"
                  image = "web:1"
                }}
              }}
            }}
          }}
        }}
    """)
    path = session.folder.path
    tofu(path, "apply", "-auto-approve")
    session.show_in_every_form()
    assert session("output") == 'plain = "in sight"\nurl = <sensitive>\n'
    assert "does not give the values" not in session.plan_in_every_form("-destroy")
    by_hand("patch", "secret", "web", "-p", json.dumps({"stringData": {"added": "2"}}))
    assert "does not give the values of added," in session("plan", "-destroy")

    (path / "other.tfstate").rename(path / "moved")
    assert session("output") == "plain = <sensitive>\nurl = <sensitive>\n"
    (path / "moved").rename(path / "other.tfstate")
    session("apply", "-auto-approve")
    assert leaks(session.printed, ["remote", "label"]) == {}
    assert leaks(written(path, session.not_ours), ["label"]) == {}
