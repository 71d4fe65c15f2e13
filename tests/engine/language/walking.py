"""The smallest walk over a graph: every resource is a terraform_data that is made at once."""

from types import SimpleNamespace

from hclk8s.config.decode import decode
from hclk8s.config.inputs import collect_inputs
from hclk8s.config.schema import AttributeSchema, BlockSchema
from hclk8s.engine.language.evaluation import Evaluation
from hclk8s.engine.language.graph import ProviderNode, ResourceNode, build_graph
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.types import ANY

SCHEMA = BlockSchema({"input": AttributeSchema(ANY), "triggers_replace": AttributeSchema(ANY)})


def walk(configuration, *, validating=False, publish=True):
    graph = build_graph(configuration)
    inputs = {} if validating else collect_inputs(configuration).values
    functions = standard_functions(configuration.folder, applying=False, plan_time="2020-01-01T00:00:00Z")
    evaluation = Evaluation(configuration, graph, inputs, functions, "default", validating)
    instances = {}
    for node in graph.nodes:
        if isinstance(node, ResourceNode):
            values = {}
            for instance in evaluation.expand(node):
                evaluation.check(node.resource.lifecycle.preconditions, instance)
                given = decode(node.resource.body, SCHEMA, instance.scope).get("input")
                values[instance.address] = {"id": "id", "input": given, "output": given}
                evaluation.check(node.resource.lifecycle.postconditions, instance, values[instance.address])
                instances[str(instance.address)] = node, instance
            evaluation.imports(node)
            evaluation.publish(node, values if publish else {})
        elif not isinstance(node, ProviderNode):
            evaluation.visit(node)
    outputs = {name: to_plain(each.value) for name, each in evaluation.outputs.items() if each.value is not None}
    return SimpleNamespace(outputs=outputs, instances=instances, evaluation=evaluation)
