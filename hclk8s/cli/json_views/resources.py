"""Instances and outputs in the "values representation" that plans and state share."""

from collections.abc import Iterable, Mapping

from hclk8s.cli.json_views.values import Json, masked, sensitive_parts
from hclk8s.config.addresses import InstanceAddress, ModulePath, module_prefix
from hclk8s.engine.model.changes import Change
from hclk8s.hcl.types import type_of, type_to_json
from hclk8s.hcl.values import Value, is_known, marks_within
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.state.records import PluginRecord, Record

_REGISTRY = "registry.terraform.io"
_PROVIDER_NAMES = {"terraform": "terraform.io/builtin/terraform", "kubectl": f"{_REGISTRY}/gavinbunney/kubectl"}


def provider_name(provider_type: str) -> str:
    return _PROVIDER_NAMES.get(provider_type, f"{_REGISTRY}/hashicorp/{provider_type}")


def module_address(module: ModulePath) -> str:
    return module_prefix(module).removesuffix(".")


def naming(address: InstanceAddress, source: str = "") -> Json:
    """`source` is the plugin that runs the instance, if one does."""
    return {
        "address": str(address),
        "mode": address.mode,
        "type": address.type,
        "name": address.name,
        **({} if address.key is None else {"index": address.key}),
        "provider_name": source or provider_name(address.type.partition("_")[0]),
    }


def resource_json(address: InstanceAddress, attributes: Value, holder: Change | Record | None = None) -> Json:
    values, secrets = masked(attributes, keep_keys=True) or {}, sensitive_parts(attributes) or {}
    version = holder.schema_version if isinstance(holder, HostedChange | PluginRecord) else 0
    return naming(address, holder.provider_source if holder else "") | {
        "schema_version": version,
        "values": values,
        "sensitive_values": secrets,
    }


def values_json(resources: Iterable[tuple[InstanceAddress, Json]], outputs: Mapping[str, Value]) -> Json:
    modules: dict[ModulePath, Json] = {(): {}}

    def module_at(path: ModulePath) -> Json:
        if path not in modules:
            modules[path] = {"address": module_address(path)}
            module_at(path[:-1]).setdefault("child_modules", []).append(modules[path])
        return modules[path]

    for address, resource in sorted(resources, key=lambda each: each[0].sort_key()):
        module_at(address.module).setdefault("resources", []).append(resource)
    shown = {name: output_json(outputs[name]) for name in sorted(outputs)}
    return ({"outputs": shown} if shown else {}) | {"root_module": modules[()]}


def output_json(value: Value) -> Json:
    known = {"type": type_to_json(type_of(value)), "value": masked(value)} if is_known(value) else {}
    return {"sensitive": bool(marks_within(value)), **known}
