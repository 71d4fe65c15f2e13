"""The actions that a plan would invoke, as Terraform's JSON has them."""

from hclk8s.cli.json_views.resources import naming
from hclk8s.cli.json_views.values import Json, masked, sensitive_parts, unknown_parts
from hclk8s.engine.model.invocations import Invocation


def invocation_json(invocation: Invocation) -> Json:
    names, config = naming(invocation.address, invocation.source), invocation.config
    described: Json = {
        **{key: names[key] for key in ("address", "type", "name", "provider_name")},
        "config_values": masked(config, keep_keys=True),
        "config_sensitive": sensitive_parts(config),
        "config_unknown": unknown_parts(config),
    }
    if (occasion := invocation.occasion) is None:
        return described | {"invoke_action_trigger": {}}
    trigger = {
        "triggering_resource_address": str(occasion.address),
        "action_trigger_event": occasion.event_code,
        "action_trigger_block_index": occasion.block_index,
        "actions_list_index": occasion.list_index,
    }
    return described | {"lifecycle_action_trigger": trigger}
