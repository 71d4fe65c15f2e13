"""When data sources are read, and what references to objects see."""

import pytest

from tests.support.blocks import config_map, metadata
from tests.support.commands import Kubectl


def source(type_name, name="web", extra=""):
    return f'data "{type_name}" "web" {{\n {metadata(name)}\n {extra}\n}}\n'


def output(expression, name="it"):
    return f'output "{name}" {{ value = {expression} }}\n'


def service(service_type):
    return f"""
resource "kubernetes_service_v1" "web" {{
  {metadata()}
  spec {{
    type = "{service_type}"
    port {{ port = 80 }}
  }}
}}
"""


def test_a_source_is_read_at_plan_and_can_drive_for_each(folder, by_hand):
    by_hand("create", "configmap", "web", "--from-literal=one=1")
    copies = config_map("copy", name="${each.key}", extra="for_each = data.kubernetes_config_map_v1.web.data")
    folder.write(source("kubernetes_config_map_v1") + copies)
    assert folder.actions() == {'kubernetes_config_map_v1.copy["one"]': "create"}


@pytest.mark.parametrize(
    ("block", "expression"),
    [
        (source("kubernetes_config_map", extra="AFTER"), "kubernetes_config_map.web.data.a"),
        (
            source("kubernetes_resource", extra='AFTER\n api_version = "v1"\n kind = "ConfigMap"'),
            "kubernetes_resource.web.object.data.a",
        ),
        (
            'data "kubernetes_resources" "web" {\n AFTER\n api_version = "v1"\n kind = "ConfigMap"\n namespace = "NS"\n'
            ' field_selector = "metadata.name=web"\n}\n',
            "kubernetes_resources.web.objects[0].data.a",
        ),
    ],
    ids=["typed", "resource", "resources"],
)
def test_a_source_that_depends_on_a_change_is_read_at_apply(folder, block, expression):
    block = block.replace("AFTER", "depends_on = [kubernetes_config_map_v1.web]")
    folder.write(config_map() + block + output(f"data.{expression}"))
    assert "read" in folder.actions().values()
    assert folder.outputs() == {"it": "1"}
    assert folder.edit('a = "1"', 'a = "2"').outputs() == {"it": "2"}
    folder.destroy()


def test_a_missing_object_reads_as_empty_with_a_warning(folder):
    folder.write(source("kubernetes_config_map_v1") + output("data.kubernetes_config_map_v1.web.data == null"))
    assert "does not exist" in folder.warnings()
    assert folder.outputs() == {"it": True}


def test_what_a_secret_source_read_stays_out_of_state(folder, by_hand, live):
    by_hand("create", "secret", "generic", "web", "--from-literal=a=hidden-value")
    folder.write(source("kubernetes_secret_v1") + config_map(data="data.kubernetes_secret_v1.web.data")).settle()
    assert live("configmap")["data"] == {"a": "hidden-value"}
    assert "hidden-value" not in folder.state_text


def test_a_kind_that_the_provider_lacks_is_a_source_too(folder, by_hand):
    by_hand("create", "deployment", "web", "--image=app", "--replicas=0")
    image = "data.kubernetes_deployment_v1.web.spec[0].template[0].spec[0].container[0].image"
    assert folder.write(source("kubernetes_deployment_v1") + output(image)).outputs() == {"it": "app"}


def test_a_node_port_follows_a_services_type(folder, live):
    port = "kubernetes_service_v1.web.spec[0].port[0].node_port"
    for service_type in ("ClusterIP", "NodePort", "LoadBalancer", "ClusterIP"):
        folder.write(service(service_type) + config_map(data=f"{{ port = {port} }}")).settle()
        assert live("configmap")["data"]["port"] == str(live("service")["spec"]["ports"][0].get("nodePort", 0))
        assert live("service")["spec"]["type"] == service_type


def test_a_load_balancers_address_is_there_for_what_refers_to_it(folder, live):
    address = "kubernetes_service_v1.web.status[0].load_balancer[0].ingress[0].ip"
    folder.write(service("LoadBalancer") + config_map(data=f"{{ ip = {address} }}")).settle()
    assert live("configmap")["data"]["ip"] == live("service")["status"]["loadBalancer"]["ingress"][0]["ip"]


def test_an_aggregated_api_that_is_down_stops_only_its_own_kinds(quiet_folder, second_sandbox):
    kubectl = Kubectl(second_sandbox.kubeconfig)
    quiet_folder.write(
        """
resource "kubernetes_api_service_v1" "down" {
  metadata { name = "v1.down.example.test" }
  spec {
    group                    = "down.example.test"
    version                  = "v1"
    group_priority_minimum   = 100
    version_priority         = 10
    insecure_skip_tls_verify = true
    service {
      name      = "absent"
      namespace = "default"
    }
  }
}
""",
        "api.tf",
    ).settle()
    lease = 'data "kubernetes_resources" "web" {\n api_version = "coordination.k8s.io/v1"\n kind = "Lease"\n}\n'
    quiet_folder.write(config_map("beside") + lease).settle()
    assert kubectl.get("configmap", "beside")

    gadget = 'resource "kubernetes_manifest" "web" {\n manifest = %s\n}'
    gadget %= '{ apiVersion = "down.example.test/v1", kind = "Gadget", metadata = { name = "web" } }'
    assert "down.example.test" in quiet_folder.write(gadget).refusal()
    assert "down.example.test" in quiet_folder.write(source("kubernetes_absentee_v1")).refusal()
    quiet_folder.write("").destroy()
