"""`output -json`."""

from collections.abc import Mapping

from hclk8s.cli.json_views.resources import output_json
from hclk8s.cli.json_views.values import Json
from hclk8s.hcl.plain import to_exact
from hclk8s.hcl.values import Value, revealed


def outputs_json(outputs: Mapping[str, Value]) -> Json:
    """Sensitive values are given, as Terraform gives them: this is how a script gets at one."""
    return {name: output_json(revealed(outputs[name])) | {"value": to_exact(outputs[name])} for name in sorted(outputs)}
