"""`destroy = false`, and `prevent_destroy` as an expression.

No release that has them installs beside the peer. The cases follow OpenTofu 1.12's node_resource_plan_orphan.go,
node_resource_plan_destroy.go, node_resource_deposed.go and node_resource_abstract_instance.go, under internal/tofu.
"""

import json
import os

import pytest

from hclk8s.engine.model.options import Mode
from tests.support.folders import Folder

KEEP = "lifecycle { destroy = false }"
KEPT = f"""
resource "terraform_data" "a" {{
  count            = 2
  triggers_replace = "first"
  provisioner "local-exec" {{
    when    = destroy
    command = "touch deleted"
  }}
  {KEEP}
}}
"""


@pytest.fixture
def plain(tmp_path):
    return Folder(tmp_path, os.devnull, "")


def flags(folder):
    return [each.get("skip_destroy") for block in folder.state["resources"] for each in block["instances"]]


def steps(folder, **options):
    return sorted(str(each.action) for each in folder.plan(**options).changes if each.is_visible)


@pytest.mark.parametrize(
    ("text", "options", "expected", "left"),
    [
        ("locals {}", {}, ["forget", "forget"], []),
        (KEPT.replace("= 2", "= 1"), {}, ["forget"], [True]),
        (KEPT.replace("= 2", "= 1").replace(KEEP, ""), {}, ["forget"], [None]),
        (KEPT.replace("first", "second"), {}, ["create", "create", "forget", "forget"], [True, True]),
        (KEPT, {"replace": ("terraform_data.a[0]",)}, ["create", "forget"], [True, True]),
        (KEPT.replace('"first"', "timestamp()"), {}, ["create", "create", "forget", "forget"], [True, True]),
        (KEPT, {"mode": Mode.DESTROY}, ["forget", "forget"], []),
        (KEPT.replace(KEEP, ""), {"mode": Mode.DESTROY}, ["forget", "forget"], []),
    ],
)
def test_it_is_forgotten_and_never_deleted(plain, text, options, expected, left):
    plain.write(KEPT).apply()
    assert flags(plain) == [True, True]
    assert steps(plain.write(text), **options) == expected
    assert plain.apply(**options).counts.destroyed == 0
    assert flags(plain) == left
    assert not (plain.path / "deleted").exists()


def test_a_test_names_what_its_clean_up_leaves(plain, offline_cli):
    plain.write(KEPT).write('run "a" {}', "a.tftest.hcl")
    said = offline_cli(plain.path, "test").checked()
    assert "The clean-up has not destroyed terraform_data.a[1]" in said.out + said.err
    assert not (plain.path / "deleted").exists()


def test_the_state_follows_the_block_even_if_nothing_else_changes(plain):
    plain.write(KEPT.replace(KEEP, "")).apply()
    plain.write(KEPT).apply()
    assert flags(plain) == [True, True]
    plain.edit("destroy = false", "destroy = true").apply()
    assert steps(plain.write("locals {}")) == ["delete", "delete"]


def test_a_deposed_object_is_forgotten_and_a_removed_block_has_the_last_word(plain):
    plain.write(KEPT).apply()
    state = plain.state
    instances = state["resources"][0]["instances"]
    instances.append(instances[0] | {"deposed": "0000abcd"})
    (plain.path / "state" / "default.json").write_text(json.dumps(state))
    assert steps(plain) == ["forget"]
    plain.write("removed {\n from = terraform_data.a\n lifecycle { destroy = true }\n}")
    assert steps(plain) == ["delete"] * 3


def test_kubernetes_objects_stay_and_nothing_takes_them_along(folder):
    space = 'resource "kubernetes_namespace_v1" "n" {\n metadata { name = "NS-kept" }\n}\n'
    folder.write(f"""{space}
        resource "kubernetes_config_map_v1" "c" {{
          metadata {{
            name      = "first"
            namespace = kubernetes_namespace_v1.n.metadata[0].name
          }}
          {KEEP}
        }}""").settle()
    assert "two objects cannot have one name" in folder.refusal(replace=("kubernetes_config_map_v1.c",))
    assert "would be deleted with its Namespace" in folder.refusal(mode=Mode.DESTROY)
    assert "cannot be replaced" in folder.refusal(replace=("kubernetes_namespace_v1.n", "kubernetes_config_map_v1.c"))
    assert folder.edit("first", "second").apply().counts[1:] == (1, 0, 0, 1)
    assert "would be deleted with its Namespace" in folder.write("locals {}").refusal()
    assert folder.write(space).apply().counts[1:] == (0, 0, 0, 1)
    folder.write("""
        data "kubernetes_resources" "left" {
          api_version = "v1"
          kind        = "ConfigMap"
          namespace   = "NS-kept"
        }
        output "left" { value = data.kubernetes_resources.left.objects[*].metadata.name }
        """, "left.tf")  # fmt: skip
    assert {"first", "second"} <= set(folder.apply().outputs["left"])


GUARDED = """
variable "p" {
  type    = bool
  default = null
}
resource "terraform_data" "a" {
  lifecycle { prevent_destroy = var.p }
}
"""


def guarded(folder, value):
    (folder.path / "m").mkdir(exist_ok=True)
    return folder.write(GUARDED, "m/main.tf").write(f"""
        module "m" {{
          source   = "./m"
          for_each = {{ open = false, other = {value} }}
          p        = each.value
        }}""")


@pytest.mark.parametrize(
    ("value", "refusal"),
    [
        ("true", "cannot be destroyed"),
        ("null", "null or unknown protects"),
        ('timestamp() == ""', "null or unknown protects"),
        ("sensitive(false)", "cannot be sensitive"),
    ],
)
def test_only_a_plain_false_lets_an_object_go(plain, value, refusal):
    guarded(plain, "true").apply()
    guarded(plain, value)
    assert refusal in plain.refusal(mode=Mode.DESTROY)
    assert refusal in plain.refusal(mode=Mode.DESTROY, refresh=False)
    assert refusal in plain.refusal(replace=('module.m["other"].terraform_data.a',))


def test_each_instance_of_a_module_has_its_own_protection(plain):
    guarded(plain, "true").apply()
    assert plain.apply(replace=('module.m["open"].terraform_data.a',)).counts.destroyed == 1
    assert plain.destroy(targets=('module.m["open"]',)).counts.destroyed == 1
    assert guarded(plain, "false").destroy().counts.destroyed == 1


def test_an_object_that_only_a_late_name_leaves_behind_is_counted_and_named(folder, live):
    block = 'resource "kubernetes_config_map_v1" "a" {\n metadata {\n name = %s\n namespace = "NS"\n }\n %s\n}'
    folder.write(block % ('"web"', KEEP)).apply()
    applied = folder.write(block % ('"next${substr(timestamp(), 0, 0)}"', KEEP)).apply()
    assert (applied.counts.added, applied.counts.forgotten) == (1, 1)
    assert ["removed from the state" in each.summary for each in applied.warnings] == [True]
    assert live("configmap") and live("configmap", "next")
