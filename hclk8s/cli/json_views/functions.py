"""`metadata functions -json`."""

from collections.abc import Sequence
from pathlib import Path

from hclk8s.cli.json_views.values import Json, without_empty
from hclk8s.hcl.calls import Parameter
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.types import ANY, BOOL, Type, type_to_json


def functions_json() -> Json:
    table = standard_functions(Path(), applying=False, plan_time="")
    signatures = {name: _signature(each.returns, each.parameters, each.variadic) for name, each in table.items()}
    # These two belong to the evaluator, and are in no table.
    signatures["can"] = _signature(BOOL, [Parameter("expression")], None)
    signatures["try"] = _signature(ANY, [], Parameter("expressions"))
    signatures |= {f"core::{name}": each for name, each in signatures.items() if "::" not in name}
    return {"format_version": "1.0", "function_signatures": dict(sorted(signatures.items()))}


def _signature(returns: Type, parameters: Sequence[Parameter], variadic: Parameter | None) -> Json:
    def described(parameter: Parameter) -> Json:
        return without_empty(
            {"name": parameter.name, "type": type_to_json(parameter.type), "is_nullable": parameter.nullable}
        )

    given = {"parameters": list(map(described, parameters)), "variadic_parameter": variadic and described(variadic)}
    return {"return_type": type_to_json(returns)} | without_empty(given)
