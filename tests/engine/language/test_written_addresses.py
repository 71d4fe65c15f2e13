"""An evaluation remembers the keys as written, where an address holds a Secret's name in their place."""

from hclk8s.config.addresses import format_key
from hclk8s.engine.graph.evaluation import Evaluation
from hclk8s.engine.graph.graph import ResourceNode, build_graph
from hclk8s.engine.graph.nodes import Support
from tests.config.folders import load

SECRET = "{kind: Secret, metadata: {name: db}}"
CONFIGURATION = f"""\
    locals {{ keys = {{ "{SECRET}" = 1, plain = 2 }} }}
    resource "terraform_data" "a" {{ for_each = local.keys }}
    module "outer" {{
      source   = "./outer"
      for_each = local.keys
    }}
    -- outer/main.tf --
    module "inner" {{ source = "../inner" }}
    -- inner/main.tf --
    resource "terraform_data" "b" {{ count = 1 }}
    """


def test_only_addresses_with_a_public_key_are_remembered(tmp_path):
    configuration = load(tmp_path, CONFIGURATION)
    graph = build_graph(configuration, lambda *_: Support.NATIVE)
    evaluation = Evaluation(configuration, graph, {}, {})
    for node in graph.nodes:
        if isinstance(node, ResourceNode):
            evaluation.expand(node)
        else:
            evaluation.visit(node)
    forms = ("terraform_data.a{}", "module.outer{}.module.inner.terraform_data.b[0]")
    assert {str(public): str(written) for public, written in evaluation.written_addresses.items()} == {
        form.format('["Secret db"]'): form.format(format_key(SECRET)) for form in forms
    }
