"""Version 4 of Terraform's state format, which OpenTofu shares."""

import re
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, NamedTuple

from hclk8s.base.immutable import immutable
from hclk8s.config.addresses import (
    InstanceAddress,
    ModulePath,
    ProviderAddress,
    module_names,
    parse_written_target,
    public_addresses,
)
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.values import ValuePath
from hclk8s.state.format.current import FORMAT
from hclk8s.state.document.checks import (
    Damage,
    expect,
    expect_fields,
    instance_key,
    read_field,
    read_items,
    read_json,
    read_members,
    text,
)

#: `module.a.provider["host/namespace/type"].alias`, or Terraform 0.12's `provider.type.alias`. OpenTofu may add a key.
_PROVIDER = re.compile(
    r'(?:(?P<module>module\..+)\.)?provider(?:\["(?P<source>(?:[^"]*/)?(?P<type>[^"/]+))"\]|\.(?P<old_type>[\w-]+))'
    r"(?:\.(?P<alias>[\w-]+))?(?:\[(?P<key>\".*\")\])?"
)


#: By its name in an instance, a field's name in a `PluginRecord`, and its type.
_FOR_PLUGIN: Mapping[str, tuple[str, type]] = {
    "schema_version": ("schema_version", int),
    "private": ("private", str),
    "identity": ("resource_identity", dict),
    "identity_schema_version": ("identity_version", int),
    "create_before_destroy": ("create_before_destroy", bool),
}


class TerraformOutput(NamedTuple):
    value: Any  # plain JSON
    type: Any  # as `type_from_json` reads it
    sensitive: bool


@immutable()
class TerraformInstance:
    """An attribute of no fixed type, such as a manifest, is stored as `{"value": ..., "type": ...}`."""

    address: InstanceAddress
    provider: ProviderAddress  # named by its type: the state does not know the module's own name for it
    provider_type: str
    attributes: dict[str, Any] = field(repr=False)
    sensitive_paths: tuple[ValuePath, ...] = ()
    dependencies: tuple[str, ...] = ()
    tainted: bool = False
    deposed: str = ""  # set on an old object whose replacement was created first
    #: What only a plugin needs, under the names that a `PluginRecord` has for it.
    for_plugin: Mapping[str, Any] = field(default_factory=dict, repr=False)


@immutable()
class TerraformState:
    description: str
    lineage: str
    serial: int
    outputs: dict[str, TerraformOutput] = field(repr=False)
    instances: list[TerraformInstance]


def parse_terraform_state(content: bytes, name: str) -> TerraformState:
    try:
        data = expect(read_json(content), dict)
        _check_kind(data, name)
        expect_fields(data, {"lineage": str, "serial": int})
        instances = [instance for each in read_items(data, "resources", _resource) for instance in each]
        moves = public_addresses(each.address for each in instances)
        instances = [
            replace(each, address=moves[each.address]) if each.address in moves else each for each in instances
        ]
        return TerraformState(name, data["lineage"], data["serial"], read_members(data, "outputs", _output), instances)
    except Damage as damage:
        raise error("Terraform's state is damaged", f"{name}: {damage}.") from None


def _check_kind(data: dict[str, Any], name: str) -> None:
    if "encrypted_data" in data:
        raise error(
            "OpenTofu's state is encrypted",
            f"hclk8s cannot decrypt {name}. Let OpenTofu do that: tofu state pull | hclk8s state import-terraform -",
        )
    if data.get("format") == FORMAT:
        raise error("That is not Terraform's state", f'{name} is a state of hclk8s, which "hclk8s state push" takes.')
    if "format_version" in data:
        advice = 'Use the output of "terraform state pull".'
        raise error("That is not Terraform's state", f'{name} is the output of "terraform show -json". {advice}')
    if (version := expect_fields(data, {"version": int})["version"]) != 4:
        advice = "Apply once with Terraform 0.12 or later to upgrade it." if version < 4 else "Upgrade hclk8s."
        raise error("Unsupported version of Terraform's state", f"{name} has version {version}, and not 4. {advice}")


def _output(data: Any) -> TerraformOutput:
    expect_fields(data, {"value": object, "type": object})
    return TerraformOutput(data["value"], data["type"], expect(data.get("sensitive", False), bool, "sensitive"))


def _resource(data: Any) -> tuple[TerraformInstance, ...]:
    expect_fields(data, {"mode": str, "type": str, "name": str})
    if data["mode"] not in ("managed", "data", "ephemeral"):
        raise Damage("expected managed or data", "mode")
    module = read_field(data, "module", _module) if data.get("module") else ()

    def instance(each: Any) -> TerraformInstance:
        if "attributes_flat" in expect(each, dict) and "attributes" not in each:
            raise Damage('stored in the form of Terraform 0.11; run "terraform apply -refresh-only" to upgrade it')
        expect_fields(each, {"attributes": dict})
        # With for_each on a provider, OpenTofu names the provider at each instance.
        provider, source = read_field({"provider": each.get("provider") or data.get("provider")}, "provider", _provider)
        expect_fields(
            each,
            {},
            dict.fromkeys(each, object)
            | {name: kind for name, (_, kind) in _FOR_PLUGIN.items() if each.get(name) is not None},
        )
        for_plugin = {ours: each[name] for name, (ours, _) in _FOR_PLUGIN.items() if each.get(name) is not None}
        key = read_field(each, "index_key", instance_key) if "index_key" in each else None
        return TerraformInstance(
            InstanceAddress(module, data["mode"], data["type"], data["name"], key),
            provider,
            provider.name,
            each["attributes"],
            read_items(each, "sensitive_attributes", _path),
            read_items(each, "dependencies", text),
            each.get("status") == "tainted",
            expect(each.get("deposed", ""), str, "deposed"),
            for_plugin | {"source": source},
        )

    return read_items(data, "instances", instance)


def _module(value: Any) -> ModulePath:
    try:
        target = parse_written_target(text(value))
    except DiagnosticError:
        target = None
    if target is None or target.mode is not None:
        raise Damage("not a module's address")
    return target.module


def _provider(value: Any) -> tuple[ProviderAddress, str]:
    found = _PROVIDER.fullmatch(text(value))
    if not found:
        raise Damage("not a provider's address")
    module = module_names(_module(found["module"])) if found["module"] else ()
    key = parse_written_target(f"module.any[{found['key']}]").module[0].key if found["key"] else None
    name = found["type"] or found["old_type"]
    return ProviderAddress(module, name, found["alias"] or "", None if key is None else str(key)), found[
        "source"
    ] or name


def _path(value: Any) -> ValuePath:
    """A step into a set is its member's whole value. The path then ends at the set, all of which is sensitive."""
    steps: list[str | int] = []
    for step in expect(value, list):
        key = expect_fields(step, {"value": object})["value"]
        key = key.get("value") if isinstance(key, dict) else key
        if not isinstance(key, str | int) or isinstance(key, bool):
            break
        steps.append(key)
    return tuple(steps)
