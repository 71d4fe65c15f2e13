"""The JSON formats, compared with what OpenTofu gives for the same configuration."""

import json

from tests.support.clusters import unique_name

MAIN = """
variable "namespace" {}
variable "release" { type = string }
variable "password" {
  default   = "hunter2"
  sensitive = true
}
resource "kubernetes_namespace_v1" "this" {
  metadata { name = var.namespace }
  timeouts { delete = "1m" }
}
resource "kubernetes_secret_v1" "db" {
  metadata {
    name      = "db"
    namespace = kubernetes_namespace_v1.this.metadata[0].name
  }
  data = { password = "hunter2" }
}
resource "kubernetes_config_map_v1" "page" {
  count = 3 - var.release
  metadata {
    name      = "page-${count.index}"
    namespace = kubernetes_namespace_v1.this.metadata[0].name
  }
  data = { release = var.release }
}
module "child" {
  source    = "./child"
  for_each  = toset(["a"])
  namespace = kubernetes_namespace_v1.this.metadata[0].name
  name      = "child-${var.release}"
}
output "uid" { value = module.child["a"].uid }
output "names" { value = kubernetes_config_map_v1.page[*].metadata[0].name }
output "password" {
  value     = var.password
  sensitive = true
}
"""
CHILD = """
variable "namespace" {}
variable "name" { description = "What to call it." }
resource "kubernetes_config_map_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
    labels    = { tier = "web" }
  }
  lifecycle { create_before_destroy = true }
}
output "uid" { value = kubernetes_config_map_v1.this.metadata[0].uid }
"""
SPELLINGS = {"registry.opentofu.org": "registry.terraform.io", '"hunter2"': '"(sensitive value)"'}


def documents(run, folder):
    """What one tool prints over two releases, with the namespace's own name taken out."""
    (folder / "child").mkdir(parents=True)
    (folder / "main.tf").write_text(MAIN)
    (folder / "child" / "main.tf").write_text(CHILD)
    namespace, texts = unique_name(), {}
    for release in (1, 2):
        variables = [f"-var=namespace={namespace}", f"-var=release={release}"]
        texts[f"planning {release}"] = run(folder, "plan", "-json", "-out=p", *variables).checked().out
        texts[f"plan {release}"] = run(folder, "show", "-json", "p").checked().out
        texts[f"applying {release}"] = run(folder, "apply", "-json", "p").checked().out
    texts["state"] = run(folder, "show", "-json").checked().out
    texts["outputs"] = run(folder, "output", "-json").checked().out
    return {name: text.replace(namespace, "NAMESPACE") for name, text in texts.items()}


def parsed(text):
    for theirs, ours in SPELLINGS.items():
        text = text.replace(theirs, ours)
    return json.loads(text)


def pick(document, *names):
    return {name: document.get(name) for name in names}


def declared(values):
    """The rest is made by the server, or is the provider's zero where we have null."""
    return values and (pick(values["metadata"][0], "name"), values.get("data") or None)


def changes(plan):
    return {
        each["address"]: (
            pick(each, "module_address", "mode", "type", "name", "index", "provider_name", "action_reason"),
            pick(each["change"], "actions", "replace_paths"),
            declared(each["change"]["before"]),
            declared(each["change"]["after"]),
            each["change"]["after_unknown"].get("metadata", [{}])[0].get("uid"),
            (each["change"]["after_sensitive"] or {}).get("data") is True,
        )
        for each in plan["resource_changes"]
    }


def instances(module):
    found = {each["address"]: declared(each["values"]) for each in module.get("resources", ())}
    return found | {child["address"]: instances(child) for child in module.get("child_modules", ())}


def messages(text, *kinds):
    """Without the order, in which the two differ, or what only one of them has cause to say."""
    found = set()
    for message in map(json.loads, text.splitlines()):
        content = message.get("hook") or message.get("change") or {}
        if message["type"] in kinds:
            found.add((message["type"], json.dumps(content["resource"], sort_keys=True), content["action"]))
        elif message["type"] == "change_summary":
            found.add((message["@message"], *pick(message["changes"], "add", "change", "remove", "operation").values()))
    return found


def test_the_documents_agree(cli, tofu, tmp_path):
    ours, theirs = documents(cli, tmp_path / "ours"), documents(tofu, tmp_path / "theirs")
    assert [name for name, text in ours.items() if "hunter2" in text] == ["outputs"]
    for release in (1, 2):
        our_plan, their_plan = parsed(ours[f"plan {release}"]), parsed(theirs[f"plan {release}"])
        assert changes(our_plan) == changes(their_plan)
        for our_change, their_change in zip(our_plan["resource_changes"], their_plan["resource_changes"], strict=True):
            assert set(our_change["change"]["before"] or ()) >= set(their_change["change"]["before"] or ())
        for part in ("format_version", "variables", "configuration", "errored"):
            assert our_plan[part] == their_plan[part]
        for plan in (our_plan, their_plan):
            plan["output_changes"]["uid"].pop("before")
        assert our_plan["output_changes"] == their_plan["output_changes"]
        our_values, their_values = our_plan["planned_values"], their_plan["planned_values"]
        assert our_values["outputs"] == their_values["outputs"]
        assert instances(our_values["root_module"]) == instances(their_values["root_module"])
        for run, kinds in (("planning", ["planned_change"]), ("applying", ["apply_start", "apply_complete"])):
            assert messages(ours[f"{run} {release}"], *kinds) == messages(theirs[f"{run} {release}"], *kinds)
    our_state, their_state = (parsed(each["state"])["values"]["root_module"] for each in (ours, theirs))
    assert instances(our_state) == instances(their_state)
    our_prior, their_prior = (each["prior_state"]["values"]["root_module"] for each in (our_plan, their_plan))
    assert instances(our_prior) == instances(their_prior)
    assert pick(json.loads(ours["outputs"]), "names", "password") == pick(
        json.loads(theirs["outputs"]), "names", "password"
    )
