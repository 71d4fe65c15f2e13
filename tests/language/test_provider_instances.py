"""A provider block with for_each, across two clusters."""

from tests.support.commands import Kubectl

TEXT = """
variable "clusters" { type = map(string) }
provider "kubernetes" {
  alias       = "fleet"
  for_each    = var.clusters
  config_path = each.value
}
resource "kubernetes_config_map_v1" "a" {
  for_each = var.clusters
  provider = kubernetes.fleet[each.key]
  metadata {
    name      = "%s"
    namespace = "default"
  }
  data = { cluster = each.key }
}
"""


def test_each_instance_reaches_its_own_cluster(tmp_path, cli, tofu, kubectl, second_sandbox, namespace):
    def names():
        found = (each.get("configmap", namespace, "-n", "default") for each in (kubectl, other))
        return [each and each["data"]["cluster"] for each in found]

    other = Kubectl(second_sandbox.kubeconfig)
    (tmp_path / "main.tf").write_text(TEXT % namespace)
    (tmp_path / "terraform.tfvars").write_text(f'clusters = {{ a = "{kubectl.kubeconfig}", b = "{other.kubeconfig}" }}')
    tofu(tmp_path, "apply", "-auto-approve")
    cli(tmp_path, "plan", "-detailed-exitcode").checked()
    assert "several clusters" in cli(tmp_path, "render").checked().err

    cli(tmp_path, "plan", "-out=saved", '-replace=kubernetes_config_map_v1.a["b"]').checked()
    cli(tmp_path, "apply", "saved").checked()
    assert names() == ["a", "b"]

    context = kubectl("config", "current-context").strip()
    assert "needs a key" in cli(tmp_path, "plan", f"--context=fleet={context}").err
    assert 'No context for kubernetes.fleet["b"]' in cli(tmp_path, "plan", f'--context=fleet["a"]={context}').err
    both = [f'--context=fleet["{key}"]={context}' for key in "ab"]
    assert "another cluster" in cli(tmp_path, "plan", *both).err

    cli(tmp_path, "destroy", "-auto-approve").checked()
    assert names() == [None, None]
