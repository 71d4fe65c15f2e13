"""Small blocks for tests to put together. `NS` stands for the test's namespace."""


def metadata(name="web", extra=""):
    return f'metadata {{\n name = "{name}"\n namespace = "NS"\n {extra}\n }}'


def config_map(label="web", name=None, data='{ a = "1" }', extra="", type_name="kubernetes_config_map_v1"):
    return f'resource "{type_name}" "{label}" {{\n {metadata(name or label)}\n data = {data}\n {extra}\n}}\n'


def deployment(image="web:1", spec="", pod="", container="", extra="wait_for_rollout = false"):
    return f"""
resource "kubernetes_deployment_v1" "web" {{
  {extra}
  {metadata()}
  spec {{
    {spec}
    selector {{ match_labels = {{ app = "web" }} }}
    template {{
      metadata {{ labels = {{ app = "web" }} }}
      spec {{
        {pod}
        container {{
          name  = "app"
          image = "{image}"
          {container}
        }}
      }}
    }}
  }}
}}
"""


def manifest(label, api_version, kind, body, name=None, extra=""):
    return f"""
resource "kubernetes_manifest" "{label}" {{
  manifest = {{
    apiVersion = "{api_version}"
    kind       = "{kind}"
    metadata   = {{ name = "{name or label}", namespace = "NS" }}
    {body}
  }}
  {extra}
}}
"""


def widget_definition(properties='size = { type = "integer", maximum = 10 }'):
    """The kind Widget, in a group of the test's own."""
    return f"""
resource "kubernetes_manifest" "definition" {{
  manifest = {{
    apiVersion = "apiextensions.k8s.io/v1"
    kind       = "CustomResourceDefinition"
    metadata   = {{ name = "widgets.NS.example.test" }}
    spec = {{
      group = "NS.example.test"
      scope = "Namespaced"
      names = {{ kind = "Widget", plural = "widgets" }}
      versions = [{{
        name = "v1", served = true, storage = true
        schema = {{ openAPIV3Schema = {{
          type = "object", properties = {{ spec = {{ type = "object", properties = {{ {properties} }} }} }}
        }} }}
      }}]
    }}
  }}
}}
"""


def widget(spec="size = 1"):
    return manifest("web", "NS.example.test/v1", "Widget", f"spec = {{ {spec} }}")
