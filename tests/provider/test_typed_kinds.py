"""Typed resources beyond the provider's: custom kinds, other built-in ones, and those whose beta API is gone."""

import json
from pathlib import Path

import pytest

from tests.support.blocks import metadata

DEFINITIONS = Path(__file__).parents[1] / "mapping" / "crds.yaml"
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def fields(**properties):
    return {"type": "object", "properties": properties}


class Custom:
    """A kind of the test's own, since a type's name must be the only one of its kind in the shared cluster."""

    def __init__(self, namespace, kubectl):
        letters = namespace.removeprefix("test-").translate(str.maketrans("0123456789", "ghijklmnop"))
        self.kind, self.type, self.plural = f"X{letters}", f"kubernetes_x{letters}_v1", f"x{letters}s"
        self._kubectl, self._namespace = kubectl, namespace

    def definition(self, group="one", subresources=None, **properties):
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": fields(**properties)}}
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{self.plural}.{group}.example.test"},
            "spec": {
                "group": f"{group}.example.test",
                "scope": "Namespaced",
                "names": {"kind": self.kind, "plural": self.plural},
                "versions": [version | ({"subresources": subresources} if subresources else {})],
            },
        }

    def define(self, where, **keywords):
        """Put the definition in the cluster, or give the block that holds it."""
        definition = self.definition(**keywords)
        if where == "configuration":
            label = keywords.get("group", "one")
            return f'resource "kubernetes_manifest" "{label}" {{\n manifest = {json.dumps(definition)}\n}}\n'
        self._kubectl.apply(definition)
        self._kubectl("wait", "--for=condition=Established", f"crd/{definition['metadata']['name']}")
        return ""

    def block(self, body, label="web", mode="resource"):
        return f'{mode} "{self.type}" "{label}" {{\n {metadata()}\n {body}\n}}\n'

    def live(self, group="one"):
        path = f"/apis/{group}.example.test/v1/namespaces/{self._namespace}/{self.plural}/web"
        return json.loads(self._kubectl("get", "--raw", path))


@pytest.fixture
def custom(namespace, kubectl):
    own = Custom(namespace, kubectl)
    yield own
    names = (f"{own.plural}.{group}.example.test" for group in ("one", "two"))
    kubectl("delete", "crd", *names, "--ignore-not-found", "--wait=false")


@pytest.mark.parametrize("where", ["configuration", "cluster"])
def test_a_custom_kind_is_a_resource_and_a_source(folder, custom, where):
    spec = fields(
        maxSize=NUMBER,
        count=NUMBER,
        tier=TEXT | {"default": "free"},
        memory={"x-kubernetes-int-or-string": True},
        nodeLabels={"type": "object", "additionalProperties": TEXT},
        ports={"type": "array", "items": fields(portName=TEXT)},
        values={"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    )
    body = """spec {
      max_size    = 0
      count       = 2
      memory      = "1Gi"
      node_labels = { camelKey = "a" }
      values      = { replicaCount = 1, nested = { on = true } }
      ports { port_name = "a" }
      ports { port_name = "b" }
    }"""
    reader = custom.block(f"depends_on = [{custom.type}.web]", mode="data")
    shown = f'output "it" {{ value = [{custom.type}.web.spec[0].tier, data.{custom.type}.web.spec[0].ports] }}'
    folder.write(custom.define(where, spec=spec) + custom.block(body) + reader + shown)
    assert folder.outputs()["it"] == ["free", [{"port_name": "a"}, {"port_name": "b"}]]
    assert custom.live()["spec"] == {
        "maxSize": 0,
        "count": 2,
        "tier": "free",
        "memory": "1Gi",
        "nodeLabels": {"camelKey": "a"},
        "values": {"replicaCount": 1, "nested": {"on": True}},
        "ports": [{"portName": "a"}, {"portName": "b"}],
    }
    folder.edit("max_size    = 0", "").settle()
    assert "maxSize" not in custom.live()["spec"]
    assert 'Did you mean "node_labels"?' in folder.edit("node_labels", "node_label").refusal()
    folder.edit("node_label", "node_labels").destroy()


@pytest.mark.parametrize("where", ["configuration", "cluster"])
def test_api_version_chooses_between_groups(folder, custom, where):
    definitions = custom.define(where, spec=fields(a=TEXT)) + custom.define(where, group="two", spec=fields(b=TEXT))
    assert 'api_version = "two.example.test/v1"' in folder.write(definitions + custom.block("")).refusal()
    one = custom.block('api_version = "one.example.test/v1"\n spec { a = "1" }', "one")
    two = custom.block('api_version = "two.example.test/v1"\n spec { b = "2" }', "two")
    folder.write(definitions + one + two).settle()
    assert (custom.live()["spec"], custom.live("two")["spec"]) == ({"a": "1"}, {"b": "2"})


def test_an_operators_respelling_of_an_amount_is_no_drift(folder, custom, by_hand):
    amount = {"x-kubernetes-int-or-string": True}
    definition = custom.define("cluster", spec=fields(cpu=amount, memory=amount))
    folder.write(definition + custom.block('spec {\n cpu = 1\n memory = "1024Mi"\n }')).settle()
    by_hand(
        "patch",
        custom.plural,
        "web",
        "--type=merge",
        "--field-manager=operator",
        "-p",
        '{"spec": {"cpu": "1", "memory": "1Gi"}}',
    )
    assert folder.plan().is_empty
    by_hand("patch", custom.plural, "web", "--type=merge", "-p", '{"spec": {"memory": "2Gi"}}')
    assert folder.actions() == {f"{custom.type}.web": "update"}


def test_a_reference_sees_the_status_that_an_operator_wrote(folder, custom, by_hand):
    definition = custom.define("configuration", subresources={"status": {}}, status=fields(readyCount=NUMBER))
    shown = f'output "it" {{ value = try({custom.type}.web.status[0].ready_count, "none") }}'
    assert folder.write(definition + custom.block("") + shown).outputs() == {"it": "none"}
    by_hand(
        "patch", custom.plural, "web", "--type=merge", "--subresource=status", "-p", '{"status": {"readyCount": 2}}'
    )
    assert folder.outputs() == {"it": 2}
    assert "status" in folder.write(definition + custom.block("status { ready_count = 1 }")).refusal()


@pytest.mark.parametrize("where", ["configuration", "cluster"])
def test_an_object_that_keeps_unknown_fields_takes_them(folder, custom, where):
    settings = fields(logLevel=TEXT) | {"x-kubernetes-preserve-unknown-fields": True}
    definition = custom.define(where, spec=fields(settings=settings))
    folder.write(
        definition + custom.block('spec {\n settings {\n log_level = "info"\n other_fields = { anyOther = 1 }\n }\n }')
    )
    assert "anyOther" in str([change.after for change in folder.plan().changes])
    folder.settle()
    assert custom.live()["spec"] == {"settings": {"logLevel": "info", "anyOther": 1}}
    folder.edit("anyOther = 1", "another = 2").settle()
    assert custom.live()["spec"] == {"settings": {"logLevel": "info", "another": 2}}
    assert "must be an object" in folder.edit("{ another = 2 }", "2").refusal()


def test_two_real_definitions_and_their_objects_take_one_apply(quiet_folder):
    (quiet_folder.path / "crds.yaml").write_text(DEFINITIONS.read_text())
    quiet_folder.write("""
data "kubectl_file_documents" "definitions" { content = file("crds.yaml") }
resource "kubectl_manifest" "definitions" {
  for_each  = data.kubectl_file_documents.definitions.manifests
  yaml_body = each.value
}
resource "kubernetes_placement_binding_v1" "audit" {
  metadata { name = "audit" }
  placement_ref {
    api_group = "cluster.open-cluster-management.io"
    kind      = "Placemat"
    name      = "all"
  }
  subjects {
    api_group = "policy.open-cluster-management.io"
    kind      = "Policy"
    name      = "baseline"
  }
}
resource "kubernetes_cluster_workload_resource_mapping_v1" "jobs" {
  metadata { name = "cronjobs.batch" }
  spec {
    versions {
      version = "*"
      containers { path = ".spec.jobTemplate.spec.template.spec.containers[*]" }
    }
  }
}
""")
    assert '"PlacementRule", "Placement"' in quiet_folder.refusal()
    assert quiet_folder.edit("Placemat", "Placement").settle().counts.added == 4
    assert quiet_folder.destroy().counts.destroyed == 4


def test_fields_and_kinds_that_the_provider_lacks(folder, live):
    folder.write(f"""
resource "kubernetes_lease_v1" "web" {{
  {metadata(extra="finalizers = []")}
  spec {{ holder_identity = "me" }}
}}
resource "kubernetes_job_v1" "web" {{
  {metadata()}
  wait_for_completion = false
  spec {{
    suspend = true
    template {{
      metadata {{}}
      spec {{
        host_users = false
        container {{
          name  = "app"
          image = "web:1"
          resize_policy {{
            resource_name  = "cpu"
            restart_policy = "NotRequired"
          }}
        }}
      }}
    }}
  }}
}}
""").settle()
    assert live("lease")["spec"] == {"holderIdentity": "me"}
    job = live("job")["spec"]
    assert (job["suspend"], job["template"]["spec"]["hostUsers"]) == (True, False)


def test_a_beta_type_uses_todays_api_with_a_warning(folder, live):
    folder.write(f"""
resource "kubernetes_ingress" "web" {{
  {metadata()}
  spec {{
    backend {{
      service_name = "web"
      service_port = 80
    }}
  }}
}}
""")
    assert "kubernetes_ingress_v1" in folder.warnings()
    folder.settle()
    assert live("ingress")["spec"]["defaultBackend"] == {"service": {"name": "web", "port": {"number": 80}}}


def test_a_definition_may_be_typed_too(folder, custom):
    definition = f"""
resource "kubernetes_custom_resource_definition_v1" "one" {{
  metadata {{ name = "{custom.plural}.one.example.test" }}
  spec {{
    group = "one.example.test"
    scope = "Namespaced"
    names {{
      kind   = "{custom.kind}"
      plural = "{custom.plural}"
    }}
    versions {{
      name    = "v1"
      served  = true
      storage = true
      schema {{
        open_api_v3_schema {{
          type       = "object"
          properties = {{ maxSize = {{ type = "integer", maximum = 3 }} }}
        }}
      }}
    }}
  }}
}}
"""
    assert "at most 3" in folder.write(definition + custom.block("max_size = 4")).refusal()
    folder.edit("max_size = 4", "max_size = 3").settle()
    assert custom.live()["maxSize"] == 3
